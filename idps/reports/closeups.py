"""Close-ups of the vessels and avascular areas that matter most to a lesion's prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from string import ascii_lowercase

import cv2
import numpy as np
from numpy.typing import NDArray

from ava import Ava
from idps.base import tr
from idps.core import PALETTE, Label, LesionResult, is_vessel
from idps.reports.contributions import counted_avas, field_width_um, is_trace
from idps.reports.numbers import amount
from idps.reports.overlays import VESSEL_LABELS, FrameOverlay, ScaleBar
from idps.reports.prediction_text import call_of

MAX_CLOSE_UPS = 4

_SIZE_PX = 400
_MIN_EXTENT = 0.025  # field widths; anything smaller is a speck
_MIN_WINDOW, _MAX_VESSEL_WINDOW = 0.1, 0.36  # field widths
_MAX_TRIES = 40
_FEATURES_OF = {
    Label.B3: ("b3_share", "diameter"),
    Label.B2: ("b2_share", "nonloop_extent", "cyclization"),
    Label.AVA: ("ava_area", "ava_major_axis"),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class CloseUp:
    """One finding, enlarged.

    Attributes:
        letter: Marks it here and on its frame.
        number: Its frame's number.
        title: What it is.
        sizes: Its measurements in words.
        plain: The RGB image, unless the source is gone.
        marked: The same with the finding marked, and nothing else.
        window: Left, top, width and height, as shares of the frame.
        scale_bar: If the scale is known.
    """

    letter: str
    number: int
    title: str
    sizes: str
    plain: NDArray[np.uint8] | None
    marked: NDArray[np.uint8]
    window: tuple[float, float, float, float]
    scale_bar: ScaleBar | None

    @property
    def frame(self) -> str:
        return tr("frame {number}", number=self.number)


@dataclass(frozen=True, eq=False)
class _Finding:
    """A vessel or AVA, with its pixels, and its window's centre and side, on the plate."""

    overlay: FrameOverlay
    label: Label
    sizes: str
    mask: NDArray[np.bool_]
    x: float
    y: float
    side: int

    def repeats(self, other: "_Finding") -> bool:
        apart = max(abs(self.x - other.x), abs(self.y - other.y))
        return (
            self.overlay is other.overlay
            and self.label == other.label
            and apart < 0.75 * other.side
        )


def close_ups(lesion: LesionResult, overlays: Sequence[FrameOverlay]) -> list[CloseUp]:
    """Draw the largest finding of each kind, then further ones of the leading kinds.

    Under a positive prediction, kinds go by how far their features raise the probability, and B1
    vessels are shown only if there is nothing else. Otherwise the worst kind comes first.
    """
    positive = call_of(lesion).positive
    kinds = list(_FEATURES_OF)
    if positive:
        kinds.sort(key=lambda k: -sum(lesion.contributions.get(n, 0) for n in _FEATURES_OF[k]))
    by_kind = {
        Label.B3: _thick_stretches(overlays),
        Label.B2: _vessels(overlays, Label.B2),
        Label.AVA: _avas(overlays),
    }
    queues = [by_kind[kind] for kind in kinds]
    loops = _vessels(overlays, Label.B1)

    chosen: list[_Finding] = []

    def unseen(queue: Iterator[_Finding]) -> Iterator[_Finding]:
        return (found for found in queue if not any(found.repeats(other) for other in chosen))

    firsts = (islice(unseen(queue), 1) for queue in (queues if positive else [*queues, loops]))
    for finding in islice(chain(*firsts, *map(unseen, queues)), MAX_CLOSE_UPS):
        chosen.append(finding)  # One at a time, since `unseen` reads the list.
    for finding in islice(unseen(loops), max(0, 2 - len(chosen))):
        chosen.append(finding)
    return [_draw(lesion, *pair) for pair in zip(ascii_lowercase, chosen, strict=False)]


def _vessels(overlays: Sequence[FrameOverlay], label: Label) -> Iterator[_Finding]:
    """Yield the vessels of one type, those that cover most of their field first."""
    ranked = []
    for overlay in overlays:
        columns = overlay.evidence.vessels
        cover = columns["length_px"] * columns["diameter_px"] / overlay.evidence.field.side**2
        extent = np.maximum(columns["right"] - columns["left"], columns["bottom"] - columns["top"])
        wanted = (columns["type"] == label) & (extent >= _MIN_EXTENT * overlay.evidence.field.side)
        ranked += [(cover[row], overlay, row) for row in np.flatnonzero(wanted)]
    for _, overlay, row in sorted(ranked, key=lambda entry: -entry[0])[:_MAX_TRIES]:
        vessel = {name: column[row] for name, column in overlay.evidence.vessels.items()}
        text = tr("Mean width {width}, length {length}")
        if vessel["cut"]:
            text = tr("Mean width {width}, length at least {length}")
        sizes = text.format(
            width=_length(overlay, vessel["diameter_px"]),
            length=_length(overlay, vessel["length_px"]),
        )
        mask = _vessel_mask(overlay, vessel["x"], vessel["y"])
        yield from _framed(overlay, label, sizes, mask, _MAX_VESSEL_WINDOW)


def _vessel_mask(overlay: FrameOverlay, x: float, y: float) -> NDArray[np.bool_]:
    """Return the plate's pixels of the one vessel that passes through a point of the source."""
    # Vessels are told apart in the labels that were measured: resampling can join or split them.
    labels = overlay.evidence.labels
    point = overlay.evidence.transform.points_to_view((x, y))
    measured = is_vessel(labels).view(np.uint8)
    left, top = (np.rint(point).astype(int) - 2).clip(0).tolist()
    rows, columns = np.nonzero(measured[top : top + 5, left : left + 5])
    if len(rows):  # The centreline of a thin vessel can pass between its pixels.
        at = np.hypot(left + columns - point[0], top + rows - point[1]).argmin()
        cv2.floodFill(measured, None, (left + int(columns[at]), top + int(rows[at])), 2, flags=8)
    near = cv2.resize(cv2.inRange(measured, 2, 2), overlay.labels.shape[::-1]) > 0
    return near & is_vessel(overlay.labels)


def _thick_stretches(overlays: Sequence[FrameOverlay]) -> Iterator[_Finding]:
    """Yield the unbroken stretches typed B3, those that cover most of their field first.

    One thick branch makes a whole net B3, so the net's own middle and mean width would mislead.
    """
    ranked = []
    for overlay in overlays:
        thick = (overlay.labels == np.uint8(Label.B3)).view(np.uint8)
        for outline in cv2.findContours(thick, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            left, top, width, height = cv2.boundingRect(outline)
            box = np.s_[top : top + height, left : left + width]
            shape = np.zeros((height, width), np.uint8)
            cv2.drawContours(shape, [outline], 0, 1, cv2.FILLED, offset=(-left, -top))
            shape &= thick[box]
            ranked.append((shape.sum() / max(thick.shape) ** 2, overlay, box, shape))
    for _, overlay, box, shape in sorted(ranked, key=lambda entry: -entry[0])[:_MAX_TRIES]:
        size = _length(overlay, greatest_width(shape) * overlay.transform.scale)
        mask = np.zeros(overlay.labels.shape, bool)
        mask[box] = shape
        sizes = tr("The marked part is up to {width} wide", width=size)
        yield from _framed(overlay, Label.B3, sizes, mask)


def greatest_width(shape: NDArray[np.uint8]) -> float:
    """At twice the size, the radius of the widest circle that fits inside is the width."""
    doubled = np.pad(shape.repeat(2, 0).repeat(2, 1), 1)
    return float(cv2.distanceTransform(doubled, cv2.DIST_L2, cv2.DIST_MASK_PRECISE).max())


def _avas(overlays: Sequence[FrameOverlay]) -> Iterator[_Finding]:
    """Yield the avascular areas, longest first."""
    areas = [(overlay, area) for overlay in overlays for area in counted_avas(overlay.evidence)]
    areas.sort(key=lambda pair: -pair[1].major_axis / pair[0].evidence.field.side)
    for overlay, area in areas[:_MAX_TRIES]:
        corners = np.rint(overlay.transform.points_to_view(area.outline)).astype(np.int32)
        inside = cv2.fillPoly(np.zeros_like(overlay.labels), [corners], 1).view(np.bool_)
        mask = inside & (overlay.labels == np.uint8(Label.AVA))
        yield from _framed(overlay, Label.AVA, _ava_sizes(overlay, area), mask)


def _ava_sizes(overlay: FrameOverlay, area: Ava) -> str:
    text = tr("Major axis at least {length}") if area.cut else tr("Major axis {length}")
    parts = [text.format(length=_length(overlay, area.major_axis))]
    if size := overlay.evidence.ava_class(area):
        name = f"AVA-{size}"
        parts.append(tr("at least {size}", size=name) if area.cut and size != "large" else name)
    if area.ring_type:  # One that a person drew may have no ring.
        parts.append(tr("ringed mostly by {type}", type=Label(area.ring_type).name))
    return " · ".join(parts)


def _length(overlay: FrameOverlay, pixels: float) -> str:
    evidence = overlay.evidence
    return amount(pixels / evidence.field.side, "field widths", field_width_um(evidence))


def _framed(
    overlay: FrameOverlay, label: Label, sizes: str, mask: NDArray[np.bool_], widest: float = 1
) -> Iterator[_Finding]:
    """Yield the finding in a window that suits it, unless only a speck of it can be seen."""
    field = max(mask.shape)
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    box, extent = np.s_[top : top + height, left : left + width], max(width, height)
    rows, columns = np.nonzero(mask[box] & (overlay.labels[box] == np.uint8(label)))
    if extent < _MIN_EXTENT * field or not len(rows):
        return
    side = min(round(np.clip(1.4 * extent, _MIN_WINDOW * field, widest * field)), *mask.shape)
    x, y = left + width / 2, top + height / 2
    if side < extent and label != Label.AVA:
        # A long vessel can be of mixed types, so go to a part that has this one.
        nearest = np.hypot(columns - columns.mean(), rows - rows.mean()).argmin()
        x, y = left + columns[nearest], top + rows[nearest]
    yield _Finding(overlay, label, sizes, mask, x, y, side)


def _draw(lesion: LesionResult, letter: str, finding: _Finding) -> CloseUp:
    overlay, side = finding.overlay, finding.side
    height, width = overlay.labels.shape
    left = int(np.clip(finding.x - side / 2, 0, width - side))
    top = int(np.clip(finding.y - side / 2, 0, height - side))
    window = np.s_[top : top + side, left : left + side]
    method = cv2.INTER_CUBIC if side < _SIZE_PX else cv2.INTER_AREA
    plain = cv2.resize(overlay.image[window], (_SIZE_PX, _SIZE_PX), interpolation=method)
    titles = {
        Label.B3: tr("Stretch typed B3 (thick)"),
        Label.B2: tr("Trace of B2")
        if is_trace("B2", lesion)
        else tr("Vessel typed B2 (loop lost)"),
        Label.B1: tr("Vessel typed B1 (loop kept)"),
        Label.AVA: tr("Avascular area"),
    }
    return CloseUp(
        letter=letter,
        number=overlay.number,
        title=titles[finding.label],
        sizes=finding.sizes,
        plain=None if overlay.source_missing else plain,
        marked=_marked(plain, overlay.labels[window] * finding.mask[window]),
        window=(left / width, top / height, side / width, side / height),
        scale_bar=overlay.scale_bar(side),
    )


def _marked(plain: NDArray[np.uint8], labels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Tint and outline the labels, so that the vessel's walls can still be seen."""
    marked, thickness = plain.copy(), 2 if len(plain) >= 2 * len(labels) else 1
    for label in (Label.AVA, *VESSEL_LABELS):
        mask = labels == np.uint8(label)
        if mask.any():
            smooth = cv2.GaussianBlur(cv2.resize(mask * np.uint8(255), plain.shape[:2]), (5, 5), 0)
            enlarged = (smooth >= 112).view(np.uint8)
            tint = np.column_stack([0.6 * np.eye(3), 0.4 * np.array(PALETTE[label])])
            cv2.copyTo(cv2.transform(plain, tint), enlarged, marked)
            outlines, _ = cv2.findContours(enlarged, cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_KCOS)
            cv2.drawContours(marked, outlines, -1, PALETTE[label], thickness, cv2.LINE_AA)
    return marked

"""Close-ups of the vessels and avascular areas that bear most on a lesion's call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from string import ascii_lowercase

import cv2
import numpy as np
from numpy.typing import NDArray

from ava import Ava
from idps.core import PALETTE, Label, LesionResult
from idps.reports.numbers import figures, physical
from idps.reports.overlays import VESSEL_LABELS, Plate, ScaleBar, jpeg_uri
from idps.reports.prediction_text import call_of

MAX_CLOSE_UPS = 4

_SIZE_PX = 400
_MIN_WINDOW, _MAX_VESSEL_WINDOW = 0.2, 0.36  # field widths
_MAX_TRIES = 40
_TITLES = {
    Label.B3: "Stretch typed B3 (thick)",
    Label.B2: "Vessel typed B2 (loop lost)",
    Label.B1: "Vessel typed B1 (loop kept)",
    Label.AVA: "Avascular area",
}
_FEATURES_OF = {
    Label.B3: ("b3_share", "diameter"),
    Label.B2: ("b2_share", "nonloop_extent", "cyclization"),
    Label.AVA: ("ava_area", "ava_major_axis"),
}


@dataclass(frozen=True, kw_only=True)
class CloseUp:
    """One finding, enlarged.

    Attributes:
        letter: Marks it here and on its frame.
        number: Its frame's number.
        title: What it is.
        sizes: Its measurements in words.
        plain: The picture as a data URI, unless the source is gone.
        marked: The same with the overlay.
        window: Left, top, width and height, as shares of the frame.
        scale_bar: If the scale is known.
    """

    letter: str
    number: int
    title: str
    sizes: str
    plain: str | None
    marked: str
    window: tuple[float, float, float, float]
    scale_bar: ScaleBar | None


@dataclass(frozen=True, eq=False)
class _Finding:
    """A vessel or AVA, with its centre and its window's side in pixels of the plate.

    `pixels` are the rows and columns to tint, if not all that have its label.
    """

    plate: Plate
    label: Label
    sizes: str
    x: float
    y: float
    side: int
    pixels: tuple[NDArray[np.intp], NDArray[np.intp]] | None = None

    def repeats(self, other: "_Finding") -> bool:
        apart = max(abs(self.x - other.x), abs(self.y - other.y))
        alike = (self.label == Label.AVA) == (other.label == Label.AVA)
        return self.plate is other.plate and alike and apart < 0.75 * other.side


def close_ups(lesion: LesionResult, plates: Sequence[Plate]) -> list[CloseUp]:
    """The most marked finding of each kind, then further ones of the leading kinds.

    Under a positive call, kinds go by how far their features raise the probability, and B1 vessels
    are shown only if there is nothing else. Otherwise the worst kind comes first.
    """
    positive = call_of(lesion).positive
    kinds = list(_FEATURES_OF)
    if positive:
        kinds.sort(key=lambda k: -sum(lesion.contributions.get(n, 0) for n in _FEATURES_OF[k]))
    by_kind = {
        Label.B3: _thick_stretches(plates),
        Label.B2: _vessels(plates, Label.B2),
        Label.AVA: _avas(plates),
    }
    queues = [by_kind[kind] for kind in kinds]
    loops = _vessels(plates, Label.B1)

    chosen: list[_Finding] = []

    def fresh(queue: Iterator[_Finding]) -> Iterator[_Finding]:
        tried = islice(queue, _MAX_TRIES)
        return (found for found in tried if not any(found.repeats(other) for other in chosen))

    firsts = (islice(fresh(queue), 1) for queue in (queues if positive else [*queues, loops]))
    for finding in chain(*firsts, *map(fresh, queues)):
        chosen.append(finding)
        if len(chosen) == MAX_CLOSE_UPS:
            break
    for finding in islice(fresh(loops), max(0, 2 - len(chosen))):
        chosen.append(finding)
    return [_draw(*pair) for pair in zip(ascii_lowercase, chosen, strict=False)]


def _vessels(plates: Sequence[Plate], label: Label) -> Iterator[_Finding]:
    """The vessels of one type that can be seen, those that cover most of their field first."""
    ranked = []
    for plate in plates:
        columns = plate.evidence.vessels
        cover = columns["length_px"] * columns["diameter_px"] / plate.field_px**2
        ranked += [(cover[row], plate, row) for row in np.flatnonzero(columns["type"] == label)]
    for _, plate, row in sorted(ranked, key=lambda entry: -entry[0]):
        vessel = {name: column[row] for name, column in plate.evidence.vessels.items()}
        corners = [(vessel["left"], vessel["top"]), (vessel["right"], vessel["bottom"])]
        (left, top), (right, bottom) = (_on_plate(plate, *corner) for corner in corners)
        x0, y0 = max(int(left), 0), max(int(top), 0)
        ys, xs = np.nonzero(plate.labels[y0 : int(bottom) + 1, x0 : int(right) + 1] == label)
        if not len(xs):
            continue
        side = _window(plate, max(right - left, bottom - top), _MAX_VESSEL_WINDOW)
        if side >= max(right - left, bottom - top):
            x, y = (left + right) / 2, (top + bottom) / 2
        else:
            # A long vessel can be of mixed types, so go to a part that has this one.
            x, y = _on_plate(plate, vessel["x"], vessel["y"])
            nearest = np.hypot(x0 + xs - x, y0 + ys - y).argmin()
            x, y = x0 + xs[nearest], y0 + ys[nearest]
        sizes = (
            f"Mean width {_length(plate, vessel['diameter_px'])}, "
            f"length {_length(plate, vessel['length_px'], cut=vessel['cut'])}"
        )
        yield _Finding(plate, label, sizes, x, y, side)


def _thick_stretches(plates: Sequence[Plate]) -> Iterator[_Finding]:
    """The unbroken stretches typed B3, those that cover most of their field first.

    One thick branch makes a whole net B3, so the net's own middle and mean width would mislead.
    """
    ranked = []
    for plate in plates:
        mask = (plate.labels == np.uint8(Label.B3)).view(np.uint8)
        for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            left, top, width, height = cv2.boundingRect(outline)
            shape = np.zeros((height, width), np.uint8)
            cv2.drawContours(shape, [outline], 0, 1, cv2.FILLED, offset=(-left, -top))
            shape &= mask[top : top + height, left : left + width]
            ranked.append((shape.sum() / max(mask.shape) ** 2, plate, left, top, shape))
    for _, plate, left, top, shape in sorted(ranked, key=lambda entry: -entry[0]):
        # At twice the size, the radius of the widest circle that fits inside is the width.
        doubled = np.pad(shape.repeat(2, 0).repeat(2, 1), 1)
        radii = cv2.distanceTransform(doubled, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        side = _window(plate, max(shape.shape), 1)
        x, y = left + shape.shape[1] / 2, top + shape.shape[0] / 2
        rows, columns = np.nonzero(shape)
        sizes = f"The tinted part is up to {_length(plate, float(radii.max()) * plate.scale)} wide"
        yield _Finding(plate, Label.B3, sizes, x, y, side, (top + rows, left + columns))


def _avas(plates: Sequence[Plate]) -> Iterator[_Finding]:
    """The avascular areas, longest first."""
    areas = [(plate, area) for plate in plates for area in plate.evidence.avas]
    for plate, area in sorted(areas, key=lambda pair: -pair[1].major_axis / pair[0].field_px):
        left, top = _on_plate(plate, *np.min(area.outline, axis=0))
        right, bottom = _on_plate(plate, *np.max(area.outline, axis=0))
        side = _window(plate, max(right - left, bottom - top), 1)
        x, y = (left + right) / 2, (top + bottom) / 2
        yield _Finding(plate, Label.AVA, _ava_sizes(plate, area), x, y, side)


def _ava_sizes(plate: Plate, area: Ava) -> str:
    sizes = f"Major axis {_length(plate, area.major_axis, cut=area.cut)}"
    if jes_class := plate.evidence.ava_class(area):
        sizes += f" ({'at least ' * (area.cut and jes_class != 'large')}AVA-{jes_class})"
    # One that a person drew may have no ring.
    return f"{sizes}, ringed mostly by {Label(area.ring_type).name}" if area.ring_type else sizes


def _length(plate: Plate, pixels: float, *, cut: bool = False) -> str:
    scale = plate.evidence.um_per_px
    size = physical(pixels * scale) if scale else f"{figures(pixels / plate.field_px)} field widths"
    return f"at least {size}" if cut else size


def _on_plate(plate: Plate, x: float, y: float) -> tuple[float, float]:
    left, top = plate.evidence.field.box[:2]
    return (x - left) / plate.scale, (y - top) / plate.scale


def _window(plate: Plate, extent: float, widest: float) -> int:
    field = max(plate.labels.shape)
    side = np.clip(1.4 * extent, _MIN_WINDOW * field, widest * field)
    return min(round(side), *plate.labels.shape)


def _draw(letter: str, finding: _Finding) -> CloseUp:
    plate, side = finding.plate, finding.side
    height, width = plate.labels.shape
    left = int(np.clip(finding.x - side / 2, 0, width - side))
    top = int(np.clip(finding.y - side / 2, 0, height - side))
    window = np.s_[top : top + side, left : left + side]
    method = cv2.INTER_CUBIC if side < _SIZE_PX else cv2.INTER_AREA
    plain = cv2.resize(plate.picture[window], (_SIZE_PX, _SIZE_PX), interpolation=method)
    tinted = plate.labels == np.uint8(finding.label)
    if finding.pixels:
        tinted[:] = False
        tinted[finding.pixels] = True
    marked = _outlined(plain, plate.labels[window], finding.label, tinted[window])
    return CloseUp(
        letter=letter,
        number=plate.number,
        title=_TITLES[finding.label],
        sizes=finding.sizes,
        plain=None if plate.gone else jpeg_uri(plain),
        marked=jpeg_uri(marked, subsampling=0),
        window=(left / width, top / height, side / width, side / height),
        scale_bar=plate.scale_bar(side),
    )


def _outlined(
    plain: NDArray[np.uint8], labels: NDArray[np.uint8], subject: Label, tinted: NDArray[np.bool_]
) -> NDArray[np.uint8]:
    """Outline every finding and tint the subject, so that the walls stay seen."""

    def enlarged(mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
        smooth = cv2.GaussianBlur(cv2.resize(mask * np.uint8(255), plain.shape[:2]), (5, 5), 0)
        return (smooth >= 112).view(np.uint8)

    marked = plain.copy()
    for label in (Label.AVA, *VESSEL_LABELS):
        mask = labels == np.uint8(label)
        if not mask.any():
            continue
        if label == subject:
            share = (0.4 * level for level in PALETTE[label])
            tint = cv2.add(cv2.convertScaleAbs(marked, alpha=0.6), (*share, 0))
            cv2.copyTo(tint, enlarged(tinted), marked)
        outlines, _ = cv2.findContours(enlarged(mask), cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_KCOS)
        cv2.drawContours(marked, outlines, -1, PALETTE[label], 1 + (label == subject), cv2.LINE_AA)
    return marked

"""Find the endoscope's field of view on a processor's screen.

Every field is convex and has two mirror axes. That is what tells it from a status bar or inset
that touches it, and what restores it where the lumen is as dark as the surround.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs.field.margins import trim_margins
from idps.inputs.field.planes import Box, Plane, brightness, largest_patch, subsample

_MIN_SIDE_PX = 16
_BLACK = 3
_LIGHTEST_SURROUND = 64
_STEPS_ABOVE_SURROUND = (4, 10, 20, 36)
_REGULAR, _FLAWLESS = 0.985, 0.995
_SLOPING_WEIGHT = 4


@dataclass(frozen=True)
class Field:
    """Where the field of view lies. Coordinates are source pixels' edges.

    Attributes:
        box: Left, top, right, bottom; `rgb[top:bottom, left:right]` is the field.
        outline: The (x, y) corners of a convex polygon along the field's rim.
        source_size: Width and height of the image that it was found in.
    """

    box: Box
    outline: tuple[tuple[float, float], ...]
    source_size: tuple[int, int]

    @property
    def side(self) -> int:
        """The longer side of the box, in source pixels."""
        left, top, right, bottom = self.box
        return max(right - left, bottom - top)


def find_field(rgb: NDArray[np.uint8]) -> Field | None:
    """Find the field of view, or return None if the image is blank.

    It may have a dark surround, a plain margin of any colour, or both. An image with neither is
    all field.

    The field is convex with two mirror axes. Of several, the largest is taken. A margin that is a
    photograph or a pattern is not recognised, a grey one can stay in the field, and two insets can
    distort it.
    """
    source_size = rgb.shape[1], rgb.shape[0]
    if min(source_size) < _MIN_SIDE_PX:
        return None
    (start, over, stop, under), corners_in_margin = trim_margins(rgb)
    rgb = rgb[over:under, start:stop]
    level = brightness(subsample(rgb))
    if corners_in_margin is not None:
        level[corners_in_margin > 0] = 0
    shape = _field_shape(level)
    if shape is None:
        return None
    shape = _without_dark_corners(shape, level)

    x, y, w, h = cv2.boundingRect(shape)
    across, down = rgb.shape[1] / level.shape[1], rgb.shape[0] / level.shape[0]
    rows, columns = np.arange(y, y + h), np.arange(x, x + w)
    left, right = _sides(rgb, shape, rows, (x, x + w), across, down)
    top, bottom = _sides(rgb.swapaxes(0, 1), shape.T, columns, (y, y + h), down, across)
    if min(right - left, bottom - top) < _MIN_SIDE_PX:
        return None
    left, top, right, bottom = left + start, top + over, right + start, bottom + over
    corners = cv2.approxPolyDP(_hull(shape), 0.6, closed=True)[:, 0] - (x, y)
    corners = corners / (max(w - 1, 1), max(h - 1, 1)) * (right - left, bottom - top) + (left, top)
    outline = tuple((x, y) for x, y in corners.round(1).tolist())
    return Field((left, top, right, bottom), outline, source_size)


def _field_shape(level: Plane) -> Plane | None:
    """The field as a mask: the first threshold at which the lit area has a field's shape."""
    solid = cv2.erode(level, np.ones((5, 5), np.uint8))  # text does not survive this
    flat, share = _flat_background(level)
    floor = flat if share > 0.25 else 0  # a smaller flat area may be the lumen
    if solid.max() <= floor + 4 * _BLACK or np.ptp(level) <= _BLACK:
        return None

    best, best_score = np.zeros_like(level), -1.0
    for threshold in _thresholds(level, solid, flat, floor):
        patch = largest_patch(level, threshold)
        score = _regularity(patch)
        if score >= _FLAWLESS:
            return patch
        if score > best_score + 0.01:
            best, best_score = patch, score
        if score >= _REGULAR:
            break
    if cv2.countNonZero(best) < 0.01 * level.size:
        return None
    return _mirrored(best)


def _without_dark_corners(shape: Plane, level: Plane) -> Plane:
    """Cut corners of dark grey surround off a shape that holds them.

    With an inset in the fourth corner, the whole rectangle is more regular than the field is.
    """
    x, y, w, h = cv2.boundingRect(shape)
    inset = min(2, w // 2, h // 2)
    corners = np.ix_((y + inset, y + h - 1 - inset), (x + inset, x + w - 1 - inset))
    darkest, _, third, _ = np.sort(level[corners], axis=None).tolist()
    if third >= _LIGHTEST_SURROUND or third - darkest > _STEPS_ABOVE_SURROUND[0]:
        return shape
    if not shape[corners][level[corners] <= third].any():
        return shape
    patch = largest_patch(level, third + _STEPS_ABOVE_SURROUND[0])
    return _mirrored(patch) if cv2.countNonZero(patch) > 0.7 * w * h else shape


def _flat_background(level: Plane) -> tuple[int, float]:
    """The lightest dark level that is a spike in the histogram, and its share of the image."""
    shares = np.bincount(level.ravel(), minlength=256) / level.size
    near, wide = (np.convolve(shares, np.ones(n), "same")[:_LIGHTEST_SURROUND] for n in (3, 11))
    spikes = np.flatnonzero((near > 0.015) & (near > 0.75 * wide))
    flat = max(int(spikes[-1]) - 1, 0) if spikes.size else 0
    return flat, float(near[flat])


def _thresholds(level: Plane, solid: Plane, flat: int, floor: int) -> list[int]:
    """Levels that may part the field from its surround, the likeliest first."""
    if floor:
        return [floor + step for step in _STEPS_ABOVE_SURROUND]
    # Part of the ring round the well-lit core is lumen, but its darkest fifth is surround.
    core = largest_patch(level, 0.6 * float(np.median(solid[solid > solid.max() // 4][::7])))
    ring = level[cv2.dilate(core, np.ones((5, 5), np.uint8)) > core]
    surround = int(np.partition(ring, ring.size // 5)[ring.size // 5]) if ring.size else 0
    first = [flat + _STEPS_ABOVE_SURROUND[0]] if flat > surround else []
    return [*first, *(surround + step for step in _STEPS_ABOVE_SURROUND), _BLACK]


def _hull(mask: Plane) -> NDArray[np.int32]:
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.convexHull(np.concatenate(contours))


def _convex(mask: Plane) -> Plane:
    return cv2.fillConvexPoly(np.zeros_like(mask), _hull(mask), 1)


def _regularity(patch: Plane) -> float:
    """The patch's share of the smallest convex, symmetric shape in its box that holds it."""
    x, y, w, h = cv2.boundingRect(patch)
    if w * h < 0.01 * patch.size:
        return 0.0
    part = patch[y : y + h, x : x + w]
    whole = part | cv2.flip(part, 0)
    return cv2.countNonZero(part) / cv2.countNonZero(_convex(whole | cv2.flip(whole, 1)))


def _mirrored(patch: Plane) -> Plane:
    """Let the patch and its three mirror images vote on each pixel.

    A notch and a bulge on one side both get two votes of four. Keeping those pixels fills a notch
    and gives a convex shape, but doubles a bulge and gives a concave one.
    """
    votes = patch + _reflect(patch, patch)
    votes = votes + _reflect(votes.T, patch.T).T
    for needed in (2, 3):
        shape = largest_patch(votes, needed - 0.5)
        area = cv2.countNonZero(shape)
        if area < 0.6 * cv2.countNonZero(patch):
            break
        if needed == 3 or area >= _REGULAR * cv2.countNonZero(_convex(shape)):
            shape = _convex(shape)
            return shape if needed == 2 else _without_bars(shape, patch)
    return _convex(patch)


def _without_bars(shape: Plane, patch: Plane) -> Plane:
    """Cut off a status bar that hides one end of the field and extends on both sides of it."""
    for field, lit in ((shape, patch), (shape.T, patch.T)):
        reached = np.maximum.accumulate(field, axis=1) > 0
        jutting = lit > field
        both = np.minimum((jutting & reached).sum(axis=1), (jutting & ~reached).sum(axis=1))
        rows, barred = np.flatnonzero(field.any(axis=1)), np.flatnonzero(both > 4)
        depth = len(rows) // 6
        if barred.size and barred.min() >= rows[-1 - depth]:
            field[barred.min() :] = 0
        elif barred.size and barred.max() <= rows[depth]:
            field[: barred.max() + 1] = 0
    return shape


def _reflect(values: Plane, patch: Plane) -> Plane:
    """Mirror `values` left to right, about the axis on which most of the patch's rows agree."""
    width = patch.shape[1]
    middle = int(np.average(np.arange(width), weights=patch.sum(axis=0)))
    rows = np.pad(patch[patch[:, middle] > 0], ((0, 0), (1, 1)))
    left = middle + 1 - rows[:, middle + 1 :: -1].argmin(axis=1)
    right = middle - 1 + rows[:, middle + 1 :].argmin(axis=1)
    opposite = _twice_the_axis(left, right) - np.arange(width)
    # What would be mirrored from beyond the image is unknown, so it keeps its own vote.
    known = (opposite >= 0) & (opposite < width)
    return values[:, np.where(known, opposite, np.arange(width))]


def _twice_the_axis(left: NDArray[np.intp], right: NDArray[np.intp]) -> int:
    """The commonest sum of the rows' ends.

    Any two upright edges agree on an axis, those of a large inset too. So edges that slope towards
    each other count for more in choosing between axes that lie far apart.
    """
    sloping = np.diff(left, prepend=left[:1]) * np.diff(right, prepend=right[:1]) < 0
    plain, weighted = (
        int(np.convolve(np.bincount(left + right, weights, 3), (1, 2, 1), "same").argmax())
        for weights in (None, 1 + _SLOPING_WEIGHT * sloping)
    )
    return weighted if abs(weighted - plain) > 4 else plain


def _sides(
    rgb: NDArray[np.uint8],
    shape: Plane,
    rows: NDArray[np.intp],
    span: tuple[int, int],
    across: float,
    down: float,
) -> tuple[int, int]:
    """The box's left and right side, each moved to the sharpest step near it in the source."""
    width, reach = rgb.shape[1], int(2.5 * across) + 2
    found = []
    for side, outermost, inwards in ((span[0], span[0], 1), (span[1], span[1] - 1, -1)):
        touching = rows[shape[rows, outermost] > 0]
        lines = ((touching[:: 1 + len(touching) // 24] + 0.5) * down).astype(np.intp)
        guess = round(side * across)
        columns = guess + inwards * np.arange(-reach, reach + 1) - (inwards < 0)
        strip = rgb[lines[:, None], columns.clip(0, width - 1)]
        profile = np.sort(brightness(strip), axis=0)[len(lines) // 2].astype(np.float32)
        if side in (0, shape.shape[1]) and profile[reach] > profile.max() / 2:
            found.append(guess)  # lit right up to the image's edge
            continue
        steps = np.abs(np.diff(profile))
        if steps.max() > 1:
            guess += inwards * (int(steps.argmax()) + 1 - reach)
        found.append(min(max(guess, 0), width))
    return found[0], found[1]

"""Find the endoscope's field of view on a processor's screen.

Every field is convex and has two mirror axes. That is what tells it from a status bar or inset
that touches it, and what restores it where the lumen is as dark as the surround.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.uint8]

_SKETCH_PX = 256  # the shape is found at this size; only the box's sides are read from the source
_MIN_SIDE_PX = 16
_BLACK = 3
_STEPS_ABOVE_SURROUND = (4, 10, 20, 36)
_REGULAR = 0.985


@dataclass(frozen=True)
class Field:
    """Where the endoscope's picture lies. Coordinates are source pixels' edges.

    Attributes:
        box: Left, top, right, bottom; `rgb[top:bottom, left:right]` is the field.
        outline: The (x, y) corners of a convex polygon along the field's rim.
        source_size: Width and height of the picture that it was found in.
    """

    box: tuple[int, int, int, int]
    outline: tuple[tuple[float, float], ...]
    source_size: tuple[int, int]


def find_field(rgb: NDArray[np.uint8]) -> Field | None:
    """Find the field of view, or return None if the picture is blank.

    The surround must be darker than the field. A picture without one is all field.
    """
    height, width = rgb.shape[:2]
    if min(height, width) < _MIN_SIDE_PX:
        return None
    step = max(1.0, max(height, width) / _SKETCH_PX)
    size = (max(1, round(width / step)), max(1, round(height / step)))
    level = brightness(cv2.resize(rgb, size, interpolation=cv2.INTER_NEAREST_EXACT))
    shape = _field_shape(level)
    if shape is None:
        return None

    x, y, w, h = cv2.boundingRect(shape)
    across, down = width / size[0], height / size[1]
    rows, columns = np.arange(y, y + h), np.arange(x, x + w)
    left, right = _sides(rgb, shape, rows, (x, x + w), across, down)
    top, bottom = _sides(rgb.swapaxes(0, 1), shape.T, columns, (y, y + h), down, across)
    if min(right - left, bottom - top) < _MIN_SIDE_PX:
        return None
    corners = cv2.approxPolyDP(_hull(shape), 0.6, closed=True)[:, 0] - (x, y)
    corners = corners / (max(w - 1, 1), max(h - 1, 1)) * (right - left, bottom - top) + (left, top)
    outline = tuple((x, y) for x, y in corners.round(1).tolist())
    return Field((left, top, right, bottom), outline, (width, height))


def brightness(rgb: NDArray[np.uint8]) -> Plane:
    """The brightest of the three channels."""
    red, green, blue = cv2.split(rgb)
    return cv2.max(cv2.max(red, green), blue)


def _field_shape(level: Plane) -> Plane | None:
    """The field as a mask: the lowest threshold at which the lit area has a field's shape."""
    solid = cv2.erode(level, np.ones((5, 5), np.uint8))  # text does not survive this
    if solid.max() <= 4 * _BLACK or np.ptp(level) <= _BLACK:
        return None
    lit = solid[::3, ::3][solid[::3, ::3] > solid.max() // 4]
    core = _largest_patch(level, 0.6 * float(np.median(lit) if lit.size else solid.max()))
    ring = level[cv2.dilate(core, np.ones((5, 5), np.uint8)) > core]
    surround = int(np.partition(ring, ring.size // 5)[ring.size // 5]) if ring.size else 0

    best, best_score = core, -1.0
    for threshold in (*(surround + step for step in _STEPS_ABOVE_SURROUND), _BLACK):
        patch = _largest_patch(level, threshold)
        score = _regularity(patch)
        if score >= _REGULAR:
            return patch
        if score > best_score + 0.01:
            best, best_score = patch, score
    if cv2.countNonZero(best) < 0.01 * level.size:
        return None
    return _mirrored(best)


def _largest_patch(level: Plane, threshold: float) -> Plane:
    """The largest area above the threshold, without its holes or the text that clings to it."""
    lit = cv2.threshold(level, threshold, 1, cv2.THRESH_BINARY)[1]
    lit = cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    patch = np.zeros_like(level)
    if contours:
        cv2.fillPoly(patch, [max(contours, key=cv2.contourArea)], 1)
    return patch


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

    A flaw on one side gets two votes of four whether it is a dent or a growth. Mirroring mends a
    dent and leaves a convex shape; it doubles a growth and leaves a waist.
    """
    votes = patch + _reflect(patch, patch)
    votes = votes + _reflect(votes.T, patch.T).T
    for needed in (2, 3):
        shape = _largest_patch(votes, needed - 0.5)
        area = cv2.countNonZero(shape)
        if area < 0.6 * cv2.countNonZero(patch):
            break
        if needed == 3 or area >= _REGULAR * cv2.countNonZero(_convex(shape)):
            return _convex(shape)
    return _convex(patch)


def _reflect(values: Plane, patch: Plane) -> Plane:
    """Mirror `values` left to right, about the axis on which most of the patch's rows agree."""
    width = patch.shape[1]
    middle = int(np.average(np.arange(width), weights=patch.sum(axis=0)))
    rows = np.pad(patch[patch[:, middle] > 0], ((0, 0), (1, 1)))
    left = middle + 1 - rows[:, middle + 1 :: -1].argmin(axis=1)
    right = middle - 1 + rows[:, middle + 1 :].argmin(axis=1)
    agreement = np.convolve(np.bincount(left + right, minlength=2 * width), (1, 2, 1), "same")
    opposite = agreement.argmax() - np.arange(width)
    # What would be mirrored from beyond the picture is unknown, so it keeps its own vote.
    known = (opposite >= 0) & (opposite < width)
    return values[:, np.where(known, opposite, np.arange(width))]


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
        profile[(columns < 0) | (columns >= width)] = profile.min() if _dark_end(profile) else 0
        rise = profile[1:] - profile[:-1]
        if rise.max() > 1:
            sharpest = int(rise.argmax())
            guess += inwards * (sharpest + 1 - reach)
        found.append(min(max(guess, 0), width))
    return found[0], found[1]


def _dark_end(profile: NDArray[np.float32]) -> bool:
    return bool(profile[0] < profile[-1] / 2)

"""Checks and corrections that apply to the pixels of every format."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.errors import InputError

MAX_PIXELS = 64_000_000
TOO_LARGE = f"the image has over {MAX_PIXELS // 10**6} megapixels, which is the limit"
JOINED = "the file holds several images joined together; save each as its own file"

_LIT = 1 / 8  # of the brightest sample
_BROAD = 1 / 4  # of the width; text is narrower
_TALLEST_BAND = 1 / 4  # of the height; such a band may hide a name


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(TOO_LARGE)
    if width * height == 0:
        raise InputError("the image has no pixels")


def pixel_aspect(width: float, height: float) -> float:
    """Return a pixel's width over its height: 1 if it is nearly that, or is a placeholder."""
    ratio = float(width) / float(height) if height else 1.0
    return ratio if 1 / 4 <= ratio <= 4 and abs(ratio - 1) >= 0.005 else 1.0


def with_square_pixels(
    pixels: NDArray[Any], aspect: float, *, labels: bool = False
) -> NDArray[Any]:
    """Lengthen one side of an image whose pixels are `aspect` times as wide as high."""
    if aspect == 1:
        return pixels
    height, width = pixels.shape[:2]
    size = round(width * max(aspect, 1)), round(height / min(aspect, 1))
    check_size(*size)
    method = cv2.INTER_NEAREST_EXACT if labels else cv2.INTER_CUBIC
    return cv2.resize(np.ascontiguousarray(pixels), size, interpolation=method)


def is_zero_filled(rows: NDArray[Any]) -> bool:
    """Whether uncompressed rows, in the file's order, break off into zeros, as a failed copy does.

    A black border or band is zeros too, but there the last lit row is whole. A copy that stops in
    a black side margin also leaves whole rows. It shows by a field that lacks much of one end.
    """
    if rows[-1].any():
        return False
    used = np.flatnonzero(rows.reshape(len(rows), -1).any(axis=1))
    if len(used) < 3:
        return False
    level, width = np.atleast_3d(rows[: used[-1] + 1]), rows.shape[1]
    lit = level[..., min(1, level.shape[2] - 1)] > _LIT * level.max()
    widths = lit.sum(axis=1)
    if widths[-2] < _BROAD * width:
        return False
    first = int(np.argmax(widths >= _BROAD * width))
    # Dark lumen makes a row less lit, but not less filled.
    top, earlier, before, last = (
        np.flatnonzero(level[row].any(axis=1)) for row in (first + 1, -3, -2, -1)
    )
    if not (top.size and earlier.size):
        return False
    start, end = np.flatnonzero(lit[-2])[0], last[-1] + 1
    starts_alike = end <= start or last[0] <= before[0] + 2
    tolerance = 0 if earlier[-1] == before[-1] == width - 1 else max(4, width / 50)
    stops_short = starts_alike and lit[-2, end:].sum() > tolerance
    # An inset beside the field also widens a row, but leaves a gap or moves the row's centre.
    off_centre = abs(before[0] + before[-1] - top[0] - top[-1]) / 2
    is_field = before.size > 0.9 * np.ptp(before) and off_centre < width / 20
    lopsided = is_field and np.ptp(before) - np.ptp(top) > width / 10
    has_margin = np.ptp(before) < 0.98 * width
    lacks_much = len(rows) - len(level) > first + _TALLEST_BAND * len(rows)
    return bool(stops_short or (lopsided and has_margin and lacks_much))

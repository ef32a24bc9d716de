"""A frame's brightness at a small size and in tiles, cheap enough to take of every frame.

Every measure is a quantile over the tiles that show tissue, so the surround, text, a clock or an
inset does not affect it. The loops are compiled, because as array expressions they cost half as
much as decoding. Planes are stored tile by tile, so that each sum is one vectorised loop.
"""

from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs.field.planes import Plane
from vessel.compiling import kernel

TILE = 16
PIXELS = TILE * TILE
_AREA = 288 * 160
_BLACK = 24  # video's black is 16
_GLARE = 225
_MIN_VARIANCE = 3.0
_MIN_TILES = 4
_MAX_FLAT = 0.7
_FLICKER = 5
_STANDARD_ERRORS = 2.5

Table = NDArray[np.float64]


class Thumbnail:
    """About 288 × 160 pixels of a frame's luma, which has `bits` bits.

    Attributes:
        tissue: The numbers of the tiles that are lit throughout and have some texture.
    """

    def __init__(self, luma: NDArray[Any], bits: int = 8) -> None:
        zoom = min(1, (_AREA / luma.size) ** 0.5)
        self._grid = rows, columns = [max(1, round(side * zoom / TILE)) for side in luma.shape]
        # Four samples a pixel: averaging them all would take longer than decoding them.
        size = 2 * TILE * columns, 2 * TILE * rows
        fine = cv2.resize(luma, size, interpolation=cv2.INTER_NEAREST)
        self._fine = fine if bits == 8 else cv2.convertScaleAbs(fine, alpha=2.0 ** (8 - bits))
        self._plane = cv2.resize(self._fine, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        self._tiles = self._tiled(self._plane)

    @cached_property
    def _levels(self) -> NDArray[np.float64]:
        levels = np.empty((3, len(self._tiles)))
        _describe(self._tiles, levels)
        return levels

    @cached_property
    def tissue(self) -> NDArray[np.intp]:
        darkest, _, variance = self._levels
        return ((darkest > _BLACK) & (variance > _MIN_VARIANCE)).nonzero()[0]

    @cached_property
    def shows_tissue(self) -> bool:
        """False for black, colour bars and menus, which are flat in one direction or both."""
        if len(self.tissue) < _MIN_TILES:
            return False
        smooth = cv2.blur(self._plane, (3, 3))
        here = smooth[:-6, :-6]
        lit = here > _BLACK
        flat = (cv2.absdiff(here, other)[lit] <= 1 for other in (smooth[6:, :-6], smooth[:-6, 6:]))
        return all(pixels.mean() < _MAX_FLAT for pixels in flat)

    def distance_to(self, later: "Thumbnail", share: float) -> float:
        """How far, at most, the stillest `share` of the tissue has moved, in sketch pixels.

        Motion gives a difference that follows the image's gradients, and noise does not, so a
        fraction of a source pixel shows through heavy compression. Another view is infinitely far.
        """
        if later._grid != self._grid or not len(self.tissue):
            return np.inf
        found = np.empty((4, len(self.tissue)))
        _compare(self._tiles, later._tiles, self.tissue, found)
        offset, variance, covariance, shift = found
        texture = self._levels[2, self.tissue]
        # Grain does not carry over from one pixel to the next, but another view does.
        other = (covariance > 0.25 * texture + 4) | (variance > texture + 40)
        shift[other | (abs(offset) > _FLICKER)] = np.inf
        shift.sort()
        return float(shift[int(share * len(shift))])

    def sharpness(self) -> float:
        """Fine detail over coarse, in the blurrier direction, in the median tile without glare."""
        clear = self.tissue[self._levels[1, self.tissue] < _GLARE]
        if len(clear) < _MIN_TILES:
            return 0.0
        ratios = np.empty(len(clear))
        _detail(self._fine, clear, ratios)
        ratios /= np.sqrt(self._levels[2, clear]) + 8
        ratios.sort()
        return float(ratios[len(ratios) // 2])

    def pattern(self) -> NDArray[np.float16]:
        """A unit vector whose product with another's is near 1 if both show the same view."""
        coarse = cv2.resize(self._plane, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        parts = self._tiled(coarse)[self.tissue].astype(np.float32)
        parts -= parts.mean(axis=1, keepdims=True)
        parts /= np.linalg.norm(parts, axis=1, keepdims=True) * len(parts) ** 0.5 + 1e-3
        pattern = np.zeros((len(self._tiles), parts.shape[1]), np.float16)
        pattern[self.tissue] = parts
        return pattern.ravel()

    def _tiled(self, plane: Plane) -> Plane:
        rows, columns = self._grid
        side = len(plane) // rows
        return plane.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(-1, side**2)


@kernel
def _describe(tiles: Plane, out: Table) -> None:
    """Each tile's darkest and brightest level, and its variance."""
    for number in range(len(tiles)):
        tile = tiles[number]
        low, high, total, squares = np.uint8(255), np.uint8(0), np.int32(0), np.int32(0)
        for at in range(PIXELS):
            low, high = min(low, tile[at]), max(high, tile[at])
            total = np.int32(total + tile[at])
            squares = np.int32(squares + np.int32(tile[at]) * np.int32(tile[at]))
        out[0, number], out[1, number] = low, high
        out[2, number] = squares / PIXELS - (total / PIXELS) ** 2


@kernel
def _compare(before: Plane, after: Plane, chosen: NDArray[np.intp], out: Table) -> None:
    """Of the chosen tiles' differences: the mean, the variance, the covariance of neighbours, and
    the larger of the shifts across and down that noise cannot account for, in pixels.

    A shift is the least-squares slope of the difference on the earlier tile's gradient, less
    2.5 standard errors.
    """
    for place in range(len(chosen)):
        old, new = before[chosen[place]], after[chosen[place]]
        total = squares = lagged = np.int32(0)
        sum_x = sum_y = along_x = along_y = squares_x = squares_y = np.int32(0)
        for at in range(TILE, PIXELS - TILE):
            change = np.int32(new[at]) - np.int32(old[at])
            within = np.int32(0 < at % TILE < TILE - 1)
            across = within * (np.int32(old[at + 1]) - np.int32(old[at - 1]))
            down = np.int32(old[at + TILE]) - np.int32(old[at - TILE])
            total = np.int32(total + change)
            squares = np.int32(squares + change * change)
            lagged = np.int32(lagged + change * (np.int32(new[at + TILE]) - old[at + TILE]))
            sum_x, sum_y = np.int32(sum_x + across), np.int32(sum_y + down)
            along_x = np.int32(along_x + change * across)
            along_y = np.int32(along_y + change * down)
            squares_x = np.int32(squares_x + across * across)
            squares_y = np.int32(squares_y + down * down)
        count = PIXELS - 2 * TILE
        mean = total / count
        variance = max(squares / count - mean**2, 0.0)
        shift = 0.0
        for summed, along, squared in ((sum_x, along_x, squares_x), (sum_y, along_y, squares_y)):
            length = max(squared - summed / count * summed, 1.0) ** 0.5
            certain = abs(along - mean * summed) / length - _STANDARD_ERRORS * variance**0.5
            shift = max(shift, 2 * certain / length)
        out[0, place], out[1, place] = mean, variance
        out[2, place], out[3, place] = lagged / count - mean**2, shift


@kernel
def _detail(fine: Plane, chosen: NDArray[np.intp], out: Table) -> None:
    """The chosen tiles' mean second difference in a plane of twice the size, across or down,
    whichever is less."""
    side = 2 * TILE
    columns = fine.shape[1] // side
    for place in range(len(chosen)):
        top, left = chosen[place] // columns * side, chosen[place] % columns * side
        across = down = np.int32(0)
        for y in range(top + 1, top + side - 1, 3):
            above, row, below = fine[y - 1, left:], fine[y, left:], fine[y + 1, left:]
            for x in range(1, side - 1):
                twice = 2 * np.int32(row[x])
                across = np.int32(across + abs(twice - row[x - 1] - row[x + 1]))
                down = np.int32(down + abs(twice - above[x] - below[x]))
        out[place] = min(across, down) / ((side - 2) ** 2 / 3)

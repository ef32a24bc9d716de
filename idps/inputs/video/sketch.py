"""A frame's brightness at a small size and in tiles, cheap enough to take of every frame.

Every judgement is a vote of the tiles that show tissue, so that the surround, text, a clock or
an inset cannot sway it.
"""

from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs.field.planes import Plane
from idps.inputs.video import tiles
from idps.inputs.video.tiles import TILE

_AREA = 288 * 160
_BLACK = 24  # video's black is 16
_GLARE = 225
_LEAST_VARIANCE = 3.0
_LEAST_TILES = 4
_MOST_FLAT = 0.7
_FLICKER = 5


class Sketch:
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
        tiles.describe(self._tiles, levels)
        return levels

    @cached_property
    def tissue(self) -> NDArray[np.intp]:
        darkest, _, variance = self._levels
        return ((darkest > _BLACK) & (variance > _LEAST_VARIANCE)).nonzero()[0]

    @cached_property
    def is_picture(self) -> bool:
        """False for black, colour bars and menus, which are flat in one direction or both."""
        if len(self.tissue) < _LEAST_TILES:
            return False
        smooth = cv2.blur(self._plane, (3, 3))
        here = smooth[:-6, :-6]
        lit = here > _BLACK
        flat = (cv2.absdiff(here, other)[lit] <= 1 for other in (smooth[6:, :-6], smooth[:-6, 6:]))
        return all(pixels.mean() < _MOST_FLAT for pixels in flat)

    def distance_to(self, later: "Sketch", share: float) -> float:
        """How far, at most, the stillest `share` of the tissue has moved, in sketch pixels.

        Motion gives a difference that follows the picture's gradients, and noise does not, so a
        fraction of a source pixel shows through heavy compression. Another view is infinitely far.
        """
        if later._grid != self._grid or not len(self.tissue):
            return np.inf
        found = np.empty((4, len(self.tissue)))
        tiles.compare(self._tiles, later._tiles, self.tissue, found)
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
        if len(clear) < _LEAST_TILES:
            return 0.0
        ratios = np.empty(len(clear))
        tiles.detail(self._fine, clear, ratios)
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

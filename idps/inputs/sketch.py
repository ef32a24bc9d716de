"""A frame's brightness at a small size and in tiles, cheap enough to take of every frame.

Every judgement is a vote of the tiles that show tissue, so that the surround, text, a clock or
an inset cannot sway it.
"""

from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs.field import Plane

Tiles = NDArray[np.float32]

_TILE = 16
_AREA = 288 * 160
_BLACK = 24  # video's black is 16
_GLARE = 225
_LEAST_VARIANCE = 3.0
_LEAST_TILES = 4
_MOST_FLAT = 0.7


class Change(NamedTuple):
    """How each tissue tile differs from an earlier sketch.

    Attributes:
        shift: How far it has moved for certain, in sketch pixels; infinite if it shows
            something else.
    """

    shift: Tiles

    def share_within(self, distance: float) -> float:
        return np.count_nonzero(self.shift <= distance) / max(len(self.shift), 1)


class Sketch:
    """About 288 × 160 pixels of a frame's luma, which has `bits` bits."""

    def __init__(self, luma: NDArray[Any], bits: int = 8) -> None:
        height, width = luma.shape
        zoom = min(1, (_AREA / luma.size) ** 0.5)
        self.rows, self.columns = (max(1, round(side * zoom / _TILE)) for side in (height, width))
        size = 2 * _TILE * self.columns, 2 * _TILE * self.rows
        # One field's rows only. Averaging every pixel would take longer than decoding them.
        fine = cv2.resize(
            luma[::2] if height >= 2 * size[1] else luma,
            size,
            interpolation=cv2.INTER_NEAREST if zoom < 0.3 else cv2.INTER_LINEAR,
        )
        self.fine: Plane = fine if bits == 8 else cv2.convertScaleAbs(fine, alpha=2.0 ** (8 - bits))
        self.plane: Plane = cv2.resize(
            self.fine, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
        )
        self._bytes = self.tiled(self.plane)
        self._values = self._bytes.astype(np.float32)

    def tiled(self, plane: NDArray[Any]) -> NDArray[Any]:
        """A row for each tile."""
        side = len(plane) // self.rows
        return (
            plane.reshape(self.rows, side, self.columns, side).swapaxes(1, 2).reshape(-1, side**2)
        )

    @cached_property
    def _variance(self) -> Tiles:
        return _moments(self._values)[1]

    @cached_property
    def tissue(self) -> NDArray[np.bool_]:
        """The tiles that are lit throughout and have some texture."""
        return (self._bytes.min(axis=1) > _BLACK) & (self._variance > _LEAST_VARIANCE)

    @cached_property
    def is_picture(self) -> bool:
        """False for black, colour bars and menus, which are flat in one direction or both."""
        if np.count_nonzero(self.tissue) < _LEAST_TILES:
            return False
        smooth = cv2.blur(self.plane, (3, 3))
        here = smooth[:-6, :-6]
        lit = here > _BLACK
        flat = (cv2.absdiff(here, other)[lit] <= 1 for other in (smooth[6:, :-6], smooth[:-6, 6:]))
        return all(pixels.mean() < _MOST_FLAT for pixels in flat)

    @cached_property
    def _slopes(self) -> tuple[Tiles, Tiles]:
        """Each tile's two gradients, made orthonormal and free of their mean, and their lengths."""
        slopes = np.stack(
            [self.tiled(cv2.Sobel(self.plane, cv2.CV_32F, x, 1 - x, scale=1 / 8)) for x in (0, 1)],
            1,
        )
        slopes -= slopes.mean(axis=2, keepdims=True)
        lengths = np.sqrt(np.einsum("tkp,tkp->tk", slopes, slopes)) + 1e-3
        return slopes / lengths[..., None], lengths

    def change_to(self, later: "Sketch") -> Change:
        """Motion shows as a difference that follows the picture's gradients. Noise does not."""
        if later.plane.shape != self.plane.shape or not self.tissue.any():
            return Change(np.full(1, np.inf, np.float32))
        difference = later._values - self._values
        offset, energy = _moments(difference)
        other = (energy > 0.3 * self._variance + 6) | (np.abs(offset) > 5)
        shift = np.where(other, np.float32(np.inf), np.float32(0))
        if 2 * np.count_nonzero(other[self.tissue]) < np.count_nonzero(self.tissue):
            slopes, lengths = self._slopes
            along = np.abs(np.matmul(slopes, difference[..., None])[..., 0])
            certain = np.maximum(along - _DOUBT * np.sqrt(energy)[:, None], 0)
            shift += (certain / lengths).max(axis=1)
        return Change(shift[self.tissue])

    def sharpness(self) -> float:
        """Fine detail over coarse, in the blurrier direction, in the median tile without glare."""
        clear = self.tissue & (self._bytes.max(axis=1) < _GLARE)
        if np.count_nonzero(clear) < _LEAST_TILES:
            return 0.0
        across, down = (
            self._tile_means(cv2.absdiff(cv2.blur(self.fine, size), self.fine))
            for size in ((3, 1), (1, 3))
        )
        ratios = np.sort((np.minimum(across, down) / (np.sqrt(self._variance) + 8))[clear])
        return float(ratios[len(ratios) // 2])

    def _tile_means(self, plane: Plane) -> Tiles:
        side = len(plane) // self.rows
        bands = plane.reshape(self.rows, side, -1).sum(axis=1, dtype=np.uint16)
        return bands.reshape(-1, side).sum(axis=1, dtype=np.float32) / side**2


_DOUBT = 2.5


def _moments(tiles: Tiles) -> tuple[Tiles, Tiles]:
    """Each tile's mean and variance."""
    mean = tiles @ np.full(tiles.shape[1], 1 / tiles.shape[1], np.float32)
    return mean, np.maximum(np.vecdot(tiles, tiles) / tiles.shape[1] - mean**2, 0)

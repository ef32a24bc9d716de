"""Turn each image into one standard pose, so that flips and quarter turns change nothing.

The network is not exactly symmetric, and averaging it over eight poses would cost eight passes.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Pose:
    """How to make an image wider than high, with its light towards the top left."""

    transposed: bool
    mirrored: bool
    upside_down: bool

    @classmethod
    def of(cls, image: NDArray[np.uint8]) -> "Pose":
        height, width = image.shape[:2]
        # Weighted towards the highlights, so that even lighting seldom leaves a tie.
        light = cv2.resize(image[..., 1], (48, 48), interpolation=cv2.INTER_AREA) ** 2.0
        ramp = np.linspace(-1, 1, 48)
        across, down = light.sum(0) @ ramp, light.sum(1) @ ramp
        transposed = bool(height > width or (height == width and abs(down) > abs(across)))
        if transposed:
            across, down = down, across
        return cls(transposed, bool(across > 0), bool(down > 0))

    def apply(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return self._flip(cv2.transpose(image) if self.transposed else image)

    def undo(self, plane: NDArray) -> NDArray:
        """Turn back a map with a value for each pixel."""
        return cv2.transpose(self._flip(plane)) if self.transposed else self._flip(plane)

    def undo_coarse(self, planes: NDArray, shape: tuple[int, ...], stride: int) -> NDArray:
        """Turn back maps of cells. The last may extend past `shape`, so a flip shifts the grid."""
        for axis, flipped in ((1, self.upside_down), (2, self.mirrored)):
            if flipped:
                overhang, count = -shape[axis - 1] % stride / stride, planes.shape[axis]
                planes = np.flip(planes, axis)
                following = planes.take(np.minimum(np.arange(count) + 1, count - 1), axis)
                planes = planes + np.float32(overhang) * (following - planes)
        return np.ascontiguousarray(planes.swapaxes(1, 2) if self.transposed else planes)

    def _flip(self, plane: NDArray) -> NDArray:
        if not (self.mirrored or self.upside_down):
            return plane
        return cv2.flip(plane, -1 if self.mirrored and self.upside_down else int(self.mirrored))

"""Convert points, boxes, lengths and maps between a view and its source image."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from idps.inputs.field.planes import Box


@dataclass(frozen=True)
class ViewTransform:
    """The geometry of a view: a box of the source image, resampled to another size.

    The source is the image as idps reads it: upright, and stretched to square pixels if it was
    stored with others. So one `scale` converts a length in any direction.

    There are two kinds of coordinates. In *points*, (0, 0) is the centre of the top left pixel;
    centrelines and drawn shapes use them. In *edges*, (0, 0) is that pixel's top left corner;
    boxes and the field's outline use them. The last axis holds (x, y), or for a box
    (left, top, right, bottom).

    Attributes:
        box: The part of the source that the view shows.
        shape: The view's height and width.

    Example:
        >>> transform = ViewTransform.of_size((100, 0, 300, 100), 50)
        >>> transform.shape, transform.scale
        ((25, 50), 4.0)
        >>> transform.points_to_source((0, 0)).tolist()
        [101.5, 1.5]
        >>> transform.edges_to_source((0, 0, 50, 25)).tolist()
        [100.0, 0.0, 300.0, 100.0]
    """

    box: Box
    shape: tuple[int, ...]

    @classmethod
    def of_size(cls, box: Box, size: int) -> "ViewTransform":
        """Return the transform of the view whose longer side is `size` pixels."""
        left, top, right, bottom = box
        sides = bottom - top, right - left
        return cls(box, tuple(max(1, round(side / (max(sides) / size))) for side in sides))

    @property
    def box_size(self) -> tuple[int, int]:
        """The box's width and height, in source pixels."""
        left, top, right, bottom = self.box
        return right - left, bottom - top

    @property
    def window(self) -> tuple[slice, slice]:
        """The box's rows and columns in the source."""
        left, top, right, bottom = self.box
        return slice(top, bottom), slice(left, right)

    @property
    def scale(self) -> float:
        """Source pixels for each view pixel. Multiply a length in the view by it."""
        return max(self.box_size) / max(self.shape)

    def edges_to_source(self, edges: ArrayLike) -> NDArray[np.float64]:
        values = np.asarray(edges, float)
        return values * self.scale + self._origin(values)

    def edges_to_view(self, edges: ArrayLike) -> NDArray[np.float64]:
        values = np.asarray(edges, float)
        return (values - self._origin(values)) / self.scale

    def _origin(self, values: NDArray[np.float64]) -> tuple[int, ...]:
        """The box's corner, once for a point and twice for a box."""
        return tuple(self.box[:2]) * (values.shape[-1] // 2)

    def points_to_source(self, points: ArrayLike) -> NDArray[np.float64]:
        return self.edges_to_source(np.asarray(points, float) + 0.5) - 0.5

    def points_to_view(self, points: ArrayLike) -> NDArray[np.float64]:
        return self.edges_to_view(np.asarray(points, float) + 0.5) - 0.5

    def map_to_view(self, plane: NDArray[Any]) -> NDArray[Any]:
        """Resample a map of shares or probabilities, of the source's size, to the view."""
        method = cv2.INTER_AREA if self.scale > 1 else cv2.INTER_LINEAR
        return cv2.resize(plane[self.window], self.shape[::-1], interpolation=method)

    def mask_to_box(self, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Resample a mask of the view, with smooth edges, to fit `source[window]`."""
        return cv2.resize(mask * np.uint8(255), self.box_size) > 127

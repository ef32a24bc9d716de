"""Shapes in source pixels, and the pixels that they cover in a view of any size."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs import View

MAX_POINTS = 50_000

_FARTHEST_PX = 100_000
_FINER = 4  # OpenCV draws in whole pixels, and a vessel is only three or four wide
_THINNEST = 1.5  # view pixels; a thinner stroke falls apart


@dataclass(frozen=True)
class Shape:
    """A brush stroke or an area. (0, 0) is the centre of the upright source's top left pixel.

    Attributes:
        paths: Lists of (x, y) points.
        radius: The brush's. At 0 the paths are filled instead, and one inside another is a hole.

    Raises:
        ValueError: The numbers are not a shape.
    """

    paths: tuple[tuple[tuple[float, float], ...], ...]
    radius: float = 0.0

    def __post_init__(self) -> None:
        paths = tuple(tuple((float(x), float(y)) for x, y in path) for path in self.paths)
        object.__setattr__(self, "paths", paths)
        object.__setattr__(self, "radius", float(self.radius))
        if not paths or min(map(len, paths)) < (1 if self.radius else 3):
            raise ValueError("a shape has too few points")
        if sum(map(len, paths)) > MAX_POINTS:
            raise ValueError(f"a shape has more than {MAX_POINTS:,} points")
        near = all(abs(x) + abs(y) <= _FARTHEST_PX for path in paths for x, y in path)
        if not (near and 0 <= self.radius <= _FARTHEST_PX):
            raise ValueError("a shape lies far outside any image")

    @classmethod
    def around(cls, pixels: NDArray[np.bool_], view: View) -> "Shape":
        """The area that covers just these pixels of a view."""
        left, top, width, height = cv2.boundingRect(pixels.view(np.uint8))
        window = pixels[top : top + height, left : left + width].view(np.uint8)
        fine = window.repeat(_FINER, 0).repeat(_FINER, 1)
        rims, _ = cv2.findContours(fine, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        corners = ((cv2.approxPolyDP(rim, 1.0, closed=True)[:, 0] + 0.5) / _FINER for rim in rims)
        paths = (to_source(path - 0.5 + (left, top), view) for path in corners if len(path) > 2)
        return cls(tuple(paths))

    def cover(self, view: View, margin: int = 0) -> tuple[tuple[slice, slice], NDArray[np.bool_]]:
        """Return a window of the view, `margin` wider than the shape, and its covered pixels."""
        size = view.inside.shape[::-1]
        paths = [view.transform.edges_to_view(np.array(path) + 0.5) for path in self.paths]
        width = min(max(2 * self.radius / view.scale, _THINNEST), 2 * max(size))
        points, reach = np.concatenate(paths), width / 2 + margin + 1
        left, top = start = (points.min(0) - reach).clip(0, size).astype(int)
        right, bottom = (points.max(0) + reach + 1).clip(0, size).astype(int)
        window = np.s_[top:bottom, left:right]
        fine = np.zeros(((bottom - top) * _FINER, (right - left) * _FINER), np.uint8)
        if not fine.size:
            return window, np.zeros((bottom - top, right - left), bool)
        drawn = [np.floor((path - start) * _FINER).astype(np.int32) for path in paths]
        if self.radius:
            # The repeated point makes a dot of a path that has only one.
            lines = [np.concatenate([path[:1], path]) for path in drawn]
            cv2.polylines(fine, lines, False, 255, round(width * _FINER) - 1)
        else:
            cv2.fillPoly(fine, drawn, 255)
            if len(drawn) == 1:  # A hand that goes round twice means no hole.
                rims, _ = cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
                cv2.drawContours(fine, rims, -1, 255, cv2.FILLED)
        share = cv2.resize(fine, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
        return window, share > 128


def to_source(points: NDArray, view: View) -> tuple[tuple[float, float], ...]:
    """Convert points of a view to points of its source, to a tenth of a pixel."""
    moved = view.transform.points_to_source(points)
    return tuple((x, y) for x, y in moved.round(1).tolist())

"""Find insets, icons and backing boxes: nothing in tissue has a long, square corner."""

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs.field.planes import Box, Plane

_SKETCH_PX = 288
_SIDE_PX = 13  # in the sketch, so 4.5% of the field
_STEP = 16  # grey levels
_MARGIN_PX = 3


def find_insets(rgb: NDArray[np.uint8], inside: Plane) -> list[Box]:
    """Boxes round every upright and level edge that meet in a corner within `inside`."""
    scale = max(inside.shape) / _SKETCH_PX
    size = (max(3, round(inside.shape[1] / scale)), max(3, round(inside.shape[0] / scale)))
    sketch = cv2.resize(rgb, size)
    within = cv2.resize(inside, size, interpolation=cv2.INTER_NEAREST)
    level, upright = _straight_edges(sketch, within, 0), _straight_edges(sketch, within, 1)
    corners = level & upright
    if not cv2.countNonZero(corners):
        return []
    _, labels, stats, _ = cv2.connectedComponentsWithStats(level | upright)
    boxes = []
    for x, y, w, h, _ in stats[np.unique(labels[corners > 0])].tolist():
        box = (x - _MARGIN_PX, y - _MARGIN_PX, x + w + _MARGIN_PX, y + h + _MARGIN_PX)
        left, top, right, bottom = (round(side * scale) for side in box)
        boxes.append((left, top, right, bottom))
    return boxes


def _straight_edges(sketch: NDArray[np.uint8], within: Plane, axis: int) -> Plane:
    """Unbroken steps of one sign along `axis`, lengthened a little so that they cross."""
    before, after = (np.s_[:-1], np.s_[1:]) if axis == 0 else (np.s_[:, :-1], np.s_[:, 1:])
    line, longer = (
        np.ones((1, n) if axis == 0 else (n, 1), np.uint8) for n in (_SIDE_PX, _SIDE_PX + 4)
    )
    rising = cv2.erode(cv2.subtract(sketch[after], sketch[before]), line)
    falling = cv2.erode(cv2.subtract(sketch[before], sketch[after]), line)
    step = np.zeros_like(within)
    step[before] = cv2.cvtColor(rising | falling, cv2.COLOR_RGB2GRAY)
    return cv2.dilate(cv2.threshold(step, _STEP, 1, cv2.THRESH_BINARY)[1] & within, longer)

"""How sharply a frame shows its vessels."""

import cv2
import numpy as np
from numpy.typing import NDArray

_STEPS = np.array([(0, 2), (2, 0), (1, 2), (2, 1), (1, -2), (2, -1)])  # at a view of 768 px
_FAR = 4
_SAMPLES = 3000


def directional_sharpness(
    green: NDArray[np.uint8], vessels: NDArray[np.bool_], usable: NDArray[np.bool_], view_size: int
) -> float:
    """The vessels' contrast over a short step, divided by that over one four times as long.

    It is the lowest of six directions, since motion blurs along one direction only. Without
    vessels there is nothing to blur, and it is 1.
    """
    height, width = green.shape
    points = np.flatnonzero(vessels)
    points = points[:: len(points) // _SAMPLES + 1]
    rows, columns = np.divmod(points, width)
    steps = np.rint(_STEPS[:, None] * np.array([[1], [-1], [_FAR], [-_FAR]]) * view_size / 768)
    down, across = np.moveaxis(steps.astype(int), -1, 0)[..., None]
    around = (rows + down).clip(0, height - 1) * width + (columns + across).clip(0, width - 1)
    valid = usable.take(around).all((0, 1))
    if not valid.any():
        return 1.0
    smooth = cv2.GaussianBlur(green, (3, 3), 0.7)
    drop = (smooth.take(around).astype(np.int16) - smooth.take(points)).compress(valid, axis=-1)
    near, far = (abs(drop[:, side] + drop[:, side + 1]).mean(-1) for side in (0, 2))
    return float((near / np.maximum(far, 1)).min())


def mean_sharpness(
    green: NDArray[np.uint8], vessels: NDArray[np.bool_], inside: NDArray[np.bool_], view_size: int
) -> float:
    """How much darker vessels are than their 7 px surroundings, over the same for 21 px.

    Models of release 0.2.0 have their threshold for this measure, which is taken at 576 px.
    """
    size = [max(round(side * 576 / view_size), 1) for side in vessels.shape[::-1]]
    green = cv2.resize(green, size)
    mask, field = (
        cv2.resize(plane.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
        for plane in (vessels, inside)
    )
    mask = mask & cv2.erode(field, np.ones((21, 21), np.uint8))
    if not mask.any():
        return 1.0
    own, near, far = (cv2.mean(cv2.blur(green, (n, n)), mask)[0] for n in (3, 7, 21))
    return (near - own) / max(far - own, 1.0)

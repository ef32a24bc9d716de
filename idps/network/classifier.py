"""Classify a frame before it is segmented."""

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.network.layout import CLASSIFIER_SIZE
from idps.network.maps import Runtime

Box = tuple[int, int, int, int]  # left, top, right and bottom of the field of view

_MARGIN = 0.1  # of each side of the field's box: it holds the corners and the processor's text


def classify_frame(runtime: Runtime, rgb: NDArray[np.uint8], box: Box) -> NDArray[np.float64]:
    """The probability of each of `FRAME_KINDS`."""
    logits = np.asarray(runtime(thumbnail(rgb, box))[0], np.float64)
    if not np.isfinite(logits).all():
        raise FloatingPointError("the frame classifier overflowed")
    odds = np.exp(logits - logits.max())
    return odds / odds.sum()


def thumbnail(rgb: NDArray[np.uint8], box: Box) -> NDArray[np.uint8]:
    """The middle of the field in true colour, too small to show the source's resolution."""
    left, top, right, bottom = box
    across, down = int(_MARGIN * (right - left)), int(_MARGIN * (bottom - top))
    middle = rgb[top + down : bottom - down, left + across : right - across]
    doubled = cv2.resize(middle, (2 * CLASSIFIER_SIZE,) * 2)
    return cv2.resize(doubled, (CLASSIFIER_SIZE,) * 2, interpolation=cv2.INTER_AREA)

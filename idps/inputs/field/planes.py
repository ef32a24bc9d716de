"""Small one-channel copies of an image, in which the field and its margins are found."""

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.uint8]
Box = tuple[int, int, int, int]

_SKETCH_PX = 256  # shapes are found at this size; only a box's sides are read from the source


def subsample(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Evenly spaced pixels of the image, not averaged, so that edges stay sharp."""
    height, width = rgb.shape[:2]
    step = max(1.0, max(height, width) / _SKETCH_PX)
    size = (max(1, round(width / step)), max(1, round(height / step)))
    return cv2.resize(rgb, size, interpolation=cv2.INTER_NEAREST_EXACT)


def brightness(rgb: NDArray[np.uint8]) -> Plane:
    """The highest of the three channels."""
    red, green, blue = cv2.split(rgb)
    return cv2.max(cv2.max(red, green), blue)


def largest_patch(level: Plane, threshold: float) -> Plane:
    """The largest area above the threshold, without its holes or the text that touches it."""
    lit = cv2.threshold(level, threshold, 1, cv2.THRESH_BINARY)[1]
    lit = cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    patch = np.zeros_like(level)
    if contours:
        cv2.fillPoly(patch, [max(contours, key=cv2.contourArea)], 1)
    return patch

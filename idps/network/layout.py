"""What goes into the network and what comes out, for every runtime and for training."""

import cv2
import numpy as np
from numpy.typing import NDArray

VIEW_SIZE = 576
"""The longer side of the field of view, in the pixels that the network sees."""

STRIDE = 32
"""The network takes pictures whose sides are multiples of this."""

REGION_STRIDE = 8
REGIONS = ("A", "B1", "B2", "B3", "ava", "unassessable", "relief", "squamous")
"""The coarse maps. The first four share a softmax; each of the others has a sigmoid."""

MID_GREY = 128


def level(picture: NDArray[np.uint8], inside: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Divide out the lighting, so that exposure and vignetting do not reach the network.

    Each pixel becomes 128 I / (0.8 L + 0.2 M), where L is the brightness around it and M that of
    the whole field. Hue survives, and so does enough shading to tell a nodule or the lumen.
    Pixels that are not `inside` become mid grey.
    """
    height, width = inside.shape
    known = inside.view(np.uint8)
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) * known
    coarse = (max(width // 8, 1), max(height // 8, 1))
    light = cv2.resize(grey, coarse, interpolation=cv2.INTER_AREA).astype(np.float32)
    weight = cv2.resize(known * 255, coarse, interpolation=cv2.INTER_AREA) / np.float32(255)
    overall = light.sum() / max(weight.sum(), 1.0) + 1
    around = (cv2.GaussianBlur(light, (0, 0), 3.5) + 0.01 * overall) / (
        cv2.GaussianBlur(weight, (0, 0), 3.5) + 0.01
    )
    gain = cv2.resize(MID_GREY / (0.8 * around + 0.2 * overall), (width, height))
    levelled = cv2.multiply(picture, cv2.merge([gain] * 3), dtype=cv2.CV_8U)
    return cv2.copyTo(levelled, known, np.full_like(picture, MID_GREY))

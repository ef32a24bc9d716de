"""The networks' inputs and outputs, shared by every runtime and by training."""

import cv2
import numpy as np
from numpy.typing import NDArray

STRIDE = 32
"""The network takes images whose sides are multiples of this."""

REGION_STRIDE = 8
REGIONS = ("A", "B1", "B2", "B3", "ava", "unassessable", "relief", "squamous")
"""The coarse maps. The first four share a softmax; each of the others has a sigmoid."""

LOCATOR_PLANES = 5
"""The gastric locator's maps: the log-odds that a cell is in the lesion, and the logarithms of its
distances to the left, top, right and bottom of the lesion's box, in `LOCATOR_UNIT` pixels."""

LOCATOR_UNIT = 16

MID_GREY = 128

CLASSIFIER_SIZE = 288
FRAME_KINDS = ("usable", "spoilt", "white_light", "other", "swapped")
"""The frame classifier's classes.

The first two are ME-NBI of squamous mucosa, and so is the last, with red and blue exchanged.
"white_light" includes dye. "other" is unmagnified NBI, columnar mucosa and all the rest.
"""


def normalize_illumination(
    image: NDArray[np.uint8], inside: NDArray[np.bool_]
) -> NDArray[np.uint8]:
    """Divide out the lighting, so that exposure and vignetting do not reach the network.

    Each pixel becomes 128 I / (0.8 L + 0.2 M), where L is the brightness around it and M that of
    the whole field. Hue is kept, and so is enough shading to tell a nodule or the lumen.
    Pixels that are not `inside` take the colour around them, so the field has no visible edge.
    """
    height, width = inside.shape
    known = inside.view(np.uint8)
    small = cv2.copyTo(cv2.cvtColor(image, cv2.COLOR_RGB2RGBA), known)
    for _ in range(3):
        small = cv2.resize(small, [-(-side // 2) for side in small.shape[1::-1]])
    sums = small.astype(np.float32)
    overall = (sums.sum((0, 1)) + 255) / (sums[..., 3].sum() + 255)

    def mean_colour(sigma: float) -> NDArray[np.float32]:
        near = cv2.GaussianBlur(sums, (0, 0), sigma) + overall * np.float32(0.05)
        return 255 * near[..., :3] / near[..., 3:]

    light = 0.8 * mean_colour(3.5) + 0.2 * 255 * overall[:3]
    gain = MID_GREY / (cv2.cvtColor(light, cv2.COLOR_RGB2GRAY) + 1)
    filling = cv2.resize(cv2.convertScaleAbs(mean_colour(1) * gain[..., None]), (width, height))
    gain = cv2.resize(gain, (width, height))
    planes = [cv2.multiply(plane, gain, dtype=cv2.CV_8U) for plane in cv2.split(image)]
    return cv2.copyTo(cv2.merge(planes), known, filling)

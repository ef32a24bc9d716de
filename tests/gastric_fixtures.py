import cv2
import numpy as np
import pytest

from idps.core.gastric_findings import PLANE_COUNT, PLANES


class Painter:
    """Stands in for the network: a lesion is whatever is bluish, and each is rough and pale."""

    def __call__(self, levelled):
        red, _, blue = cv2.split(levelled.astype(np.float32))
        fine = np.where(blue > 2 * red, 9.0, -9.0)
        planes = np.full((PLANE_COUNT, len(fine) // 8, len(fine[0]) // 8), -4.0)
        planes[PLANES["surface"]] = planes[PLANES["tone"]][1] = 4
        return fine, planes


@pytest.fixture
def painter():
    return Painter()


@pytest.fixture
def screen():
    """A processor's screen with a field of grainy pink mucosa, and a bluish patch in each box."""

    def screen(*boxes, colour=(200, 110, 100)):
        image = np.zeros((720, 1100, 3), np.uint8)
        image[40:680, 300:1060] = colour
        for left, top, right, bottom in boxes:
            middle = (left + right) / 2, (top + bottom) / 2
            cv2.ellipse(image, (middle, (right - left, bottom - top), 0), (90, 110, 190), -1)
        grain = np.random.default_rng(0).integers(0, 20, (360, 550, 1), np.uint8)
        return image + grain.repeat(2, 0).repeat(2, 1) * (image > 0)

    return screen

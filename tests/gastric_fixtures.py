import cv2
import numpy as np
import pytest

from idps.core.gastric_findings import PLANE_COUNT, PLANES
from idps.network import LOCATOR_UNIT


class Painter:
    """Stands in for the network: a lesion is whatever is bluish, and each is rough and pale."""

    def __call__(self, levelled):
        red, _, blue = cv2.split(levelled.astype(np.float32))
        fine = np.where(blue > 2 * red, 9.0, -9.0)
        planes = np.full((PLANE_COUNT, len(fine) // 8, len(fine[0]) // 8), -4.0)
        planes[PLANES["surface"]] = planes[PLANES["tone"]][1] = 4
        return fine, np.concatenate([planes, self.boxes(fine > 0)])

    @staticmethod
    def boxes(lesions):
        """The locator's planes. Each cell gives the nearest lesion's box."""
        cells = np.mgrid[4 : len(lesions) : 8, 4 : len(lesions[0]) : 8][::-1]
        planes, nearest = np.full((5, *cells[0].shape), -9.0), np.inf
        for *box, area in cv2.connectedComponentsWithStats(lesions.view("u1"))[2][1:]:
            corner, size = np.reshape(box, (2, 2, 1, 1))
            distance = (((cells - corner) / size * 2 - 1) ** 2).sum(0) + 1e3 * (area < 100)
            sides = np.r_[cells - corner, corner + size - cells].clip(1) / LOCATOR_UNIT
            own = [np.where(distance < 1, 9 - 3 * distance, -9), *np.log(sides)]
            planes, nearest = np.where(distance < nearest, own, planes), np.fmin(distance, nearest)
        return planes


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

import cv2
import numpy as np
import pytest

from classifiers import directional_sharpness

EVERYWHERE = np.ones((256, 256), bool)


def rings():
    vessels = np.zeros((256, 256), np.uint8)
    for x in range(30, 240, 40):
        for y in range(30, 240, 40):
            cv2.circle(vessels, (x, y), 9, 1, 2)
    return cv2.GaussianBlur(140 - 60 * vessels, (0, 0), 0.8), vessels.view(bool)


def test_more_blur_is_less_sharp():
    green, vessels = rings()
    blurred = [green, *(cv2.GaussianBlur(green, (0, 0), sigma) for sigma in (1, 2, 3))]
    values = [directional_sharpness(each, vessels, EVERYWHERE, 768) for each in blurred]
    assert values == sorted(values, reverse=True)
    assert values[0] > 0.3 and values[-1] < 0.18


@pytest.mark.parametrize("end", [(14, 7), (7, 14), (12, 12), (12, 2)])
def test_motion_in_any_direction_is_blur(end):
    green, vessels = rings()
    line = cv2.line(np.zeros((15, 15), np.float32), end, (14 - end[0], 14 - end[1]), 1)
    moved = cv2.filter2D(green, -1, line / line.sum())
    sharp, blurred = (directional_sharpness(g, vessels, EVERYWHERE, 768) for g in (green, moved))
    assert blurred < 0.6 * sharp


def test_without_visible_vessels_nothing_is_blurred():
    green, vessels = rings()
    assert directional_sharpness(green, ~EVERYWHERE, EVERYWHERE, 768) == 1
    assert directional_sharpness(green, vessels, ~EVERYWHERE, 768) == 1

import cv2
import numpy as np
import pytest

from idps.inputs import find_field, read_image, take_view
from idps.inputs.field.seams import find_borderless_inset
from idps.simulator import Scene, simulate


def measured_shares(rgb, box, tissue, size):
    """With the tissue pasted into the box: the shares of the box, and of the rest, still seen."""
    field = find_field(rgb)
    left, top, right, bottom = box
    pasted, marked = rgb.copy(), np.zeros(rgb.shape[:2], np.uint8)
    pasted[top:bottom, left:right] = cv2.resize(tissue, (right - left, bottom - top))
    marked[top:bottom, left:right] = 1
    before, after = (take_view(one, field, size=size).inside for one in (rgb, pasted))
    left, top, right, bottom = field.box
    marked = cv2.resize(marked[top:bottom, left:right], before.shape[::-1]) > 0
    return after[before & marked].mean(), after[before & ~marked].mean()


@pytest.mark.parametrize("size", [576, 768])
@pytest.mark.parametrize(
    "box",
    [(300, 370, 470, 520), (700, 20, 880, 180), (340, 60, 500, 200), (200, 320, 440, 520)],
    ids=["low corner", "high corner", "floating", "jutting out"],
)
def test_an_inset_of_like_mucosa_is_not_measured(screen, mucosa, box, size):
    inset, rest = measured_shares(screen(), box, cv2.add(mucosa, (18, 18, 18, 0)), size)
    assert inset == 0
    assert rest > 0.97


@pytest.mark.parametrize("worst", ["B1", "B2", "B3"])
def test_vessels_are_no_seam(worst):
    for seed in range(3):
        frame = simulate(seed, Scene(worst=worst, artefacts=0))
        assert find_borderless_inset(frame.picture, frame.inside.astype(np.uint8)) == []


@pytest.mark.parametrize("size", [576, 768])
def test_real_frames_have_no_seam_until_an_inset_is_pasted(data, size):
    frames = [read_image(path) for path in sorted((data / "ipcl/frames").glob("*.jpg"))]
    found = 0
    for rgb in frames:
        field = find_field(rgb)
        view = take_view(rgb, field, size=size)
        assert view.inside.mean() > 0.86
        left, top, right, bottom = field.box
        box = left, bottom - (bottom - top) // 4, left + (right - left) // 4, bottom
        inset, rest = measured_shares(rgb, box, rgb[top:bottom, left:right], size)
        found += inset < 0.02 and rest > 0.97
    assert found >= 30

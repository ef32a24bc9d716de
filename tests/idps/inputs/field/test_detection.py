import dataclasses
import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from idps.inputs import find_field, read_image

BOX = (300, 20, 880, 520)


def assert_box(rgb, box, within=2):
    assert find_field(rgb).box == pytest.approx(tuple(box), abs=within)


def turned(rgb, box, quarters):
    for _ in range(quarters):
        left, top, right, bottom = box
        rgb, box = np.rot90(rgb), (top, rgb.shape[1] - right, bottom, rgb.shape[1] - left)
    return rgb, box


@given(
    st.sampled_from(["octagon", "cut circle"]),
    st.integers(0, 45),
    st.sampled_from(["text", "bar", "thumbnail beside", "thumbnail over", "lumen"]),
    st.integers(0, 3),
)
def test_box_ignores_the_rest_of_the_screen(screen, mucosa, shape, surround, extra, quarters):
    tissue = mucosa.copy()
    if extra == "lumen":
        cv2.circle(tissue, (60, 480), 190, (9, 8, 8), cv2.FILLED)
    rgb = screen(shape, surround, tissue)
    if extra == "text":
        cv2.putText(rgb, "Name: DOE JANE 1956", (40, 270), 0, 0.8, (255, 255, 255), 2)
    elif extra == "bar":
        rgb[520:, 280:900] = (20, 90, 80)
    elif extra == "thumbnail beside":
        rgb[330:520, 40:270] = mucosa[:190, :230]
    elif extra == "thumbnail over":
        rgb[380:535, 220:420] = mucosa[:155, :200]
    assert_box(*turned(rgb, BOX, quarters))


@pytest.mark.parametrize("quarters", range(4))
def test_a_bar_over_the_field_is_cut_off(screen, quarters):
    rgb = screen("cut circle")
    rgb[485:530, 290:890] = (20, 70, 60)
    assert_box(*turned(rgb, (300, 20, 880, 485), quarters))


@pytest.mark.parametrize("quarters", range(4))
def test_a_large_inset_beside_the_field_does_not_move_its_axis(screen, mucosa, quarters):
    rgb = screen()
    rgb[190:440, 30:300] = mucosa[:250, :270]
    assert_box(*turned(rgb, BOX, quarters), within=8)


@pytest.mark.parametrize("surround", [0, 12, 18])
def test_an_inset_in_one_corner_does_not_pull_in_the_others(screen, mucosa, surround):
    rgb = screen("cut circle", surround)[20:520, 300:880]
    rgb[:150, :170] = mucosa[200:350, :170]
    rgb = np.pad(rgb, ((0, 0), (100, 100), (0, 0)))
    outline = np.float32(find_field(rgb).outline)
    for corner in [(670, 10), (670, 490), (110, 490)]:
        assert cv2.pointPolygonTest(outline, corner, False) < 0


def test_a_picture_without_a_border_is_all_field(mucosa):
    assert_box(mucosa, (0, 0, 580, 500), within=0)


@pytest.mark.parametrize("level", [0, 20, 255])
def test_blank_pictures_have_no_field(level):
    assert find_field(np.full((300, 400, 3), level, np.uint8)) is None


@pytest.mark.parametrize("level", [0, 20])
def test_a_screen_with_only_text_has_no_field(level):
    rgb = np.full((540, 960, 3), level, np.uint8)
    cv2.putText(rgb, "NO SIGNAL", (40, 270), 0, 1, (255, 255, 255), 2)
    assert find_field(rgb) is None


def test_field_survives_json(screen):
    stored = json.loads(json.dumps(dataclasses.asdict(find_field(screen()))))
    assert stored["box"] == list(BOX)
    assert stored["source_size"] == [960, 540]


def test_real_boxes_are_stable(data, encode):
    screens = {"21": (336, 30, 1582, 988), "33": (45, 30, 1201, 1028), "35": (62, 24, 1218, 1028)}
    screens |= dict.fromkeys(["25", "28", "40"], (175, 51, 688, 531))
    for name in [*screens, "00", "09", "13", "16", "18", "19", "20", "23"]:
        rgb = read_image(data / f"ipcl/frames/{name}.jpg")
        height, width = rgb.shape[:2]
        box = np.array(screens.get(name, (0, 0, width, height)))
        assert_box(rgb, box)
        assert_box(*turned(rgb, box, 1))
        assert_box(read_image(encode(rgb, quality=75)), box)
        assert_box(cv2.resize(rgb, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA), 0.7 * box)
        assert_box(cv2.convertScaleAbs(rgb, alpha=0.85), box)
        assert_box(cv2.convertScaleAbs(rgb, alpha=1.15), box)
        if width < 1300:
            pasted = np.zeros((1080, 1920, 3), np.uint8)
            pasted[30 : 30 + height, 550 : 550 + width] = rgb
            cv2.putText(pasted, "DOE JANE", (60, 200), 0, 1.5, (255, 255, 255), 3)
            assert_box(pasted, np.add(box, (550, 30, 550, 30)))

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from idps.inputs import find_field, read_image, take_view

WHITE = (255, 255, 255)
COLOURS = [WHITE, (190, 190, 190), (70, 70, 70), (30, 60, 160), (0, 32, 96), (255, 200, 210)]


def on_page(rgb, margins, colour=WHITE, *, gradient=0, caption=False):
    left, top, right, bottom = margins
    height, width = rgb.shape[:2]
    page = np.full((top + height + bottom, left + width + right, 3), colour, np.int16)
    page -= np.linspace(0, gradient, len(page), dtype=np.int16)[:, None, None]
    page = page.clip(0, 255).astype(np.uint8)
    if caption:
        ink = (0, 0, 0) if sum(colour) > 350 else WHITE
        for y in (top - 8, top + height + 24):
            cv2.putText(page, "Figure 2. Type B2 vessels in NBI", (left, y), 0, 0.9, ink, 2)
    page[top : top + height, left : left + width] = rgb
    return page


def assert_same_field(page, margins, rgb, within):
    found, expected = find_field(page), find_field(rgb)
    assert found.box == pytest.approx(tuple(np.add(expected.box, margins[:2] * 2)), abs=within)
    areas = [cv2.contourArea(np.float32(field.outline)) for field in (found, expected)]
    assert areas[0] == pytest.approx(areas[1], rel=0.015)


@given(
    st.tuples(*[st.sampled_from([0, 1, 5, 40, 300])] * 4),
    st.sampled_from(COLOURS),
    st.sampled_from([0, 20]),
    st.booleans(),
    st.booleans(),
)
def test_a_margin_changes_nothing(screen, encode, margins, colour, gradient, caption, cropped):
    rgb = screen()[20:520, 300:880] if cropped else screen("cut circle")
    caption = caption and min(margins[1::2]) >= 40
    page = on_page(rgb, margins, colour, gradient=gradient, caption=caption)
    found, expected = take_view(page, find_field(page)), take_view(rgb, find_field(rgb))
    assert np.array_equal(found.image, expected.image)
    assert found.field.source_size == page.shape[1::-1]
    assert_same_field(read_image(encode(page, quality=75)), margins, rgb, within=2)


@pytest.mark.parametrize("margins", [(0, 0, 0, 0), (6, 6, 6, 6), (200, 60, 30, 90)])
@pytest.mark.parametrize("colour", COLOURS)
@pytest.mark.parametrize("shape", ["octagon", "cut circle"])
def test_corners_may_have_the_margins_colour(screen, encode, shape, colour, margins):
    rgb = screen(shape)[20:520, 300:880]
    filled = np.where(rgb.any(axis=2, keepdims=True), rgb, np.uint8(colour))
    page = read_image(encode(on_page(filled, margins, colour), quality=90))
    assert_same_field(page, margins, rgb, within=3)


def test_margins_within_margins(screen):
    rgb = screen()[20:520, 300:880]
    page = on_page(rgb, (3, 3, 3, 3), (200, 30, 30))
    page = on_page(page, (150, 60, 150, 60), caption=True)
    page = on_page(page, (0, 80, 0, 0), (30, 60, 160))
    assert_same_field(page, (153, 143), rgb, within=0)


@pytest.mark.parametrize("blur", [0.5, 4])
@pytest.mark.parametrize("axes", [(120, 200), (120, 300), (60, 400)])
def test_glare_along_a_side_is_no_margin(mucosa, axes, blur):
    glare = cv2.ellipse(np.zeros_like(mucosa), (0, 250), axes, 0, 0, 360, WHITE, cv2.FILLED)
    rgb = cv2.add(mucosa, cv2.GaussianBlur(glare, (0, 0), blur))
    assert find_field(rgb).box == (0, 0, 580, 500)


def test_smooth_mucosa_and_a_dim_last_row_are_no_margin(mucosa):
    rgb = cv2.GaussianBlur(mucosa, (0, 0), 12)
    rgb[-1] = 0.7 * rgb[-1]
    assert find_field(rgb).box == (0, 0, 580, 500)


def test_real_frames_on_pages(data, encode):
    for index, path in enumerate(sorted((data / "ipcl/frames").glob("*.jpg"))):
        rgb, margins = read_image(path), (7 * index, 50, 3, 60 + index)
        page = on_page(rgb, margins, COLOURS[index % 6], caption=True)
        assert_same_field(page, margins, rgb, within=0)
        assert_same_field(read_image(encode(page, quality=85)), margins, rgb, within=2)

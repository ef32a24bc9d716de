import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from idps.errors import UsageError
from idps.inputs import Field, find_field, read_image, shareable_view, take_view

COLOURS = ["white", "lightgrey", "yellow", "lime", "cyan"]


def write(rgb, text, at, *, height, colour="white", style="plain"):
    """The picture with the text on it, and the text's pixels."""
    image, ink = Image.fromarray(rgb), Image.new("L", rgb.shape[1::-1])
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(height)
    if style == "box":
        draw.rectangle(draw.textbbox(at, text, font, stroke_width=3), "black")
    draw.text(at, text, colour, font, stroke_width=int(style == "outline"), stroke_fill="black")
    ImageDraw.Draw(ink).text(at, text, 255, font)
    return np.asarray(image), np.asarray(ink) > 64


def shown(view, marked):
    """How many of the marked source pixels the view keeps."""
    left, top, right, bottom = view.field.box
    crop = marked[top:bottom, left:right].astype(np.uint8)
    return np.count_nonzero(cv2.resize(crop, view.inside.shape[::-1])[view.inside])


@pytest.mark.parametrize("size", [97, 290, 576, 1000])
@pytest.mark.parametrize("take", [take_view, shareable_view])
def test_geometry(screen, take, size):
    rgb = screen()
    cv2.circle(rgb, (700, 150), 14, (255, 0, 255), cv2.FILLED)
    view = take(rgb, find_field(rgb), size=size)
    assert view.image.shape == (round(size * 500 / 580), size, 3)
    assert view.scale == 580 / size
    assert not view.image[~view.inside].any()
    assert view.image[view.inside].max(axis=1).min() > 60
    assert view.inside.mean() > 0.86
    y, x = np.argwhere(view.image[..., 2] > 180).mean(axis=0) + 0.5
    assert (300 + x * view.scale, 20 + y * view.scale) == pytest.approx((700.5, 150.5), abs=1.5)


def test_fine_stripes_do_not_alias():
    rgb = np.full((1500, 1700, 3), 60, np.uint8)
    rgb[:, ::2] = 180
    corners = ((0, 0), (1700, 0), (1700, 1500), (0, 1500))
    view = take_view(rgb, Field((0, 0, 1700, 1500), corners, (1700, 1500)))
    assert view.image[view.inside].std() < 12  # 60 in the source


def test_wrong_arguments(screen):
    rgb = screen()
    with pytest.raises(UsageError, match="another size"):
        take_view(rgb[1:], find_field(rgb))
    with pytest.raises(UsageError, match="size"):
        shareable_view(rgb, find_field(rgb), size=0)


@given(st.integers(1, 400), st.integers(1, 400), st.integers(1, 300), st.integers(1, 40))
def test_any_picture_gives_no_field_or_a_view(height, width, size, grain):
    noise = np.random.default_rng(size).integers(0, 256, (grain, grain, 3), np.uint8)
    rgb = cv2.resize(noise // 128 * noise, (width, height), interpolation=cv2.INTER_NEAREST)
    if field := find_field(rgb):
        for take in (take_view, shareable_view):
            assert max(take(rgb, field, size=size).inside.shape) == size


@pytest.mark.parametrize("size", [576, 768])
@pytest.mark.parametrize("corner", [(280, 380), (600, 200)])
def test_insets_and_text_are_not_measured(screen, corner, size):
    rgb, marked = write(screen(), "10:05:59 NBI", (560, 60), height=16)
    inset = np.s_[corner[1] : corner[1] + 120, corner[0] : corner[0] + 150]
    rgb = rgb.copy()
    rgb[inset], marked[inset] = (0, 170, 140), True
    view = take_view(rgb, find_field(rgb), size=size)
    assert shown(view, marked) == 0
    assert view.inside.mean() > 0.8


@given(
    st.sampled_from(["DOE JANE", "Wang Xiaoming  M 63", "Li Wei"]),
    st.tuples(st.integers(200, 700), st.integers(15, 480)),
    st.integers(10, 44),
    st.sampled_from(COLOURS),
    st.sampled_from(["plain", "outline", "box"]),
)
def test_names_are_blanked(screen, encode, name, at, height, colour, style):
    rgb, ink = write(screen(), name, at, height=height, colour=colour, style=style)
    rgb = read_image(encode(rgb, quality=75))
    view = shareable_view(rgb, find_field(rgb), size=1000)
    assert shown(view, ink) == 0
    assert view.inside.mean() > 0.65


WANG = [(1, 1, 15, 1), (2, 8, 14, 8), (0, 16, 16, 16), (8, 1, 8, 16)]
PING = [(21, 1, 35, 1), (20, 10, 36, 10), (28, 1, 28, 17), (23, 4, 25, 7), (33, 4, 31, 7)]
DING_YI = [(0, 1, 16, 1), (8, 1, 8, 16), (8, 16, 5, 15), (20, 8, 36, 8)]


@pytest.mark.parametrize("strokes", [WANG + PING, DING_YI], ids=["王平", "丁一"])
@pytest.mark.parametrize("colour", COLOURS)
def test_a_name_of_two_chinese_characters_is_blanked(screen, encode, colour, strokes):
    image = Image.fromarray(screen())
    for stroke in strokes:
        ImageDraw.Draw(image).line(np.add(stroke, (500, 300) * 2).tolist(), colour, 2)
    ink = (np.asarray(image) != screen()).any(axis=2)
    rgb = read_image(encode(image, quality=75))
    assert shown(shareable_view(rgb, find_field(rgb), size=1000), ink) == 0


def test_real_frames_keep_their_mucosa_and_lose_a_name(data, encode):
    losses = []
    for index, path in enumerate(sorted((data / "ipcl/frames").glob("*.jpg"))):
        rgb = read_image(path)
        field = find_field(rgb)
        measured = take_view(rgb, field).inside.mean()
        assert measured > 0.8, path.name
        losses.append(1 - shareable_view(rgb, field, size=1000).inside.mean() / measured)
        at = (field.box[0] + 10 * index, field.box[1] + 100 + 9 * index)
        rgb, ink = write(rgb, "Wang Xiaoming", at, height=14 + index, colour=COLOURS[index % 5])
        rgb = read_image(encode(rgb, quality=75))
        assert shown(shareable_view(rgb, field, size=1000), ink) == 0, path.name
    assert np.mean(losses) < 0.015


@pytest.mark.parametrize("x", [270, 840])
def test_a_panel_line_that_runs_into_glare_is_blanked(screen, encode, x):
    rgb, rng = screen(), np.random.default_rng(0)
    for at in rng.integers((300, 230), (880, 290), (900, 2)).tolist():
        cv2.circle(rgb, at, 2, (240, 240, 240), cv2.FILLED)
    rgb, ink = write(rgb, "Name: Li Wei", (x, 250), height=11)
    rgb = read_image(encode(rgb, quality=85))
    assert shown(shareable_view(rgb, find_field(rgb), size=1000), ink) == 0

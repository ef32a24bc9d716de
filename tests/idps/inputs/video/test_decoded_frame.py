from fractions import Fraction

import cv2
import numpy as np
import pytest

from idps.inputs import read_image
from idps.inputs.video import open_video
from tests.clips import moved, on_screen, write_clip


def first(path, max_side=None):
    with open_video(path) as video:
        return next(iter(video)).rgb(max_side)


def patches(size):
    colours = np.uint8([[(150, 90, 60), (60, 130, 120)], [(20, 25, 20), (230, 60, 50)]])
    return cv2.resize(colours, size, interpolation=cv2.INTER_NEAREST)


@pytest.mark.parametrize(
    ("size", "options"),
    [
        ((64, 64), {"matrix": "ITU709"}),
        ((64, 64), {"matrix": "ITU709", "full_range": True}),
        ((64, 64), {"matrix": "ITU601", "full_range": True}),
        ((1280, 720), {"matrix": "ITU601"}),
        ((1280, 720), {"matrix": "ITU709", "tagged": False}),
        ((720, 576), {"matrix": "ITU601", "tagged": False}),
        ((64, 64), {"pix_fmt": "yuv422p10le"}),
        ((64, 64), {"pix_fmt": "yuv420p10le", "codec": "libx265"}),
        ((64, 64), {"codec": "mjpeg", "pix_fmt": "yuvj422p", "matrix": "ITU601", "full_range": 1}),
    ],
)
def test_colours(tmp_path, size, options):
    image = patches(size)
    path = write_clip(tmp_path / "a.mp4", [image], **options)
    middles = np.s_[size[1] // 4 :: size[1] // 2, size[0] // 4 :: size[0] // 2]
    assert np.abs(first(path)[middles].astype(int) - image[middles]).max() <= 2
    assert np.abs(first(path, 32)[4, 4].astype(int) - image[0, 0]).max() <= 4


def test_a_wide_gamut_is_brought_to_that_of_stills(tmp_path):
    def prepare(stream):
        stream.codec_context.color_primaries, stream.codec_context.color_trc = 9, 1

    path = write_clip(tmp_path / "a.mp4", [patches((64, 64))], prepare=prepare)
    red, green, _ = first(path)[8, 8].tolist()
    assert 160 < red < 185
    assert 70 < green < 88


def test_a_real_frame_keeps_its_mean_colour(tmp_path, data):
    still = on_screen(read_image(min((data / "ipcl/frames").iterdir())), (1280, 720))
    rgb = first(write_clip(tmp_path / "a.mp4", [still], options={"crf": "16"}))
    error = (rgb.astype(int) - still)[200:520, 650:1100].mean(axis=(0, 1))
    assert np.abs(error).max() < 0.5


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_upright(tmp_path, views, difference, degrees, mirrored):
    path = write_clip(
        tmp_path / "a.mp4",
        views[:1],
        prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored),
    )
    shown = np.rot90(views[0], degrees // 90)[:, :: -1 if mirrored else 1]
    assert difference(first(path), shown) < 2
    assert first(path, 240).shape[:2] == (len(shown) // 2, shown.shape[1] // 2)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv"])
def test_anamorphic(tmp_path, views, difference, name):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    path = write_clip(tmp_path / name, [cv2.resize(views[0], (360, 270))] * 3, prepare=prepare)
    assert difference(first(path), views[0]) < 2


@pytest.mark.parametrize("flags", [{}, {"flags": "+ildct+ilme"}])
def test_interlaced(tmp_path, screen, difference, flags):
    still = screen()
    combed = still.copy()
    combed[1::2] = moved(still, 9, 0)[1::2]
    options = {"crf": "8"} | flags
    moving = first(write_clip(tmp_path / "a.mp4", [combed], options=options))
    assert difference(moving[1::2], still[1::2]) < 0.4 * difference(combed[1::2], still[1::2])

    marked = still.copy()
    marked[201, 500:540] = 255  # in the field that would be dropped
    frozen = first(write_clip(tmp_path / "b.mp4", [marked], options=options))
    assert frozen[201, 520].min() > 220

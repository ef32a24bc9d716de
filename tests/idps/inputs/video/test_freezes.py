from itertools import chain

import cv2
import numpy as np
import pytest

from idps.inputs import Recording, read_image
from idps.inputs.video.decoded_frame import Frame
from idps.inputs.video.freezes import FreezeFinder
from tests.clips import (
    examination,
    freeze_times,
    live,
    moved,
    on_screen,
    with_noise,
    with_overlays,
    write_clip,
)


def freezes(path):
    recording = Recording(path)
    shots = list(recording.shots())
    spans = recording.timeline.freezes
    shots = shots[: len(shots) - recording.timeline.sampled]
    assert all(start <= shot.time_s < end for shot, (start, end) in zip(shots, spans, strict=False))
    assert len(shots) == len(spans) or not spans
    return np.array(spans)


@pytest.mark.parametrize(
    ("name", "grain", "options"),
    [
        ("pulsing.mp4", 0, {"options": {"crf": "32", "g": "8"}}),
        ("grainy.mp4", 6, {"options": {"crf": "26", "g": "10"}}),
        ("deep.mkv", 0, {"pix_fmt": "yuv420p10le"}),
        ("a.mpg", 3, {"codec": "mpeg2video", "options": {"qmax": "31", "b": "600k", "bf": "2"}}),
    ],
)
def test_found_through_noise_an_inset_and_a_clock(tmp_path, views, name, grain, options):
    frames = with_noise(with_overlays(examination(views[:2])), grain)
    found = freezes(write_clip(tmp_path / name, frames, **options))
    assert found == pytest.approx(np.array(freeze_times(2)), abs=0.17)


def test_real_frames(tmp_path, data):
    paths = sorted((data / "ipcl/frames").iterdir())[::5]
    screens = [on_screen(read_image(path), (640, 360)) for path in paths]
    lengths = {"live_frames": 8, "frozen_frames": 16}
    frames = with_overlays(examination(screens, **lengths))
    found = freezes(write_clip(tmp_path / "a.mp4", frames, options={"crf": "28", "g": "12"}))
    assert found == pytest.approx(np.array(freeze_times(len(paths), **lengths)), abs=0.13)


def menu():
    image = np.full((270, 480, 3), (40, 60, 120), np.uint8)
    for line in range(1, 8):
        cv2.putText(image, f"{line} Patient data", (30, 32 * line), 0, 0.7, (255,) * 3, 1)
    return image


NOT_FROZEN = {
    "drift": lambda view: (moved(view, 0.04 * n, 0) for n in range(60)),
    "breath": lambda view: (moved(view, 2 * np.sin(n * np.pi / 40), 0) for n in range(80)),
    "tremor": lambda view: (moved(view, 0.2 * np.sin(n), 0.2 * np.cos(n * 2)) for n in range(40)),
    "a fifth of the rate": lambda view: (one for one in live(view, 8) for _ in range(5)),
    "black": lambda view: [view * 0] * 30,
    "menu": lambda _: [menu()] * 30,
    "bars": lambda view: [np.zeros_like(view) + np.uint8(np.arange(480) // 60 * 30)[:, None]] * 30,
}


@pytest.mark.parametrize("scene", NOT_FROZEN)
def test_no_false_freeze(tmp_path, views, scene):
    frames = chain(live(views[1], 5), NOT_FROZEN[scene](views[0]), live(views[1], 5))
    assert not freezes(write_clip(tmp_path / "a.mp4", with_noise(frames, 2))).size


def test_freezes_back_to_back_and_at_both_ends(tmp_path, views):
    path = write_clip(tmp_path / "a.mp4", [view for view in views for _ in range(15)])
    assert freezes(path).tolist() == [[0, 0.6], [0.6, 1.2], [1.2, 1.8]]


@pytest.mark.parametrize("lost", [1, 4])
def test_a_dropout_does_not_split_a_freeze(tmp_path, views, lost):
    frames = [views[0]] * 15 + [views[0] * 0] * lost + [views[0]] * (20 - lost)
    assert freezes(write_clip(tmp_path / "a.mp4", frames)).tolist() == [[0, 1.4]]


def test_a_freeze_stored_as_one_long_frame(tmp_path, views):
    times = [0, 0.04, 0.08, 0.12, 2.12, 2.16]
    path = write_clip(tmp_path / "a.mkv", live(views[0], 6), times=times)
    assert freezes(path).tolist() == [[0.12, 2.12]]


def test_a_long_frame_that_a_ticking_clock_cuts_in_two(tmp_path, views):
    frames = [*live(views[0], 3), views[0], views[0], *live(views[1], 2)]
    path = write_clip(tmp_path / "a.mkv", frames, times=[0, 0.04, 0.08, 0.12, 0.72, 1.52, 1.56])
    assert freezes(path).tolist() == [[0.12, 1.52]]


def test_each_picture_of_a_slide_show_is_a_freeze(tmp_path, views):
    assert freezes(write_clip(tmp_path / "a.mp4", views, rate=1)).tolist() == [
        [0, 1],
        [1, 2],
        [2, 3],
    ]


def test_a_freeze_is_announced_within_a_fifth_of_a_second(views):
    finder, events = FreezeFinder(), []
    for index, rgb in enumerate(examination(views[:1])):
        if freeze := finder.feed(Frame.from_rgb(index, index / 25, rgb)):
            events.append((index, freeze.start_s, freeze.end_s))
        if index == 16:
            assert finder.candidate.index == 15
    assert events == [(20, 0.6, None), (41, 0.6, 1.6)]
    assert finder.finish(2.2) is None

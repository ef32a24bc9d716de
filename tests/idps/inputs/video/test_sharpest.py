from itertools import chain

import cv2
import numpy as np

from idps.inputs.video import sharpest
from idps.inputs.video.decoded_frame import Frame
from tests.clips import live


def chosen(pictures, rate=25):
    picker = sharpest.SharpestFrames()
    for index, rgb in enumerate(pictures):
        picker.feed(Frame.from_rgb(index, index / rate, rgb))
    return [index for index, _ in picker.chosen(index / rate)]


def test_sharp_frames_win_over_blurred_ones_with_text_and_glare(views):
    frames = [frame for view in views for frame in live(view, 20, blur=2)]
    for frame in frames:
        cv2.putText(frame, "DOE JANE 1950", (170, 60), 0, 0.8, (255,) * 3, 1)
        frame[150:200:4, 250:330:4] = 255
    frames[7], frames[33], frames[50] = views
    assert chosen(frames) == [7, 33, 50]


def test_a_short_clip_of_many_views_gives_many(mucosa):
    picker = sharpest.SharpestFrames(duration_s=0.8)
    for index, (y, x) in enumerate(np.random.default_rng(0).integers(0, 400, (20, 2))):
        picker.feed(Frame.from_rgb(index, index / 25, mucosa[y : y + 96, x : x + 96].copy()))
    assert len(picker.chosen(0.8)) >= 10


def test_one_view_is_taken_once(views):
    assert len(chosen(live(views[0], 75, speed=0.02))) == 1


def test_sharper_white_light_does_not_crowd_out_narrow_bands(views):
    pink = cv2.multiply(views[1], (1.5, 0.9, 1.1, 0))
    picks = chosen(chain(live(pink, 100, speed=2), live(views[0], 10, speed=9, blur=0.8)), rate=5)
    assert sum(index < 100 for index in picks) == 3
    assert sum(index >= 100 for index in picks) >= 4


def test_a_long_video_is_bounded_and_covered(mucosa, monkeypatch):
    monkeypatch.setattr(sharpest, "_MAX_WINDOWS", 512)
    corners = np.random.default_rng(0).integers(0, 400, (1200, 2))
    picks = chosen((mucosa[y : y + 96, x : x + 96].copy() for y, x in corners), rate=1)
    assert 100 <= len(picks) <= 120
    assert np.diff([0, *picks, 1200]).max() < 60


def test_a_blank_video_still_gives_a_frame_to_refuse(views):
    assert len(chosen([views[0] * 0] * 30)) == 1

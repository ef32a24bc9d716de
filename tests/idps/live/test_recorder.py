import os
import queue
import threading
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import idps
from idps.inputs import probe
from idps.inputs.video.decoded_frame import Frame
from idps.live.cards import TONES
from idps.live.display_state import DisplaySnapshot
from idps.live.recorder import Recorder
from tests.clips import examination, live, write_clip

FAST = {"preset": "ultrafast"}
LIVE_PANE, EVIDENCE_PANE = np.s_[258:806, 24:572], np.s_[258:806, 592:1140]


def tone_of(picture):
    """The style of the call on show, from the bar beside the headline."""
    bar = picture[130, 26].astype(int)
    style = next((name for name, tone in TONES.items() if abs(bar - tone).max() < 25), None)
    return "deep" if style == "not-excluded" else style


def test_the_video_shows_each_call_on_time_and_holds_nothing_else_of_the_source(
    clip, analyzer, tmp_path, frames_of
):
    out = tmp_path / "new" / "out.mp4"
    assert idps.watch(clip, out, analyzer=analyzer).dropped == 0
    times, tones = zip(*((time_s, tone_of(rgb)) for time_s, rgb in frames_of(out)), strict=True)
    assert times == pytest.approx(np.arange(85) / 25)
    assert tones == (None,) * 15 + ("shallow",) * 25 + ("deep",) * 25 + ("no-call",) * 20
    assert probe(out).kind == "own"
    assert b"Doe" not in out.read_bytes()
    with pytest.raises(idps.UsageError, match="wrote that file itself"):
        idps.watch(out)


def test_a_name_on_the_field_is_in_no_frame(screens, analyzer, tmp_path, frames_of):
    def green(rgb):
        return np.count_nonzero(cv2.inRange(rgb, (0, 190, 0), (110, 255, 110)))

    frames = [
        cv2.putText(frame.copy(), "SMITH JOHN 0074711", (500, 420), 0, 0.8, (0, 255, 0), 2)
        for frame in examination(screens[:1], live_frames=6, frozen_frames=8)
    ]
    source = write_clip(tmp_path / "in.mp4", frames, options=FAST)
    assert all(green(rgb) > 500 for _, rgb in frames_of(source))
    idps.watch(source, tmp_path / "out.mp4", analyzer=analyzer)
    for _, rgb in frames_of(tmp_path / "out.mp4"):
        assert green(rgb) == 0
        assert rgb[LIVE_PANE].mean() > 30
    assert rgb[EVIDENCE_PANE].mean() > 30


def test_uneven_times_are_kept_and_a_result_stays_while_its_freeze_lasts(
    screens, analyzer, tmp_path, frames_of
):
    frames = [*live(screens[0], 4), *[screens[0]] * 8, *live(screens[0], 2)]
    times = [n / 25 + 7.003 * (n > 11) for n in range(len(frames))]
    source = write_clip(tmp_path / "in.mkv", frames, times=times, options=FAST)
    idps.watch(source, tmp_path / "out.mp4", analyzer=analyzer)
    tones = {round(time_s, 3): tone_of(rgb) for time_s, rgb in frames_of(tmp_path / "out.mp4")}
    assert {round(time_s, 3) for time_s in times} <= tones.keys()
    shown = [time_s for time_s, tone in tones.items() if tone]
    assert (shown[0], shown[-1]) == (0.36, pytest.approx(7.48, abs=0.05))


def test_an_outage_keeps_its_length_and_does_not_make_two_freezes_of_one(
    camera, watching, tmp_path, frames_of
):
    signals = queue.Queue()
    with watching(camera.address, tmp_path / "out.mp4", on_signal=signals.put) as watch:
        assert signals.get(timeout=60) is False
        time.sleep(1)
        camera.hang_up.release()
        assert [signals.get(timeout=60) for _ in "12"] == [True, False]
    assert len(watch.result().freezes) == 1
    shown = [(at, rgb[LIVE_PANE].mean() > 30) for at, rgb in frames_of(tmp_path / "out.mp4")]
    outage = [at for at, has_image in shown if not has_image]
    returned_s = min(at for at, has_image in shown if has_image and at > 2)
    assert returned_s > 3
    assert sum(at < returned_s for at in outage) >= 3


def test_colour_bars_take_the_result_down(screens, analyzer, tmp_path, frames_of):
    bars = np.zeros_like(screens[0])
    bars[:] = np.repeat([(190, 190, 190), (190, 190, 0), (0, 190, 190), (0, 190, 0)], 240, 0)
    frames = [*live(screens[0], 4), *[screens[0]] * 8, *[bars] * 12]
    source = write_clip(tmp_path / "in.mp4", frames, options=FAST)
    assert len(idps.watch(source, tmp_path / "out.mp4", analyzer=analyzer).freezes) == 1
    tones = [tone_of(rgb) for _, rgb in frames_of(tmp_path / "out.mp4")]
    assert (tones[11], tones[-1]) == ("shallow", None)


def test_ctrl_c_leaves_a_video_that_plays(clip, analyzer, tmp_path, frames_of):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        idps.watch(clip, tmp_path / "out.mp4", analyzer=analyzer, on_freeze=interrupt)
    assert sum(1 for _ in frames_of(tmp_path / "out.mp4")) >= 15


def test_no_file_is_written_over(clip, analyzer, tmp_path):
    link = tmp_path / "link.mp4"
    (link.hardlink_to if os.name == "nt" else link.symlink_to)(clip)  # Windows restricts symlinks.
    (tmp_path / "empty.mp4").touch()
    before = clip.read_bytes()
    for out in (clip, link, tmp_path / "empty.mp4"):
        with pytest.raises(idps.OutputError, match="exists already"):
            idps.watch(clip, out, analyzer=analyzer)
        assert out.exists()
    assert clip.read_bytes() == before
    with pytest.raises(idps.UsageError, match=r"\.mp4"):
        idps.watch(clip, tmp_path / "out.avi", analyzer=analyzer)


def test_a_live_source_never_waits_for_the_writing(screens, analyzer, tmp_path, frames_of):
    released = threading.Event()
    slow = SimpleNamespace(rgb=lambda _: released.wait(60) and None)
    recorder = Recorder(tmp_path / "out.mp4", analyzer.model)
    for number in range(40):
        recorder.put(slow, number / 25, DisplaySnapshot(), wait=False)
    released.set()
    recorder.put(Frame.from_rgb(0, 0, screens[0]), 0.0, DisplaySnapshot(), wait=True)
    recorder.close()
    times = [time_s for time_s, _ in frames_of(tmp_path / "out.mp4")]
    assert recorder.dropped >= 14
    assert len(times) == 41 - recorder.dropped
    assert times == sorted(set(times))

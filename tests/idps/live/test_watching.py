import json
import queue
import socket
import threading
from dataclasses import replace

import cv2
import numpy as np
import pytest
from werkzeug import Response

import idps
from idps.base import LocalServer
from idps.inputs import read_shot
from idps.live.capture_source import CaptureSource
from idps.live.cards import Card
from tests.clips import examination, live, write_clip

FAST = {"preset": "ultrafast"}


def card_of(freeze):
    return Card(number=freeze.number, time_s=freeze.time_s, result=freeze.result)


def test_each_freeze_gets_the_call_that_the_library_gives_its_frame(clip, analyzer, capfd):
    seen = []
    watched = idps.watch(clip, analyzer=analyzer, on_freeze=seen.append)
    assert [freeze.time_s for freeze in seen] == pytest.approx([0.4, 1.4, 2.4], abs=0.05)
    assert [freeze.result.depth for freeze in seen] == ["EP-SM1", "SM2-3", None]
    assert "White light" in card_of(seen[2]).meaning
    for freeze, kept in zip(seen, watched.freezes, strict=True):
        frame = freeze.result.frames[0]
        alone = analyzer.analyze_lesion(read_shot(clip, frame.index, frame.time_s))
        assert (kept.result.features, kept.result.p_deep) == (alone.features, alone.p_deep)
        assert kept.result.frames[0].load_image is None
        assert "Doe" not in json.dumps(freeze.result.to_dict())
    assert seen[0].result.frames[0].evidence
    assert (watched.frames, capfd.readouterr()) == (85, ("", ""))


def test_a_fault_in_the_analysis_is_no_call_and_the_watch_goes_on(clip, monkeypatch):
    analyzer = idps.Analyzer()
    monkeypatch.setattr(analyzer, "analyze_rgb", lambda *_, **__: 1 / 0)
    cards = [card_of(freeze) for freeze in idps.watch(clip, analyzer=analyzer).freezes]
    assert [card.headline for card in cards] == ["No call: depth unknown"] * 3
    assert all("ZeroDivisionError" in card.meaning and not card.probability for card in cards)


def test_a_model_of_another_outcome_never_speaks_of_depth(clip, analyzer):
    for freeze in idps.watch(clip, analyzer=analyzer).freezes:
        result = freeze.result
        model = replace(result.model, outcome="nodes", negative="N0", positive="N+")
        call = {"EP-SM1": "N0", "SM2-3": "N+"}.get(result.call)
        card = card_of(replace(freeze, result=replace(result, model=model, call=call)))
        words = f"{card.headline} {card.meaning} {card.positive} {card.finding}".lower()
        assert not any(word in words for word in ("depth", "deep", "shallow", "sm2", "invasion"))


def test_sizes_are_physical_with_a_known_scale(screens):
    result = idps.Analyzer(field_width_mm=4).analyze_lesion(screens[1])
    values = " ".join(row.value for row in Card(number=1, time_s=0, result=result).rows)
    assert "µm" in values
    assert "field widths" not in values


def test_a_freeze_stored_as_one_long_frame_is_found(screens, analyzer, tmp_path):
    frames = [*live(screens[1], 10), screens[1], *live(screens[0], 5)]
    times = [n / 25 + 2 * (n > 10) for n in range(len(frames))]
    path = write_clip(tmp_path / "a.mkv", frames, times=times, options=FAST)
    [freeze] = idps.watch(path, analyzer=analyzer).freezes
    assert (freeze.time_s, freeze.result.depth) == (pytest.approx(0.4), "SM2-3")


def test_every_picture_of_a_slide_show_gets_its_call(screens, analyzer, tmp_path):
    path = write_clip(tmp_path / "a.mp4", screens[:2], rate=1, options=FAST)
    freezes = idps.watch(path, analyzer=analyzer).freezes
    assert [(one.time_s, one.result.depth) for one in freezes] == [(0, "EP-SM1"), (1, "SM2-3")]


def test_a_glitch_does_not_make_two_freezes_of_one(screens, analyzer, tmp_path):
    frames = list(examination(screens[:1], live_frames=5, frozen_frames=24))
    frames[15:17] = [np.roll(screens[0], 40, 0)] * 2
    path = write_clip(tmp_path / "a.mp4", frames, options=FAST)
    assert len(idps.watch(path, analyzer=analyzer).freezes) == 1


def test_watch_and_score_take_the_same_frames(screens, analyzer, tmp_path):
    frames = examination(screens[:2], live_frames=6, frozen_frames=14)
    coarse = {"preset": "ultrafast", "maxrate": "3M", "bufsize": "300k", "tune": "zerolatency"}
    path = write_clip(tmp_path / "a.mp4", frames, options=coarse)
    scored = idps.score(path, tmp_path / "out", analyzer=analyzer, reports=False, workers=1).frames
    watched = [freeze.result.frames[0] for freeze in idps.watch(path, analyzer=analyzer).freezes]
    assert len(scored) == 2
    assert [(f.index, f.probability) for f in watched] == [(f.index, f.probability) for f in scored]


@pytest.mark.parametrize("scheme", ["tcp", "http", "rtsp"])
def test_a_dropped_stream_is_opened_again_and_its_time_runs_on(
    camera, watching, scheme, streams, capfd
):
    camera.scheme, freezes = scheme, queue.Queue()
    camera.contents = iter(streams)
    camera.hang_up.release(2)
    with watching(camera.address, on_freeze=freezes.put) as watch:
        first = freezes.get(timeout=60)
        second = freezes.get(timeout=60)
    assert [freeze.result.depth for freeze in watch.result().freezes[:2]] == ["EP-SM1", "SM2-3"]
    assert second.time_s > first.time_s + 1
    assert "s3cret" not in "".join(capfd.readouterr())


def test_a_source_that_cannot_be_opened_leaves_no_video(analyzer, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"rtsp://nurse:s3cret@127.0.0.1:{closed.getsockname()[1]}/"
        with pytest.raises(idps.InputError, match="cannot be opened") as refusal:
            idps.watch(address, tmp_path / "a.mp4", analyzer=analyzer)
    assert "s3cret" not in str(refusal.value)
    assert not list(tmp_path.iterdir())


def test_a_recording_at_an_address_is_written_whole_as_a_file_is(screens, analyzer, tmp_path):
    frames = examination(screens[:1], live_frames=16, frozen_frames=8)
    content = write_clip(tmp_path / "a.mkv", frames, options=FAST).read_bytes()
    with LocalServer(Response(content, mimetype="video/x-matroska")) as server:
        watched = idps.watch(server.url, tmp_path / "out.mp4", analyzer=analyzer)
    assert (len(watched.freezes), watched.frames, watched.dropped) == (1, 40, 0)


def test_a_capture_card_s_raw_frames_are_read(screens, analyzer, tmp_path, monkeypatch):
    card = tmp_path / "card"
    frames = examination(screens[1:2], live_frames=4, frozen_frames=14)
    card.write_bytes(b"".join(cv2.cvtColor(f, cv2.COLOR_RGB2YUV_YUY2).tobytes() for f in frames))
    monkeypatch.setattr(
        "idps.live.capture_source.capture_device",
        lambda _, given, __: CaptureSource(str(card), "rawvideo", given),
    )
    options = {"video_size": "960x540", "pixel_format": "yuyv422", "framerate": "50"}
    stop = threading.Event()
    options = {"source_options": options, "stop": stop, "on_freeze": lambda _: stop.set()}
    [freeze] = idps.watch("device:0", analyzer=analyzer, **options).freezes
    assert (freeze.time_s, freeze.result.depth) == (pytest.approx(0.08), "SM2-3")

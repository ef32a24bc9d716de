import io
import os
import signal
import subprocess
import sys
import tracemalloc
from fractions import Fraction
from functools import partial
from itertools import count

import av
import cv2
import numpy as np
import pydicom
import pytest
from pydicom import uid

from idps.errors import InputError
from idps.inputs import Recording, probe, read_image, read_shot
from idps.inputs.dicom.fragments import Joined
from idps.inputs.video.decoder import VideoDecoder
from idps.inputs.video.timeline import Timeline
from tests.clips import (
    dicom_of,
    examination,
    freeze_times,
    live,
    with_noise,
    write_clip,
    write_dicom,
)

HEAVY = {"crf": "1", "preset": "ultrafast"}
TWO_FREEZES = Timeline(
    duration_s=3.8, frames=95, chosen_by="freeze", freezes=tuple(freeze_times(2))
)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"options": {"g": "12", "x264-params": "open-gop=1"}}),
        ("hevc.mp4", {"codec": "libx265", "options": {"g": "12"}}),
        ("a.mkv", {"times": np.cumsum(np.arange(80) % 7 * 0.01 + 0.02)}),
        ("a.ts", {"options": {"g": "12"}}),
        ("a.avi", {"options": {"g": "12"}}),
        ("a.mpg", {"codec": "mpeg2video", "options": {"bf": "2"}}),
        ("a.h264", {}),
    ],
)
def test_a_shot_is_found_again_exactly(tmp_path, views, name, options):
    path = write_clip(tmp_path / name, live(views[0][40:168, 200:360], 80, speed=1), **options)
    recording = Recording(path)
    shots = list(recording.shots(every_frame=True))
    assert (recording.timeline.frames, recording.timeline.chosen_by) == (80, "every frame")
    for shot in (*shots[::11], *shots[-2:]):
        assert np.array_equal(read_shot(path, shot.index, shot.time_s), shot.picture)
    with pytest.raises(InputError, match="no longer"):
        read_shot(path, 500, 20.0)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.avi"])
def test_finding_it_again_decodes_little(tmp_path, views, name, monkeypatch):
    frames = live(views[0][40:104, 200:264], 300, speed=0.2)
    path = write_clip(tmp_path / name, frames, options={"g": "12"})
    stamp, seen = VideoDecoder._stamp, []
    monkeypatch.setattr(VideoDecoder, "_stamp", lambda *given: seen.append(1) or stamp(*given))
    read_shot(path, 280, 11.2)
    assert len(seen) < 50


@pytest.mark.parametrize(
    ("syntax", "codec", "format", "pieces"),
    [
        (uid.MPEG2MPML, "mpeg2video", "mpeg2video", 1),
        (uid.MPEG2MPMLF, "mpeg2video", "vob", 7),
        (uid.MPEG4HP41, "libx264", "mp4", 1),
        (uid.MPEG4HP41F, "libx264", "mp4", 50),
        (uid.MPEG4HP42STEREO, "libx264", "h264", 1),
        (uid.HEVCMP51, "libx265", "mpegts", 3),
    ],
)
def test_dicom_video(tmp_path, views, difference, syntax, codec, format, pieces):
    clip = write_clip(tmp_path / "clip", examination(views[:2]), codec=codec, format=format)
    tags = {"NumberOfFrames": 95, "FrameTime": 40, "PhotometricInterpretation": "YBR_PARTIAL_420"}
    path = write_dicom(
        tmp_path / "IM1",
        views[:1],
        syntax=syntax,
        encoded=[clip.read_bytes()],
        pieces=pieces,
        **tags,
    )
    assert probe(path).kind == "video"
    for source in (path, pydicom.dcmread(path)):
        recording = Recording(source)
        for shot, view in zip(recording.shots(), views[:2], strict=True):
            assert difference(shot.picture, view) < 2
            assert np.array_equal(read_shot(source, shot.index, shot.time_s), shot.picture)
        assert recording.timeline == TWO_FREEZES
    with pytest.raises(InputError, match="a video"):
        read_image(path)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match="cut off"):
        list(Recording(path).shots())


def test_a_stream_that_was_cut_before_it_became_dicom_is_damaged(tmp_path, views):
    clip = write_clip(tmp_path / "a.h264", live(views[0], 20))
    tags = {"syntax": uid.MPEG4HP41, "encoded": [clip.read_bytes()], "FrameTime": 40}
    assert list(Recording(dicom_of(views[:1], NumberOfFrames=21, **tags)).shots())
    with pytest.raises(InputError, match="cut off"):
        list(Recording(dicom_of(views[:1], NumberOfFrames=95, **tags)).shots())


@pytest.mark.parametrize("read", [3, 30])
def test_ctrl_c_while_ffmpeg_reads_is_neither_lost_nor_damage(
    request, tmp_path, views, monkeypatch, read
):
    if not os.environ.get("IDPS_TEST_ALONE"):
        # A real signal can end a process in which other tests have loaded their libraries.
        command = [sys.executable, "-m", "pytest", "-q", request.node.nodeid]
        alone = os.environ | {"IDPS_TEST_ALONE": "1"}
        subprocess.run(command, env=alone, cwd=request.config.rootpath, check=True, timeout=120)
        return
    clip = write_clip(tmp_path / "a.mp4", with_noise([views[0]] * 16, 20), options=HEAVY)
    dataset = dicom_of(views[:1], syntax=uid.MPEG4HP41, encoded=[clip.read_bytes()], pieces=50)
    readinto, reads = Joined.readinto, count()

    def interrupted(joined, buffer):
        if len(buffer) > 8192 and next(reads) == read:
            signal.raise_signal(signal.SIGINT)
        return readinto(joined, buffer)

    # Only FFmpeg asks for more than this buffer holds.
    monkeypatch.setattr(io, "BufferedReader", partial(io.BufferedReader, buffer_size=8192))
    monkeypatch.setattr(Joined, "readinto", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    try:
        with pytest.raises(KeyboardInterrupt):
            list(Recording(dataset).shots())
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)


def test_dicom_video_is_not_loaded_whole(tmp_path, views):
    frames = with_noise([views[0]] * 40, 20)
    clip = write_clip(tmp_path / "a.mp4", frames, options=HEAVY)
    path = write_dicom(tmp_path / "a", views[:1], syntax=uid.MPEG4HP41, encoded=[clip.read_bytes()])
    list(Recording(path).shots())
    tracemalloc.start()
    assert sum(1 for _ in Recording(path).shots())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 2


def test_timed_frames_are_a_video(tmp_path, views):
    path = write_dicom(tmp_path / "a", list(examination(views[:2])), FrameTime=40)
    recording, told = Recording(path), []
    shots = list(recording.shots(progress=lambda *seconds: told.append(seconds)))
    assert recording.timeline == TWO_FREEZES
    assert told == [(second, pytest.approx(3.8)) for second in range(4)]
    assert np.array_equal(shots[1].picture, views[1])
    assert np.array_equal(read_shot(path, shots[1].index, shots[1].time_s), views[1])


@pytest.mark.parametrize("frame_ms", [33, 500, 1000])
def test_stills_that_were_given_a_frame_time_are_all_taken(views, frame_ms):
    stills = [views[0], cv2.GaussianBlur(views[1], (0, 0), 1), views[2]]
    shots = Recording(dicom_of(stills, FrameTime=frame_ms)).shots()
    assert [shot.index for shot in shots] == [0, 1, 2]


def test_uneven_frame_times(tmp_path, views):
    path = write_dicom(tmp_path / "a", views, FrameTimeVector=[0, 40, 500])
    assert [shot.time_s for shot in Recording(path).shots(every_frame=True)] == [0, 0.04, 0.54]


@pytest.mark.parametrize("frozen", [True, False])
def test_a_cut_off_video_gives_what_is_sound_and_its_timeline(tmp_path, views, frozen):
    frames = examination(views) if frozen else live(views[0], 100)
    path = write_clip(tmp_path / "a.ts", frames, options={"g": "12"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 188 * 120 + 7])
    recording, shots = Recording(path), []
    with pytest.raises(InputError, match="cut off"):
        shots.extend(recording.shots())
    assert shots
    assert recording.timeline.chosen_by == ("freeze" if frozen else "sharpness")
    assert recording.timeline.cut_off


def test_the_timeline_tells_a_gap_from_a_missing_end(tmp_path, views):
    options = {"options": {"g": "12"}, "container_options": {"movflags": "faststart"}}
    path = write_clip(tmp_path / "a.mp4", live(views[0][40:200, 200:400], 100), **options)
    content, timelines = path.read_bytes(), []
    half = len(content) // 2
    for damaged in (
        content[:half],
        content[:half] + bytes(half // 5) + content[half + half // 5 :],
    ):
        path.write_bytes(damaged)
        recording = Recording(path)
        with pytest.raises(InputError, match="damaged"):
            list(recording.shots())
        timelines.append(recording.timeline)
    cut, holed = timelines
    assert (cut.cut_off, cut.declared_s) == (True, 4)
    [(start, end)] = holed.gaps
    assert not holed.cut_off and 1 < start < end < 3.5


def test_a_stall_does_not_hide_the_rest(tmp_path, views):
    frames = [*live(views[0], 15), *[views[0]] * 10, *live(views[1], 50, speed=1)]
    recording = Recording(write_clip(tmp_path / "a.mp4", frames))
    frozen, *sampled = (shot.index for shot in recording.shots())
    assert 15 <= frozen < 25 <= max(sampled)
    assert not any(15 <= index < 25 for index in sampled)
    assert recording.timeline.sampled == len(sampled)


def test_half_a_second_between_two_freezes_is_sampled(tmp_path, views):
    frames = [*[views[0]] * 12, *live(views[1], 12, speed=1), *[views[2]] * 12]
    first, second, *sampled = Recording(write_clip(tmp_path / "a.mp4", frames)).shots()
    assert first.index < 12 and second.index >= 24
    assert sampled and all(12 <= shot.index < 24 for shot in sampled)


def test_each_frame_has_its_own_pixel_aspect(tmp_path, views):
    def clip(aspect):
        def prepare(stream):
            stream.codec_context.sample_aspect_ratio = aspect

        frames = live(views[0][99:159, 240:300], 8, speed=1)
        return write_clip(tmp_path / "part.ts", frames, prepare=prepare).read_bytes()

    path = tmp_path / "a.ts"
    path.write_bytes(clip(Fraction(4, 3)) + clip(Fraction(1)) + clip(Fraction(4, 3)))
    shots = list(Recording(path).shots(every_frame=True))
    assert [shot.picture.shape[1] for shot in shots] == [80] * 8 + [60] * 8 + [80] * 8
    for shot in shots[7::4]:
        assert np.array_equal(read_shot(path, shot.index, shot.time_s), shot.picture)


def test_a_second_video_stream_counts_as_failed(tmp_path, views):
    with av.open(tmp_path / "a.mkv", "w") as container:
        streams = [container.add_stream("mpeg4", 25, width=480, height=270) for _ in range(2)]
        for stream, view in zip(streams, views, strict=False):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(view, "rgb24")) + stream.encode()
            )
    shots = Recording(tmp_path / "a.mkv").shots()
    assert next(shots).index == 0
    with pytest.raises(InputError, match="2 video streams"):
        next(shots)


@pytest.mark.parametrize("format", ["nut", "mjpeg"])
def test_other_video_formats_are_read(tmp_path, views, format):
    options = {"codec": "mjpeg", "pix_fmt": "yuvj420p", "full_range": True}
    path = write_clip(tmp_path / f"a.{format}", views, **options)
    assert probe(path).kind == "video"
    assert len(list(Recording(path).shots())) == 3


def test_a_video_of_too_many_pixels_says_so(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 C420jpeg\nFRAME\n")
    with pytest.raises(InputError, match="64 megapixels"):
        list(Recording(tmp_path / "a.y4m").shots())

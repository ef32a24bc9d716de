import sys
from pathlib import Path

import av
import pytest

from idps.errors import UsageError
from idps.live.capture_source import CaptureSource, capture_device, parse_source


@pytest.mark.parametrize(
    ("platform", "name", "expected"),
    [
        ("linux", "2", ("/dev/video2", "v4l2")),
        ("linux", "/dev/v4l/by-id/card", ("/dev/v4l/by-id/card", "v4l2")),
        ("win32", "USB Video", ("video=USB Video", "dshow")),
        ("darwin", "0", ("0:none", "avfoundation")),
    ],
)
def test_a_device_is_spelt_as_its_platform_does(platform, name, expected):
    origin = capture_device(name, {"framerate": "25"}, platform)
    assert (origin.name, origin.format) == expected
    assert origin.options["framerate"] == "25"


def test_this_build_of_ffmpeg_can_capture_on_this_platform():
    assert av.ContainerFormat(capture_device("card", {}, sys.platform).format, "r").is_input


def test_windows_needs_a_device_s_name():
    with pytest.raises(UsageError, match="by its name"):
        capture_device("0", {}, "win32")


def test_a_file_is_a_path_and_a_stream_is_text(clip):
    assert parse_source(str(clip), {}) == CaptureSource(clip)
    stream = parse_source("RTSP://nurse:S3cret@127.0.0.1/a", {"key": "S3cret"})
    assert stream.name == "rtsp://nurse:S3cret@127.0.0.1/a"
    assert "S3cret" not in repr(stream)


@pytest.mark.parametrize(
    "source",
    [
        "rtsp:/nurse:s3cret@127.0.0.1/a",
        "nurse:s3cret@127.0.0.1/a",
        "rstp://nurse:s3cret@127.0.0.1/a",
        Path("rtsp://nurse:s3cret@127.0.0.1/a"),
        "s3cret" * 999,
        "device:",
        "",
    ],
)
def test_a_mistyped_source_is_refused_without_being_repeated(source):
    with pytest.raises(UsageError) as refusal:
        parse_source(source, {})
    assert "s3cret" not in str(refusal.value)


def test_options_that_would_be_ignored_are_refused(clip):
    with pytest.raises(UsageError, match="not for a file"):
        parse_source(clip, {"framerate": "25"})

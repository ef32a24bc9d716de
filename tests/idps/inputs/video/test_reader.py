import socket

import av
import numpy as np
import pytest

from idps.errors import InputError
from idps.inputs.video import open_video
from tests.clips import live, write_clip

FORMATS = {
    "a.mp4": {},
    "faststart.mp4": {"container_options": {"movflags": "faststart"}},
    "fragmented.mp4": {"container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "a.mkv": {},
    "a.ts": {},
    "a.m2ts": {},
    "a.avi": {},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p", "full_range": True},
    "a.mpg": {"codec": "mpeg2video"},
    "a.wmv": {"codec": "wmv2"},
    "a.h264": {},
}


@pytest.fixture(scope="module")
def clips(tmp_path_factory, views):
    folder, frames = tmp_path_factory.mktemp("clips"), list(live(views[0][40:200, 200:400], 100))
    return {
        name: write_clip(folder / name, frames, options={"g": "12"}, **options)
        for name, options in FORMATS.items()
    }


def read(path, into):
    with open_video(path) as video:
        into.extend(video)
    return into


@pytest.mark.parametrize("name", FORMATS)
def test_whole_files_have_true_times(clips, name):
    frames = read(clips[name], [])
    assert [frame.index for frame in frames] == list(range(100))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(100) / 25)


def test_variable_rate(tmp_path, views):
    times = [2.0, 2.02, 2.5, 2.533, 4.0, 4.1]
    path = write_clip(tmp_path / "a.mkv", live(views[0], 6), times=times)
    assert [frame.time_s + 2 for frame in read(path, [])] == pytest.approx(times)


def test_a_title_need_not_be_utf_8(tmp_path, views):
    path = write_clip(tmp_path / "a.mp4", views, comment="XXXX")
    path.write_bytes(path.read_bytes().replace(b"XXXX", "食管".encode("gbk"), 1))
    assert len(read(path, [])) == 3


def test_joined_transport_streams_keep_counting(tmp_path, clips):
    path = tmp_path / "a.ts"
    path.write_bytes(clips["a.ts"].read_bytes() * 2)
    assert [frame.time_s for frame in read(path, [])] == pytest.approx(np.arange(200) / 25)


def test_a_recording_may_start_between_key_frames(tmp_path, clips):
    path, content = tmp_path / "a.ts", clips["a.ts"].read_bytes()
    path.write_bytes(content[len(content) // 188 // 3 * 188 :])
    assert 40 < len(read(path, [])) < 80


@pytest.mark.parametrize("name", [name for name in FORMATS if name not in ("a.h264", "a.wmv")])
@pytest.mark.parametrize("damage", ["cut", "zeroed", "holed"])
def test_damage_is_noticed_and_no_spoilt_frame_is_given(tmp_path, clips, name, damage):
    content = clips[name].read_bytes()
    keep, path, frames = len(content) * 6 // 10, tmp_path / name, []
    hole = {"cut": 0, "zeroed": len(content), "holed": len(content) // 10}[damage]
    rest = content[keep + hole :] if hole else b""
    path.write_bytes((content[:keep] + bytes(hole) + rest)[: len(content)])
    with pytest.raises(InputError, match="cut off or damaged"):
        read(path, frames)
    sound = {frame.rgb().tobytes() for frame in read(clips[name], [])}
    assert all(frame.rgb().tobytes() in sound for frame in frames)
    assert len(frames) > 30 or name == "a.mp4"  # whose index is at the end


def test_a_playlist_opens_no_other_file_and_no_connection(tmp_path, clips, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.ts").write_bytes(clips["a.ts"].read_bytes())
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/real.ts"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{}\n#EXT-X-ENDLIST\n"
        lists = [playlist.format(address), playlist.format("real.ts")]
        for text in (*lists, "ffconcat version 1.0\nfile real.ts\n"):
            for name in ("clip.mp4", "clip.m3u8"):
                (tmp_path / name).write_text(text)
                with pytest.raises(InputError, match="not a video"):
                    read(tmp_path / name, [])
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_errors_name_neither_file_nor_address(tmp_path):
    for source in (tmp_path / "Jane.mp4", str(tmp_path / "Jane.mp4")):
        with pytest.raises(InputError, match="No such file") as caught:
            read(source, [])
        assert "Jane" not in str(caught.value)


def test_a_device_is_named_by_text():
    with open_video("testsrc=size=64x48:rate=10", format="lavfi") as video:
        frames = iter(video)
        assert [next(frames).time_s for _ in range(3)] == [0, 0.1, 0.2]
        assert video.duration_s is None


def test_sound_alone_is_no_video(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("aac", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 2048), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux([*stream.encode(silence), *stream.encode()])
    with pytest.raises(InputError, match="no video"):
        read(tmp_path / "a.mp4", [])

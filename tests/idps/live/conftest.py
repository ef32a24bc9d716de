import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import av
import cv2
import pytest

import idps
from idps.inputs import read_image
from idps.simulator import Scene, simulate
from tests.clips import examination, on_screen, with_overlays, write_clip
from tests.idps.live.cameras import Camera

SCREEN = (960, 540)


@pytest.fixture(scope="session")
def analyzer():
    return idps.Analyzer()


@pytest.fixture(scope="session")
def screens():
    """A shallow lesion, a deep one and white light: real if IDPS_DATA is set, else simulated."""
    size = (620, 540)
    if folder := os.environ.get("IDPS_DATA"):
        shallow, deep = (read_image(Path(folder, f"ipcl/frames/{n}.jpg")) for n in ("04", "26"))
    else:
        shallow = simulate(0, Scene(worst="B1", artefacts=0.1), size=size).picture
        deep = simulate(2, Scene(worst="B3", avas=6, artefacts=0.1), size=size).picture
    white = simulate(5, Scene(white_light=True, artefacts=0.1), size=size).picture
    return [on_screen(image, SCREEN) for image in (shallow, deep, white)]


@pytest.fixture(scope="session")
def clip(screens, tmp_path_factory):
    """Freezes on each of `screens` at 0.4, 1.4 and 2.4 s, with a name beside the field."""
    frames = with_overlays(examination(screens, live_frames=10, frozen_frames=15))
    path = tmp_path_factory.mktemp("live") / "Doe Jane.mp4"
    return write_clip(path, frames, comment="Doe Jane", options={"preset": "ultrafast"})


@pytest.fixture
def frames_of():
    """The time and RGB picture of each frame of a video."""

    def read(path):
        with av.open(str(path)) as video:
            for frame in video.decode(video=0):
                planes = frame.to_ndarray()
                yield frame.time, cv2.cvtColor(planes, cv2.COLOR_YUV2RGB_I420)

    return read


@pytest.fixture
def watching(analyzer):
    """Runs `idps.watch` in a thread for the length of a `with` block, and gives its future."""

    @contextmanager
    def start(source, out=None, **options):
        stop = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            try:
                yield pool.submit(idps.watch, source, out, analyzer=analyzer, stop=stop, **options)
            finally:
                stop.set()

    return start


@pytest.fixture(scope="session")
def streams(screens, tmp_path_factory):
    """For the shallow and the deep lesion, MPEG-TS that moves for 0.4 s and is then frozen."""
    path = tmp_path_factory.mktemp("streams") / "a.ts"
    options = {"preset": "ultrafast", "tune": "zerolatency"}
    clips = (list(examination([s], live_frames=10, frozen_frames=20))[:30] for s in screens[:2])
    return [write_clip(path, frames, options=options).read_bytes() for frames in clips]


@pytest.fixture
def camera(streams, monkeypatch):
    monkeypatch.setattr("idps.inputs.video.reader._PATIENCE_S", 60.0)
    monkeypatch.setattr("idps.live.feed._RETRY_S", 0.05)
    with Camera(streams[0]) as camera:
        yield camera

import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import cv2
import pytest

import idps
from idps.inputs import read_image
from idps.simulator import Scene, simulate
from tests.clips import examination, on_screen, with_overlays, write_clip

SCREEN = (960, 540)


@pytest.fixture(scope="session")
def analyzer():
    return idps.Analyzer()


@pytest.fixture(scope="session")
def screens():
    """A shallow lesion, a deep one and white light: real if IDPS_DATA is set, else simulated."""
    size = (620, 540)
    if folder := os.environ.get("IDPS_DATA"):
        shallow, deep = (read_image(Path(folder, f"ipcl/frames/{n}.jpg")) for n in ("04", "20"))
    else:
        shallow = simulate(0, Scene(worst="B1", artefacts=0.1), size=size).picture
        deep = simulate(2, Scene(worst="B3", avas=6, artefacts=0.1), size=size).picture
    white = simulate(5, Scene(white_light=True, artefacts=0.1), size=size).picture
    return [on_screen(picture, SCREEN) for picture in (shallow, deep, white)]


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


@pytest.fixture
def camera(screens, tmp_path, monkeypatch):
    """A stream on loopback that freezes on the shallow lesion, then stalls until `hang_up`."""
    monkeypatch.setattr("idps.inputs.video.reader._PATIENCE_S", 60.0)
    frames = examination(screens[:1], live_frames=50, frozen_frames=15)
    options = {"preset": "ultrafast", "tune": "zerolatency"}
    content = write_clip(tmp_path / "camera.ts", frames, options=options).read_bytes()

    class Camera:
        hang_up = threading.Event()
        over_http = False

    def serve():
        with suppress(OSError), listener.accept()[0] as connection:
            if Camera.over_http:
                connection.recv(4096)
                connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
            connection.sendall(content)
            Camera.hang_up.wait(60)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        Camera.address = f"tcp://nurse:s3cret@127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=serve, daemon=True).start()
        yield Camera
        Camera.hang_up.set()

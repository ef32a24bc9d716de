"""The annotated video: a new file, with nothing of the source but its field of view and times."""

import queue
import threading
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2

from idps.base import using_language
from idps.core import ModelInfo
from idps.errors import OutputError, UsageError
from idps.inputs import OWN_VIDEO, View
from idps.inputs.video import Frame
from idps.live.display_state import DisplaySnapshot
from idps.live.evidence_overlay import draw_evidence
from idps.live.field_tracking import Rgb, TextBlanker
from idps.live.video_layout import HEIGHT, PANE_PX, WIDTH, draw_scene, with_image

_TICK = Fraction(1, 90_000)
_FRAME_S = 0.04
_BACKLOG = 25
_SCREEN_PX = 4096
# Written in fragments, so that the file plays up to its last second however the program ends.
_MP4 = {"movflags": "frag_keyframe+empty_moov+default_base_moof", "flush_packets": "1"}
_H264 = {
    "preset": "superfast",
    "tune": "zerolatency",
    "crf": "20",
    "g": "25",
    "colorspace": "smpte170m",  # what OpenCV converts to
}


class Recorder:
    """Draws and encodes in a thread of its own.

    Attributes:
        dropped: How many frames were left out so that the source did not have to wait.
        error: What stopped the writing, if anything has.

    Raises:
        UsageError: The name is not an MP4's, or there is no font for the language.
        OutputError: The file exists, or cannot be made.
    """

    def __init__(self, path: Path, model: ModelInfo, language: str = "en") -> None:
        from idps.exports import drawable_language  # A page alone needs no fonts.

        if drawable_language(language) != language:
            raise UsageError(
                f"This machine has no font for a video in the language {language}. Install one, "
                "such as WenQuanYi Micro Hei or IPAGothic, or leave the language out."
            )
        _create(path)
        self.path, self._model, self._language = path, model, language
        self.dropped = 0
        self.error: Exception | None = None
        self._queue: queue.Queue[tuple[Frame | None, float, DisplaySnapshot] | None] = queue.Queue(
            _BACKLOG
        )
        self._closing = False
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def put(
        self, frame: Frame | None, time_s: float, scene: DisplaySnapshot, *, wait: bool
    ) -> None:
        """Add a frame. If the writing is behind, `wait` for it or else leave the frame out."""
        while not self._closing and self._thread.is_alive():
            with suppress(queue.Full):
                return self._queue.put((frame, time_s, scene), wait, 0.1)
            if not wait:
                self.dropped += 1
                break
        return None

    def close(self) -> None:
        """Finish the file, or remove it if no frame came."""
        self._closing = True
        while self._thread.is_alive():
            with suppress(queue.Full):
                self._queue.put(None, timeout=0.1)
                self._thread.join()
        with suppress(OSError):
            if not self.path.stat().st_size:
                self.path.unlink()

    def _work(self) -> None:
        try:
            with using_language(self._language):
                self._encode()
        except (OSError, av.FFmpegError) as error:
            self.error = OutputError(f"cannot write {self.path}: {error.strerror}")
        except Exception as error:
            self.error = error

    def _encode(self) -> None:
        with av.open(f"file:{self.path.absolute()}", "w", "mp4", container_options=_MP4) as file:
            file.metadata["comment"] = OWN_VIDEO
            stream = file.add_stream("libx264", rate=25, options=_H264)
            encoder = stream.codec_context
            encoder.width, encoder.height, encoder.pix_fmt = WIDTH, HEIGHT, "yuv420p"
            stream.time_base = encoder.time_base = _TICK
            last, shift = -1, 0
            for rgb, time_s in self._frames():
                tick = round(time_s / _TICK) + shift
                if tick <= last:  # The source's clock was set back.
                    shift += last + round(_FRAME_S / _TICK) - tick
                planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
                frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
                frame.pts = last = round(time_s / _TICK) + shift
                frame.time_base = _TICK
                file.mux(stream.encode(frame))
            if last >= 0:
                file.mux(stream.encode())

    def _frames(self) -> Iterator[tuple[Rgb, float]]:
        blanker: TextBlanker[tuple[float, DisplaySnapshot]] = TextBlanker(PANE_PX)
        drawn = card = evidence = None
        for view, (time_s, scene) in self._views(blanker):
            if scene.card is not card:
                card, evidence = scene.card, None
                if card and (frame := card.result.frames[0]).load_image:
                    still = blanker.still(frame.load_image())
                    evidence = draw_evidence(frame, still) if still else None
            if scene is not drawn:
                drawn, canvas = scene, draw_scene(scene, self._model, evidence)
            yield with_image(canvas, view.image if view else None), time_s

    def _views(
        self, blanker: TextBlanker[tuple[float, DisplaySnapshot]]
    ) -> Iterator[tuple[View | None, tuple[float, DisplaySnapshot]]]:
        for frame, time_s, scene in iter(self._queue.get, None):
            rgb = frame.rgb(_SCREEN_PX) if frame else None
            yield from blanker.feed(rgb, time_s, (time_s, scene))
        yield from blanker.flush()


def _create(path: Path) -> None:
    """Never replace an earlier video, since a procedure cannot be recorded again."""
    if path.suffix.lower() != ".mp4":
        raise UsageError("The video's name must end in .mp4.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
    except OSError as error:
        cause = "it exists already. Choose a new name" if path.exists() else error.strerror
        raise OutputError(f"cannot write {path}: {cause}") from error

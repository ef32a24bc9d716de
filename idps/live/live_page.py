"""The live page. A frame is encoded only when a browser asks, and it is always the newest."""

import threading
from pathlib import Path

import cv2
from flask import Response

from idps.base import follow_browser, tr, web_app
from idps.core import ModelInfo
from idps.inputs import find_field
from idps.inputs.video import Frame
from idps.live.cards import ONE_FRAME, RESEARCH_ONLY, TONES, empty_rows
from idps.live.display_state import SHOWN_S, DisplayState, Signal
from idps.live.field_tracking import FieldTracker, crop_field
from idps.reports import render_page

_TEMPLATES = Path(__file__).with_name("templates")
_POLL_S = 1.0
_SCREEN_PX = 1920  # Converting a screen at its own size is several times quicker than scaling it.
_LIVE_PX = 800
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 85)
_ALARMS = (Signal.BLANK, Signal.STALLED, Signal.LOST)


class Page:
    """Answers the page's requests.

    Attributes:
        app: The application to serve.
        opened: Set once a browser follows the video.
        finished: Set once a browser has the last snapshot, and will ask for nothing more.
    """

    def __init__(
        self, display: DisplayState, model: ModelInfo, language: str | None = None
    ) -> None:
        self.opened, self.finished = threading.Event(), threading.Event()
        self._display, self._model, self._tracker = display, model, FieldTracker()
        self._arrived, self._encoding = threading.Condition(), threading.Lock()
        self._newest: Frame | None = None
        self._encoded: tuple[Frame | None, bytes] = None, b""
        self._scene(-1)  # Compiles the template, which the first result should not wait for.
        self.app = app = web_app(_TEMPLATES)
        follow_browser(app, language)
        app.get("/")(self._shell)
        app.get("/picture/<int(signed=True):after>")(self._frame)
        app.get("/scene/<int(signed=True):after>")(self._scene)
        app.post("/done")(self._done)

    def put(self, frame: Frame) -> None:
        """Replace the frame that waits for a browser."""
        with self._arrived:
            self._newest = frame
            self._arrived.notify_all()

    def _shell(self) -> str:
        return render_page(
            "watch",
            templates=_TEMPLATES,
            model=self._model,
            tones=TONES,
            one_frame=tr(ONE_FRAME),
            research_only=tr(RESEARCH_ONLY),
        )

    def _frame(self, after: int) -> Response:
        """The frame's index in four bytes and then its JPEG, or nothing if no new one comes."""
        self.opened.set()
        with self._arrived:
            if not self._arrived.wait_for(lambda: (f := self._newest) and f.index > after, _POLL_S):
                return Response(b"")
        with self._encoding:
            frame = self._newest
            if frame and frame is not self._encoded[0]:
                self._encoded = frame, frame.index.to_bytes(4) + self._jpeg(frame)
            return Response(self._encoded[1], mimetype="application/octet-stream")

    def _jpeg(self, frame: Frame) -> bytes:
        rgb = frame.rgb(_SCREEN_PX)
        if field := find_field(rgb):
            rgb = crop_field(rgb, self._tracker.update(field, frame.time_s), _LIVE_PX)
        else:
            rgb = 0 * rgb[::16, ::16]
        return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _JPEG)[1].tobytes()

    def _scene(self, after: int) -> dict[str, object]:
        scene = self._display.snapshot(after=after, timeout=_POLL_S)
        answer: dict[str, object] = {"version": scene.version, "last": scene.last}
        if scene.version != after:
            counts_down = scene.card and not scene.frozen
            left_s = max(scene.until - self._display.clock(), 0.001) if counts_down else 0
            html = render_page(
                "scene",
                templates=_TEMPLATES,
                model=self._model,
                scene=scene,
                rows=empty_rows(self._model),
                alarm=scene.signal in _ALARMS,
                left_s=left_s,
                shown_s=SHOWN_S,
            )
            answer |= {"html": html, "left_s": left_s}
        return answer

    def _done(self) -> str:
        self.finished.set()
        return ""

"""The local page. A picture is encoded only when a browser asks, and it is always the newest."""

import json
import threading
from pathlib import Path

import cv2

from idps.base import Request, Response
from idps.core import ModelInfo
from idps.inputs import find_field
from idps.inputs.video import Frame
from idps.live.cards import ONE_FRAME, RESEARCH_ONLY, TONES, empty_rows
from idps.live.display_state import SHOWN_S, DisplayState, Signal
from idps.live.field_tracking import Framer, cut_out
from idps.reports import render_page

_TEMPLATES = Path(__file__).with_name("templates")
_POLL_S = 1.0
_SCREEN_PX = 1920  # Converting a screen at its own size is several times quicker than scaling it.
_LIVE_PX = 800
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 85)
_ALARMS = (Signal.BLANK, Signal.STALLED, Signal.LOST, Signal.CLOSED)


class Page:
    """Answers the page's requests.

    Attributes:
        opened: Set once a browser follows the picture.
        told: Set once a browser has the last scene, and will ask for nothing more.
    """

    def __init__(self, board: DisplayState, model: ModelInfo) -> None:
        self.opened, self.told = threading.Event(), threading.Event()
        self._board, self._model, self._framer = board, model, Framer()
        self._arrived, self._encoding = threading.Condition(), threading.Lock()
        self._newest: Frame | None = None
        self._encoded: tuple[Frame | None, bytes] = None, b""
        self._scene(-1)  # Compiles the template, which the first result should not wait for.

    def put(self, picture: Frame) -> None:
        """Replace the picture that waits for a browser."""
        with self._arrived:
            self._newest = picture
            self._arrived.notify_all()

    def __call__(self, request: Request) -> Response:
        after = request.query.get("after", "")
        seen = int(after) if after.isdecimal() and len(after) < 12 else -1
        match request.method, request.path:
            case "GET", "/":
                return Response(self._shell().encode(), "text/html; charset=utf-8")
            case "GET", "/watch.js":
                return Response((_TEMPLATES / "watch.js").read_bytes(), "text/javascript")
            case "GET", "/picture":
                return Response(self._picture(seen), "application/octet-stream")
            case "GET", "/scene":
                return Response(json.dumps(self._scene(seen)).encode(), "application/json")
            case "POST", "/done":
                self.told.set()
                return Response(b"", "text/plain")
        return Response.refusal(404)

    def _shell(self) -> str:
        return render_page(
            "watch",
            templates=_TEMPLATES,
            model=self._model,
            tones=TONES,
            one_frame=ONE_FRAME,
            research_only=RESEARCH_ONLY,
        )

    def _picture(self, after: int) -> bytes:
        """The frame's index in four bytes and then its JPEG, or nothing if no new one comes."""
        self.opened.set()
        with self._arrived:
            if not self._arrived.wait_for(lambda: self._is_newer(after), _POLL_S):
                return b""
        with self._encoding:
            picture = self._newest
            if picture and picture is not self._encoded[0]:
                self._encoded = picture, picture.index.to_bytes(4) + self._jpeg(picture)
            return self._encoded[1]

    def _is_newer(self, after: int) -> bool:
        return self._newest is not None and self._newest.index > after

    def _jpeg(self, picture: Frame) -> bytes:
        rgb = picture.rgb(_SCREEN_PX)
        if field := find_field(rgb):
            rgb = cut_out(rgb, self._framer.steady(field, picture.time_s), _LIVE_PX)
        else:
            rgb = 0 * rgb[::16, ::16]
        return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _JPEG)[1].tobytes()

    def _scene(self, after: int) -> dict[str, object]:
        scene = self._board.scene(after=after, timeout=_POLL_S)
        answer: dict[str, object] = {"version": scene.version, "last": scene.last}
        if scene.version != after:
            left_s = max(scene.until - self._board.clock(), 0.001) if scene.card else 0
            html = render_page(
                "scene",
                templates=_TEMPLATES,
                scene=scene,
                rows=empty_rows(self._model),
                alarm=scene.signal in _ALARMS,
                left_s=left_s,
                shown_s=SHOWN_S,
            )
            answer |= {"html": html, "left_s": left_s}
        return answer

"""Read the source in a thread that waits for nothing else, and pass each frame on."""

import math
import threading
import time
from collections.abc import Iterator

import cv2
import numpy as np

from idps.errors import InputError
from idps.inputs.video import Frame, FreezeFinder, FreezeInterval
from idps.live.analysis_thread import AnalysisThread
from idps.live.capture_source import CaptureSource
from idps.live.display_state import SHOWN_S, DisplayState, Signal
from idps.live.field_tracking import Rgb
from idps.live.live_page import Page
from idps.live.recorder import Recorder

_STALL_S = 1.0
_BLANK_S, _BLANK_PX, _BLANK_CHANGE = 0.3, 64, 0.1
# A freeze is certain only after 0.2 s. Its analysis starts this far in, on the chance that it is
# one: late enough to pass over doubled frames and an encoder's first, coarse picture.
_HEAD_START_S = 0.075
_FILL_S = 0.2
_LEAST_STEP_S = 0.025  # Halves 50 and 60 frames/s, whose drawing would slow the analysis.
_UNREAD_RESULTS = 8


class Feed:
    """Paces the frames, finds the freezes and keeps the board's signal true.

    Args:
        origin: The source.
        shown: Whether anyone sees it. If not, a recording is hurried: it is read as fast as the
            analysis and the video allow, and the board keeps the recording's time.

    Attributes:
        frames: How many have come.
        ended: Set when no more will.
        error: Why, if the source did not simply end.
    """

    def __init__(self, origin: CaptureSource, *, shown: bool) -> None:
        self._origin, self._shown = origin, shown
        self._recorded = self._hurried = False
        self.board = DisplayState(lambda: self._time_s if self._hurried else time.monotonic())
        self.frames = 0
        self.ended, self._closed = threading.Event(), threading.Event()
        self.error: Exception | None = None
        self._finder = FreezeFinder()
        self._time_s, self._passed_s, self._asked_at = 0.0, -math.inf, math.inf
        self._zero: float | None = None
        self._steady: tuple[Rgb, float] | None = None
        self._early: Frame | None = None
        self._earlier: FreezeInterval | None = None
        self._signalling = threading.Lock()

    def start(self, analyst: AnalysisThread, page: Page | None, recorder: Recorder | None) -> None:
        self._analyst, self._page, self._recorder = analyst, page, recorder
        threading.Thread(target=self._run, daemon=True).start()

    def close(self) -> None:
        """Stop reading. A read that hangs is left to time out by itself."""
        self._closed.set()
        self.ended.wait(_STALL_S)
        signal = self.board.scene().signal
        over = signal in (Signal.LOST, Signal.CLOSED, Signal.ENDED)
        self.board.close(signal if over else Signal.STOPPED)

    def _run(self) -> None:
        try:
            with self._origin.open() as video:
                self._recorded = not self._origin.live or video.duration_s is not None
                self._hurried = self._recorded and not self._shown
                if not self._hurried:
                    threading.Thread(target=self._guard, daemon=True).start()
                previous = None
                for frame in self._timed(iter(video)):
                    self._take(frame, previous)
                    previous = frame
                if previous and self._recorded and not self._closed.is_set():
                    self._see_out(previous, previous.time_s + video.step_s)
            if not self._closed.is_set():
                self._end(Signal.ENDED if self._recorded else Signal.CLOSED)
        except Exception as error:
            if not self._closed.is_set():
                # A new error, since the one behind this one may hold the address.
                self.error = InputError(str(error)) if isinstance(error, InputError) else error
                self._end(Signal.LOST)
        finally:
            self.ended.set()

    def _timed(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        """The frames, with a note for `_guard` of how long each has been waited for."""
        for frame in frames:
            with self._signalling:
                self._asked_at = math.inf
            if self._closed.is_set():
                return
            yield frame
            self._asked_at = time.monotonic()

    def _guard(self) -> None:
        while not self.ended.wait(_STALL_S / 10):
            with self._signalling:
                if time.monotonic() - self._asked_at > _STALL_S:
                    self._asked_at = math.inf
                    self._go_dark(Signal.STALLED)

    def _end(self, signal: Signal) -> None:
        with self._signalling:
            self._asked_at = math.inf
            if signal.sound:
                self.board.set_signal(signal)
                return
            self._go_dark(signal)
            if self.frames:
                self._record(None, self._time_s + _STALL_S)  # long enough to be read

    def _go_dark(self, signal: Signal) -> None:
        self.board.set_signal(signal)
        if self.frames:
            self._record(None, self._time_s + 0.001)

    def _take(self, frame: Frame, previous: Frame | None) -> None:
        if not self.board.scene().signal.sound:
            # What comes after a dead signal is new, even if it looks the same.
            self._finder, self._earlier = FreezeFinder(), None
        was_frozen = self._finder.frozen
        freeze = self._finder.feed(frame)
        if previous and self._recorded:
            # A variable-rate file stores a freeze as one long frame. In a stream that is a stall.
            if freeze and freeze.end_s is not None and not was_frozen:
                self._analyse(freeze.frame, freeze.start_s)
            self._fill(previous, frame.time_s)
        self._advance(frame.time_s)
        self.frames += 1
        self.board.set_signal(Signal.BLANK if self._is_blank(frame) else Signal.LIVE)
        self._follow(frame, freeze)
        if self._hurried or frame.time_s - self._passed_s >= _LEAST_STEP_S:
            self._passed_s = frame.time_s
            if self._page:
                self._page.put(frame)
            self._record(frame, frame.time_s)

    def _see_out(self, last: Frame, end_s: float) -> None:
        """The last frame of a file may be a long one too."""
        self._asked_at = math.inf
        if not self._finder.frozen and (freeze := self._finder.finish(end_s)):
            self._analyse(freeze.frame, freeze.start_s)
            self._fill(last, end_s)

    def _follow(self, frame: Frame, freeze: FreezeInterval | None) -> None:
        if freeze and freeze.end_s is not None:
            self._earlier = freeze
        elif freeze and not (self._earlier and freeze.resumes(self._earlier)):
            self._analyse(self._early or frame, freeze.start_s)
        first = self._finder.candidate
        if not first or not first.sketch.is_picture:
            self._early = None
        elif not self._early and frame.time_s - first.time_s >= _HEAD_START_S:
            self._early = frame
            if not self._hurried:
                self._analyst.anticipate(frame)

    def _analyse(self, frame: Frame, start_s: float) -> None:
        zero = time.monotonic() - self._time_s if self._zero is None else self._zero
        future = self._analyst.submit(frame, start_s, zero + start_s)
        if self._hurried:
            future.result()
            while self._analyst.results.qsize() > _UNREAD_RESULTS and not self._closed.wait(0.01):
                pass

    def _fill(self, held: Frame, until_s: float) -> None:
        """Repeat a long frame in the video, so that a result comes and goes on time in it."""
        until_s = min(until_s - _FILL_S / 2, held.time_s + SHOWN_S + 1)
        for time_s in np.arange(held.time_s + _FILL_S, until_s, _FILL_S).tolist():
            self._advance(time_s)
            self._record(held, time_s)

    def _advance(self, time_s: float) -> None:
        """Wait until a frame is due. One that is late waits for nothing, so the file catches up."""
        if self._recorded and self._shown:
            if self._zero is None:
                self._zero = time.monotonic() - time_s
            self._closed.wait(self._zero + time_s - time.monotonic())
        self._time_s = time_s

    def _is_blank(self, frame: Frame) -> bool:
        """Whether it has stood still on black, colour bars or a menu, as unplugged cards do."""
        if frame.sketch.is_picture:
            self._steady = None
            return False
        # Blurred mucosa is no picture either, but it keeps changing.
        small = cv2.resize(frame.rgb(_BLANK_PX), (_BLANK_PX, _BLANK_PX))
        if not self._steady or (cv2.absdiff(self._steady[0], small) > 2).mean() > _BLANK_CHANGE:
            self._steady = small, frame.time_s
        return frame.time_s - self._steady[1] >= _BLANK_S

    def _record(self, frame: Frame | None, time_s: float) -> None:
        if self._recorder:
            self._recorder.put(frame, time_s, self.board.scene(), wait=self._hurried)

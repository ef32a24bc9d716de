"""Read the source in a thread of its own, pass each frame on, and reconnect when it is lost."""

import math
import threading
import time
from dataclasses import replace

import cv2
import numpy as np

from idps.errors import InputError
from idps.inputs.video import Frame
from idps.live.capture_source import CaptureSource
from idps.live.display_state import SHOWN_S, DisplayState, Signal
from idps.live.field_tracking import Rgb
from idps.live.freeze_analysis import FreezeAnalysis
from idps.live.live_page import Page
from idps.live.recorder import Recorder

_STALL_S = 1.0
_RETRY_S = 1.0
_BLANK_S, _BLANK_PX, _BLANK_CHANGE = 0.3, 64, 0.1
_FILL_S = 0.2  # between the frames that the video gets while the source gives none
_MIN_STEP_S = 0.025  # Halves 50 and 60 frames/s, whose drawing would slow the analysis.
_UNREAD_RESULTS = 8


class Feed:
    """Paces the frames, and keeps the display's signal up to date.

    A live source's times and frame numbers run on through outages and reconnections.

    Args:
        source: What to read.
        shown: Whether there is a page. If not, a recording is read as fast as the analysis and the
            video allow, and the display keeps the recording's time.

    Attributes:
        frames: How many have arrived.
        ended: Set when no more will.
        error: Why, if the source did not simply end.
    """

    def __init__(self, source: CaptureSource, *, shown: bool) -> None:
        self._source, self._shown = source, shown
        self._live = self._unpaced = False
        self.display = DisplayState(lambda: self._time_s if self._unpaced else time.monotonic())
        self.frames = 0
        self.ended, self._closed = threading.Event(), threading.Event()
        self.error: Exception | None = None
        self._lock = threading.Lock()  # held except while waiting for the source
        self._last: Frame | None = None
        self._time_s, self._offset_s, self._passed_s = 0.0, 0.0, -math.inf
        self._waiting_since, self._in_outage = math.inf, False
        self._steady: tuple[Rgb, float] | None = None

    def start(self, analysis: FreezeAnalysis, page: Page | None, recorder: Recorder | None) -> None:
        self._analysis, self._page, self._recorder = analysis, page, recorder
        for target in (self._run, self._monitor):
            threading.Thread(target=target, daemon=True).start()

    def stop(self) -> None:
        """Stop reading, and end any freeze. A read that hangs is left to time out."""
        self._closed.set()
        with self._lock:
            self._analysis.finish(self._time_s)

    def close(self) -> None:
        self.stop()
        self.ended.wait(_STALL_S)
        signal = self.display.snapshot().signal
        self.display.close(signal if signal in (Signal.LOST, Signal.ENDED) else Signal.STOPPED)

    def _run(self) -> None:
        try:
            self._read_until_end()
        except Exception as error:
            with self._lock:
                if not self._closed.is_set():
                    # A new error, since the cause of this one may hold the address.
                    self.error = InputError(str(error)) if isinstance(error, InputError) else error
                    self._waiting_since = math.inf
                    self._lose_signal(Signal.LOST)
                    self._record(None, self._time_s + _STALL_S)  # long enough to be read
        finally:
            self.ended.set()

    def _read_until_end(self) -> None:
        """A live source that has opened once is opened again for as long as the watch lasts."""
        while not self._closed.is_set():
            try:
                self._read()
            except InputError:
                if not self._live:
                    raise
            if not self._live:
                return
            with self._lock:
                self._lose_signal(Signal.STALLED)
            self._closed.wait(_RETRY_S)

    def _read(self) -> None:
        with self._source.open() as video:
            self._live |= self._source.live and video.duration_s is None
            self._unpaced = self._analysis.blocking = not self._live and not self._shown
            self._analysis.preliminary = not self._unpaced or self._recorder is not None
            for frame in video:
                with self._lock:
                    if self._closed.is_set():
                        return
                    self._take(self._on_timeline(frame) if self._live else frame)
                    self._waiting_since = math.inf if self._unpaced else time.monotonic()
        with self._lock:
            if not self._live and not self._closed.is_set():
                self._waiting_since = math.inf
                self._analysis.finish(end_s := self._time_s + video.step_s, long_frame=True)
                self._repeat_last(end_s)
                self.display.set_signal(Signal.ENDED)

    def _monitor(self) -> None:
        """Notice a stall, and fill the video for as long as a live source gives nothing."""
        while not self.ended.wait(_FILL_S) and not self._closed.is_set():
            with self._lock:
                if (waited_s := time.monotonic() - self._waiting_since) > _STALL_S:
                    self._lose_signal(Signal.STALLED)
                if self._in_outage and self._live and waited_s > 0:
                    self._record(None, self._time_s + waited_s)

    def _lose_signal(self, signal: Signal) -> None:
        if self._closed.is_set():
            return
        self.display.set_signal(signal)
        if not self._in_outage:
            self._in_outage = True
            self._analysis.finish(self._time_s)
            self._record(None, self._time_s + 0.001)

    def _on_timeline(self, frame: Frame) -> Frame:
        """A source's clock may stand still during an outage, and restarts with each connection."""
        if self._in_outage and self.frames:
            now_s = self._time_s + time.monotonic() - self._waiting_since
            self._offset_s = max(self._offset_s, now_s - frame.time_s)
        return replace(frame, index=self.frames, time_s=frame.time_s + self._offset_s)

    def _take(self, frame: Frame) -> None:
        if not self.display.snapshot().signal.allows_result:
            self._analysis.bridge_outage(frame.time_s)
        interval, long_frame = self._analysis.find(frame)
        if not self._live:
            if interval and long_frame:
                self._analysis.begin_long_frame(interval)
            self._repeat_last(frame.time_s)
        elif long_frame:
            interval = None  # In a stream, a long frame is a stall.
        self._wait_until(frame.time_s)
        self.frames, self._last, self._in_outage = self.frames + 1, frame, False
        self.display.set_signal(Signal.BLANK if self._is_blank(frame) else Signal.LIVE)
        self._analysis.follow(frame, interval)
        if self._unpaced or frame.time_s - self._passed_s >= _MIN_STEP_S:
            self._passed_s = frame.time_s
            if self._page:
                self._page.put(frame)
            self._record(frame, frame.time_s)
        while self._unpaced and self._analysis.results.qsize() > _UNREAD_RESULTS:
            if self._closed.wait(0.01):
                break

    def _repeat_last(self, until_s: float) -> None:
        """Repeat a long frame in the video, so that its result appears on time."""
        if last := self._last:
            until_s = min(until_s - _FILL_S / 2, last.time_s + SHOWN_S + 1)
            for time_s in np.arange(last.time_s + _FILL_S, until_s, _FILL_S).tolist():
                self._wait_until(time_s)
                self._record(last, time_s)

    def _wait_until(self, time_s: float) -> None:
        """Wait until a recording's frame is due. A late one does not wait, so it catches up."""
        if self._live or self._unpaced or not self.frames:
            self._analysis.zero = time.monotonic() - time_s
        else:
            self._closed.wait(self._analysis.zero + time_s - time.monotonic())
        self._time_s = time_s

    def _is_blank(self, frame: Frame) -> bool:
        """Whether it has stood still on black, colour bars or a menu, as unplugged cards do."""
        if frame.sketch.shows_tissue:
            self._steady = None
            return False
        # Blurred mucosa shows no detail either, but it keeps changing.
        small = cv2.resize(frame.rgb(_BLANK_PX), (_BLANK_PX, _BLANK_PX))
        if not self._steady or (cv2.absdiff(self._steady[0], small) > 2).mean() > _BLANK_CHANGE:
            self._steady = small, frame.time_s
        return frame.time_s - self._steady[1] >= _BLANK_S

    def _record(self, frame: Frame | None, time_s: float) -> None:
        if self._recorder and self.frames:
            self._recorder.put(frame, time_s, self.display.snapshot(), wait=self._unpaced)

"""Find the freezes of a source, and analyse them in a thread so that the video never waits."""

import queue
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from idps.analysis import Analyzer, failure_reason, predict_lesion
from idps.core import FrameResult, Status
from idps.inputs.video import Frame, FreezeFinder, FreezeInterval
from idps.live.cards import Card, Freeze, page_images
from idps.live.display_state import DisplayState
from idps.live.field_tracking import Rgb
from idps.simulator import Scene, simulate

# A freeze is certain only after 0.2 s. Its analysis starts this far in, in case it is one: late
# enough to pass over doubled frames and an encoder's first, coarse image.
_HEAD_START_S = 0.075
_REFINED_S = 1.0  # By then an encoder has sharpened a still image.
_RESUMES_WITHIN_S = 2.0
_MAX_BEHIND = 8
_SKIPPED = "skipped: freezes came faster than this machine could analyse them"

_Analysis = tuple[FrameResult, dict[str, str]]


@dataclass
class _OpenFreeze:
    """A freeze that has no final result yet. `began` is `start_s` by `time.monotonic`."""

    number: int
    start_s: float
    began: float
    refined: bool = False
    latency_s: float | None = None


class FreezeAnalysis:
    """Posts a preliminary result as soon as a freeze begins, and the final one when it ends.

    The final result is of the frame that `score` takes, which is known only at the end. Call the
    methods from one thread at a time.

    Attributes:
        results: A future for each freeze's final result, in order.
        blocking: Whether to wait for each analysis, for a file that is read as fast as possible.
        preliminary: Whether to make preliminary results.
        zero: The `time.monotonic` of the source's time 0.
    """

    def __init__(
        self, analyzer: Analyzer, display: DisplayState, *, for_page: bool, um_per_px: float | None
    ) -> None:
        self.results: queue.SimpleQueue[Future[Freeze]] = queue.SimpleQueue()
        self.blocking, self.preliminary, self.zero = False, True, 0.0
        self._analyzer, self._display = analyzer, display
        self._for_page, self._um_per_px = for_page, um_per_px
        self._pool = ThreadPoolExecutor(1, "idps-analysis")
        self._finder, self._count = FreezeFinder(), 0
        self._open: _OpenFreeze | None = None
        self._previous: FreezeInterval | None = None
        self._early: Frame | None = None
        self._job: Future[Any] | None = None
        self._cached: tuple[Rgb, _Analysis] | None = None

    def warm_up(self) -> None:
        """Compile and load all that a result needs, which takes several times as long as one."""
        rgb = simulate(1, Scene(worst="B2", avas=4, artefacts=0.1), size=(576, 512)).picture
        finder = FreezeFinder()
        for index in range(3):
            finder.feed(frame := Frame.from_rgb(index, index, rgb))
        self._analyze(frame)

    def find(self, frame: Frame) -> tuple[FreezeInterval | None, bool]:
        """Return the freeze that begins or ends here, and whether it was one long frame."""
        was_frozen = self._finder.frozen
        interval = self._finder.feed(frame)
        return interval, bool(interval and interval.end_s is not None and not was_frozen)

    def follow(self, frame: Frame, interval: FreezeInterval | None) -> None:
        """Act on a frame that is now due, and on what `find` returned for it."""
        if interval and interval.end_s is None:
            self._begin(interval, self._early or frame)
        elif interval:
            self._end(interval)
        elif self._open and self._finder.frozen:
            due = frame.time_s - self._open.start_s >= _REFINED_S
            if due and self.preliminary and not self._open.refined and self._is_idle():
                self._open.refined = True
                self._submit(self._open, frame, final=False)
        elif self._previous and frame.time_s - (self._previous.end_s or 0) > _RESUMES_WITHIN_S:
            self._finalize()
        self._start_early(frame)

    def begin_long_frame(self, interval: FreezeInterval) -> None:
        """Show a freeze that a variable-rate file stores as one frame. `follow` then ends it."""
        self._begin(interval, interval.frame)

    def finish(self, end_s: float, *, long_frame: bool = False) -> None:
        """End any freeze, because the source has ended or lost its signal.

        Args:
            end_s: The time at which the last frame ends.
            long_frame: Whether that frame alone may be a freeze.
        """
        was_frozen = self._finder.frozen
        if (interval := self._finder.finish(end_s)) and (was_frozen or long_frame):
            if not was_frozen:
                self.begin_long_frame(interval)
            self._end(interval)
        self._finalize()
        self._finder = FreezeFinder()

    def bridge_outage(self, until_s: float) -> None:
        """If the same image is still frozen when the signal returns, it is the same freeze."""
        if self._previous:
            self._previous = replace(self._previous, end_s=until_s)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _begin(self, interval: FreezeInterval, frame: Frame) -> None:
        if self._previous and interval.resumes(self._previous):
            self._display.begin_freeze(self._count)
            return
        self._finalize()
        self._count += 1
        self._open = _OpenFreeze(self._count, interval.start_s, self.zero + interval.start_s)
        self._display.begin_freeze(self._count)
        if self.preliminary:
            self._submit(self._open, frame, final=False)

    def _end(self, interval: FreezeInterval) -> None:
        self._previous = interval
        if interval.is_long_enough:  # Otherwise `score` takes its frame from the part that follows.
            self._finalize()
        self._display.end_freeze()

    def _finalize(self) -> None:
        if self._open and self._previous:
            self.results.put(self._submit(self._open, self._previous.frame, final=True))
            self._open = None

    def _start_early(self, frame: Frame) -> None:
        first = self._finder.candidate
        if not first or not first.sketch.shows_tissue:
            self._early = None
        elif not self._early and frame.time_s - first.time_s >= _HEAD_START_S:
            self._early = frame
            if not self.blocking and self._is_idle():
                self._job = self._pool.submit(self._analyze, frame)

    def _is_idle(self) -> bool:
        return self._job is None or self._job.done()

    def _submit(self, freeze: _OpenFreeze, frame: Frame, *, final: bool) -> Future[Any]:
        future = self._job = self._pool.submit(self._post, freeze, frame, final)
        if self.blocking:
            future.result()
        return future

    def _post(self, freeze: _OpenFreeze, frame: Frame, final: bool) -> Freeze | None:
        number, behind = freeze.number, self._count - freeze.number
        if behind and not final:
            return None
        skipped: _Analysis = FrameResult(status=Status.FAILED, reason=_SKIPPED), {}
        scored, images = self._analyze(frame) if behind < _MAX_BEHIND else skipped
        scored = replace(scored, index=frame.index, time_s=frame.time_s)
        result = predict_lesion(f"freeze {number}", [scored], self._analyzer.bundle)
        card = Card(number=number, time_s=freeze.start_s, result=result, final=final, **images)
        self._display.post(card)
        if freeze.latency_s is None:
            freeze.latency_s = time.monotonic() - freeze.began
        return Freeze(number=number, time_s=card.time_s, result=result, latency_s=freeze.latency_s)

    def _analyze(self, frame: Frame) -> _Analysis:
        """The frames of a freeze often have the same pixels, which are analysed once."""
        try:
            rgb = frame.rgb()
            if not self._cached or not np.array_equal(self._cached[0], rgb):
                scored = self._analyzer.analyze_rgb(rgb, um_per_px=self._um_per_px)
                scored = replace(scored, load_image=rgb.copy)
                self._cached = rgb, (scored, page_images(scored, rgb) if self._for_page else {})
            return self._cached[1]
        except Exception as error:
            return FrameResult(status=Status.FAILED, reason=failure_reason(error)), {}

"""Freezes → results, in a thread of their own so that the picture never waits for one."""

import queue
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from idps.analysis import Analyzer, judge_lesion, why_failed
from idps.core import FrameResult, Status
from idps.inputs.video import Frame, FreezeFinder
from idps.live.cards import Card, Freeze, page_pictures
from idps.live.display_state import DisplayState
from idps.simulator import Scene, simulate

_MAX_BEHIND = 8
_SKIPPED = "skipped: freezes came faster than this machine could analyse them"

_Reading = tuple[FrameResult, dict[str, str]]


class AnalysisThread:
    """Posts each freeze's card to the board.

    Attributes:
        results: A future for each freeze's result, in order.
    """

    def __init__(
        self, analyzer: Analyzer, board: DisplayState, *, for_page: bool, um_per_px: float | None
    ) -> None:
        self.results: queue.SimpleQueue[Future[Freeze]] = queue.SimpleQueue()
        self._analyzer, self._board, self._for_page = analyzer, board, for_page
        self._pool = ThreadPoolExecutor(1, "idps-analyst")
        self._um_per_px, self._count = um_per_px, 0
        self._early: tuple[Frame, Future[_Reading]] | None = None

    def warm_up(self) -> None:
        """Compile and load all that a result needs, which takes several times as long as one."""
        rgb = simulate(1, Scene(worst="B2", avas=4, artefacts=0.1), size=(576, 512)).picture
        finder = FreezeFinder()
        for index in range(3):
            finder.feed(frame := Frame.from_rgb(index, index, rgb))
        self._read(frame)

    def anticipate(self, frame: Frame) -> None:
        """Start on a frame that may be submitted soon, unless the last such guess is unfinished."""
        if self._early is None or self._early[1].done():
            self._early = frame, self._pool.submit(self._read, frame)

    def submit(self, frame: Frame, start_s: float, began: float) -> Future[Freeze]:
        """Take the old result down, and analyse a frame of a new freeze.

        Args:
            frame: The frame.
            start_s: When the freeze began, in the source's time.
            began: The same by `time.monotonic`.
        """
        self._count += 1
        self._board.await_freeze(self._count)
        early = self._early[1] if self._early and self._early[0] is frame else None
        future = self._pool.submit(self._post, self._count, frame, early, start_s, began)
        self.results.put(future)
        return future

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _post(
        self,
        number: int,
        frame: Frame,
        early: Future[_Reading] | None,
        start_s: float,
        began: float,
    ) -> Freeze:
        if early:
            scored, pictures = early.result()
        elif self._count - number < _MAX_BEHIND:
            scored, pictures = self._read(frame)
        else:
            scored, pictures = FrameResult(status=Status.FAILED, reason=_SKIPPED), {}
        scored = replace(scored, index=frame.index, time_s=frame.time_s)
        result = judge_lesion(f"freeze {number}", [scored], self._analyzer.bundle)
        self._board.post(Card(number=number, time_s=start_s, result=result, **pictures))
        latency_s = time.monotonic() - began
        return Freeze(number=number, time_s=start_s, result=result, latency_s=latency_s)

    def _read(self, frame: Frame) -> _Reading:
        try:
            rgb = frame.rgb()
            scored = self._analyzer.analyze_picture(rgb, um_per_px=self._um_per_px)
            scored = replace(scored, load_picture=rgb.copy)
            return scored, page_pictures(scored, rgb) if self._for_page else {}
        except Exception as error:
            return FrameResult(status=Status.FAILED, reason=why_failed(error)), {}

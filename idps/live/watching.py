"""Watch a source, and show or record what the model makes of each freeze."""

import os
import queue
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from idps.analysis import Analyzer
from idps.base import LocalServer
from idps.live.analysis_thread import AnalysisThread
from idps.live.capture_source import name_source
from idps.live.cards import Freeze
from idps.live.feed import Feed
from idps.live.live_page import Page
from idps.live.recorder import Recorder

_TICK_S = 0.05
_BROWSER_START_S = 10.0
_LAST_WORD_S = 2.0


@dataclass(frozen=True, kw_only=True)
class Watched:
    """What a watch saw.

    Attributes:
        freezes: Each freeze's result, without the picture and maps that `on_freeze` is given.
        frames: How many frames the source gave.
        dropped: How many of them the video lacks, because writing could not keep their pace.
    """

    freezes: tuple[Freeze, ...]
    frames: int
    dropped: int


def watch(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    analyzer: Analyzer | None = None,
    port: int = 0,
    browser: bool = False,
    source_options: Mapping[str, str] | None = None,
    on_page: Callable[[str], object] | None = None,
    on_freeze: Callable[[Freeze], object] | None = None,
    stop: threading.Event | None = None,
) -> Watched:
    """Analyse every freeze of a source, until it ends or `stop` is set.

    The callbacks run in the calling thread, and the picture does not wait for them. There is a
    page only with `browser` or `on_page`. A file is then played at its own pace; otherwise it is
    read as fast as it can be.

    Args:
        source: A video file, "device:0", "device:NAME" or a stream's address. A `Path` is always
            a file.
        out: A new .mp4 file for the annotated video.
        analyzer: By default the shipped model.
        port: The page's; 0 for a free one.
        browser: Open the page in the user's browser. A file waits up to ten seconds for it.
        source_options: FFmpeg's options for a device or stream.
        on_page: Given the page's address before the first frame is read.
        on_freeze: Given each freeze's result, in order.
        stop: Set it from any thread to end the watch.

    Raises:
        UsageError: The source is none of these, or the port is taken.
        InputError: The source cannot be opened, or was lost. The video so far is kept.
        OutputError: `out` exists already or cannot be written.
    """
    origin = name_source(source, source_options or {})
    analyzer, stop = analyzer or Analyzer(), stop or threading.Event()
    shown = browser or on_page is not None
    freezes: list[Freeze] = []

    def hand_over(freeze: Freeze) -> None:
        freezes.append(_light(freeze))
        if on_freeze:
            on_freeze(freeze)

    with ExitStack() as stack:
        recorder = None if out is None else Recorder(Path(out), analyzer.model)
        if recorder:
            stack.callback(recorder.close)
        feed = Feed(origin, shown=shown)
        analyst = AnalysisThread(analyzer, feed.board, for_page=shown, um_per_px=origin.um_per_px)
        stack.callback(analyst.close)
        analyst.warm_up()
        display = Page(feed.board, analyzer.model) if shown else None
        if display:
            server = stack.enter_context(LocalServer(display, port=port))
            stack.callback(_take_leave, display)
            if on_page:
                on_page(server.url)
            if browser:
                server.open_browser()
                # Or a file's first freezes would go unseen.
                display.opened.wait(0 if origin.live else _BROWSER_START_S)
        stack.callback(feed.close)
        feed.start(analyst, display, recorder)
        _follow(feed, analyst, recorder, hand_over, stop)
        # The last result gets its five seconds.
        while shown and feed.board.scene().card and not stop.wait(_TICK_S):
            pass
    if error := feed.error or (recorder and recorder.error):
        raise error
    dropped = recorder.dropped if recorder else 0
    return Watched(freezes=tuple(freezes), frames=feed.frames, dropped=dropped)


def _follow(
    feed: Feed,
    analyst: AnalysisThread,
    recorder: Recorder | None,
    hand_over: Callable[[Freeze], None],
    stop: threading.Event,
) -> None:
    """Hand over results until there will be no more, or the video cannot be written."""
    while not stop.is_set() and not (feed.ended.is_set() and analyst.results.empty()):
        if recorder and recorder.error:
            return
        try:
            future = analyst.results.get(timeout=_TICK_S)
        except queue.Empty:
            continue
        hand_over(future.result())


def _take_leave(page: Page) -> None:
    """Let the browser learn why the picture ends, before the server goes."""
    if page.opened.is_set():
        page.told.wait(_LAST_WORD_S)


def _light(freeze: Freeze) -> Freeze:
    """A picture is 6 MB, which a day's freezes must not add up."""
    frames = tuple(replace(f, load_evidence=None, load_picture=None) for f in freeze.result.frames)
    return replace(freeze, result=replace(freeze.result, frames=frames))

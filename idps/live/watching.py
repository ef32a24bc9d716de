"""Watch a source, and show or record the result of each freeze."""

import os
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from idps.analysis import Analyzer
from idps.base import LocalServer, language_code
from idps.live.capture_source import parse_source
from idps.live.cards import Freeze
from idps.live.display_state import Signal
from idps.live.feed import Feed
from idps.live.freeze_analysis import FreezeAnalysis
from idps.live.live_page import Page
from idps.live.recorder import Recorder

_TICK_S = 0.05
_BROWSER_START_S = 10.0
_LAST_REQUEST_S = 2.0


@dataclass(frozen=True, kw_only=True)
class Watched:
    """What a watch saw.

    Attributes:
        freezes: Each freeze's result, without the image and maps that `on_freeze` is given.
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
    language: str | None = None,
    on_page: Callable[[str], object] | None = None,
    on_freeze: Callable[[Freeze], object] | None = None,
    on_signal: Callable[[bool], object] | None = None,
    stop: threading.Event | None = None,
) -> Watched:
    """Analyse every freeze of a source, until a recording ends or `stop` is set.

    A device or live stream that is lost is opened again, for as long as the watch lasts.
    The callbacks run in the calling thread, and the video does not wait for them. There is a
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
        language: "en", "zh" or "ja". By default the page follows the browser, and the video is in
            English.
        on_page: Given the page's address before the first frame is read.
        on_freeze: Given each freeze's result when the freeze ends, in order.
        on_signal: Given False when the signal is lost, and True when it returns.
        stop: Set it from any thread to end the watch.

    Raises:
        UsageError: The source is none of these, or the port is taken.
        InputError: The source cannot be opened, or is a damaged recording. The video is kept.
        OutputError: `out` exists already or cannot be written.
    """
    language = language and language_code(language)
    capture = parse_source(source, source_options or {})
    analyzer, stop = analyzer or Analyzer(), stop or threading.Event()
    shown = browser or on_page is not None
    freezes: list[Freeze] = []

    def deliver_results() -> None:
        while not analysis.results.empty():
            freezes.append(_without_images(freeze := analysis.results.get().result()))
            if on_freeze:
                on_freeze(freeze)

    with ExitStack() as stack:
        recorder = None if out is None else Recorder(Path(out), analyzer.model, language or "en")
        if recorder:
            stack.callback(recorder.close)
        feed = Feed(capture, shown=shown)
        display = feed.display
        analysis = FreezeAnalysis(analyzer, display, for_page=shown, um_per_px=capture.um_per_px)
        stack.callback(analysis.close)
        analysis.warm_up()
        page = Page(display, analyzer.model, language) if shown else None
        if page:
            server = stack.enter_context(LocalServer(page.app, port=port))
            # The browser learns why the video ends, before the server stops.
            stack.callback(lambda: page.opened.is_set() and page.finished.wait(_LAST_REQUEST_S))
            if on_page:
                on_page(server.url)
            if browser:
                server.open_browser()
                # Otherwise a file's first freezes would not be seen.
                page.opened.wait(0 if capture.live else _BROWSER_START_S)
        feed.start(analysis, page, recorder)
        stack.callback(feed.close)
        had_signal = True
        while not (stop.is_set() or feed.ended.wait(_TICK_S) or (recorder and recorder.error)):
            deliver_results()
            if on_signal and had_signal != (display.snapshot().signal != Signal.STALLED):
                on_signal(had_signal := not had_signal)
        feed.stop()
        deliver_results()
        while shown and display.snapshot().card and not stop.wait(_TICK_S):
            pass  # The last result is shown for its five seconds.
    if error := feed.error or (recorder and recorder.error):
        raise error
    dropped = recorder.dropped if recorder else 0
    return Watched(freezes=tuple(freezes), frames=feed.frames, dropped=dropped)


def _without_images(freeze: Freeze) -> Freeze:
    """An image takes 6 MB, which is too much to keep for a day's freezes."""
    frames = tuple(replace(f, load_evidence=None, load_image=None) for f in freeze.result.frames)
    return replace(freeze, result=replace(freeze.result, frames=frames))

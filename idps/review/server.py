"""Start and end a review."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from classifiers import mucosa_colours
from idps.base import LocalServer
from idps.batch import Refresher
from idps.errors import UsageError
from idps.review.past_cases import PastCases
from idps.review.reading import ReadingRound
from idps.review.routes import Routes
from idps.review.session import ReviewSession
from idps.runs import absolute, load_run
from vessel import trace


@dataclass(frozen=True)
class Review:
    """A page that is being served.

    Attributes:
        url: Its address, with the token. Whoever has it, on this machine, can see and edit the run.
        unmatched: How many corrected frames the run no longer holds. Their corrections are kept.
        open_browser: Opens the page, and returns whether there was a browser to start.
        reading: In a reader study, whose round it is and how far it has got.
    """

    url: str
    unmatched: int
    open_browser: Callable[[], bool] = field(repr=False)
    reading: str | None = None


@contextmanager
def serve(
    out: str | os.PathLike[str],
    *,
    port: int = 0,
    past: str | os.PathLike[str] | None = None,
    blind: bool = False,
    show_ids: bool = False,
    reader: str | None = None,
    experience: str | None = None,
    assisted_first: bool | None = None,
    calls: str | os.PathLike[str] | None = None,
) -> Iterator[Review]:
    """Serve the review page of a run on 127.0.0.1, for the length of a `with` block.

    Each correction is saved as it is made. Tables and reports follow after a pause, and when the
    block ends in any way.

    Args:
        out: The folder that `score` wrote.
        port: By default a free one.
        past: The run that the model was fitted on, to show its most similar lesions.
        blind: Serve no result, to group and choose frames for a study.
        show_ids: Show the lesions' ids in a blind page, instead of numbers.
        reader: Hold this reader's next round of a reader study.
        experience: A new reader's group, such as "junior".
        assisted_first: A new reader's order of rounds; by default it is allocated at random.
        calls: The folder with the predictions.csv that readers see; by default that of the one
            fit of this run.

    Raises:
        UsageError: The folder holds no run, or one without vessels; the port is taken; or the
            model was not fitted on `past`; or the options do not go together.
        OutputError: The corrections are damaged or from a newer release; or, at the end, the
            tables cannot be written.
    """
    if reader is None and (experience or calls or assisted_first is not None):
        raise UsageError("--experience, --calls and --assisted-first need --reader.")
    if past and (blind or reader is not None):
        raise UsageError("--past shows pathology, so it cannot go with --blind or --reader.")
    if show_ids and (not blind or reader is not None):
        raise UsageError("--show-ids goes only with --blind, and never with --reader.")
    session = ReviewSession(load_run(out), blind=blind or reader is not None, shows_ids=show_ids)
    if reader is not None:
        reading = ReadingRound(
            session,
            reader,
            experience=experience,
            assisted_first=assisted_first,
            calls=absolute(calls)[0] if calls else None,
        )
        with LocalServer(reading.app, port=port) as server:
            yield Review(server.url, 0, server.open_browser, reading.summary)
        return
    # These load compiled code and build colour tables, which the first edit would wait for.
    trace(line := np.eye(9, dtype=bool))
    mucosa_colours(np.full((9, 9, 3), 99, np.uint8), ~line)
    earlier = PastCases(session.now.run, past)
    with (
        Refresher(session.now.run.out, behind=session.now.history.revision > 0) as refresher,
        LocalServer(Routes(session, refresher, earlier).app, port=port) as server,
    ):
        yield Review(server.url, session.now.unmatched, server.open_browser)

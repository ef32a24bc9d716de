"""Start and end a review."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from classifiers import mucosa_colours
from idps.base import LocalServer
from idps.batch import Refresher
from idps.review.past_cases import PastCases
from idps.review.routes import Routes
from idps.review.session import ReviewSession
from idps.runs import load_run
from vessel import trace


@dataclass(frozen=True)
class Review:
    """A page that is being served.

    Attributes:
        url: Its address, with the token. Whoever has it, on this machine, can see and edit the run.
        unmatched: How many corrected frames the run no longer holds. Their corrections are kept.
        open_browser: Opens the page, and returns whether there was a browser to start.
    """

    url: str
    unmatched: int
    open_browser: Callable[[], bool] = field(repr=False)


@contextmanager
def serve(
    out: str | os.PathLike[str], *, port: int = 0, past: str | os.PathLike[str] | None = None
) -> Iterator[Review]:
    """Serve the review page of a run on 127.0.0.1, for the length of a `with` block.

    Each correction is saved as it is made. Tables and reports follow after a pause, and when the
    block ends in any way.

    Args:
        out: The folder that `score` wrote.
        port: By default a free one.
        past: The run that the model was fitted on, to show its most similar lesions.

    Raises:
        UsageError: The folder holds no run, or one without vessels; the port is taken; or the
            model was not fitted on `past`.
        OutputError: The corrections are damaged or from a newer release; or, at the end, the
            tables cannot be written.
    """
    session = ReviewSession(load_run(out))
    # These load compiled code and build colour tables, which the first edit would wait for.
    trace(line := np.eye(9, dtype=bool))
    mucosa_colours(np.full((9, 9, 3), 99, np.uint8), ~line)
    earlier = PastCases(session.now.run, past)
    with (
        Refresher(session.now.run.out, behind=session.now.history.revision > 0) as refresher,
        LocalServer(Routes(session, refresher, earlier).app, port=port) as server,
    ):
        yield Review(server.url, session.now.unmatched, server.open_browser)

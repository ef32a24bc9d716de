"""Undo and redo for each browser tab, on the one history that they share."""

from idps.base import tr
from idps.corrections import StaleError, Step
from idps.errors import UsageError
from idps.review.session import ReviewSession


class TabHistory:
    """A tab undoes its own steps, and then those of closed tabs and of earlier reviews.

    A blind step is undone only in a blind page, and any other only in another.
    """

    def __init__(self, session: ReviewSession) -> None:
        self._session = session
        self._closed = {step.author for step in session.now.history.steps}

    def open(self, tab: str | None) -> None:
        self._closed.discard(tab)

    def close(self, tab: str | None) -> None:
        self._closed.add(tab)

    def next_steps(self, tab: str | None) -> list[Step | None]:
        """Return the step that the tab would undo, and the one that it would redo."""
        steps = self._session.now.history.steps
        return [None if at is None else steps[at] for at in self._positions(tab)]

    def undo(self, tab: str | None) -> Step | None:
        return self._move(self._positions(tab)[0])

    def redo(self, tab: str | None) -> Step | None:
        return self._move(self._positions(tab)[1])

    def _positions(self, tab: str | None) -> tuple[int | None, int | None]:
        history = self._session.now.history
        authors, blind = {tab, *self._closed}, self._session.blind
        usable = [
            n for n, s in enumerate(history.steps) if s.author in authors and s.blind == blind
        ]
        done = [at for at in usable if at < history.done]
        own = [at for at in done if history.steps[at].author == tab]
        return max(own or done, default=None), min(usable[len(done) :], default=None)

    def _move(self, position: int | None) -> Step | None:
        if position is None:
            return None
        history = self._session.now.history
        try:
            after = (history.undo if position < history.done else history.redo)(position)
        except StaleError as error:
            raise UsageError(tr("Another window has changed the same frames since.")) from error
        self._session.move_to(after)
        return history.steps[position]

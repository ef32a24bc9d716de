"""Bringing tables, masks and reports up to date while the user goes on correcting."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

from idps.base import Ask, Processes
from idps.batch import refresh
from idps.errors import IdpsError, OutputError

QUIET_S = 5.0

_RETRY_S = 20.0


class Refresher:
    """Refreshes a run once no change has come for `QUIET_S`, and at the end of a `with` block.

    The work is done by a process of low priority: a thread would hold edits up through the GIL.

    Args:
        out: The run's folder.
        behind: Whether an earlier review may have ended before it could refresh.

    Attributes:
        problem: Why the last attempt failed. It is tried again.
    """

    def __init__(self, out: Path, *, behind: bool) -> None:
        self.problem: str | None = None
        self._out, self._edited = out, False
        self._changes, self._refreshed = int(behind), 0
        self._signal, self._closing = threading.Condition(), False
        self._worker = Processes(1, _give_way, answer=lambda _: None)
        self._thread = threading.Thread(target=self._keep_up, daemon=True)

    @property
    def behind(self) -> bool:
        return self._changes > self._refreshed

    def note_change(self) -> None:
        with self._signal:
            self._changes, self._edited = self._changes + 1, True
            self._signal.notify()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._signal:
            self._closing = True
            self._signal.notify()
        with self._worker:
            self._thread.join()
        try:
            if self.behind:
                refresh(self._out)
        except OutputError as error:
            if self._edited:
                raise OutputError(
                    f"{error}\nYour corrections are saved, but the tables and reports lack some. "
                    "The next idps review or idps score of this folder brings them up to date."
                ) from error

    def _keep_up(self) -> None:
        while changes := self._wait_for_quiet():
            try:
                self._worker(_refresh, self._out)
                self._refreshed, self.problem = changes, None
            except (IdpsError, OSError) as error:
                self.problem = str(error)

    def _wait_for_quiet(self) -> int:
        """The number of changes so far, or 0 when the review is ending."""
        with self._signal:
            while not self._closing:
                spell = _RETRY_S if self.problem else QUIET_S
                if not self._signal.wait(spell if self.behind else None):
                    return self._changes
            return 0


def _give_way(_: Ask) -> None:
    with suppress(AttributeError, OSError):  # Windows has no `nice`.
        os.nice(10)


def _refresh(_: None, out: Path) -> None:
    refresh(out)

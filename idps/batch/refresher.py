"""Update reports, masks and tables in the background, while a run goes on changing."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

from idps.base import ParentCall, Processes
from idps.batch.updating import refresh
from idps.errors import IdpsError, OutputError

QUIET_S = 5.0

_RETRY_S = 20.0
_TABLES_WAIT = 3  # times as long


class Refresher:
    """Refreshes a run after a pause in the changes, and at the end of a `with` block.

    Reports and masks follow after `QUIET_S`. The tables, whose cost grows with the run, wait
    longer. The work is done by a process of low priority, since a thread would delay edits.

    Args:
        out: The run's folder.
        behind: Whether an earlier process may have ended before it could refresh.

    Attributes:
        problem: Why the last attempt failed. It is tried again.
    """

    def __init__(self, out: Path, *, behind: bool) -> None:
        self.problem: str | None = None
        self._out, self._edited = out, False
        self._changes, self._refreshed = int(behind), 0
        self._reported = 0  # the changes that reports and masks hold
        self._signal, self._closing = threading.Condition(), False
        self._worker = Processes(1, _lower_priority, answer=lambda _: None)
        self._thread = threading.Thread(target=self._run, daemon=True)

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

    def _run(self) -> None:
        while changes := self._wait_for_pause():
            try:
                tables = changes == self._reported
                self._worker(_refresh, self._out, tables)
                self._reported, self.problem = changes, None
                if tables:
                    self._refreshed = changes
            except (IdpsError, OSError) as error:
                self.problem = str(error)

    def _wait_for_pause(self) -> int:
        """The number of changes so far, or 0 when the block is ending."""
        with self._signal:
            while not self._closing:
                pause = QUIET_S * (_TABLES_WAIT if self._changes == self._reported else 1)
                pause = _RETRY_S if self.problem else pause
                if not self._signal.wait(pause if self.behind else None):
                    return self._changes
            return 0


def _lower_priority(_: ParentCall) -> None:
    with suppress(AttributeError, OSError):  # Windows has no `nice`.
        os.nice(10)


def _refresh(_: None, out: Path, tables: bool) -> None:
    refresh(out, tables=tables)

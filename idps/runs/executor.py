"""Run heavy jobs on the calling thread, or in worker processes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

from idps.analysis import Analyzer
from idps.base import ParentCall, Processes

_RUNTIMES = ("runtime", "classifier")
_USEFUL_THREADS = 3  # A frame holds the GIL for 22% of its time, so more mostly wait.
_FRAMES_PER_START = 35  # A process starts in the time of this many frames.


@dataclass(frozen=True)
class JobExecutor:
    """An analyzer, and the processes that hold copies of it, if any.

    `at_once` is set if they are on other machines, and says how many frames keep them busy.
    """

    analyzer: Analyzer
    processes: Callable[..., Any] | None = None
    at_once: int | None = None

    def __call__[Result](self, job: Callable[..., Result], *arguments: Any) -> Result:
        """The result of `job(analyzer, *arguments)`, for a module-level function."""
        if self.processes:
            return self.processes(job, *arguments)
        return job(self.analyzer, *arguments)


def processes_are_faster(workers: int, frames: int) -> bool:
    """Whether processes would finish before threads, although they must start first."""
    return frames * (1 / _USEFUL_THREADS - 1 / workers) > _FRAMES_PER_START


@contextmanager
def open_executor(analyzer: Analyzer, workers: int, *, processes: bool) -> Iterator[JobExecutor]:
    """A runtime that batches stays in this process, and runs the images of all the workers."""
    if not processes:
        yield JobExecutor(analyzer)
        return
    copied = copy(analyzer)
    kept = [name for name in _RUNTIMES if (each := getattr(analyzer, name)) and each.batches]
    for name in kept:
        delattr(copied, name)
    with Processes(workers, partial(_set_up, copied, kept), partial(_answer, analyzer)) as pool:
        yield JobExecutor(analyzer, pool)


def _set_up(copied: Analyzer, kept: list[str], ask: ParentCall) -> Analyzer:
    for name in kept:
        setattr(copied, name, lambda image, name=name: ask((name, image)))
    return copied


def _answer(analyzer: Analyzer, question: tuple[str, Any]) -> Any:
    name, image = question
    return getattr(analyzer, name)(image)

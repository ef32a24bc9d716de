"""A pool of worker processes, for jobs that the GIL would slow in threads.

Each is a fresh interpreter at the end of two pipes. Unlike with `multiprocessing`, the caller's
main module is never imported, one worker's death leaves the others working, and a worker ends
when its pipe closes, which it does however the parent ends.
"""

import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import LifoQueue
from typing import IO, Any, Self

from idps.base.startup import prepare_to_score
from idps.errors import DeviceError

ParentCall = Callable[[Any], Any]

MAX_PROCESSES = 64
_PIPE_BYTES = 2**18  # Linux only. Each pipeful that is read costs the parent a turn at the GIL.
_DONE, _RAISED, _ASKING = range(3)


class Processes:
    """Up to `count` processes, each started when first needed. Threads may call at once.

    Args:
        count: How many may run.
        initializer: Called once in each process, to make the first argument of its jobs. It gets a
            function through which they can call `answer` in this process.
        answer: Called on the thread whose job asks.
    """

    def __init__(
        self, count: int, initializer: Callable[[ParentCall], object], answer: ParentCall
    ) -> None:
        self._workers = [_Worker(initializer, answer) for _ in range(min(count, MAX_PROCESSES))]
        self._idle: LifoQueue[_Worker] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def __call__[Result](self, job: Callable[..., Result], *arguments: object) -> Result:
        """Run a module-level function in a worker, and return or raise what it does.

        Raises:
            ChildProcessError: The worker died, and so did a new one that was given the job.
            DeviceError: A worker cannot start.
        """
        worker = self._idle.get()
        try:
            with suppress(_DiedError):
                return worker.run(job, arguments)
            return worker.run(job, arguments)
        finally:
            self._idle.put(worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.stop()


class _DiedError(ChildProcessError):
    """A worker died. A job may raise the base class for other reasons."""


class _Worker:
    def __init__(self, initializer: Callable[[ParentCall], object], answer: ParentCall) -> None:
        self._initializer, self._answer = initializer, answer
        self._process: subprocess.Popen[bytes] | None = None

    def run[Result](self, job: Callable[..., Result], arguments: tuple[object, ...]) -> Result:
        if self._process is None:
            try:
                self._process = _spawn()
                self._exchange(self._initializer)
            except OSError as error:
                raise DeviceError(
                    f"A worker process could not start ({error}). --workers 2 needs none."
                ) from error
        return self._exchange((job, arguments))

    def stop(self) -> None:
        """A worker writes no results, so it has nothing to finish."""
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()

    def _exchange(self, message: object) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout
        try:
            kind, value = _send_and_wait(message, process.stdin, process.stdout)
            while kind == _ASKING:
                kind, value = _send_and_wait(self._answer(value), process.stdin, process.stdout)
        except BaseException:
            self.stop()
            raise
        if kind == _RAISED:
            raise value
        return value


def _spawn() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pipesize=_PIPE_BYTES,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        # Ctrl-C goes to the parent alone, which lets the running jobs finish.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _send_and_wait(message: object, out: IO[bytes], back: IO[bytes]) -> Any:
    try:
        pickle.dump(message, out, pickle.HIGHEST_PROTOCOL)
        out.flush()
        return pickle.load(back)
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        raise _DiedError("a worker process ended unexpectedly") from error


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not be read as a reply.

    def tell(kind: int, value: object) -> Any:
        try:
            return _send_and_wait((kind, value), replies, sys.stdin.buffer)
        except _DiedError:
            os._exit(0)

    prepare_to_score()
    try:
        initializer = pickle.load(sys.stdin.buffer)
    except (EOFError, pickle.UnpicklingError):
        return
    state = initializer(lambda question: tell(_ASKING, question))
    reply: tuple[int, object] = (_DONE, None)
    while True:
        job, arguments = tell(*reply)
        try:
            reply = (_DONE, job(state, *arguments))
        except Exception as error:
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
            reply = (_RAISED, error)


if __name__ == "__main__":
    _serve()

"""Spread a job over threads. Decoding, OpenCV, Numba and the network all release the GIL."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

import cv2

from idps.errors import UsageError

Progress = Callable[[str, int, int], None]
"""Called with the stage, the items done and their total, on the calling thread."""

MAX_WORKERS = 256
_QUEUED_PER_WORKER = 4


def count_workers(workers: int | None) -> int:
    """The number asked for, or one for each core that affinity and container quotas allow."""
    if workers is None:
        return min(cv2.getNumberOfCPUs(), MAX_WORKERS)
    if not 1 <= workers <= MAX_WORKERS:
        raise UsageError(f"The number of workers must be from 1 to {MAX_WORKERS}, not {workers}.")
    return workers


def map_in_threads[Item, Result](
    job: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Generator[Result]:
    """Like `map`, in order, taking only a few items ahead.

    After an error or Ctrl-C the running jobs finish and the rest never start.
    """
    workers = count_workers(workers)
    pool = ThreadPoolExecutor(workers, thread_name_prefix="idps")
    queued: deque[Future[Result]] = deque()
    try:
        for item in items:
            queued.append(pool.submit(job, item))
            if len(queued) >= _QUEUED_PER_WORKER * workers:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_stage[Item, Result](
    stage: str,
    job: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int,
    progress: Progress | None,
) -> Iterator[Result]:
    """Yield the job's result for each item, in order."""
    if progress and items:
        progress(stage, 0, len(items))
    with closing(map_in_threads(job, items, workers)) as results:
        for done, result in enumerate(results, 1):
            if progress:
                progress(stage, done, len(items))
            yield result

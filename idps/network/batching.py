"""Run together the images that arrive while a device is busy."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from numpy.typing import NDArray

from idps.errors import DeviceError


class Batcher[Output]:
    """Turns calls from many threads into batches of one shape, on one thread of its own.

    A batch is whatever is waiting when the device is free, so no image waits to fill one.

    Args:
        run: Gives an output for each image, or raises `MemoryError`.
        limit: The largest batch. It is halved permanently whenever memory runs out.
    """

    def __init__(self, run: Callable[[Sequence[NDArray]], Sequence[Output]], limit: int) -> None:
        self.limit, self._run = limit, run
        self._lock = threading.Lock()
        self._waiting: list[tuple[NDArray, Future[Output]]] = []
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="idps-batches")

    def __call__(self, image: NDArray) -> Output:
        future: Future[Output] = Future()
        with self._lock:
            self._waiting.append((image, future))
        self._thread.submit(self._drain)
        return future.result()

    def _drain(self) -> None:
        while batch := self._take():
            try:
                outputs = self._run([image for image, _ in batch])
                for (_, future), output in zip(batch, outputs, strict=True):
                    future.set_result(output)
            except MemoryError:
                self._shrink(batch)
            except BaseException as error:  # Whatever it is, no caller may be left waiting.
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)

    def _take(self) -> list[tuple[NDArray, Future[Output]]]:
        """The oldest image, and those of its shape."""
        with self._lock:
            waiting = self._waiting
            batch = [item for item in waiting if item[0].shape == waiting[0][0].shape][: self.limit]
            taken = {future for _, future in batch}
            self._waiting = [item for item in waiting if item[1] not in taken]
        return batch

    def _shrink(self, batch: list[tuple[NDArray, Future[Output]]]) -> None:
        if len(batch) == 1:
            batch[0][1].set_exception(
                DeviceError("The GPU has too little free memory for one frame. Use --device cpu.")
            )
            return
        # Batches are padded to a power of two, so only the next one down needs less.
        self.limit = padded_size(len(batch)) // 2
        with self._lock:
            self._waiting[:0] = batch


def padded_size(count: int) -> int:
    """The power of two that holds `count` images, so that there are few sizes to prepare."""
    return 1 << (count - 1).bit_length()

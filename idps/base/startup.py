"""Keep libraries from loading, or starting, what idps does not use."""

import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

_GLIBC_TRIM_THRESHOLD, _GLIBC_MMAP_THRESHOLD = -1, -3


@contextmanager
def hidden_modules(*names: str) -> Iterator[None]:
    """Make these top-level modules look uninstalled to the imports inside the block."""
    loaded = {name: sys.modules[name] for name in names if name in sys.modules}
    sys.modules.update(dict.fromkeys(names))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in names:
            del sys.modules[name]
        sys.modules.update(loaded)


def avoid_openmp_conflict() -> None:
    """On macOS, torch and LightGBM each load their own OpenMP, and two thread pools crash.

    OpenMP reads its variable once, so call this before either library loads.
    """
    if sys.platform == "darwin" and find_spec("torch"):
        os.environ.setdefault("OMP_NUM_THREADS", "1")


def one_thread_per_worker() -> None:
    """The workers fill the cores, so the libraries' own pools would only compete with them.

    This is for processes that idps owns. BLAS reads its variables when NumPy is first imported,
    so call it before that.
    """
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    import cv2

    cv2.setNumThreads(0)


def prepare_to_score() -> None:
    """Set up a process that idps owns and that will only score.

    LightGBM imports pandas and scikit-learn if it can, for 0.7 s and 70 MB. It predicts from
    arrays without them, but then takes no data frame for the life of the process.
    """
    _tune_memory()
    one_thread_per_worker()
    with hidden_modules(*{"pandas", "sklearn"} - sys.modules.keys()):
        import lightgbm  # noqa: F401


def _tune_memory() -> None:
    # Full collections, during imports and at exit, took a quarter of a short command.
    gc.set_threshold(700, 10, 100)
    atexit.register(gc.freeze)
    if sys.platform == "linux":
        # Keep freed arrays for the next frame: their page faults took 5% of its time.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_GLIBC_MMAP_THRESHOLD, 2**24)
        mallopt(_GLIBC_TRIM_THRESHOLD, 2**26)

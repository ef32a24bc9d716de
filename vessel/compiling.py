"""The one way in which loops over pixels are compiled.

Kernels are plain loops over arrays that the caller allocates, because every array expression or
allocation inside one adds to the wait on the very first run. A kernel cannot call another.
"""

import threading
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any

# NUMBA_CACHE_DIR, or else the user's cache folder. Numba would try the installation before that,
# and on Windows its test of a folder that cannot be written goes on for hours.
_CACHE_PLACES = "UserProvidedCacheLocator,UserWideCacheLocator"
_CONFIG_LOCK = threading.Lock()


def kernel(function: Callable[..., Any], **options: object) -> Callable[..., Any]:
    """Compile on first use. Numba loads only then, so commands that trace nothing start sooner."""
    compiled = cache(partial(compile_kernel, function, **options))

    @wraps(function)
    def call(*arguments: Any) -> Any:
        with _CONFIG_LOCK:
            ready = compiled()
        return ready(*arguments)

    return call


def compile_kernel(function: Callable[..., Any], **options: object) -> Callable[..., Any]:
    """Release the GIL, and cache on disk if the user has a folder for it."""
    import numba

    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options
    others = numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = others or _CACHE_PLACES
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Numba's way of saying that it has nowhere to write
        return numba.njit(**options)(function)
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = others

"""The one way in which loops over pixels are compiled.

Kernels are plain loops over arrays that the caller allocates, because every array expression or
allocation inside one adds to the wait on the very first run. A kernel calls only kernels of its
own file: Numba's cache does not notice a change in another.
"""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, without the GIL, and cache on disk if some folder is writable."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Numba's way of saying that it has nowhere to write
        return numba.njit(**options)(function)

"""Explain why a library is missing, or why its compiled code did not load."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from traceback import walk_tb

from idps.errors import DeviceError, MissingExtraError

_LIBRARIES = {
    "lightgbm": "LightGBM",
    "openvino": "OpenVINO",
    "numba": "Numba",
    "llvmlite": "Numba",
    "cv2": "OpenCV",
}
_RUNTIMES = {
    "win32": "the Microsoft Visual C++ Redistributable (x64)",
    "darwin": "OpenMP (brew install libomp)",
}


@contextmanager
def native_libraries() -> Iterator[None]:
    """Raise `DeviceError` if one of the libraries fails while it is imported. Also a decorator."""
    try:
        yield
    except Exception as error:  # LightGBM raises a bare Exception if its file is missing.
        importing = (f for f, _ in walk_tb(error.__traceback__) if f.f_code.co_name == "<module>")
        packages = (frame.f_globals.get("__name__", "").partition(".")[0] for frame in importing)
        package = next((name for name in packages if name in _LIBRARIES), None)
        if package is None:
            raise
        raise cannot_load(_LIBRARIES[package], error) from error


def cannot_load(library: str, error: Exception) -> DeviceError:
    """Return the error for a library whose import failed, with advice for this system."""
    runtime = _RUNTIMES.get(sys.platform, "the system library that is named, such as libgomp1")
    return DeviceError(
        f"{library} cannot be loaded: {str(error).strip() or repr(error)}\n"
        f"Install {runtime}. If that does not help, install {library} again."
    )


@contextmanager
def needs_extra(extra: str, job: str) -> Iterator[None]:
    """Wrap the imports that an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{job} needs the {extra} extra ({error.name} is missing). "
            f'In the idps source folder, run: pip install ".[{extra}]"'
        ) from error


needs_torch = partial(needs_extra, "torch")


def check_torch(job: str, *also: str) -> None:
    """Fail at once without the torch extra, and without the seconds that importing it takes."""
    with needs_torch(job):
        for name in ("torch", *also):
            if not find_spec(name):
                raise ModuleNotFoundError(name=name)

"""Keep pydicom's warnings and log records, which quote tags' values, from the user's logs.

`warnings.catch_warnings` is not safe across threads, and a plain filter would also silence the
host program's own use of pydicom. These filters act only on the thread that is inside
`without_pydicom_warnings`.
"""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

_QUIET = ContextVar("quiet", default=False)


class _MatchesWhileQuiet(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return _QUIET.get()


class _Unwanted(Warning, metaclass=_MatchesWhileQuiet):
    pass


@cache
def _filter_loggers() -> None:
    import pydicom.pixels  # noqa: F401 (makes the loggers; a parent's filter would not cover them)

    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] == "pydicom":
            logging.getLogger(name).addFilter(lambda _: not _QUIET.get())


@contextmanager
def without_pydicom_warnings() -> Iterator[None]:
    """Wrap every use of pydicom. It parses a value only when that is first asked for."""
    _filter_loggers()
    if not warnings.filters or warnings.filters[0][2] is not _Unwanted:
        warnings.simplefilter("ignore", _Unwanted)
    token = _QUIET.set(True)
    try:
        yield
    finally:
        _QUIET.reset(token)

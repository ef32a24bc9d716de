"""What to say of a file that could not be analysed."""

import logging

from idps.errors import IdpsError, InputError
from idps.results import FrameResult, ModelInfo, Status


def failed_frame(reason: str, model: ModelInfo, path: str | None = None) -> FrameResult:
    """A result that keeps its lesion from being called negative."""
    unknown = dict.fromkeys(feature.name for feature in model.features)
    return FrameResult(status=Status.FAILED, reason=reason, path=path, features=unknown)


def why_failed(error: Exception) -> str:
    """The reason to give for a file that raised this. What would fail every file is raised again.

    The text of an unforeseen error may hold a path, so it goes only to the "idps" logger.
    """
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, IdpsError):
        raise error
    if isinstance(error, MemoryError):
        return "there was not enough memory; try fewer workers"
    if isinstance(error, ChildProcessError):
        return "the worker process ended while analysing it; if memory is short, try fewer workers"
    logging.getLogger("idps").info("A file could not be analysed", exc_info=error)
    return f"a fault in idps ({type(error).__name__}) stopped the analysis of this file"

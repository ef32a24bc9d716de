"""Results and messages for files that could not be analysed."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from classifiers import RejectionReason
from idps.base import FILE_INDEX, is_output
from idps.core import FrameResult, ModelInfo, Status
from idps.errors import EmptyInputError, IdpsError, InputError
from idps.inputs import find_sources


def failed_frame(reason: str, model: ModelInfo, path: str | None = None) -> FrameResult:
    """Return a result that rules out a negative prediction for its lesion.

    `reason` is an error's text, or the code `RejectionReason.NOT_FOUND`.
    """
    unknown = dict.fromkeys(feature.name for feature in model.features)
    failed = partial(FrameResult, status=Status.FAILED, path=path, features=unknown)
    if reason == RejectionReason.NOT_FOUND:
        return failed(reason_code=reason)
    return failed(reason=reason)


def no_images_error(inputs: Sequence[Path]) -> EmptyInputError:
    """The error for inputs in which there is nothing to read, with what is there instead."""
    where = ", ".join(map(str, inputs)) or "the inputs, apart from those idps made"
    if documents := find_sources(inputs, skip=is_output, documents=True):
        instead = f"{documents[0].path.name} is a DICOM report or other document, with no image."
    elif any((path / FILE_INDEX).is_file() for path in inputs):
        instead = "These are the results of idps score. Name the folder of images or masks."
    else:
        instead = "idps reads common image and video formats, DICOM and ZIP."
    return EmptyInputError(f"There are no images in {where}. {instead}")


def failure_reason(error: Exception) -> str:
    """Return the reason for a file that raised this. An error that affects all files is raised.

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
    logging.getLogger("idps").error("A file could not be analysed", exc_info=error)
    return f"a fault in idps ({type(error).__name__}) stopped the analysis of this file"

"""What scoring and measuring share: the inputs of a job."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal

from idps.analysis import no_images_error
from idps.base import is_output
from idps.inputs import Source, absolute_path, find_sources

Inputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
GroupBy = Literal["folder", "file"]


def absolute(inputs: Inputs) -> list[Path]:
    given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    return [absolute_path(path) for path in given]


def find_images(
    inputs: Sequence[Path],
    group_by: GroupBy,
    *,
    documents: bool = False,
    leave_out: Callable[[Path], bool] = lambda _: False,
) -> list[Source]:
    """List the images and any DICOM `documents`, but for idps's own folders and `leave_out` files.

    Raises:
        UsageError: An input does not exist, or (`EmptyInputError`) there is no image.
    """
    sources = find_sources(inputs, group_by=group_by, skip=is_output, documents=documents)
    sources = [source for source in sources if not leave_out(source.path)]
    if all(source.header.kind == "document" for source in sources):
        raise no_images_error(inputs)
    return sources

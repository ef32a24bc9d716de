"""What scoring and measuring share: their inputs, and a job done for each with progress."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from idps.analysis import no_pictures
from idps.base import Item, Result, is_output, map_in_threads
from idps.inputs import Source, absolute_path, find_sources

Inputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
GroupBy = Literal["folder", "file"]
Progress = Callable[[str, int, int], None]
"""Told the stage, how many of its items are done and how many there are, on the calling thread."""


def absolute(inputs: Inputs) -> list[Path]:
    given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    return [absolute_path(path) for path in given]


def find_pictures(
    inputs: Sequence[Path], group_by: GroupBy, *, documents: bool = False
) -> list[Source]:
    """The pictures in the inputs, without those that idps made, and any DICOM `documents` too.

    Raises:
        UsageError: An input does not exist, or there is no picture at all.
    """
    sources = find_sources(inputs, group_by=group_by, skip=is_output, documents=documents)
    if all(source.header.kind == "document" for source in sources):
        raise no_pictures(inputs)
    return sources


def run_stage(
    stage: str,
    job: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int,
    progress: Progress | None,
) -> Iterator[Result]:
    """The job's result for each item, in order."""
    if progress and items:
        progress(stage, 0, len(items))
    with closing(map_in_threads(job, items, workers)) as results:
        for done, result in enumerate(results, 1):
            if progress:
                progress(stage, done, len(items))
            yield result

"""Analyse the files whose frames are missing from the store."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray

from idps.analysis import Analyzer, failure_reason, score_recording
from idps.base import Progress, run_stage
from idps.core import FrameResult
from idps.errors import InputError
from idps.inputs import Shot, content_hash, file_hash, read_original
from idps.runs import records
from idps.runs.entry import Entry
from idps.runs.executor import JobExecutor
from idps.runs.store import Encoded, Store


def analyse_missing(
    entries: Sequence[Entry],
    store: Store,
    executor: JobExecutor,
    workers: int,
    progress: Progress | None,
) -> tuple[Entry, ...]:
    """Return the entries with their hashes, or with the reasons why they failed.

    An entry from an earlier command still has its hash, and needs no file if it has its records.
    """
    workers = executor.at_once or workers

    def advance(seconds: float, total: float | None) -> None:
        if progress:
            progress("Video", int(seconds), int(max(total or 0, seconds) + 1))

    def analyse(entry: Entry) -> Entry:
        if entry.error:
            return entry
        try:
            if not (entry.sha256 and store.has(entry)):
                path = Path(entry.file)
                content = b"" if entry.is_multi_frame else read_original(path)
                sha256 = file_hash(path) if entry.is_multi_frame else content_hash(content)
                if entry.sha256 not in (None, sha256):  # It may be another patient's now.
                    raise InputError(
                        "the file has changed since it was listed; give it as an input again"
                    )
                entry = replace(entry, sha256=sha256)
                if not entry.is_multi_frame:
                    store.frame(entry, 0, partial(executor, _analyze_file, content))
                elif not store.has(entry, unfailed=True):
                    _analyse_recording(entry, store, executor, workers, advance)
        except Exception as error:
            return replace(entry, failure=failure_reason(error))
        return replace(entry, failure=None) if entry.failure else entry

    # A recording's frames are spread over the workers, so recordings are taken one at a time.
    stills = [entry for entry in entries if not entry.is_multi_frame]
    done = iter(list(run_stage("Frames", analyse, stills, workers, progress)))
    return tuple(analyse(entry) if entry.is_multi_frame else next(done) for entry in entries)


def _analyse_recording(
    entry: Entry,
    store: Store,
    executor: JobExecutor,
    workers: int,
    advance: Callable[[float, float | None], None],
) -> None:
    def analyze(shot: Shot, um_per_px: float | None) -> FrameResult:
        make = partial(executor, _analyze_image, shot.picture, um_per_px)
        return cast(FrameResult, store.frame(entry, shot.index, make))

    advance(0, None)
    frames = score_recording(
        Path(entry.file),
        analyze,
        store.model,
        every_frame=entry.every_frame,
        workers=workers,
        progress=advance,
    )
    store.save_scan(entry, frames)


def _analyze_file(analyzer: Analyzer, content: bytes) -> Encoded:
    return records.encode(analyzer.analyze_frame(content))


def _analyze_image(analyzer: Analyzer, rgb: NDArray[np.uint8], um_per_px: float | None) -> Encoded:
    return records.encode(analyzer.analyze_rgb(rgb, um_per_px=um_per_px))

"""A run's files → their frames' results: from the store, or analysed where it has none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from idps.analysis import Analyzer, failed_frame, scan, why_failed
from idps.core import FrameResult, Status
from idps.inputs import Original, Recording, Shot, content_hash, file_hash, probe, read_original
from idps.runs import records
from idps.runs.executor import JobExecutor
from idps.runs.file_index import Entry
from idps.runs.grouping import Row
from idps.runs.jobs import Progress, run_stage
from idps.runs.store import Encoded, Record, Store

_NOT_STORED = "its stored result is gone or damaged; score the run again"

_Gathered = tuple[Entry, list[FrameResult]]


def score_entries(
    entries: Sequence[Entry],
    store: Store,
    executor: JobExecutor,
    workers: int,
    progress: Progress | None,
) -> list[_Gathered]:
    """Each entry with its hash and its frames.

    An entry from an earlier command still has its hash, and needs no file if it has its records.
    """
    stills = [entry for entry in entries if not entry.several]
    done = iter(
        list(run_stage("Frames", partial(_still, store, executor), stills, workers, progress))
    )
    return [
        _recording(store, executor, workers, progress, entry) if entry.several else next(done)
        for entry in entries
    ]


def stored_entries(entries: Sequence[Entry], store: Store) -> list[_Gathered]:
    """The same from the store alone."""
    return [
        (entry, _stored(store, entry) or [failed_frame(entry.why or _NOT_STORED, store.model)])
        for entry in entries
    ]


def as_rows(gathered: Sequence[_Gathered]) -> Iterator[Row]:
    """Each frame with its file, that file's own scale, and the way to its picture."""
    for entry, frames in gathered:
        scale = entry.scale
        for frame in frames:
            record, original = frame.load_evidence, None
            if scale and isinstance(record, Record):
                record = replace(record, scaled=True, scale=scale)
            if entry.sha256 and frame.status != Status.FAILED:
                place = (frame.index, frame.time_s) if entry.several else None
                original = Original(entry.file, entry.sha256, place)
            changes = {"path": entry.file, "sha256": entry.sha256, "load_evidence": record}
            yield entry, replace(frame, load_picture=original, **changes)  # type: ignore[arg-type]


def _stored(store: Store, entry: Entry) -> list[FrameResult] | None:
    if not entry.sha256:
        return None
    if entry.several:
        return store.find_scan(entry.sha256, entry.every_frame)
    frame = store.find(entry.sha256)
    return [frame] if frame else None


def _still(store: Store, executor: JobExecutor, entry: Entry) -> _Gathered:
    if entry.error:
        return entry, [failed_frame(entry.error, store.model)]
    sha256 = entry.sha256
    try:
        if not (frames := _stored(store, entry)):
            content = read_original(Path(entry.file))
            sha256 = content_hash(content)
            if entry.sha256 not in (None, sha256):
                return _changed(entry, store)
            frames = [store.score(partial(executor, _analyze_file, content), sha256)]
    except Exception as error:
        reason = why_failed(error)
        return replace(entry, sha256=sha256, failure=reason), [failed_frame(reason, store.model)]
    return replace(entry, sha256=sha256, failure=None), frames


def _recording(
    store: Store, executor: JobExecutor, workers: int, progress: Progress | None, entry: Entry
) -> _Gathered:
    if frames := _stored(store, entry):
        return replace(entry, failure=None), frames
    path = Path(entry.file)

    def advance(seconds: float, total: float | None) -> None:
        if progress:
            progress("Video", int(seconds), int(max(total or 0, seconds) + 1))

    try:
        advance(0, None)
        sha256 = file_hash(path)
        if entry.sha256 not in (None, sha256):
            return _changed(entry, store)
        frames = store.find_scan(sha256, entry.every_frame)
        if not frames or any(frame.status == Status.FAILED for frame in frames):
            um_per_px = probe(path).um_per_px

            def analyze(shot: Shot) -> FrameResult:
                make = partial(executor, _analyze_picture, shot.picture, um_per_px)
                return store.score(make, sha256, shot.index)

            frames = scan(
                Recording(path), analyze, store.model, entry.every_frame, workers, advance
            )
            if file_hash(path) != sha256:
                return _changed(entry, store)
            store.save_scan(sha256, entry.every_frame, frames)
    except Exception as error:
        reason = why_failed(error)
        return replace(entry, failure=reason), [failed_frame(reason, store.model)]
    return replace(entry, sha256=sha256, failure=None), frames


def _changed(entry: Entry, store: Store) -> _Gathered:
    """The new content may be another patient's, so it does not inherit the entry's lesion."""
    reason = "the file has changed since it was listed; give it as an input again"
    return replace(entry, failure=reason), [failed_frame(reason, store.model)]


def _analyze_file(analyzer: Analyzer, content: bytes) -> Encoded:
    return records.encode(analyzer.analyze_frame(content))


def _analyze_picture(
    analyzer: Analyzer, picture: NDArray[np.uint8], um_per_px: float | None
) -> Encoded:
    return records.encode(analyzer.analyze_picture(picture, um_per_px=um_per_px))

"""Stored frames and their corrections → a run, with a prediction for each lesion."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from idps.analysis import Analyzer, correction_applies, failed_frame, with_scale
from idps.core import FrameResult
from idps.corrections import Correction, History
from idps.errors import InputError
from idps.runs import records
from idps.runs.correction_tracking import track_corrections
from idps.runs.entry import Entry
from idps.runs.file_index import FileIndex
from idps.runs.folder import read_salt
from idps.runs.grouping import Aliases, group_rows
from idps.runs.run import Run
from idps.runs.store import Store


def predict_lesions(index: FileIndex, store: Store, history: History, *, writable: bool) -> Run:
    """Correct, group and predict. Corrected frames are added to the store if it is `writable`."""
    corrections, salt = history.corrections, read_salt(store.out)
    analyzer = cache(partial(store.recipe.analyzer, store.bundle))
    correct = partial(_corrected, store, analyzer, writable)
    rows = [
        (entry, correct(entry, frame, corrections.frames.get(frame.key or "")))
        for entry in index.entries
        for frame in store.frames(entry)
    ]
    aliases, moved = Aliases(index.aliases), corrections.lesions_among(index.entries)
    groups = group_rows(
        rows, moved, aliases, salt, anonymized=index.anonymized, show_ids=index.show_ids
    )
    run = Run(
        out=store.out,
        bundle=store.bundle,
        recipe=store.recipe,
        file_index=replace(track_corrections(index, store, history), aliases=aliases.known),
        groups={group.id: group for group in groups},
        corrections=corrections,
        salt=salt,
        fresh=store.fresh,
    )
    return replace(run, lesions=tuple(map(run.predict, groups)))


def apply_correction(
    analyzer: Analyzer,
    entry: Entry,
    frame: FrameResult,
    correction: Correction,
    *,
    image: NDArray[np.uint8] | None = None,
) -> FrameResult:
    """Return the corrected frame, at its file's scale unless the correction gives one.

    Raises:
        InputError: The image is needed, was not given, and is gone or has changed.
    """
    after = analyzer.correct_frame(frame, correction, image=image)
    return with_scale(after, entry.scale) if entry.scale and not correction.um_per_px else after


def failed_correction(frame: FrameResult, correction: Correction, error: InputError) -> FrameResult:
    """Return the frame as failed, since a correction must never be ignored."""
    assert frame.model
    failed = failed_frame(f"its corrections cannot be applied: {error}", frame.model)
    return frame.corrected_to(failed, correction.describe())


def _corrected(
    store: Store,
    analyzer: Callable[[], Analyzer],
    writable: bool,
    entry: Entry,
    frame: FrameResult,
    correction: Correction | None,
) -> FrameResult:
    if not (correction and correction_applies(correction, frame)):
        return frame

    def apply() -> FrameResult:
        return apply_correction(analyzer(), entry, frame, correction)

    make = (lambda: records.encode(apply())) if writable else None
    try:
        stored = store.frame(entry, frame.index, make, f"{correction.fingerprint} {entry.scale}")
        return frame.corrected_to(stored, correction.describe()) if stored else apply()
    except InputError as error:
        return failed_correction(frame, correction, error)

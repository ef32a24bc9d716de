"""Frames' results, with what people said of them → a run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from idps.analysis import Analyzer, affects, failed_frame, rescaled
from idps.core import FrameResult
from idps.corrections import Correction, Corrections
from idps.errors import InputError
from idps.runs import records
from idps.runs.collection import as_rows
from idps.runs.file_index import Entry, FileIndex
from idps.runs.grouping import group_rows
from idps.runs.pseudonyms import Aliases
from idps.runs.run import Run
from idps.runs.store import Store


def assemble(
    gathered: Sequence[tuple[Entry, list[FrameResult]]],
    file_index: FileIndex,
    store: Store,
    corrections: Corrections,
    salt: str,
    *,
    writable: bool,
) -> Run:
    """Apply the corrections and group the frames. Only if `writable` does the store change."""
    analyzer = cache(partial(store.recipe.analyzer, store.bundle))
    correct = partial(_corrected, store, analyzer, writable)
    rows = (
        (entry, correct(entry, frame, said) if said else frame)
        for entry, frame in as_rows(gathered)
        for said in [corrections.frames.get(frame.key or "")]
    )
    aliases = Aliases(file_index.aliases)
    entries = tuple(entry for entry, _ in gathered)
    moved = corrections.lesions_among(entries)
    groups = group_rows(rows, moved, aliases, salt, anonymized=file_index.anonymized)
    return Run(
        out=store.out,
        bundle=store.bundle,
        recipe=store.recipe,
        file_index=replace(file_index, entries=entries, aliases=aliases.known, recipe=store.recipe),
        groups={group.id: group for group in groups},
        corrections=corrections,
        secret=salt,
        fresh=store.fresh,
    )


def _corrected(
    store: Store,
    analyzer: Callable[[], Analyzer],
    writable: bool,
    entry: Entry,
    frame: FrameResult,
    correction: Correction,
) -> FrameResult:
    if not (frame.sha256 and affects(correction, frame)):
        return frame

    def compute() -> FrameResult:
        after = analyzer().correct_frame(frame, correction)
        return rescaled(after, entry.scale) if entry.scale and not correction.um_per_px else after

    address = (frame.sha256, frame.index, f"{correction.fingerprint} {entry.scale}")
    try:
        if writable:
            after = store.score(lambda: records.encode(compute()), *address)
        else:
            after = store.find(*address) or compute()
    except InputError as error:
        after = failed_frame(f"its corrections cannot be applied: {error}", store.model)
    return frame.corrected_to(after, correction.describe())

"""Results that a command is about to drop and could not make again → a run of their own.

A path says nothing of why its pictures went: a frame was deleted on purpose, a finished case was
moved away, or another card is in the drive. So the tables follow the files, and nothing is lost.
"""

import shutil
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from idps.base import EARLIER, FILE_INDEX, MASKS, RECORDS, write_atomically
from idps.batch.outputs import open_run, publish
from idps.core import Status
from idps.corrections import FILE as CORRECTIONS_FILE
from idps.corrections import home_of
from idps.errors import OutputError
from idps.exports import copy_exports
from idps.runs import (
    HEADER,
    FileIndex,
    Folder,
    Group,
    Run,
    fingerprint,
    model_of,
    read_run,
    report_subject,
)

_DRAFT = ".idps-unfinished"


def retire(before: FileIndex, run: Run, folder: Folder, workers: int) -> Run:
    """Save the lesions of `before` that lose a picture's result in `run`, and note it in `run`.

    Raises:
        OutputError: They cannot be saved. The output folder is then as it was.
    """
    draft = run.out / EARLIER / _DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    if not (lost := before.hashes(read=True) - run.file_index.hashes(read=True)):
        return run
    recipe = before.recipe or run.recipe
    bundle = run.bundle if recipe.model == run.recipe.model else model_of(run.out, recipe)
    old, _ = read_run(run.out, replace(before, recipe=recipe), bundle, writable=False)
    lost &= {frame.sha256 for frame in old.frames if frame.status != Status.FAILED}
    if not lost:
        return run
    groups = _with_their_kin(old, lost)
    said = [(g.id, old.stamp(g.id), [dict(e.subject) for e, _ in g.rows]) for g in groups]
    mark = fingerprint(run.secret, said)[:8]
    try:
        # It is there already if a command was stopped just after saving it.
        if not (place := next((run.out / EARLIER).glob(f"*-{mark}"), None)):
            scored = datetime.fromtimestamp((run.out / FILE_INDEX).stat().st_mtime).astimezone()
            place = run.out / EARLIER / f"{scored:%Y-%m-%d-%H%M}-{mark}"
            _save(old, groups, folder, draft, workers)
            draft.rename(place)
    except OSError as error:
        raise OutputError(
            f"Cannot save earlier results in {run.out / EARLIER}: {error.strerror}."
        ) from error
    return replace(run, dropped=len(lost), earlier=place)


def _with_their_kin(run: Run, lost: set[str]) -> list[Group]:
    """Lesions that share a file, or were split from one, get their ids and calls only together."""
    names: dict[str, set[str]] = {}
    bearers: dict[str, list[str]] = defaultdict(list)
    moves = run.corrections.lesions_among(run.file_index.entries)
    for group in run.groups.values():
        names[group.id] = {group.real_id}
        for entry, frame in group.rows:
            names[group.id] |= {home_of(entry), moves.get(frame.key or "", group.real_id)}
        for name in names[group.id]:
            bearers[name].append(group.id)
    due = [g.id for g in run.groups.values() if any(e.sha256 in lost for e, _ in g.rows)]
    chosen = set()
    while due:
        chosen.add(id_ := due.pop())
        due += [other for name in names[id_] for other in bearers.pop(name, ())]
    return [group for group in run.groups.values() if group.id in chosen]


def _save(old: Run, groups: list[Group], source: Folder, path: Path, workers: int) -> None:
    """With the same secret, so that its codes and UIDs stay as they were."""
    held = {entry for group in groups for entry, _ in group.rows}
    file_index = replace(
        old.file_index, entries=tuple(e for e in old.file_index.entries if e in held)
    )
    starts = {sha256[:32] for sha256 in file_index.hashes()}
    records = [file for file in (old.out / RECORDS).iterdir() if file.name[:32] in starts]
    for file in (old.out / HEADER, *records, old.out / CORRECTIONS_FILE):
        if file.exists():
            write_atomically(path / file.relative_to(old.out), file.read_bytes())
    with open_run(path) as folder:
        source.copy_to(folder, map(report_subject, groups))
        run, store = read_run(path, file_index, old.bundle, writable=True)
        masks = source.has_any(MASKS)
        publish(run, folder, store, masks=masks, reports=False, workers=workers, progress=None)
    copy_exports(old, run)

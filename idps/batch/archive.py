"""Copy to `earlier` what a command is about to replace and could not make again."""

import shutil
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from idps.base import (
    EARLIER,
    EXPORTS,
    FILE_INDEX,
    HEADER,
    MASKS,
    RECORDS,
    REPORTS,
    STORE,
    VERSIONS,
    WRITTEN,
    Ledger,
    file_error,
    retrying,
    write_atomically,
)
from idps.batch.cohort_tables import open_run, save_tables
from idps.batch.outputs import save_lesions
from idps.core import Status
from idps.corrections import FILE as CORRECTIONS_FILE
from idps.corrections import History
from idps.runs import (
    DATABASE,
    FileIndex,
    Folder,
    Run,
    Store,
    fingerprint,
    home_key,
    open_store,
    predict_lesions,
    related_homes,
    report_subject,
    track_corrections,
    unlabelled_exports,
)

_DRAFT = ".idps-unfinished"
_KEPT_TABLES = ("lesions.csv", "lesions.xlsx", "frames.csv", "run.json")


def keep_earlier(before: FileIndex, run: Run, folder: Folder) -> Run:
    """Save what `run` would destroy of `before`, and return it with a note of where.

    Raises:
        OutputError: It cannot be saved. The output folder is then as it was.
    """
    if not before.recipe:
        return run
    run = _keep_lesions(before, run, folder)
    was_lost = {key for key, each in before.corrected.items() if each.lost}
    lost = [each for k, each in run.file_index.corrected.items() if each.lost and k not in was_lost]
    rescored = before.recipe.digest != run.recipe.digest
    if not (rescored or lost):
        return run

    def copy(draft: Path) -> None:
        labels = tuple(run.label_prefix(home_key(id_)) for each in lost for id_ in each.lesions)
        files = (line.name for line in folder if line.result_label.startswith(labels))
        _copy(run.out, draft, [*_KEPT_TABLES, *(f for f in files if f.startswith(REPORTS))])
        for line in Ledger(run.out / EXPORTS, WRITTEN):  # They may not have been sent yet.
            if rescored or not line.result_label or line.result_label.startswith(labels):
                _copy(run.out / EXPORTS, draft / EXPORTS, [line.name])

    written = [line.sha256 for line in folder if line.name in _KEPT_TABLES[:1]]
    place = _save(run, [before.recipe.digest, written, lost], copy)
    change = "Some corrections are lost"
    if before.recipe.model != run.recipe.model:
        change = f"The run was scored again with a new model, {run.model.name} {run.model.version}"
    elif rescored:
        change = "The run was scored again, with other settings or by a new release"
    return replace(run, notes=(*run.notes, f"{change}. The earlier tables are kept in {place}"))


def _keep_lesions(before: FileIndex, run: Run, folder: Folder) -> Run:
    """Make a run of the lesions that lose an image's result.

    A path does not say why its images went: a frame was deleted on purpose, a finished case was
    moved away, or another card is in the drive. So the tables follow the files.
    """
    if not (lost := before.hashes(read=True) - run.file_index.hashes(read=True)):
        return run
    store, history = open_store(run.out, before), History.load(run.out)
    before = track_corrections(before, store, history)
    homes = related_homes(
        (home_key(entry) for entry in before.entries if entry.sha256 in lost),
        (set(map(home_key, each.lesions)) for each in before.corrected.values()),
    )
    entries = tuple(entry for entry in before.entries if home_key(entry) in homes)
    part = replace(before, entries=entries, part=None, behind=frozenset())
    old = predict_lesions(part, store, history, writable=False)
    lost &= {frame.sha256 for frame in old.frames if frame.status != Status.FAILED}
    if not lost:
        return run

    def copy(draft: Path) -> None:
        """With the same secret, so that its codes and UIDs stay as they were."""
        starts = {sha256[:32] for sha256 in part.hashes()}
        records = [f for f in (run.out / RECORDS).iterdir() if f.name[:32] in starts]
        files = [*records, *(run.out / STORE).glob("*.json"), *(run.out / VERSIONS).glob("*.json")]
        names = {file.relative_to(run.out).as_posix() for file in files} - {FILE_INDEX}
        _copy(run.out, draft, [*names, CORRECTIONS_FILE])
        _copy_exports(old, draft / EXPORTS)
        with open_run(draft) as own:
            folder.copy_to(own, map(report_subject, old.groups.values()))
            (copied := Store(draft, store.recipe, store.bundle)).save_model()
            kept = predict_lesions(part, copied, history, writable=True)
            masks = folder.has_any(MASKS)
            problems = save_lesions(kept, FileIndex(), own, masks=masks, reports=False, workers=1)
            save_tables(kept, own, problems)
            problems.report()

    place = _save(run, list(map(old.result_label, old.lesions)), copy)
    return replace(run, dropped=len(lost), earlier=place)


def _copy_exports(run: Run, to: Path) -> None:
    source, old = Ledger(run.out / EXPORTS, WRITTEN), unlabelled_exports(run.out)
    results = {run.result_label(lesion).split()[1] for lesion in run.lesions}
    if subjects := [
        f.subject for f in source if old.get(f, f.result_label.partition(" ")[2]) in results
    ]:
        _copy(source.path, to, [HEADER])
        source.copy_to(Ledger(to, WRITTEN), subjects)


def _copy(source: Path, to: Path, names: Collection[str]) -> None:
    for name in names:
        if (source / name).is_file():
            write_atomically(to / name, (source / name).read_bytes())


def _save(run: Run, content: object, fill: Callable[[Path], None]) -> Path:
    """Fill a new folder in `earlier`, unless a stopped command has already saved this `content`."""
    parent, mark = run.out / EARLIER, fingerprint(run.salt, content)[:8]
    if place := next(parent.glob(f"*-{mark}"), None):
        return place
    try:
        index = run.out / (DATABASE if run.file_index.in_database else FILE_INDEX)
        scored = index.stat().st_mtime
        place = parent / f"{datetime.fromtimestamp(scored).astimezone():%Y-%m-%d-%H%M}-{mark}"
        shutil.rmtree(draft := parent / _DRAFT, ignore_errors=True)
        draft.mkdir(parents=True)
        fill(draft)
        retrying(lambda: draft.rename(place))
    except OSError as error:
        raise file_error("save earlier results in", parent / _DRAFT, error) from error
    return place

"""Change some lesions of a run, at a cost that does not depend on the others.

Each step locks the folder only while it saves, so that a service, a review and other commands can
work on it at once. The cohort's tables are a step of their own.
"""

import os
from dataclasses import replace
from pathlib import Path

from idps.analysis import Analyzer
from idps.base import MASKS, REPORTS, Progress, count_workers, language_code
from idps.batch.archive import keep_earlier
from idps.batch.cohort_tables import open_run, save_tables
from idps.batch.outputs import Problems, save_lesions
from idps.batch.scoring import predict_run
from idps.corrections import History
from idps.errors import UsageError
from idps.runs import (
    Entry,
    FileIndex,
    JobExecutor,
    Run,
    ScoringRecipe,
    Store,
    absolute,
    analyse_missing,
    check_is_run,
    entries_for,
    find_images,
    load_related,
    merge_lesion,
    open_store,
    predict_lesions,
    read_salt,
)


def prepare_run(out: Path, analyzer: Analyzer) -> FileIndex:
    """Make the output folder if it is new, and return its index without the files.

    Raises:
        UsageError: The run has another model or other settings.
        OutputError: The folder cannot be used.
    """
    with open_run(out, writes="lesions"):
        index = FileIndex.load(out, ())
    _check_recipe(out, index, ScoringRecipe.of(analyzer))
    return index


def analyse_ahead(
    out: Path, files: list[Path], executor: JobExecutor, workers: int
) -> tuple[Store, tuple[Entry, ...]]:
    """Store the frames of these files, and return their entries. No result changes."""
    store = Store(out, ScoringRecipe.of(executor.analyzer), executor.analyzer.bundle)
    found = entries_for(find_images(files, "folder"), read_salt(out))
    return store, analyse_missing(found, store, executor, workers, None)


def add_lesion(
    out: Path,
    lesion: str,
    files: list[Path],
    executor: JobExecutor,
    *,
    workers: int = 1,
    reports: bool = True,
    language: str | None = None,
    incomplete: bool = False,
    from_path: bool = False,
) -> Run:
    """Add files to a lesion, predict it, write its report, and return that part of the run.

    The lesion's earlier files stay, even if they are gone. The same call again changes nothing.
    `out` has been through `prepare_run`. See `merge_lesion` for `incomplete` and `from_path`.

    Raises:
        EmptyInputError: There is no image.
        UsageError: The run has another model or other settings.
        OutputError: A file cannot be written, or (`BusyError`) the folder stayed locked.
    """
    store, found = analyse_ahead(out, files, executor, workers)
    with open_run(out, tables=(), writes="lesions") as folder:
        history = History.load(out)
        before = load_related(out, history, [lesion])
        _check_recipe(out, before, store.recipe)
        entries = merge_lesion(
            before.entries, found, lesion, incomplete=incomplete, from_path=from_path
        )
        shown = replace(before, language=language_code(language or before.language))
        run = keep_earlier(before, predict_run(shown, entries, store, history), folder)
        masks = folder.has_any(MASKS)
        save_lesions(run, before, folder, masks=masks, reports=reports, workers=workers).report()
    return run


def refresh(
    out: str | os.PathLike[str], progress: Progress | None = None, *, tables: bool = True
) -> Run:
    """Rewrite the reports and masks of the lesions whose corrections changed, then the `tables`.

    Returns:
        The whole run or, without `tables`, the part that changed.

    Raises:
        OutputError: Another idps kept the folder locked, or a file cannot be written.
    """
    (out,), problems = absolute(out), Problems()
    check_is_run(out)
    with open_run(out, tables=(), writes="lesions") as folder:
        history = History.load(out)
        before = load_related(out, history, None)
        run = predict_lesions(before, open_store(out, before), history, writable=True)
        if before.part != frozenset():
            run = keep_earlier(before, run, folder)
            wanted = {"masks": folder.has_any(MASKS), "reports": folder.has_any(REPORTS)}
            problems = save_lesions(
                run, before, folder, **wanted, workers=count_workers(None), progress=progress
            )
    if tables:
        with open_run(out, writes="tables") as folder:
            index = FileIndex.load(out)
            whole = predict_lesions(index, open_store(out, index), History.load(out), writable=True)
            run = replace(whole, notes=run.notes)
            save_tables(run, folder, problems, progress=progress)
    problems.report()
    return run


def _check_recipe(out: Path, index: FileIndex, recipe: ScoringRecipe) -> None:
    if index.recipe and index.recipe.digest != recipe.digest:
        raise UsageError(
            f"{out} was scored with another model, settings or release. Run idps score -o on "
            "it with the new ones first, or choose another folder."
        )

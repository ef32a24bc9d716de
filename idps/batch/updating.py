"""Change some lesions of a run, at a cost that does not depend on the others.

Each step locks the folder only while it saves, so that a service, a review and other commands can
work on it at once. The cohort's tables are a step of their own.
"""

import os
from dataclasses import replace
from pathlib import Path

from idps.analysis import Analyzer
from idps.base import HEADER, MASKS, REPORTS, Progress, count_workers, language_code
from idps.batch.archive import keep_earlier
from idps.batch.cohort_tables import open_run, save_tables
from idps.batch.outputs import Problems, save_lesions
from idps.batch.scoring import predict_run
from idps.corrections import History
from idps.errors import UsageError
from idps.runs import (
    FileIndex,
    Inputs,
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


def analyse_ahead(out: Path, files: list[Path], executor: JobExecutor, workers: int) -> None:
    """Store the frames of these files, so that `add_lesion` will find them. No result changes."""
    store = Store(out, ScoringRecipe.of(executor.analyzer), executor.analyzer.bundle)
    found = entries_for(find_images(files, "folder"), read_salt(out))
    analyse_missing(found, store, executor, workers, None)


def add_lesion(
    out: str | os.PathLike[str],
    lesion: str,
    files: Inputs,
    *,
    analyzer: Analyzer,
    executor: JobExecutor | None = None,
    save_masks: bool = False,
    reports: bool = True,
    anonymize: bool = False,
    language: str | None = None,
    incomplete: bool = False,
    from_path: bool = False,
    workers: int | None = None,
) -> Run:
    """Add files to a lesion, new or not, predict it and write its report. Tables are not written.

    The lesion's earlier files stay, even if they are gone. The same call again changes nothing.

    Args:
        out: A run, or a new folder.
        lesion: The id. Files of different patients or studies are still kept apart.
        files: Files, and folders to search.
        analyzer: It must have the run's model and settings; see `analyzer_for`.
        executor: Worker processes that are open for `analyzer`.
        save_masks, reports, workers: As for `score`.
        anonymize: For a new run, or one that is anonymized already.
        language: That of this report and of later ones; by default the run's.
        incomplete: Files of it may be missing. Until a call without this, that counts as a file
            that failed, which rules out a negative prediction.
        from_path: The id is a folder's or file's name. If that may be a patient's, reports and
            exports show a code.

    Returns:
        The part of the run that holds the lesion.

    Raises:
        EmptyInputError: There is no image.
        UsageError: The run has another model or other settings.
        BusyError: Another idps kept the folder locked. No analysis is lost.
        OutputError: A file cannot be written.
    """
    (out,), workers = absolute(out), count_workers(workers)
    language = language and language_code(language)
    sources = find_images(absolute(files), "folder")
    store = Store(out, ScoringRecipe.of(analyzer), analyzer.bundle)
    if not (out / HEADER).exists():
        prepare_run(out, analyzer)
    found = entries_for(sources, read_salt(out))
    analysed = analyse_missing(found, store, executor or JobExecutor(analyzer), workers, None)
    with open_run(out, tables=(), writes="lesions") as folder:
        history = History.load(out)
        before = load_related(out, history, [lesion])
        _check_recipe(out, before, store.recipe, anonymize=anonymize)
        entries = merge_lesion(
            before.entries, analysed, lesion, incomplete=incomplete, from_path=from_path
        )
        shown = replace(before, language=language or before.language)
        run = predict_run(shown, entries, store, history, anonymize=anonymize)
        run = keep_earlier(before, run, folder)
        save_lesions(
            run, before, folder, masks=save_masks, reports=reports, workers=workers
        ).report()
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
    (out,) = absolute(out)
    check_is_run(out)
    with open_run(out, tables=(), writes="lesions") as folder:
        history = History.load(out)
        before = load_related(out, history, None)
        run, problems = (
            predict_lesions(before, open_store(out, before), history, writable=True),
            Problems(),
        )
        if before.part != frozenset():
            run = keep_earlier(before, run, folder)
            masks, reports = folder.has_any(MASKS), folder.has_any(REPORTS)
            workers = count_workers(None)
            problems = save_lesions(
                run,
                before,
                folder,
                masks=masks,
                reports=reports,
                workers=workers,
                progress=progress,
            )
    if tables:
        with open_run(out, writes="tables") as folder:
            index = FileIndex.load(out)
            whole = predict_lesions(index, open_store(out, index), History.load(out), writable=True)
            run = replace(whole, notes=run.notes)
            save_tables(run, folder, problems, progress=progress)
    problems.report()
    return run


def _check_recipe(
    out: Path, index: FileIndex, recipe: ScoringRecipe, *, anonymize: bool = False
) -> None:
    if index.recipe and (index.recipe.digest != recipe.digest or anonymize > index.anonymized):
        raise UsageError(
            f"{out} was scored with another model, settings or release. Run idps score -o on "
            "it with the new ones first, or choose another folder."
        )

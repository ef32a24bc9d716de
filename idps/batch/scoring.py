"""The main job: score files into an output folder, doing only what its store lacks."""

import logging
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from idps.analysis import Analyzer
from idps.base import SIMULATED, Progress, count_workers, is_output, language_code, needs_extra
from idps.batch.archive import keep_earlier
from idps.batch.cohort_tables import open_run, save_run_json, save_tables
from idps.batch.manifest import Manifest
from idps.batch.manifest_matching import ManifestMatch, notes_on
from idps.batch.outputs import save_lesions
from idps.core import Bundle
from idps.corrections import History
from idps.errors import InputError, OutputError, UsageError
from idps.inputs import Source
from idps.runs import (
    Entry,
    FileIndex,
    GroupBy,
    Inputs,
    JobExecutor,
    Run,
    ScoringRecipe,
    Store,
    absolute,
    analyse_missing,
    analyzer_for,
    check_is_run,
    entries_for,
    find_images,
    follow_corrections,
    merge_inputs,
    open_executor,
    predict_lesions,
    processes_are_faster,
    with_plain_ids,
    within,
    without_lost,
)

_FRAMES_IN_A_LONG_FILE = 1000
_DOCUMENTS = "Not scored, being DICOM reports or other documents with no image"


def score(
    inputs: Inputs | None,
    out: str | os.PathLike[str],
    *,
    analyzer: Analyzer | None = None,
    model: str | os.PathLike[str] | None = None,
    group_by: GroupBy = "folder",
    manifest: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    every_frame: bool = False,
    save_masks: bool = False,
    reports: bool = True,
    anonymize: bool = False,
    show_ids: bool | None = None,
    language: str | None = None,
    drop_missing: bool = False,
    drop_corrections: bool = False,
    workers: int | None = None,
    processes: bool | JobExecutor = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Run:
    """Score images, videos and DICOM files, and write tables and reports into `out`.

    New inputs add to what `out` holds. A file that cannot be read becomes a `failed` frame.
    After an interruption, the same call carries on where it stopped.

    Args:
        inputs: Files, and folders to search; or None for only the files that `out` holds.
        out: The output folder. Files in it that idps did not write are never touched.
        analyzer: The model and the settings; by default the run's, or those of `Analyzer()`.
        model: A model folder to use with the run's settings, instead of an `analyzer`.
        group_by: Whether a lesion is the frames directly in one folder, or each file.
        manifest: A CSV or xlsx sheet of each file's lesion, patient and scale. Without `inputs`,
            its files are scored.
        encoding: That of a CSV manifest, if it is not UTF-8.
        every_frame: Score all of a video's frames, not only the frozen or sharpest ones.
        save_masks: Write a palette PNG for each measured frame.
        reports: Write a page for each lesion.
        anonymize: Replace the ids by codes, in this and every later call on `out`.
        show_ids: Whether reports and exports show an id from a path that may be a patient's name,
            instead of its code; by default as before in `out`, or else not.
        language: That of the reports and the index: "en", "zh" or "ja"; by default as before in
            `out`, or else English.
        drop_missing: Drop the DICOM files that are gone from the inputs, like any other files.
        drop_corrections: Predict the lesions whose corrections are lost, without them.
        workers: How many frames at once; by default one for each core.
        processes: Let each worker have a process where that is faster, as the command does. It
            needs no `__main__` guard. Or give a `JobExecutor` that is open for `analyzer`.
        scheduler: The address of a Dask scheduler, whose workers then analyse the frames.
        progress: Called with the stage, the items done and their total.

    Raises:
        UsageError: An input does not exist, or (`EmptyInputError`) there is no image.
        InputError: The manifest cannot be read, or does not fit the inputs.
        DeviceError: The cluster cannot be used.
        OutputError: A file in `out` cannot be written, or (`BusyError`) it is in use. No scoring
            is lost.
    """
    if analyzer and model is not None:
        raise UsageError("Give a model or an analyzer, not both.")
    (out,), workers = absolute(out), count_workers(workers)
    language = language and language_code(language)
    sheet = Manifest.read(absolute(manifest)[0], encoding) if manifest else None
    given = None if inputs is None else absolute(inputs)
    paths, sources = _find_files(given, sheet, group_by, out)
    analyzer = analyzer or analyzer_for(out, model)
    with (
        _executor(analyzer, scheduler, processes, workers, sources, every_frame) as executor,
        open_run(out) as folder,
    ):
        before, history = FileIndex.load(out), History.load(out)
        found = entries_for(
            sources, folder.salt, by_file=group_by == "file", every_frame=every_frame
        )
        match = ManifestMatch(sheet, within(paths), folder.salt, whole=not given) if sheet else None
        entries, notes = _list_files(before, found, paths, match, drop_missing=drop_missing)
        del sources, found  # A kilobyte for each file.

        store = Store(out, ScoringRecipe.of(analyzer), analyzer.bundle)
        entries = analyse_missing(entries, store, executor, workers, progress)

        shown = replace(
            before,
            language=language or before.language,
            show_ids=before.show_ids if show_ids is None else show_ids,
        )
        run = predict_run(
            shown, entries, store, history, anonymize=anonymize, drop_corrections=drop_corrections
        )

        # Only now does the run change, so an input given by mistake and stopped does not join it.
        run = keep_earlier(before, replace(run, notes=notes), folder)
        with suppress(OutputError):  # It is tried again, and reported, with the tables.
            if before.recipe:
                save_run_json(run, folder, complete=False)
        wanted = {"masks": save_masks, "reports": reports}
        problems = save_lesions(run, before, folder, **wanted, workers=workers, progress=progress)
        local = executor if executor.processes and not executor.at_once else None
        save_tables(run, folder, problems, workers=workers, progress=progress, executor=local)
        problems.report()
    logging.getLogger("idps").info(
        "Scored %d lesions: %d frames analysed, %d files failed",
        *(len(run.lesions), run.fresh, len(run.failures)),
    )
    return run


def predict_run(
    before: FileIndex,
    entries: Sequence[Entry],
    store: Store,
    history: History,
    *,
    anonymize: bool = False,
    drop_corrections: bool = False,
) -> Run:
    """Predict the lesions of a run that now has these analysed files."""
    entries = with_plain_ids(entries, before.entries)
    if anonymize := anonymize or before.anonymized:
        entries = tuple(replace(entry, study_uid=None, accession=None) for entry in entries)
    index = replace(before, entries=entries, anonymized=anonymize, recipe=store.recipe)
    if not before.recipe or before.recipe.model != store.recipe.model:
        index = replace(index, shipped_model=store.recipe.model == Bundle.load().digest)
    if before.part is None:
        store.save_model()
    if before.recipe:
        old_store = Store(store.out, before.recipe, store.bundle)
        index, history = follow_corrections(before, old_store, index, store, history)
    if drop_corrections:
        index = without_lost(index, store, history)
    return predict_lesions(index, store, history, writable=True)


def _find_files(
    inputs: list[Path] | None, sheet: Manifest | None, group_by: GroupBy, out: Path
) -> tuple[list[Path], list[Source]]:
    if inputs is None and not sheet:
        check_is_run(out)
        return [], []
    paths = inputs or []
    if sheet and not paths and not (paths := sheet.inputs()):
        raise InputError("None of the manifest's files is there. Name their folder as an input.")

    def is_own(path: Path) -> bool:
        """A wildcard can name the masks of an earlier run. The demo's frames may be asked for."""
        return path.parent.parent.name != SIMULATED and is_output(path)

    return paths, find_images(paths, group_by, documents=True, leave_out=is_own)


def _list_files(
    before: FileIndex,
    found: Sequence[Entry],
    paths: Sequence[Path],
    match: ManifestMatch | None,
    *,
    drop_missing: bool,
) -> tuple[tuple[Entry, ...], tuple[str, ...]]:
    """Merge the files found in `paths` into the run's. Return them, and notes for the user."""
    entries = merge_inputs(before.entries, found, paths, drop_missing=drop_missing or bool(match))
    entries, notes = match.apply(entries, before.entries) if match else (entries, ())
    entries, documents = _without_documents(entries)
    return entries, notes + documents


def _without_documents(entries: Sequence[Entry]) -> tuple[tuple[Entry, ...], tuple[str, ...]]:
    """Return the entries but for DICOM documents, and a note that names those.

    A document that is a lesion of its own stays. It needs a row, and its failure blocks no other.
    """
    entries = [
        replace(e, kind="still")
        if e.kind == "document" and e.is_named_after_file and not e.listed_as
        else e
        for e in entries
    ]
    notes = notes_on((_DOCUMENTS, (e.file for e in entries if e.kind == "document")))
    return tuple(entry for entry in entries if entry.kind != "document"), notes


def _executor(
    analyzer: Analyzer,
    scheduler: str | None,
    processes: bool | JobExecutor,
    workers: int,
    sources: Sequence[Source],
    every_frame: bool,
) -> AbstractContextManager[JobExecutor]:
    if scheduler:
        with needs_extra("dask", "A cluster"):
            from idps.batch.cluster import open_cluster
        return open_cluster(scheduler, analyzer)
    if isinstance(processes, JobExecutor):
        return nullcontext(processes)
    long = sum(source.header.kind == "video" for source in sources) * every_frame
    frames = len(sources) + long * _FRAMES_IN_A_LONG_FILE
    return open_executor(
        analyzer, workers, processes=processes and processes_are_faster(workers, frames)
    )

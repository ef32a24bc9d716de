"""The main job: score files into an output folder, doing only what its store lacks."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from idps.analysis import Analyzer
from idps.base import MASKS, REPORTS, count_workers, is_output, needs_extra
from idps.batch.archive import retire
from idps.batch.manifest import Manifest
from idps.batch.manifest_matching import ManifestMatch, notes_on
from idps.batch.outputs import open_run, publish
from idps.corrections import Corrections
from idps.errors import InputError, UsageError
from idps.runs import (
    FileIndex,
    GroupBy,
    Inputs,
    JobExecutor,
    Progress,
    Recipe,
    Run,
    Store,
    absolute,
    assemble,
    find_pictures,
    open_executor,
    processes_pay,
    score_entries,
    within,
)

_FRAMES_IN_A_LONG_FILE = 1000
_DOCUMENTS = "Not scored, being DICOM reports or other documents with no picture"


def score(
    inputs: Inputs,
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
    workers: int | None = None,
    processes: bool | JobExecutor = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Run:
    """Score pictures, videos and DICOM files, and write tables and reports into `out`.

    New inputs add to what `out` holds. A file that cannot be read becomes a `failed` frame.
    After an interruption, the same call carries on where it stopped.

    Args:
        inputs: Files, and folders to search.
        out: The output folder. Files in it that idps did not write are never touched.
        analyzer: The model and the settings; by default `Analyzer(model)`.
        model: A model folder to use with its usual settings, instead of an `analyzer`.
        group_by: Whether a lesion is the frames directly in one folder, or each file.
        manifest: A CSV or xlsx sheet of each file's lesion, patient and scale. Without `inputs`,
            its files are scored.
        encoding: That of a CSV manifest, if it is not UTF-8.
        every_frame: Score all of a video's frames, not only the frozen or sharpest ones.
        save_masks: Write a palette PNG for each measured frame.
        reports: Write a page for each lesion.
        anonymize: Replace the ids by codes, in this and every later call on `out`.
        workers: How many frames at once; by default one for each core.
        processes: Let each worker have a process where that is faster, as the command does. It
            needs no `__main__` guard. Or give a `JobExecutor` that is open for `analyzer`.
        scheduler: The address of a Dask scheduler, whose workers then analyse the frames.
        progress: Called with the stage, the items done and their total.

    Raises:
        UsageError: An input does not exist, or there is no picture.
        InputError: The manifest cannot be read, or does not fit the inputs.
        DeviceError: The cluster cannot be used.
        OutputError: `out` is in use, or a file in it cannot be written. No scoring is lost.
    """
    if analyzer and model is not None:
        raise UsageError("Give a model or an analyzer, not both.")
    paths, (out,), workers = absolute(inputs), absolute(out), count_workers(workers)
    sheet = Manifest.read(absolute(manifest)[0], encoding) if manifest else None
    whole = not paths
    if sheet and whole and not (paths := sheet.inputs()):
        raise InputError(
            f"None of the files in {manifest} is there. Name their folder as an input."
        )
    # A wildcard can name the masks of an earlier run. The demo's frames may be asked for.
    paths = [path for path in paths if path.name not in (MASKS, REPORTS) or not is_output(path)]
    sources = find_pictures(paths, group_by, documents=True)
    analyzer = analyzer or Analyzer(model)
    long = sum(source.header.kind == "video" for source in sources) * every_frame
    frames = len(sources) + long * _FRAMES_IN_A_LONG_FILE
    with (
        _executor(analyzer, scheduler, processes, workers, frames) as executor,
        open_run(out) as folder,
    ):
        before, corrections = FileIndex.load(out), Corrections.load(out)
        file_index = replace(before, anonymized=anonymize or before.anonymized)
        entries = file_index.updated(
            paths, sources, folder.salt, by_file=group_by == "file", every_frame=every_frame
        ).entries
        del sources  # A kilobyte for each file.
        notes: tuple[str, ...] = ()
        if sheet:
            listing = ManifestMatch(sheet, within(paths), folder.salt, whole=whole)
            entries, notes = listing.apply(entries, before.entries)
        # As a lesion of its own, a document is owed a row, and its failure blocks no other.
        entries = tuple(
            replace(e, kind="still") if e.kind == "document" and e.alone and not e.listed_as else e
            for e in entries
        )
        # Only now, since a manifest may list them, and a row that meets nothing counts as failed.
        notes += notes_on((_DOCUMENTS, (e.file for e in entries if e.kind == "document")))
        entries = tuple(entry for entry in entries if entry.kind != "document")
        store = Store(out, Recipe.of(analyzer), analyzer.bundle)
        gathered = score_entries(entries, store, executor, executor.at_once or workers, progress)
        run = assemble(gathered, file_index, store, corrections, folder.salt, writable=True)
        del gathered, entries
        run = retire(before, replace(run, notes=notes), folder, workers)
        # Only now does the roster change, so an input given by mistake and stopped does not join.
        publish(
            run,
            folder,
            store,
            masks=save_masks,
            reports=reports,
            workers=workers,
            progress=progress,
            executor=executor if executor.processes and not executor.at_once else None,
        )
    return run


def _executor(
    analyzer: Analyzer,
    scheduler: str | None,
    processes: bool | JobExecutor,
    workers: int,
    frames: int,
) -> AbstractContextManager[JobExecutor]:
    if scheduler:
        with needs_extra("dask", "A cluster"):
            from idps.batch.cluster import open_cluster
        return open_cluster(scheduler, analyzer)
    if isinstance(processes, JobExecutor):
        return nullcontext(processes)
    return open_executor(analyzer, workers, processes=processes and processes_pay(workers, frames))

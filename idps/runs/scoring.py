"""The main job: score files into an output folder, doing only what its store lacks."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from idps.analyzer import Analyzer, why_failed
from idps.errors import OutputError
from idps.originals import content_hash, read_again, read_original
from idps.output_layout import SIMULATED, is_output
from idps.parallel import count_workers
from idps.results import FrameResult, LesionResult, ModelInfo, Status
from idps.runs.crew import Crew, open_crew, processes_pay
from idps.runs.folder import open_folder
from idps.runs.jobs import GroupBy, Inputs, Progress, absolute, find_pictures, run_stage
from idps.runs.roster import Entry, Roster
from idps.runs.store import Store
from idps.runs.views import MANIFEST, TABLES, Views

open_run = partial(open_folder, job="score", tables=(*TABLES, MANIFEST))

_PROBLEMS_SHOWN = 5


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """All that an output folder holds, from this call and earlier ones.

    Attributes:
        out: The folder.
        lesions: The results, whose evidence is read from the folder when asked for.
        model: The model, and what it was fitted on.
        fresh: How many frames this call had to analyse.
        dropped: How many earlier pictures left the run, as the inputs no longer hold them.
    """

    out: Path
    lesions: tuple[LesionResult, ...] = field(repr=False)
    model: ModelInfo
    fresh: int
    dropped: int

    @property
    def frames(self) -> list[FrameResult]:
        """Every frame, in the order of frames.csv."""
        return [frame for lesion in self.lesions for frame in lesion.frames]

    @property
    def failures(self) -> dict[str, str]:
        """The reason for each file that could not be read, by its path."""
        return {f.path or "": f.reason or "" for f in self.frames if f.status == Status.FAILED}


def score(
    inputs: Inputs,
    out: str | os.PathLike[str],
    *,
    analyzer: Analyzer | None = None,
    group_by: GroupBy = "folder",
    save_masks: bool = False,
    reports: bool = True,
    anonymize: bool = False,
    workers: int | None = None,
    processes: bool | Crew = False,
    progress: Progress | None = None,
) -> Run:
    """Score pictures, and write tables and reports into `out`.

    New inputs add to what `out` holds. A file that cannot be read becomes a `failed` frame.
    After an interruption, the same call carries on where it stopped.

    Args:
        inputs: Files, and folders to search.
        out: The output folder. Files in it that idps did not write are never touched.
        analyzer: The model and the settings; by default `Analyzer()`.
        group_by: Whether a lesion is the frames directly in one folder, or each file.
        save_masks: Write a palette PNG for each measured frame.
        reports: Write a page for each lesion.
        anonymize: Replace the ids by codes, in this and every later call on `out`.
        workers: How many frames at once; by default one for each core.
        processes: Let each worker have a process where that is faster, as the command does. It
            needs no `__main__` guard. A `Crew` is one that the caller has opened for `analyzer`.
        progress: Called with the stage, the items done and their total.

    Raises:
        UsageError: An input does not exist, or there is no picture.
        OutputError: `out` is in use, or a file in it cannot be written. No scoring is lost.
    """
    paths, (out,), workers = absolute(inputs), absolute(out), count_workers(workers)
    # A wildcard can name the masks of an earlier run. The demo's frames may be asked for.
    paths = [path for path in paths if path.name == SIMULATED or not is_output(path)]
    sources = find_pictures(paths, group_by)
    analyzer = analyzer or Analyzer()
    if isinstance(processes, Crew):
        crewing: AbstractContextManager[Crew] = nullcontext(processes)
    else:
        worthwhile = processes and processes_pay(workers, len(sources))
        crewing = open_crew(analyzer, workers, processes=worthwhile)
    with open_run(out) as folder, crewing as crew:
        roster = Roster.load(out)
        earlier = roster.hashes()
        roster = roster.updated(paths, sources, by_file=group_by == "file")
        del sources  # A kilobyte for each file.
        store = Store(out, crew)
        rows = list(run_stage("Frames", partial(_score, store), roster.entries, workers, progress))
        # Saved only now, so that an input given by mistake and interrupted does not join the run.
        roster = Roster(tuple(entry for entry, _ in rows), anonymize or roster.anonymized)
        roster.save(out)
        views = Views(folder, store, crew, roster, [frame for _, frame in rows])
        views.write(masks=save_masks, reports=reports, workers=workers, progress=progress)
        if views.problems:
            raise OutputError(_unfinished(views.problems))
        held = roster.hashes()
        store.keep_only((sha256, 0) for sha256 in held)
    return Run(
        out=out,
        lesions=views.lesions,
        model=analyzer.model,
        fresh=store.fresh,
        dropped=len(earlier - held),
    )


def _score(store: Store, entry: Entry) -> tuple[Entry, FrameResult]:
    """An entry from an earlier command still has its hash, and needs no file if it has a record."""
    path, sha256 = Path(entry.file), entry.sha256
    if entry.error:
        return entry, FrameResult(status=Status.FAILED, reason=entry.error, path=entry.file)
    try:
        frame = store.find(sha256) if sha256 else None
        if not (sha256 and frame):
            content = read_original(path)
            sha256 = content_hash(content)
            frame = store.score(content, sha256)
        frame = replace(frame, path=entry.file, load_picture=_Original(entry.file, sha256))
    except Exception as error:
        frame = FrameResult(status=Status.FAILED, reason=why_failed(error), path=entry.file)
    return replace(entry, sha256=sha256), frame


@dataclass(frozen=True, slots=True)
class _Original:
    """Reads a frame's picture again. A run holds one for every frame, so it is kept small."""

    file: str
    sha256: str

    def __call__(self) -> NDArray[np.uint8]:
        return read_again(Path(self.file), self.sha256)


def _unfinished(problems: list[str]) -> str:
    lines = list(dict.fromkeys(problems))
    if len(lines) > _PROBLEMS_SHOWN:
        lines[_PROBLEMS_SHOWN:] = [f"... and {len(lines) - _PROBLEMS_SHOWN} more."]
    kept = "Every frame's result is kept. Run the same command again to write what is missing."
    return "\n".join([*lines, kept])

"""A run → files for other systems. Nothing is sent anywhere."""

import logging
import os
import traceback
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from idps.base import EXPORTS, count_workers
from idps.core import GASTRIC
from idps.errors import IdpsError, InputError, UsageError
from idps.exports.export_dir import (
    WITHOUT_PICTURES,
    ExportedLesion,
    Format,
    open_export_dir,
    rescue,
    sweep,
)
from idps.exports.identity import Identity, identify
from idps.exports.versions import Issue, ReportVersions, open_history
from idps.inputs import absolute_path
from idps.runs import Folder, Progress, Run, fingerprint, load_run, run_stage

_CAUSES_SHOWN = 10


class Refusal(NamedTuple):
    """Why a lesion was not exported in a format. The reason holds no detail of the patient."""

    lesion: str
    format: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Exported:
    """What `export` did.

    Attributes:
        folder: Where the files are, in a folder for each format.
        files: The files that were asked for, whether new or already up to date.
        refused: What could not be exported.
        removed: Outdated exports that were deleted and not replaced.
        notes: What to know before sending the files.
    """

    folder: Path
    files: tuple[Path, ...]
    refused: tuple[Refusal, ...]
    removed: tuple[Path, ...]
    notes: tuple[str, ...]


@dataclass
class _Job:
    """One lesion's exports. `names` has the file for each part of each format still to be made."""

    case: ExportedLesion
    identity: Identity | None = None
    issues: dict[Format, Issue] = field(default_factory=dict)
    names: dict[Format, dict[str, str]] = field(default_factory=dict)
    refused: dict[Format, str] = field(default_factory=dict)


def export(
    out: str | os.PathLike[str] | Run,
    to: str | Iterable[str],
    *,
    folder: str | os.PathLike[str] | None = None,
    lesions: str | Iterable[str] | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Exported:
    """Write a run's results for other systems. A lesion that is refused does not stop the rest.

    Args:
        out: The folder that `score` wrote, or its `Run`.
        to: One or more of "pdf", "dicom", "fhir" and "graphml".
        folder: Where to write; by default `exports` in `out`.
        lesions: The ids of those to export; by default all.
        workers: How many lesions at once; by default one for each core.
        progress: As for `score`.

    Raises:
        UsageError: A format or a lesion is unknown.
        InputError: Nothing could be exported; it says why.
        OutputError: The run cannot be read, or `folder` cannot be used.
    """
    kinds, workers = _formats(to), count_workers(workers)
    # Even a Run is read again: an old one must not be issued as the latest result.
    run = load_run(out.out if isinstance(out, Run) else out)
    if Format.GRAPHML in kinds and run.model.kind == GASTRIC:
        raise UsageError("A gastric model traces no vessels, so there is no GraphML to export.")
    cases = [ExportedLesion.of(run, lesion) for lesion in run.lesions]
    jobs = [_Job(case) for case in _chosen(run, cases, lesions)]
    filed = [kind for kind in kinds if kind.filed]
    with open_export_dir(
        run, run.out / EXPORTS if folder is None else absolute_path(folder)
    ) as shelf:
        if filed:
            list(run_stage("Patients", partial(_identify, run, filed), jobs, workers, progress))
        history = _issue(run, jobs, filed)
        rescue(shelf, run)
        # Before writing, so that a kill cannot leave an old report beside new evidence.
        removed = sweep(shelf, cases, history)
        for job in jobs:
            for kind in (kind for kind in kinds if kind not in job.refused):
                name = partial(job.case.file_name, shelf, kind)
                job.names[kind] = {part: name(part) for part in job.case.parts(kind)}
        written = run_stage("Export", partial(_write, shelf, history), jobs, workers, progress)
        files = tuple(shelf.path / name for names in written for name in names)
    refused = tuple(
        Refusal(job.case.lesion.lesion, kind.value, job.refused[kind])
        for job in jobs
        for kind in kinds
        if kind in job.refused
    )
    if not files:
        raise _nothing(refused)
    return Exported(
        folder=shelf.path,
        files=files,
        refused=refused,
        removed=tuple(sorted({*removed} - {*files})),
        notes=tuple(_notes(run, jobs)),
    )


def _formats(to: str | Iterable[str]) -> list[Format]:
    names = {name.strip().lower() for text in _several(to) for name in text.split(",")}
    unknown = sorted(names - set(Format))
    if unknown or not names:
        given = f", not {', '.join(map(repr, unknown))}" if unknown else ""
        raise UsageError(f"The formats are {', '.join(Format)}{given}.")
    return [kind for kind in Format if kind in names]


def _several(texts: str | Iterable[str]) -> list[str]:
    return [str(texts)] if isinstance(texts, str | int) else [str(text) for text in texts]


def _chosen(
    run: Run, cases: list[ExportedLesion], lesions: str | Iterable[str] | None
) -> list[ExportedLesion]:
    if lesions is None:
        return cases
    same = partial(unicodedata.normalize, "NFC")
    known = {same(case.name): case for case in cases}
    known |= {same(run.real_id(case.lesion)): case for case in cases}
    known |= {same(case.lesion.lesion): case for case in cases}
    asked = [same(name) for name in _several(lesions)]
    if unknown := [name for name in asked if name not in known]:
        raise UsageError(
            f"There is no lesion {', '.join(map(repr, unknown))} in {run.out}. "
            "The ids are in its lesions.csv."
        )
    if not asked:
        raise UsageError("Name at least one lesion, or leave `lesions` out to export all.")
    return list(dict.fromkeys(known[name] for name in asked))


def _identify(run: Run, filed: list[Format], job: _Job) -> None:
    try:
        job.identity = identify(run, job.case.lesion)
    except InputError as error:
        job.refused |= dict.fromkeys(filed, str(error))


def _issue(run: Run, jobs: list[_Job], filed: list[Format]) -> ReportVersions:
    if not any(job.identity for job in jobs):
        return ReportVersions(run.out)
    with open_history(run.out) as history:
        for job in jobs:
            if job.identity:
                who = job.identity.subject
                token = fingerprint(run.secret, who.patient or who.patient_name, who.study_uid)
                for kind in filed:
                    job.issues[kind] = history.issue(job.case.report(kind), job.case.stamp, token)
    return history


def _write(shelf: Folder, history: ReportVersions, job: _Job) -> list[str]:
    """The names of the lesion's files that are now up to date."""
    from idps.exports.rendering import Renderer

    case = job.case
    done: list[str] = []
    renderer = Renderer(case.lesion, case.name, job.identity)
    for kind, names in job.names.items():
        stamp = case.file_stamp(kind, history) or ""
        try:
            due = [part for part, name in names.items() if not shelf.holds(name, stamp)]
            for part, content in renderer.files(kind, due, job.issues.get(kind)):
                lacking = kind == Format.PDF and not renderer.summary.pictured
                subject, made_from = case.subject(kind, part), stamp + WITHOUT_PICTURES * lacking
                if not (lacking and shelf.kept(subject, case.result)):
                    shelf.write(names[part], content, subject=subject, stamp=made_from)
        except Exception as error:  # One lesion must not cost the others their exports.
            job.refused[kind] = _why(error)
        else:
            done += names.values()
    return done


def _why(error: Exception) -> str:
    """The DICOM libraries quote the values that they reject, which may be the patient's."""
    if isinstance(error, IdpsError):
        return str(error)
    where = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("idps").info("An export raised %s:\n%s", type(error).__name__, where)
    return f"a fault in idps ({type(error).__name__}) stopped this export"


def _nothing(refused: tuple[Refusal, ...]) -> InputError:
    lines = [f"{lesion} ({kind}): {reason}" for lesion, kind, reason in refused[:_CAUSES_SHOWN]]
    if more := len(refused[_CAUSES_SHOWN:]):
        lines.append(f"And {more:,} more.")
    return InputError("\n".join(["Nothing was exported.", *(lines or ["No frame was measured."])]))


def _notes(run: Run, jobs: list[_Job]) -> Iterator[str]:
    if run.anonymized and any(job.issues for job in jobs):
        yield (
            "This run is anonymized, so the patient and study are codes. The files will not join "
            "the patient's record."
        )
    for job in jobs:
        if any(issue.moved for issue in job.issues.values()):
            yield (
                f"{job.case.lesion.lesion} was last exported under another patient or study. "
                "If that was a mistake, withdraw what you sent."
            )

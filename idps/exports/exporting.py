"""Write the results of a run, or lesions in memory, as files for other systems."""

import logging
import os
import traceback
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from idps.base import (
    EXPORTS,
    Progress,
    count_workers,
    language_code,
    run_stage,
    safe_stem,
    write_atomically,
)
from idps.core import LesionResult, ModelInfo
from idps.errors import IdpsError, InputError, OutputError, UsageError
from idps.exports.export_dir import (
    WITHOUT_IMAGES,
    ExportedLesion,
    Format,
    keep_archived,
    keep_renamed,
    open_export_dir,
    sweep,
)
from idps.exports.identity import Identity, identity_of
from idps.exports.rendering import Renderer
from idps.exports.versions import Issue, ReportVersions, open_history
from idps.inputs import absolute_path
from idps.runs import Folder, Run, fingerprint, load_run

_CAUSES_SHOWN = 10


class SkippedExport(NamedTuple):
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
    refused: tuple[SkippedExport, ...]
    removed: tuple[Path, ...]
    notes: tuple[str, ...]


@dataclass
class _Job:
    """One lesion's exports. `names` has the file for each part of each format still to be made."""

    item: ExportedLesion
    identity: Identity | None = None
    issues: dict[Format, Issue] = field(default_factory=dict)
    names: dict[Format, dict[str, str]] = field(default_factory=dict)
    refused: dict[Format, str] = field(default_factory=dict)


def export(
    out: str | os.PathLike[str] | Run | LesionResult | Iterable[LesionResult],
    to: str | Iterable[str],
    *,
    folder: str | os.PathLike[str] | None = None,
    lesions: str | Iterable[str] | None = None,
    language: str | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Exported:
    """Write results for other systems. A lesion that is refused does not stop the rest.

    Args:
        out: The folder that `score` wrote, or its `Run`. Lesions in memory can be given
            instead, for PDF and GraphML; they need a `folder`.
        to: One or more of "pdf", "dicom", "fhir" and "graphml".
        folder: Where to write; by default `exports` in `out`.
        lesions: The ids of those to export; by default all.
        language: That of the PDF and of the image for DICOM viewers: "en", "zh" or "ja"; by
            default the run's. Coded content is always in English.
        workers: How many lesions at once; by default one for each core.
        progress: As for `score`.

    Raises:
        UsageError: A format or a lesion is unknown.
        InputError: Nothing could be exported; it says why.
        OutputError: The run cannot be read, or `folder` cannot be used.
    """
    kinds, workers = _formats(to), count_workers(workers)
    language = language and language_code(language)
    if not isinstance(out, str | os.PathLike | Run):
        return _export_from_memory(out, kinds, folder, lesions, language or "en")
    # Even a Run is read again: an old one must not be issued as the latest result.
    run = load_run(out.out if isinstance(out, Run) else out)
    _check_model(run.model, kinds)
    exported = [ExportedLesion.of(run, lesion, language or run.language) for lesion in run.lesions]
    jobs = [_Job(item) for item in _chosen(run, exported, lesions)]
    for_record = [kind for kind in kinds if kind.for_record]
    path = run.out / EXPORTS if folder is None else absolute_path(folder)
    with open_export_dir(run, path) as target:
        if for_record:
            identify = partial(_identify, run, for_record)
            list(run_stage("Patients", identify, jobs, workers, progress))
        kept = keep_renamed(target, run, exported, ReportVersions(run.out))
        history = _issue_versions(run, jobs, for_record)
        keep_archived(target, run)
        # Before writing, so that a kill cannot leave an old report beside new evidence.
        removed = sweep(target, exported, history)
        for job in jobs:
            for kind in (kind for kind in kinds if kind not in job.refused):
                name = partial(job.item.file_name, target, kind)
                job.names[kind] = {part: name(part) for part in job.item.parts(kind)}
        written = run_stage("Export", partial(_write, target, history), jobs, workers, progress)
        files = tuple(target.path / name for names in written for name in names)
    refused = tuple(
        SkippedExport(job.item.lesion.lesion, kind.value, job.refused[kind])
        for job in jobs
        for kind in kinds
        if kind in job.refused
    )
    if not files:
        raise _nothing_exported(refused)
    return Exported(
        folder=target.path,
        files=files,
        refused=refused,
        removed=tuple(sorted({*removed} - {*files})),
        notes=tuple(_notes(run, jobs, kept)),
    )


def render_lesion(run: Run, lesion: LesionResult, to: str) -> dict[str, bytes]:
    """Return the files that `export` would write for a lesion in one format, by their part.

    `run` may be a part of a run, but must have just been read: its result is issued as the latest.

    Raises:
        InputError: The lesion cannot be exported in this format.
    """
    kind, job = Format(to), _Job(ExportedLesion.of(run, lesion, run.language))
    if kind.for_record:
        job.identity = identity_of(run, lesion)
        _issue_versions(run, [job], [kind])
    renderer = Renderer(lesion, job.identity, run.language)
    return dict(renderer.files(kind, job.item.parts(kind), job.issues.get(kind)))


def _export_from_memory(
    given: object,
    kinds: list[Format],
    folder: str | os.PathLike[str] | None,
    ids: object,
    language: str,
) -> Exported:
    """Without a run there is no ledger, so no existing file is replaced or deleted."""
    lesions: list[Any] = list(given) if isinstance(given, Iterable) else [given]
    if not lesions or not all(isinstance(lesion, LesionResult) for lesion in lesions):
        raise UsageError("Give the folder that idps.score wrote, its Run, or LesionResults.")
    if any(kind.for_record for kind in kinds):
        raise UsageError(
            "DICOM and FHIR can be exported only from a scored folder, which records the UIDs that "
            "were issued. Score the files with idps.score, and export its folder."
        )
    if folder is None or ids is not None:
        raise UsageError("For lesions in memory, give `folder` and leave `lesions` out.")
    for lesion in lesions:
        _check_model(lesion.model, kinds)
    root, files, refused = absolute_path(folder), [], []
    for lesion in lesions:
        renderer = Renderer(lesion, language=language)
        for kind in kinds:
            try:
                for part, content in renderer.files(kind, kind.parts(lesion)):
                    stem = safe_stem(kind.stem(lesion.shown_id, part))
                    path = root / kind / f"{stem}{kind.suffix}"
                    if path.exists() and path.read_bytes() != content:
                        raise OutputError(f"{path} exists, with other content. Delete or move it")
                    write_atomically(path, content)
                    files.append(path)
            except Exception as error:
                refused.append(SkippedExport(lesion.lesion, kind.value, _reason(error)))
    if not files:
        raise _nothing_exported(refused)
    return Exported(folder=root, files=tuple(files), refused=tuple(refused), removed=(), notes=())


def _check_model(model: ModelInfo, kinds: list[Format]) -> None:
    if Format.GRAPHML in kinds and not model.modality.has_vessels:
        raise UsageError("This model traces no vessels, so there is no GraphML to export.")


def _formats(to: str | Iterable[str]) -> list[Format]:
    names = {name.strip().lower() for text in _as_list(to) for name in text.split(",")}
    unknown = sorted(names - set(Format))
    if unknown or not names:
        given = ", ".join(map(repr, unknown or [""]))
        raise UsageError(f"The formats are {', '.join(Format)}, not {given}.")
    return [kind for kind in Format if kind in names]


def _as_list(texts: str | Iterable[str]) -> list[str]:
    return [str(texts)] if isinstance(texts, str | int) else [str(text) for text in texts]


def _chosen(
    run: Run, exported: list[ExportedLesion], lesions: str | Iterable[str] | None
) -> list[ExportedLesion]:
    if lesions is None:
        return exported
    same = partial(unicodedata.normalize, "NFC")
    known = {same(item.name): item for item in exported}
    known |= {same(run.real_id(item.lesion)): item for item in exported}
    known |= {same(item.lesion.lesion): item for item in exported}
    asked = [same(name) for name in _as_list(lesions)]
    if unknown := [name for name in asked if name not in known]:
        raise UsageError(
            f"There is no lesion {', '.join(map(repr, unknown))} in {run.out}. "
            "The ids are in its lesions.csv."
        )
    if not asked:
        raise UsageError("Name at least one lesion, or leave `lesions` out to export all.")
    return list(dict.fromkeys(known[name] for name in asked))


def _identify(run: Run, for_record: list[Format], job: _Job) -> None:
    try:
        job.identity = identity_of(run, job.item.lesion)
    except (InputError, OSError) as error:
        job.refused |= dict.fromkeys(for_record, str(error))


def _issue_versions(run: Run, jobs: list[_Job], for_record: list[Format]) -> ReportVersions:
    if not any(job.identity for job in jobs):
        return ReportVersions(run.out)
    with open_history(run.out) as history:
        for job in jobs:
            if job.identity:
                who = job.identity.subject
                token = fingerprint(run.salt, who.patient or who.patient_name, who.study_uid)
                for kind in for_record:
                    job.issues[kind] = history.issue(job.item.report(kind), job.item.stamp, token)
    return history


def _write(target: Folder, history: ReportVersions, job: _Job) -> list[str]:
    """Write the lesion's files, and return the names of those that are now up to date."""
    item = job.item
    done: list[str] = []
    renderer = None
    for kind, names in job.names.items():
        stamp = item.file_stamp(kind, history) or ""
        try:
            due = [part for part, name in names.items() if not target.holds(name, stamp)]
            if not due:
                done += names.values()
                continue
            renderer = renderer or Renderer(item.lesion, job.identity, item.language)
            for part, content in renderer.files(kind, due, job.issues.get(kind)):
                subject = item.subject(kind, part)
                if kind == Format.PDF and not renderer.report.has_all_images:
                    if target.kept(subject, item.result):
                        continue
                    stamp += WITHOUT_IMAGES
                target.write(
                    names[part],
                    content,
                    subject=subject,
                    stamp=stamp,
                    result_label=item.result_label,
                )
        except Exception as error:  # One lesion must not cost the others their exports.
            job.refused[kind] = _reason(error)
        else:
            done += names.values()
    return done


def _reason(error: Exception) -> str:
    """The DICOM libraries quote the values that they reject, which may be the patient's."""
    if isinstance(error, IdpsError):
        return str(error)
    where = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("idps").error("An export raised %s:\n%s", type(error).__name__, where)
    return f"a fault in idps ({type(error).__name__}) stopped this export"


def _nothing_exported(refused: Sequence[SkippedExport]) -> InputError:
    lines = [f"{lesion} ({kind}): {reason}" for lesion, kind, reason in refused[:_CAUSES_SHOWN]]
    if more := len(refused[_CAUSES_SHOWN:]):
        lines.append(f"And {more:,} more.")
    return InputError("\n".join(["Nothing was exported.", *(lines or ["No frame was measured."])]))


def _notes(run: Run, jobs: list[_Job], kept: Path | None) -> Iterator[str]:
    if kept:
        yield f"Some lesions are now shown under another id. Their earlier exports are in {kept}"
    if run.anonymized and any(job.issues for job in jobs):
        yield (
            "This run is anonymized, so the patient and study are codes. The files will not join "
            "the patient's record."
        )
    for job in jobs:
        if any(issue.moved for issue in job.issues.values()):
            yield (
                f"{job.item.lesion.lesion} was last exported under another patient or study. "
                "If that was a mistake, withdraw what you sent."
            )

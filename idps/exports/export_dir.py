"""The folder of exports: which file is of which result, and removing those that no longer are."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from idps.base import EARLIER, EXPORTS, FILE_INDEX, STORE
from idps.core import LesionResult
from idps.errors import OutputError
from idps.exports.versions import ReportVersions, open_history
from idps.runs import Folder, Run, fingerprint, load_run, open_folder
from idps.version import __version__

WITHOUT_PICTURES = " without pictures"
"""Added to the stamp of a PDF that is right, but is to be made again when its frames are back."""


class Format(StrEnum):
    """Each is also the name of its folder."""

    PDF = "pdf"
    DICOM = "dicom"
    FHIR = "fhir"
    GRAPHML = "graphml"

    @property
    def filed(self) -> bool:
        """Whether it goes into a patient's record, and so needs an identity and has versions."""
        return self in (Format.DICOM, Format.FHIR)


_SUFFIXES = {"pdf": ".pdf", "dicom": ".dcm", "fhir": ".json", "graphml": ".graphml"}


@dataclass(frozen=True, kw_only=True, eq=False)
class ExportedLesion:
    """A lesion of a run.

    Attributes:
        lesion: Its result.
        name: The id that may be handed on.
        key: Stands for the lesion, whatever its result.
        result: Stands for all that its exports say.
    """

    lesion: LesionResult
    name: str
    key: str
    result: str

    @classmethod
    def of(cls, run: Run, lesion: LesionResult) -> "ExportedLesion":
        name = run.shown_id(lesion)
        rows = [sorted(entry.subject.items()) for entry in run.sources(lesion)]
        return cls(
            lesion=lesion,
            name=name,
            key=fingerprint(run.secret, run.real_id(lesion)),
            result=fingerprint(run.secret, name, run.stamp(lesion), rows),
        )

    @property
    def stamp(self) -> str:
        """Stands for all that their bytes depend on."""
        return f"{self.result} {__version__}"

    def report(self, kind: Format) -> str:
        """Its key in the history."""
        return f"{kind} {self.key}"

    def parts(self, kind: Format) -> list[str]:
        """What tells its files in one format apart."""
        if kind == Format.GRAPHML:
            return [str(n) for n, frame in enumerate(self.lesion.frames, 1) if frame.load_evidence]
        return ["evidence", "pdf", "report"] if kind == Format.DICOM else [""]

    def subject(self, kind: Format, part: str) -> str:
        """A file's key in the ledger. The name is in it, so that anonymizing renames the file."""
        return fingerprint(self.report(kind), self.name, part)

    def file_stamp(self, kind: Format, history: ReportVersions) -> str | None:
        """What a file must have been made from. None if this result was never issued."""
        if not kind.filed:
            return self.stamp
        version = history.current(self.report(kind), self.stamp)
        return version.seed if version else None

    def still_right(self, kind: Format, history: ReportVersions) -> list[str]:
        """Files from an earlier release stay until replaced, since their frames may be gone."""
        return history.seeds_of(self.report(kind), self.result) if kind.filed else [self.result]

    def file_name(self, folder: Folder, kind: Format, part: str) -> str:
        title = f"{self.name}-{'frame-' * (kind == Format.GRAPHML)}{part}" if part else self.name
        return folder.name_for(self.subject(kind, part), kind, title, _SUFFIXES[kind])


@contextmanager
def open_export_dir(run: Run, path: Path) -> Iterator[Folder]:
    """Take a folder for one run's exports. Among several runs', none could be told outdated."""
    if os.path.realpath(path) == os.path.realpath(run.out):
        raise OutputError(f"Exports need a folder of their own, such as {run.out / EXPORTS}.")
    # Only another run ever sees this name, in the message that turns it away.
    job = f"export for another run ({fingerprint(run.secret, EXPORTS)[:8]})"
    with open_folder(path, job=job, tables=(), below=tuple(Format)) as folder:
        yield folder


def sweep(folder: Folder, cases: list[ExportedLesion], history: ReportVersions) -> list[Path]:
    """Delete the exports, in any format, that are not of a present result, and say which."""
    before = [path for kind in Format for path in sorted((folder.path / kind).glob("*"))]
    folder.sweep(tuple(Format), set(_right_files(folder, cases, history).values()))
    return [path for path in before if not os.path.lexists(path)]


def copy_exports(run: Run, part: Run) -> None:
    """Give `part`, a copy of some of a run's lesions, their exports and the history of those."""
    reports = {
        ExportedLesion.of(part, lesion).report(kind) for lesion in part.lesions for kind in Format
    }
    if issued := {
        key: held for key, held in ReportVersions(run.out).reports.items() if key in reports
    }:
        with open_history(part.out) as history:
            history.reports, history.changed = issued, True
    if (run.out / EXPORTS / STORE).is_dir():
        with open_export_dir(run, run.out / EXPORTS) as folder:
            _hand_over(folder, part)


def rescue(folder: Folder, run: Run) -> None:
    """Before a sweep, do the same for the lesions that were set aside since the last one.

    Their files may not have been sent yet, and cannot be made again.
    """
    for file_index in sorted((run.out / EARLIER).glob(f"[0-9]*/{FILE_INDEX}")):
        if file_index.stat().st_mtime >= folder.last_written():
            _hand_over(folder, load_run(file_index.parents[1]))


def _hand_over(folder: Folder, part: Run) -> None:
    if files := _right_files(
        folder, [ExportedLesion.of(part, a) for a in part.lesions], ReportVersions(part.out)
    ):
        with open_export_dir(part, part.out / EXPORTS) as own:
            folder.copy_to(own, files)


def _right_files(
    folder: Folder, cases: list[ExportedLesion], history: ReportVersions
) -> dict[str, str]:
    """The names, by subject, of the files that are of these results."""
    return {
        subject: name
        for case in cases
        for kind in Format
        for stamps in [case.still_right(kind, history)]
        for subject in (case.subject(kind, part) for part in case.parts(kind))
        if (name := folder.kept(subject, *stamps))
    }


def withdraw_stale(run: Run) -> list[Path]:
    """Delete from the run's own `exports` folder what its results have outdated, and say which.

    Raises:
        OutputError: The folder is in use, or a file cannot be deleted.
    """
    if not (run.out / EXPORTS / STORE).is_dir():
        return []
    with open_export_dir(run, run.out / EXPORTS) as folder:
        return sweep(
            folder,
            [ExportedLesion.of(run, lesion) for lesion in run.lesions],
            ReportVersions(run.out),
        )

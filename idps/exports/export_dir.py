"""The folder of exports: which file is of which result, and removing those that no longer are."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from idps.base import EARLIER, EXPORTS, FILE_INDEX
from idps.core import LesionResult
from idps.errors import OutputError
from idps.exports.versions import ReportVersions
from idps.runs import Folder, Run, fingerprint, load_run, open_folder
from idps.version import __version__

WITHOUT_IMAGES = " without pictures"
"""Added to the stamp of a PDF that is right, but is to be made again when its frames are back."""


class Format(StrEnum):
    """Each is also the name of its folder."""

    PDF = "pdf"
    DICOM = "dicom"
    FHIR = "fhir"
    GRAPHML = "graphml"

    @property
    def for_record(self) -> bool:
        """Whether it goes into a patient's record, and so needs an identity and has versions."""
        return self in (Format.DICOM, Format.FHIR)

    @property
    def suffix(self) -> str:
        return {Format.DICOM: ".dcm", Format.FHIR: ".json"}.get(self, f".{self}")

    def parts(self, lesion: LesionResult) -> list[str]:
        """Name a lesion's files in this format. A single file is named ""."""
        if self == Format.GRAPHML:
            return [str(n) for n, frame in enumerate(lesion.frames, 1) if frame.load_evidence]
        return ["evidence", "pdf", "report"] if self == Format.DICOM else [""]

    def stem(self, lesion_id: str, part: str) -> str:
        if self == Format.GRAPHML:
            return f"{lesion_id}-frame-{part}"
        return f"{lesion_id}-{part}" if part else lesion_id


@dataclass(frozen=True, kw_only=True, eq=False)
class ExportedLesion:
    """A lesion of a run.

    Attributes:
        lesion: Its result.
        name: The id that may be handed on.
        key: Identifies the lesion, whatever its result.
        result_label: The ledger's label for its files, by which scoring finds outdated ones.
        language: That of its PDF and its image for DICOM viewers.
    """

    lesion: LesionResult
    name: str
    key: str
    result_label: str
    language: str

    @classmethod
    def of(cls, run: Run, lesion: LesionResult, language: str = "en") -> "ExportedLesion":
        return cls(
            lesion=lesion,
            name=run.shown_id(lesion),
            key=fingerprint(run.salt, run.real_id(lesion)),
            result_label=run.result_label(lesion),
            language=language,
        )

    @property
    def result(self) -> str:
        """A hash of everything that its exports say."""
        return self.result_label.split()[1]

    @property
    def stamp(self) -> str:
        """Changes whenever the bytes of its exports may."""
        language = "" if self.language == "en" else f" {self.language}"
        return f"{self.result} {__version__}{language}"

    def report(self, kind: Format) -> str:
        """Its key in the history."""
        return f"{kind} {self.key}"

    def parts(self, kind: Format) -> list[str]:
        return kind.parts(self.lesion)

    def subject(self, kind: Format, part: str) -> str:
        """A file's key in the ledger. The name is in it, so that anonymizing renames the file."""
        return fingerprint(self.report(kind), self.name, part)

    def file_stamp(self, kind: Format, history: ReportVersions) -> str | None:
        """Return the stamp of an up-to-date file. None if this result was never issued."""
        if not kind.for_record:
            return self.stamp
        version = history.current(self.report(kind), self.stamp)
        return version.seed if version else None

    def valid_stamps(self, kind: Format, history: ReportVersions) -> list[str]:
        """Files from an earlier release stay until replaced, since their frames may be gone."""
        return (
            history.seeds_of(self.report(kind), self.result) if kind.for_record else [self.result]
        )

    def file_name(self, folder: Folder, kind: Format, part: str) -> str:
        stem = kind.stem(self.name, part)
        return folder.name_for(self.subject(kind, part), kind, stem, kind.suffix)


@contextmanager
def open_export_dir(run: Run, path: Path) -> Iterator[Folder]:
    """Lock a folder for one run's exports. Another run could not tell which are outdated."""
    if os.path.realpath(path) == os.path.realpath(run.out):
        raise OutputError(f"Exports need a folder of their own, such as {run.out / EXPORTS}.")
    # Only another run ever sees this name, in the message that refuses it.
    job = f"export for another run ({fingerprint(run.salt, EXPORTS)[:8]})"
    with open_folder(path, job=job, tables=(), below=tuple(Format)) as folder:
        yield folder


def sweep(folder: Folder, lesions: list[ExportedLesion], history: ReportVersions) -> list[Path]:
    """Delete the exports, in any format, that are not of a present result, and say which."""
    before = [path for kind in Format for path in sorted((folder.path / kind).glob("*"))]
    folder.sweep(tuple(Format), set(_current_files(folder, lesions, history).values()))
    return [path for path in before if not os.path.lexists(path)]


def keep_archived(folder: Folder, run: Run) -> None:
    """Before a sweep, copy the exports of lesions that were archived since the last one.

    They may not have been sent yet, and cannot be made again. Scoring copies only those in the
    run's own folder of exports, since it knows no other.
    """
    for file_index in sorted((run.out / EARLIER).glob(f"[0-9]*/{FILE_INDEX}")):
        if file_index.stat().st_mtime >= folder.last_written():
            _copy_current(folder, load_run(file_index.parents[1]))


def keep_renamed(
    folder: Folder, run: Run, lesions: list[ExportedLesion], history: ReportVersions
) -> Path | None:
    """Before a sweep, copy the exports that differ only in the id, and return where, if any.

    Release 0.2.0 showed ids that now get a code, and its files may hold the only images.
    """
    former = [
        replace(item, name=id_, result_label=run.result_label(item.lesion, id_))
        for item in lesions
        for id_ in run.other_ids(item.lesion)
    ]
    names, place = _current_files(folder, former, history).values(), run.out / EARLIER / EXPORTS
    folder.keep_copies(names, place)
    return place if names else None


def _copy_current(folder: Folder, part: Run) -> None:
    if files := _current_files(
        folder, [ExportedLesion.of(part, a) for a in part.lesions], ReportVersions(part.out)
    ):
        with open_export_dir(part, part.out / EXPORTS) as own:
            folder.copy_to(own, files)


def _current_files(
    folder: Folder, lesions: list[ExportedLesion], history: ReportVersions
) -> dict[str, str]:
    """Return the names, by subject, of the files that are of these results."""
    return {
        subject: name
        for item in lesions
        for kind in Format
        for stamps in [item.valid_stamps(kind, history)]
        for subject in (item.subject(kind, part) for part in item.parts(kind))
        if (name := folder.kept(subject, *stamps))
    }

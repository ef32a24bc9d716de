"""A sheet that gives each file's lesion, patient and scale."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from idps.errors import InputError, UsageError
from idps.runs.codes import patient_code
from idps.runs.roster import NOT_FOUND, Entry
from idps.settings import Settings
from idps.sheets import CENTRE, FILE, LESION, PATIENT, Row, read_sheet

_SUBJECT = {
    "patient": PATIENT,
    "patient_name": ("patient name", "name", "姓名", "氏名"),
    "birth_date": ("birth date", "date of birth", "dob", "patient birth date", "出生日期"),
    "sex": ("sex", "gender", "patient sex", "性别", "性別"),
    "study_uid": ("study uid", "study instance uid"),
    "study_date": ("study date", "exam date", "examination date", "检查日期", "検査日"),
    "accession": ("accession", "accession number", "accession no"),
    "centre": CENTRE,
}
_COLUMNS = {
    "file": FILE,
    "lesion": LESION,
    "um_per_px": ("um per px", "µm per px", "um/px", "µm/px", "um per pixel", "pixel size um"),
    "field_width_mm": ("field width mm",),
    **_SUBJECT,
}
_SEPARATORS = re.compile(r"[\\/]+")

_Parts = tuple[str, ...]


@dataclass(frozen=True)
class _Line:
    """One row: where it stands, what it names, and what it says of that."""

    place: str
    file: str
    lesion: str | None
    scale: tuple[float | None, float | None]
    subject: dict[str, str]


@dataclass(frozen=True)
class Manifest:
    """The rows of a manifest, whose relative paths start from `folder` or from any input."""

    folder: Path
    lines: tuple[_Line, ...]

    @classmethod
    def read(cls, path: Path, encoding: str | None = None) -> "Manifest":
        """Read and check a sheet.

        Raises:
            InputError: It cannot be read, or contradicts itself.
        """
        required = ("file", "lesion|patient|um_per_px|field_width_mm")
        sheet = read_sheet(path, _COLUMNS, required=required, encoding=encoding)
        lines = tuple(_line(row) for row in sheet.rows)
        if not lines:
            raise InputError(f"{path} lists no files.")
        owners: dict[str, _Line] = {}
        for line in lines:
            if line.lesion and "patient" in line.subject:
                first = owners.setdefault(line.lesion, line)
                if first.subject["patient"] != line.subject["patient"]:
                    raise InputError(
                        f"{first.place} and {line.place} give the lesion {line.lesion} to "
                        "different patients. Give each lesion an id of its own."
                    )
        return cls(path.parent, lines)

    def inputs(self) -> list[Path]:
        """The files and folders that it names and that exist."""
        return [path for line in self.lines if os.path.lexists(path := self._path(line))]

    def apply(
        self, entries: Sequence[Entry], salt: str
    ) -> tuple[tuple[Entry, ...], tuple[str, ...]]:
        """The entries with what the manifest says of them, and notes on what did not match.

        A row for a file overrides one for its folder. A listed file that is missing from a lesion
        of the run becomes an entry that fails, since it may show the deepest part.

        Raises:
            InputError: A row could mean several files, two rows disagree, or none matches.
        """
        lesions = {line.lesion for line in self.lines}
        entries = [e for e in entries if not (e.error == NOT_FOUND and e.listed_as in lesions)]
        named, unmatched = self._match([Path(e.file) for e in entries if e.error != NOT_FOUND])
        if not named:
            line = self.lines[0]
            raise InputError(
                f"No row of the manifest names one of the inputs ({line.place} has {line.file}). "
                "Give each file's name with its ending, or its path."
            )
        listed, unlisted = [], []
        for entry in entries:
            path = Path(entry.file)
            lines = [named[at] for at in (*reversed(path.parents), path) if at in named]
            for line in lines:
                entry = _described(entry, line, salt)
            listed.append(entry)
            if not lines and not entry.listed_as:
                unlisted.append(entry.file)
        present = {entry.listed_as for entry in listed} - {None}
        listed += [self._missing(line, salt) for line in unmatched if line.lesion in present]
        notes = [
            f"{what}: {len(items):,}, such as {items[0]}"
            for what, items in (
                ("Manifest rows that match no input", [line.place for line in unmatched]),
                ("Files that the manifest does not list, grouped as usual", unlisted),
            )
            if items
        ]
        return tuple(listed), tuple(notes)

    def _path(self, line: _Line) -> Path:
        return Path(os.path.normpath(self.folder / line.file.replace("\\", "/")))

    def _match(self, files: Sequence[Path]) -> tuple[dict[Path, _Line], list[_Line]]:
        """A row names the path that it leads to from the sheet, or else the one that ends so."""
        places = {*files, *(folder for file in files for folder in file.parents)}
        depths = {len(_parts(line.file)) for line in self.lines}
        by_end: dict[_Parts, list[Path]] = {}
        for place in sorted(places):
            parts = _parts(str(place))
            for end in {parts[-depth:] for depth in depths}:
                by_end.setdefault(end, []).append(place)
        named: dict[Path, _Line] = {}
        unmatched = []
        for line in self.lines:
            exact = self._path(line)
            # A file that is there but is no input must not be taken for its namesake elsewhere.
            found = [exact] if os.path.lexists(exact) else by_end.get(_parts(line.file), [])
            if len(found) > 1:
                raise InputError(
                    f"{line.place}: {line.file} could be {found[0]} or {found[1]}. Give more of "
                    "its path."
                )
            if not found or found[0] not in places:
                unmatched.append(line)
                continue
            first = named.setdefault(found[0], line)
            if replace(first, place=line.place, file=line.file) != line:
                raise InputError(f"{first.place} and {line.place} disagree about {line.file}.")
        return named, unmatched

    def _missing(self, line: _Line, salt: str) -> Entry:
        file, lesion = str(self._path(line)), line.lesion or ""
        entry = Entry(
            file=file, place=file, lesion=lesion, origin=file, by_file=False, error=NOT_FOUND
        )
        return _described(entry, line, salt)


def _line(row: Row) -> _Line:
    if not row["file"]:
        raise InputError(f"{row.place} names no file.")
    um_per_px, field_width_mm = row.number("um_per_px"), row.number("field_width_mm")
    try:
        Settings(um_per_px=um_per_px, field_width_mm=field_width_mm)
    except UsageError as error:
        raise InputError(f"{row.place}: {error}") from error
    subject = {key: row[key] for key in _SUBJECT if row[key]}
    file = row["file"].strip('"')  # as Windows's "Copy as path" leaves them
    return _Line(row.place, file, row["lesion"] or None, (um_per_px, field_width_mm), subject)


def _described(entry: Entry, line: _Line, salt: str) -> Entry:
    if any(line.scale):
        entry = replace(entry, um_per_px=line.scale[0], field_width_mm=line.scale[1])
    if "patient" in line.subject:
        entry = replace(entry, patient=patient_code(line.subject["patient"], salt))
    # What was said of another patient must not pass to this one.
    same = entry.subject.get("patient") == line.subject.get("patient", entry.subject.get("patient"))
    subject = {**entry.subject, **line.subject} if same else line.subject
    return replace(entry, listed_as=line.lesion or entry.listed_as, subject=subject)


def _parts(path: str) -> _Parts:
    """Equal for paths that Windows or macOS take to be the same."""
    parts = _SEPARATORS.split(unicodedata.normalize("NFC", path).casefold())
    return tuple(part for part in parts if part not in ("", "."))

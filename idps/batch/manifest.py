"""A sheet that gives each file's lesion, patient and scale."""

import os
from dataclasses import dataclass
from pathlib import Path

from idps.core import Settings
from idps.errors import InputError, UsageError
from idps.runs import fingerprint
from idps.sheets import CENTRE, EXAM, EXAM_DATE, FILE, FOLDER, LESION, PATIENT, Row, read_sheet

_SUBJECT = {
    "patient": PATIENT,
    "patient_name": ("patient name", "name", "姓名", "氏名"),
    "birth_date": (
        "birth date",
        "date of birth",
        "dob",
        "patient birth date",
        "出生日期",
        "生年月日",
    ),
    "sex": ("sex", "gender", "patient sex", "性别", "性別"),
    "study_uid": ("study uid", "study instance uid"),
    "study_date": EXAM_DATE,
    "accession": EXAM,
    "centre": CENTRE,
}
_COLUMNS = {
    "file": FILE,
    "folder": FOLDER,
    "lesion": LESION,
    "um_per_px": ("um per px", "µm per px", "um/px", "µm/px", "um per pixel", "pixel size um"),
    "field_width_mm": ("field width mm",),
    **_SUBJECT,
}
_IDS = ("lesion", "patient", "accession", "study_uid")


@dataclass(frozen=True)
class ManifestRow:
    """One row: its location, the file or folder that it names, and its values.

    `path` is `file`, resolved against the sheet's folder.
    """

    place: str
    file: str
    path: Path
    lesion: str | None
    scale: tuple[float | None, float | None]
    subject: dict[str, str]

    @property
    def values(self) -> tuple[object, ...]:
        return self.lesion, self.scale, self.subject


@dataclass(frozen=True)
class Manifest:
    """The rows of a manifest."""

    lines: tuple[ManifestRow, ...]

    @classmethod
    def read(cls, path: Path, encoding: str | None = None) -> "Manifest":
        """Read and check a sheet.

        Raises:
            InputError: It cannot be read, or contradicts itself.
        """
        required = ("file|folder", "lesion|patient|um_per_px|field_width_mm")
        sheet = read_sheet(path, _COLUMNS, required=required, encoding=encoding)
        lines = tuple(_manifest_row(row, path.parent) for row in sheet.rows)
        if not lines:
            raise InputError(f"{path} lists no files.")
        owners: dict[str, ManifestRow] = {}
        for line in lines:
            if line.lesion and "patient" in line.subject:
                first = owners.setdefault(line.lesion, line)
                if first.subject["patient"] != line.subject["patient"]:
                    raise InputError(
                        f"{first.place} and {line.place} give the lesion {line.lesion} to "
                        "different patients. Give each lesion an id of its own."
                    )
        return cls(lines)

    @property
    def digest(self) -> str:
        """A fingerprint of the rows, which changes when the sheet is edited."""
        return fingerprint([(str(line.path), line.values) for line in self.lines])[:12]

    def inputs(self) -> list[Path]:
        """The files and folders that it names and that exist."""
        return [line.path for line in self.lines if os.path.lexists(line.path)]


def _manifest_row(row: Row, folder: Path) -> ManifestRow:
    # Windows's "Copy as path" adds quotation marks.
    file = row["file" if "file" in row.cells else "folder"].strip('"')
    if not file:
        raise InputError(f"{row.place} names no file.")
    scale = um_per_px, field_width_mm = row.number("um_per_px"), row.number("field_width_mm")
    try:
        Settings(um_per_px=um_per_px, field_width_mm=field_width_mm)
    except UsageError as error:
        raise InputError(f"{row.place}: {error}") from error
    cells = {
        key: row.id(key) if key in _IDS else row.date(key) if "date" in key else row[key]
        for key in ("lesion", *_SUBJECT)
    }
    subject = {key: cells[key] for key in _SUBJECT if cells[key]}
    path = Path(os.path.normpath(folder / file.replace("\\", "/")))
    return ManifestRow(row.place, file, path, cells["lesion"] or None, scale, subject)

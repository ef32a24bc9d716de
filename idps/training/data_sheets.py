"""The sheets that describe training data: boxes, patients and findings."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path

from idps.errors import InputError
from idps.sheets import FILE, LESION, PATIENT, Row, Sheet, path_endings, path_parts, read_sheet
from idps.training.origins import Origin, Patients

BOXES, FRAMES = "boxes.csv", "frames.csv"

_CORNERS = {
    "x1": ("x1", "xmin", "left"),
    "y1": ("y1", "ymin", "top"),
    "x2": ("x2", "xmax", "right"),
    "y2": ("y2", "ymax", "bottom"),
}
_ID_COLUMNS = {"file": FILE, "lesion": LESION, "patient": PATIENT, "group": ("group",)}

_Listed = dict[tuple[str, ...], set[str]]


def read_boxes(folder: Path, encoding: str | None = None) -> list[tuple[Row, list[float]]]:
    """The rows of `boxes.csv`, each with its left, top, right and bottom."""
    columns = {"file": FILE, "label": ("label",), **_CORNERS}
    rows = read_sheet(folder / BOXES, columns, required=tuple(columns), encoding=encoding).rows
    if not rows:
        raise InputError(f"{folder / BOXES} has no boxes")
    return [(row, [number_in(row, name) for name in _CORNERS]) for row in rows]


def number_in(row: Row, column: str) -> float:
    if (number := row.number(column)) is None:
        raise InputError(f"{row.place}: {column} is empty, not a number")
    return number


def read_findings(path: Path, column: str, encoding: str | None = None) -> dict[str, bool]:
    """One yes-or-no column of a sheet, by file name. An empty cell means unsure."""
    findings: dict[str, bool] = {}
    columns = {"file": FILE, column: (column,)}
    for row in read_sheet(path, columns, required=tuple(columns), encoding=encoding).rows:
        answer = row[column].lower()
        if answer not in ("yes", "no", ""):
            raise InputError(f"{row.place}: {column} must be yes, no or empty, not {row[column]!r}")
        if answer and findings.setdefault(row["file"], answer == "yes") != (answer == "yes"):
            raise InputError(f"{row.place}: {row['file']} is listed twice, differently")
    return findings


def listed_patients(
    data: Path, manifest: Path | None, origins: Sequence[Origin], encoding: str | None = None
) -> Patients | None:
    """The patients that `manifest` gives, or else a sheet in `data` that has the usual name."""
    usual = {f"{stem}.{end}" for stem in ("manifest", "patients") for end in ("csv", "xlsx")}
    path = manifest or next((p for p in sorted(data.iterdir()) if p.name.lower() in usual), None)
    if path:
        required = ("file|lesion", "patient|group")
        sheets = [read_sheet(path, _ID_COLUMNS, required=required, encoding=encoding)]
    else:
        paths = [data / name for name in (FRAMES, BOXES) if (data / BOXES).is_file()]
        read = partial(read_sheet, columns=_ID_COLUMNS, required=("file",), encoding=encoding)
        sheets = [read(path) for path in paths if path.is_file()]
    for column, sheet in product(("patient", "group"), sheets):
        if column in sheet.columns:
            return _patients(sheet, column, origins)
    return None


def _patients(sheet: Sheet, column: str, origins: Sequence[Origin]) -> Patients:
    files: _Listed = defaultdict(set)
    lesions: _Listed = defaultdict(set)
    for row in sheet.rows:
        # In frames.csv, a frame without a group is by itself.
        if patient := row.id(column) or (row["file"] if column == "group" else ""):
            (files if row["file"] else lesions)[path_parts(row["file"] or row["lesion"])].add(
                patient
            )
    return Patients(
        [_patient_of(origin, files, lesions, sheet.name) for origin in origins], "a sheet"
    )


def _patient_of(origin: Origin, files: _Listed, lesions: _Listed, sheet: str) -> str:
    """A row may name the file, with or without its folders and ending, or its lesion's folder."""
    own = path_endings(origin.name)
    above = [*map(path_parts, (*origin.lesions, origin.folder)), *(ending[:-1] for ending in own)]
    # Frame 2 of lesion 1 is not lesion 2.
    tried = ((files, own), (lesions, above), (files, above), (lesions, own))
    found = next((ids[key] for ids, keys in tried for key in keys if key and key in ids), set())
    # The sheet may have been written from a folder further up.
    longer = (ids for key, ids in files.items() if key[-len(own[0]) :] == own[0])
    found = found or set().union(*longer)
    if len(found) != 1:
        raise InputError(
            f"{sheet} gives {'two patients' if found else 'no patient'} for {origin.name}"
        )
    return next(iter(found))

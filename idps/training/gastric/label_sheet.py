"""A sheet of findings → images with whatever is known of each."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from idps.base import is_output
from idps.core.gastric_findings import FINDINGS
from idps.errors import InputError
from idps.inputs import find_sources
from idps.sheets import (
    FILE,
    PATIENT,
    Row,
    Sheet,
    is_unknown,
    read_sheet,
    simplified,
    without_decimal_zero,
)

SHEETS = ("findings.csv", "findings.xlsx")

_CORNERS = ("x1", "y1", "x2", "y2")
# fmt: off
_COLUMNS = {
    "file": (*FILE, "folder"),
    "patient": PATIENT,
    "visible": ("visible", "lesion visible", "has lesion"),
    "x1": ("x1", "left", "xmin"), "y1": ("y1", "top", "ymin"),
    "x2": ("x2", "right", "xmax"), "y2": ("y2", "bottom", "ymax"),
    "bleeding": ("bleeding", "spontaneous bleeding", "自发性出血", "出血"),
    "protrusion": ("protrusion", "protruded", "elevated", "隆起"),
    "depression": ("depression", "depressed", "凹陷", "陥凹"),
    "boundary": ("boundary", "clear boundary", "边界", "境界"),
    "surface": ("surface", "rough surface", "表面"),
    "tone": ("tone", "colour", "color", "色调", "色調"),
    "location": ("location", "部位"),
}
_YES_NO = {
    **dict.fromkeys(("yes", "y", "true", "1", "present", "有", "是", "あり"), 1),
    **dict.fromkeys(("no", "n", "false", "0", "absent", "无", "否", "なし"), 0),
}
_SYNONYMS = {
    "boundary": {"distinct": 1, "indistinct": 0, "清晰": 1, "不清": 0, "不清晰": 0},
    "surface": {"粗糙": 1, "光滑": 0},
    "tone": {
        "same": 0, "unchanged": 0, "isochromatic": 0, "reddish": 1, "whitish": 2, "white": 2,
        "同色": 0, "发红": 1, "发白": 2,
    },
    "location": {
        "undistinguishable": 0, "middle": 1, "uppermiddle": 1, "u": 1, "m": 1, "l": 2,
        "cardia": 1, "fundus": 1, "body": 1, "corpus": 1, "antrum": 2, "pylorus": 2,
        "upperthird": 1, "middlethird": 1, "lowerthird": 2,
        "贲门": 1, "胃底": 1, "胃体": 1, "胃窦": 2, "幽门": 2,
    },
}
_BARE = ("surface", "表面")
# fmt: on
_OF_FIELD = {finding.name for finding in FINDINGS if finding.of_field}


@dataclass(frozen=True)
class LabelledImage:
    """One image and its labels.

    Attributes:
        path: The file.
        name: Its path below the sheet's folder.
        place: Its row, for messages.
        patient: "" if the sheet names no patients.
        visible: Whether it shows a lesion; None if nothing says so.
        box: That lesion, in pixels of the upright image.
        classes: For each finding that is labelled, the index of its class.
    """

    path: Path
    name: str
    place: str = ""
    patient: str = ""
    visible: bool | None = None
    box: tuple[float, ...] | None = None
    classes: Mapping[str, int] = field(default_factory=dict)

    @property
    def labelled(self) -> bool:
        return self.visible is not None or bool(self.classes)


def find_sheet(data: Path) -> Path | None:
    """The sheet of findings that `data` is or holds, if it has the usual name."""
    paths = sorted(data.iterdir()) if data.is_dir() else [data]
    found = [path for path in paths if path.name.lower() in SHEETS]
    if len(found) > 1:
        raise InputError(f"{data} holds both {' and '.join(SHEETS)}. Name the one to use.")
    return found[0] if found else None


def read_label_sheet(path: Path, encoding: str | None = None) -> tuple[list[LabelledImage], int]:
    """The images below the sheet's folder, and how many others had to be skipped.

    A row is about one file, or about all below a folder; the nearer row wins, cell by cell. Where
    the sheet names patients, an image without a row could be of any of them, and is skipped.

    Raises:
        InputError: A row cannot be read, names nothing, or contradicts another.
    """
    sheet = read_sheet(path, _COLUMNS, required=("file", *_CORNERS), encoding=encoding)
    answers = _accepted_words(sheet)
    home, rows = path.parent, dict[Path, LabelledImage]()
    stills = [
        s
        for s in find_sources([home], skip=is_output, other_files=False)
        if s.header.kind == "still" or s.error
    ]
    images = {source.path for source in stills}
    folders, by_name = {folder for file in images for folder in file.parents}, defaultdict(list)
    for file in images:
        by_name[file.name].append(file)
    for row in sheet.rows:
        named = Path(os.path.normpath(home / row["file"].replace("\\", "/")))
        if named not in images and len(by_name[row["file"]]) == 1:
            named = by_name[row["file"]][0]
        if not row["file"] or not (named in images or named in folders):
            raise InputError(
                f"{row.place}: {row['file']!r} is not one image, or a folder of them, in {home}"
            )
        entry = _entry(row, named, answers)
        if entry.box and named in folders:
            raise InputError(f"{row.place}: a box is of one image, and this is a folder")
        if replace(rows.setdefault(named, entry), place=entry.place) != entry:
            raise InputError(
                f"{row.place} differs from {rows[named].place}. An image may show one lesion only"
            )
    entries, names_patients = [], any(row.patient for row in rows.values())
    for file in (source.path for source in stills):
        own = [rows[place] for place in (*reversed(file.parents), file) if place in rows]
        entry = _merged(LabelledImage(file, file.relative_to(home).as_posix()), own)
        if own and not entry.patient and names_patients:
            raise InputError(f"{entry.place}: the patient is missing")
        entries.append(entry)
    known = [entry for entry in entries if entry.patient] or entries
    return known, len(entries) - len(known)


def _entry(row: Row, path: Path, answers: Mapping[str, Mapping[str, int]]) -> LabelledImage:
    corners = [row.number(key) for key in _CORNERS if not is_unknown(row[key])]
    box = tuple(value for value in corners if value is not None)
    if box and not (len(box) == 4 and box[0] < box[2] and box[1] < box[3]):
        raise InputError(f"{row.place}: a box needs x1 < x2 and y1 < y2, or four empty cells")
    given = ((name, _choice(row, name, words)) for name, words in answers.items())
    classes = {name: value for name, value in given if value is not None}
    visible = _choice(row, "visible", _YES_NO)
    if visible == 0 and box:
        raise InputError(f"{row.place}: it has a box, and says that no lesion is visible")
    shown = (bool(box or classes.keys() - _OF_FIELD) or None) if visible is None else bool(visible)
    patient = unicodedata.normalize("NFKC", row.id("patient"))
    return LabelledImage(path, "", row.place, patient, shown, box or None, classes)


def _accepted_words(sheet: Sheet) -> dict[str, dict[str, int]]:
    """For each finding, the words that its column may hold, with their classes.

    Which of three classes a 1 means, or whether a bare surface's "yes" is rough, is not guessed.
    Nor is a header such as "Bleeding (Y/N)", since ignoring it would lose a whole column of labels.
    """
    for key, header in product(("visible", *(f.name for f in FINDINGS)), sheet.others):
        if key not in sheet.columns and key in simplified(header):
            raise InputError(
                f"{sheet.name}: is the column {header!r} the one for {key}? If so call it just "
                f"{key!r}, and if not leave that word out"
            )
    answers = {}
    for finding in FINDINGS:
        own = {name: place for place, name in enumerate(finding.classes)}
        plain = len(own) == 2 and simplified(sheet.columns.get(finding.name, "")) not in _BARE
        answers[finding.name] = own | _SYNONYMS.get(finding.name, {}) | (_YES_NO if plain else {})
    return answers


def _choice(row: Row, key: str, answers: Mapping[str, int]) -> int | None:
    if is_unknown(row[key]):
        return None
    text = simplified(without_decimal_zero(row[key])) if row[key][0] != "-" else ""
    if text not in answers:
        words = {value: word for word, value in reversed([*answers.items()])}
        raise InputError(
            f"{row.place}: {key} is {row[key]!r}. Write {' or '.join(sorted(words.values()))}, or "
            "leave the cell empty"
        )
    return answers[text]


def _merged(entry: LabelledImage, rows: list[LabelledImage]) -> LabelledImage:
    for row in rows:
        if row.patient and entry.patient and row.patient != entry.patient:
            raise InputError(f"{row.place} gives another patient than {entry.place} for its folder")
        entry = replace(
            entry,
            place=row.place,
            patient=row.patient or entry.patient,
            visible=entry.visible if row.visible is None else row.visible,
            box=row.box,
            classes={**entry.classes, **row.classes},
        )
    if entry.visible is False:
        return replace(entry, classes={k: v for k, v in entry.classes.items() if k in _OF_FIELD})
    return entry

"""Infer each frame's patient from its path, when no sheet gives it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from idps.sheets import simplified

SPLITS = r"(?:train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)"

_TOKEN = re.compile(r"\d{4}[-_.]\d\d[-_.]\d\d(?!\d)|[^\W\d_]*\d+|[^\W\d_]+")
_SPLIT_FOLDER = re.compile(rf"{SPLITS}(set)?\d*|fold\d+")
_SORTING = re.compile(
    rf"{SPLITS}|(type|jes|ipcl)?(a|b[123])|ava|(p?t1[ab])?(ep|lpm|mm|sm[123]*|m[123])*"
    r"|deep|shallow|superficial|normal|benign|cancer|(me)?(nbi|bli)|wli?"
    r"|(un)?labell?ed|(non)?neoplas(tic|ms?|ia)|egc|adenoma|gastritis|polyps?|plain|(no)?lesions?"
    r"|cardia|fundus|body|corpus|angulus|antrum|pylorus"
)
"""Folder names that are categories, not patients. A patient may be in several."""

_NUMBERED_PATIENT = re.compile(r"(?:patient|subject|患者|病人)[ _-]?(\d+)", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The facts from which a frame's patient is inferred.

    Attributes:
        name: Its file's path.
        folder: The folders above it, without those such as "images".
        patient: The patient, if a run knows.
        lesions: Frames that share any of these ids are of one patient, unless a sheet says not.
    """

    name: str
    folder: str = ""
    patient: str | None = None
    lesions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Patients:
    """Each frame's patient, and the source of the ids; None if there is none."""

    ids: Sequence[str]
    basis: str | None


def infer_patients(origins: Sequence[Origin], others: Sequence[Origin] = ()) -> Patients:
    """From the run, else the first folder that differs, else the first part of the name that does.

    The coarsest grouping wins: joining two patients costs little, but splitting one leaks data.
    `others` are unlabelled frames, without which one patient's two lesions would look like two
    patients.
    """
    known = [origin.patient for origin in origins if origin.patient]
    if len(known) == len(origins):
        return Patients(known, "the run")
    everything = [*origins, *others]
    ids, basis = _from_paths(everything)
    numbers = [match[-1] for o in everything if (match := _NUMBERED_PATIENT.findall(o.name))]
    if len(numbers) == len(ids) and len(set(numbers)) > 1 and not _same_grouping(ids, numbers):
        ids, basis = numbers, "their numbers in the paths"
    if known:
        basis = f"the run, and {basis or 'file names'} where it does not know"
    return Patients([o.patient or guess for o, guess in zip(origins, ids, strict=False)], basis)


def _same_grouping(ids: Sequence[str], others: Sequence[str]) -> bool:
    return len(set(ids)) == len(set(others)) == len(set(zip(ids, others, strict=True)))


def _from_paths(origins: Sequence[Origin]) -> tuple[list[str], str | None]:
    ids = _by_folder([origin.folder.split("/") for origin in origins])
    if ids and all(ids):
        return ids, "folders"
    stems = [PurePosixPath(origin.name).stem for origin in origins]
    words = _first_word(stems) or stems
    named = [word or stem for word, stem in zip(words, stems, strict=True)]
    if ids:  # Loose files beside the folders are no one patient's.
        return [own or name for own, name in zip(ids, named, strict=True)], "folders"
    alike = defaultdict(set)
    for name, stem in zip(named, stems, strict=True):
        alike[name].add(stem)
    # One "IMG_0001 (2)" among serial numbers does not make them patients.
    grouped = 2 * sum(len(alike[name]) > 1 for name in named) >= len(named)
    return named, "file names" if grouped else None


def _by_folder(paths: Sequence[Sequence[str]]) -> list[str]:
    kept = [[f for f in path if f and not _SPLIT_FOLDER.fullmatch(simplified(f))] for path in paths]
    for folders in _varying_columns(kept):
        if not (words := _first_word(folders)):
            continue
        # P07_1 and P07_2 are two lesions of P07.
        ids = [word or folder for word, folder in zip(words, folders, strict=True)]
        return ids if len(set(ids)) < len(set(folders)) else folders
    return []


def _first_word(names: Sequence[str]) -> list[str]:
    columns = _varying_columns([_TOKEN.findall(name) for name in names])
    return columns[0] if columns else []


def _varying_columns(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    """Return the columns that differ between rows and are not categories."""
    places = range(max(map(len, rows)))
    columns = [[row[place] if place < len(row) else "" for row in rows] for place in places]
    return [
        column
        for column in columns
        if len(values := {part.casefold() for part in column}) > 1
        and not all(_SORTING.fullmatch(simplified(value)) for value in values)
    ]

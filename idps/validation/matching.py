"""Which lesion each row of a sheet is about."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fitting.model import Row
from idps.core import FrameResult
from idps.validation.pathology import RowIdentifiers, folded

SEVERAL = "fits several lesions; give the lesion's whole id"
NO_LESION = "no lesion has this id"
LOST_ZEROS = "no lesion has this id, but one differs only in leading zeros"

_SUFFIX = re.compile(r"\.[a-z][a-z\d]{1,3}$")


@dataclass(frozen=True, kw_only=True, eq=False)
class Lesion:
    """A lesion of a run or a table, before it meets its pathology.

    Attributes:
        id: As in the tables.
        real_id: As in the user's sheets, which --anonymize does not change.
        shown_id: As in reports.
        patient: The run's code for the patient, if it has one.
        centre: From the manifest.
        report: Its page.
        frames: Without corrections.
        marks: Of all its frames.
        no_call: Why it cannot be judged.
        edited: Whether a person corrected a frame, which is undone here.
        trimmed: Whether a person cut it out of a whole examination, which is followed.
        features: The pooled row.
        probability: The model's, when it is being evaluated.
        contributions: Its SHAP values, likewise.
        jes_type: The worst in it.
    """

    id: str
    real_id: str
    shown_id: str
    patient: str | None = None
    centre: str = ""
    report: Path | None = None
    frames: tuple[FrameResult, ...] = ()
    marks: tuple[str, ...] = ()
    no_call: str | None = None
    edited: bool = False
    trimmed: bool = False
    features: Row = field(default_factory=dict)
    probability: float | None = None
    contributions: dict[str, float] = field(default_factory=dict)
    jes_type: str | None = None


def match(
    rows: Sequence[RowIdentifiers], lesions: Sequence[Lesion], code: Callable[[str], str]
) -> list[Lesion | str]:
    """For each row, its lesion or why it has none.

    An id fits a lesion as it is written; failing that, in another case or as the end of the
    lesion's path, if only one lesion fits and no other row names that one exactly. Leading zeros
    always count. A row with no lesion goes by its patient, if she has only one.

    Args:
        rows: The sheet's.
        lesions: The run's.
        code: Turns a patient's id into the code that lesions carry.
    """
    exact = _index(lesions, lambda lesion: (lesion.id, lesion.real_id, lesion.shown_id))
    loose = _index(lesions, lambda lesion: _endings(lesion.real_id))
    listed, owners = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for row in rows:
        listed[folded(row.patient)].add(row.lesion)
        owners[row.lesion].add(folded(row.patient))
    # Where each patient's lesions are numbered from 1, a bare "3" may be someone else's third.
    numbered = any(
        len(owners[row.lesion]) > 1 and _path(f"{row.patient}/{row.lesion}") in loose
        for row in rows
        if row.patient and row.lesion
    )
    spellings = [
        _spellings(row, numbered=numbered, alone=len(listed[folded(row.patient)]) == 1)
        for row in rows
    ]
    found = [_first(exact, ways) for ways in spellings]
    named = {lesion for fits in found for lesion in fits}
    for place, ways in enumerate(spellings):
        if not found[place]:
            fits = _first(loose, map(_path, ways))
            found[place] = fits if len(fits) > 1 or named.isdisjoint(fits) else []

    # If no id fits, the column is of another kind, such as a count of each patient's lesions.
    ids_fit = any(len(fits) == 1 for fits in found)
    by_code = _index(lesions, lambda lesion: [lesion.patient or ""])
    by_folder = _index(lesions, lambda lesion: _folders(lesion.real_id))
    for place, row in enumerate(rows):
        alone = len(listed[folded(row.patient)]) == 1
        if row.patient and (not row.lesion or (alone and not ids_fit)):
            own = _first(by_code, (code(row.patient), row.patient))
            found[place] = own or _first(exact, [row.patient]) or by_folder[_path(row.patient)]

    free = set(lesions).difference(fits[0] for fits in found if len(fits) == 1)
    unpadded = {_unpadded(ending) for lesion in free for ending in _endings(lesion.real_id)}
    return [
        fits[0] if len(fits) == 1 else SEVERAL if fits else _why_none(row, ways, unpadded)
        for row, ways, fits in zip(rows, spellings, found, strict=True)
    ]


def _index(
    lesions: Iterable[Lesion], keys: Callable[[Lesion], Iterable[str]]
) -> defaultdict[str, list[Lesion]]:
    index = defaultdict[str, list[Lesion]](list)
    for lesion in lesions:
        for key in set(keys(lesion)) - {""}:
            index[key].append(lesion)
    return index


def _first(index: dict[str, list[Lesion]], keys: Iterable[str]) -> list[Lesion]:
    return next((index[key] for key in keys if index.get(key)), [])


def _spellings(row: RowIdentifiers, *, numbered: bool, alone: bool) -> list[str]:
    """Folders are often centre/patient/lesion, and the sheet has a column for each.

    A lesion that is `alone` may have no folder of its own below its patient's.
    """
    if not row.lesion:
        return []
    ways = [(row.centre, row.patient, row.lesion), (row.patient, row.lesion)]
    if not (numbered and row.patient):
        ways += [(row.centre, row.lesion), (row.lesion,)]
    elif alone:
        ways += [(row.centre, row.patient), (row.patient,)]
    return ["/".join(parts) for parts in ways if all(parts)]


def _path(text: str) -> str:
    return folded(text).replace("\\", "/").strip("/")


def _endings(lesion: str) -> list[str]:
    parts = _path(lesion).split("/")
    endings = ["/".join(parts[start:]) for start in range(len(parts))]
    return endings + [_SUFFIX.sub("", ending) for ending in endings]


def _folders(lesion: str) -> list[str]:
    return [*_path(lesion).split("/"), *_endings(lesion)]


def _unpadded(text: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", text)


def _why_none(row: RowIdentifiers, spellings: list[str], unpadded: set[str]) -> str:
    if not (row.lesion or row.patient):
        return "the row has no id"
    near = (_unpadded(_path(spelling)) for spelling in spellings or [row.patient])
    return NO_LESION if unpadded.isdisjoint(near) else LOST_ZEROS

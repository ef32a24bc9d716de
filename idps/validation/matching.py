"""Match the rows of a sheet to lesions."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from fitting.model import Row
from idps.base import N_
from idps.core import FrameResult
from idps.sheets import (
    CENTRE,
    EXAM,
    EXAM_DATE,
    FOLDER,
    LESION,
    PATIENT,
    Sheet,
    comparable_text,
    path_endings,
    path_parts,
    simplified,
    without_decimal_zero,
)
from idps.validation.folder_pattern import MONTHS, FolderPattern, candidate_patterns, possible_dates

SEVERAL = N_("fits several lesions; give the lesion's whole id")
SHARED = N_("several rows fit the same lesion; give the lesion's whole id")
NO_LESION = N_("no lesion has this id")
LOST_ZEROS = N_("no lesion has this id, but one differs only in leading zeros")
AS_DATE = N_("Excel has turned this id into a date; format the column as text and enter it again")
OTHER_DETAILS = N_("a folder has this id, but another name, date or number")

# fmt: off
ID_COLUMNS = {
    "lesion": LESION,
    "patient": PATIENT,
    "centre": CENTRE,
    "folder": FOLDER,
    "exam": EXAM,
    "date": EXAM_DATE,
    "case": ("case", "case id", "case no", "case number", "病例", "病例编号", "症例", "症例番号"),
    "id": ("id", "编号", "番号"),
    "name": ("patient name", "姓名", "患者姓名", "病人姓名", "氏名", "患者氏名", "患者名"),
}
# fmt: on
ID_REQUIRED = "lesion|patient|folder|exam|id|case|name"
ID_GROUPS = dict.fromkeys(("exam", "date"), lambda header: False)  # A sheet may have two of these.

_CJK_DATE = re.compile(r"(\d+)[年月](\d+)[月日]")
_MONTH = f"(?:{'|'.join(MONTHS)})"
_ENGLISH_DATE = re.compile(rf"\d+-{_MONTH}|{_MONTH}-\d+", re.IGNORECASE)


@dataclass(frozen=True)
class RowIdentifiers:
    """Which lesion a row is about. What the row does not give is "".

    Attributes:
        line: The row's number.
        patient: The patient's id or, if the sheet has no such column, the name.
        further: The text of the sheet's further columns, by header.
    """

    line: int
    lesion: str
    patient: str
    centre: str
    folder: str = ""
    exam: str = ""
    date: str = ""
    name: str = ""
    further: dict[str, str] = field(default_factory=dict, compare=False, repr=False)

    @property
    def id(self) -> str:
        """An id to show the user. A lesion's number says little without its patient."""
        owner = self.folder or self.patient or self.exam
        counted = owner and re.fullmatch(r"\d", self.lesion)
        return f"{owner}/{self.lesion}" if counted else self.lesion or owner

    @property
    def fields(self) -> dict[str, str]:
        """The values that a folder's name may hold, by their name in a folder pattern."""
        patient = "" if self.patient == self.name else self.patient
        values = {"exam": self.exam, "patient": patient, "name": self.name, "lesion": self.lesion}
        values |= {"date": self.date, "centre": self.centre}
        return {key: value for key, value in values.items() if value}


@dataclass(frozen=True, kw_only=True, eq=False)
class Lesion:
    """A lesion of a run or a table, before it is joined to its pathology.

    Attributes:
        id: As in the tables.
        real_id: As in the user's sheets, which --anonymize does not change.
        shown_id: As in reports.
        patient: The run's code for the patient, if it has one.
        centre: From the manifest.
        report: Its page.
        frames: Without corrections, but for those that were left out blind.
        identifiers: Of all its frames.
        no_call: Why it has no prediction.
        edited: Whether a person corrected a frame, which is undone here.
        trimmed: Whether a person cut it out of a whole examination, which is followed.
        left_out_blind: How many of its frames were left out in blind review, which is followed.
        regrouped: Whether review changed which frames it has, and if so whether that was blind.
        split_from: For a lesion that was made in review, the `real_id` of the one that it left.
        pathology_asked: Whether the user then said which part the pathology belongs to.
        features: The pooled row.
        probability: The model's, when it is being evaluated.
        contributions: Its SHAP values, likewise.
        jes_type: The worst in it.
        folder_fields: What the folder pattern found in its id.
    """

    id: str
    real_id: str
    shown_id: str
    patient: str | None = None
    centre: str = ""
    report: Path | None = None
    frames: tuple[FrameResult, ...] = ()
    identifiers: tuple[str, ...] = ()
    no_call: str | None = None
    edited: bool = False
    trimmed: bool = False
    left_out_blind: int = 0
    regrouped: Literal["blind", "not blind"] | None = None
    split_from: str | None = None
    pathology_asked: bool = False
    features: Row = field(default_factory=dict)
    probability: float | None = None
    contributions: dict[str, float] = field(default_factory=dict)
    jes_type: str | None = None
    folder_fields: dict[str, str] = field(default_factory=dict)


def identifiers(sheet: Sheet) -> tuple[dict[str, str], list[RowIdentifiers]]:
    """Return the meaning of each identifying column by its key, and each row's identifiers.

    A bare "case" or "id" names the lesion where no column says so plainly. Beside one that does,
    it names the patient if lesions share it; otherwise it may only count the rows.
    """
    lesion, *spare = [key for key in ("lesion", "case", "id") if key in sheet.columns] or [""]

    def shared(key: str) -> bool:
        pairs = {(row[key], row[lesion]) for row in sheet.rows if row[key]}
        return len(dict(pairs)) < len(pairs)

    keys = ("patient", *filter(shared, spare), "name")
    patient = next((key for key in keys if key in sheet.columns), "")
    meanings = {key: key for key in ("centre", "folder", "exam", "date", "name")}
    meanings |= {lesion: "lesion", patient: "patient"}
    rows = [
        RowIdentifiers(
            line=row.line,
            lesion=row[lesion],
            patient=row.id(patient),
            centre=row["centre"],
            folder=row["folder"].strip('"'),
            exam=without_decimal_zero(row["exam"]),
            date=without_decimal_zero(row.date("date")),
            name=row.id("name"),
            further=dict(zip(sheet.others, row.others, strict=True)),
        )
        for row in sheet.rows
    ]
    return {key: meaning for key, meaning in meanings.items() if key in sheet.columns}, rows


def with_pattern(lesions: Iterable[Lesion], pattern: FolderPattern) -> list[Lesion]:
    return [
        replace(lesion, folder_fields=pattern.parse(lesion.split_from or lesion.real_id))
        for lesion in lesions
    ]


def match(
    rows: Sequence[RowIdentifiers], lesions: Sequence[Lesion], code: Callable[[str], str]
) -> list[Lesion | str]:
    """Return each row's lesion, or the reason why it has none.

    An id fits a lesion as it is written; failing that, in another case or as the end of the
    lesion's path, if only one lesion fits and no other row names that one exactly. Leading zeros
    always count. A row with no lesion id is matched by its patient, if that has only one lesion.
    Last, rows are matched by the fields of the folder pattern.

    Args:
        rows: The sheet's.
        lesions: The run's.
        code: Turns a patient's id into the code that lesions carry.
    """
    exact = _index(lesions, lambda lesion: (lesion.id, lesion.real_id, lesion.shown_id))
    loose = _index(lesions, lambda lesion: _endings(lesion.real_id))
    listed, owners = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for row in rows:
        for owner in (row.patient, row.folder, row.exam):
            listed[comparable_text(owner)].add(row.lesion)
        owners[row.lesion].add(comparable_text(row.patient or row.folder or row.exam))
    alone = {owner for owner, own in listed.items() if len(own) == 1}
    # Where each patient's lesions are numbered from 1, a bare "3" may be someone else's third.
    numbered = any(
        len(owners[row.lesion]) > 1 and _path(f"{owner}/{row.lesion}") in loose
        for row in rows
        for owner in (row.patient, row.folder, row.exam)
        if owner and row.lesion
    ) or any("lesion" in lesion.folder_fields for lesion in lesions)
    spellings = [_spellings(row, alone, numbered=numbered) for row in rows]
    found = [_first(exact, ways) for ways in spellings]
    named = {lesion for fits in found for lesion in fits}
    for place, ways in enumerate(spellings):
        if not found[place]:
            fits = _first(loose, map(_path, ways))
            # The bare number of a lesion must not reach into another patient's folder.
            fits = [fit for fit in fits if not _differing(rows[place], fit) & {"patient", "exam"}]
            found[place] = fits if len(fits) > 1 or named.isdisjoint(fits) else []

    # If no id fits, the column is of another kind, such as a count of each patient's lesions.
    ids_fit = any(len(fits) == 1 for fits in found)
    by_code = _index(lesions, lambda lesion: [lesion.patient or ""])
    by_folder = _index(lesions, lambda lesion: _folders(lesion.real_id))
    for place, row in enumerate(rows):
        has_id = row.lesion or row.folder or row.exam
        if not found[place] and not row.lesion:
            found[place] = _first(
                by_folder, map(_path, (without_decimal_zero(row.folder), row.exam))
            )
        if row.patient and (not has_id or (comparable_text(row.patient) in alone and not ids_fit)):
            own = _first(by_code, (code(row.patient), row.patient))
            own = own or _first(exact, [row.patient]) or by_folder[_path(row.patient)]
            found[place] = own or found[place]

    reasons = _match_fields(rows, lesions, found)
    free = set(lesions).difference(fits[0] for fits in found if len(fits) == 1)
    unpadded = {
        _unpadded(_path(id_))
        for lesion in free
        for id_ in (*_endings(lesion.real_id), *lesion.folder_fields.values())
    }
    return [
        reasons.get(place)
        or (fits[0] if len(fits) == 1 else SEVERAL if fits else _why_none(row, ways, unpadded))
        for place, (row, ways, fits) in enumerate(zip(rows, spellings, found, strict=True))
    ]


def suggest_options(
    rows: Sequence[RowIdentifiers], lesions: Sequence[Lesion], code: Callable[[str], str]
) -> tuple[str, int] | None:
    """Return the options that would match most rows, and how many; None if none would."""
    ids = [lesion.real_id for lesion in lesions]
    readings = {"": rows}
    text = comparable_text("/".join(ids))
    for header in rows[0].further if rows else ():
        values = {comparable_text(row.further[header]) for row in rows}
        if 2 * sum(len(value) > 2 and value in text for value in values) > min(len(rows), len(ids)):
            readings[f'--column "{header}=patient"'] = [
                replace(row, patient=row.further[header]) for row in rows
            ]
    counts = {}
    for column, reading in readings.items():
        patterns = candidate_patterns(ids, [row.fields for row in reading])
        for pattern in (None, *patterns):
            parsed = with_pattern(lesions, pattern) if pattern else lesions
            options = [column, f'--folder-pattern "{pattern.text}"' if pattern else ""]
            found = match(reading, parsed, code)
            counts[" ".join(filter(None, options))] = sum(isinstance(f, Lesion) for f in found)
    best = max(counts, key=lambda options: counts[options])
    return (best, counts[best]) if best and counts[best] else None


def _match_fields(
    rows: Sequence[RowIdentifiers], lesions: Sequence[Lesion], found: list[list[Lesion]]
) -> dict[int, str]:
    """Fill in `found` from the folder pattern. Return the reasons for the rows that it rejects.

    The ids and the name must agree. The date, the centre and the number of a lesion's own folder
    only tell a patient's lesions apart, since a sheet may give the day of the resection.
    """
    keys = ("exam", "patient", "name", "lesion")
    index = _index(
        lesions, lambda lesion: [f"{k} {_field(k, v)}" for k, v in lesion.folder_fields.items()]
    )
    named = {fits[0] for fits in found if len(fits) == 1}
    candidates = {
        place: _first(index, [f"{k} {_field(k, row.fields[k])}" for k in keys if k in row.fields])
        for place, row in enumerate(rows)
        if len(found[place]) != 1
    }
    claims = Counter(lesion for fits in candidates.values() for lesion in fits)
    reasons, claimants = {}, defaultdict[Lesion, dict[int, object]](dict)
    for place, fits in candidates.items():
        if not fits:
            continue
        row = rows[place]
        several = len(fits) > 1 or claims[fits[0]] > 1
        strict = {*keys, "date", "centre"} if several else set(keys)
        fits = [fit for fit in fits if not _differing(row, fit) & strict]
        if len(fits) > 1:
            fits = [fit for fit in fits if _path(row.lesion) in _endings(fit.real_id)] or fits
        found[place] = fits
        if not fits:
            reasons[place] = OTHER_DETAILS
        elif len(fits) == 1:
            claimants[fits[0]][place] = (row.lesion, row.exam, row.date, row.patient)
    for lesion, own in claimants.items():
        if lesion in named or len(set(own.values())) > 1:
            reasons |= dict.fromkeys(own, SHARED)
    return reasons


def _field(key: str, value: str) -> str:
    return simplified(value) if key == "name" else without_decimal_zero(comparable_text(value))


def _differing(row: RowIdentifiers, lesion: Lesion) -> set[str]:
    """Return the fields in which a row and a lesion's folder name disagree."""

    def differ(key: str, ours: str, theirs: str) -> bool:
        if key == "date":
            return possible_dates(ours).isdisjoint(possible_dates(theirs))
        return _field(key, ours) != _field(key, theirs)

    fields = lesion.folder_fields
    return {k for k, value in row.fields.items() if k in fields and differ(k, value, fields[k])}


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


def _spellings(row: RowIdentifiers, alone: set[str], *, numbered: bool) -> list[str]:
    """Return the ids that a row may mean, the likeliest first.

    Folders are often centre/patient/lesion, and the sheet has a column for each. A patient, folder
    or examination that is `alone` has one lesion, which may have no folder of its own.
    """
    folder, exam, patient = (
        owner if comparable_text(owner) in alone else ""
        for owner in (row.folder, row.exam, row.patient)
    )
    ways = [(row.folder, row.lesion), (folder,), (row.centre, row.patient, row.lesion)]
    ways += [(row.patient, row.exam, row.lesion), (row.patient, row.lesion), (row.exam, row.lesion)]
    if not (numbered and (row.patient or row.folder or row.exam)):
        ways += [(row.centre, row.lesion), (row.lesion,)]
    elif row.lesion:
        ways += [(row.centre, patient), (patient,)]
    ways = [parts for parts in (*ways, (exam,)) if all(parts)]
    ids = ["/".join(map(form, parts)) for form in (str, without_decimal_zero) for parts in ways]
    # Chinese and Japanese Excel show a typed 1-2 as 1月2日.
    return ids + [typed for id_ in ids if (typed := _CJK_DATE.sub(r"\1-\2", id_)) != id_]


def _path(text: str) -> str:
    return "/".join(path_parts(text))


def _endings(lesion: str) -> list[str]:
    return ["/".join(ending) for ending in path_endings(lesion)]


def _folders(lesion: str) -> list[str]:
    return [*path_parts(lesion), *_endings(lesion)]


def _unpadded(text: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", text)


def _why_none(row: RowIdentifiers, spellings: list[str], unpadded: set[str]) -> str:
    if not row.id:
        return N_("the row has no id")
    if _ENGLISH_DATE.fullmatch(row.lesion):
        return AS_DATE
    near = (_unpadded(_path(spelling)) for spelling in (*spellings, row.patient) if spelling)
    return NO_LESION if unpadded.isdisjoint(near) else LOST_ZEROS

"""Join lesions to their pathology, and record which are excluded from the study and why."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from fitting import Outcome
from idps.base import N_, plural
from idps.core import Provenance, Role
from idps.errors import InputError
from idps.sheets import comparable_text
from idps.validation.matching import (
    LOST_ZEROS,
    SEVERAL,
    Lesion,
    RowIdentifiers,
    match,
    suggest_options,
)
from idps.validation.pathology import NO_RESULT, Diagnosis, Pathology, as_name, row_problems

NO_ROW = N_("no row in the sheet")
STEPS = UNLABELLED, INELIGIBLE, PROVENANCE, UNASSESSABLE = (
    N_("without pathology"),
    N_("not eligible"),
    N_("seen by the model"),
    N_("unassessable"),
)
ZEROS_HINT = N_(
    "Some ids differ from a lesion's only in leading zeros, which Excel drops unless the column "
    "is formatted as text."
)

_SEEN_IN = {
    "trained": N_("the network was trained on a frame of this patient"),
    "fitted": N_("the model was fitted on a frame of this patient"),
}
_PAIRS_SHOWN = 20
_NO_FRAME_CHOSEN = N_("every frame was left out in blind review")
_UNSETTLED = N_("split in review, and its pathology may be of the other part: give each part a row")


@dataclass(frozen=True, eq=False)
class Case:
    """A lesion with what the sheet says of it.

    Attributes:
        lesion: The lesion.
        finding: Its pathology.
        patient: A number that all of one patient's lesions share.
        patient_ids: The patient's ids in the sheet and in the folder's name.
        centre: Where it was seen, or "".
        left_out: The step at which it left the study and the reason, if it did.
        further: The text in its row under each further column of the sheet, by header.
    """

    lesion: Lesion
    finding: Diagnosis
    patient: int
    patient_ids: tuple[str, ...] = ()
    centre: str = ""
    left_out: tuple[str, str] | None = None
    further: dict[str, str] = field(default_factory=dict)


class Unmatched(NamedTuple):
    row: RowIdentifiers
    reason: str


class Exclusion(NamedTuple):
    """A line of the flow of cases. `positive` is how many of them pathology found positive."""

    step: str
    reason: str
    lesions: int
    positive: int


class ReviewCounts(NamedTuple):
    """What review did to the lesions in the study.

    Attributes:
        blind_frames, blind_lesions: The frames that were left out blind, and their lesions.
        regrouped_blind, regrouped: The lesions that were regrouped blind, and not blind.
        corrected: The lesions with other corrections, which the study undoes.
    """

    blind_frames: int
    blind_lesions: int
    regrouped_blind: int
    regrouped: int
    corrected: int


@dataclass(frozen=True, eq=False)
class StudyCohort:
    """Every lesion, in the study or not, and the rows that matched none."""

    pathology: Pathology
    everyone: tuple[Case, ...]
    unmatched: tuple[Unmatched, ...]

    @property
    def outcome(self) -> Outcome:
        return self.pathology.outcome

    @property
    def rows(self) -> int:
        return len(self.pathology.rows)

    @property
    def cases(self) -> list[Case]:
        """Those in the study."""
        return [case for case in self.everyone if not case.left_out]

    @property
    def unlabelled(self) -> list[Case]:
        return [case for case in self.everyone if case.left_out and case.left_out[0] == UNLABELLED]

    @property
    def truth(self) -> NDArray[np.bool_]:
        return np.array([case.finding.positive for case in self.cases], bool)

    @property
    def patients(self) -> NDArray[np.int64]:
        return np.array([case.patient for case in self.cases], np.int64)

    @property
    def exclusions(self) -> list[Exclusion]:
        gone = [(case.left_out, case.finding.positive) for case in self.everyone if case.left_out]
        counts, positive = Counter(why for why, _ in gone), Counter(why for why, p in gone if p)
        lines = (Exclusion(*why, count, positive[why]) for why, count in counts.most_common())
        return sorted(lines, key=lambda line: STEPS.index(line.step))

    @property
    def review(self) -> ReviewCounts:
        lesions = [case.lesion for case in self.cases]
        return ReviewCounts(
            blind_frames=sum(lesion.left_out_blind for lesion in lesions),
            blind_lesions=sum(lesion.left_out_blind > 0 for lesion in lesions),
            regrouped_blind=sum(lesion.regrouped == "blind" for lesion in lesions),
            regrouped=sum(lesion.regrouped == "not blind" for lesion in lesions),
            corrected=sum(lesion.edited for lesion in lesions),
        )

    def with_lesions(self, change: Callable[[Lesion], Lesion]) -> "StudyCohort":
        """Change each lesion in the study. One that is then `no_call` leaves it."""

        def changed(case: Case) -> Case:
            lesion = change(case.lesion)
            return replace(case, lesion=lesion, left_out=_left_out(lesion, case.finding, None))

        everyone = tuple(case if case.left_out else changed(case) for case in self.everyone)
        return replace(self, everyone=everyone)

    def error(self, message: str) -> InputError:
        """Return an error that also says why lesions were excluded."""
        lines = [
            message,
            f"Of {plural(len(self.everyone), 'lesion')}, {len(self.cases):,} can be used.",
        ]
        lines += [f"  {line.lesions:,} {line.step}: {line.reason}" for line in self.exclusions]
        spare = [case.lesion.id for case in self.everyone if case.finding.name == NO_ROW]
        if self.unmatched:
            ids = [row.id for row, _ in self.unmatched]
            lines.append(f"{plural(len(ids), 'row')} matched no lesion, such as {_some(ids)}.")
            lines += [f"Lesions with no row include {_some(spare)}."] * bool(spare)
        lines += [ZEROS_HINT] * any(reason == LOST_ZEROS for _, reason in self.unmatched)
        return InputError(
            "\n".join([*lines, *column_notes(self.pathology.columns, self.pathology.passed_over)])
        )


def column_notes(columns: Mapping[str, str], passed_over: Sequence[str]) -> list[str]:
    """Say which columns of the sheet were used, and which were passed over."""
    used = (
        name if comparable_text(name) == key else f"{name} ({key})" for name, key in columns.items()
    )
    notes = [f"Columns used: {', '.join(used)}"]
    if passed_over:
        notes.append(f"Columns passed over: {', '.join(passed_over)}")
    return notes


def build_cohort(
    lesions: Sequence[Lesion],
    pathology: Pathology,
    *,
    code: Callable[[str], str],
    seen: Provenance,
    roles: Collection[Role],
) -> StudyCohort:
    """Join the lesions to the sheet, and leave out those that cannot test a model.

    Args:
        lesions: Of a run or a table.
        pathology: The sheet.
        code: Turns a patient's id into the code that lesions carry.
        seen: The model's record of its frames.
        roles: A patient stays out if any of that patient's frames had one of these.

    Raises:
        InputError: No row matches, rows conflict, or two patients have the same image.
    """
    matches = match_parts([row for row, _ in pathology.rows], lesions, code)
    rows = defaultdict[Lesion, list[tuple[RowIdentifiers, Diagnosis]]](list)
    unmatched = []
    for (row, finding), lesion in zip(pathology.rows, matches, strict=True):
        if isinstance(lesion, str):
            unmatched.append(Unmatched(row, lesion))
        else:
            rows[lesion].append((row, finding))
    if not rows:
        raise _no_match(pathology, lesions, unmatched, code)
    conflicts = {
        f"lesion {lesion.id!r} has {conflict}": [row.line for row, _ in own]
        for lesion, own in rows.items()
        if (conflict := _conflict(own))
    }
    if conflicts:
        raise row_problems(pathology.name, conflicts, "Keep one row for each lesion.")

    unsettled = {each.split_from for each in lesions if not (each.pathology_asked or each in rows)}
    ids = {lesion: [row.patient for row, _ in rows[lesion] if row.patient] for lesion in lesions}
    for lesion, own_ids in ids.items():
        fields = lesion.folder_fields
        # Two patients may share a name, so it counts only where no id is known.
        if id_ := fields.get("patient") or ("" if own_ids else fields.get("name")):
            own_ids.append(id_)
    patients = _patients(ids, code)
    seen_by = {
        patients[lesion]: _SEEN_IN[role]
        for role in roles
        for lesion in lesions
        if seen.contains(lesion.identifiers, role)
    }
    centres: dict[str, str] = {}
    everyone = []
    for lesion in lesions:
        own, patient = rows[lesion], patients[lesion]
        finding = own[0][1] if own else Diagnosis(NO_ROW)
        if finding.positive is not None and lesion.real_id in unsettled:
            finding = Diagnosis(_UNSETTLED)
        centre = next((row.centre for row, _ in own if row.centre), lesion.centre)
        centre = centre or lesion.folder_fields.get("centre", "")
        centre = centres.setdefault(as_name(centre), centre)
        left_out = _left_out(lesion, finding, seen_by.get(patient))
        further = {k: v for row, _ in reversed(own) for k, v in row.further.items() if v}
        everyone.append(
            Case(lesion, finding, patient, tuple(ids[lesion]), centre, left_out, further)
        )
    cohort = StudyCohort(pathology, tuple(everyone), tuple(unmatched))
    _check_shared_images(cohort.cases)
    return cohort


def match_parts(
    rows: Sequence[RowIdentifiers], lesions: Sequence[Lesion], code: Callable[[str], str]
) -> list[Lesion | str]:
    """As `match`. A row that fits all parts of a split lesion is of the part that kept its id."""
    found, ids = match(rows, lesions, code), {lesion.real_id for lesion in lesions}
    kept = [lesion for lesion in lesions if lesion.split_from not in ids]
    if len(kept) == len(lesions):
        return found
    pairs = zip(found, match(rows, kept, code), strict=True)
    return [again if first == SEVERAL and again not in found else first for first, again in pairs]


def _no_match(
    pathology: Pathology,
    lesions: Sequence[Lesion],
    unmatched: Sequence[Unmatched],
    code: Callable[[str], str],
) -> InputError:
    rows, reasons = [row for row, _ in unmatched], Counter(reason for _, reason in unmatched)
    lines = [
        f"No row of {pathology.name} matches a lesion ({reasons.most_common(1)[0][0]}).",
        f"The rows have ids such as {_some([row.id for row in rows])}.",
        f"The lesions have ids such as {_some([lesion.id for lesion in lesions])}.",
        *column_notes(pathology.columns, pathology.passed_over),
    ]
    if LOST_ZEROS in reasons:
        lines.append(ZEROS_HINT)
    if suggestion := suggest_options(rows, lesions, code):
        options, count = suggestion
        lines.append(f"{count:,} of {plural(len(rows), 'row')} would match with: {options}")
    else:
        lines.append(
            "Say what the folders' names hold with --folder-pattern, or what a column holds with "
            "--column. Or let idps sheet write a sheet of the lesions, and fill that in."
        )
    return InputError("\n".join(lines))


def _conflict(rows: Sequence[tuple[RowIdentifiers, Diagnosis]]) -> str | None:
    said = {
        "results": [finding.name for _, finding in rows],
        "patients": [comparable_text(row.patient) for row, _ in rows if row.patient],
        "centres": [as_name(row.centre) for row, _ in rows if row.centre],
    }
    for what, values in said.items():
        if len(set(values)) > 1:
            return f"conflicting {what} ({'; '.join(dict.fromkeys(values))})"
    return None


def _patients(ids: dict[Lesion, list[str]], code: Callable[[str], str]) -> dict[Lesion, int]:
    """Group lesions that the sheet or the run gives to one patient, since a split would leak."""
    groups = DisjointSet(ids)
    first: dict[str, Lesion] = {}
    for lesion, own in ids.items():
        for name in filter(None, (lesion.patient, *map(code, own), *map(comparable_text, own))):
            groups.merge(first.setdefault(name, lesion), lesion)
    numbers: dict[Lesion, int] = {}
    return {lesion: numbers.setdefault(groups[lesion], len(numbers) + 1) for lesion in ids}


def _left_out(lesion: Lesion, finding: Diagnosis, seen_by: str | None) -> tuple[str, str] | None:
    if finding.positive is None:
        is_unknown = finding.name in (NO_ROW, NO_RESULT, _UNSETTLED)
        return UNLABELLED if is_unknown else INELIGIBLE, finding.name
    if 0 < lesion.left_out_blind == len(lesion.frames):
        return INELIGIBLE, _NO_FRAME_CHOSEN
    if seen_by:
        return PROVENANCE, seen_by
    return (UNASSESSABLE, lesion.no_call) if lesion.no_call else None


def _check_shared_images(cases: Iterable[Case]) -> None:
    """Only measured frames count: a black screen or a test card is in everyone's folder."""
    owners: dict[str, Case] = {}
    pairs = {
        (first.lesion.id, case.lesion.id): frame
        for case in cases
        for frame in case.lesion.frames
        if any(value is not None for value in frame.features.values())
        for mark in frame.identifiers
        if (first := owners.setdefault(mark, case)).patient != case.patient
    }
    if pairs:
        lines = [
            f"  {one!r} and {other!r}: {f.path or 'a frame'}" for (one, other), f in pairs.items()
        ]
        if len(lines) > _PAIRS_SHOWN:
            lines[_PAIRS_SHOWN:] = [f"  ... and {len(lines) - _PAIRS_SHOWN} more"]
        advice = (
            "Remove the stray copy and score again or, if the lesions are one patient's, say so "
            "in a patient column of the sheet."
        )
        raise InputError("\n".join(["The same image is filed under two patients:", *lines, advice]))


def _some(ids: Sequence[str]) -> str:
    return ", ".join(map(repr, ids[:5]))

"""Read the pathology sheet: which lesion each row is about, and what was found."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from fitting import Outcome
from idps.base import N_
from idps.errors import InputError, UsageError
from idps.sheets import (
    Row,
    Sheet,
    comparable_text,
    is_unknown,
    read_sheet,
    simplified,
    without_decimal_zero,
)
from idps.validation import depths
from idps.validation.depth_columns import DepthColumns, states_depth
from idps.validation.depths import Level, Unclear
from idps.validation.matching import ID_COLUMNS, ID_GROUPS, ID_REQUIRED, RowIdentifiers, identifiers

DEPTH = Outcome(negative="EP-SM1", positive="SM2-3")
EITHER = " or "
NO_RESULT = N_("no pathology result in the sheet")
POSITIVE_MARGIN = N_("depth uncertain: the vertical margin is positive")


@dataclass(frozen=True)
class Diagnosis:
    """What pathology found.

    Attributes:
        name: In idps's words, or the user's for another outcome.
        positive: None if the lesion is left out, for the reason `name`.
        wider: Whether it is MM or deeper, if that is known.
    """

    name: str
    positive: bool | None = None
    wider: bool | None = None


@dataclass(frozen=True)
class Pathology:
    """The pathology sheet.

    Attributes:
        name: The file's name, for messages.
        outcome: What it was read for.
        rows: Each row's identifiers and result.
        columns: The meaning of each column that was used, by its header.
        passed_over: The headers of the other columns.
    """

    name: str
    outcome: Outcome
    rows: tuple[tuple[RowIdentifiers, Diagnosis], ...] = field(repr=False)
    columns: dict[str, str]
    passed_over: tuple[str, ...]


@dataclass(frozen=True)
class OutcomeColumn:
    """Which outcome to read: the depth, or the `positive` values of a column."""

    column: str | None = None
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, column: str | None, positive: str | Sequence[str], negative: str | Sequence[str]
    ) -> "OutcomeColumn":
        yes, no = ((v,) if isinstance(v, str) else tuple(v) for v in (positive, negative))
        if bool(column) != bool(yes) or (no and not yes):
            raise UsageError("Give --outcome COLUMN and --positive VALUE together.")
        if both := set(map(as_value, yes)) & set(map(as_value, no)):
            raise UsageError(f"{min(both)!r} cannot be both --positive and --negative.")
        # The depth by another name must not escape the rules for a depth model.
        if states_depth(column or "") and [*map(simplified, yes)] == [simplified(DEPTH.positive)]:
            return cls()
        return cls(column or None, yes, no)


def as_value(text: str) -> str:
    """Return text that is equal for "Yes" and "yes", and for 1 and 1.0."""
    return without_decimal_zero(comparable_text(text))


def as_name(text: str) -> str:
    """Return text that is equal for "Dr. Li" and "dr Li"."""
    return comparable_text(text.replace(".", " "))


def read_pathology(
    path: str | os.PathLike[str],
    question: OutcomeColumn,
    encoding: str | None = None,
    assigned: Mapping[str, str] | None = None,
) -> Pathology:
    """Read every row. `assigned` holds the meanings that the user gave to headers.

    Raises:
        InputError: It cannot be read. Every unclear value is named at once, with its rows.
    """
    key = "outcome" if question.column else "depth"
    sheet = read_sheet(
        path,
        {**ID_COLUMNS, key: (question.column or "depth",)},
        required=(ID_REQUIRED, key),
        encoding=encoding,
        groups=ID_GROUPS if question.column else {**ID_GROUPS, key: states_depth},
        assigned=assigned or {},
    )
    if not sheet.rows:
        raise InputError(f"{sheet.name} has no rows below its header")
    _check_not_own_calls(sheet)
    used, people = identifiers(sheet)
    if question.column:
        outcome, finding = _two_way(sheet, question)
        used[key] = key
        advice = "Correct them, or name every value with --positive or --negative."
    else:
        columns = DepthColumns(sheet, assigned or {})
        outcome, finding = DEPTH, partial(_depth, columns, _read_headers(sheet, assigned or {}))
        used |= dict.fromkeys(columns.keys, key)
        advice = (
            "Write EP, LPM, MM, SM1, SM2, SM3 or a distance, as in SM 350um. If a column is not "
            'the final pathology, give --column "HEADER=ignore". For another outcome than the '
            "depth, give --outcome and --positive."
        )
    rows, unclear = [], defaultdict[str, list[int]](list)
    for row, person in zip(sheet.rows, people, strict=True):
        try:
            rows.append((person, finding(row)))
        except Unclear as error:
            unclear[str(error)].append(row.line)
    if unclear:
        raise row_problems(sheet.name, unclear, f"{advice} An empty cell leaves its lesion out.")
    unused = (header for own, header in sheet.columns.items() if own not in used)
    meanings = {header: used[own] for own, header in sheet.columns.items() if own in used}
    return Pathology(sheet.name, outcome, tuple(rows), meanings, (*unused, *sheet.others))


def _check_not_own_calls(sheet: Sheet) -> None:
    """Refuse lesions.csv, whose `depth` is the model's own prediction."""
    if not {"call", "frames_used"} <= set(sheet.others):
        return
    call = sheet.others.index("call")
    keys = [key for key in sheet.group("depth") if sheet.columns[key] == "depth"]
    if keys and all(row[keys[0]] == row.others[call] for row in sheet.rows):
        raise InputError(
            f"The 'depth' in {sheet.name} is idps's own call, not pathology. Give your pathology "
            "sheet; or, in a copy of this one, delete 'call' and put the pathology under 'depth'."
        )


def row_problems(name: str, problems: Mapping[str, Sequence[int]], advice: str) -> InputError:
    lines = (f"  {rows_named(rows)}: {problem}" for problem, rows in problems.items())
    return InputError("\n".join([f"{name} cannot be used as it is:", *lines, advice]))


def rows_named(lines: Sequence[int]) -> str:
    return ", ".join(f"row {line}" for line in lines)


def _read_headers(sheet: Sheet, assigned: Mapping[str, str]) -> dict[int, str]:
    """Return the further columns that the user did not tell idps to ignore, by their place."""
    ignored = {simplified(name) for name, meaning in assigned.items() if meaning == "ignore"}
    return {at: name for at, name in enumerate(sheet.others) if simplified(name) not in ignored}


def _depth(columns: DepthColumns, further: Mapping[int, str], row: Row) -> Diagnosis:
    levels = columns.levels(row)
    if levels is None:
        return Diagnosis(NO_RESULT)
    if levels == depths.NO_CANCER:
        return Diagnosis(N_("not a cancer"))
    if levels == depths.ADVANCED:
        return Diagnosis(N_("T2 or deeper"))
    if levels == depths.DEEP:
        return Diagnosis(DEPTH.positive, True, True)
    texts = [row[key] for key in columns.keys]
    texts += [f"{header} {row.others[at]}" for at, header in further.items() if row.others[at]]
    # The cancer may go on below the cut, so the depth in the specimen is only a lower limit.
    if any(map(depths.has_positive_vertical_margin, texts)):
        return Diagnosis(POSITIVE_MARGIN)
    if levels == {Level.EP_LPM}:
        return Diagnosis("EP-LPM", False, False)
    if Level.EP_LPM in levels:
        return Diagnosis(DEPTH.negative, False)
    return Diagnosis("MM-SM1", False, True)


def _two_way(sheet: Sheet, question: OutcomeColumn) -> tuple[Outcome, Callable[[Row], Diagnosis]]:
    """A third value may be a typing error, so it is negative only if the user says so."""
    column = sheet.columns["outcome"]
    spelt = {as_value(row["outcome"]): row["outcome"] for row in reversed(sheet.rows)}
    counts = Counter(as_value(row["outcome"]) for row in sheet.rows)
    yes, no = ([*map(as_value, values)] for values in (question.positive, question.negative))
    others = [
        value for value, _ in counts.most_common() if value not in yes and not is_unknown(value)
    ]
    if counts.keys().isdisjoint(yes):
        found = ", ".join(repr(spelt[value]) for value in others[:12]) or "nothing"
        raise InputError(
            f"No row of {sheet.name} has {question.positive[0]!r} under {column!r}. "
            f"That column holds {found}"
        )
    no = no or others[:1]
    if not no:
        raise InputError(
            f"{sheet.name} has no negative value under {column!r}. An empty cell means unknown"
        )
    negative, positive = (EITHER.join(spelt.get(v, v) for v in values) for values in (no, yes))

    def finding(row: Row) -> Diagnosis:
        value = as_value(row["outcome"])
        if value in yes or value in no:
            return Diagnosis(spelt[value], value in yes)
        if is_unknown(value):
            return Diagnosis(NO_RESULT)
        raise Unclear(f"{spelt[value]!r} is neither {positive!r} nor {negative!r}")

    return Outcome(negative, positive, column), finding

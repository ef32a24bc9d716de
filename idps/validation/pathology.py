"""The pathology sheet: whose lesion each row is, and what was found."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from fitting import Outcome
from idps.errors import InputError, UsageError
from idps.sheets import CENTRE, LESION, PATIENT, Row, Sheet, read_sheet, simplified
from idps.validation import depths
from idps.validation.depths import Level, Levels, Unclear

DEPTH = Outcome(negative="EP-SM1", positive="SM2-3")
EITHER = " or "
NO_RESULT = "no pathology result in the sheet"

# fmt: off
IDS = {
    "lesion": LESION,
    "patient": PATIENT,
    "centre": CENTRE,
    "case": ("case", "case id", "case no", "case number", "病例", "病例编号", "症例", "症例番号"),
    "id": ("id", "编号", "番号"),
    "name": ("patient name", "姓名", "患者姓名", "病人姓名", "氏名", "患者氏名", "患者名"),
}
DEPTH_COLUMNS = {
    "depth": (
        "depth", "invasion depth", "depth of invasion", "pathological depth", "pathologic depth",
        "pathology depth", "histological depth", "tumour depth", "tumor depth", "true depth",
        "浸润深度", "病理浸润深度", "病理深度", "深度", "浸潤深度",
        "深達度", "壁深達度", "病理深達度", "組織学的深達度",
    ),
    "stage": ("pT", "pT stage", "pT category", "病理分期", "pT分期"),
    "pathology": (
        "pathology", "histology", "histopathology", "pathological diagnosis", "final pathology",
        "病理", "病理诊断", "病理结果", "术后病理", "病理診断",
    ),
}
_MICROMETRES = (
    "SM depth um", "SM depth µm", "SM invasion um", "SM invasion µm", "submucosal depth um",
    "submucosal depth µm", "黏膜下浸润深度µm", "SM浸潤距離µm",
)
_UNKNOWN = {"", "na", "n/a", "nan", "null", "?", "unknown", "missing", "pending", "不明", "不详"}
# fmt: on
_NO_DEPTH = _UNKNOWN | {"-", "–", "—", "/", "tx", "ptx"}
_NO_DISTANCE = _NO_DEPTH | {"0"}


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
class RowIdentifiers:
    """Whom a row is about. What it does not say is ""."""

    line: int
    lesion: str
    patient: str
    centre: str

    @property
    def id(self) -> str:
        """For the user to find it by. A lesion's number says little without its patient."""
        counted = self.patient and re.fullmatch(r"\d", self.lesion)
        return f"{self.patient}/{self.lesion}" if counted else self.lesion or self.patient


def identities(sheet: Sheet) -> list[RowIdentifiers]:
    """Whom each row is about.

    A bare "case" or "id" names the lesion where no column says so plainly. Beside one that does,
    it names the patient if lesions share it; otherwise it may only count the rows.
    """
    lesion, *spare = [key for key in ("lesion", "case", "id") if key in sheet.columns] or [""]

    def shared(key: str) -> bool:
        pairs = {(row[key], row[lesion]) for row in sheet.rows if row[key]}
        return len(dict(pairs)) < len(pairs)

    patient = next(
        (k for k in ("patient", *filter(shared, spare), "name") if k in sheet.columns), ""
    )
    return [
        RowIdentifiers(row.line, row[lesion], row.id(patient), row["centre"]) for row in sheet.rows
    ]


@dataclass(frozen=True)
class Pathology:
    """A sheet, read. `name` is for messages."""

    name: str
    outcome: Outcome
    rows: tuple[tuple[RowIdentifiers, Diagnosis], ...]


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
        if simplified(column or "") in map(simplified, DEPTH_COLUMNS["depth"]) and [
            simplified(value) for value in yes
        ] == [simplified(DEPTH.positive)]:
            return cls()
        return cls(column or None, yes, no)


def folded(text: str) -> str:
    """Equal for values that differ only in case, spacing or the width of their characters."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def as_value(text: str) -> str:
    """Folded, and 1 for the 1.0 that pandas writes in a column with gaps."""
    return re.sub(r"^(\d+)[.,]00?$", r"\1", folded(text))


def as_name(text: str) -> str:
    """Equal for "Dr. Li" and "dr Li"."""
    return folded(text.replace(".", " "))


def is_unknown(text: str) -> bool:
    return folded(text) in _UNKNOWN


def read_pathology(
    path: str | os.PathLike[str], question: OutcomeColumn, encoding: str | None = None
) -> Pathology:
    """Read every row.

    Raises:
        InputError: It cannot be read. Every unclear value is named at once, with its rows.
    """
    columns: Mapping[str, Sequence[str]] = {**DEPTH_COLUMNS, "distance": _MICROMETRES}
    needed = "|".join(DEPTH_COLUMNS)
    if question.column:
        columns, needed = {"outcome": (question.column,)}, "outcome"
    required = ("lesion|patient|id|case", needed)
    sheet = read_sheet(path, {**IDS, **columns}, required=required, encoding=encoding)
    if not sheet.rows:
        raise InputError(f"{sheet.name} has no rows below its header")
    _check_not_own_calls(sheet)
    outcome, finding = _two_way(sheet, question) if question.column else (DEPTH, _depth)
    rows, unclear = [], defaultdict[str, list[int]](list)
    for row, identity in zip(sheet.rows, identities(sheet), strict=True):
        try:
            rows.append((identity, finding(row)))
        except Unclear as error:
            unclear[str(error)].append(row.line)
    if unclear:
        advice = "Write EP, LPM, MM, SM1, SM2, SM3 or, say, SM 350um"
        if question.column:
            advice = "Mend them, or name every value with --positive or --negative"
        elif "depth" not in sheet.columns:
            advice += ", in a column headed 'depth'; or give --outcome and --positive"
        raise row_problems(sheet.name, unclear, f"{advice}. An empty cell leaves its lesion out.")
    return Pathology(sheet.name, outcome, tuple(rows))


def _check_not_own_calls(sheet: Sheet) -> None:
    """lesions.csv has a `depth` too, and a model would agree with it splendidly."""
    if "depth" not in sheet.columns or not {"call", "frames_used"} <= set(sheet.others):
        return
    call = sheet.others.index("call")
    if all(row["depth"] == row.others[call] for row in sheet.rows):
        raise InputError(
            f"The 'depth' in {sheet.name} is idps's own call, not pathology. Give your pathology "
            "sheet; or, in a copy of this one, delete 'call' and put the pathology under 'depth'."
        )


def row_problems(name: str, problems: Mapping[str, Sequence[int]], advice: str) -> InputError:
    lines = (f"  {rows_named(rows)}: {problem}" for problem, rows in problems.items())
    return InputError("\n".join([f"{name} cannot be used as it is:", *lines, advice]))


def rows_named(lines: Sequence[int]) -> str:
    return ", ".join(f"row {line}" for line in lines)


def _depth(row: Row) -> Diagnosis:
    """What the depth, the stage and the diagnosis say together; none overrules another."""
    there = [key for key in DEPTH_COLUMNS if key in row.cells]
    # Beside the first of these columns, the others may hold anything, such as "SCC".
    said = {
        key: row[key]
        for key in there
        if folded(row[key]) not in _NO_DEPTH and (key == there[0] or _understood(row[key]))
    }
    if not said:
        return Diagnosis(NO_RESULT)
    diagnosis = said.pop("pathology") if len(said) > 1 and "pathology" in said else None
    text = " ".join(reversed(said.values()))
    try:
        levels = depths.possible_levels(text)
        if levels & depths.SUBMUCOSA and as_value(distance := row["distance"]) not in _NO_DISTANCE:
            text += f" ({distance}{'um' * distance[-1].isdigit()})"
            levels = depths.possible_levels(text)
        if diagnosis and levels:
            levels = _with_diagnosis(levels, diagnosis)
        return _finding(depths.one_sided(levels))
    except Unclear as error:
        raise Unclear(f"{text!r} {error}") from None


def _with_diagnosis(levels: Levels, diagnosis: str) -> Levels:
    theirs = depths.possible_levels(diagnosis)
    if theirs == depths.NO_CANCER and levels == {Level.EP_LPM}:
        return theirs  # low-grade neoplasia lies in the epithelium too
    if levels.isdisjoint(theirs):
        raise Unclear(
            f"disagrees with the diagnosis {diagnosis!r} (rename a column that is not the "
            "final pathology)"
        )
    return levels & theirs


def _understood(text: str) -> bool:
    with suppress(Unclear):
        return bool(depths.possible_levels(text))
    return False


def _finding(levels: Levels) -> Diagnosis:
    if levels == depths.NO_CANCER:
        return Diagnosis("not a cancer")
    if levels == depths.ADVANCED:
        return Diagnosis("T2 or deeper")
    if levels == depths.DEEP:
        return Diagnosis(DEPTH.positive, True, True)
    if levels == {Level.EP_LPM}:
        return Diagnosis("EP-LPM", False, False)
    if Level.EP_LPM in levels:
        return Diagnosis(DEPTH.negative, False)
    return Diagnosis("MM-SM1", False, True)


def _two_way(sheet: Sheet, question: OutcomeColumn) -> tuple[Outcome, Callable[[Row], Diagnosis]]:
    """A third value may be a slip of the keys, so it is never taken for negative unasked."""
    column = sheet.columns["outcome"]
    spelt = {as_value(row["outcome"]): row["outcome"] for row in reversed(sheet.rows)}
    counts = Counter(as_value(row["outcome"]) for row in sheet.rows)
    yes, no = ([*map(as_value, values)] for values in (question.positive, question.negative))
    others = [value for value, _ in counts.most_common() if value not in {*yes, *_UNKNOWN}]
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
        if value in _UNKNOWN:
            return Diagnosis(NO_RESULT)
        raise Unclear(f"{spelt[value]!r} is neither {positive!r} nor {negative!r}")

    return Outcome(negative, positive, column), finding

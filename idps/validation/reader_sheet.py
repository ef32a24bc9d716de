"""The sheet of endoscopists' calls: a row for each call, or a column for each reader."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from fitting import Outcome
from fitting.readers import Readings
from idps.base import plural
from idps.errors import InputError
from idps.sheets import Row, Sheet, is_unknown, read_sheet, simplified
from idps.validation import depths
from idps.validation.depth_columns import is_pathological
from idps.validation.depths import Level, Unclear
from idps.validation.inclusion import StudyCohort, match_parts
from idps.validation.matching import ID_COLUMNS, ID_GROUPS, ID_REQUIRED, RowIdentifiers, identifiers
from idps.validation.pathology import EITHER, as_name, as_value, row_problems, rows_named

# fmt: off
_COLUMNS = {
    "reader": (
        "reader", "reader id", "rater", "observer", "endoscopist", "doctor",
        "医生", "医师", "阅片者", "読影者", "医師", "阅片医生", "内镜医师", "読影医", "評価者",
    ),
    "call": (
        "call", "answer", "prediction", "reader call", "diagnosis",
        "判断", "回答", "诊断", "診断", "判定", "诊断结果", "診断結果", "判定結果",
    ),
    "assisted": (
        "assisted", "assistance", "aided", "with AI", "arm",
        "辅助", "AI辅助", "支援", "AI支援", "AI併用", "AI使用", "是否AI辅助",
    ),
    "experience": ("experience", "seniority", "年资", "资历", "经验", "経験"),
    # These would pass for readers: "M" is a depth too.
    "truth": (
        "truth", "ground truth", "gold standard", "reference standard", "true depth",
        "pT", "pT stage", "pT category", "pT分期", "金标准", "正解",
    ),
    "sex": ("sex", "gender", "性别", "性別"),
}
_DEPTH = (
    "depth", "invasion depth", "depth of invasion", "tumour depth", "tumor depth",
    "浸润深度", "深度", "浸潤深度", "深達度", "壁深達度",
)
# fmt: on
_YES = {"1", "yes", "y", "true", "positive", "是", "有", "有り", "あり", "○", "〇", "阳性", "陽性"}
_NO = {"0", "no", "n", "false", "negative", "否", "无", "無", "無し", "なし", "×", "阴性", "陰性"}
_HELP = r"(?:[-_ ]?(?:ai|idps|model|help|assistance|assist))"
_ARM = re.compile(
    rf"[-_ (（]*(?:(?<![a-z])(?:(?P<alone>un(?:assisted|aided)|without{_HELP}?|no{_HELP}|alone)"
    rf"|(?:ai[-_ ])?(?:assisted|aided)|with{_HELP}?)|\+ ?ai"
    r"|(?P<none>(?:无|非)(?:ai)?(?:辅助|併用)|无ai|(?:ai)?非併用|(?:(?:ai)?(?:支援|併用)|ai)(?:なし|無し?))"
    r"|有?(?:ai)?辅助|有ai|(?:(?:ai)?(?:支援|併用)|ai)(?:あり|有り?)|(?:ai)?併用)"
    r"[)）]?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Answer:
    row: RowIdentifiers
    reader: str
    assisted: bool
    text: str
    experience: str = ""


def read_reader_sheet(
    path: str | os.PathLike[str],
    outcome: Outcome,
    encoding: str | None = None,
    assigned: Mapping[str, str] | None = None,
) -> Sheet:
    """Find the columns. `assigned` holds the meanings that the user gave to headers."""
    # Beside readers' columns this holds the truth; beside a column of readers, their answers.
    result = {"outcome": (outcome.name,)} if outcome.name else {"depth": _DEPTH}
    # What the user named as the pathology is never a reader's answer.
    assigned = {name: "truth" if key == "depth" else key for name, key in (assigned or {}).items()}
    ignored = [name for name, key in assigned.items() if key == "ignore"]
    return read_sheet(
        path,
        {**ID_COLUMNS, **_COLUMNS, **result, "ignore": ignored},
        required=[ID_REQUIRED],
        encoding=encoding,
        groups={**ID_GROUPS, "truth": is_pathological, "ignore": ignored.count},
        assigned=assigned,
    )


def readings_of(
    sheet: Sheet, cohort: StudyCohort, code: Callable[[str], str]
) -> tuple[Readings, list[str]]:
    """Return the readers' calls on the cohort's cases, and notes on what was passed over.

    Raises:
        InputError: A call is unclear or given twice in two ways, or none matches a case.
    """
    outcome = cohort.outcome
    answers, notes = (_long if "reader" in sheet.columns else _wide)(sheet, outcome)
    rows = list(dict.fromkeys(answer.row for answer in answers))
    lesions = dict(
        zip(rows, match_parts(rows, [c.lesion for c in cohort.everyone], code), strict=True)
    )
    places = {case.lesion: place for place, case in enumerate(cohort.cases)}
    names: dict[str, str] = {}
    calls: dict[tuple[int, str, bool], tuple[bool, int]] = {}
    problems = defaultdict[str, list[int]](list)
    for answer in answers:
        lesion, line = lesions[answer.row], answer.row.line
        if isinstance(lesion, str) or lesion not in places or is_unknown(answer.text):
            continue
        reader = names.setdefault(as_name(answer.reader), answer.reader)
        try:
            called = _called(answer.text, outcome)
        except Unclear as error:
            problems[f"{answer.text!r} {error}"].append(line)
            continue
        earlier, where = calls.setdefault((places[lesion], reader, answer.assisted), (called, line))
        if earlier != called:
            problems[f"{reader} calls {lesion.id!r} in two ways"] += [where, line]
    if problems:
        advice = f"Write {outcome.positive} or {outcome.negative}, or leave the cell empty."
        raise row_problems(sheet.name, problems, advice)
    if not calls:
        raise InputError(
            f"{sheet.name} has no call on a lesion of the study. It needs the columns lesion, "
            "reader and call, or lesion and a column for each reader"
        )
    if lost := [row.line for row in rows if isinstance(lesions[row], str)]:
        notes.append(
            f"{plural(len(lost), 'row')} of the readers' sheet matched no lesion: "
            f"{rows_named(lost[:20])}{' and more' * (len(lost) > 20)}."
        )
    lesion_of, reader_of, helped = map(np.array, zip(*calls, strict=True))
    levels = {as_name(answer.reader): answer.experience for answer in answers if answer.experience}
    experience = np.array([levels.get(as_name(name), "") for name in reader_of])
    called_of = np.array([called for called, _ in calls.values()])
    return Readings(lesion_of, reader_of, called_of, helped, experience), notes


def _long(sheet: Sheet, outcome: Outcome) -> tuple[list[_Answer], list[str]]:
    key = next((key for key in ("call", "depth", "outcome") if key in sheet.columns), None)
    # Beside another column of calls, "depth" may be the truth, and would make every reader perfect.
    if key is None or (key != "call" and _of_calls(sheet, outcome)):
        raise InputError(f"{sheet.name} has a column of readers, and needs one headed 'call'")
    for row in sheet.rows:
        if row[key] and not row["reader"]:
            raise InputError(f"{row.place} has a call and no reader")
    rows = zip(sheet.rows, identifiers(sheet)[1], strict=True)
    return [
        _Answer(who, row["reader"], _helped(row), row[key], as_name(row["experience"]))
        for row, who in rows
        if row[key]
    ], []


def _wide(sheet: Sheet, outcome: Outcome) -> tuple[list[_Answer], list[str]]:
    answers, columns, people = [], _of_calls(sheet, outcome), identifiers(sheet)[1]
    for place, header in columns.items():
        arm = _ARM.search(header)
        reader = (header[: arm.start()] or "Reader") if arm else header
        answers += [
            _Answer(who, reader, _with(arm) if arm else _helped(row), row.others[place])
            for row, who in zip(sheet.rows, people, strict=True)
        ]
    passed = [header for place, header in enumerate(sheet.others) if place not in columns]
    note = f"These columns of the readers' sheet hold no calls: {', '.join(passed)}."
    return answers, [note] * bool(passed)


def _of_calls(sheet: Sheet, outcome: Outcome) -> dict[int, str]:
    """The other columns that hold mostly calls, by their place."""
    columns = {}
    for place, header in enumerate(sheet.others):
        texts = [row.others[place] for row in sheet.rows if not is_unknown(row.others[place])]
        if 2 * sum(_understood(texts, outcome)) > len(texts):
            columns[place] = header
    return columns


def _understood(texts: list[str], outcome: Outcome) -> Iterator[bool]:
    for text in texts:
        try:
            _called(text, outcome)
            yield True
        except Unclear:
            yield simplified(text) in ("sm", "t1b")  # a call, though too vague to be used


def _with(arm: re.Match[str]) -> bool:
    return not (arm["alone"] or arm["none"])


def _helped(row: Row) -> bool:
    value = as_value(row["assisted"])
    if value in _YES or value in _NO or not value:
        return value in _YES
    if arm := _ARM.fullmatch(value):
        return _with(arm)
    raise InputError(f"{row.place}: write yes or no for assistance, not {row['assisted']!r}")


def _called(text: str, outcome: Outcome) -> bool:
    value = as_value(text)
    for called, name in ((True, outcome.positive), (False, outcome.negative)):
        if value in map(as_value, (name, *name.split(EITHER))):
            return called
    if value in _YES or value in _NO:
        return value in _YES
    if outcome.name:
        raise Unclear("is not one of the two calls")
    # An endoscopist's stage is a clinical one, and may be benign or advanced.
    return min(depths.read_depth(re.sub(r"^c(?=t|sm|mm|ep|lpm)", "", value))) >= Level.SM2

"""Baseline characteristics from the further columns of the pathology sheet.

Such a column may identify a person, and what is made here is shared. So text is shown only under
a header that is known to be clinical, and only if several patients share it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitting.cases import MIN_PATIENTS, Flags, Floats, count_patients
from idps.base import N_, tr
from idps.sheets import comparable_text, is_unknown, simplified
from idps.validation.depths import mentioned_levels
from idps.validation.inclusion import StudyCohort

CENTRE, PATHOLOGY, OTHER, NOT_GIVEN = N_("Centre"), N_("Pathology"), N_("Other"), N_("Not given")
DEPTH_CLASSES = ("EP-LPM", "MM-SM1", "EP-SM1", "SM2-3")

_IDENTIFYING = re.compile(
    r"(?:\b|_)(?:id|no|nr|dr|dob|tel|mrn|zip|by|code|staff)\b(?! of)|#|name|initials|doctor"
    r"|physician|surgeon|operator|reader|nurse|[a-z]ist\b|number(?! of)|date|birth|phone|mail"
    r"|address|post|room|\bbed|note|remark|comment|hospital|clinic\b|centre|center"
    r"|姓|氏|名|医|醫|师|師|先生|主任|者$|人$|担当|[号號]|日期|日$|时间|日時|生年|出生|电话|電話"
    r"|手机|址|住所|邮|身份|备注|備考|院|施設"
)
_CLINICAL = re.compile(
    r"\b(?:sex|gender|(?:tumou?r|lesion) site|type|grade|stage|age)\b|locat|macroscop|morpholog"
    r"|histo(?:patho)?log|differentiat"
    r"|circumferen|smok|alcohol|drink|treatment|resection|invasion|margin|depth|scope|size"
    r"|性[别別]|部位|位置|占居|形态|形態|[分眼类類織]型|分化|周[径在]|环周|吸烟|喫煙|[饮飲]酒|治[疗療]"
    r"|[术術]式|浸[润潤]|侵[犯襲袭]|切缘|断端|深[度達]|年[龄齢]|大小"
)
_INSTITUTION = re.compile(r"hospital|clinic\b|campus|cent(?:re|er)|院|中心|センター")
_PLAIN_VALUE = re.compile(
    r"\d|[-+ynmf男女是否有无無]|yes|no|(?:fe)?male|[阴阳陰陽男女]性|あり|なし"
)
_NUMBER = re.compile(r"((?:0|[1-9]\d{0,2})(?:[.,]\d\d?|\.\d+)?) ?([cm]m|%|kg|[岁歳才]|y|years?|)")
_MAX_LEVELS, _LONGEST_LEVEL, _FEWEST_SHARING = 10, 40, 3
_NUMERIC_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Characteristic:
    """One column, with an entry for each lesion of the study.

    Attributes:
        name: As it is shown.
        groups: The level, or the side of the median; "" if it is not given.
        values: The numbers, with NaN for unknown, if it is numeric.
        header: Its header in the sheet, if it is a further column.
    """

    name: str
    groups: NDArray[np.str_]
    values: Floats | None = None
    header: str = ""

    @property
    def has_subgroups(self) -> bool:
        return self.name == CENTRE or (bool(self.header) and len(set(self.groups) - {""}) > 1)

    def summary(self, chosen: Flags) -> dict[str, Any]:
        """Count or summarise the chosen lesions, as plain values."""
        groups = self.groups[chosen]
        counts = Counter(groups.tolist())
        summary: dict[str, Any] = {"missing": counts.pop("", 0)}
        if self.values is None:
            return summary | {"counts": dict(counts)}
        known = self.values[chosen][groups != ""]
        enough = len(known) >= _FEWEST_SHARING
        return summary | {
            "quartiles": np.percentile(known, [25, 50, 75]).tolist() if enough else []
        }


@dataclass
class Codes:
    """Short codes for names that must not be shared, and what each stands for."""

    meanings: dict[str, str] = field(default_factory=dict)

    def add(self, letter: str, names: Sequence[str], *, after: int = 0) -> list[str]:
        """Return each name's code, such as R01, in order of appearance. "" stays as it is."""
        first = 1 + after + sum(code.startswith(letter) for code in self.meanings)
        distinct = dict.fromkeys(filter(None, names))
        codes = {name: f"{letter}{number:02}" for number, name in enumerate(distinct, first)}
        self.meanings |= {code: name for name, code in codes.items()}
        return [codes.get(name, "") for name in names]


def outcome_classes(cohort: StudyCohort) -> dict[str, Flags]:
    """Return which lesions are in each class of depth, or of another outcome."""
    outcome = cohort.outcome
    if outcome.name:
        classes = {outcome.negative: ~cohort.truth, outcome.positive: cohort.truth}
    else:
        names = np.array([case.finding.name for case in cohort.cases])
        classes = {name: names == name for name in DEPTH_CLASSES}
    return {name: own for name, own in classes.items() if own.any()}


def characteristics_of(
    cohort: StudyCohort, assigned: Mapping[str, str], codes: Codes, centres_before: int = 0
) -> tuple[Characteristic, ...]:
    """Return the further columns that can be shared, then the pathology and the centre.

    Args:
        cohort: The study.
        assigned: The meanings that the user gave to headers.
        codes: Gains the codes that are made here.
        centres_before: How many codes for centres are already in use.
    """
    meanings = {simplified(header): meaning for header, meaning in assigned.items()}
    found = {}
    for header in cohort.pathology.passed_over:
        meaning, name = meanings.get(simplified(header)), _one_line(header)
        is_chosen = meaning == "characteristic"
        if not is_chosen and (meaning or _IDENTIFYING.search(comparable_text(header))):
            continue
        texts = [_one_line(case.further.get(header, "")) for case in cohort.cases]
        texts = ["" if is_unknown(text) else text for text in texts]
        is_clinical = is_chosen or _is_clinical(header, texts)
        if name in ("", CENTRE, PATHOLOGY):
            continue
        if (values := _numbers(texts, cohort.patients)) is not None:
            found[name] = Characteristic(name, _halves(values), values, header)
        elif levels := _levels(texts, cohort.patients):
            shown = set(levels) - {"", OTHER}
            if not is_clinical and not all(
                _PLAIN_VALUE.fullmatch(comparable_text(t)) for t in shown
            ):
                if any(map(mentioned_levels, shown)):
                    continue  # These may be a reader's answers, under the reader's name.
                coded = codes.add("V", [f"{name}: {t}" * (t in shown) for t in levels])
                levels = [code or text for code, text in zip(coded, levels, strict=True)]
            found[name] = Characteristic(name, np.array(levels), header=header)
    classes = outcome_classes(cohort)
    found[PATHOLOGY] = Characteristic(PATHOLOGY, np.select([*classes.values()], [*classes], ""))
    if any(centres := [case.centre for case in cohort.cases]):
        coded = codes.add("C", centres, after=centres_before)
        found[CENTRE] = Characteristic(CENTRE, np.array([code or NOT_GIVEN for code in coded]))
    return tuple(found.values())


def in_order(levels: Iterable[str]) -> list[str]:
    """Sort levels for a table: depths from shallow to deep, and the rest last."""
    ranks = {name: rank for rank, name in enumerate((*DEPTH_CLASSES, OTHER, NOT_GIVEN), 1)}
    return sorted(set(levels), key=lambda level: (ranks.get(level, 0), level[:1] == ">", level))


def shown_label(text: str) -> str:
    """Translate a name or a level, unless it is from the user's sheet."""
    return tr(text) if text in (CENTRE, PATHOLOGY, OTHER, NOT_GIVEN) else text


def _is_clinical(header: str, texts: Iterable[str]) -> bool:
    """Under a header such as "location", the values may still be hospitals."""
    is_known = bool(_CLINICAL.search(comparable_text(header).replace("_", " ")))
    return is_known and not any(_INSTITUTION.search(comparable_text(text)) for text in texts)


def _one_line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))


def _numbers(texts: Sequence[str], patients: NDArray) -> Floats | None:
    """Return a column of measurements. Ids are longer, and a few distinct numbers are levels."""
    matches = [_NUMBER.fullmatch(comparable_text(text)) for text in texts]
    units = {match[2] for match in matches if match}
    values = np.array([m[1].replace(",", ".") if m else np.nan for m in matches], float)
    known = ~np.isnan(values)
    is_numeric = (
        known.sum() >= _NUMERIC_SHARE * sum(map(bool, texts))
        and count_patients(patients[known]) >= MIN_PATIENTS
        and count_patients(values[known]) > MIN_PATIENTS
        and not ("cm" in units and len(units) > 1)
    )
    return values if is_numeric else None


def _halves(values: Floats) -> NDArray[np.str_]:
    median = np.nanmedian(values)
    return np.select([values <= median, values > median], [f"≤{median:g}", f">{median:g}"], "")


def _levels(texts: Sequence[str], patients: NDArray) -> list[str]:
    """Return each text in one spelling, with rare ones as `OTHER`; nothing for free text."""
    owners, spelling = defaultdict[str, set[int]](set), dict[str, str]()
    for text, patient in zip(texts, patients.tolist(), strict=True):
        owners[comparable_text(text)].add(patient)
        spelling.setdefault(comparable_text(text), text)
    shown = {
        key: text
        for key, text in spelling.items()
        if len(owners[key]) >= _FEWEST_SHARING and 0 < len(text) <= _LONGEST_LEVEL
    }
    levels = [text and shown.get(comparable_text(text), OTHER) for text in texts]
    is_free_text = 2 * levels.count(OTHER) > sum(map(bool, texts))
    return levels if 0 < len(shown) <= _MAX_LEVELS and not is_free_text else []

"""Find the columns of a pathology sheet that state a depth, and check them against each other."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from idps.sheets import Row, Sheet, comparable_text, is_unknown, simplified
from idps.validation import depths
from idps.validation.depths import Level, Levels, Unclear

_ESTIMATE = re.compile(
    r"[术術]前|内[镜鏡]|内視鏡|臨床|临床|[预予][测測想]|推定|活检|生検|超[声音]|判断"
    r"|\b(?:eus|ai|idps|jes|nbi|bli|wli|uncorrected|call|c ?(?:t|tnm|stage|depth))\b"
    r"|pre ?(?:op|treat|dict)|endoscop|clinical|biops|estimat|reader"
)
# Other kinds of invasion, other lengths, and other depths.
_NOT_THE_DEPTH = re.compile(
    r"\b[pc]?[nm] (?:stag|categ|分期|因子)|fibros|[纤線][维維]化|ulcer|[溃潰][疡瘍]"
    r"|sedat|an[ae]+sth|[镇鎮]静|麻[醉酔]|insert|[插挿]入|进镜"
    r"|[脉脈血]管|淋巴|リンパ|静脈|神[经経]|lymph|vascular|venous|neural|\binf\b|pattern|方式|様式"
    r"|切缘|断端|margin|门齿|切歯|incisor|size|diameter|width|大小|[径幅宽]|注射|局注|inject"
    r"|^(?!.*(?:inva|浸[润潤])).*(?:thick|厚)"
    r"|[号號]|日期|[日医]$|医[生师師]|\b(?:no|id|number|date)\b|pathologist"
)
_DEPTH = re.compile(r"depth|深度|深[達达]|\bdoi [uμm]")
_DISTANCE = re.compile(r"distance|距[离離]")
_INVASION = re.compile(r"inva[sd]|infiltrat|penetrat|浸[润潤]|侵[犯及]")
_BARE = re.compile(r"^(?:t|doi|layer|层次|層|[uμ]m|(?:vertical )?(?:distance|距[离離]) [uμm]m)$")
_SUBMUCOSA = re.compile(r"\bp?sm\b|submucos|[黏粘]膜下|[黏粘]膜[肌筋]|muscularis")
_STAGE = re.compile(r"\bp ?t\b|\bp?tnm\b|\bt (?:category|因子)|stag(?:e|ing)\b|分期|病期")
_DIAGNOSIS = re.compile(r"patholog|histolog|病理|組織|组织学|(?:[术術][后後]|最[终終])[诊診]断")
_PATHOLOGICAL = re.compile(_DIAGNOSIS.pattern + r"|[术術][后後]|切除")
_UNIT = re.compile(r"\b(?:[uμ]m|μ|microns?|micromet(?:re|er)s?|mm|cm)\b|[微毫厘]米")
_NUMBER = re.compile(r"(?:约|約|ca\.?|~|[<>≤≥≦≧]=?)? ?(\d[\d.,]*) ?(\D*)")
_NO_DEPTH = {"-", "–", "—", "/", "tx", "ptx", "无", "無", "なし"}
_NO_DISTANCE = re.compile(r"0+(?:[.,]0*)? ?\D*|no|none|[否无無]|なし")
_CODE = re.compile(r"1?\d|[有是否]|あり|yes|no|[yn+]", re.IGNORECASE)
_MIN_UM = 20  # No invasion is as many millimetres deep.


def _words(header: str) -> str:
    return " ".join(re.findall(r"[a-zμ\d]+|[^\W_a-zμ\d]+", comparable_text(header)))


def states_depth(header: str) -> bool:
    """Whether a column with this header holds the pathological depth, stage or diagnosis."""
    words = _words(header)
    tests = (_DEPTH, _INVASION, _SUBMUCOSA, _STAGE, _DIAGNOSIS, _BARE)
    is_other = _is_estimate(header) or _NOT_THE_DEPTH.search(words)
    return any(test.search(words) for test in tests) and not is_other


def _is_estimate(text: str) -> bool:
    words = re.sub(r"内視?[镜鏡][下的]?切除|endoscopic resection", "", _words(text))
    return bool(_ESTIMATE.search(words))


def is_pathological(header: str) -> bool:
    """Whether the header says that its column is from pathology."""
    return states_depth(header) and bool(_PATHOLOGICAL.search(_words(header)))


@dataclass(frozen=True)
class _Column:
    """A column of the group.

    Attributes:
        unit: Of its numbers, if the header gives one.
        of_distances: Whether its header announces a distance into the submucosa.
        coded: Whether it holds only small codes, or yes and no.
        rank: The highest is the main column.
    """

    key: str
    header: str
    unit: str
    of_distances: bool
    coded: bool
    rank: tuple[bool, int]

    @classmethod
    def of(cls, sheet: Sheet, key: str) -> "_Column":
        header = sheet.columns[key]
        # MM is also a layer, as in "MM invasion" and "depth (1 = EP, 2 = MM)".
        words = _words(re.sub(r"(?<![(（\[])MM|MM(?![)）\]])", "", header))
        unit = None if re.search(r"\b(?:ep|lpm|sm\d)\b", words) else _UNIT.search(words)
        unit = unit or _UNIT.search(comparable_text(sheet.units.get(key, "")))
        cells = {row[key] for row in sheet.rows if _is_filled(row[key])}
        coded = bool(cells) and not unit and all(map(_CODE.fullmatch, cells))
        of_distances = bool(unit or _SUBMUCOSA.search(words) or _DISTANCE.search(words))
        is_depth = bool(_DEPTH.search(words)) and not (of_distances or coded)
        rank = is_depth, sum(map(_is_understood, cells)) if not coded else -1
        return cls(key, header, unit[0] if unit else "", of_distances, coded, rank)


class DepthColumns:
    """The columns in a sheet's group "depth".

    The main one must be understood in full. The others may hold any text, such as "SCC", but no
    depth that disagrees.

    Args:
        sheet: The pathology sheet.
        assigned: The meanings that the user gave to headers with --column.
    """

    def __init__(self, sheet: Sheet, assigned: Mapping[str, str]) -> None:
        given = {simplified(header): meaning for header, meaning in assigned.items()}
        self._remarks = [
            (at, header)
            for at, header in enumerate(sheet.others)
            if simplified(header) not in given and not _is_estimate(header)
        ]
        columns = [_Column.of(sheet, key) for key in sheet.group("depth")]
        is_chosen = given.get(simplified(columns[0].header)) == "depth"
        main = columns[0] if is_chosen else max(columns, key=lambda column: column.rank)
        self._columns = [main, *(c for c in columns if c is not main and not c.coded)]

    @property
    def keys(self) -> list[str]:
        """The columns that are read. Those that hold only codes, or yes and no, are not."""
        return [column.key for column in self._columns]

    def levels(self, row: Row) -> Levels | None:
        """Return the levels that all the columns allow, or None if the row gives no depth.

        Raises:
            Unclear: With a whole sentence on what is unknown or contradictory.
        """
        stated: list[tuple[str, Levels]] = []
        mentioned = [
            (f"{row.others[at]!r} under {header!r}", _depth_in_remark(row.others[at]))
            for at, header in self._remarks
        ]
        distances = []
        for column in self._columns:
            if not _is_filled(text := row[column.key]):
                continue
            where = f"{text!r} under {column.header!r}" if self._columns[1:] else repr(text)
            try:
                if (distance := _distance(text, column)) is not None:
                    distances += [(where, distance)] if distance else []
                else:
                    stated.append((where, depths.possible_levels(text)))
            except Unclear as error:
                has_number = re.search(r"\d", text)
                is_strict = has_number and (column.of_distances or column.rank[0])
                if column is self._columns[0] or is_strict:
                    raise Unclear(f"{where} {error}") from None
                mentioned.append((where, depths.mentioned_levels(text)))
        if not any(levels == depths.ADVANCED for _, levels in stated):
            stated += distances
        return _combined(stated, mentioned) if stated else None


def _is_filled(text: str) -> bool:
    return not is_unknown(text) and text.casefold() not in _NO_DEPTH


def _is_understood(text: str) -> bool:
    with suppress(Unclear):
        return bool(depths.possible_levels(text))
    return False


def _distance(text: str, column: _Column) -> Levels | None:
    """Return the levels of a cell that is only a distance; no levels for 0; None for words."""
    plain = comparable_text(text)
    if re.fullmatch(r"\d(?:\.\d+)?e[-+]?\d\d?", plain):
        plain = f"{float(plain):g}"
    if column.of_distances and _NO_DISTANCE.fullmatch(plain):
        return frozenset()
    number = _NUMBER.fullmatch(plain)
    if not number:
        return None
    if not column.of_distances:
        # Under "invasion depth", a bare 450 or 0.45 is still a distance, but 4 mm may be a size.
        is_plain = re.fullmatch(r"0[.,]\d+|\d{3,4}", number[1])
        if not (is_plain and _DEPTH.search(_words(column.header))):
            return None
    if number[2]:
        return depths.distance_levels(plain) if _UNIT.fullmatch(number[2]) else None
    unit = column.unit
    if not unit and re.fullmatch(r"\d[.,]\d\d?|0[.,]\d+", number[1]):
        unit = "mm"
    elif not unit and number[1].isdecimal() and int(number[1]) >= _MIN_UM:
        unit = "um"
    if not unit:
        raise Unclear("has no unit; add (µm) or (mm) to the header")
    return depths.distance_levels(plain + unit)


def _depth_in_remark(text: str) -> Levels:
    """In any column, "pT1b" or a distance is from pathology, while "SM2" may be an estimate."""
    words = _words(text)
    has_length = re.search(r"\d ?(?:[uμm]m|[微毫]米)", words)
    is_distance = has_length and any(test.search(words) for test in (_SUBMUCOSA, _DEPTH))
    if (is_distance and not _is_estimate(text)) or re.search(r"\bp(?:t[1-4]|tis|sm)", words):
        return depths.mentioned_levels(text)
    return frozenset()


def _combined(
    stated: Sequence[tuple[str, Levels]], mentioned: Sequence[tuple[str, Levels]]
) -> Levels:
    """Intersect what the columns state. What free text mentions can only contradict it."""
    (where, levels), *others = stated
    for other, theirs in others:
        if not (levels and theirs):
            where, levels = (other, theirs) if levels else (where, levels)
        elif {levels, theirs} == {depths.NO_CANCER, frozenset({Level.EP_LPM})}:
            levels = depths.NO_CANCER  # Low-grade neoplasia lies in the epithelium too.
        elif levels.isdisjoint(theirs):
            raise Unclear(f"{where} contradicts {other}")
        elif not levels <= theirs:
            where, levels = other, levels & theirs
    for other, theirs in mentioned:
        if levels and theirs and levels.isdisjoint(theirs):
            raise Unclear(f"{where} contradicts {other}")
    try:
        return depths.check_one_outcome(levels)
    except Unclear as error:
        raise Unclear(f"{where} {error}") from None

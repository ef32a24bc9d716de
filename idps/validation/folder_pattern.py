"""What the names of a site's folders hold, as in "{name}_{patient}_{date}"."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import pairwise

from idps.errors import UsageError
from idps.sheets import comparable_text

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_DATE = r"(?:19|20)\d\d(?:[01]\d[0-3]\d|[-_./年][01]?\d[-_./月][0-3]?\d日?)"
_FIELDS = {
    "patient": r"[^/]+?",
    "exam": r"[^/]+?",
    "lesion": r"[^/]+?",
    "name": r"[^/]+",
    "date": rf"{_DATE}(?:\d{{4}}|\d{{6}})?|\d{{6}}|\d{{8}}",
    "centre": r"[^/]+?",
    "other": r"[^/]+?",
}
_IDS = {"patient", "exam", "lesion", "name"}
_TOKEN = re.compile(rf"(?<!\d){_DATE}(?!\d)|[a-z]+|\d+|[^\W_a-z\d]+")
_CANDIDATES = 5
_MONTHS = {name: str(number) for number, name in enumerate(MONTHS, 1)}


class FolderPattern:
    """A pattern for one folder's name, or for several with "/" between them.

    Example:
        >>> FolderPattern("{name}_{patient}_{date}").parse("2024/Li_Wei_0071_2024-03-01/DCIM")
        {'name': 'Li_Wei', 'patient': '0071', 'date': '2024-03-01'}

    Raises:
        UsageError: It has an unknown or repeated field, or none that identifies a lesion.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        plain = (
            unicodedata.normalize("NFKC", text).replace("\\", "/").replace("{center}", "{centre}")
        )
        parts = re.split(r"\{([^{}]*)\}", plain.strip("/"))
        literals, names = parts[::2], parts[1::2]
        named = [name for name in names if name != "other"]
        if set(names) - _FIELDS.keys() or len(set(named)) < len(named) or _IDS.isdisjoint(names):
            raise UsageError(
                f"The folder pattern {text!r} cannot be used. Its fields are {{patient}}, "
                "{name}, {exam} and {lesion}, of which it needs one; {date} and {centre}; and "
                '{other} for any further part. Put it in quotes, as in "{name}_{patient}_{date}".'
            )
        expression = re.escape(literals[0])
        for name, after, following in zip(names, literals[1:], [*names[1:], ""], strict=False):
            # With no separator after it, a word ends where the digits or the other script begin.
            joined = following and not after and name in ("name", "centre", "other")
            form = r"[^\x00-\x7f]+|[^/\d]+" if joined else _FIELDS[name]
            expression += f"(?:{form})" if name == "other" else f"(?P<{name}>{form})"
            expression += re.escape(after)
        self._expression = re.compile(rf"(?:^|/){expression}(?:/|$)", re.IGNORECASE)

    def parse(self, lesion: str) -> dict[str, str]:
        """Return the fields in a lesion's id, or none if no part of its path fits."""
        found = self._expression.search(unicodedata.normalize("NFKC", lesion))
        return found.groupdict() if found else {}


def possible_dates(text: str) -> set[str]:
    """Return the dates that a text may mean, as YYMMDD. 01/02/2024 has two."""
    plain = re.sub(r"[a-z]{3,}", lambda name: _MONTHS.get(name[0][:3], ""), comparable_text(text))
    if re.fullmatch(r"\d{5}", plain):  # Excel's serial number
        return {f"{date(1899, 12, 30) + timedelta(int(plain)):%y%m%d}"}
    if found := re.match(r"(?:19|20)?(\d\d)(\d\d)(\d\d)", plain):
        return {plain if len(plain) == 6 else "".join(found.groups())}
    first, second, third, *_ = (n[-2:].zfill(2) for n in (*re.findall(r"\d+", plain), "", "", ""))
    if re.match(r"\d{4}", plain):
        return {first + second + third}
    return {third + second + first, third + first + second}


def candidate_patterns(
    ids: Sequence[str], rows: Sequence[Mapping[str, str]]
) -> list[FolderPattern]:
    """Guess patterns from where the values of a sheet's rows occur in the lesions' ids."""
    keys = ("centre", "name", "lesion", "exam", "patient")  # A later one takes precedence.
    known = {
        comparable_text(row[key]): key for key in keys for row in rows if len(row.get(key, "")) > 1
    }
    names = (comparable_text(name) for id_ in ids for name in id_.split("/"))
    patterns = []
    for text, _ in Counter(_as_pattern(name, known) for name in names).most_common():
        with suppress(UsageError):
            patterns.append(FolderPattern(text))
    return patterns[:_CANDIDATES]


def _as_pattern(name: str, known: Mapping[str, str]) -> str:
    """Replace the longest known values in a folder's name by their fields."""
    tokens = list(_TOKEN.finditer(name))
    fields: list[tuple[str, int, int]] = []
    for token in tokens:
        start = token.start()
        if fields and start < fields[-1][2]:
            continue
        ends = [last.end() for last in tokens if name[start : last.end()] in known]
        if ends:
            fields.append((known[name[start : ends[-1]]], start, ends[-1]))
        elif re.fullmatch(_DATE, token[0]):
            fields.append(("date", *token.span()))
        elif fields and fields[-1][0] == "other":
            fields[-1] = ("other", fields[-1][1], token.end())
        else:
            fields.append(("other", *token.span()))
    if not fields:
        return ""
    # Leading letters that the sheet does not hold are usually the patient's name.
    kind, start, end = fields[0]
    is_name = kind == "other" and not re.search(r"\d", name[start:end])
    if is_name and "name" not in known.values():
        fields[0] = ("name", start, end)
    between = [name[one[2] : other[1]] for one, other in pairwise(fields)] + [name[fields[-1][2] :]]
    parts = (f"{{{kind}}}{gap}" for (kind, *_), gap in zip(fields, between, strict=True))
    return name[:start] + "".join(parts)

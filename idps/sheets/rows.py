"""The cells of a sheet, and its rows by column."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from idps.errors import InputError

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
_PERHAPS_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

_NO_ID = re.compile(
    r"[-–—－―ー?？.]*|[/／\\]|n/?a|nan|none|null|unknown|missing|pending|不明|不详|未知|[无無]|なし",
    re.IGNORECASE,
)
_UNKNOWN = {"", "na", "n/a", "nan", "null", "?", "unknown", "missing", "pending"}
_UNKNOWN |= {"不明", "不详", "未知", "待定", "待回报", "未回报", "未着", "結果待ち"}
_EXTENSION = re.compile(r"\.[a-z][a-z\d]{1,4}$")
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+")


def comparable_text(text: str) -> str:
    """Return text that is equal for values that differ in case, spacing or character width."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def is_unknown(text: str) -> bool:
    """Whether a cell is empty, or says that the value is not known."""
    return comparable_text(text) in _UNKNOWN


def without_decimal_zero(text: str) -> str:
    """Return 55102 for the 55102.0 that pandas and SPSS write for whole numbers."""
    return re.sub(r"^(\d+)[.,]00?$", r"\1", text)


def path_parts(path: str) -> tuple[str, ...]:
    """Split a path that a person typed. Case, character width and the kind of slash are ignored."""
    return tuple(
        part for part in re.split(r"[\\/]", comparable_text(path)) if part not in ("", ".")
    )


def path_endings(path: str) -> list[tuple[str, ...]]:
    """Return the ways to name a file by the end of its path, with or without its extension.

    The longest comes first.
    """
    *folders, name = path_parts(path) or ("",)
    names = dict.fromkeys((name, _EXTENSION.sub("", name)))
    return [(*folders[start:], last) for start in range(len(folders) + 1) for last in names]


class Cell(NamedTuple):
    """The text that a cell shows, and the exact number or ISO date that a workbook stores."""

    text: str = ""
    value: float | None = None
    date: str | None = None


_EMPTY = Cell()


class Line(NamedTuple):
    """A row of the file: its number from 1, and its cells by column from 0."""

    number: int
    cells: dict[int, Cell]

    def at(self, place: int) -> Cell:
        return self.cells.get(place, _EMPTY)


@dataclass(frozen=True)
class Row:
    """One row below the header.

    Attributes:
        place: Its location, for messages: "labels.csv, row 7".
        line: Its row number.
        cells: The cells of the columns that were asked for, by key.
        others: The text of the other columns, in the order of `Sheet.others`.
    """

    place: str
    line: int
    cells: Mapping[str, Cell] = field(repr=False)
    others: tuple[str, ...] = field(default=(), repr=False)

    def __getitem__(self, key: str) -> str:
        """The text, or "" if the cell is empty or the sheet has no such column."""
        return self.cells.get(key, _EMPTY).text

    def date(self, key: str) -> str:
        """The ISO date if a workbook stores a date, or else the text."""
        return self.cells.get(key, _EMPTY).date or self[key]

    def id(self, key: str) -> str:
        """The text as an id. Many rows would share "N/A" as if one patient's, so that is "".

        Raises:
            InputError: It is a long number that Excel has rounded, which many rows may share too,
                or a mark such as "//" that may mean the row above.
        """
        if _ROUNDED_ID.fullmatch(self[key]):
            raise InputError(
                f"{self.place}: Excel has rounded the {key} to a number with E+, and lost its last "
                "digits. Format the column as text, and enter the ids again"
            )
        if _NO_ID.fullmatch(self[key]):
            return ""
        if not any(map(str.isalnum, self[key])) or self[key] == "同左":
            raise InputError(
                f"{self.place}: {self[key]!r} is not an id. Write the {key}, or 〃 for the row "
                "above, or leave the cell empty"
            )
        return without_decimal_zero(self[key])

    def number(self, key: str) -> float | None:
        """The number, with a decimal point or comma, or None if the cell is empty.

        Raises:
            InputError: It is not a number, or could be two.
        """
        text, value, _ = self.cells.get(key, _EMPTY)
        if value is not None or not text:
            return value
        plain = unicodedata.normalize("NFKC", text).replace("−", "-")
        if _PERHAPS_THOUSANDS.fullmatch(plain):
            raise InputError(
                f"{self.place}: {text!r} may be {plain.replace(',', '')} or "
                f"{plain.replace(',', '.')}. Write the one that you mean"
            )
        if _NUMBER.fullmatch(plain) and math.isfinite(value := float(plain.replace(",", "."))):
            return value
        raise InputError(f"{self.place}: {key} is {text!r}, not a number such as 120 or 0.5")


@dataclass(frozen=True)
class Sheet:
    """A user's table.

    Attributes:
        name: The file's name, and the worksheet's if there are several.
        columns: The keys that were found, each with its header as it is written. The second
            column of a group has the key "key 2", and so on.
        others: The headers of the other columns.
        rows: The rows that are neither empty nor totals.
        units: By key, what a row of units below the header says.
    """

    name: str
    columns: Mapping[str, str]
    others: tuple[str, ...]
    rows: tuple[Row, ...] = field(repr=False)
    units: Mapping[str, str] = field(default_factory=dict)

    def group(self, key: str) -> list[str]:
        """The keys of all the columns of a group."""
        return [found for found in self.columns if found.partition(" ")[0] == key]

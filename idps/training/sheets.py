"""Read the CSV files that describe training data."""

import csv
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

import numpy as np

from idps.errors import InputError


def read_rows(path: Path, columns: tuple[str, ...]) -> list[tuple[str, dict[str, str]]]:
    """The rows below the header, which is the first line that names all the columns."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = list(file)
        for start, line in enumerate(lines, 1):
            for delimiter in ",;\t|":
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                header = [cell.strip().lower() for cell in cells]
                if set(columns) <= set(header):
                    if twice := [name for name in columns if header.count(name) > 1]:
                        raise InputError(f"{path} has two columns named {twice[0]}")
                    return list(_rows_below(path, lines, start, header, delimiter))
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"Cannot read {path} as a UTF-8 CSV file: {error}") from error
    raise InputError(f"{path} needs a header with the columns {', '.join(columns)}")


def _rows_below(
    path: Path, lines: list[str], start: int, header: list[str], delimiter: str
) -> Iterator[tuple[str, dict[str, str]]]:
    # Unless strict, a quotation mark that is never closed swallows every row after it.
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    place = f"{path}, line {start + 1}"
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise InputError(
                    f"{place} has more cells than the header. Write numbers as 120.5, and put "
                    f"quotation marks round text that holds {delimiter!r}"
                )
            if any(cells):
                yield place, dict(zip_longest(header, cells[: len(header)], fillvalue=""))
            place = f"{path}, line {start + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(f"{place}: check its quotation marks ({error})") from error


def read_number(text: str, place: str) -> float:
    try:
        if np.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"{place}: {text!r} is not a number such as 120 or 120.5")

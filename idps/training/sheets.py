"""Read the CSV files that describe training data."""

import csv
from pathlib import Path

import numpy as np

from idps.errors import InputError


def read_rows(path: Path, columns: tuple[str, ...]) -> list[tuple[str, dict[str, str]]]:
    """The rows below the header, which is the first line that names all the columns."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as a UTF-8 CSV file: {error}") from error
    for start, line in enumerate(lines):
        for delimiter in ",;\t|":
            header = [
                cell.strip().lower() for cell in next(csv.reader([line], delimiter=delimiter))
            ]
            if set(columns) <= set(header):
                below = csv.reader(lines[start + 1 :], delimiter=delimiter)
                return [
                    (
                        f"{path}, line {number}",
                        dict(
                            zip(header, [*map(str.strip, cells), *[""] * len(header)], strict=False)
                        ),
                    )
                    for number, cells in enumerate(below, start + 2)
                    if "".join(cells).strip()
                ]
    raise InputError(f"{path} needs a header with the columns {', '.join(columns)}")


def read_number(text: str, place: str) -> float:
    try:
        if np.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"{place}: {text!r} is not a number such as 120 or 120.5")

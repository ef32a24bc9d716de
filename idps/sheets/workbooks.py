"""The lines of an xlsx workbook, as Excel shows them."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from datetime import datetime, time
from typing import Any

from idps.errors import InputError
from idps.sheets.delimited import trimmed
from idps.sheets.rows import Cell, Line

MAX_UNPACKED = 100 * 2**20
UNCALCULATED = "#UNCALCULATED!"

_LITERAL = r'"[^"]*"|\\.|[-/ ]'
_DIGITS_AND_LITERALS = re.compile(rf"(?:{_LITERAL}|0)+")
_DECIMALS = re.compile(r"0\.(0+)")


def worksheets(content: bytes, name: str) -> dict[str, list[Line]]:
    """The lines of each visible worksheet."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(
                part.file_size for part in archive.infolist() if "/media/" not in part.filename
            )
        if size > MAX_UNPACKED:
            raise InputError(f"{name} is too large. Save the columns that are needed as CSV")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it drops
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(content), data_only=only, keep_links=False)
                for only in (True, False)
            )
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise InputError(
            f"{name} is not a sound xlsx workbook ({error}). Save it again as xlsx or CSV"
        ) from error
    return {
        sheet.title: _lines(sheet, formulas[sheet.title])
        for sheet in values.worksheets
        if sheet.sheet_state == "visible"
    }


def _lines(sheet: Any, formulas: Any) -> list[Line]:
    rows: dict[int, dict[int, Cell]] = defaultdict(dict)
    # `iter_rows` would make every cell up to the last formatted one, which may be a million down.
    for (row, column), cell in sheet._cells.items():
        if cell.value is not None:
            rows[row][column] = _shown(cell.value, cell.number_format)
        elif cell.data_type == "n" and formulas.cell(row, column).data_type == "f":
            rows[row][column] = Cell(UNCALCULATED)
    # A patient's id is often merged down over her lesions. Merged across, it is a title.
    for area in sheet.merged_cells.ranges:
        if first := rows.get(area.min_row, {}).get(area.min_col):
            for row in range(area.min_row, area.max_row + 1):
                if row in rows:
                    rows[row][area.min_col] = first
    return [
        Line(number, tuple(cells.get(column, Cell()) for column in range(1, max(cells) + 1)))
        for number, cells in sorted(rows.items())
    ]


def _shown(value: object, form: str) -> Cell:
    if isinstance(value, bool):
        return Cell(str(value).upper())
    if isinstance(value, int | float):
        return Cell(_formatted(value, re.sub(r"_.", "", form.split(";")[0])), float(value))
    if isinstance(value, datetime) and value.time() == time():
        return Cell(value.date().isoformat())
    return Cell(trimmed(str(value)))


def _formatted(number: float, form: str) -> str:
    """Ids are often numbers in a format such as 000 or "P"-0000. Nothing is rounded away."""
    if (decimals := _DECIMALS.fullmatch(form)) and round(number, len(decimals[1])) == number:
        return f"{number:.{len(decimals[1])}f}"
    if not float(number).is_integer():
        return f"{number:.15g}"
    parts = re.findall(rf"{_LITERAL}|0", form)
    if number < 0 or "0" not in parts or not _DIGITS_AND_LITERALS.fullmatch(form):
        return str(int(number))
    digits = str(int(number)).zfill(places := parts.count("0"))
    spare = len(digits) - places + 1  # the first place takes the digits that have none
    fill = iter([digits[:spare], *digits[spare:]])
    return "".join(next(fill) if part == "0" else part.strip('"\\') for part in parts).strip()

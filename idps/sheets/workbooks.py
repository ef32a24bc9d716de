"""The lines of an xlsx workbook, as Excel shows them."""

import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections import defaultdict
from datetime import datetime, time
from typing import Any

from idps.errors import InputError
from idps.sheets.delimited import trimmed
from idps.sheets.rows import Cell, Line

MAX_UNPACKED = 100 * 2**20
MAX_CELLS = 2_000_000
UNCALCULATED = "#UNCALCULATED!"

_LITERAL = r'"[^"]*"|\\.|[-/ ]'
_DIGITS_AND_LITERALS = re.compile(rf"(?:{_LITERAL}|0)+")
_DECIMALS = re.compile(r"0\.(0+)")
_DATE_PART = re.compile(r'\[[^]]*\]|"[^"]*"|\\.|y+|m+|d+|.', re.IGNORECASE)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# Built-in formats that openpyxl lacks or that depend on the locale. "" shows the ISO date.
_DATE_FORMATS = {
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 55), 57), ""),
    **{55: "yyyy年m月", 56: "m月d日", 58: "m月d日"},
}


def worksheets(content: bytes, name: str) -> dict[str, list[Line]]:
    """Read the lines of each visible worksheet."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if _is_too_large(archive):
                raise InputError(f"{name} is too large. Save the columns that are needed as CSV")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it drops
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, keep_links=False)
            visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            return {sheet.title: _lines(sheet, name) for sheet in visible}
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise InputError(
            f"{name} is not a valid xlsx workbook ({error}). Save it again as xlsx or CSV"
        ) from error


def _is_too_large(archive: zipfile.ZipFile) -> bool:
    """Count the tags of cells and rows, since parsing them takes a hundred times as long."""
    parts = [part for part in archive.infolist() if "/media/" not in part.filename]
    if sum(part.file_size for part in parts) > MAX_UNPACKED:
        return True
    sheets = (archive.read(part) for part in parts if "/worksheets/" in part.filename)
    return sum(xml.count(tag) for xml in sheets for tag in (b"<c", b"<row")) > MAX_CELLS


def _lines(sheet: Any, name: str) -> list[Line]:
    """Read only the cells that the file holds.

    openpyxl's public readers create every cell of a merged range, or of a row up to its last one.
    """
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> Any:
            cell = super().parse_cell(element)
            has_formula = element.find(FORMULA_TAG) is not None
            if has_formula and cell["value"] is None and cell["data_type"] == "n":
                cell["value"] = UNCALCULATED
            return cell

    book, rows = sheet.parent, defaultdict[int, dict[int, Cell]](dict)
    with sheet._get_source() as source:
        dates = book.epoch, book._date_formats, book._timedelta_formats
        parser = Parser(source, sheet._shared_strings, True, *dates)
        for cell in (cell for _, cells in parser.parse() for cell in cells):
            if cell["value"] is not None:
                rows[cell["row"]][cell["column"] - 1] = _shown(sheet, cell)

    # A patient's id is often merged down over the patient's lesions. Merged across, it is a title.
    numbers, filled = sorted(rows), 0
    for area in parser.merged_cells.mergeCell if parser.merged_cells else ():
        left = area.min_col - 1
        first = rows.get(area.min_row, {}).get(left, Cell())
        start, end = bisect_left(numbers, area.min_row), bisect_right(numbers, area.max_row)
        for cells in (rows[number] for number in numbers[start:end]):
            if area.max_col > area.min_col:
                filled += len(cells)
                for hidden in [column for column in cells if left < column < area.max_col]:
                    del cells[hidden]
            cells[left] = first
        if (filled := filled + end - start) > MAX_CELLS // 2:
            raise InputError(f"{name} has too many merged cells. Unmerge them, or save it as CSV")
    return [Line(number, rows[number]) for number in numbers]


def _shown(sheet: Any, stored: dict[str, Any]) -> Cell:
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.utils.datetime import from_excel

    value = stored["value"]
    if isinstance(value, bool):
        return Cell(str(value).upper())
    if not isinstance(value, int | float | datetime):
        return Cell(trimmed(str(value)))
    cell = ReadOnlyCell(sheet, **stored)
    form = _DATE_FORMATS.get(cell.style_array.numFmtId, cell.number_format).split(";")[0]
    if not isinstance(value, datetime):
        if cell.style_array.numFmtId not in _DATE_FORMATS or not 1 <= value < 10**5:
            return Cell(_formatted(value, re.sub(r"_.", "", form)), float(value))
        value = from_excel(value, sheet.parent.epoch)
    day = value.date().isoformat()
    return Cell(_date_text(value, form) or day if value.time() == time() else str(value), date=day)


def _date_text(day: datetime, form: str) -> str:
    """Show a date in its format, since Excel stores an id such as 1-2 as a date.

    Return "" for a format that no id would have.
    """
    fields = {"yyyy": f"{day:%Y}", "yy": f"{day:%y}", "mm": f"{day:%m}", "dd": f"{day:%d}"}
    fields |= {"m": str(day.month), "d": str(day.day), "mmm": _MONTHS[day.month - 1]}
    parts = [part for part in _DATE_PART.findall(form) if not part.startswith("[")]
    codes = [part.lower() for part in parts if part[0].isascii() and part[0].isalpha()]
    if not set(codes) <= fields.keys() or (len(codes) > 2 and "/" in form):
        return ""
    return "".join(fields.get(part.lower(), part.strip('"\\')) for part in parts)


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

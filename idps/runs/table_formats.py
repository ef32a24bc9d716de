"""Rows as CSV and xlsx that Excel opens rightly, and in which text stays text."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from tempfile import TemporaryDirectory

from numpy.typing import NDArray

from idps.base import printable
from idps.errors import OutputError

Cell = str | int | float | None

_BYTE_ORDER_MARK = "\ufeff"  # without it Excel reads UTF-8 in the system's code page
_STARTS_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")
_WIDEST_COLUMN = 40


def csv_line(cells: Iterable[Cell]) -> bytes:
    """One row. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    buffer = io.StringIO()
    csv.writer(buffer).writerow(map(_csv_cell, cells))
    return printable(buffer.getvalue()).encode()


def csv_header(columns: Iterable[str]) -> bytes:
    return _BYTE_ORDER_MARK.encode() + csv_line(columns)


def csv_table(columns: Sequence[str], rows: Iterable[Mapping[str, Cell]]) -> Iterator[bytes]:
    yield csv_header(columns)
    for row in rows:
        yield csv_line(row[column] for column in columns)


def csv_block(start: Sequence[Cell], columns: Sequence[tuple[str, NDArray]]) -> bytes:
    """Many rows that begin alike, from (format, values) pairs. NaN is left empty.

    The values are numbers or the program's own words. This is 5 times as fast as `csv_line`.
    """
    template = ",".join(form for form, _ in columns) + "\r\n"
    rows = zip(*(values.tolist() for _, values in columns), strict=True)
    lines = "".join([template % row for row in rows]).replace("nan", "").encode()
    prefix = csv_line(start).removesuffix(b"\r\n") + b","
    return b"".join([prefix + line for line in lines.splitlines(keepends=True)])


def xlsx_table(name: str, columns: Sequence[str], rows: Iterable[Mapping[str, Cell]]) -> bytes:
    """One sheet with a fixed, filterable header. The same rows give the same bytes.

    Raises:
        OutputError: The folder for temporary files is full or cannot be used.
    """
    from xlsxwriter.exceptions import FileCreateError

    try:
        return _workbook(name, columns, rows)
    except (OSError, FileCreateError) as error:
        raise OutputError(f"cannot make {name}.xlsx in the temporary folder: {error}") from error


def _workbook(name: str, columns: Sequence[str], rows: Iterable[Mapping[str, Cell]]) -> bytes:
    import xlsxwriter

    buffer = io.BytesIO()
    # Rows go through a temporary file, since in memory each takes several kilobytes.
    with (
        TemporaryDirectory(prefix="idps-") as scratch,
        xlsxwriter.Workbook(buffer, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
        book.set_properties({"created": datetime(2000, 1, 1)})
        sheet = book.add_worksheet(name)
        # The text format keeps 007 as text when the cell is edited, too.
        text, bold = book.add_format({"num_format": "@"}), book.add_format({"bold": True})
        sheet.write_row(0, 0, columns, bold)
        widths, last = [len(column) + 4 for column in columns], 0
        for last, row in enumerate(rows, 1):
            for index, column in enumerate(columns):
                if isinstance(value := row[column], str):
                    sheet.write_string(last, index, printable(value), text)
                    widths[index] = max(widths[index], len(value) + 2)
                elif value is not None:
                    sheet.write_number(last, index, value)
        for index, width in enumerate(widths):
            sheet.set_column(index, index, min(width, _WIDEST_COLUMN))
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, last, len(columns) - 1)
    return buffer.getvalue()


def _csv_cell(value: Cell) -> Cell:
    runs = isinstance(value, str) and value.lstrip(" ").startswith(_STARTS_FORMULA)
    return f"'{value}" if runs else value

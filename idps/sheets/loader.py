"""Find the table in a user's file."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from idps.errors import InputError
from idps.sheets.column_names import HeaderRow, best_header
from idps.sheets.delimited import DELIMITERS, decode, lines_below, top_lines
from idps.sheets.rows import Cell, Line, Row, Sheet
from idps.sheets.workbooks import UNCALCULATED, worksheets

MAX_BYTES = 64 * 2**20
TITLE_ROWS = 100

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WITH_WORKSHEET = re.compile(r"(.+\.xls[xm])#(.+)", re.IGNORECASE)
_BROKEN = ("#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", UNCALCULATED)
_NOT_FOUND = "#N/A"


def read_sheet(
    path: str | os.PathLike[str],
    columns: Mapping[str, Sequence[str]],
    *,
    required: Collection[str],
    encoding: str | None = None,
) -> Sheet:
    """Read a CSV file with any usual separator, or an xlsx workbook. Every cell stays text.

    Args:
        path: The file. "book.xlsx#2024" names one worksheet, where several hold such a table.
        columns: For each key, the headers that people write for it. Case, spaces, punctuation
            and the width of characters do not matter.
        required: The keys that must be there; "a|b" asks for either.
        encoding: Of a CSV file, if it is not UTF-8.

    Raises:
        InputError: The file cannot be read, lacks a column, or could be read in two ways.
    """
    file, worksheet = Path(path), None
    if (named := _WITH_WORKSHEET.fullmatch(file.name)) and not file.exists():
        file, worksheet = file.with_name(named[1]), named[2]
    content, name = _content(file), file.name
    if not content.startswith(_ZIP):
        text = decode(content, name, encoding)
        headers = {
            delimiter: best_header(top_lines(text, delimiter, TITLE_ROWS), columns, required)
            for delimiter in DELIMITERS
        }
        delimiter = max(headers, key=lambda delimiter: headers[delimiter].merit)
        header = _complete(headers[delimiter], name, columns)
        return _sheet(name, header, lines_below(text, delimiter, header.line, name))

    book = worksheets(content, name)
    if worksheet is not None and worksheet not in book:
        raise InputError(f"{name} has no worksheet {worksheet!r}, only {', '.join(book)}")
    headers = {
        title: best_header(lines[:TITLE_ROWS], columns, required)
        for title, lines in book.items()
        if worksheet in (None, title)
    }
    below = {
        title: [line for line in book[title] if line.number > header.line.number]
        for title, header in headers.items()
    }
    tables = [title for title in headers if below[title] and not headers[title].lacking]
    if len(tables) > 1:
        raise InputError(
            f"{name} has such a table on {len(tables)} worksheets ({', '.join(tables)}). "
            f'Put the rows on one, or name one as "{name}#{tables[0]}"'
        )
    if not headers:
        raise InputError(f"{name} has no visible worksheet")
    title = max(tables or headers, key=lambda title: headers[title].merit)
    name = f"{name}#{title}" if len(book) > 1 else name
    return _sheet(name, _complete(headers[title], name, columns), below[title])


def _content(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            content = opened.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{file.name} is over {MAX_BYTES >> 20} MB, which is too much for a sheet")
    if content.startswith(_OLD_OFFICE):
        raise InputError(
            f"{file.name} is in Excel's old format, or has a password. "
            "Save a copy as xlsx without one, or as CSV"
        )
    return content


def _complete(header: HeaderRow, name: str, columns: Mapping[str, Sequence[str]]) -> HeaderRow:
    if not header.lacking:
        return header
    needs = " and ".join(
        "a column headed " + " or ".join(repr(columns[key][0]) for key in need.split("|"))
        for need in header.lacking
    )
    there = ", ".join(cell.text for cell in header.line.cells if cell.text)
    raise InputError(f"{name} needs {needs}" + (f". It has: {there[:300]}" if there else ""))


def _sheet(name: str, header: HeaderRow, lines: Iterable[Line]) -> Sheet:
    top = header.line
    taken = {place for places in header.found.values() for place in places}
    others = [place for place, cell in enumerate(top.cells) if cell.text and place not in taken]
    rows = []
    for line in lines:
        if all(line.at(place) == top.at(place) for place in taken):
            continue  # the header again, as on each page of a printout
        where = f"{name}, row {line.number}"
        cells = {key: _cell(line, top, places, where) for key, places in header.found.items()}
        rest = tuple(_known(line.at(place)).text for place in others)
        # One cell by itself in another column is a footnote.
        if any(cell.text for cell in cells.values()) or sum(map(bool, rest)) > 1:
            rows.append(Row(where, line.number, cells, rest))
    found = {key: top.at(places[0]).text for key, places in header.found.items()}
    return Sheet(name, found, tuple(top.at(place).text for place in others), tuple(rows))


def _cell(line: Line, top: Line, places: list[int], where: str) -> Cell:
    cell = line.at(places[0])
    for place in places[1:]:
        if line.at(place).text != cell.text:
            raise InputError(
                f"{where}: the two columns {top.at(places[0]).text!r} and {top.at(place).text!r} "
                "are read as the same thing, and differ. Rename or remove the one not meant"
            )
    if cell.text == UNCALCULATED:
        raise InputError(f"{where} has a formula with no result. Open it in Excel and save it")
    if cell.text in _BROKEN:
        raise InputError(f"{where} has a broken formula ({cell.text}). Mend it or empty the cell")
    return _known(cell)


def _known(cell: Cell) -> Cell:
    return Cell() if cell.text == _NOT_FOUND else cell

"""Find the table in a user's file."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from idps.errors import InputError
from idps.sheets.column_names import Columns, HeaderRow
from idps.sheets.delimited import DELIMITERS, decode_text, lines_below, top_lines
from idps.sheets.rows import Cell, Line, Row, Sheet
from idps.sheets.workbooks import MAX_CELLS, UNCALCULATED, worksheets

MAX_BYTES = 64 * 2**20
TITLE_ROWS = 100

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WITH_WORKSHEET = re.compile(r"(.+\.xls[xm])#(.+)", re.IGNORECASE)
_BROKEN = ("#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", UNCALCULATED)
_NOT_FOUND = "#N/A"
_DITTO = re.compile(
    r"[-–(（ ]*(?:[〃々仝゛〝〞〟″“”„＂\"]+|['‘’`′＇]{2}|,,|同上|同前|上同|上と同じ"
    r"|上に同じ|上記[とに]同じ"
    r"|ditto\.?|do\.|idem|ibid\.?|(?:same as|see|as) (?:above|previous))[-–)） ]*",
    re.IGNORECASE,
)
# In other columns these may be values: a lesion's colour can be "same", and a test's result "↑".
_DITTO_IN_ID = re.compile(
    r"[↑⇧^]|same(?: patient| pt\.?)?|do|同じ?|同一(?:患者|病人|人|症例)?", re.IGNORECASE
)
_NOT_DATA = re.compile(r"(?:(?:grand |sub)?total|[合总總総小][计計])[:：]?|```\w*", re.IGNORECASE)
_UNIT = re.compile(r"[(（\[]?(?:[uµμcm]m(?:/px)?|px|%|[微毫厘]米|years?|[岁歳])[)）\]]?")
_IDS = {"patient", "name", "case", "id", "lesion", "centre", "folder", "exam"}
_IDS |= {"reader", "group", "depth"}


def read_sheet(
    path: str | os.PathLike[str],
    columns: Mapping[str, Sequence[str]],
    *,
    required: Collection[str],
    encoding: str | None = None,
    groups: Mapping[str, Callable[[str], object]] | None = None,
    assigned: Mapping[str, str] | None = None,
) -> Sheet:
    """Read a CSV file with any usual separator, or an xlsx workbook. Every cell stays text.

    A ditto mark is replaced by the cell above it.

    Args:
        path: The file. "book.xlsx#2024" names one worksheet, where several hold such a table.
        columns: For each key, the headers that people write for it. Case, spaces, punctuation
            and the width of characters do not matter.
        required: The keys that must be there; "a|b" asks for either.
        encoding: Of a CSV file, if it is not UTF-8.
        groups: Keys that may have several columns, each with a test for further headers.
        assigned: The key that the user gave to a header with --column, which overrides the rest.

    Raises:
        InputError: The file cannot be read, lacks a column, or could be read in two ways.
    """
    file, worksheet = Path(path), None
    if (named := _WITH_WORKSHEET.fullmatch(file.name)) and not file.exists():
        file, worksheet = file.with_name(named[1]), named[2]
    content, name = _content(file), file.name
    wanted = Columns(columns, required, groups or {}, assigned)
    if not content.startswith(_ZIP):
        text = decode_text(content, name, encoding)
        headers = {
            delimiter: wanted.best_header(top_lines(text, delimiter, TITLE_ROWS))
            for delimiter in DELIMITERS
        }
        delimiter = max(headers, key=lambda delimiter: headers[delimiter].merit)
        header = _complete(headers[delimiter], name, wanted)
        return _sheet(name, header, lines_below(text, delimiter, header.line, name), wanted)

    book = worksheets(content, name)
    if worksheet is not None and worksheet not in book:
        raise InputError(f"{name} has no worksheet {worksheet!r}, only {', '.join(book)}")
    headers = {
        title: wanted.best_header(lines[:TITLE_ROWS])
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
    return _sheet(name, _complete(headers[title], name, wanted), below[title], wanted)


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


def _complete(header: HeaderRow, name: str, wanted: Columns) -> HeaderRow:
    if not header.lacking:
        return header
    needs = " and ".join(
        "a column headed " + " or ".join(repr(wanted.headers[key][0]) for key in need.split("|"))
        for need in header.lacking
    )
    message = f"{name} needs {needs}"
    if there := ", ".join(cell.text for cell in header.line.cells.values() if cell.text):
        message += f". It has: {there[:300]}"
    if wanted.assigned is not None:
        key = header.lacking[0].partition("|")[0]
        message += f'. To say what a column holds, give --column "HEADER={key}"'
    raise InputError(message)


def _sheet(name: str, header: HeaderRow, lines: Iterable[Line], wanted: Columns) -> Sheet:
    top, found = header.line, dict[str, list[int]]()
    for key, places in header.found.items():
        if key in wanted.groups:
            found |= {f"{key} {n}" if n > 1 else key: [at] for n, at in enumerate(places, 1)}
        else:
            found[key] = places
    taken = {place for places in found.values() for place in places}
    others = [at for at, cell in sorted(top.cells.items()) if cell.text and at not in taken]
    id_places = {place for key in _IDS for place in found.get(key, ())}
    rows, above, units = list[Row](), Line(0, {}), dict[int, str]()
    for count, written in enumerate(lines, 1):
        if count * (len(taken) + len(others)) > MAX_CELLS:
            raise InputError(f"{name} has over {MAX_CELLS:,} cells. Keep only the columns needed")
        if all(written.at(place) == top.at(place) for place in taken):
            continue  # the header again, as on each page of a printout
        filled = {
            at: cell.text for at, cell in sorted(written.cells.items()) if cell.text.strip("-–")
        }
        if _NOT_DATA.fullmatch(next(iter(filled.values()), "")):
            continue
        if not rows and all(map(_UNIT.fullmatch, filled.values())):
            units = filled or units  # A row of units belongs to the header.
            continue
        where = f"{name}, row {written.number}"
        line = written._replace(cells=dict(written.cells))
        for place, (text, *_) in written.cells.items():
            if _DITTO.fullmatch(text) or (place in id_places and _DITTO_IN_ID.fullmatch(text)):
                if place in taken and not above.at(place).text:
                    raise InputError(
                        f"{where}: {text!r} under {top.at(place).text!r} repeats the row above, "
                        "which is empty there. Write the value"
                    )
                line.cells[place] = above.at(place)
        cells = {key: _cell(line, top, places, where, wanted) for key, places in found.items()}
        rest = tuple(cell.date or cell.text for cell in (_known(line.at(at)) for at in others))
        # One cell by itself in another column is a footnote.
        if any(cell.text for cell in cells.values()) or sum(map(bool, rest)) > 1:
            rows.append(Row(where, line.number, cells, rest))
            above = line
    headers = {key: top.at(places[0]).text for key, places in found.items()}
    units_by_key = {key: units[places[0]] for key, places in found.items() if places[0] in units}
    return Sheet(
        name, headers, tuple(top.at(place).text for place in others), tuple(rows), units_by_key
    )


def _cell(line: Line, top: Line, places: list[int], where: str, wanted: Columns) -> Cell:
    cell, header = line.at(places[0]), top.at(places[0]).text
    for place in places[1:]:
        if line.at(place).text != cell.text:
            option = f', or give --column "{top.at(place).text}=ignore"'
            raise InputError(
                f"{where}: the two columns {header!r} and {top.at(place).text!r} are read as the "
                "same thing, and differ. Rename or remove the one not meant"
                + ("" if wanted.assigned is None else option)
            )
    if cell.text == UNCALCULATED:
        raise InputError(f"{where} has a formula with no result. Open it in Excel and save it")
    if cell.text in _BROKEN:
        raise InputError(f"{where} has a broken formula ({cell.text}). Fix it or empty the cell")
    return _known(cell)


def _known(cell: Cell) -> Cell:
    return Cell() if cell.text == _NOT_FOUND else cell

"""The lines of a CSV file."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import islice

from idps.errors import InputError
from idps.sheets.rows import Cell, Line

DELIMITERS = ",;\t|，"

# An apostrophe keeps a spreadsheet from running text, in idps's own tables too; ="007" keeps zeros.
_GUARDED = re.compile(r"""'( *[-=+@\t\r\n].*)|="([^"]*)\"""", re.DOTALL)
_PADDING = " \t\r\n\u00a0\u3000\u200b\ufeff"


def decode_text(content: bytes, name: str, encoding: str | None) -> str:
    """Decode a user's file. One with UTF-8's byte-order mark, as idps writes, is always UTF-8."""
    encoding = None if content.startswith(BOM_UTF8) else encoding
    try:
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding. Try gbk, cp932 or cp1252") from None
    except UnicodeError:
        raise InputError(
            f"{name} is not {encoding or 'UTF-8'} text. Save it as xlsx or CSV UTF-8, or name its "
            "encoding with --encoding: gb18030 for GBK, cp932 for Shift-JIS, cp1252 for Western "
            "Europe, utf-16 for Excel's Unicode Text"
        ) from None


def trimmed(text: str) -> str:
    return text.strip(_PADDING)


def top_lines(text: str, delimiter: str, count: int) -> Iterator[Line]:
    """The first lines, read leniently, since the delimiter may be wrong and titles are free."""
    try:
        for number, row in enumerate(islice(_rows(text, delimiter), count), 1):
            yield _line(number, row)
    except csv.Error:
        return


def lines_below(text: str, delimiter: str, header: Line, name: str) -> Iterator[Line]:
    file = io.StringIO(text, newline="")
    for _ in islice(_rows(file, delimiter), header.number):
        pass
    number = header.number
    try:
        # Unless strict, a quotation mark that is never closed swallows every row after it.
        for number, row in enumerate(_rows(file, delimiter, strict=True), header.number + 1):
            line = _line(number, row)
            # A quotation mark that was typed as a ditto mark runs on to the next one.
            if any(
                cell.startswith((delimiter, "\r", "\n")) and delimiter in cell and "\n" in cell
                for cell in row
            ):
                raise InputError(
                    f"{name}, row {number}: check its quotation marks. For a ditto mark, write 〃"
                )
            if any(map(trimmed, row[len(header.cells) :])):
                raise InputError(
                    f"{name}, row {number} has more cells than the header. Write numbers as 120.5, "
                    f"and put quotation marks round text that holds {delimiter!r}"
                )
            yield line
    except csv.Error as error:
        raise InputError(f"{name}, row {number + 1}: check its quotation marks ({error})") from None


def _rows(text: str | io.StringIO, delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    file = io.StringIO(text, newline="") if isinstance(text, str) else text
    return csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _line(number: int, row: list[str]) -> Line:
    return Line(number, {at: Cell(_unguarded(trimmed(text))) for at, text in enumerate(row)})


def _unguarded(text: str) -> str:
    guarded = _GUARDED.fullmatch(text)
    return trimmed(guarded[1] or guarded[2]) if guarded else text

"""What people write above a column, and which line of a sheet is its header."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from idps.sheets.rows import Line

# fmt: off
LESION = (
    "lesion", "lesion id", "lesion no", "lesion number", "lesion code", "lesion name",
    "病变", "病变编号", "病变号", "病变ID", "病灶", "病灶编号", "病灶号", "病灶ID",
    "病變", "病變編號", "病灶編號", "病変", "病変番号", "病変ID", "病変No",
)
PATIENT = (
    "patient", "patient id", "patient no", "patient number", "patient code", "subject",
    "subject id", "mrn", "hospital number", "pid", "pt id", "pt no", "medical record number",
    "medical record no", "chart number", "chart no",
    "患者", "患者编号", "患者号", "患者ID", "病人编号", "病人ID", "病历号", "病案号", "住院号",
    "患者編號", "病歷號", "患者番号", "患者No", "カルテ番号",
)
CENTRE = (
    "centre", "center", "centre id", "center id", "hospital", "institution", "study site",
    "中心", "研究中心", "医院", "醫院", "施設", "施設名", "病院",
)
FILE = (
    "file", "file name", "file path", "path", "image", "image file", "image path",
    "文件", "文件名", "文件路径", "路径", "图片", "图像", "檔案", "ファイル", "ファイル名", "画像",
)
# fmt: on


def simplified(text: str) -> str:
    """Only the letters and digits, in lower case and at their usual width."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


@dataclass(frozen=True)
class HeaderRow:
    """A line taken as the header.

    Attributes:
        line: The line itself.
        found: For each key that it names, the places of the columns that do.
        lacking: The required columns that it does not name.
    """

    line: Line
    found: dict[str, list[int]]
    lacking: tuple[str, ...]

    @property
    def merit(self) -> tuple[bool, int]:
        return not self.lacking, len(self.found)


def best_header(
    lines: Iterable[Line], columns: Mapping[str, Sequence[str]], required: Collection[str]
) -> HeaderRow:
    """The first of the lines that name most columns; a title may name one or two by chance."""
    # A key's own name outranks the same word among another key's headers.
    keys = {simplified(name): key for key, names in columns.items() for name in names}
    keys |= {name: key for key in columns if (name := simplified(key)) in keys}
    keys.pop("", None)

    def as_header(line: Line) -> HeaderRow:
        found: dict[str, list[int]] = {}
        for place, cell in enumerate(line.cells):
            if key := keys.get(simplified(cell.text)):
                found.setdefault(key, []).append(place)
        lacking = tuple(need for need in required if found.keys().isdisjoint(need.split("|")))
        return HeaderRow(line, found, lacking)

    return max(map(as_header, [Line(0, ()), *lines]), key=lambda header: header.merit)

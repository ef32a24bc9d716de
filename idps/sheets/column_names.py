"""The usual headers of columns, and finding the header row of a sheet."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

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
    "住院编号", "住院號", "患者編號", "病歷號", "患者番号", "患者No", "カルテ番号",
    "カルテID", "カルテNo", "診察券番号",
)
CENTRE = (
    "centre", "center", "centre id", "center id", "hospital", "institution", "study site",
    "中心", "研究中心", "医院", "醫院", "施設", "施設名", "病院", "院区", "院區", "分院",
    "医院名称", "病院名", "医療機関",
)
FILE = (
    "file", "file name", "file path", "path", "image", "image file", "image path",
    "文件", "文件名", "文件路径", "路径", "图片", "图像", "檔案", "ファイル", "ファイル名", "画像",
)
FOLDER = (
    "folder", "folder name", "directory", "文件夹", "文件夹名", "文件夹名称", "資料夾",
    "フォルダ", "フォルダー", "フォルダ名",
)
EXAM = (
    "accession", "accession number", "accession no", "exam id", "exam no", "exam number",
    "examination id", "examination no", "examination number",
    "检查号", "检查编号", "内镜号", "内镜编号", "胃镜号", "檢查號",
    "検査番号", "検査ID", "検査No",
)
EXAM_DATE = (
    "study date", "exam date", "examination date", "endoscopy date",
    "检查日期", "检查时间", "内镜日期", "檢查日期", "検査日", "検査日時", "検査年月日",
)
# fmt: on
_MAX_HEADER = 80  # characters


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


@dataclass(frozen=True)
class Columns:
    """The columns to look for; see `read_sheet`."""

    headers: Mapping[str, Sequence[str]]
    required: Collection[str]
    groups: Mapping[str, Callable[[str], object]]
    assigned: Mapping[str, str] | None

    @cached_property
    def _keys(self) -> dict[str, str]:
        chosen = {simplified(name): key for name, key in (self.assigned or {}).items()}
        # A key's own name outranks the same word among another key's headers.
        keys = {simplified(name): key for key, names in self.headers.items() for name in names}
        keys |= {name: key for key in self.headers if (name := simplified(key)) in keys}
        return {name: key for name, key in (keys | chosen).items() if name}

    def best_header(self, lines: Iterable[Line]) -> HeaderRow:
        """Return the first line that names most columns. A title may name one or two by chance."""
        return max(map(self._as_header, [Line(0, {}), *lines]), key=lambda header: header.merit)

    def _as_header(self, line: Line) -> HeaderRow:
        found: dict[str, list[int]] = {}
        chosen = set(map(simplified, self.assigned or ()))
        for place, cell in sorted(line.cells.items()):
            key = self._keys.get(simplified(cell.text))
            if key is None and 0 < len(cell.text) <= _MAX_HEADER:
                key = next((key for key, fits in self.groups.items() if fits(cell.text)), None)
            if key and (key in self.headers or key in self.groups):
                found.setdefault(key, []).append(place)
        for key, places in found.items():
            own = [place for place in places if simplified(line.at(place).text) in chosen]
            rest = [place for place in places if place not in own]
            found[key] = own + rest if key in self.groups else own or rest
        lacking = tuple(need for need in self.required if found.keys().isdisjoint(need.split("|")))
        return HeaderRow(line, found, lacking)

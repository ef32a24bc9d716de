"""The manuscript folder: a Word file, a workbook, and each figure as PDF and TIFF."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain, repeat
from typing import TYPE_CHECKING
from unicodedata import east_asian_width

import xlsxwriter

from idps.base import N_, current_language, tr
from idps.reports import RESEARCH_ONLY
from idps.validation.methods_text import methods_text
from idps.validation.metrics import Validation
from idps.validation.study_tables import StudyTable, study_tables
from idps.validation.translatable import translated

if TYPE_CHECKING:
    from docx.document import Document

    from idps.validation.plotting import StudyChart

DOCUMENT, WORKBOOK = "manuscript/manuscript.docx", "manuscript/tables.xlsx"
CHART_NAMES = (
    *("flow", "roc", "readers", "calibration"),
    *("features", "mm-or-deeper", "importance", "subgroups"),
)
_CHART_FILE = "manuscript/figure-{name}.{kind}"
_KINDS = ("pdf", "tif")
MANUSCRIPT_FILES = (
    DOCUMENT,
    WORKBOOK,
    *(_CHART_FILE.format(name=name, kind=kind) for name in CHART_NAMES for kind in _KINDS),
)

_TABLE, _FIGURE = N_("Table {number}. {title}"), N_("Figure {number}. {title}")
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_TEXT_WIDTH_MM = 180
_WIDEST_LABEL, _WIDEST_CELL, _CELL_MARGINS = 14, 18, 3  # in letters; longer text may wrap


@dataclass(frozen=True, eq=False)
class Manuscript:
    """A study's Methods, tables and figures. They name no lesion, reader or centre.

    Make it and write its files in one language.
    """

    validation: Validation
    methods: list[str]
    tables: list[StudyTable]
    charts: "list[StudyChart]"

    @classmethod
    def of(cls, study: Validation) -> "Manuscript":
        from idps.validation.study_charts import study_charts  # matplotlib is slow to import.

        return cls(study, methods_text(study), study_tables(study), study_charts(study))

    @cached_property
    def numbered_tables(self) -> dict[str, StudyTable]:
        pairs = enumerate(self.tables, 1)
        return {tr(_TABLE, number=n, title=table.title): table for n, table in pairs}

    @cached_property
    def numbered_charts(self) -> "dict[str, StudyChart]":
        pairs = enumerate(self.charts, 1)
        return {tr(_FIGURE, number=n, title=chart.title): chart for n, chart in pairs}

    def files(self) -> dict[str, bytes]:
        """Return the folder's files, by their path below the study's folder."""
        figures = {
            _CHART_FILE.format(name=chart.name, kind=kind): getattr(chart, kind)
            for chart in self.charts
            for kind in _KINDS
        }
        return {DOCUMENT: self._document(), WORKBOOK: self._workbook(), **figures}

    def _workbook(self) -> bytes:
        buffer = io.BytesIO()
        with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
            bold = book.add_format({"bold": True})
            for title, table in self.numbered_tables.items():
                sheet = book.add_worksheet(table.name)
                lines = [table.header, *([label, *cells] for label, cells in table.rows)]
                for row, texts in enumerate(lines, 1):
                    for column, text in enumerate(texts):
                        is_heading = row == 1 or len(texts) == 1
                        sheet.write_string(row, column, _xml(text), bold if is_heading else None)
                sheet.autofit()
                sheet.write_string(0, 0, _xml(title), bold)
                sheet.write_string(len(lines) + 2, 0, table.note)
        return buffer.getvalue()

    def _document(self) -> bytes:
        from docx.shared import Inches, Mm

        document = _new_document()
        document.add_heading(tr("Methods"), 1)
        for paragraph in (*self.methods, tr(RESEARCH_ONLY)):
            document.add_paragraph(_xml(paragraph))
        if self.validation.cautions:
            document.add_heading(tr("Cautions"), 1)
        for caution in self.validation.cautions:
            document.add_paragraph(_xml(translated(caution)), "List Bullet")
        for title, table in self.numbered_tables.items():
            document.add_heading(_xml(title), 2)
            _add_table(document, table)
            document.add_paragraph(table.note, "Caption")
        for title, chart in self.numbered_charts.items():
            document.add_heading(title, 2)
            document.add_picture(
                io.BytesIO(chart.png), min(Inches(chart.width), Mm(_TEXT_WIDTH_MM))
            )
            document.paragraphs[-1].paragraph_format.keep_with_next = True
            document.add_paragraph(chart.caption, "Caption")
        buffer = io.BytesIO()
        document.save(buffer)
        return buffer.getvalue()


def _new_document() -> "Document":
    import docx
    from docx.enum.style import WD_STYLE_TYPE
    from docx.oxml.ns import qn
    from docx.shared import Mm, Pt, RGBColor

    document = docx.Document()
    about, page = document.core_properties, document.sections[0]
    about.author = about.comments = ""
    about.created = about.modified = datetime.now(UTC)
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Mm((210 - _TEXT_WIDTH_MM) / 2)
    cell = document.styles.add_style("Cell", WD_STYLE_TYPE.PARAGRAPH)
    cell.font.size, cell.font.name = Pt(7.5), "Arial"
    cell.paragraph_format.space_before = cell.paragraph_format.space_after = Pt(1.5)
    document.styles["Caption"].paragraph_format.space_before = Pt(4)
    if current_language() == "zh":  # Word picks its font by this, and the template says Japanese.
        for node in document.settings.element.xpath("w:themeFontLang"):
            node.set(qn("w:eastAsia"), "zh-CN")
    document.styles["Caption"].font.bold = False
    for name in ("Heading 1", "Heading 2", "Caption"):
        document.styles[name].font.color.rgb = RGBColor(0, 0, 0)
    return document


def _add_table(document: "Document", table: StudyTable) -> None:
    """Add a table with three rules, as journals print them."""
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn
    from docx.shared import Mm

    grid, style = document.add_table(0, len(table.header)), document.styles["Cell"].style_id
    lines = [table.header, *([label, *map(table.wrapped, cells)] for label, cells in table.rows)]
    for column, share in zip(grid.columns, _column_shares(lines), strict=True):
        column.width = Mm(share * _TEXT_WIDTH_MM)
    for place, texts in enumerate(lines):
        row = grid.add_row()
        row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
        is_heading = not place or len(texts) == 1
        sides = ("top", "bottom") if not place else ("bottom",) if place == len(lines) - 1 else ()
        if not place:  # Repeat it on each page.
            row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        for cell, text in zip(row.cells, chain(texts, repeat("")), strict=False):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style  # Setting it by name searches all styles for each cell.
            paragraph.add_run(_xml(text)).bold = is_heading
            if is_heading:
                paragraph.paragraph_format.keep_with_next = True
            if sides:
                cell._tc.get_or_add_tcPr().append(borders := OxmlElement("w:tcBorders"))
                rule = {qn("w:val"): "single", qn("w:sz"): "6"}
                borders.extend(OxmlElement(f"w:{side}", rule) for side in sides)


def _column_shares(lines: Sequence[Sequence[str]]) -> list[float]:
    """Return each column's share of the width, so that no interval or word is broken."""
    widths = [0] * len(lines[0])
    for row, texts in enumerate(lines):
        for column, text in enumerate(texts):
            letters = max(
                sum(1 + (east_asian_width(c) in "WF") for c in line) for line in text.split("\n")
            )
            most = _WIDEST_CELL if row and column else _WIDEST_LABEL
            widths[column] = max(widths[column], min(letters, most) + _CELL_MARGINS)
    return [width / sum(widths) for width in widths]


def _xml(text: str) -> str:
    """Remove the control characters that a sheet may hold and XML may not."""
    return _NOT_XML.sub("", text)

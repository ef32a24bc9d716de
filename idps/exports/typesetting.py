"""The parts that a PDF page is made of. Text goes in as text, and is never read as markup."""

import io
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from reportlab.lib import textsplit
from reportlab.lib.colors import Color, HexColor, white
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Paragraph, Table, paragraph

from idps.base import current_language
from idps.exports.character_sets import plain
from idps.exports.fonts import for_pdf
from idps.inputs import resize_for_display
from idps.reports import ScaleBar

INK, SOFT, RULE, WASH = map(HexColor, ("#16202a", "#55616d", "#dde2e7", "#f4f6f8"))
RAISES, LOWERS = HexColor("#b8430b"), HexColor("#17659c")
TONES = {
    "deep": ("#a5300f", "#fcefe9"),
    "not-excluded": ("#8a5700", "#fdf4dd"),
    "shallow": ("#14598b", "#eaf3fa"),
    "no-call": ("#3b444d", "#f1f3f5"),
    "failed": ("#3b444d", "#f1f3f5"),
}
"""The text and background colours for each `Call.style`, as on the HTML page."""

_PIXELS_PER_POINT = 3.5  # about 250 dots an inch

# ReportLab keeps Japanese punctuation from the start of a line, but lacks these Chinese marks.
textsplit.ALL_CANNOT_START = paragraph.ALL_CANNOT_START = textsplit.ALL_CANNOT_START + "，；：”"

Window = tuple[str, tuple[float, float, float, float]]


class Bold(str):
    """A piece of a paragraph that is set in bold."""


def text(
    *pieces: str, size: float = 8.5, colour: Color = INK, before: float = 0, right: bool = False
) -> Paragraph:
    markup = "".join(
        f'<font name="{face.name}">{escape(stretch)}</font>'
        for piece in pieces
        for face, stretch in for_pdf(plain(piece), bold=isinstance(piece, Bold))
    )
    style = ParagraphStyle(
        "idps",
        fontName="Helvetica",
        fontSize=size,
        leading=size * (1.35 if size < 12 else 1.18),
        textColor=colour,
        spaceBefore=before,
        alignment=2 if right else 0,
        wordWrap=None if current_language() == "en" else "CJK",
    )
    return Paragraph(markup, style)


def note(*pieces: str, **options: Any) -> Paragraph:
    return text(*pieces, size=7.3, colour=SOFT, **options)


def grid(
    rows: Sequence[Sequence[Any]], widths: Sequence[float], *style: tuple, before: float = 0
) -> Table:
    """A table with no padding but what `style` adds."""
    bare = [(f"{side}PADDING", 0) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
    commands = [*(everywhere(*pair) for pair in [*bare, ("VALIGN", "TOP")]), *style]
    return Table(rows, widths, style=commands, hAlign="LEFT", spaceBefore=before)


def everywhere(command: str, *values: Any) -> tuple:
    return (command, (0, 0), (-1, -1), *values)


def panel(
    cells: Sequence[Any],
    widths: Sequence[float],
    background: Color,
    *style: tuple,
    pad: float = 8,
    before: float = 0,
) -> Table:
    """Cells side by side on a tinted background."""
    padding = (everywhere(f"{side}PADDING", pad) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM"))
    return grid(
        [cells], widths, everywhere("BACKGROUND", background), *padding, *style, before=before
    )


class PaintedBox(Flowable):
    """Whatever `paint` draws in a box whose lower left corner is (0, 0)."""

    def __init__(
        self, width: float, height: float, paint: Callable[[Canvas], None], before: float = 0
    ) -> None:
        super().__init__()
        self.width, self.height, self._paint, self.spaceBefore = width, height, paint, before

    def draw(self) -> None:
        self._paint(self.canv)


def bar(width: float, share: float, colour: Color, *, mark: float | None = None) -> PaintedBox:
    """A gauge, with a line at the threshold `mark`."""
    height = 3.5 if mark is None else 7

    def paint(canvas: Canvas) -> None:
        for part, fill in ((1.0, Color(0.09, 0.13, 0.16, alpha=0.13)), (share, colour)):
            canvas.setFillColor(fill)
            canvas.rect(0, 0, part * width, height, stroke=0, fill=1)
        if mark is not None:
            canvas.setFillColor(INK)
            canvas.rect(mark * width - 0.6, -2.5, 1.2, height + 5, stroke=0, fill=1)

    return PaintedBox(width, height, paint, before=3)


def triangle(up: bool) -> PaintedBox:
    def paint(canvas: Canvas) -> None:
        base, tip = (1, 7) if up else (7, 1)
        path = canvas.beginPath()
        path.moveTo(0, base)
        path.lineTo(7, base)
        path.lineTo(3.5, tip)
        canvas.setFillColor(RAISES if up else LOWERS)
        canvas.drawPath(path, stroke=0, fill=1)

    return PaintedBox(7, 9.5, paint)


class _Jpeg(ImageReader):
    """ReportLab embeds a JPEG as it is, and would decode it only to name it by a hash."""

    _dataA = None

    def getRGBData(self) -> bytes:
        return self.fp.getvalue()


def photograph(
    rgb: NDArray[np.uint8], width: float, scale: ScaleBar | None, windows: Sequence[Window] = ()
) -> PaintedBox:
    """An image, with its scale bar and the lettered windows of its close-ups."""
    height = width * rgb.shape[0] / rgb.shape[1]
    size = min(round(max(width, height) * _PIXELS_PER_POINT), max(rgb.shape[:2]))
    image = _Jpeg(io.BytesIO(simplejpeg.encode_jpeg(resize_for_display(rgb, size), quality=82)))

    def paint(canvas: Canvas) -> None:
        canvas.drawImage(image, 0, 0, width, height)
        canvas.setStrokeColor(white)
        canvas.setLineWidth(0.6)
        canvas.setFont("Helvetica-Bold", 7)
        for letter, (left, top, wide, high) in windows:
            x, y, w, h = left * width, (1 - top - high) * height, wide * width, high * height
            canvas.rect(x, y, w, h)
            # Each letter has its own corner, so that it shows where windows overlap.
            x, y = x + (w - 9) * (letter in "bd"), y + (h - 9) * (letter in "ab")
            canvas.setFillColor(white)
            canvas.rect(x, y, 9, 9, stroke=0, fill=1)
            canvas.setFillColor(INK)
            canvas.drawCentredString(x + 4.5, y + 2.2, letter)
        if scale:
            long = max(scale.share * width, canvas.stringWidth(scale.text))
            canvas.setFillColor(Color(0, 0, 0, alpha=0.55))
            canvas.rect(2, 2, long + 4, 14, stroke=0, fill=1)
            canvas.setFillColor(white)
            canvas.rect(4, 4, scale.share * width, 1.8, stroke=0, fill=1)
            canvas.drawString(4, 8.2, scale.text)

    return PaintedBox(width, height, paint)

"""The evidence as one picture, for viewers that show nothing but images."""

import re
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from idps.exports.fonts import LOCK, for_picture
from idps.exports.lesion_summary import LesionSummary
from idps.exports.pdf_figures import LEGEND
from idps.exports.typesetting import from_uri

_WIDTH, _MARGIN, _GAP = 1280, 20, 8
_INNER = _WIDTH - 2 * _MARGIN
_WHITE, _GREY, _AMBER = "#ffffff", "#b9c2cb", "#ffd27a"


def render_capture(summary: LesionSummary) -> NDArray[np.uint8]:
    """The call and its basis, the most telling frame plain and marked, and the close-ups."""
    content, sheet = summary.content, _Sheet()
    with LOCK:
        sheet.write(f"Lesion {summary.name}", 18, _GREY)
        sheet.write(summary.headline, 32, _WHITE, bold=True)
        sheet.write(summary.result.replace(f"{summary.headline}. ", "", 1), 18, _WHITE)
        for line in (*summary.corrections[:1], *summary.cautions):
            sheet.write(line, 18, _AMBER)
        for plate in content["plates"][:1]:
            sheet.row([Image.fromarray(plate.picture), Image.fromarray(plate.annotated())], 2)
            sheet.write(f"Frame {plate.number}, plain and as marked", 15, _GREY)
            if content["has_vessels"]:
                sheet.legend({name: content["palette"][label] for label, name in LEGEND.items()})
        if close_ups := content["close_ups"]:
            sheet.row([Image.open(from_uri(item.marked)) for item in close_ups], 4)
            sheet.captions([f"{c.title}, frame {c.number}. {c.sizes}" for c in close_ups], 4)
        sheet.y += _GAP
        basis, notice = summary.terms()
        sheet.write(f"{basis} {summary.assumption}", 15, _GREY)
        sheet.write(notice, 15, _AMBER, bold=True)
        sheet.write(summary.software, 13, _GREY)
        return sheet.finish()


class _Sheet:
    """Lays text and pictures down a black sheet, whose height is known only at the end."""

    def __init__(self) -> None:
        self.y = _MARGIN
        self._words: list[tuple[float, int, str, ImageFont.FreeTypeFont, str]] = []
        self._pictures: list[tuple[Image.Image, int, int]] = []

    def write(
        self,
        text: str,
        size: int,
        colour: str,
        *,
        bold: bool = False,
        left: int = _MARGIN,
        width: int = _INNER,
    ) -> None:
        x, line = 0.0, round(1.35 * size)
        for face, stretch in for_picture(text, bold=bold):
            assert face.path
            font = _font(face.path, size)
            # A long id, or Chinese, has no spaces to break at.
            for word in re.findall(r"\s+|\S{1,16}", stretch):
                length = font.getlength(word)
                if x + length > width and not word.isspace():
                    x, self.y = 0, self.y + line
                self._words.append((left + x, self.y + size, word, font, colour))
                x += length
        self.y += line + 3

    def row(self, pictures: list[Image.Image], columns: int) -> None:
        step, top = (_INNER + _GAP) // columns, self.y + _GAP
        for column, picture in enumerate(pictures):
            zoom = (step - _GAP) / max(picture.size)
            size = max(1, round(zoom * picture.width)), max(1, round(zoom * picture.height))
            self._pictures.append((picture.resize(size), _MARGIN + column * step, top))
            self.y = max(self.y, top + size[1] + _GAP)

    def captions(self, texts: list[str], columns: int) -> None:
        step, top, bottom = (_INNER + _GAP) // columns, self.y, self.y
        for column, text in enumerate(texts):
            self.y = top
            self.write(text, 13, _GREY, left=_MARGIN + column * step, width=step - 2 * _GAP)
            bottom = max(bottom, self.y)
        self.y = bottom

    def legend(self, colours: dict[str, str]) -> None:
        """At the right of the line that was last written."""
        top, left = self.y - 23, _WIDTH // 2 + _GAP // 2
        for name, colour in colours.items():
            self.y = top
            self._pictures.append((Image.new("RGB", (13, 13), colour), left, top + 3))
            self.write(name, 15, _GREY, left=left + 19)
            left += 42 + 10 * len(name)

    def finish(self) -> NDArray[np.uint8]:
        image = Image.new("RGB", (_WIDTH, self.y + _MARGIN))
        for picture, x, y in self._pictures:
            image.paste(picture, (x, y))
        draw = ImageDraw.Draw(image)
        for left, baseline, word, font, colour in self._words:
            if not word.isspace():
                draw.text((round(left), baseline), word, colour, font, anchor="ls")
        return np.array(image)


@lru_cache(maxsize=32)
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    # The basic engine is on every machine, so the pixels do not depend on which others are.
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)

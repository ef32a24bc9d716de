"""The evidence as one image, for viewers that show nothing but images."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from idps.base import sentences, tr
from idps.exports.character_sets import plain
from idps.exports.fonts import LOCK, breakable, for_image
from idps.inputs import resize_for_display
from idps.reports import ReportContent, legend

_WIDTH, _MARGIN, _GAP = 1280, 20, 8
_INNER = _WIDTH - 2 * _MARGIN
_WHITE, _GREY, _AMBER = "#ffffff", "#b9c2cb", "#ffd27a"


def render_capture(report: ReportContent) -> NDArray[np.uint8]:
    """Draw the prediction and its basis, the first frame plain and marked, and the close-ups."""
    summary, page = report.summary, _Page()
    with LOCK:
        page.write(f"{summary.title} · {summary.words.title}", 18, _GREY)
        page.write(summary.headline, 32, _WHITE, bold=True)
        page.write(summary.details, 18, _WHITE)
        for line in filter(None, (summary.correction, *summary.cautions)):
            page.write(line, 18, _AMBER)
        for overlay in (figure.overlay for figure in report.figures[:1]):
            page.row([overlay.image, overlay.annotated()], 2)
            page.write(tr("Frame {number}, plain and as marked", number=overlay.number), 15, _GREY)
            if summary.lesion.model.modality.has_vessels:
                page.legend(legend())
        if report.close_ups:
            page.row([item.marked for item in report.close_ups], 4)
            page.captions([f"{c.title} · {c.frame} · {c.sizes}" for c in report.close_ups], 4)
        page.y += _GAP
        page.write(sentences(summary.basis, summary.assumption), 15, _GREY)
        page.write(summary.notice, 15, _AMBER, bold=True)
        page.write(summary.software, 13, _GREY)
        return page.finish()


class _Page:
    """Lays text and images down a black page, whose height is known only at the end."""

    def __init__(self) -> None:
        self.y = _MARGIN
        self._words: list[tuple[float, int, str, ImageFont.FreeTypeFont, str]] = []
        self._images: list[tuple[Image.Image, int, int]] = []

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
        for face, stretch in for_image(plain(text), bold=bold):
            assert face.path
            font = _font(face.path, size)
            for word in breakable(stretch):
                length = font.getlength(word)
                if x + length > width and not word.isspace():
                    x, self.y = 0, self.y + line
                self._words.append((left + x, self.y + size, word, font, colour))
                x += length
        self.y += line + 3

    def row(self, images: list[NDArray[np.uint8]], columns: int) -> None:
        step, top = (_INNER + _GAP) // columns, self.y + _GAP
        for column, image in enumerate(images):
            resized = Image.fromarray(resize_for_display(image, step - _GAP))
            self._images.append((resized, _MARGIN + column * step, top))
            self.y = max(self.y, top + resized.height + _GAP)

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
            self._images.append((Image.new("RGB", (13, 13), colour), left, top + 3))
            self.write(name, 15, _GREY, left=left + 19)
            left += 42 + 10 * len(name)

    def finish(self) -> NDArray[np.uint8]:
        image = Image.new("RGB", (_WIDTH, self.y + _MARGIN))
        for part, x, y in self._images:
            image.paste(part, (x, y))
        draw = ImageDraw.Draw(image)
        for left, baseline, word, font, colour in self._words:
            if not word.isspace():
                draw.text((round(left), baseline), word, colour, font, anchor="ls")
        return np.array(image)


@lru_cache(maxsize=32)
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    # The basic engine is on every machine, so the pixels do not depend on which others are.
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)

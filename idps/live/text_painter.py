"""Draw text on images, in any script."""

import math
from functools import cache

from PIL import ImageDraw, ImageFont

Colour = tuple[int, int, int]

INK = (242, 245, 248)

_font = cache(ImageFont.truetype)


class TextPainter(ImageDraw.ImageDraw):
    """Positions are on the baseline. Text that is too long is made smaller, and never cut."""

    def write_line(
        self,
        at: tuple[int, int],
        text: str,
        size: int,
        colour: Colour = INK,
        *,
        bold: bool = False,
        ending: bool = False,
        width: float = math.inf,
    ) -> int:
        """Write one line that starts, or is `ending`, at a position, and return its length."""
        text = " ".join(text.splitlines())
        if (length := _length(text, size, bold)) > width:
            size = max(1, int(size * width / length))
            length = _length(text, size, bold)
        x = at[0] - length * ending
        for font, stretch in _font_runs(text, size, bold):
            self.text((x, at[1]), stretch, colour, font, "ls")
            x += font.getlength(stretch)
        return round(length)

    def write_paragraph(
        self, at: tuple[int, int], text: str, size: int, colour: Colour, *, width: int, most: int
    ) -> None:
        """Write a paragraph. The last of `most` lines takes all that is left."""
        from idps.exports import breakable

        lines = [""]
        for word in breakable(" ".join(text.split())):
            if (
                len(lines) < most
                and word.strip()
                and _length(lines[-1] + word, size, False) > width
            ):
                lines.append("")
            lines[-1] += word
        for place, line in enumerate(lines):
            self.write_line(
                (at[0], at[1] + place * (size + 6)), line.rstrip(), size, colour, width=width
            )


def _length(text: str, size: int, bold: bool) -> float:
    return sum(font.getlength(stretch) for font, stretch in _font_runs(text, size, bold))


def _font_runs(text: str, size: int, bold: bool) -> list[tuple[ImageFont.FreeTypeFont, str]]:
    from idps.exports import for_image  # A page without a scale bar needs no fonts.

    return [(_font(str(face.path), size), part) for face, part in for_image(text, bold=bold)]

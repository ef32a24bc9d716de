"""The style of a study's figures, and their rendering for the page and for a journal."""

import base64
import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from matplotlib import font_manager, style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from idps.base import current_language

BLUE, ORANGE, GREEN, GREY = "#17659c", "#c8500f", "#1b8a6b", "#66717c"
ONE_COLUMN, TWO_COLUMNS = 3.5, 7.2  # inches, as journals print them

_DPI = 300
_LATIN = ("Arial", "Liberation Sans")
# Users' headers may be Chinese or Japanese. No font for those is small enough to ship.
_CHINESE = ("Microsoft YaHei", "SimHei", "WenQuanYi Micro Hei")
_JAPANESE = ("Yu Gothic", "MS Gothic", "IPAGothic")
_EITHER = ("Arial Unicode MS", "Droid Sans Fallback", "Noto Sans CJK JP")


@dataclass(frozen=True, kw_only=True)
class StudyChart:
    """A figure, rendered.

    Attributes:
        name: Short and stable. It names the files.
        description: Its content in words, if the caption and the tables do not give that.
        width: In inches.
        pdf, tif: For a journal. The TIFF is RGB at 300 dpi.
        png: The TIFF's pixels in 256 colours, for the page and the Word file.
    """

    name: str
    title: str
    caption: str
    description: str
    width: float
    pdf: bytes
    tif: bytes
    png: bytes

    @property
    def uri(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


@contextmanager
def chart_style() -> Iterator[None]:
    """Make and render figures inside this context, which ignores the user's own style."""
    installed = set(font_manager.get_font_names())
    # The two languages draw some of the same characters differently.
    first, last = (_JAPANESE, _CHINESE) if current_language() == "ja" else (_CHINESE, _JAPANESE)
    wanted = _LATIN, (*first, *_EITHER, *last)
    latin, others = ([name for name in names if name in installed] for names in wanted)
    settings = {
        "font.family": [*latin[:1], "DejaVu Sans", *others],
        "font.size": 8,
        "text.parse_math": False,
        "axes.titlesize": 8,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "legend.fontsize": 7,
        "lines.linewidth": 1.2,
        "lines.markersize": 4,
        "figure.dpi": _DPI,
        "figure.constrained_layout.use": True,
        "figure.constrained_layout.w_pad": 0.1,
        "text.hinting": "no_hinting",  # Text is then as wide in the PDF as in the TIFF.
        "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    }
    # It would warn of each East Asian font that has no bold.
    log = logging.getLogger(font_manager.__name__)
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with style.context(["default", settings]):
            yield
    finally:
        log.setLevel(level)


def render(
    figure: Figure, name: str, title: str, caption: str, description: str = ""
) -> StudyChart:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.frombytes("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba()))
    image = image.convert("RGB")
    pdf, tif, png = io.BytesIO(), io.BytesIO(), io.BytesIO()
    image.save(tif, "TIFF", compression="tiff_lzw", dpi=(_DPI, _DPI))
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(png, "PNG")
    figure.set_layout_engine("none")  # The PDF keeps this layout, which is slow to compute.
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return StudyChart(
        name=name,
        title=title,
        caption=caption,
        description=description,
        width=figure.get_figwidth(),
        pdf=pdf.getvalue(),
        tif=tif.getvalue(),
        png=png.getvalue(),
    )

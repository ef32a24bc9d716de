"""Fonts for users' text in any script. A character that no font has is spelt out, never dropped.

No font for Chinese or Japanese is small enough to ship, so the machine's own are embedded. Where
it has none, a PDF names one of the East Asian fonts that viewers supply.
"""

import os
import re
import threading
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path

import reportlab
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFError, TTFont

from idps.base import current_language

LOCK = threading.RLock()
"""ReportLab's fonts and settings are global."""

_FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
    "/Library/Fonts",
    "/System/Library/Fonts",
    f"{os.environ.get('WINDIR', 'C:/Windows')}/Fonts",
)
# ReportLab embeds TrueType outlines only, which rules out Noto Sans CJK and Hiragino.
_FILES = (
    *("arial.ttf", "liberationsans-regular.ttf", "dejavusans.ttf", "notosans-regular.ttf"),
    *("msyh.ttc", "yugothr.ttc", "msgothic.ttc", "simsun.ttc", "malgun.ttf", "arial unicode.ttf"),
    *("wqy-microhei.ttc", "wqy-zenhei.ttc", "droidsansfallbackfull.ttf", "ipag.ttf"),
    *("nanumgothic.ttf", "meiryo.ttc"),
)
# The two languages draw the same character differently.
_PREFERRED = {
    "zh": ("idps-msyh", "idps-simsun", "idps-wqy", "stsong"),
    "ja": ("idps-yugoth", "idps-meiryo", "idps-msgothic", "idps-ipa", "heisei"),
}
_VIEWERS_OWN = {"HeiseiKakuGo-W5": "shift_jis", "STSong-Light": "gbk", "HYGothic-Medium": "euc_kr"}


@dataclass(frozen=True, eq=False)
class Face:
    """A font as ReportLab names it, which characters it has, and its file if there is one."""

    name: str
    has: Callable[[str], bool]
    path: Path | None = None


def for_pdf(text: str, *, bold: bool = False) -> list[tuple[Face, str]]:
    """The text in stretches, each with the font to set it in."""
    # The other fonts have no bold, and a word must not be half bold.
    name = "Helvetica-Bold" if bold and all(map(_in_helvetica, text)) else "Helvetica"
    helvetica = Face(name, _in_helvetica)
    return _stretches(text, helvetica, lambda: (*_installed(), *_viewers_own()))


def for_image(text: str, *, bold: bool = False) -> list[tuple[Face, str]]:
    """The same from font files alone."""
    vera = Path(reportlab.__file__).with_name("fonts") / ("VeraBd.ttf" if bold else "Vera.ttf")
    return _stretches(text, _embedded(vera), _installed)


def breakable(text: str) -> list[str]:
    """Split text where a line may break: at spaces, in a long id, and between ideographs."""
    return re.findall(r"\s+|[（「“]?(?:[^\s\u3000-\uffef]{1,16}|\S)[、。，；：）」”ー]*", text)


def drawable_language(language: str) -> str:
    """Return this language if the machine has a font file for it, and otherwise English."""
    sample = {"zh": "浸润", "ja": "深達度の"}.get(language, "")
    return language if not sample or any(all(map(f.has, sample)) for f in _installed()) else "en"


def _stretches(
    text: str, usual: Face, others: Callable[[], Sequence[Face]]
) -> list[tuple[Face, str]]:
    text = unicodedata.normalize("NFC", text)
    if text.isascii() or all(map(usual.has, text)):
        return [(usual, text)]
    rare = {character for character in text if not usual.has(character)}
    preferred = _PREFERRED.get(current_language(), ())

    def rank(face: Face) -> tuple[bool, int, bool]:
        """One font for all, where it can be, so that a name is not a patchwork."""
        return not face.path, -sum(map(face.has, rare)), not face.name.lower().startswith(preferred)

    with LOCK:
        faces = sorted(others(), key=rank)

    def set_in() -> Iterator[tuple[Face, str]]:
        for character in text:
            face = next((face for face in (usual, *faces) if face.has(character)), None)
            # Unshaped, right-to-left text would read backwards.
            if face and unicodedata.bidirectional(character) not in ("R", "AL"):
                yield face, character
            else:
                yield usual, f"[U+{ord(character):04X}]"

    groups = groupby(set_in(), lambda pair: pair[0])
    return [(face, "".join(piece for _, piece in group)) for face, group in groups]


def _in_helvetica(character: str) -> bool:
    # ReportLab takes the minus sign and the arrows from Symbol.
    return character in "−←→≥≤" or _encodes("cp1252", character)


def _encodes(codec: str, character: str) -> bool:
    return bool(character.encode(codec, "ignore"))


@cache
def _embedded(path: Path) -> Face:
    with LOCK:
        font = TTFont(f"idps-{path.stem}", path)
        pdfmetrics.registerFont(font)
    glyphs = font.face.charToGlyph
    # ReportLab maps glyphs back to text for 16-bit characters only.
    return Face(font.fontName, lambda c: ord(c) < 2**16 and bool(glyphs.get(ord(c))), path)


@cache
def _installed() -> tuple[Face, ...]:
    found = {
        name.lower(): Path(folder, name)
        for root in _FOLDERS
        for folder, _, names in sorted(os.walk(os.path.expanduser(root)))  # noqa: PTH111
        for name in names
    }
    faces = []
    for name in _FILES:
        with suppress(KeyError, TTFError, OSError):
            faces.append(_embedded(found[name]))
    return tuple(faces)


@cache
def _viewers_own() -> tuple[Face, ...]:
    def face(name: str, codec: str) -> Face:
        pdfmetrics.registerFont(UnicodeCIDFont(name))
        return Face(name, lambda character: _encodes(codec, character))

    return tuple(face(*pair) for pair in _VIEWERS_OWN.items())

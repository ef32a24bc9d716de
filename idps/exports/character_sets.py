"""Text in DICOM's character sets. What is copied from a source keeps its bytes.

An archive matches a patient on those bytes, whether or not they are in the set that the file
declares. Many Chinese and Japanese devices write GBK or Shift-JIS and declare none.
"""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydicom import Dataset

CharacterSet = tuple[str, ...]
"""The values of Specific Character Set. It is empty if the file declares none."""

UTF_8: CharacterSet = ("ISO_IR 192",)

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# No Latin word lacks ASCII letters: such a word is multi-byte text that was read as Latin-1.
_MISREAD = re.compile(r"\ufffd|(?<![A-Za-z\xa0-\xff])[\xa0-\xff]{2,}(?![A-Za-z\xa0-\xff])")
_GB2312_ESCAPE = "\x1b$)A"
_ASCII_FORMS = str.maketrans("“”’–−·µ²", '""\'--;u2')


@dataclass(frozen=True, repr=False)
class SourceText:
    """A text attribute of a DICOM file. `text` is None if its bytes cannot be decoded."""

    character_set: CharacterSet
    raw: bytes
    text: str | None

    @property
    def is_ascii(self) -> bool:
        """Whether it reads the same in every character set."""
        return self.raw.isascii() and b"\x1b" not in self.raw


def plain(text: str) -> str:
    """Spell out the characters that XML, DICOM or UTF-8 cannot hold."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def read_text(header: "Dataset", keyword: str) -> SourceText | None:
    """Read an attribute of a file's header. Its value must not have been accessed before."""
    from pydicom.charset import decode_bytes
    from pydicom.valuerep import TEXT_VR_DELIMS

    raw = header.get_item(keyword).value if keyword in header else None
    if not isinstance(raw, bytes) or not (raw := raw.rstrip(b" \0")):
        return None
    declared = header.get("SpecificCharacterSet") or ()
    character_set = (declared,) if isinstance(declared, str) else tuple(declared)
    codecs = _codecs(character_set)
    text = decode_bytes(raw, codecs, TEXT_VR_DELIMS)
    if "ISO 2022 IR 58" in character_set:
        text = text.replace(_GB2312_ESCAPE, "")  # pydicom leaves it in.
    misread = _MISREAD.search(text) or _UNPRINTABLE.search(text) or _is_beyond(text, codecs)
    return SourceText(character_set, raw, None if misread else text.strip())


def can_encode(text: str, character_set: CharacterSet) -> bool:
    """Whether pydicom writes this text correctly in that set. It may warn on the way."""
    from pydicom.charset import decode_bytes, encode_string
    from pydicom.valuerep import TEXT_VR_DELIMS

    if text.isascii():
        return True
    # pydicom would write GB 2312 without its escape sequence.
    codecs = _codecs(tuple(term for term in character_set if term != "ISO 2022 IR 58"))
    try:
        same = decode_bytes(encode_string(text, codecs), codecs, TEXT_VR_DELIMS) == text
    except UnicodeError:
        return False
    return same and not _is_beyond(text, codecs)


def encodable(text: str, character_set: CharacterSet) -> str:
    """Return the text, with ASCII punctuation and then with `[U+98DF]` if the set needs that."""
    simpler = text.translate(_ASCII_FORMS)
    for form in (text, simpler):
        if can_encode(form, character_set):
            return form
    return "".join(c if c.isascii() else f"[U+{ord(c):04X}]" for c in simpler)


def is_lossless(text: str, character_set: CharacterSet) -> bool:
    """Whether `encodable` keeps every letter of the text."""
    return can_encode(text.translate(_ASCII_FORMS), character_set)


def _codecs(character_set: CharacterSet) -> list[str]:
    from pydicom.charset import convert_encodings

    return convert_encodings(list(character_set))


def _is_beyond(text: str, codecs: list[str]) -> bool:
    """DICOM's default set is ASCII, but pydicom reads and writes it as Latin-1."""
    from pydicom.charset import default_encoding

    return codecs[0] == default_encoding and any("\x80" <= c <= "\xff" for c in text)

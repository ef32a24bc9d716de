"""File names that every system accepts."""

import re
import unicodedata

_MAX_BYTES = 60  # leaves most of Windows's 260 characters to the output folder
_UNSAFE = re.compile(r"[^\w\-]+")
_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def safe_stem(text: str) -> str:
    """Letters of any script, digits, "-" and "_". Of a long text the end is kept."""
    stem = _UNSAFE.sub("_", unicodedata.normalize("NFKC", text))
    stem = stem.encode()[-_MAX_BYTES:].decode(errors="ignore").strip("_-") or "unnamed"
    return f"{stem}_" if _DEVICE.fullmatch(stem) else stem


def file_name_key(name: str) -> str:
    """Return a key that is equal for names of the same file on Windows or macOS."""
    return unicodedata.normalize("NFKD", name.upper().casefold())


def printable(text: str) -> str:
    """Spell out the bytes of a file name that are not valid Unicode."""
    return text.encode(errors="backslashreplace").decode()

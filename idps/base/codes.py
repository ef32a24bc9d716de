"""Which ids must not be shown, and salted codes for them."""

import hmac
import re
import unicodedata
from base64 import b32encode

_WORD = re.compile(r"[a-z](?:[.・·] ?[a-z](?![a-z]))+|[a-z]+|[^\W\d_a-z]+")
_PLAIN = re.compile(
    "[a-z]|(case|lesion|patient|subject|sample|study|exam|image|frame|video|folder|test)s?"
    "|id|no|pt|img|data|train|val|simulated|normal|deep|shallow|me|nbi|ipcl|ep|lpm|mm|sm|esd|escc"
    "|(病例|症例|病变|病変|病灶|患者|病人|编号|番号|检查|検査|图像|图片|画像|视频|動画|ケース|[第例号])+"
)


def code_for(text: str, salt: str, prefix: str = "L") -> str:
    """Return a code of 60 bits that cannot be traced to the text without the salt."""
    return as_code(prefix, hmac.digest(salt.encode(), text.encode(errors="replace"), "sha256"))


def patient_code(patient: str, salt: str) -> str:
    """Return the code for a patient's id. Spacing is ignored; case and leading zeros count."""
    return code_for(" ".join(patient.split()), salt, "P")


def as_code(prefix: str, digest: bytes) -> str:
    return f"{prefix}-{b32encode(digest).decode()[:12]}"


def may_hold_name(text: str, path: str) -> bool:
    """Whether `text` repeats a word of `path` that could be a person's name.

    Digits, separators, single Latin letters and plain words such as "case" cannot be. Initials
    with dots, such as "Z.W.", can.
    """
    text, path = (unicodedata.normalize("NFKC", each).casefold() for each in (text, path))
    return any(word in text and not _PLAIN.fullmatch(word) for word in _WORD.findall(path))

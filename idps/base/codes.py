"""Salted codes for ids that must not be shown."""

import hmac
from base64 import b32encode


def code_for(text: str, salt: str, prefix: str = "L") -> str:
    """Return a code of 60 bits that cannot be traced to the text without the salt."""
    return as_code(prefix, hmac.digest(salt.encode(), text.encode(errors="replace"), "sha256"))


def patient_code(patient: str, salt: str) -> str:
    """Return the code for a patient's id. Spacing is ignored; case and leading zeros count."""
    return code_for(" ".join(patient.split()), salt, "P")


def as_code(prefix: str, digest: bytes) -> str:
    return f"{prefix}-{b32encode(digest).decode()[:12]}"

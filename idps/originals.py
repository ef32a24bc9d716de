"""The user's files as bytes, so that what is hashed is what is scored."""

import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from idps.errors import InputError
from idps.inputs import View, read_image

_READ_UNSEEN_BYTES = 32 * 2**20


def read_original(path: Path) -> bytes:
    """A picture file's content.

    Raises:
        InputError: With the cause, and never a path or file name.
    """
    try:
        if not path.is_file() or path.stat().st_size > _READ_UNSEEN_BYTES:
            read_image(path)  # Refuses a pipe, or a video of gigabytes, by its first bytes.
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror}") from error


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def picture_digest(view: View) -> str:
    """The same for the same pixels, whatever file they came in."""
    return content_hash(view.picture[::4, ::4].tobytes())


def read_again(path: Path, sha256: str) -> NDArray[np.uint8]:
    """The picture that was scored. Another one would sit wrongly under its overlays."""
    content = read_original(path)
    if content_hash(content) != sha256:
        raise InputError("the file has changed since it was scored")
    return read_image(content)

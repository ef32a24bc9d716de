"""Read and hash the user's files, so that the bytes that are hashed are those that are scored."""

import hashlib
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from idps.errors import InputError
from idps.inputs.field.detection import Field
from idps.inputs.field.view import View
from idps.inputs.images import read_image
from idps.inputs.recording import read_shot
from idps.inputs.zip_members import file_state, open_file, unreadable

_CHECK_FIRST_BYTES = 32 * 2**20


def read_original(path: Path) -> bytes:
    """Return an image file's content.

    Raises:
        InputError: With the cause, and never a path or file name.
    """
    try:
        with open_file(path) as file:
            if file.seek(0, os.SEEK_END) > _CHECK_FIRST_BYTES:
                read_image(path)  # Refuses a video of gigabytes by its first bytes.
            file.seek(0)
            return file.read()
    except OSError as error:
        raise unreadable(error) from error


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def view_digest(view: View) -> str:
    """Return a hash of the pixels, which does not depend on the file that held them."""
    return content_hash(view.image[::4, ::4].tobytes())


def field_digest(rgb: NDArray[np.uint8], field: Field) -> str:
    """Return such a hash for a frame that is rejected before its view is cut out."""
    left, top, right, bottom = field.box
    return content_hash(rgb[top:bottom:16, left:right:16].tobytes())


def file_hash(path: Path) -> str:
    """Return the `content_hash` of a file of any size. It is cached until the file changes.

    Raises:
        InputError: With the cause, and never a path or file name.
    """
    try:
        return _hash_of(path, file_state(path))
    except OSError as error:
        raise unreadable(error) from error


@dataclass(frozen=True, slots=True)
class Original:
    """Reads the scored image again, and fails if it changed, since its overlays would not fit.

    `place` is the frame's index and time, in a file of several.
    """

    file: str
    sha256: str
    place: tuple[int, float | None] | None = None

    def __call__(self) -> NDArray[np.uint8]:
        path = Path(self.file)
        if self.place:
            self._check(file_hash(path))
            return read_shot(path, *self.place)
        content = read_original(path)
        self._check(content_hash(content))
        return read_image(content)

    def _check(self, sha256: str) -> None:
        if sha256 != self.sha256:
            raise InputError("the file has changed since it was scored")


@lru_cache(maxsize=1024)
def _hash_of(path: Path, _state: tuple[int, ...]) -> str:
    with open_file(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]

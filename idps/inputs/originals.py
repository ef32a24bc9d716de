"""The user's files as bytes, so that what is hashed is what is scored."""

import hashlib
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
        raise _unreadable(error) from error


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def picture_digest(view: View) -> str:
    """The same for the same pixels, whatever file they came in."""
    return content_hash(view.picture[::4, ::4].tobytes())


def field_digest(rgb: NDArray[np.uint8], field: Field) -> str:
    """The same as `picture_digest` in purpose, for a frame whose view is never cut."""
    left, top, right, bottom = field.box
    return content_hash(rgb[top:bottom:16, left:right:16].tobytes())


def file_hash(path: Path) -> str:
    """The `content_hash` of a file of any size. It is read again only if it may have changed.

    Raises:
        InputError: With the cause, and never a path or file name.
    """
    try:
        state = path.stat()
        return _hash_of(path, state.st_size, state.st_mtime_ns, state.st_ctime_ns, state.st_ino)
    except OSError as error:
        raise _unreadable(error) from error


@dataclass(frozen=True, slots=True)
class Original:
    """Reads the picture that was scored. Another one would sit wrongly under its overlays.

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
def _hash_of(path: Path, *_state: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _unreadable(error: OSError) -> InputError:
    return InputError(f"the file cannot be read: {error.strerror}")

"""Open a file, or a member of a ZIP file. A member's path is `archive.zip/folder/name`."""

import errno
import io
import os
import re
import struct
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import lru_cache
from itertools import count
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO

from idps.errors import InputError

MAX_DEPTH = 100  # of folders

_SYSTEM_ENCODING = "oem" if sys.platform == "win32" else "utf-8"
_MAX_RATIO, _FREE_BYTES = 100, 64 * 10**6
_IN_MEMORY_BYTES = 32 * 2**20
_CHUNK_BYTES = 2**16
_ENCRYPTED, _UTF_8 = 0x1, 0x800  # flags of a ZIP member
_DAMAGED_ZIP = "the ZIP file is cut off or damaged; copy it again"


def open_file(path: Path) -> BinaryIO:
    """Open a file or a ZIP member for reading and seeking.

    Raises:
        InputError: With the cause, and never a path or file name.
    """
    try:
        if not path.is_file():
            if archive := _archive_of(path):
                return _open_member(archive, path.relative_to(archive).parts)
            if path.exists():  # Opening a pipe would block.
                raise InputError("this is a folder or a device, not an image")
        return path.open("rb")
    except OSError as error:
        raise unreadable(error) from error


def files_below(top: Path) -> Iterator[Path]:
    """Yield the files on disk in a folder and its sub-folders, down to `MAX_DEPTH`."""
    for at, folders, names in os.walk(top):
        if len(Path(at).parts) - len(top.parts) >= MAX_DEPTH:
            folders.clear()
        yield from (Path(at, name) for name in names)


def exists(path: Path) -> bool:
    """Whether there is a file, a link or a ZIP member at this path."""
    try:
        archive = None if os.path.lexists(path) else _archive_of(path)
        if archive:
            return path.relative_to(archive).parts in zip_members(archive)
    except (OSError, InputError):
        return False
    return os.path.lexists(path)


def file_state(path: Path) -> tuple[int, ...]:
    """Return numbers that change whenever the file does."""
    state = (path if path.is_file() else _archive_of(path) or path).stat()
    return state.st_size, state.st_mtime_ns, state.st_ctime_ns, state.st_ino


def unreadable(error: OSError) -> InputError:
    """Keep only the system's reason, since the error's own text holds the path."""
    return InputError(f"the file cannot be read: {error.strerror}")


def zip_members(archive: Path) -> Mapping[tuple[str, ...], zipfile.ZipInfo]:
    """Return the files in a ZIP file, by their paths within it.

    Raises:
        InputError: It is damaged, or expands beyond the limit.
    """
    return _zip_members(archive, file_state(archive))


def safe_parts(name: str) -> tuple[str, ...]:
    """Split a path from an archive or a DICOMDIR, so that it cannot lead out of its folder."""
    parts = re.sub(r"[\\:\0]", "_", name).split("/")
    return tuple(part for part in parts if part not in ("", ".", ".."))


def check_expansion(compressed: int, expanded: int) -> None:
    if expanded > _FREE_BYTES + _MAX_RATIO * compressed:
        raise InputError(
            f"the file expands to over {_MAX_RATIO} times its size, which is the limit"
        )


class RandomAccess(io.RawIOBase):
    """The base of a seekable file whose subclass defines `length` and `read_at`."""

    name, _position = "", 0  # pydicom asks every buffered file for its name

    def length(self) -> int:
        raise NotImplementedError

    def read_at(self, position: int, most: int) -> bytes:
        raise NotImplementedError

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        start = self.length() if whence == os.SEEK_END else (0, self._position)[whence]
        self._position = max(0, start + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self.read_at(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class Decompressed(RandomAccess):
    """Compressed data as a seekable file. It is expanded once, and only as far as it is read.

    Args:
        read: Returns up to so many further bytes, and none at the end.
        length: The number of bytes, if it is known.
    """

    def __init__(self, read: Callable[[int], bytes], length: int | None = None) -> None:
        self.resources = ExitStack()
        self._copy = self.resources.enter_context(SpooledTemporaryFile(_IN_MEMORY_BYTES))  # noqa: SIM115
        self._read, self._length, self._expanded = read, length, 0

    def length(self) -> int:
        if self._length is None:
            self._expand(sys.maxsize)
        return self._expanded if self._length is None else self._length

    def read_at(self, position: int, most: int) -> bytes:
        self._expand(position + most)
        self._copy.seek(min(position, self._expanded))
        return self._copy.read(most)

    def close(self) -> None:
        self.resources.close()
        super().close()

    def _expand(self, end: int) -> None:
        self._copy.seek(self._expanded)
        while self._expanded < end and (chunk := self._read(_CHUNK_BYTES)):
            self._expanded += self._copy.write(chunk)


def _archive_of(path: Path) -> Path | None:
    return next((parent for parent in path.parents if parent.is_file()), None)


@lru_cache(maxsize=8)
def _zip_members(archive: Path, state: tuple[int, ...]) -> dict[tuple[str, ...], zipfile.ZipInfo]:
    try:
        with zipfile.ZipFile(archive) as opened:
            listed = opened.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(_DAMAGED_ZIP) from error
    check_expansion(state[0], sum(member.file_size for member in listed))
    members: dict[tuple[str, ...], zipfile.ZipInfo] = {}
    repeats = count(2)
    for member in listed:
        name = _member_name(member)
        if name.endswith("/") and not member.file_size:
            continue
        parts = safe_parts(name) or ("unnamed",)
        while parts in members:  # A ZIP file may hold one name twice.
            parts = (*parts[:-1], f"({next(repeats)}) {parts[-1]}")
        members[parts] = member
    return members


def _member_name(member: zipfile.ZipInfo) -> str:
    """Decode the name as this system's own unzip does, if the file does not declare UTF-8."""
    name, lone_byte = member.orig_filename, r"[\udc80-\udcff]"
    if not member.flag_bits & _UTF_8:
        name = name.encode("cp437").decode(_SYSTEM_ENCODING, "surrogateescape")
        if len(name) == len(member.orig_filename):  # A Western code page decodes every byte.
            lone_byte = r"[^\0-\x7f]"
    # After a byte that stands alone, a backslash may be half of a GBK or Shift-JIS character.
    return re.sub(rf"(?<!{lone_byte})\\", "/", name)


def _open_member(archive: Path, parts: tuple[str, ...]) -> BinaryIO:
    """`ZipFile` would parse the whole directory again for each member."""
    member = zip_members(archive).get(parts)
    if member is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    if member.flag_bits & _ENCRYPTED:
        raise InputError("the ZIP file has a password; unpack it first")
    # Python does not bound the memory that the other methods take.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("this kind of ZIP compression is not supported; unpack the file first")
    with ExitStack() as stack:
        file = stack.enter_context(archive.open("rb"))
        file.seek(max(member.header_offset, 0))
        head = file.read(30)
        if len(head) < 30 or not head.startswith(b"PK\x03\x04"):
            raise InputError(_DAMAGED_ZIP)
        file.seek(sum(struct.unpack_from("<HH", head, 26)), os.SEEK_CUR)  # its name and extras
        content = zipfile.ZipExtFile(file, "r", member)

        def read(most: int) -> bytes:
            try:
                return content.read(most)
            except (zipfile.BadZipFile, zlib.error, EOFError):
                raise InputError(_DAMAGED_ZIP) from None

        stream = Decompressed(read, member.file_size)
        stream.resources.push(stack.pop_all())
        return io.BufferedReader(stream)

"""DICOM's compressed pixel data, read in place. pydicom would load a whole video to join it."""

import io
import os
import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, BinaryIO, NamedTuple

_ITEM, _END = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
_FRAME_STARTS = (b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\x00\x00\x00\x0cjP  ")


class Fragment(NamedTuple):
    """Where a piece of pixel data lies. Of one that is not `whole`, `length` bytes are left."""

    start: int
    length: int
    opens_frame: bool
    whole: bool


def find_fragments(stream: BinaryIO, start: int) -> Iterator[Fragment]:
    """The fragments that follow the offset table at `start`, which writers often leave empty."""
    size, position = stream.seek(0, os.SEEK_END), start
    while True:
        stream.seek(position)
        head = stream.read(16)
        if head.startswith(_END) or not head:
            return
        if len(head) < 8 or not head.startswith(_ITEM):
            yield Fragment(position, 0, True, False)
            return
        (length,) = struct.unpack_from("<I", head, 4)
        left = size - position - 8
        if position > start:
            opens_frame = head.startswith(_FRAME_STARTS, 8)
            yield Fragment(position + 8, min(length, left), opens_frame, length <= left)
        position += 8 + length


def group_frames(fragments: Iterable[Fragment]) -> Iterator[list[Fragment]]:
    """Each JPEG frame's fragments. Its opening marker cannot occur within compressed data."""
    frame: list[Fragment] = []
    for fragment in fragments:
        if frame and fragment.opens_frame:
            yield frame
            frame = []
        frame.append(fragment)
    if frame:
        yield frame


class Joined(io.RawIOBase):
    """Fragments as one seekable file."""

    def __init__(self, stream: BinaryIO, fragments: Iterable[Fragment]) -> None:
        self._stream = stream
        self._fragments = list(fragments)
        self._ends = list(accumulate(fragment.length for fragment in self._fragments))
        self._position = 0
        self.size = self._ends[-1] if self._ends else 0
        self.whole = all(fragment.whole for fragment in self._fragments)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        number = bisect_right(self._ends, self._position)
        if number == len(self._ends):
            return 0
        fragment, left = self._fragments[number], self._ends[number] - self._position
        self._stream.seek(fragment.start + fragment.length - left)
        data = self._stream.read(min(left, len(buffer)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

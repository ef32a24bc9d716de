"""DICOM's compressed pixel data, read in place. pydicom would load a whole video to join it."""

import os
import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import BinaryIO, NamedTuple

from idps.inputs.zip_members import RandomAccess

_ITEM, _END = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
_FRAME_STARTS = (b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\x00\x00\x00\x0cjP  ")


class Fragment(NamedTuple):
    """Where a piece of pixel data lies. Of one that is not `whole`, `length` bytes are left."""

    start: int
    length: int
    opens_frame: bool
    whole: bool


def find_fragments(stream: BinaryIO, start: int) -> Iterator[Fragment]:
    """Yield the fragments after the offset table at `start`, which writers often leave empty."""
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


def find_frames(stream: BinaryIO, start: int, *, is_rle: bool) -> Iterator[list[Fragment]]:
    """Yield each frame's fragments. A JPEG's opening marker cannot occur within its data."""
    frame: list[Fragment] = []
    for fragment in find_fragments(stream, start):
        if frame and (is_rle or fragment.opens_frame):
            yield frame
            frame = []
        frame.append(fragment)
    if frame:
        yield frame


class Joined(RandomAccess):
    """Fragments as one seekable file."""

    def __init__(self, stream: BinaryIO, fragments: Iterable[Fragment]) -> None:
        self._stream = stream
        self._fragments = list(fragments)
        self._ends = list(accumulate(fragment.length for fragment in self._fragments))
        self.whole = all(fragment.whole for fragment in self._fragments)

    def length(self) -> int:
        return self._ends[-1] if self._ends else 0

    def read_at(self, position: int, most: int) -> bytes:
        number = bisect_right(self._ends, position)
        if number == len(self._ends):
            return b""
        fragment, left = self._fragments[number], self._ends[number] - position
        self._stream.seek(fragment.start + fragment.length - left)
        return self._stream.read(min(left, most))

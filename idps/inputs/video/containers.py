"""Whether a video file is as long as it says. FFmpeg takes a file's end for the video's."""

import os
import struct
from typing import BinaryIO

from idps.inputs.signatures import HEAD_BYTES, is_movie, transport_unit

_MATROSKA, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"


def is_cut_off(stream: BinaryIO) -> bool:
    """Judge MP4, AVI, Matroska and transport streams by their framing, and rewind."""
    size = stream.seek(0, os.SEEK_END)
    head = _read(stream, 0, HEAD_BYTES)
    try:
        if is_movie(head):
            return _boxes_end(stream, size) > size
        if head[8:12] == b"AVI ":
            return _chunks_end(stream) > size + 1
        if head.startswith(_MATROSKA):
            return _segment_end(head) > size
        if unit := transport_unit(head):
            return size % unit > 0 or _read(stream, size - 188, 1) != b"G"
        return False
    finally:
        stream.seek(0)


def _read(stream: BinaryIO, position: int, count: int) -> bytes:
    stream.seek(position)
    return stream.read(count)


def _boxes_end(stream: BinaryIO, size: int) -> int:
    position = 0
    while position + 8 <= size:
        length, name, long = struct.unpack(">I4sQ", _read(stream, position, 16).ljust(16, b"\xff"))
        length = long if length == 1 else length
        trailer = position + length > size and name not in (b"mdat", b"moov", b"moof")
        if length < 8 or trailer:  # 0 stands for the rest of the file
            break
        position += length
    return position


def _chunks_end(stream: BinaryIO) -> int:
    position = 0
    while (head := _read(stream, position, 8)).startswith(b"RIFF"):
        length = int.from_bytes(head[4:], "little")
        if length == 0xFFFFFFFF:  # written to a pipe, so never filled in
            break
        position += 8 + length + length % 2
    return position


def _segment_end(head: bytes) -> int:
    start = head.find(_SEGMENT) + len(_SEGMENT)
    if not len(_SEGMENT) <= start < len(head):
        return 0
    width = 9 - head[start].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[start : start + width]) & unknown
    return 0 if length == unknown else start + width + length

"""What FFmpeg does not tell of a container: whether it is cut off, split or joined."""

import os
import struct
from collections import deque
from collections.abc import Iterator
from typing import BinaryIO

import av

from idps.inputs.formats import HEAD_BYTES, is_movie, transport_unit

_MATROSKA, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_LONGEST_GAP_S = 10
_ROUND_A_JOIN = 2  # packets


def from_key_frame(packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    """Drop what precedes the first key frame, and the packets that depend on that."""
    skipped, start = False, None
    for packet in packets:
        if packet.is_keyframe:
            start = packet.pts if skipped else None
            yield packet
            break
        skipped = True
    for packet in packets:
        if start is None or packet.pts is None or packet.pts >= start:
            start = None
            yield packet


def on_one_clock(packets: Iterator[av.Packet], step: int) -> Iterator[av.Packet]:
    """Where the timestamps jump, continue `step` ticks later.

    A join also breaks the packets' count, which FFmpeg takes for a loss just before it. So a
    packet that it calls corrupt waits until it is known whether a jump follows.
    """
    shift, last = 0, None
    waiting: deque[av.Packet] = deque()
    for packet in packets:
        waiting.append(packet)
        if packet.dts is not None:
            gap = 0 if last is None else packet.dts + shift - last
            if not 0 <= gap * packet.time_base <= _LONGEST_GAP_S:
                shift += step - gap
                if gap < 0:  # a jump forwards may be a real loss
                    for suspect in waiting:
                        suspect.is_corrupt = False
            last = packet.dts = packet.dts + shift
            packet.pts = None if packet.pts is None else packet.pts + shift
        while waiting and (not waiting[0].is_corrupt or len(waiting) > _ROUND_A_JOIN):
            yield waiting.popleft()
    yield from waiting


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

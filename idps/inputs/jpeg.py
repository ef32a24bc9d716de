"""Decode JPEG with libjpeg-turbo, and fail on its warnings about missing or surplus data.

Pillow drops those warnings, and paints what a file lacks in grey.
"""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image

from idps.errors import InputError

_START, _END = b"\xff\xd8", b"\xff\xd9"
_SCAN, _PROGRESSIVE, _SEQUENTIAL, _JFIF, _ADOBE = 0xDA, 0xC2, (0xC0, 0xC1), 0xE0, 0xEE
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_FURTHER_IMAGE = re.compile(rb"\xff\xd8\xff[\xc0\xc4\xdb\xe0-\xef\xfe]")
_DAMAGED = "the JPEG is cut off or damaged; copy or export it again"


class _Segment(NamedTuple):
    """A marker's code, and the positions of the marker, its trailing data and the next marker."""

    code: int
    start: int
    data: int
    end: int


def decode_jpeg(data: bytes, mode: str) -> NDArray[np.uint8]:
    """Decode the first image in `data`, whose Pillow mode is `mode`, as RGB or grey.

    Raises:
        InputError: It is cut off or damaged.
    """
    segments = list(_segments(data))
    if any(segment.code == _PROGRESSIVE for segment in segments):
        _check_scans(data, segments, Image.getmodebands(mode))
    for attempt in _with_less_padding(data, segments):
        with suppress(ValueError):
            pixels = simplejpeg.decode_jpeg(attempt, {"L": "GRAY"}.get(mode, mode), strict=True)
            if mode == "CMYK":  # Adobe stores the inks inverted.
                return np.asarray(
                    Image.frombytes(mode, pixels.shape[1::-1], ~pixels).convert("RGB")
                )
            return pixels[..., 0] if mode == "L" else pixels
    if _has_unusual_sampling(data):
        with Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
            return np.asarray(image.convert("RGB"))
    raise InputError(_DAMAGED)


def end_of_jpeg(data: bytes) -> int:
    """Return the position of the first image's end marker, or the length if it has none."""
    return max((segment.end for segment in _segments(data)), default=2)


def has_further_image(data: bytes, size: tuple[int, int]) -> bool:
    """Whether another JPEG follows the first. One of at most half its `size` is a preview."""
    for found in _FURTHER_IMAGE.finditer(data, end_of_jpeg(data)):
        with suppress(ValueError, KeyError):  # The bytes may only look like a JPEG's start.
            height, width, *_ = simplejpeg.decode_jpeg_header(
                memoryview(data)[found.start() :], strict=False
            )
            if max(height, width) > max(size) / 2:
                return True
    return False


def _segments(data: bytes) -> Iterator[_Segment]:
    """Step over each segment, since one may hold a thumbnail with markers of its own."""
    marker = _MARKER.search(data, 2)
    while marker and marker[0] != _END:
        start = marker.start()
        after = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        marker = _MARKER.search(data, after)
        yield _Segment(data[start + 1], start, after, marker.start() if marker else len(data))


def _with_less_padding(data: bytes, segments: list[_Segment]) -> Iterator[bytes]:
    """Yield the file, and then copies without the harmless faults that libjpeg also warns of.

    Padding is a run of one byte after the last scan. The scan's own last bytes may have that
    value too. A file that was cut off and then padded lacks data in every copy.
    """
    yield data
    sequential = any(segment.code in _SEQUENTIAL for segment in segments)
    for kept in range(3):
        parts = [_START]
        for code, start, after, end in segments:
            header, scan = data[start:after], data[after:end].rstrip(b"\xff")
            if code == _SCAN:
                header = header[:-3] + b"\x00\x3f\x00" if sequential else header
                is_last = start == segments[-1].start
                parts += [header, scan[: len(scan.rstrip(scan[-1:])) + kept] if is_last else scan]
            elif code == _JFIF and header[4:9] == b"JFIF\0":
                parts += [header[:9], b"\x01", header[10:]]  # the only known version
            elif code < _JFIF or code == _ADOBE:
                parts.append(header)
        yield b"".join([*parts, _END])


def _check_scans(data: bytes, segments: list[_Segment], channels: int) -> None:
    """libjpeg does not warn when a progressive file lacks whole scans."""
    finished: set[tuple[int, int]] = set()
    for code, start, after, _ in segments:
        header = data[start + 5 : after]
        if code == _SCAN and len(header) >= 5 and header[-1] & 0x0F == 0:
            band = range(header[-3], header[-2] + 1)
            finished.update((channel, k) for channel in header[:-3:2] for k in band)
    if len(finished) < 64 * channels:
        raise InputError(_DAMAGED)


def _has_unusual_sampling(data: bytes) -> bool:
    """Whether its chroma sampling is legal but has no name, which simplejpeg refuses."""
    try:
        simplejpeg.decode_jpeg_header(data)
    except ValueError as error:
        return "subsampling" in str(error)
    return False

"""Open DICOM without loading its pixels. No tag's value is ever put into an error."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import BinaryIO

from pydicom import Dataset, dcmread, uid

from idps.errors import InputError
from idps.inputs.dicom.silencing import quietly

DAMAGED = "the DICOM file is cut off or damaged; copy or export it again"

_PIXEL_DATA = (b"\xe0\x7f\x10\x00", b"\x7f\xe0\x00\x10")
_LARGEST_TAG = 2**20  # a palette fits; an embedded document is left on disk
# Waveforms and sound; presentation states; reports and key-object notes; PDF and other documents.
_DOCUMENTS = tuple(f"1.2.840.10008.5.1.4.1.1.{family}." for family in (9, 11, 88, 104))


@contextmanager
def reading_dicom() -> Iterator[None]:
    """Silence pydicom, and replace its errors, which quote values, with one that does not."""
    try:
        with quietly():
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Its parsers and plugins raise a dozen types on damaged files.
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"the file cannot be read: {error.strerror}") from None
        raise InputError(DAMAGED) from None


@dataclass(frozen=True, repr=False)
class Dicom:
    """A file's tags, and where its pixel data lies. Read `tags` only within `reading_dicom`.

    Attributes:
        start: Where the pixel data starts in `stream`, or None if there is none.
        pixel_vr: "OB" or "OW", which decides the order of bytes in a big-endian file.
        frames: How many frames it declares.
    """

    tags: Dataset
    syntax: uid.UID
    stream: BinaryIO
    start: int | None
    pixel_vr: str
    frames: int

    @property
    def holds_video(self) -> bool:
        """Whether the pixel data is one MPEG-2, H.264 or HEVC stream."""
        return self.syntax in uid.MPEGTransferSyntaxes

    @property
    def lacks_its_pixels(self) -> bool:
        """Whether it ends before its picture, so that any of its tags may be missing or cut."""
        if self.start is not None:
            return False
        with reading_dicom():
            kind = uid.UID(self.tags.get("SOPClassUID") or "").name
            return "Rows" in self.tags or "Storage" not in kind or "Image Storage" in kind

    @property
    def is_document(self) -> bool:
        """Whether every sign says that it never held a picture. Raw data may hide one."""
        with reading_dicom():
            kind = self.tags.get("SOPClassUID") or ""
            stored_as = getattr(self.tags, "file_meta", {}).get("MediaStorageSOPClassUID") or kind
            pictured = self.start is not None or "Rows" in self.tags
            return not pictured and all(str(k).startswith(_DOCUMENTS) for k in (kind, stored_as))

    def frame_step(self) -> float | None:
        """Seconds from frame to frame, if the file says."""
        with reading_dicom():
            if milliseconds := positive_numbers(self.tags, "FrameTime"):
                return milliseconds[0] / 1000
            for keyword in ("CineRate", "RecommendedDisplayFrameRate"):
                if rate := positive_numbers(self.tags, keyword):
                    return 1 / rate[0]
        return None

    def times(self) -> Iterator[float] | None:
        """Each frame's time in seconds, or None if the frames are separate stills."""
        with reading_dicom():
            steps = positive_numbers(self.tags, "FrameTimeVector")  # the first, 0, drops out
        if steps and len(steps) >= self.frames - 1:
            return (total / 1000 for total in accumulate(steps[1 - self.frames :], initial=0))
        step = self.frame_step()
        return None if step is None else (index * step for index in range(self.frames))


def open_dicom(source: BinaryIO | Dataset) -> Dicom:
    """Read the tags of an open file, which must stay open, or wrap a dataset, which is not changed.

    Raises:
        InputError: It is damaged.
    """
    with reading_dicom():
        if isinstance(source, Dataset):
            return _in_memory(source)
        source.seek(0)
        tags = dcmread(source, defer_size=_LARGEST_TAG, stop_before_pixels=True, force=True)
        syntax = _syntax(tags)
        if syntax == uid.DeflatedExplicitVRLittleEndian:
            source.seek(0)
            return _in_memory(dcmread(source, force=True))
        position = source.tell()
        head = source.read(12)
        explicit = head[4:6] in (b"OB", b"OW", b"UN")
        start = position + (12 if explicit else 8)
        found = head.startswith(_PIXEL_DATA) and start < source.seek(0, os.SEEK_END)
        pixel_vr = "OB" if head[4:6] == b"OB" else "OW"
        return Dicom(tags, syntax, source, start if found else None, pixel_vr, _frames(tags))


def positive_numbers(tags: Dataset, keyword: str) -> list[float]:
    """An optional tag's values above 0. None of these tags is worth failing a file for."""
    try:
        element = tags[keyword]
        numbers = [float(value) for value in (element.value if element.VM > 1 else [element.value])]
    except (KeyError, TypeError, ValueError):
        return []
    return [number for number in numbers if 0 < number < math.inf]


def _in_memory(tags: Dataset) -> Dicom:
    pixels = tags.get("PixelData")
    if not pixels:
        return Dicom(tags, _syntax(tags), io.BytesIO(), None, "OB", _frames(tags))
    stream = pixels if hasattr(pixels, "read") else io.BytesIO(pixels)
    return Dicom(tags, _syntax(tags), stream, 0, tags["PixelData"].VR, _frames(tags))


def _syntax(tags: Dataset) -> uid.UID:
    named = getattr(tags, "file_meta", {}).get("TransferSyntaxUID")
    return uid.UID(named or uid.ImplicitVRLittleEndian)


def _frames(tags: Dataset) -> int:
    return int(max(positive_numbers(tags, "NumberOfFrames"), default=1))

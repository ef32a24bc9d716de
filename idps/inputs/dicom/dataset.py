"""Open DICOM without loading its pixels. No tag's value is ever put into an error."""

import io
import math
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import BinaryIO

from idps.base import hidden_modules
from idps.errors import InputError
from idps.inputs.dicom.fragments import find_fragments, find_frames
from idps.inputs.dicom.silencing import without_pydicom_warnings
from idps.inputs.raster import JOINED, pixel_aspect
from idps.inputs.zip_members import Decompressed, check_expansion, safe_parts, unreadable

# pydicom imports requests if it can, to download its examples, and that import opens a socket.
with hidden_modules(*{"requests"} - sys.modules.keys()):
    from pydicom import Dataset, FileMetaDataset, dcmread, uid
    from pydicom.filereader import read_dataset, read_preamble

DAMAGED = "the DICOM file is cut off or damaged; copy or export it again"

_PIXEL_DATA = (b"\xe0\x7f\x10\x00", b"\x7f\xe0\x00\x10")
_LARGEST_TAG = 2**20  # a palette fits; an embedded document is left on disk
# Waveforms and sound; presentation states; reports and key-object notes; PDF and other documents.
_DOCUMENTS = tuple(f"1.2.840.10008.5.1.4.1.1.{family}." for family in (9, 11, 88, 104))
_DOCUMENT_RECORDS = ("SR DOCUMENT", "KEY OBJECT DOC", "PRESENTATION", "WAVEFORM", "ENCAP DOC")
_SPACINGS = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
_PART_OF_A_FRAME = 0.1  # fewer surplus bytes are padding


@contextmanager
def reading_dicom() -> Iterator[None]:
    """Silence pydicom, and replace its errors, which quote values, with one that does not."""
    try:
        with without_pydicom_warnings():
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Its parsers and plugins raise a dozen types on damaged files.
        if isinstance(error, OSError) and error.strerror:
            raise unreadable(error) from None
        raise InputError(DAMAGED) from None


@dataclass(frozen=True, repr=False)
class Dicom:
    """A file's tags, and where its pixel data lies. Read `tags` only within `reading_dicom`.

    Attributes:
        start: Where the pixel data starts in `stream`, or None if there is none.
        pixel_vr: "OB" or "OW", which decides the order of bytes in a big-endian file.
        frames: How many frames it declares or, if that is more, holds.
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
        """Whether it ends before its pixels, so that any of its tags may be missing or cut."""
        if self.start is not None:
            return False
        with reading_dicom():
            kind = uid.UID(self.tags.get("SOPClassUID") or "").name
            return "Rows" in self.tags or "Storage" not in kind or "Image Storage" in kind

    @property
    def is_document(self) -> bool:
        """Whether its class and its tags both say that it has no image. Raw data may hold one."""
        with reading_dicom():
            kind = self.tags.get("SOPClassUID") or ""
            stored_as = getattr(self.tags, "file_meta", {}).get("MediaStorageSOPClassUID") or kind
            has_image = self.start is not None or "Rows" in self.tags
            return not has_image and all(str(k).startswith(_DOCUMENTS) for k in (kind, stored_as))

    def pixel_spacing(self, keyword: str = "PixelSpacing") -> list[float]:
        """Return a pixel's height and width, or an empty list if the tag does not give both."""
        with reading_dicom():
            shared = self.tags.get("SharedFunctionalGroupsSequence") or [Dataset()]
            for tags in (self.tags, *shared[0].get("PixelMeasuresSequence", ())):
                if len(sides := positive_numbers(tags, keyword)) == 2:
                    return sides
        return []

    def pixel_aspect(self) -> float:
        """Return a pixel's width over its height. A square spacing may be a placeholder."""
        stated = filter(None, map(self.pixel_spacing, (*_SPACINGS, "PixelAspectRatio")))
        aspects = (pixel_aspect(width, height) for height, width in stated)
        return next((aspect for aspect in aspects if aspect != 1), 1.0)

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
            if _declared_frames(self.tags) == 1 < self.frames:
                return None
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
        tags, stream = _read_tags(source)
        head = stream.read(12)
        explicit = head[4:6] in (b"OB", b"OW", b"UN")
        start = stream.seek(stream.tell() - len(head) + (12 if explicit else 8))
        if not (head.startswith(_PIXEL_DATA) and stream.read(1)):
            return Dicom(tags, _syntax(tags), stream, None, "OB", _declared_frames(tags))
        order = "little" if head.startswith(_PIXEL_DATA[0]) else "big"
        length = int.from_bytes(head[8:] if explicit else head[4:8], order)  # type: ignore[arg-type]
        _check_not_joined(stream, _syntax(tags), start, length)
        pixel_vr = "OB" if head[4:6] == b"OB" else "OW"
        frames = _count_frames(tags, stream, start, length)
        return Dicom(tags, _syntax(tags), stream, start, pixel_vr, frames)


def listed_images(dicomdir: BinaryIO) -> list[tuple[str, ...]]:
    """Return the paths of the images that a DICOMDIR lists, relative to its own folder."""
    with reading_dicom():
        return [
            parts
            for record in _read_tags(dicomdir)[0].DirectoryRecordSequence
            if (name := record.get("ReferencedFileID"))
            and record.get("DirectoryRecordType") not in _DOCUMENT_RECORDS
            and record.get("RecordInUseFlag") != 0
            and (parts := safe_parts(name if isinstance(name, str) else "/".join(name)))
        ]


def positive_numbers(tags: Dataset, keyword: str) -> list[float]:
    """An optional tag's values above 0. None of these tags is worth failing a file for."""
    try:
        element = tags[keyword]
        numbers = [float(value) for value in (element.value if element.VM > 1 else [element.value])]
    except (KeyError, TypeError, ValueError):
        return []
    return [number for number in numbers if 0 < number < math.inf]


def _read_tags(source: BinaryIO) -> tuple[Dataset, BinaryIO]:
    """Read up to the pixel data. `dcmread` would first expand a deflated file whole."""
    size = source.seek(0, io.SEEK_END)
    source.seek(0)
    read_preamble(source, force=True)
    meta = read_dataset(source, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
        source.seek(0)
        return dcmread(source, defer_size=_LARGEST_TAG, stop_before_pixels=True, force=True), source
    inflater, total = zlib.decompressobj(-zlib.MAX_WBITS), 0

    def inflate(most: int) -> bytes:
        nonlocal total
        while not inflater.eof:
            packed = inflater.unconsumed_tail or source.read(most)
            data = inflater.decompress(packed, most)
            if data or not packed:
                total += len(data)
                check_expansion(size, total)
                return data
        return b""

    stream = io.BufferedReader(Decompressed(inflate))
    tags = read_dataset(
        stream, False, True, stop_when=lambda tag, *_: tag == "PixelData", defer_size=_LARGEST_TAG
    )
    tags.file_meta = FileMetaDataset(meta)
    return tags, stream


def _check_not_joined(stream: BinaryIO, syntax: uid.UID, start: int, length: int) -> None:
    """Refuse a file that goes on with another. A deflated one would have to be expanded first."""
    if syntax == uid.DeflatedExplicitVRLittleEndian or syntax in uid.MPEGTransferSyntaxes:
        return
    end = start + length
    if length == 0xFFFFFFFF:
        end = max((part.start + part.length for part in find_fragments(stream, start)), default=0)
    stream.seek(end)
    if b"DICM\x02\0" in stream.read(1024):
        raise InputError(JOINED)


def _in_memory(tags: Dataset) -> Dicom:
    pixels = tags.get("PixelData")
    if not pixels:
        return Dicom(tags, _syntax(tags), io.BytesIO(), None, "OB", _declared_frames(tags))
    stream = pixels if hasattr(pixels, "read") else io.BytesIO(pixels)
    frames = _count_frames(tags, stream, 0, stream.seek(0, io.SEEK_END))
    return Dicom(tags, _syntax(tags), stream, 0, tags["PixelData"].VR, frames)


def _syntax(tags: Dataset) -> uid.UID:
    named = getattr(tags, "file_meta", {}).get("TransferSyntaxUID")
    return uid.UID(named or uid.ImplicitVRLittleEndian)


def _count_frames(tags: Dataset, stream: BinaryIO, start: int, length: int) -> int:
    """Count a part of a frame too, so that reading it fails."""
    syntax, held = _syntax(tags), 0
    if syntax in uid.UncompressedTransferSyntaxes:
        sizes = ("Rows", "Columns", "SamplesPerPixel", "BitsAllocated")
        frame_bytes = math.prod(sum(positive_numbers(tags, size)) for size in sizes) / 8
        if str(tags.get("PhotometricInterpretation")).endswith("422"):
            frame_bytes *= 2 / 3
        if frame_bytes and length != 0xFFFFFFFF:
            held = math.ceil((length - 1) / frame_bytes - _PART_OF_A_FRAME)
    elif syntax not in uid.MPEGTransferSyntaxes:
        frames = find_frames(stream, start, is_rle=syntax == uid.RLELossless)
        held = sum(frame[0].length > 0 for frame in frames)
    return max(held, _declared_frames(tags))


def _declared_frames(tags: Dataset) -> int:
    return int(max(positive_numbers(tags, "NumberOfFrames"), default=1))

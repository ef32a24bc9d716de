"""Decode a still by its content, and turn every failure into an `InputError`."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, TypeGuard

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from idps.errors import InputError
from idps.inputs.formats import HEAD_BYTES, is_archive, is_zip, sniff
from idps.inputs.joined import is_joined
from idps.inputs.jpeg import decode_jpeg
from idps.inputs.raster import JOINED, MAX_PIXELS, TOO_LARGE, check_size, pixel_aspect
from idps.inputs.zip_members import open_file, unreadable

if TYPE_CHECKING:
    from pydicom import Dataset


type ImageSource = bytes | str | os.PathLike[str] | Image.Image | np.ndarray | Dataset

DAMAGED = "the image is cut off or damaged; copy or export it again"

_MAX_BYTES = 8 * MAX_PIXELS + 2**24  # uncompressed 16-bit RGBA, and its tags
# Pillow's raster formats, the commonest first. It would run another program for EPS.
_FORMATS = (
    *("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000", "PSD", "QOI", "DIB"),
    *("PCX", "DCX", "SGI", "SUN", "DDS", "ICO", "ICNS", "FITS", "PIXAR", "XPM", "IM", "PCD", "TGA"),
)
# Their decoders take zeros for data. A whole file ends in these bytes, or at least not in zeros.
_ENDINGS: dict[str, bytes | tuple[()]] = {
    "PNG": b"IEND\xaeB`\x82",
    "GIF": b";",
    "JPEG2000": b"\xff\xd9",
    "WEBP": (),
    "AVIF": (),
}
_PREVIEW_OR_MASK = 0b101  # of TIFF's NewSubfileType


class Still(NamedTuple):
    """An upright image as it was decoded.

    Attributes:
        pixels: An array where Pillow was not the decoder, or lacks the bit depth.
        aspect: A pixel's width over its height.
        is_jpeg: Whether it was compressed as JPEG.
        row_order: If it was stored uncompressed, 1 from the top down or -1 from the bottom up.
    """

    pixels: Image.Image | NDArray[Any]
    aspect: float = 1.0
    is_jpeg: bool = False
    row_order: int | None = None


def is_dataset(source: object) -> "TypeGuard[Dataset]":
    """Whether it is a pydicom dataset, without importing pydicom."""
    return isinstance(source, getattr(sys.modules.get("pydicom"), "Dataset", ()))


def decode(source: ImageSource) -> Still:
    """Decode a source that holds one image."""
    if isinstance(source, np.ndarray):
        return Still(source)
    if is_dataset(source):
        return _decode_dicom(source)
    if not isinstance(source, bytes | str | os.PathLike | Image.Image):
        raise InputError(
            "expected a path, bytes, a PIL image, a pydicom Dataset or an array, "
            f"not {type(source).__name__}"
        )
    with _reading():
        if isinstance(source, Image.Image):
            check_size(*source.size)
            aspect, is_jpeg = _upright_aspect(source, b""), _is_jpeg(source)
            source.load()
            return Still(ImageOps.exif_transpose(source), aspect, is_jpeg)
        with io.BytesIO(source) if isinstance(source, bytes) else open_file(Path(source)) as stream:
            return _decode_stream(stream)


def decode_pages(stream: BinaryIO, first: int) -> Iterator[Still]:
    """Decode the pages or animation frames of a file, from number `first` on."""
    with _reading():
        head = stream.read(HEAD_BYTES)
        image = Image.open(stream, formats=_FORMATS)
        for page in _pages(image)[first:]:
            image.seek(page)
            yield _decode_page(image, stream, head)
        if stream.seek(0, os.SEEK_END) <= _MAX_BYTES or image.format in _ENDINGS:
            _check_end(image, _content(stream, 0))


def inspect(stream: BinaryIO, head: bytes) -> tuple[int, float] | None:
    """Return the number of pages and the pixel aspect, or None if Pillow lacks the format."""
    with _reading():
        try:
            image = Image.open(stream, formats=_FORMATS)
        except UnidentifiedImageError:
            return None
        return len(_pages(image)), _aspect(image, head)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise InputError(TOO_LARGE) from error
    except Exception as error:  # Pillow's parsers raise a dozen types on damaged files.
        if isinstance(error, OSError) and error.strerror:
            raise unreadable(error) from error
        raise InputError(DAMAGED) from error


def _decode_dicom(source: "BinaryIO | Dataset") -> Still:
    from idps.inputs.dicom.pixels import read_dicom_still

    return Still(read_dicom_still(source))


def _decode_stream(stream: BinaryIO) -> Still:
    head = stream.read(HEAD_BYTES)
    if sniff(head) == "dicom":
        return _decode_dicom(stream)
    try:
        image = Image.open(stream, formats=_FORMATS)
    except UnidentifiedImageError:
        return _decode_other(stream, head)
    check_size(*image.size)
    if (pages := len(_pages(image))) > 1:
        raise InputError(f"the file holds {pages} pages, not one image; score it as a lesion")
    _check_end(image, _content(stream, 0))
    return _decode_page(image, stream, head)


def _decode_other(stream: BinaryIO, head: bytes) -> Still:
    """Try FFmpeg, unless the first bytes already tell why the file cannot be read."""
    if not head:
        raise InputError("the file is empty")
    if not any(head):
        raise InputError("the file starts with zeros only, so it is damaged; copy it again")
    is_office = is_zip(head) and re.search(rb"Content_Types|mimetype|_rels/|docProps/", head)
    if is_office or head.startswith((b"%PDF", b"\xd0\xcf\x11\xe0", b"{\\rtf")):
        raise InputError(
            "images inside a PDF or Office file are not read; save them as image files, "
            "and move the document out of the lesion's folder"
        )
    if is_archive(head):
        raise InputError("this is an archive; unpack it first. Only a plain ZIP file is read as is")
    is_heif, is_jpeg_ls = head[4:8] == b"ftyp", b"\xff\xf7\0" in head
    if sniff(head) == "still" and not (is_heif or is_jpeg_ls):
        raise InputError(DAMAGED)
    from idps.inputs.video.reader import read_video_still

    return Still(read_video_still(stream))


def _decode_page(image: Image.Image, stream: BinaryIO, head: bytes) -> Still:
    check_size(*image.size)
    tiles: list[Any] = list(getattr(image, "tile", ()))
    aspect, is_jpeg = _upright_aspect(image, head), _is_jpeg(image)
    is_turned = image.getexif().get(Tag.Orientation, 1) in range(2, 9)
    if image.format in ("JPEG", "MPO"):
        pixels = decode_jpeg(_content(stream, tiles[0][2]), image.mode)
        if not is_turned:
            return Still(pixels, aspect, is_jpeg)
        stored = Image.fromarray(pixels)
        stored.getexif()[Tag.Orientation] = image.getexif()[Tag.Orientation]
        return Still(ImageOps.exif_transpose(stored), aspect, is_jpeg)
    deep_colour = image.mode in ("RGB", "RGBA") and _bits(image, head) == 16
    image.load()
    if deep_colour and np.asarray(image)[..., :3].max() < 16:
        # Pillow kept only the top byte, which for 10- and 12-bit data is nearly black.
        content, page = np.frombuffer(_content(stream, 0), np.uint8), image.tell()
        [bgr] = cv2.imdecodemulti(content, cv2.IMREAD_ANYDEPTH | 1, None, (page, page + 1))[1]
        return Still(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), aspect)
    row_order = None
    if tiles and tiles[0][0] == "raw" and not is_turned:
        row_order = -1 if tiles[0][3][-1] == -1 else 1
    return Still(ImageOps.exif_transpose(image) if is_turned else image, aspect, is_jpeg, row_order)


def _content(stream: BinaryIO, start: int) -> bytes:
    """Leave the stream where it is, since some of Pillow's decoders go on from there."""
    position = stream.tell()
    if stream.seek(0, os.SEEK_END) > _MAX_BYTES:
        raise InputError(f"the file is over {_MAX_BYTES // 10**6} MB, too large for one image")
    stream.seek(start)
    content = stream.read()
    stream.seek(position)
    return content


def _check_end(image: Image.Image, content: bytes) -> None:
    """Refuse a file that ends in zeros, or goes on with an image that its header leaves out."""
    kind = image.format or ""
    if is_joined(image, content, _FORMATS):
        raise InputError(JOINED)
    may_be_cut = content.endswith(bytes(512)) or kind == "GIF"
    if may_be_cut and kind in _ENDINGS and not content.rstrip(b"\0").endswith(_ENDINGS[kind]):
        raise InputError(DAMAGED)


def _pages(image: Image.Image) -> list[int]:
    """Return the numbers of the pages that are not previews. Photoshop's are layers."""
    if image.format == "PSD" or not getattr(image, "is_animated", False):
        return [image.tell()]
    pages = [0]
    for page in range(1, getattr(image, "n_frames", 1)):
        is_preview = False
        if image.format == "MPO":
            entries = image.mpinfo[0xB002]  # type: ignore[attr-defined]
            is_preview = "Thumbnail" in entries[page]["Attribute"]["MPType"]
        elif image.format == "TIFF":
            image.seek(page)
            is_preview = bool(image.getexif().get(Tag.NewSubfileType, 0) & _PREVIEW_OR_MASK)
        if not is_preview:
            pages.append(page)
    image.seek(0)
    return pages


def _aspect(image: Image.Image, head: bytes) -> float:
    """Return a stored pixel's width over its height, from the densities that the file states."""
    info, stated = image.info, []
    if image.format in ("JPEG", "MPO", "PNG", "BMP", "DIB", "JPEG2000"):
        density = info.get("jfif_density") or info.get("aspect") or info.get("dpi") or (1, 1)
        # FFmpeg writes the pixel's width and height in place of the densities.
        by_ffmpeg = (info.get("jfif_unit") == 0 and b"Lavc" in head) or (
            "aspect" in info and b"\0\0\x10\0IDAT" in head
        )
        stated.append(density if by_ffmpeg else density[::-1])
    if image.format == "TIFF" or "exif" in info:
        stated.append([image.getexif().get(tag) for tag in (Tag.YResolution, Tag.XResolution)])
    if image.format == "GIF" and any(head[12:13]):
        stated.append((head[12] + 15, 64))
    aspects = (pixel_aspect(*pair) for pair in stated if all(isinstance(n, Real) for n in pair))
    return next((aspect for aspect in aspects if aspect != 1), 1.0)


def _upright_aspect(image: Image.Image, head: bytes) -> float:
    aspect = _aspect(image, head) if image.format else 1.0  # An edited copy keeps stale densities.
    return 1 / aspect if image.getexif().get(Tag.Orientation) in (5, 6, 7, 8) else aspect


def _is_jpeg(image: Image.Image) -> bool:
    return image.format in ("JPEG", "MPO") or image.info.get("compression") == "jpeg"


def _bits(image: Image.Image, head: bytes) -> int:
    if image.format == "TIFF":
        return int(np.max(image.getexif().get(Tag.BitsPerSample, 1)))
    return head[24] if image.format == "PNG" else 8

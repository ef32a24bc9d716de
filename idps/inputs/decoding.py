"""Open a still by its content, and turn every way that can fail into an `InputError`."""

import io
import os
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from idps.errors import InputError
from idps.inputs.jpeg import is_whole

ImageSource = bytes | str | os.PathLike[str] | Image.Image | np.ndarray

MAX_PIXELS = 64_000_000
_MAX_BYTES = 8 * MAX_PIXELS + 2**24  # uncompressed 16-bit RGBA, and its tags
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF")
_TOO_LARGE = f"the picture has over {MAX_PIXELS // 10**6} megapixels, which is the limit"
_UNSUPPORTED = [
    (128, (b"DICM",), "DICOM"),
    (4, (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypavif"), "HEIF"),
    (4, (b"ftyp", b"moov", b"mdat"), "video"),
    (8, (b"AVI ",), "video"),
    (0, (b"\x1a\x45\xdf\xa3", b"\x00\x00\x01\xba", b"\x00\x00\x01\xb3", b"0&\xb2u"), "video"),
    (8, (b"WEBP",), "WebP"),
    (0, (b"GIF8",), "GIF"),
]


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(_TOO_LARGE)
    if width * height == 0:
        raise InputError("the picture has no pixels")


def decode(source: ImageSource) -> Image.Image | NDArray[Any]:
    """The upright picture. An array stays one, and so does 16-bit colour, which Pillow lacks."""
    if isinstance(source, np.ndarray):
        return source
    if not isinstance(source, bytes | str | os.PathLike | Image.Image):
        raise InputError(
            f"expected a path, bytes, a PIL image or an array, not {type(source).__name__}"
        )
    try:
        if isinstance(source, Image.Image):
            check_size(*source.size)
            source.load()
            return ImageOps.exif_transpose(source)
        if isinstance(source, bytes):
            return _decode_stream(io.BytesIO(source))
        path = Path(source)
        if path.exists() and not path.is_file():
            raise InputError("this is a folder or a device, not a picture")
        with path.open("rb") as stream:
            return _decode_stream(stream)
    except (InputError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise InputError(_TOO_LARGE) from error
    except Exception as error:  # Pillow's parsers raise a dozen types on damaged files.
        # The error's own text may hold the path, so only the system's reason is passed on.
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"the file cannot be read: {error.strerror}") from error
        raise InputError("the picture is cut off or damaged; copy or export it again") from error


def _decode_stream(stream: BinaryIO) -> Image.Image | NDArray[Any]:
    head = stream.read(132)
    try:
        image = Image.open(stream, formats=_FORMATS)
    except UnidentifiedImageError:
        raise InputError(_why_unknown(head)) from None
    check_size(*image.size)
    _check_single(image)
    if stream.seek(0, os.SEEK_END) > _MAX_BYTES:
        raise InputError(f"the file is over {_MAX_BYTES // 10**6} MB, too large for one picture")
    deep_colour = image.mode in ("RGB", "RGBA") and _bits(image, head) == 16
    image.load()
    stream.seek(0)
    if image.format in ("JPEG", "MPO") and not is_whole(stream.read(), image):
        raise InputError("the JPEG is cut off or damaged; copy or export it again")
    if deep_colour and np.asarray(image)[..., :3].max() < 16:
        # Pillow kept the top byte, which for 10- and 12-bit data is next to nothing.
        bgr = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_ANYDEPTH | 1)
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    ImageOps.exif_transpose(image, in_place=True)
    return image


def _bits(image: Image.Image, head: bytes) -> int:
    if image.format == "TIFF":
        return int(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 1)))
    return head[24] if image.format == "PNG" else 8


def _check_single(image: Image.Image) -> None:
    """Refuse further pages, unless they are marked as previews of the first."""
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return
    pages = getattr(image, "n_frames", 1)
    for page in range(1, pages):
        image.seek(page)
        if not image.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1:
            raise InputError(f"the file holds {pages} pages; save each as a file of its own")
    image.seek(0)


def _why_unknown(head: bytes) -> str:
    if not head:
        return "the file is empty"
    for offset, signatures, name in _UNSUPPORTED:
        if head.startswith(signatures, offset):
            return f"the format ({name}) is not supported; export stills as JPEG, PNG, BMP or TIFF"
    return "the format is not supported or the file is damaged; idps reads JPEG, PNG, BMP and TIFF"

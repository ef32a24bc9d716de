"""Open a still by its content, and turn every way that can fail into an `InputError`."""

import io
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias, TypeGuard

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from idps.errors import InputError
from idps.inputs.jpeg import is_whole
from idps.inputs.signatures import HEAD_BYTES, sniff

if TYPE_CHECKING:
    from pydicom import Dataset

    ImageSource: TypeAlias = bytes | str | os.PathLike[str] | Image.Image | np.ndarray | Dataset
else:  # Importing pydicom would slow every start.
    ImageSource = bytes | str | os.PathLike[str] | Image.Image | np.ndarray

MAX_PIXELS = 64_000_000
_MAX_BYTES = 8 * MAX_PIXELS + 2**24  # uncompressed 16-bit RGBA, and its tags
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF")
_TOO_LARGE = f"the picture has over {MAX_PIXELS // 10**6} megapixels, which is the limit"
_UNSUPPORTED = [
    (4, (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypavif"), "HEIF"),
    (8, (b"WEBP",), "WebP"),
    (0, (b"GIF8",), "GIF"),
]


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(_TOO_LARGE)
    if width * height == 0:
        raise InputError("the picture has no pixels")


def open_file(path: Path) -> BinaryIO:
    try:
        if path.exists() and not path.is_file():
            raise InputError("this is a folder or a device, not a picture")
        return path.open("rb")
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror}") from error


def is_dataset(source: object) -> "TypeGuard[Dataset]":
    """Whether it is a pydicom dataset, without importing pydicom."""
    return isinstance(source, getattr(sys.modules.get("pydicom"), "Dataset", ()))


def decode(source: ImageSource) -> Image.Image | NDArray[Any]:
    """The upright picture. An array stays one, and so does 16-bit colour, which Pillow lacks."""
    if isinstance(source, np.ndarray):
        return source
    if is_dataset(source):
        return _decode_dicom(source)
    if not isinstance(source, bytes | str | os.PathLike | Image.Image):
        raise InputError(
            "expected a path, bytes, a PIL image, a pydicom Dataset or an array, "
            f"not {type(source).__name__}"
        )
    try:
        if isinstance(source, Image.Image):
            check_size(*source.size)
            source.load()
            return ImageOps.exif_transpose(source)
        if isinstance(source, bytes):
            return _decode_stream(io.BytesIO(source))
        with open_file(Path(source)) as stream:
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


def _decode_dicom(source: "BinaryIO | Dataset") -> NDArray[np.uint8]:
    from idps.inputs.dicom.pixels import read_still

    return read_still(source)


def _decode_stream(stream: BinaryIO) -> Image.Image | NDArray[Any]:
    head = stream.read(HEAD_BYTES)
    if sniff(head) == "dicom":
        return _decode_dicom(stream)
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
    if sniff(head) == "video":
        return "the file is a video, not one picture; score it as a lesion"
    for offset, signatures, name in _UNSUPPORTED:
        if head.startswith(signatures, offset):
            return f"the format ({name}) is not supported; export stills as JPEG, PNG, BMP or TIFF"
    return (
        "the format is not supported or the file is damaged; "
        "idps reads JPEG, PNG, BMP, TIFF, DICOM and video"
    )

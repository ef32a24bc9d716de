"""Detect a second image file after the end of the first, which every decoder would ignore."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from PIL import Image, ImageSequence
from PIL.ExifTags import Base as Tag

from idps.inputs.jpeg import end_of_jpeg

_SIGNATURE = re.compile(
    rb"\xff\xd8\xff[\xc0\xc4\xdb\xe0-\xef\xfe]|\x89PNG\r\n|II[*+]\0|MM\0[*+]|GIF8[79]a"
    rb"|BM.{4}\0{4}|P[56]\s+[\d#]|RIFF.{4}WEBP|\0\0\0\x0cjP  |\0\0\0.ftypavi[fs]",
    re.DOTALL,
)
_CONTAINERS = ("ICO", "ICNS", "PSD")  # They hold copies of their image as files.
_MAX_CANDIDATES = 64


def is_joined(image: Image.Image, content: bytes, formats: Sequence[str]) -> bool:
    """Whether another image follows `image` in `content`. A JPEG of half its size is a preview."""
    if image.format in _CONTAINERS:
        return False
    for found in islice(_SIGNATURE.finditer(content, _end(image, content)), _MAX_CANDIDATES):
        with suppress(Exception):  # The bytes may only look like a header, as Exif data does.
            other = Image.open(io.BytesIO(content[found.start() :]), formats=tuple(formats))
            if other.format != "JPEG" or max(other.size) > max(image.size) / 2:
                return True
    return False


def _end(image: Image.Image, content: bytes) -> int:
    """Return a position in the first file after which it has no embedded image of full size."""
    match image.format:
        case "JPEG":
            return end_of_jpeg(content)
        case "PNG":
            return max(content.find(b"IEND\xaeB`\x82"), 1)
        case "BMP" if not image.info["compression"]:  # Searching its pixels would be slow.
            return image.width * image.height * int.from_bytes(content[28:30], "little") // 8
        case "MPO":
            start = max(page.offset for page in ImageSequence.Iterator(image))  # type: ignore[attr-defined]
            image.seek(0)
            return start + end_of_jpeg(content[start:])
        case "TIFF":
            end = max(map(_end_of_tiff_page, ImageSequence.Iterator(image)))
            image.seek(0)
            return end
    return 1


def _end_of_tiff_page(page: Image.Image) -> int:
    tags = page.tag_v2  # type: ignore[attr-defined]
    starts = tags.get(Tag.StripOffsets) or tags.get(Tag.TileOffsets) or ()
    lengths = tags.get(Tag.StripByteCounts) or tags.get(Tag.TileByteCounts) or ()
    return max(map(sum, zip(starts, lengths, strict=False)), default=1)

"""Tell a whole JPEG from a damaged one that still decodes.

libjpeg paints whatever a file lacks in grey, and takes padding for picture data. It only warns,
and Pillow drops the warning. So a suspect file is decoded again with its tail replaced: a whole
file depends on its last bytes and on nothing after them.
"""

import io
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_END = b"\xff\xd9"
_START_OF_SCAN = 0xDA
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_NOISE = bytes(range(101, 165))
# With restart markers the decoder skips to the one it expects, so all eight are offered.
_PROBE = _NOISE + b"".join(bytes([0xFF, 0xD0 + n]) + _NOISE for n in range(8)) + _END
_EMPTY_SECTOR = bytes(512)
_LAST_BYTES = 16


def is_whole(data: bytes, image: Image.Image) -> bool:
    """Whether `image`, as decoded from the JPEG `data` and not yet turned, is all there."""
    first_scan = next(_scans(data), 0)
    progressive = bool(image.info.get("progressive"))
    ends_grey = set(np.ravel(image.getpixel((-1, -1)) or 0)) <= {127, 128}
    if not (progressive or ends_grey or data.find(_EMPTY_SECTOR, first_scan) >= 0):
        return True
    if progressive and not _has_all_scans(data, len(image.getbands())):
        return False

    pixels: NDArray[np.uint8] = np.asarray(image)

    def needs_bytes_from(position: int) -> bool:
        try:
            with Image.open(io.BytesIO(data[:position] + _PROBE), formats=["JPEG"]) as probed:
                return not np.array_equal(np.asarray(probed), pixels)
        except OSError:
            return True

    marker = data.find(_END, first_scan)
    end = len(data[: marker if marker >= 0 else None].rstrip(b"\xff"))
    unpadded = len(data[:end].rstrip(b"\x00"))
    if needs_bytes_from(end):
        return False
    if progressive and data.find(_EMPTY_SECTOR, first_scan, end) < 0:
        return True
    # Black compresses to zero bytes too, but then the decoder uses every one of them.
    return needs_bytes_from(end - _LAST_BYTES) or (
        not needs_bytes_from(unpadded + 1) and needs_bytes_from(unpadded - _LAST_BYTES)
    )


def _scans(data: bytes) -> Iterator[int]:
    """Where each scan's header starts. Segments are stepped over, as they may hold thumbnails."""
    position = 2
    while (marker := _MARKER.search(data, position)) and marker[0] != _END:
        start = marker.end()
        if data[start - 1] == _START_OF_SCAN:
            yield start
        position = start + int.from_bytes(data[start : start + 2])


def _has_all_scans(data: bytes, channels: int) -> bool:
    """Whether a progressive file brings all 64 coefficients of each channel to their last bit."""
    finished: set[tuple[int, int]] = set()
    for start in _scans(data):
        header = data[start + 3 : start + int.from_bytes(data[start : start + 2])]
        if len(header) >= 5 and header[-1] & 0x0F == 0:
            band = range(header[-3], header[-2] + 1)
            finished.update((channel, k) for channel in header[:-3:2] for k in band)
    return len(finished) >= 64 * channels

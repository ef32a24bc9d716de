"""The palette PNGs that a run writes."""

import io
import zlib

from PIL import Image

from idps.core import PALETTE, Evidence, Label

_COLOURS = [channel for label in Label for channel in PALETTE[label]]


def mask_png(evidence: Evidence) -> bytes:
    image = Image.fromarray(evidence.mask())
    image.putpalette(_COLOURS)
    buffer = io.BytesIO()
    image.save(buffer, "PNG", bits=8, compress_type=zlib.Z_RLE)
    return buffer.getvalue()

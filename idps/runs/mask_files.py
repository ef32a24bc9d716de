"""The palette PNGs that a run writes, and the vessels in those or any other masks."""

import io
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from idps.core import PALETTE, Evidence, Label
from idps.inputs import read_mask

_COLOURS = [channel for label in Label for channel in PALETTE[label]]


def mask_png(evidence: Evidence) -> bytes:
    image = Image.fromarray(evidence.mask())
    image.putpalette(_COLOURS)
    buffer = io.BytesIO()
    image.save(buffer, "PNG", bits=8, compress_type=zlib.Z_RLE)
    return buffer.getvalue()


def read_vessel_mask(path: Path) -> NDArray[np.bool_]:
    """Non-zero is vessel, but for the AVAs and unassessable areas of a mask in idps's palette.

    Raises:
        InputError: The file cannot be read.
    """
    mask = read_mask(path)
    if Label.B3 < mask.max() <= Label.UNASSESSABLE:
        with Image.open(path) as image:
            if (image.getpalette() or [])[: len(_COLOURS)] == _COLOURS:
                return (mask != 0) & (mask <= Label.B3)
    return mask != 0

"""A frame's overlay for a page: its number, its scale bar, and its images as data URIs."""

import base64
import io
import math
import zlib
from dataclasses import dataclass

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image

from idps.core import FrameResult, Label, Overlay
from idps.reports.numbers import physical

VESSEL_LABELS = (Label.A, Label.B1, Label.B2, Label.B3)


@dataclass(frozen=True)
class ScaleBar:
    """A round length, and the share of its image's width that it covers."""

    text: str
    share: float


@dataclass(frozen=True, kw_only=True, eq=False)
class FrameOverlay(Overlay):
    """The overlay of a frame, with its result and its place among the lesion's frames, from 1."""

    number: int
    frame: FrameResult

    def scale_bar(self, width: int) -> ScaleBar | None:
        """Return a bar for a part of `picture` of this width in pixels, if the scale is known."""
        if not self.evidence.um_per_px:
            return None
        across = width * self.transform.scale * self.evidence.um_per_px
        decade = 10 ** math.floor(math.log10(across / 3))
        length = max(step * decade for step in (1, 2, 5) if step == 1 or step * decade < across / 3)
        return ScaleBar(physical(length), length / across)

    def overlays(self) -> dict[str, str]:
        """Return a transparent PNG, as a data URI, for each layer that has anything in it."""
        return {name: _png_uri(layer) for name, layer in self.layers().items()}


def frame_overlay(number: int, frame: FrameResult) -> FrameOverlay | None:
    """Read a frame's evidence and image. A frame without evidence has no known field to show."""
    if (evidence := frame.evidence) is None:
        return None
    return FrameOverlay(number=number, frame=frame, **vars(Overlay.of(evidence, frame.load_image)))


def jpeg_uri(rgb: NDArray[np.uint8], *, subsampling: int = 2) -> str:
    """Encode bare pixels as a data URI, so that no tag of the source can follow them.

    A `subsampling` of 0 keeps colour at full resolution, for thin marks.
    """
    return _uri(
        "jpeg",
        simplejpeg.encode_jpeg(
            np.ascontiguousarray(rgb), 82, colorsubsampling="420" if subsampling else "444"
        ),
    )


def _png_uri(layer: Image.Image) -> str:
    buffer = io.BytesIO()
    layer.save(buffer, "png", bits=8, compress_type=zlib.Z_RLE)
    return _uri("png", buffer.getvalue())


def _uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"

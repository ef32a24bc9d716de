"""A frame's overlay for a page: its number, its scale bar, and its images as data URIs."""

import base64
import io
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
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
        return {name: _uri(layer, "png", compress_level=3) for name, layer in self.layers().items()}


def frame_overlay(number: int, frame: FrameResult) -> FrameOverlay | None:
    """Read a frame's evidence and image. A frame without evidence has no known field to show."""
    if (evidence := frame.evidence) is None:
        return None
    return FrameOverlay(number=number, frame=frame, **vars(Overlay.of(evidence, frame.load_image)))


def jpeg_uri(rgb: NDArray[np.uint8], **options: Any) -> str:
    """Encode bare pixels as a data URI, so that no tag of the source can follow them."""
    return _uri(Image.fromarray(rgb), "jpeg", quality=82, **options)


def _uri(image: Image.Image, kind: str, **options: Any) -> str:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getbuffer()).decode()}"

"""A frame as a report may show it: the field of view without text, and overlays for it."""

import base64
import io
import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from idps.core import PALETTE, Evidence, FrameResult, Label
from idps.errors import InputError
from idps.inputs import shareable_view
from idps.reports.numbers import physical

VESSEL_LABELS = (Label.A, Label.B1, Label.B2, Label.B3)

_MIN_SIDE_PX, _MAX_SIDE_PX = 576, 960
_NO_PICTURE = (38, 42, 48)
_AVA_RIM = len(Label)
_OPACITY = {Label.MUCOSA: 0, Label.AVA: 80, Label.UNASSESSABLE: 190}
_COLOURS = bytes(level for label in (*Label, Label.AVA) for level in PALETTE[label])
_OPACITIES = bytes([*(_OPACITY.get(label, 225) for label in Label), 255])


@dataclass(frozen=True)
class ScaleBar:
    """A round length, and the share of its picture's width that it covers."""

    text: str
    share: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Plate:
    """One frame, ready to be drawn.

    Attributes:
        number: Its place among the lesion's frames, from 1.
        frame: Its result.
        evidence: Its evidence, read once.
        picture: The shareable view, or a plain field if the source is `gone`.
        labels: A `Label` for each of its pixels; mucosa wherever it is blanked.
        gone: Whether the source could not be read again.
    """

    number: int
    frame: FrameResult
    evidence: Evidence
    picture: NDArray[np.uint8]
    labels: NDArray[np.uint8]
    gone: bool

    @property
    def field_px(self) -> int:
        """One field width in source pixels: the longer side of the field's box."""
        return _side(self.evidence)

    @property
    def scale(self) -> float:
        """Source pixels for each pixel of `picture`."""
        return self.field_px / max(self.labels.shape)

    def scale_bar(self, width: int) -> ScaleBar | None:
        """A bar for a part of `picture` that is `width` pixels wide, if the scale is known."""
        if not self.evidence.um_per_px:
            return None
        across = width * self.scale * self.evidence.um_per_px
        decade = 10 ** math.floor(math.log10(across / 3))
        length = max(step * decade for step in (1, 2, 5) if step == 1 or step * decade < across / 3)
        return ScaleBar(physical(length), length / across)

    def photo(self) -> str:
        """The picture as a data URI."""
        return jpeg_uri(self.picture)

    def overlays(self) -> dict[str, str]:
        """A transparent PNG, as a data URI, for each layer that has anything in it."""
        return {name: _png_uri(layer) for name, layer in self._layers().items()}

    def annotated(self) -> NDArray[np.uint8]:
        """The picture with every overlay on it, as the report shows it."""
        image = Image.fromarray(self.picture)
        for layer in self._layers().values():
            overlay = _paletted(layer)
            overlay.info["transparency"] = _OPACITIES
            overlay = overlay.convert("RGBA")
            image.paste(overlay, mask=overlay)
        return np.array(image)

    def _layers(self) -> dict[str, NDArray[np.uint8]]:
        labels = self.labels
        hidden, ava = labels == Label.UNASSESSABLE, labels == Label.AVA
        if self.evidence.lesion:
            return self._boxed(self.evidence.lesion, hidden)
        layers = {}
        if hidden.any():
            layers["hidden"] = labels * (hidden & _stripes(*labels.shape))
        if ava.any():
            core = cv2.erode(ava.view(np.uint8), np.ones((5, 5), np.uint8)).view(np.bool_)
            layers["avas"] = np.where(ava & ~core, np.uint8(_AVA_RIM), labels * ava)
        layers["vessels"] = labels * (labels <= np.uint8(Label.B3))
        return layers

    def _boxed(
        self, lesion: tuple[float, ...], hidden: NDArray[np.bool_]
    ) -> dict[str, NDArray[np.uint8]]:
        """A gastric lesion's box, and what was not measured within it."""
        box = np.rint(np.subtract(lesion, self.evidence.field.box[:2] * 2) / self.scale)
        corners = box.astype(int).reshape(2, 2).tolist()
        within, rim = (
            cv2.rectangle(np.zeros_like(self.labels), *corners, 1, width)
            for width in (cv2.FILLED, max(2, max(hidden.shape) // 200))
        )
        hatched = self.labels * within * (hidden & _stripes(*hidden.shape))
        return {"hidden": hatched, "lesion": rim * np.uint8(_AVA_RIM)}


def make_plate(number: int, frame: FrameResult) -> Plate | None:
    """Read a frame's evidence and picture. A frame without evidence has no known field to show."""
    evidence = frame.evidence
    if evidence is None:
        return None
    size = min(max(_side(evidence), _MIN_SIDE_PX), _MAX_SIDE_PX)
    source = _source(frame, evidence)
    if source is None:
        inside = _field_shape(evidence, size)
        picture = np.array([(0, 0, 0), _NO_PICTURE], np.uint8).take(inside, axis=0)
    else:
        view = shareable_view(source, evidence.field, size=size)
        picture, inside = view.picture, view.inside
    # Letters can be traced as vessels, so the overlay is blanked wherever the picture is.
    labels = evidence.labels_at(inside.shape[1], inside.shape[0]) * inside
    return Plate(
        number=number,
        frame=frame,
        evidence=evidence,
        picture=picture,
        labels=labels,
        gone=source is None,
    )


def jpeg_uri(rgb: NDArray[np.uint8], **options: Any) -> str:
    """Bare pixels as a data URI, so that no tag of the source can follow them."""
    return _uri(Image.fromarray(rgb), "jpeg", quality=82, **options)


def _source(frame: FrameResult, evidence: Evidence) -> NDArray[np.uint8] | None:
    if frame.load_picture is None:
        return None
    try:
        rgb = frame.load_picture()
    except InputError:
        return None
    return rgb if rgb.shape[1::-1] == tuple(evidence.field.source_size) else None


def _side(evidence: Evidence) -> int:
    left, top, right, bottom = evidence.field.box
    return max(right - left, bottom - top)


def _field_shape(evidence: Evidence, size: int) -> NDArray[np.bool_]:
    left, top, right, bottom = evidence.field.box
    zoom = size / _side(evidence)
    plane = np.zeros([max(1, round(zoom * side)) for side in (bottom - top, right - left)], "u1")
    corners = np.rint((np.array(evidence.field.outline) - (left, top)) * zoom).astype(np.int32)
    return cv2.fillConvexPoly(plane, corners, 1).view(np.bool_)


def _stripes(height: int, width: int) -> NDArray[np.bool_]:
    """Diagonal hatching, which still shows when printed in grey."""
    return np.lib.stride_tricks.sliding_window_view(np.arange(height + width - 1) % 12 < 5, width)


def _paletted(layer: NDArray[np.uint8]) -> Image.Image:
    image = Image.fromarray(layer)
    image.putpalette(_COLOURS)
    return image


def _png_uri(layer: NDArray[np.uint8]) -> str:
    return _uri(_paletted(layer), "png", transparency=_OPACITIES, compress_level=3)


def _uri(image: Image.Image, kind: str, **options: Any) -> str:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getbuffer()).decode()}"

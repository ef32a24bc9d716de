"""A frame as it may be shown: the field of view without text, and its labels drawn over it."""

import io
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from idps.core.evidence import PALETTE, Evidence, Label, is_vessel
from idps.errors import InputError
from idps.inputs import ViewTransform, shareable_view

_MIN_SIDE_PX, _MAX_SIDE_PX = 576, 960
_NO_IMAGE = (38, 42, 48)
_RIM = len(Label)
_OPACITY = {Label.MUCOSA: 0, Label.AVA: 80, Label.UNASSESSABLE: 190}
_COLOURS = bytes(level for label in (*Label, Label.AVA) for level in PALETTE[label])
_OPACITIES = bytes([*(_OPACITY.get(label, 225) for label in Label), 255])


@dataclass(frozen=True, kw_only=True, eq=False)
class Overlay:
    """One frame, ready to be drawn.

    Attributes:
        evidence: Its evidence.
        image: The shareable view, or a plain field if `source_missing`.
        labels: A `Label` for each of its pixels; mucosa wherever it is blanked.
        source_missing: Whether the source could not be read again.
    """

    evidence: Evidence
    image: NDArray[np.uint8]
    labels: NDArray[np.uint8]
    source_missing: bool

    @staticmethod
    def of(evidence: Evidence, load_image: Callable[[], NDArray[np.uint8]] | None) -> "Overlay":
        """Read the source image again, and fit the labels to it."""
        field, source = evidence.field, None
        size = min(max(field.side, _MIN_SIDE_PX), _MAX_SIDE_PX)
        with suppress(InputError):
            source = load_image() if load_image else None
        if source_missing := source is None or source.shape[1::-1] != tuple(field.source_size):
            transform = ViewTransform.of_size(field.box, size)
            corners = np.rint(transform.edges_to_view(field.outline)).astype(np.int32)
            inside = cv2.fillConvexPoly(np.zeros(transform.shape, np.uint8), corners, 1).view(bool)
            image = np.array([(0, 0, 0), _NO_IMAGE], np.uint8).take(inside, axis=0)
        else:
            view = shareable_view(source, field, size=size)
            image, inside = view.image, view.inside
        # Letters can be traced as vessels, so the labels are blanked wherever the image is.
        labels = evidence.labels_at(*inside.shape[::-1]) * inside
        return Overlay(evidence=evidence, image=image, labels=labels, source_missing=source_missing)

    @property
    def transform(self) -> ViewTransform:
        """Converts coordinates between `image` and the source."""
        return ViewTransform(self.evidence.field.box, self.labels.shape)

    def layers(self) -> dict[str, Image.Image]:
        """Return a paletted image with transparency for each layer that has anything in it."""
        labels = self.labels
        hidden, ava = labels == Label.UNASSESSABLE.value, labels == Label.AVA.value
        hatched = labels * (hidden & _stripes(*labels.shape))
        planes = {"hidden": hatched} if hidden.any() else {}
        if self.evidence.lesion:  # Its box, and what was not measured within it.
            box = np.rint(self.transform.edges_to_view(self.evidence.lesion)).astype(int)
            within, rim = (
                cv2.rectangle(np.zeros_like(labels), *box.reshape(2, 2).tolist(), 1, width)
                for width in (cv2.FILLED, max(2, max(labels.shape) // 200))
            )
            planes = {"hidden": hatched * within, "lesion": rim * np.uint8(_RIM)}
        else:
            if ava.any():
                core = cv2.erode(ava.view(np.uint8), np.ones((5, 5), np.uint8)).view(np.bool_)
                planes["avas"] = np.where(ava & ~core, np.uint8(_RIM), labels * ava)
            planes["vessels"] = labels * is_vessel(labels)
        return {name: _paletted(plane) for name, plane in planes.items()}

    def annotated(self) -> NDArray[np.uint8]:
        """Return the image with every layer on it."""
        image = Image.fromarray(self.image)
        for layer in self.layers().values():
            coloured = layer.convert("RGBA")
            image.paste(coloured, mask=coloured)
        return np.array(image)


def mask_png(evidence: Evidence) -> bytes:
    """Encode the frame's mask as a palette PNG, with an entry for each `Label`."""
    image, buffer = Image.fromarray(evidence.mask()), io.BytesIO()
    image.putpalette(_COLOURS[: 3 * len(Label)])
    image.save(buffer, "PNG", bits=8, compress_type=zlib.Z_RLE)
    return buffer.getvalue()


def _stripes(height: int, width: int) -> NDArray[np.bool_]:
    """Diagonal hatching, which still shows when printed in grey."""
    return np.lib.stride_tricks.sliding_window_view(np.arange(height + width - 1) % 12 < 5, width)


def _paletted(plane: NDArray[np.uint8]) -> Image.Image:
    image = Image.fromarray(plane)
    image.putpalette(_COLOURS)
    image.info["transparency"] = _OPACITIES
    return image

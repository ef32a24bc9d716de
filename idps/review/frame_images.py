"""Frames as the page shows them: the field of view, whole or as a thumbnail."""

from contextlib import suppress

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.core import FrameResult
from idps.errors import InputError
from idps.inputs import find_field

_THUMBNAIL_PX = 340
_GREY = (32, 37, 44)


def field_box(rgb: NDArray[np.uint8]) -> tuple[int, int, int, int]:
    """Where the field of view lies. A blank image is shown whole."""
    field = find_field(rgb)
    return field.box if field else (0, 0, rgb.shape[1], rgb.shape[0])


def field_jpeg(rgb: NDArray[np.uint8]) -> bytes:
    """At full size, and with full colour resolution, since a capillary is a few pixels wide."""
    full_colour = (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
    return _jpeg(_cropped(rgb), 97, *full_colour)


def thumbnail_jpeg(frame: FrameResult) -> bytes | None:
    """None if the source cannot be read again."""
    with suppress(InputError):
        if frame.load_image:
            field = _cropped(frame.load_image())
            size = [max(1, side * _THUMBNAIL_PX // max(field.shape)) for side in field.shape[1::-1]]
            return _jpeg(cv2.resize(field, size, interpolation=cv2.INTER_AREA), 85)
    return None


def placeholder_jpeg() -> bytes:
    """A cross, which needs no translation."""
    plain = np.full((210, 240, 3), _GREY, np.uint8)
    cv2.drawMarker(plain, (120, 105), (210,) * 3, cv2.MARKER_TILTED_CROSS, 60, 3, cv2.LINE_AA)
    return _jpeg(plain, 85)


def _cropped(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    left, top, right, bottom = field_box(rgb)
    return rgb[top:bottom, left:right]


def _jpeg(rgb: NDArray[np.uint8], quality: int, *options: int) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality, *options])[1].tobytes()

"""Changes to a real frame that tests and benchmarks share."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs import find_field

Rgb = NDArray[np.uint8]


def field_width(rgb: Rgb) -> int:
    left, top, right, bottom = find_field(rgb).box
    return max(right - left, bottom - top)


def cast(rgb: Rgb, channel: int = 0, gain: float = 1.15) -> Rgb:
    return cv2.transform(rgb, np.diag(np.where(np.arange(3) == channel, gain, 1)))


def gamma(rgb: Rgb, power: float = 1.4) -> Rgb:
    return cv2.LUT(rgb, np.uint8(np.rint(255 * (np.arange(256) / 255) ** power)))


def sharpened(rgb: Rgb) -> Rgb:
    soft = cv2.GaussianBlur(rgb, (0, 0), 2 * field_width(rgb) / 1156)
    return cv2.addWeighted(rgb, 2.5, soft, -1.5, 0)


def zoomed(rgb: Rgb, zoom: float = 1.5) -> Rgb:
    """The middle of the field, enlarged to the field's size."""
    left, top, right, bottom = find_field(rgb).box
    across, down = (round(side * (1 - 1 / zoom) / 2) for side in (right - left, bottom - top))
    middle = rgb[top + down : bottom - down, left + across : right - across]
    return cv2.resize(middle, (right - left, bottom - top), interpolation=cv2.INTER_CUBIC)


def reduced(rgb: Rgb, width: int = 530) -> Rgb:
    scale = min(width / field_width(rgb), 1)
    return cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def blurred(rgb: Rgb, sigma: float) -> Rgb:
    """`sigma` is in the pixels of a field 1156 wide."""
    return cv2.GaussianBlur(rgb, (0, 0), sigma * field_width(rgb) / 1156)


def moved(rgb: Rgb, length: float) -> Rgb:
    """Motion blur over `length` pixels of a field 1156 wide."""
    return cv2.blur(rgb, (max(round(length * field_width(rgb) / 1156), 1), 1))


def shaded(rgb: Rgb, other: Rgb) -> Rgb:
    """The field times the folds and shadows of another frame."""
    left, top, right, bottom = find_field(other).box
    grey = cv2.cvtColor(other[top:bottom, left:right], cv2.COLOR_RGB2GRAY)
    height, width = grey.shape
    middle = grey[height // 8 : -height // 8, width // 8 : -width // 8]
    grey = cv2.resize(middle, (576, 512), interpolation=cv2.INTER_AREA) + np.float32(1)
    ratio = cv2.GaussianBlur(grey, (0, 0), 1.3) / cv2.GaussianBlur(grey, (0, 0), 20)
    left, top, right, bottom = find_field(rgb).box
    shade = cv2.resize(ratio.clip(0.35, 1.05), (right - left, bottom - top))
    result = rgb.copy()
    result[top:bottom, left:right] = (rgb[top:bottom, left:right] * shade[..., None]).clip(0, 255)
    return result


VIEWS: dict[str, Callable[[Rgb], Rgb]] = {
    "as it is": lambda rgb: rgb,
    "1.5× zoom": zoomed,
    "530 px": reduced,
    "strong sharpening": sharpened,
    "gamma 1.4": gamma,
    "15% more red": cast,
}
"""Six views of a frame, as other endoscopes and processors might give them."""

MORE_VIEWS: dict[str, Callable[[Rgb], Rgb]] = {
    "gamma 1/1.4": lambda rgb: gamma(rgb, 1 / 1.4),
    "15% more green": lambda rgb: cast(rgb, 1),
    "15% more blue": lambda rgb: cast(rgb, 2),
    "15% less red": lambda rgb: cast(rgb, 0, 0.85),
    "15% less green": lambda rgb: cast(rgb, 1, 0.85),
    "15% less blue": lambda rgb: cast(rgb, 2, 0.85),
}

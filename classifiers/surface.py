"""The colour and flatness of the mucosa. Colours are ratios, so exposure does not change them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Colours:
    """The colour of some mucosa. Both are NaN if there was none.

    Attributes:
        brownish: The share of it that is brownish.
        hue: The CIELAB hue angle of its median colour, in degrees: 30 is red, 90 yellow, 150 green.
    """

    brownish: float
    hue: float


def mucosa_colours(
    image: NDArray[np.uint8], mucosa: NDArray[np.bool_], min_brown_ratio: float = 1.2
) -> Colours:
    """Measure the RGB image where `mucosa` is set. Red over green tells what is brownish."""
    red, blue = _sorted_ratios(image, mucosa)
    if not len(red):
        return Colours(np.nan, np.nan)
    median = np.array([red[len(red) // 2], 1, blue[len(red) // 2]], np.float32)
    _, a, b = cv2.cvtColor((0.6 * median / median.max())[None, None], cv2.COLOR_RGB2Lab)[0, 0]
    return Colours(
        brownish=float(np.mean(red >= min_brown_ratio)),
        hue=float((np.degrees(np.arctan2(b, a)) + 90) % 360 - 90),
    )


def colour_metrics(image: NDArray[np.uint8], lit: NDArray[np.bool_]) -> dict[str, float]:
    """Return the four colour fields of `QualityMetrics`, or none if nothing is `lit`."""
    red, blue = np.log(_sorted_ratios(image, lit))
    if not len(red):
        return {}
    low, median, high = len(red) * np.array([1, 2, 3]) // 4
    return {
        "red": float(red[median]),
        "blue": float(blue[median]),
        "spread": float(red.std()),
        "blue_spread": float(blue[high] - blue[low]),
    }


def flatness(relief: NDArray[np.float32], field: NDArray[np.bool_]) -> float:
    """One minus the mean, over the field, of the probability of lying on or between nodules."""
    return float(1 - relief[field].mean()) if field.any() else np.nan


def _sorted_ratios(image: NDArray[np.uint8], where: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Red over green and blue over green, of every seventh pixel each way."""
    sampled = where[::7, ::7]
    red, green, blue = (image[::7, ::7, n][sampled] + np.float32(1) for n in range(3))
    return np.sort([red / green, blue / green])

"""The mucosa between the vessels: its colour and its flatness."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

_BROWN_FROM = 1.2  # red over green


@dataclass(frozen=True)
class Colours:
    """The colour of some mucosa. All are NaN if there was none.

    Attributes:
        brownish: The share of it whose red is at least 1.2 times its green.
        hue: The CIELAB hue angle of its median colour, in degrees: 30 is red, 90 yellow, 150 green.
        red: The median of log(red / green).
        blue: The median of log(blue / green).
        spread: The deviation of log(red / green), which is 0 in a monochrome picture.
        blue_spread: The interquartile range of log(blue / green).
    """

    brownish: float
    hue: float
    red: float
    blue: float
    spread: float
    blue_spread: float


def mucosa_colours(picture: NDArray[np.uint8], mucosa: NDArray[np.bool_]) -> Colours:
    """Measure the RGB `picture` where `mucosa` is set. Ratios make it blind to exposure."""
    pixels = picture[::7, ::7][mucosa[::7, ::7]] + np.float32(1)
    if not len(pixels):
        return Colours(*[np.nan] * 6)
    ratios = pixels / pixels[:, 1:2]
    low, median, high = np.sort(ratios, axis=0)[len(ratios) * np.array([1, 2, 3]) // 4]
    _, a, b = cv2.cvtColor((0.6 * median / median.max())[None, None], cv2.COLOR_RGB2Lab)[0, 0]
    return Colours(
        brownish=float(np.mean(ratios[:, 0] >= _BROWN_FROM)),
        hue=float((np.degrees(np.arctan2(b, a)) + 90) % 360 - 90),
        red=float(np.log(median[0])),
        blue=float(np.log(median[2])),
        spread=float(np.log(ratios[:, 0]).std()),
        blue_spread=float(np.log(high[2] / low[2])),
    )


def flatness(relief: NDArray[np.float32], field: NDArray[np.bool_]) -> float:
    """One minus the mean, over the field, of the probability of lying on or between nodules."""
    return float(1 - relief[field].mean()) if field.any() else np.nan

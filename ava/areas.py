"""One avascular area and its measurements."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True)
class Ava:
    """An area without vessels that type B vessels ring. Sizes are in the outline's pixels.

    Attributes:
        outline: The (x, y) corners of its polygon.
        ring: The indices of the vessels that ring it.
        ring_type: The commonest JES type along the ring, 2 to 4 for B1 to B3. It is 0 for an
            area that a person drew where no type B vessel rings it.
        enclosure: The share of its outline that lies against type B vessels.
        cut: Whether it leaves the field, so that its sizes are "at least".
    """

    outline: tuple[tuple[float, float], ...]
    ring: tuple[int, ...]
    ring_type: int
    enclosure: float
    cut: bool

    @property
    def area(self) -> float:
        """The area inside the outline, by the shoelace formula."""
        x, y = np.transpose(self.outline)
        return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)

    @property
    def major_axis(self) -> float:
        """The longest distance between two points of the outline, as a ruler would give it."""
        return longest_span(np.array(self.outline))


def longest_span(points: NDArray) -> float:
    """The greatest distance between any two of a few (x, y) points."""
    plane = points[:, 0] + 1j * points[:, 1]
    return float(abs(plane[:, None] - plane).max())


def size_class(major_axis_mm: float) -> str:
    """The JES class: "small" under 0.5 mm, "middle" under 3 mm, and "large" from there."""
    return "small" if major_axis_mm < 0.5 else "middle" if major_axis_mm < 3 else "large"

"""One avascular area and its measurements, and the thresholds for finding one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True)
class AvaThresholds:
    """Which gaps between vessels are avascular areas. Sizes are in the maps' pixels.

    Attributes:
        min_likelihood: The network's probability that the mucosa inside must have.
        min_radius_px: The least distance from the centre to a type B vessel.
        max_candidates: How many gaps are tried, widest first.
        band_px: The width of the bands inside and outside the ring that are compared.
        ring_tolerance: How far from a rounded outline the ring may lie, as a share of the radius.
        min_enclosure: The share of the outline that type B vessels must line.
        min_support: The least sum of that share and of how much likelier the inner band is.
        max_hidden: The share of the area that may be unassessable.
        min_drawn_px: The least area of one that a person drew.
        drawn_ring_px: The distance within which a vessel rings a drawn area.
    """

    min_likelihood: float = 0.3
    min_radius_px: float = 6.0
    max_candidates: int = 80
    band_px: int = 14
    ring_tolerance: float = 0.11
    min_enclosure: float = 0.5
    min_support: float = 1.1
    max_hidden: float = 0.15
    min_drawn_px: int = 20
    drawn_ring_px: int = 5
    source: str = (
        "The JES defines an AVA as ringed by type B vessels. The values are this project's own."
    )


@dataclass(frozen=True, kw_only=True)
class Ava:
    """An area without vessels that type B vessels ring. Sizes are in the outline's pixels.

    Attributes:
        outline: The (x, y) corners of its polygon.
        ring: The indices of the vessels that ring it.
        ring_type: The commonest `JesType` along the ring, from B1 to B3. It is 0 for an area that
            a person drew where no type B vessel rings it.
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

"""Turn each branch's staircase of pixels into a smooth curve, and measure along it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vessel.compiling import kernel
from vessel.ends import Ends
from vessel.graph import Graph

SIGMA_PX, SIGMA_RADII, MAX_SIGMA_PX = 2.0, 0.6, 16.0  # smoothing grows with the calibre
WOBBLE = 0.3  # radians; a change of direction that is undone within this is the pixel grid's

# A Gaussian times (3 - u²) has no second moment, so unlike a plain one it does not shrink bends.
_TAPS_PER_SIGMA, _SIGMAS = 64, 3.5
_U = np.arange(int(_TAPS_PER_SIGMA * _SIGMAS) + 1) / _TAPS_PER_SIGMA
_WEIGHTS = (3 - _U**2) * np.exp(-(_U**2) / 2)
_MARGIN = int(MAX_SIGMA_PX * _SIGMAS) + 1


@dataclass(frozen=True)
class Centrelines:
    """Curves with points about a pixel apart; curve i is xy[bounds[i]:bounds[i + 1]]."""

    xy: NDArray[np.float64]
    bounds: NDArray[np.int64]
    length: NDArray[np.float64]
    turning: NDArray[np.float64]
    sweep: NDArray[np.float64]


def draw_centrelines(graph: Graph, ends: Ends) -> Centrelines:
    """Join the ends through the skeleton, space the points evenly and smooth them."""
    sizes = ends.inner[:, 1] - ends.inner[:, 0] + 2
    last = np.cumsum(sizes) - 1
    first = last - sizes + 1
    points = np.arange(sizes.sum()) + np.repeat(ends.inner[:, 0] - 1 - first, sizes)
    corners = graph.xy.take(points, axis=0, mode="clip")
    corners[first], corners[last] = ends.xy[:, 0], ends.xy[:, 1]

    along = np.concatenate([[0], np.cumsum(_norm(np.diff(corners, axis=0)))])
    rough = along[last] - along[first]
    pieces = np.maximum(np.rint(rough), 1).astype(np.int64)
    bounds = np.concatenate([[0], np.cumsum(pieces + 1)])
    ring = graph.degree[:, 0] == 2
    closed = graph.nodes[:, 0] == graph.nodes[:, 1]
    sigma = np.minimum(SIGMA_PX + SIGMA_RADII * ends.radius, MAX_SIGMA_PX)
    sigma = np.minimum(sigma, pieces / np.where(closed, 8, 4))
    xy, line = np.empty((bounds[-1], 2)), np.empty(pieces.max(initial=0) + 2 * _MARGIN + 1)
    _smooth(corners, along, first, last, bounds, sigma, ring, line, np.empty(_MARGIN + 1), xy)

    steps = np.diff(xy, axis=0, append=xy[-1:])
    steps[bounds[1:] - 1] = 0
    turning, sweep = np.zeros(len(sizes)), np.zeros(len(sizes))
    heading = np.arctan2(steps[:, 1].astype(np.float32), steps[:, 0].astype(np.float32))
    _turn(heading, bounds, ring, turning, sweep)
    return Centrelines(xy, bounds, np.add.reduceat(_norm(steps), bounds[:-1]), turning, sweep)


def _norm(steps: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.sqrt(steps[:, 0] ** 2 + steps[:, 1] ** 2)  # several times as fast as np.hypot


@kernel
def _smooth(
    corners: NDArray,
    along: NDArray,
    first: NDArray,
    last: NDArray,
    bounds: NDArray,
    sigma: NDArray,
    ring: NDArray,
    line: NDArray,
    weights: NDArray,
    xy: NDArray,
) -> None:
    """Resample and filter. A ring wraps round; other curves are mirrored through their ends."""
    for b in range(len(first)):
        pieces = bounds[b + 1] - bounds[b] - 1
        spacing = (along[last[b]] - along[first[b]]) / pieces
        taps = int(sigma[b] * _SIGMAS)
        total = -_WEIGHTS[0]
        for k in range(taps + 1):
            weights[k] = _WEIGHTS[int(k * _TAPS_PER_SIGMA / sigma[b])]
            total += 2 * weights[k]
        stop = _MARGIN + pieces
        for axis in range(2):
            j = first[b]
            for i in range(pieces + 1):
                at = along[first[b]] + i * spacing
                while j + 1 < last[b] and along[j + 1] < at:
                    j += 1
                share = (at - along[j]) / (along[j + 1] - along[j] + 1e-12)
                line[_MARGIN + i] = corners[j, axis] * (1 - share) + corners[j + 1, axis] * share
            for k in range(1, taps + 1):
                if ring[b]:
                    line[_MARGIN - k] = line[stop - k]
                    line[stop + k] = line[_MARGIN + k]
                else:
                    line[_MARGIN - k] = 2 * line[_MARGIN] - line[_MARGIN + k]
                    line[stop + k] = 2 * line[stop] - line[stop - k]
            for i in range(_MARGIN, stop + 1):
                value = weights[0] * line[i]
                for k in range(1, taps + 1):
                    value += weights[k] * (line[i - k] + line[i + k])
                xy[bounds[b] + i - _MARGIN, axis] = value / total


@kernel
def _turn(
    heading: NDArray, bounds: NDArray, ring: NDArray, turning: NDArray, sweep: NDArray
) -> None:
    """Range and total variation of the unwrapped heading, with a backlash of WOBBLE.

    A follower moves only when the heading is over WOBBLE / 2 away. Each real swing moves it by
    the swing less WOBBLE, which is added back.
    """
    for b in range(len(ring)):
        pieces = bounds[b + 1] - bounds[b] - 1
        previous = heading[bounds[b]]
        angle = low = high = extreme = total = sense = 0.0
        for i in range(1, pieces + ring[b]):
            current = heading[bounds[b] + (i if i < pieces else 0)]
            change = current - previous
            previous = current
            angle += change - 2 * math.pi * ((change > math.pi) - (change < -math.pi))
            low = angle if angle < low else low
            high = angle if angle > high else high
            if sense == 0:
                if high - low > WOBBLE:
                    sense = 1.0 if angle == high else -1.0
                    total = high - low
                    extreme = angle
            else:
                gain = (angle - extreme) * sense
                if gain < -WOBBLE:
                    sense = -sense
                    gain = -gain
                if gain > 0:
                    total += gain
                    extreme = angle
        turning[b] = total if sense else high - low
        sweep[b] = high - low

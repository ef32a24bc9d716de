"""Turn each branch's staircase of pixels into a smooth curve, and measure along it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vessel.compiling import kernel
from vessel.ends import Ends
from vessel.graph import Graph
from vessel.skeleton import SIDE, Skeleton

SIGMA_PX, SIGMA_RADII, MAX_SIGMA_PX = 1.5, 0.25, 16.0  # smoothing grows with the calibre
GRID_NOISE = 0.3  # radians; a change of direction that is undone within this is the pixel grid's
_STRIDE_PX = 1.0  # of the search for a wall
_END_NOISE_PX = 0.3  # an end comes from a centroid, and a shift smaller than this only blurs it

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


def smooth_centrelines(skeleton: Skeleton, graph: Graph, ends: Ends) -> Centrelines:
    """Join the ends through the skeleton, then centre the points, space and smooth them."""
    sizes = ends.inner[:, 1] - ends.inner[:, 0] + 2
    last = np.cumsum(sizes) - 1
    first = last - sizes + 1
    points = np.arange(sizes.sum()) + np.repeat(ends.inner[:, 0] - 1 - first, sizes)
    stairs = graph.xy.take(points, axis=0, mode="clip")
    stairs[first], stairs[last] = ends.xy[:, 0], ends.xy[:, 1]
    corners = stairs.copy()
    ring = graph.degree[:, 0] == 2
    _centre(stairs, first, last, graph.degree, skeleton.depth.reshape(-1, skeleton.stride), corners)
    corners[last[ring]] = corners[first[ring]]

    along = np.concatenate([[0], np.cumsum(_norm(np.diff(corners, axis=0)))])
    rough = along[last] - along[first]
    pieces = np.maximum(np.rint(rough), 1).astype(np.int64)
    bounds = np.concatenate([[0], np.cumsum(pieces + 1)])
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
def _centre(
    xy: NDArray, first: NDArray, last: NDArray, degree: NDArray, depth: NDArray, centred: NDArray
) -> None:
    """Move each point sideways to midway between the walls, where the bilinear mask is a half.

    A skeleton lies up to half a pixel to one side, and which side changes when the mask is
    flipped. A point stays if a wall is out of reach, as at the mouth of a side branch.
    """
    height, width = depth.shape
    for b in range(len(first)):
        if last[b] - first[b] < 2:
            continue
        for i in range(first[b] + (degree[b, 0] > 2), last[b] + (degree[b, 1] <= 2)):
            behind = i - 2 if i - 2 > first[b] else first[b]
            ahead = i + 2 if i + 2 < last[b] else last[b]
            nx = xy[behind, 1] - xy[ahead, 1]
            ny = xy[ahead, 0] - xy[behind, 0]
            norm = math.sqrt(nx * nx + ny * ny) + 1e-12
            nx /= norm
            ny /= norm
            x = xy[i, 0] + 1
            y = xy[i, 1] + 1
            if not (0 <= x <= width - 1 and 0 <= y <= height - 1):
                continue
            clear = depth[int(y + 0.5), int(x + 0.5)] / SIDE
            if clear == 0:
                continue
            shift = 0.0
            walls = 0
            for sense in (-1.0, 1.0):
                inside = 1.0
                distance = 0.9 * clear - 1 if clear > 2 else 0.0  # surely still in the mask
                while distance < 1.1 * clear + 1.5:
                    distance += _STRIDE_PX
                    u = x + sense * distance * nx
                    v = y + sense * distance * ny
                    value = 0.0
                    if 0 <= u < width - 1 and 0 <= v < height - 1:
                        column = int(u)
                        row = int(v)
                        u -= column
                        v -= row
                        for k in range(4):
                            share = (u if k & 1 else 1 - u) * (v if k & 2 else 1 - v)
                            value += share * (depth[row + (k >> 1), column + (k & 1)] > 0)
                    if value < 0.5:
                        shift += sense * (distance - _STRIDE_PX * (0.5 - value) / (inside - value))
                        walls += 1
                        break
                    inside = value
            if walls == 2:
                shift /= 2
                if i == first[b] or i == last[b]:
                    shift *= shift**2 / (shift**2 + _END_NOISE_PX**2)
                centred[i, 0] += nx * shift
                centred[i, 1] += ny * shift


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
    """Range and total variation of the unwrapped heading.

    The total adds up the swings from one extreme to the next, and an extreme counts only once the
    heading has come back from it by more than GRID_NOISE.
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
                if high - low > GRID_NOISE:
                    sense = 1.0 if angle == high else -1.0
                    total = high - low
                    extreme = angle
            else:
                gain = (angle - extreme) * sense
                if gain < -GRID_NOISE:
                    sense = -sense
                    gain = -gain
                if gain > 0:
                    total += gain
                    extreme = angle
        turning[b] = total if sense else high - low
        sweep[b] = high - low

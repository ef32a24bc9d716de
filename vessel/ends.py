"""Place the ends of each branch to a fraction of a pixel.

Thinning stops anywhere within a radius of the true end, which on a short vessel is most of the
error in length. The mask's area and centroids say where the end is much more closely.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vessel.graph import Graph
from vessel.territory import Territory

_INWARD = np.array([1, -1])
# For a round-ended bar up to two diameters long, the sides of the rectangle with the same second
# moments differ by about this share of its length.
_BAR_SHARE = 0.88


@dataclass(frozen=True)
class Ends:
    """Where each branch starts and stops, and the skeleton points to pass through between."""

    xy: NDArray[np.float64]  # (branches, 2, 2)
    inner: NDArray[np.int64]  # (branches, 2): the run of points clear of both ends
    radius: NDArray[np.float64]  # the skeleton's mean radius, a first guess at the calibre


def place_ends(graph: Graph, territory: Territory) -> Ends:
    """A branch ends at its junction's centre, or at the centre of its round end."""
    sizes = np.diff(graph.bounds)
    edges = np.column_stack([graph.bounds[:-1], graph.bounds[1:]])
    tips = np.column_stack([graph.bounds[:-1], graph.bounds[1:] - 1])
    radius = np.add.reduceat(graph.radius, edges[:, 0]) / sizes
    xy = graph.node_xy[graph.nodes]
    clearance = np.where(graph.degree > 2, graph.radius[tips], 0.0)

    blob = (graph.degree[:, 0] < 2) & (graph.degree[:, 1] < 2) & (sizes <= 2 * radius + 2)
    xy[blob] = _blob_ends(territory.between(*edges[blob].T), territory.squares[blob])

    usable = sizes - clearance[:, 0] - clearance[:, 1]
    window = np.minimum(1.5 * radius + 2, usable / 2).astype(np.int64)
    branch, side = np.nonzero((graph.degree == 1) & (~blob & (window > 0))[:, None])
    xy[branch, side], clearance[branch, side] = _round_ends(
        graph, territory, edges[branch, side], window[branch] * _INWARD[side]
    )
    box = territory.boxes[graph.vessel, None]
    xy = xy.clip(box[..., :2], box[..., 2:] - 1)  # a shape unlike a tube can overshoot

    skipped = np.column_stack([_covered(graph, xy[:, s], clearance[:, s], s) for s in (0, 1)])
    inner = edges + skipped * _INWARD
    inner[:, 1] = np.where(blob, inner[:, 0], np.maximum(inner[:, 0], inner[:, 1]))
    return Ends(xy, np.minimum(inner, edges[:, 1:]), radius)


def _round_ends(
    graph: Graph, territory: Territory, edge: NDArray[np.int64], window: NDArray[np.int64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Centre and radius of each round end, from the last two stretches of its branch.

    Stretches of areas A (the last) and B, with centroids D apart, have radius r = (A + B) / 4D.
    The tube would stop A / 4r beyond the last centroid if it were cut square, and the centre of a
    half disc of the same area lies πr / 4 short of that.
    """
    last = territory.between(edge, edge + window)
    before = territory.between(edge + window, edge + 2 * window)
    centroid = last[:, 1:] / last[:, :1]
    outward = centroid - before[:, 1:] / np.maximum(before[:, :1], 1)
    apart = np.maximum(np.hypot(*outward.T), 0.5)
    widest = graph.radius[edge + window] + 1
    radius = np.minimum((last[:, 0] + before[:, 0]) / (4 * apart), widest)
    beyond = np.minimum(last[:, 0] / (4 * radius), apart) - np.pi * radius / 4
    return centroid + outward * (beyond / apart)[:, None], radius


def _blob_ends(sums: NDArray[np.float64], squares: NDArray[np.float64]) -> NDArray[np.float64]:
    """Ends of the round-ended bar like each blob, whose skeleton is too short to point anywhere."""
    centre = sums[:, 1:] / sums[:, :1]
    xx, yy, xy = (squares / sums[:, :1] - centre[:, [0, 1, 0]] * centre[:, [0, 1, 1]]).T
    mean, spread = (xx + yy) / 2 + 1 / 12, np.hypot((xx - yy) / 2, xy)
    length = (np.sqrt(12 * (mean + spread)) - np.sqrt(12 * (mean - spread))) / _BAR_SHARE
    angle = np.arctan2(2 * xy, xx - yy) / 2
    half = np.column_stack([np.cos(angle), np.sin(angle)]) * length[:, None] / 2
    return np.stack([centre - half, centre + half], axis=1)


def _covered(
    graph: Graph, centre: NDArray[np.float64], radius: NDArray[np.float64], side: int
) -> NDArray[np.int64]:
    """How many points to skip at one end of each branch, so as to leave the disc at that end."""
    sizes = np.diff(graph.bounds)
    tried = np.minimum(2 * radius + 3, (sizes + 1) // 2 + radius).astype(np.int64).clip(1, sizes)
    starts = np.cumsum(tried) - tried
    rank = np.arange(tried.sum()) - np.repeat(starts, tried)
    tip = graph.bounds[1:] - 1 if side else graph.bounds[:-1]
    points = np.repeat(tip, tried) + rank * _INWARD[side]
    dx, dy = (graph.xy.take(points, axis=0) - np.repeat(centre, tried, axis=0)).T
    inside = dx * dx + dy * dy <= np.repeat(radius * radius, tried)
    return np.maximum.reduceat(rank * inside, starts) + 1

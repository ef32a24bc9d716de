"""From a mask to the measurements of its branches and vessels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from vessel.centrelines import Centrelines, smooth_centrelines
from vessel.ends import Ends, place_ends
from vessel.graph import Graph, build_graph
from vessel.measures import Branches, Tracing, Vessels
from vessel.skeleton import skeletonise
from vessel.territory import Territory, assign_pixels

MIN_LENGTH_PX = 3.0  # a branch shorter than this, or than it is wide, has no direction
MAX_PIXELS = 2**27  # keeps distances within 16 bits and indices within 32


def trace(mask: NDArray[np.bool_], *, field: NDArray[np.bool_] | None = None) -> Tracing:
    """Find the centrelines of a 2-D mask, in which non-zero is vessel, and measure them.

    `field` is where vessels can be seen. One that touches its edge or the image's is `cut`.
    The mask is not cleaned: a speck is a vessel, and a pinhole is a loop unless it is the tip of
    a notch.

    Ends are taken to be round, so a square-ended bar reads about 0.8 diameters short. Vessels that
    cross at under about 45° may get two junctions.

    Raises:
        ValueError: The mask is not 2-D or has over MAX_PIXELS, or the field has another shape.
    """
    mask = np.asarray(mask)
    if mask.ndim != 2:
        raise ValueError(f"A mask has two dimensions, but this one has shape {mask.shape}.")
    if mask.size > MAX_PIXELS:
        raise ValueError(f"The mask has {mask.size:,} pixels; the limit is {MAX_PIXELS:,}.")
    if field is not None and np.shape(field) != mask.shape:
        raise ValueError(f"The field has shape {np.shape(field)}, but the mask {mask.shape}.")

    skeleton = skeletonise(mask)
    graph = build_graph(skeleton)
    territory = assign_pixels(skeleton, graph)
    ends = place_ends(graph, territory)
    lines = smooth_centrelines(skeleton, graph, ends)
    branches = _measure_branches(graph, territory, ends, lines)
    vessels = _measure_vessels(graph, territory, branches, field)
    return Tracing(territory.branch_map, branches, vessels, lines.xy, lines.bounds, graph.nodes)


def _measure_branches(
    graph: Graph, territory: Territory, ends: Ends, lines: Centrelines
) -> Branches:
    first, last = lines.bounds[:-1], lines.bounds[1:] - 1
    x, y = (lines.xy[(first + last) // 2] + lines.xy[(first + last + 1) // 2]).T / 2
    chord = np.hypot(*(lines.xy[last] - lines.xy[first]).T)
    diameter = _diameter(graph, territory, ends, lines.length)
    directed = lines.length >= np.maximum(diameter, MIN_LENGTH_PX)
    open_ended = directed & (graph.nodes[:, 0] != graph.nodes[:, 1])
    # Ends less than a pixel apart cannot be told from ends a pixel apart.
    tortuosity = np.maximum(lines.length / np.maximum(chord, 1), 1)
    bends = directed | (graph.degree[:, 0] == 2)
    return Branches(
        vessel=graph.vessel,
        x=x,
        y=y,
        area=territory.area,
        length=lines.length,
        diameter=diameter,
        chord=chord,
        tortuosity=np.where(open_ended, tortuosity, np.nan),
        turning=lines.turning * bends,
        sweep=lines.sweep * bends,
        in_loop=graph.in_loop,
    )


def _diameter(
    graph: Graph, territory: Territory, ends: Ends, length: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Solve area = length × d + πd² / 8 for each round end, which holds however a tube bends.

    The discs at junctions belong to several branches and are left out. Where that leaves next to
    nothing, the distance to the background stands in.
    """
    junction = graph.degree > 2
    run = np.where(junction, ends.inner, np.column_stack([graph.bounds[:-1], graph.bounds[1:]]))
    area = territory.between(*run.T)[:, 0]
    border = graph.xy.take(run - 1, axis=0, mode="clip") + graph.xy.take(run, axis=0, mode="clip")
    offset = border / 2 - ends.xy
    shared = np.hypot(offset[..., 0], offset[..., 1]) * junction
    clear = np.maximum(length - shared[:, 0] - shared[:, 1], 0)
    caps = np.count_nonzero(graph.degree < 2, axis=1) * np.pi / 8
    measurable = ((clear >= 2) & (area > 0)) | ~(junction[:, 0] | junction[:, 1])
    divisor = clear + np.sqrt(clear**2 + 4 * caps * area)
    return np.divide(2 * area, divisor, out=2 * ends.radius, where=measurable)


def _measure_vessels(
    graph: Graph, territory: Territory, branches: Branches, field: NDArray[np.bool_] | None
) -> Vessels:
    def total(values: NDArray) -> NDArray[np.float64]:
        return np.bincount(graph.vessel, values).astype(np.float64)

    def mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
        known = ~np.isnan(values)
        weights = (branches.length + 1e-9) * known  # a disc has a diameter but no length
        with np.errstate(invalid="ignore"):
            return total(np.where(known, values, 0) * weights) / total(weights)

    longest = np.lexsort([branches.length, graph.vessel])[np.cumsum(np.bincount(graph.vessel)) - 1]
    x, y = graph.xy[(graph.bounds[longest] + graph.bounds[longest + 1]) // 2].T
    x = x + (territory.branch_map[y.astype(int), x.astype(int)] == 0)  # off a filled notch
    left, top, right, bottom = territory.boxes.T
    height, width = territory.branch_map.shape
    cut = (left == 0) | (top == 0) | (right == width) | (bottom == height)
    if field is not None and len(cut):
        clear = cv2.erode(np.ascontiguousarray(field, bool).view(np.uint8), None)
        touching = territory.branch_map[(clear == 0) & (territory.branch_map > 0)]
        cut[graph.vessel[touching - 1]] = True
    return Vessels(
        x=x,
        y=y,
        left=left,
        top=top,
        right=right,
        bottom=bottom,
        area=total(branches.area).astype(np.int64),
        length=total(branches.length),
        diameter=mean(branches.diameter),
        tortuosity=mean(branches.tortuosity),
        turning=total(branches.turning),
        loops=graph.loops,
        cut=cut,
    )

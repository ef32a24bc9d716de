"""Cut a skeleton into branches between nodes, and find its vessels and cycles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vessel.compiling import kernel
from vessel.skeleton import DEGREE, FIRST, Skeleton

MAX_FORKS = 4  # merged into one junction; with no limit a fine net would collapse to a point


@dataclass(frozen=True)
class Graph:
    """Branches as runs of skeleton points. Arrays of shape (branches, 2) describe the two ends."""

    path: NDArray[np.int64]  # padded flat index of the points, branch after branch
    xy: NDArray[np.float64]  # (points, 2)
    radius: NDArray[np.float64]  # at each point
    bounds: NDArray[np.int64]  # branch i is path[bounds[i]:bounds[i + 1]]
    nodes: NDArray[np.int64]  # (branches, 2)
    degree: NDArray[np.int64]  # (branches, 2): 0 dot, 1 free end, 2 ring, more at a junction
    node_xy: NDArray[np.float64]  # (nodes, 2)
    vessel: NDArray[np.int64]  # of each branch
    in_loop: NDArray[np.bool_]  # of each branch
    loops: NDArray[np.int64]  # of each vessel


def build_graph(skeleton: Skeleton) -> Graph:
    """Follow the skeleton's links, and merge forks whose discs overlap into one junction."""
    degrees = DEGREE[skeleton.links[skeleton.points]]
    origins = np.concatenate([skeleton.points[degrees != 2], skeleton.points[degrees == 2]])
    room = int(degrees.sum()) + len(degrees) + 1
    path, bounds = np.empty(room, np.int64), np.zeros(room, np.int64)
    exits = np.empty(2 * room, np.uint8)
    count = _walk(
        origins, skeleton.steps, skeleton.links, skeleton.links.copy(), path, bounds, exits
    )
    bounds = bounds[: count + 1]
    path, sizes = path[: bounds[-1]], np.diff(bounds)

    ends = np.column_stack([path[bounds[:-1]], path[bounds[1:] - 1]])
    places, nodes = np.unique(ends, return_inverse=True)
    degree = DEGREE[skeleton.links[ends]]
    group, spanning = _group(nodes, len(places), len(places))
    vessel = group[nodes[:, 0]]
    loops = np.bincount(vessel, ~spanning & (sizes > 1)).astype(np.int64)
    in_loop = _on_cycle(nodes.ravel(), exits[: 2 * count]) & (sizes > 1)

    # Thinning turns a thick X into two forks and a bridge that is shorter than their radii.
    overlap = sizes - 1 <= skeleton.radius(ends[:, 0]) + skeleton.radius(ends[:, 1])
    bridges = np.flatnonzero(overlap & (degree[:, 0] > 2) & (degree[:, 1] > 2))
    bridges = bridges[np.argsort(sizes[bridges], kind="stable")]
    junction, merged = _group(nodes[bridges], len(places), MAX_FORKS)
    keep = np.ones(count, bool)
    keep[bridges[merged]] = False
    forks = np.bincount(junction)
    node_xy = [np.bincount(junction, axis) / forks for axis in _xy(places, skeleton.stride).T]

    path = path[np.repeat(keep, sizes)]
    return Graph(
        path=path,
        xy=_xy(path, skeleton.stride),
        radius=skeleton.radius(path),
        bounds=np.concatenate([[0], np.cumsum(sizes[keep])]),
        nodes=junction[nodes[keep]],
        degree=degree[keep],
        node_xy=np.column_stack(node_xy),
        vessel=vessel[keep],
        in_loop=in_loop[keep],
        loops=loops,
    )


def _xy(points: NDArray[np.int64], stride: int) -> NDArray[np.float64]:
    rows = points // stride
    return np.column_stack([points - rows * stride, rows]) - 1.0


def _on_cycle(nodes: NDArray[np.int64], exits: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """In a planar graph, an edge is on a cycle if the faces on its two sides differ.

    Entries 2i and 2i + 1 are the two ends of edge i. A face is what one walks round by leaving
    each node along the next edge clockwise.
    """
    clockwise = np.argsort(nodes * 8 + exits)
    degree = np.bincount(nodes)
    after = np.arange(1, len(nodes) + 1)
    after[np.cumsum(degree) - 1] -= degree
    face, _ = _group(np.column_stack([clockwise ^ 1, clockwise[after]]), len(nodes), len(nodes))
    return face[::2] != face[1::2]


def _group(
    pairs: NDArray[np.int64], count: int, limit: int
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Join pairs in order, into groups of at most `limit`: the groups, and which pairs joined."""
    group, joined = np.arange(count), np.zeros(len(pairs), bool)
    _join(pairs.ravel(), limit, group, np.ones(count, np.int64), joined)
    return group, joined


@kernel
def _join(pairs: NDArray, limit: int, parent: NDArray, size: NDArray, joined: NDArray) -> None:
    """Union-find. A root is its group's lowest member, so one last pass numbers the groups."""
    for i in range(len(joined)):
        a = pairs[2 * i]
        b = pairs[2 * i + 1]
        while parent[a] != a:
            parent[a] = parent[parent[a]]
            a = parent[a]
        while parent[b] != b:
            parent[b] = parent[parent[b]]
            b = parent[b]
        if a != b and size[a] + size[b] <= limit:
            low = a if a < b else b
            size[low] = size[a] + size[b]
            parent[a + b - low] = low
            joined[i] = True
    groups = 0
    for i in range(len(parent)):
        if parent[i] == i:
            parent[i] = groups
            groups += 1
        else:
            parent[i] = parent[parent[i]]


@kernel
def _walk(
    origins: NDArray,
    steps: NDArray,
    links: NDArray,
    unused: NDArray,
    path: NDArray,
    bounds: NDArray,
    exits: NDArray,
) -> int:
    """Follow each link once, from node to node. Nodes come first, so what remains is rings."""
    count = 0
    used = 0
    for i in range(len(origins)):
        origin = origins[i]
        dot = links[origin] == 0
        while dot or unused[origin]:
            dot = False
            p = origin
            path[used] = p
            used += 1
            exits[2 * count] = exits[2 * count + 1] = FIRST[unused[p]]
            while unused[p]:
                k = FIRST[unused[p]]
                unused[p] &= ~(1 << k)
                p += steps[k]
                unused[p] &= ~(1 << (k ^ 4))
                exits[2 * count + 1] = k ^ 4
                path[used] = p
                used += 1
                if DEGREE[links[p]] != 2:
                    break
            count += 1
            bounds[count] = used
    return count

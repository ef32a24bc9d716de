"""What tracing a mask returns. Sizes are in pixels, and (0, 0) is the top left pixel's centre."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True)
class Branches:
    """One entry for each stretch of vessel between ends and junctions.

    Attributes:
        vessel: Its index in `Vessels`.
        x: With `y`, the midpoint of the centreline.
        area: Its pixels; 0 only for a link between junctions in pixel-sized noise.
        length: Between the centres of junctions or round ends; 0 for a disc.
        diameter: The mean width, away from junctions.
        chord: The distance between the ends.
        tortuosity: Length over chord; NaN if it is closed or too short for a direction.
        turning: The total absolute turning, in radians; 0 if it is too short.
        sweep: The range of the tangent's angle: 0 for a line, π for a hairpin, 2π for a ring.
        in_loop: Whether it lies on a closed cycle.
    """

    vessel: NDArray[np.int64]
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    area: NDArray[np.int64]
    length: NDArray[np.float64]
    diameter: NDArray[np.float64]
    chord: NDArray[np.float64]
    tortuosity: NDArray[np.float64]
    turning: NDArray[np.float64]
    sweep: NDArray[np.float64]
    in_loop: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.vessel)


@dataclass(frozen=True)
class Vessels:
    """One entry for each 8-connected component of the mask.

    Attributes:
        x: With `y`, a pixel of the vessel, halfway along its longest branch.
        left: With `top`, `right` and `bottom`, its box: `mask[top:bottom, left:right]`.
        area: Its pixels.
        length: The sum over its branches.
        turning: The sum over its branches, in radians.
        diameter: The mean over its branches, weighted by length.
        tortuosity: Likewise, over those that have one; NaN if none has.
        loops: The closed ones, which are its holes.
        cut: Whether it touches the edge of the field or image, so that sizes are "at least".
    """

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    left: NDArray[np.int64]
    top: NDArray[np.int64]
    right: NDArray[np.int64]
    bottom: NDArray[np.int64]
    area: NDArray[np.int64]
    length: NDArray[np.float64]
    diameter: NDArray[np.float64]
    tortuosity: NDArray[np.float64]
    turning: NDArray[np.float64]
    loops: NDArray[np.int64]
    cut: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.x)


@dataclass(frozen=True)
class Tracing:
    """The vessels of one mask. `branch_map` is 0 outside it and i + 1 on branch i."""

    branch_map: NDArray[np.int32]
    branches: Branches
    vessels: Vessels
    _points: NDArray[np.float64]
    _bounds: NDArray[np.int64]
    _nodes: NDArray[np.int64]

    def paint(self, values: NDArray, background: int = 0) -> NDArray:
        """A map of the mask's shape, with `values[i]` on branch i."""
        pixels = np.flatnonzero(self.branch_map > 0)
        painted = np.full(self.branch_map.shape, background, values.dtype)
        painted.ravel()[pixels] = values[self.branch_map.take(pixels) - 1]
        return painted

    def centreline(self, branch: int) -> NDArray[np.float64]:
        """The smoothed centreline as (n, 2) x, y: at least two points, about a pixel apart."""
        return self._points[self._bounds[:-1][branch] : self._bounds[1:][branch]].copy()

    def to_networkx(self) -> "nx.MultiGraph":
        """Ends and junctions as nodes (`x`, `y`, `vessel`), and branches as edges.

        An edge's key is its branch's index and its attributes are the fields of `Branches`, as
        plain numbers that GraphML can hold. The graph has one independent cycle for each loop.
        """
        import networkx as nx

        columns = {f.name: getattr(self.branches, f.name).tolist() for f in fields(Branches)}
        graph = nx.MultiGraph()
        for branch, (start, stop) in enumerate(self._nodes.tolist()):
            row = {name: column[branch] for name, column in columns.items()}
            if start == stop and not row["in_loop"]:
                stop = -1 - start  # a dot has one skeleton point, yet is no cycle
            ends = self.centreline(branch)[[0, -1]].tolist()
            for node, (x, y) in zip((start, stop), ends, strict=True):
                graph.add_node(node, x=x, y=y, vessel=row["vessel"])
            graph.add_edge(start, stop, key=branch, **row)
        return nx.convert_node_labels_to_integers(graph)

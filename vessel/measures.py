"""What tracing a mask returns. Sizes are in pixels, and (0, 0) is the top left pixel's centre."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True)
class Branches:
    """One entry for each stretch of vessel between ends and junctions."""

    vessel: NDArray[np.int64]  # index into Vessels
    x: NDArray[np.float64]  # midpoint of the centreline
    y: NDArray[np.float64]
    area: NDArray[np.int64]  # pixels; 0 only for a link between junctions in pixel-sized noise
    length: NDArray[np.float64]  # between the centres of junctions or round ends; 0 for a disc
    diameter: NDArray[np.float64]  # mean width, away from junctions
    chord: NDArray[np.float64]  # distance between the ends
    tortuosity: NDArray[np.float64]  # length / chord; NaN if closed or too short for a direction
    turning: NDArray[np.float64]  # total absolute turning, radians; 0 if too short
    sweep: NDArray[np.float64]  # range of the tangent's angle: 0 line, π hairpin, 2π ring
    in_loop: NDArray[np.bool_]  # lies on a closed cycle

    def __len__(self) -> int:
        return len(self.vessel)


@dataclass(frozen=True)
class Vessels:
    """One entry for each 8-connected component of the mask."""

    x: NDArray[np.float64]  # a pixel of the vessel, halfway along its longest branch
    y: NDArray[np.float64]
    left: NDArray[np.int64]  # the vessel lies in mask[top:bottom, left:right]
    top: NDArray[np.int64]
    right: NDArray[np.int64]
    bottom: NDArray[np.int64]
    area: NDArray[np.int64]
    length: NDArray[np.float64]  # sum over branches
    diameter: NDArray[np.float64]  # mean over branches, weighted by length
    tortuosity: NDArray[np.float64]  # likewise, over those that have one; NaN if none has
    turning: NDArray[np.float64]  # sum over branches
    loops: NDArray[np.int64]  # closed ones: the holes in the component
    cut: NDArray[np.bool_]  # touches the edge of the field or image, so sizes are "at least"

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

"""Vessels in source pixels: as a table of connected vessels, and as a graph of branches."""

from dataclasses import fields
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from classifiers import JesType
from idps.errors import OutputError
from idps.inputs import ViewTransform
from vessel import Vessels, trace

if TYPE_CHECKING:
    import networkx as nx

_CENTRELINE_ERROR_PX = 0.25
_BOX = ("left", "top", "right", "bottom")


def vessel_columns(vessels: Vessels, transform: ViewTransform | None = None) -> dict[str, NDArray]:
    """Return the measurements in source pixels. Without a transform, the mask is the source.

    `x` and `y` lie on the vessel, and `left`, `top`, `right` and `bottom` bound it. A vessel that
    is `cut` leaves the field.
    """
    transform = transform or ViewTransform((0, 0, 1, 1), (1, 1))
    x, y = transform.points_to_source(np.column_stack([vessels.x, vessels.y])).T
    boxes = np.column_stack([vessels.left, vessels.top, vessels.right, vessels.bottom])
    return {
        "x": x,
        "y": y,
        "length_px": vessels.length * transform.scale,
        "diameter_px": vessels.diameter * transform.scale,
        "tortuosity": vessels.tortuosity,
        "loops": vessels.loops,
        "cut": vessels.cut,
        **dict(zip(_BOX, transform.edges_to_source(boxes).T, strict=True)),
    }


def no_vessels() -> dict[str, NDArray]:
    """The same columns without rows."""
    empty: NDArray = np.zeros(0)
    return vessel_columns(Vessels(*[empty] * len(fields(Vessels))))


def vessel_graph(
    labels: NDArray[np.uint8],
    columns: dict[str, NDArray],
    transform: ViewTransform,
    um_per_px: float | None,
) -> "nx.MultiGraph":
    """Trace the vessels of a view's labels again. See `Evidence.vessel_graph`."""
    import networkx as nx

    types = labels * (labels <= JesType.B3.value)
    tracing, scale = trace(types > 0), transform.scale
    if len(tracing.vessels) != len(columns["x"]):
        raise OutputError("its stored mask and vessels do not match. Score it again")
    # A link between junctions may have no pixel, and so no type.
    counts = np.zeros((len(tracing.branches), max(JesType) + 1), np.int64)
    np.add.at(counts, (tracing.branch_map[types > 0] - 1, types[types > 0]), 1)

    traced, graph = tracing.to_networkx(), nx.MultiGraph()
    places = np.reshape([(values["x"], values["y"]) for values in traced.nodes.values()], (-1, 2))
    places = transform.points_to_source(places).round(2)
    for (node, values), (x, y) in zip(traced.nodes.items(), places.tolist(), strict=True):
        graph.add_node(node, x=x, y=y, vessel=values["vessel"])
    for start, stop, key, branch in traced.edges(keys=True, data=True):
        vessel, code = branch["vessel"], counts[key].argmax()
        length, diameter = branch["length"] * scale, branch["diameter"] * scale
        points = tracing.centreline(key).astype(np.float32)
        corners = cv2.approxPolyDP(points, _CENTRELINE_ERROR_PX, False).reshape(-1, 2)
        line = transform.points_to_source(corners).round(2)
        values = {
            "vessel": vessel,
            "jes_type": JesType(code).name if code else None,
            "vessel_jes_type": JesType(columns["type"][vessel]).name,
            "vessel_cut": bool(columns["cut"][vessel]),
            "length_px": round(length, 4),
            "diameter_px": round(diameter, 4),
            "length_um": round(length * um_per_px, 3) if um_per_px else None,
            "diameter_um": round(diameter * um_per_px, 3) if um_per_px else None,
            "tortuosity": None
            if np.isnan(branch["tortuosity"])
            else round(branch["tortuosity"], 5),
            "turning_rad": round(branch["turning"], 4),
            "in_loop": branch["in_loop"],
            "centreline": " ".join(f"{x},{y}" for x, y in line.tolist()),
        }
        graph.add_edge(start, stop, key=key, **{k: v for k, v in values.items() if v is not None})
    return graph

"""A frame's vessels as a graph: ends and junctions are nodes, and branches are edges."""

import io
import math
from typing import Any

import cv2
import networkx as nx
import numpy as np
from numpy.typing import NDArray

from classifiers import JES_TYPES
from idps.core import Evidence, FrameResult, Label
from idps.errors import OutputError
from idps.exports.lesion_summary import LesionSummary, plain
from vessel import Tracing, trace

FORMAT = 1

_CENTRELINE_ERROR_PX = 0.25


def render_graphml(summary: LesionSummary, number: int) -> bytes:
    """The graph of the lesion's frame `number`, counted from 1, which must have been measured."""
    frame = summary.lesion.frames[number - 1]
    evidence = frame.evidence
    assert evidence is not None
    graph = vessel_graph(evidence)
    graph.graph.update(_known(_about(summary, number, frame, evidence)))
    buffer = io.BytesIO()
    # Not `write_graphml`, whose bytes depend on whether lxml is installed.
    nx.write_graphml_xml(graph, buffer, named_key_ids=True)
    return buffer.getvalue()


def vessel_graph(evidence: Evidence) -> nx.MultiGraph:
    """In pixels of the source. `vessel` counts from 0 along the frame's rows in vessels.csv."""
    labels = evidence.labels
    tracing = trace((labels >= Label.A) & (labels <= Label.B3))
    vessels = {name: column.tolist() for name, column in evidence.vessels.items()}
    if len(tracing.vessels) != len(vessels["x"]):
        raise OutputError("its stored mask and vessels do not match. Score it again")
    left, top, right, bottom = evidence.field.box
    scale = max(right - left, bottom - top) / max(labels.shape)

    def in_source(points: Any) -> NDArray[np.float64]:
        return ((left, top) + (np.asarray(points, float) + 0.5) * scale - 0.5).round(2)

    traced, graph = tracing.to_networkx(), nx.MultiGraph()
    places = in_source(np.reshape([(n["x"], n["y"]) for n in traced.nodes.values()], (-1, 2)))
    for (node, vessel), (x, y) in zip(traced.nodes(data="vessel"), places.tolist(), strict=True):
        graph.add_node(node, x=x, y=y, vessel=vessel)
    types, um = _branch_types(tracing, labels), evidence.um_per_px
    for start, stop, key, branch in traced.edges(keys=True, data=True):
        vessel = branch["vessel"]
        length, diameter = branch["length"] * scale, branch["diameter"] * scale
        points = tracing.centreline(key).astype(np.float32)
        line = in_source(cv2.approxPolyDP(points, _CENTRELINE_ERROR_PX, False).reshape(-1, 2))
        values = {
            "vessel": vessel,
            "jes_type": JES_TYPES[types[key] - 1] if types[key] else None,
            "vessel_jes_type": JES_TYPES[vessels["type"][vessel] - 1],
            "vessel_cut": vessels["cut"][vessel] == 1,
            "length_px": round(length, 4),
            "diameter_px": round(diameter, 4),
            "length_um": round(length * um, 3) if um else None,
            "diameter_um": round(diameter * um, 3) if um else None,
            "tortuosity": round(branch["tortuosity"], 5),
            "turning_rad": round(branch["turning"], 4),
            "in_loop": branch["in_loop"],
            "centreline": " ".join(f"{x},{y}" for x, y in line.tolist()),
        }
        graph.add_edge(start, stop, key=key, **_known(values))
    return graph


def _branch_types(tracing: Tracing, labels: NDArray[np.uint8]) -> list[int]:
    """Each branch's commonest label, or 0 for a link between junctions that has no pixel."""
    on = tracing.branch_map > 0
    counts = np.zeros((len(tracing.branches), len(Label)), np.int64)
    np.add.at(counts, (tracing.branch_map[on] - 1, labels[on]), 1)
    return counts[:, : Label.B3 + 1].argmax(1).tolist()


def _about(
    summary: LesionSummary, number: int, frame: FrameResult, evidence: Evidence
) -> dict[str, Any]:
    width, height = evidence.field.source_size
    return {
        "format": FORMAT,
        "lesion": summary.name,
        "number": number,
        "sha256": frame.sha256,
        "frame": frame.index,
        "time_s": frame.time_s,
        "status": frame.status.value,
        "reason": frame.reason and plain(frame.reason),
        "width_px": int(width),
        "height_px": int(height),
        "um_per_px": evidence.um_per_px and float(evidence.um_per_px),
        "frame_corrections": "; ".join(frame.corrections) or None,
        "lesion_result": summary.result,
        "lesion_corrections": " ".join(summary.corrections) or None,
        "fitted_on": summary.basis,
        "notice": summary.notice,
        "software": summary.software,
    }


def _known(values: dict[str, Any]) -> dict[str, Any]:
    """GraphML has no empty value, so what is unknown is left out."""
    return {
        name: value
        for name, value in values.items()
        if value is not None and not (isinstance(value, float) and math.isnan(value))
    }

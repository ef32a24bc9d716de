"""A frame's vessels as a graph: ends and junctions are nodes, and branches are edges."""

import io
import math
from typing import Any

import networkx as nx

from idps.core import Evidence, FrameResult
from idps.exports.character_sets import plain
from idps.reports import LesionSummary

FORMAT = 1


def render_graphml(summary: LesionSummary, number: int) -> bytes:
    """Render the lesion's frame `number`, counted from 1, which must have been measured."""
    frame = summary.lesion.frames[number - 1]
    evidence = frame.evidence
    assert evidence is not None
    graph = evidence.vessel_graph()
    graph.graph.update(_known(_about(summary, number, frame, evidence)))
    buffer = io.BytesIO()
    # Not `write_graphml`, whose bytes depend on whether lxml is installed. Keys are numbered,
    # because their ids must be unique, and both nodes and edges have `vessel`.
    nx.write_graphml_xml(graph, buffer)
    return buffer.getvalue()


def _about(
    summary: LesionSummary, number: int, frame: FrameResult, evidence: Evidence
) -> dict[str, Any]:
    width, height = evidence.field.source_size
    return {
        "format": FORMAT,
        "lesion": summary.lesion.lesion,
        "number": number,
        "sha256": frame.sha256,
        "frame": frame.index,
        "time_s": frame.time_s,
        "status": frame.status.value,
        "reason": frame.reason,
        "width_px": int(width),
        "height_px": int(height),
        "um_per_px": evidence.um_per_px and float(evidence.um_per_px),
        "frame_corrections": "; ".join(frame.corrections) or None,
        "lesion_result": summary.result,
        "lesion_corrections": summary.all_corrections or None,
        "fitted_on": summary.lesion.model.fitted_on,
        "notice": summary.notice,
        "software": summary.software,
    }


def _known(values: dict[str, Any]) -> dict[str, Any]:
    """GraphML has no empty value, so what is unknown is left out."""
    return {
        name: plain(value) if isinstance(value, str) else value
        for name, value in values.items()
        if value is not None and not (isinstance(value, float) and math.isnan(value))
    }

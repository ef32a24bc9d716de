"""The columns of each table. People script against them: add at the end, and rename none."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ava import Ava, size_class
from classifiers import JES_TYPES
from idps.core import FrameResult, LesionResult, Status
from idps.runs.table_formats import Cell, csv_block, csv_line

_TYPE_NAMES = np.array(["", *JES_TYPES])

STUDY = ("study_uid", "accession")

_ADDED = ("probability", "corrected", "probability_uncorrected")
_VESSEL_FORMATS = {
    "x": "%.1f",
    "y": "%.1f",
    "jes_type": "%s",
    "length_px": "%.2f",
    "diameter_px": "%.3f",
    "tortuosity": "%.4f",
    "loops": "%d",
    "cut": "%d",
}


def frame_columns(features: Iterable[str]) -> tuple[str, ...]:
    return (
        *("file", "frame", "lesion", "status", "reason", "time_s", "jes_type"),
        *features,
        *("p_deep", "mask", "assessable", "model", *_ADDED, "reason_code", *STUDY),
    )


def lesion_columns(features: Iterable[str]) -> tuple[str, ...]:
    return (
        *("lesion", "patient", "status", "reason"),
        *("frames_used", "frames_refused", "frames_failed", "jes_type"),
        *features,
        *("p_deep", "p_mm_or_deeper", "depth", "report", "model", *_ADDED),
        *("call", "call_uncorrected", "reason_code", *STUDY),
    )


def frame_row(
    frame: FrameResult, *, lesion: str | None, mask: str | None, basis: str | None
) -> dict[str, Cell]:
    return {
        "file": frame.path,
        "frame": frame.index,
        "lesion": lesion,
        "time_s": None if frame.time_s is None else round(frame.time_s, 4),
        **_findings(frame),
        "mask": mask,
        "assessable": frame.assessable,
        "model": basis,
        "corrected": "; ".join(frame.corrections) or None,
    }


def lesion_row(lesion: LesionResult, *, report: str | None) -> dict[str, Cell]:
    changed = sum(bool(frame.uncorrected or frame.corrections) for frame in lesion.frames)
    return {
        "lesion": lesion.lesion,
        "patient": lesion.patient,
        "frames_used": lesion.count(Status.SCORED),
        "frames_refused": lesion.count(Status.UNASSESSABLE),
        "frames_failed": lesion.count(Status.FAILED),
        **_findings(lesion),
        "p_mm_or_deeper": lesion.p_mm_or_deeper,
        "depth": lesion.depth,
        "report": report,
        "model": lesion.model.fitted_on,
        "corrected": f"{changed} of {len(lesion.frames)} frames" if changed else None,
        "call": lesion.call,
        "call_uncorrected": (lesion.uncorrected or lesion).call,
    }


def vessel_header(*, scaled: bool) -> tuple[str, ...]:
    return ("file", "frame", *_VESSEL_FORMATS, *("length_um", "diameter_um") * scaled)


def vessel_lines(
    file: str,
    frame: int,
    vessels: Mapping[str, NDArray],
    um_per_px: float | None,
    *,
    scaled: bool = False,
) -> bytes:
    """The rows of one frame or mask. Vessels without a `type` get an empty `jes_type`."""
    types = vessels.get("type", np.zeros(len(vessels["x"]), int))
    values = {**vessels, "jes_type": _TYPE_NAMES[types]}
    columns = [(form, values[name]) for name, form in _VESSEL_FORMATS.items()]
    if scaled:
        um = um_per_px or np.nan
        columns += [("%.2f", vessels[name] * um) for name in ("length_px", "diameter_px")]
    return csv_block((file, frame), columns)


def ava_header(*, scaled: bool) -> tuple[str, ...]:
    return (
        *("file", "frame", "x", "y", "area_px", "major_axis_px", "ring_type", "enclosure", "cut"),
        *("area_mm2", "major_axis_mm", "jes_class") * scaled,
    )


def ava_lines(
    file: str, frame: int, avas: Sequence[Ava], um_per_px: float | None, *, scaled: bool
) -> Iterator[bytes]:
    for ava in avas:
        area, axis = ava.area, ava.major_axis
        x, y = np.mean(ava.outline, axis=0).round(1).tolist()
        cells: list[Cell] = [file, frame, x, y, round(area, 1), round(axis, 1)]
        cells += [str(_TYPE_NAMES[ava.ring_type]), round(ava.enclosure, 3), int(ava.cut)]
        if um_per_px:
            mm = um_per_px / 1000
            cells += [round(area * mm**2, 5), round(axis * mm, 4), size_class(axis * mm)]
        elif scaled:
            cells += [None] * 3
        yield csv_line(cells)


def _findings(result: FrameResult | LesionResult) -> dict[str, Cell]:
    return {
        "status": result.status.value,
        "reason": result.reason,
        "reason_code": result.reason_code,
        "jes_type": result.jes_type,
        **result.features,
        "p_deep": result.p_deep,
        "probability": result.probability,
        "probability_uncorrected": (result.uncorrected or result).probability,
    }

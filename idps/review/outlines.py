"""A frame's evidence as outlines and measurements, which the page draws sharp at any zoom."""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ava import Ava
from idps.base import tr
from idps.core import Evidence, Label
from idps.reports import VESSEL_LABELS, figures, physical

_FINER = 3  # than the view
_ROUGHNESS = 0.9  # of a fine pixel
_RIM = 0.011  # of the field: a little more than a view leaves out


def scene(evidence: Evidence) -> dict[str, Any]:
    """Each of `rims` is a layer's name, a vessel's row or -1, and corners x, y, x, y…

    A corner lies at `origin + step * (x, y)` in the source.
    """
    numbers, table = vessel_numbers(evidence), evidence.vessels
    rows = [
        dict(zip(table, row, strict=True))
        for row in zip(*(c.tolist() for c in table.values()), strict=True)
    ]
    row_of = np.full(numbers.max() + 1, -1)
    for position, row in enumerate(rows):
        if pixel := pixel_at(evidence, row["x"], row["y"]):
            row_of[numbers[pixel]] = position
    row_of[0], transform = -1, evidence.transform
    return {
        "origin": transform.points_to_source((-0.5, -0.5)).tolist(),
        "step": transform.scale / _FINER,
        "rims": list(_rims(evidence, row_of[_spread(numbers)])),
        "vessels": [_vessel(row, evidence) for row in rows],
        "avas": [{"outline": a.outline, "facts": ava_facts(a, evidence)} for a in evidence.avas],
    }


def vessel_numbers(evidence: Evidence) -> NDArray[np.int32]:
    """For each pixel of the view, a number that its vessel's pixels share, or 0."""
    is_vessel = (evidence.labels >= Label.A) & (evidence.labels <= Label.B3)
    return cv2.connectedComponents(is_vessel.view(np.uint8))[1]


def pixel_at(evidence: Evidence, x: float, y: float) -> tuple[int, int] | None:
    """The view's row and column at a point of the source, or None outside it."""
    column, row = np.floor(evidence.transform.points_to_view((x, y)) + 0.5)
    height, width = evidence.labels.shape
    return (int(row), int(column)) if 0 <= row < height and 0 <= column < width else None


def _spread(numbers: NDArray[np.int32]) -> NDArray[np.int32]:
    """Smooth edges reach a pixel past the vessels."""
    return np.where(numbers, numbers, cv2.dilate(numbers.astype(np.float32), None).astype(np.int32))


def _rims(evidence: Evidence, rows: NDArray[np.int64]) -> Iterator[tuple[str, int, list[int]]]:
    height, width = evidence.labels.shape
    labels = evidence.labels_at(_FINER * width, _FINER * height)
    labels = cv2.copyTo(labels, _within_rim(evidence, labels.shape))
    for label in (*VESSEL_LABELS, Label.UNASSESSABLE):
        # Contours run through pixels' centres. One more pixel makes those the original's corners.
        plane = cv2.dilate((labels == label.value).view(np.uint8), np.ones((2, 2), np.uint8))
        for rim in cv2.findContours(plane, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            corners = cv2.approxPolyDP(rim, _ROUGHNESS, closed=True)
            if len(corners) > 2:
                x, y = rim[:, 0].T // _FINER
                row = (
                    -1 if label == Label.UNASSESSABLE else np.bincount(rows[y, x] + 1).argmax() - 1
                )
                yield label.name, int(row), corners.ravel().tolist()


def _within_rim(evidence: Evidence, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """The black corners and the field's very edge are never assessed, which needs no marking."""
    corners = evidence.transform.edges_to_view(evidence.field.outline)
    corners = np.rint(_FINER * corners).astype(np.int32)
    inside = cv2.fillConvexPoly(np.zeros(shape, np.uint8), corners, 1)
    return cv2.polylines(inside, [corners], True, 0, round(2 * _RIM * max(shape)))


def _vessel(row: dict[str, Any], evidence: Evidence) -> dict[str, Any]:
    winding = row["tortuosity"]
    return {
        "type": Label(row["type"]).name,
        "at": [round(row[axis], 2) for axis in "xy"],
        "box": [round(row[side]) for side in ("left", "top", "right", "bottom")],
        "facts": [
            (tr("Diameter"), length_text(row["diameter_px"], evidence)),
            (tr("Length"), length_text(row["length_px"], evidence, cut=row["cut"])),
            (tr("Arc over chord"), "–" if math.isnan(winding) else f"{winding:.2f}"),
            (tr("Closed loops"), str(row["loops"])),
        ],
    }


def ava_facts(area: Ava, evidence: Evidence) -> list[tuple[str, str]]:
    facts = [
        (tr("Major axis"), length_text(area.major_axis, evidence, cut=area.cut)),
        (tr("Ringed by"), Label(area.ring_type).name if area.ring_type else tr("no type B vessel")),
    ]
    if size := evidence.ava_class(area):
        name, at_least = f"AVA-{size}", area.cut and size != "large"
        facts.append((tr("Class"), tr("at least {size}", size=name) if at_least else name))
    return facts


def length_text(pixels: float, evidence: Evidence, *, cut: bool = False) -> str:
    scale = evidence.um_per_px
    size = physical(pixels * scale) if scale else tr("{number} px", number=figures(pixels))
    return tr("at least {size}", size=size) if cut else size

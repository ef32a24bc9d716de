"""The 13 features: each declared once, and computed here for one frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ava import Ava
from ava.areas import longest_span
from classifiers import Colours
from vessel import Branches, Vessels

_B1, _B2, _B3 = 2, 3, 4
_CLUSTER_CELLS = 72  # across the field
_CLUSTER_GAP_CELLS = 5
_LOOP_SPAN = 0.05  # field widths; at twice this, a vessel is no longer a loop
_KNOT_LENGTH = 1.5  # diameters


@dataclass(frozen=True)
class Feature:
    """What a feature means.

    Attributes:
        name: Its column.
        label: Its name for readers.
        unit: "share" (0 to 1), "field widths", "field widths²", "degrees" or "radians".
        direction: 1 if published sources tie higher values to deeper invasion, -1 if lower values,
            and 0 if none gives a direction.
        meaning: One sentence.
    """

    name: str
    label: str
    unit: str
    direction: int
    meaning: str


FEATURES = (
    Feature("flatness", "Flatness", "share", -1, "The share of the field that is free of nodules."),
    Feature(
        "background_color",
        "Brownish background",
        "share",
        0,
        "The share of the mucosa between the vessels that is brownish.",
    ),
    Feature(
        "dominant_color",
        "Dominant colour",
        "degrees",
        0,
        "The hue of the mucosa between the vessels: 30 is red, 90 yellow and 150 green.",
    ),
    Feature(
        "type_b_share", "Type B vessels", "share", 0, "The share of vessel length that is type B."
    ),
    Feature("b2_share", "B2 vessels", "share", 1, "The share of type B length that is B2."),
    Feature("b3_share", "B3 vessels", "share", 1, "The share of type B length that is B3."),
    Feature("diameter", "Vessel diameter", "field widths", 1, "The mean width of the vessels."),
    Feature(
        "tortuosity",
        "Tortuosity",
        "radians",
        0,
        "How far the vessels turn over a hundredth of the field's width.",
    ),
    Feature(
        "cyclization",
        "Cyclization",
        "share",
        -1,
        "The share of the vessels that form loops: 0 for lines and nets, 1 for small hairpins.",
    ),
    Feature(
        "ava_area",
        "AVA area",
        "field widths²",
        1,
        "The area of the largest avascular area that B1 loops do not ring.",
    ),
    Feature(
        "ava_major_axis",
        "AVA major axis",
        "field widths",
        1,
        "The length of the longest avascular area that B1 loops do not ring.",
    ),
    Feature(
        "vessel_density",
        "Vessel density",
        "share",
        0,
        "The share of the assessable mucosa that vessels cover.",
    ),
    Feature(
        "nonloop_extent",
        "Extent of non-loop vessels",
        "field widths",
        1,
        "The span of the widest cluster of B2 and B3 vessels.",
    ),
)


def frame_features(
    *,
    vessels: Vessels,
    branches: Branches,
    branch_types: NDArray[np.uint8],
    types: NDArray[np.uint8],
    avas: Sequence[Ava],
    assessable_px: int,
    colours: Colours,
    flatness: float,
    view_size: int,
    version: int,
) -> dict[str, float | None]:
    """The features of one view, with None for what it cannot tell. docs/features.md has formulas.

    Diameter, tortuosity and cyclization are of the type B vessels, or of all if none is type B.
    `view_size` is how many pixels count as one field width. `version` 1 is that of models from
    release 0.2.0, which counted every AVA and took cyclization branch by branch.
    """
    length, abnormal = branches.length, branch_types >= _B1
    counted = length * abnormal if abnormal.any() else length
    seen = 1.0 if len(branches) or avas else np.nan
    if version == 1:
        turned = np.where(branches.in_loop, 1, np.minimum(branches.sweep / np.pi, 1))
        cyclization = _ratio(counted @ turned, counted.sum())
    else:
        area = branches.area * (abnormal if abnormal.any() else 1)
        loops = _loop_scores(vessels, branches, view_size)[branches.vessel]
        cyclization = _ratio(area @ loops, area.sum())
        avas = [found for found in avas if found.ring_type != _B1]
    values = {
        "flatness": flatness,
        "background_color": colours.brownish,
        "dominant_color": colours.hue,
        "type_b_share": _ratio(length @ abnormal, length.sum()),
        "b2_share": _ratio(counted @ (branch_types == _B2), counted.sum()),
        "b3_share": _ratio(counted @ (branch_types == _B3), counted.sum()),
        "diameter": _ratio(counted @ branches.diameter, counted.sum()) / view_size,
        "tortuosity": _ratio(branches.turning @ (counted > 0), counted.sum()) * view_size / 100,
        "cyclization": cyclization,
        "ava_area": seen * max((area.area for area in avas), default=0) / view_size**2,
        "ava_major_axis": seen * max((area.major_axis for area in avas), default=0) / view_size,
        "vessel_density": _ratio(branches.area.sum(), assessable_px),
        "nonloop_extent": seen * _widest_cluster(types >= _B2, view_size) / view_size,
    }
    return {name: None if np.isnan(value) else float(value) for name, value in values.items()}


def _ratio(part: NDArray | float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def _loop_scores(vessels: Vessels, branches: Branches, view_size: int) -> NDArray[np.float64]:
    """From 0 to 1, how nearly each vessel is a loop: it turns back, within the size of a papilla.

    A B2 net also bends and closes, but over a far larger span. A knot is a loop seen from above,
    whose legs cannot be told apart.
    """
    sweep = np.bincount(branches.vessel, branches.sweep, len(vessels))
    closed = (vessels.loops > 0) | (vessels.length < _KNOT_LENGTH * vessels.diameter)
    span = np.hypot(vessels.right - vessels.left, vessels.bottom - vessels.top) / view_size
    return np.where(closed, 1, np.minimum(sweep / np.pi, 1)) * np.clip(2 - span / _LOOP_SPAN, 0, 1)


def _widest_cluster(mask: NDArray[np.bool_], view_size: int) -> float:
    """The longest span among pixels that are linked by gaps under about 7% of the field."""
    points = cv2.findNonZero(mask.view(np.uint8))
    if points is None:
        return 0.0
    points = points.reshape(-1, 2)
    x, y = points.T * _CLUSTER_CELLS // view_size
    cells = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
    cells[y, x] = 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_CLUSTER_GAP_CELLS,) * 2)
    count, clusters = cv2.connectedComponents(cv2.dilate(cells, disc))
    owner = clusters[y, x]
    hulls = (cv2.convexHull(points[owner == number]) for number in range(1, count))
    return max(longest_span(hull.reshape(-1, 2)) for hull in hulls)

"""The 13 features: each declared once, and computed here for one frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ava import Ava
from ava.areas import longest_span
from classifiers import Colours, JesType
from vessel import Branches, Vessels


@dataclass(frozen=True, kw_only=True)
class FeatureParameters:
    """The constants in the features' formulas.

    Attributes:
        min_brown_ratio: Mucosa is brownish from this ratio of red to green.
        cluster_cells: The cells across the field of the grid on which vessels are clustered.
        cluster_gap_cells: Vessels with a smaller gap between them are one cluster.
        loop_span: The largest span of a loop, in field widths. At twice this, its score is 0.
        knot_length: A vessel shorter than this many diameters is a loop seen from above.
        two_views_from_zoom: From this zoom a view is so small, and so noisy, that its features are
            averaged over two sizes.
    """

    min_brown_ratio: float = 1.2
    cluster_cells: int = 72
    cluster_gap_cells: int = 5
    loop_span: float = 0.05
    knot_length: float = 1.5
    two_views_from_zoom: float = 2.0
    source: str = "This project's own values. The AI-IDPS paper does not publish its formulas."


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
    parameters: FeatureParameters,
) -> dict[str, float | None]:
    """Compute the features of one view, with None for unknown. docs/method.md has the formulas.

    Diameter, tortuosity and cyclization are of the type B vessels, or of all if none is type B.
    `view_size` is how many pixels count as one field width. `version` 1 is that of models from
    release 0.2.0, which counted every AVA and took cyclization branch by branch.
    """
    is_type_b = branch_types >= JesType.B1
    counted = is_type_b if is_type_b.any() else np.ones_like(is_type_b)
    length = branches.length * counted
    known = 1.0 if len(branches) or avas else np.nan
    if version == 1:
        turned = np.where(branches.in_loop, 1, np.minimum(branches.sweep / np.pi, 1))
        cyclization = _mean(turned, length)
    else:
        loops = _loop_scores(vessels, branches, view_size, parameters)
        cyclization = _mean(loops[branches.vessel], branches.area * counted)
        avas = [area for area in avas if area.ring_type != JesType.B1]
    extent = _widest_cluster(types >= JesType.B2.value, view_size, parameters)
    values = {
        "flatness": flatness,
        "background_color": colours.brownish,
        "dominant_color": colours.hue,
        "type_b_share": _mean(is_type_b, branches.length),
        "b2_share": _mean(branch_types == JesType.B2, length),
        "b3_share": _mean(branch_types == JesType.B3, length),
        "diameter": _mean(branches.diameter, length) / view_size,
        "tortuosity": _ratio(branches.turning @ (length > 0), length.sum()) * view_size / 100,
        "cyclization": cyclization,
        "ava_area": known * max((area.area for area in avas), default=0) / view_size**2,
        "ava_major_axis": known * max((area.major_axis for area in avas), default=0) / view_size,
        "vessel_density": _ratio(int(branches.area.sum()), assessable_px),
        "nonloop_extent": known * extent / view_size,
    }
    return {name: None if np.isnan(value) else float(value) for name, value in values.items()}


def _mean(values: NDArray, weights: NDArray) -> float:
    return _ratio(weights @ values, weights.sum())


def _ratio(part: NDArray | float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def _loop_scores(
    vessels: Vessels, branches: Branches, view_size: int, parameters: FeatureParameters
) -> NDArray[np.float64]:
    """From 0 to 1, how nearly each vessel is a loop: it turns back, within the size of a papilla.

    A B2 net also bends and closes, but over a far larger span. A knot is a loop seen from above,
    whose legs cannot be told apart.
    """
    sweep = np.bincount(branches.vessel, branches.sweep, len(vessels))
    closed = (vessels.loops > 0) | (vessels.length < parameters.knot_length * vessels.diameter)
    span = np.hypot(vessels.right - vessels.left, vessels.bottom - vessels.top) / view_size
    turn = np.where(closed, 1, np.minimum(sweep / np.pi, 1))
    return turn * np.clip(2 - span / parameters.loop_span, 0, 1)


def _widest_cluster(
    mask: NDArray[np.bool_], view_size: int, parameters: FeatureParameters
) -> float:
    """The longest span among pixels that are linked by small gaps."""
    points = cv2.findNonZero(mask.view(np.uint8))
    if points is None:
        return 0.0
    points = points.reshape(-1, 2)
    x, y = points.T * parameters.cluster_cells // view_size
    cells = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
    cells[y, x] = 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (parameters.cluster_gap_cells,) * 2)
    count, clusters = cv2.connectedComponents(cv2.dilate(cells, disc))
    owner = clusters[y, x]
    hulls = (cv2.convexHull(points[owner == number]) for number in range(1, count))
    return max(longest_span(hull.reshape(-1, 2)) for hull in hulls)

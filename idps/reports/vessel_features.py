"""What a report knows of the vessel features, by name. Other features need no entry here."""

import math

from fitting.counterfactual import Constraint
from idps.core import VESSELS, LesionResult, ModelInfo
from idps.reports.numbers import percent
from idps.reports.prediction_text import Call, call_of

_NARROWEST_AVA = 0.02  # field widths

# A feature that is missing from these is described by its label.
FINDINGS = {
    "flatness": "{} of the surface is free of nodules",
    "background_color": "{} of the mucosa between the vessels is brownish",
    "type_b_share": "Type B vessels make up {} of the vessel length",
    "b2_share": "Non-loop B2 vessels make up {} of the type B length",
    "b3_share": "Thick B3 vessels make up {} of the type B length",
    "diameter": "The vessels average {} across",
    "cyclization": "The vessels keep {} of a loop’s shape",
    "ava_area": "The largest avascular area covers {}",
    "ava_major_axis": "The longest avascular area spans {}",
    "vessel_density": "Vessels cover {} of the mucosa",
    "nonloop_extent": "The widest cluster of B2 and B3 vessels spans {}",
}
# Features that share a sentence here are told once, with their contributions added.
ABSENCES = {
    "b2_share": "No B2 vessels were found",
    "b3_share": "No B3 vessels were found",
    "ava_area": "No avascular area was found",
    "ava_major_axis": "No avascular area was found",
    "nonloop_extent": "No B2 vessels were found",
}
# Pooling can bring a small finding in a few frames down to 0, which is not an absence.
TRACES = {
    "b2_share": "B2 vessels are too scarce across the frames to count",
    "b3_share": "B3 vessels are too scarce across the frames to count",
    "ava_area": "Avascular areas are too small and scarce across the frames to count",
    "ava_major_axis": "Avascular areas are too small and scarce across the frames to count",
    "nonloop_extent": "Clusters of B2 and B3 vessels are too small across the frames to count",
}
_CAUTIONS = {
    "B3": "Some vessels were typed B3, a sign of deep invasion, despite this call. "
    "Look at them before relying on it.",
    "B2": "Some vessels were typed B2, a sign of invasion to MM or SM1. "
    "This call includes those depths.",
}

CONSTRAINTS = (
    Constraint(("b2_share", "b3_share"), lambda b2, b3: b2 + b3 - 1),
    Constraint(
        ("b2_share", "b3_share", "nonloop_extent"),
        lambda b2, b3, extent: 1.0 * ((b2 + b3 > 0) != (extent > 0)),
    ),
    # An avascular area lies between a disc and a thin wedge of its length.
    Constraint(("ava_area", "ava_major_axis"), lambda area, axis: area - math.pi / 4 * axis**2),
    Constraint(("ava_area", "ava_major_axis"), lambda area, axis: _NARROWEST_AVA / 2 * axis - area),
)


def caution(lesion: LesionResult) -> str | None:
    """A warning in plain text, if a negative call comes with vessels or frames against it."""
    if call_of(lesion) != Call.SHALLOW:
        return None
    if measures_vessels(lesion.model):
        return None if lesion.model.outcome else _CAUTIONS.get(lesion.jes_type or "")
    # Gastric frames are pooled by their mean, in which one telling frame can be lost.
    chances = {number: frame.probability or 0 for number, frame in enumerate(lesion.frames, 1)}
    number = max(chances, key=chances.__getitem__)
    if chances[number] < lesion.model.threshold:
        return None
    return (
        f"Frame {number} on its own would get the other call, at {percent(chances[number])}. "
        "Look at it, and check that the frames show one lesion, before relying on this call."
    )


def measures_vessels(model: ModelInfo) -> bool:
    """Whether its frames have vessels, JES types and avascular areas to show."""
    return model.kind == VESSELS

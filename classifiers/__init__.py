"""Maps and measurements → JES types, flatness, colour, and whether a frame can be assessed."""

from classifiers.assessment import (
    Assessment,
    KindProbabilities,
    QualityMetrics,
    QualityThresholds,
    after_waivers,
    rejection_reason,
)
from classifiers.jes import JES_TYPES, Typing, type_branches, type_vessels
from classifiers.reasons import RejectionReason
from classifiers.sharpness import directional_sharpness, mean_sharpness
from classifiers.surface import Colours, flatness, mucosa_colours
from classifiers.thick_vessels import false_thick_vessels

__all__ = [
    "JES_TYPES",
    "Assessment",
    "Colours",
    "KindProbabilities",
    "QualityMetrics",
    "QualityThresholds",
    "RejectionReason",
    "Typing",
    "after_waivers",
    "directional_sharpness",
    "false_thick_vessels",
    "flatness",
    "mean_sharpness",
    "mucosa_colours",
    "rejection_reason",
    "type_branches",
    "type_vessels",
]

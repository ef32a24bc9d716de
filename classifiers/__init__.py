"""Maps and measurements → JES types, flatness, colour, and whether a frame can be assessed."""

from classifiers.assessment import (
    Assessment,
    KindProbabilities,
    QualityMetrics,
    QualityThresholds,
    after_waivers,
    rejection_reason,
)
from classifiers.jes import JES_TYPES, JesType, TypingThresholds, type_branches, type_vessels
from classifiers.reasons import RejectionReason
from classifiers.sharpness import directional_sharpness, mean_sharpness
from classifiers.surface import Colours, colour_metrics, flatness, mucosa_colours
from classifiers.thick_vessels import ShadowThresholds, false_thick_vessels

__all__ = [
    "JES_TYPES",
    "Assessment",
    "Colours",
    "JesType",
    "KindProbabilities",
    "QualityMetrics",
    "QualityThresholds",
    "RejectionReason",
    "ShadowThresholds",
    "TypingThresholds",
    "after_waivers",
    "colour_metrics",
    "directional_sharpness",
    "false_thick_vessels",
    "flatness",
    "mean_sharpness",
    "mucosa_colours",
    "rejection_reason",
    "type_branches",
    "type_vessels",
]

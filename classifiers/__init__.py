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
from classifiers.surface import Colours, flatness, mucosa_colours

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
    "flatness",
    "mucosa_colours",
    "rejection_reason",
    "type_branches",
    "type_vessels",
]

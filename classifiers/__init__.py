"""Maps and measurements → JES types, flatness, colour, and whether a frame can be assessed."""

from classifiers.assessment import Acceptance, Refusal, Signs, refusal
from classifiers.jes import JES_TYPES, Typing, type_branches, type_vessels
from classifiers.surface import Colours, flatness, mucosa_colours

__all__ = [
    "JES_TYPES",
    "Acceptance",
    "Colours",
    "Refusal",
    "Signs",
    "Typing",
    "flatness",
    "mucosa_colours",
    "refusal",
    "type_branches",
    "type_vessels",
]

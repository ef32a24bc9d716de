"""What a person changed in a run: kept apart from the model's results, as geometry by content."""

from idps.corrections.correction import Action, Correction, Edit
from idps.corrections.history import Corrections, History, StaleError
from idps.corrections.shapes import Shape
from idps.corrections.steps import Change, Step

__all__ = [
    "Action",
    "Change",
    "Correction",
    "Corrections",
    "Edit",
    "History",
    "Shape",
    "StaleError",
    "Step",
]

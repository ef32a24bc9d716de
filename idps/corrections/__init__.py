"""What a person changed in a run: kept apart from the model's results, as geometry by content."""

from idps.corrections.correction import Action, Correction, Edit, sight
from idps.corrections.history import Corrections, History, StaleError
from idps.corrections.shapes import Shape
from idps.corrections.steps import Change, Namesake, Step

__all__ = [
    "Action",
    "Change",
    "Correction",
    "Corrections",
    "Edit",
    "History",
    "Namesake",
    "Shape",
    "StaleError",
    "Step",
    "sight",
]

"""A frame's edits, laid in order over what the model saw in one view."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ava import Ava
from classifiers import JES_TYPES
from idps.corrections.correction import Action, Correction
from idps.inputs import View

_SAME_VESSEL_PX = 12  # how far past its stored shape a vessel may reach under another model
_REMOVED_FROM = 1 / 3  # of an avascular area
_REPLACED_FROM = 0.15


@dataclass(frozen=True, eq=False)
class Markup:
    """Planes the size of the view.

    Attributes:
        lesion: What is measured: the field of view, or its outlined part.
        types: 0 for no vessel, and 1 to 4 for A to B3.
        said: Where the user gave the type.
        painted: The vessels that the user drew.
        artefact: What is neither vessel nor mucosa.
        ava, no_ava: Where the user drew an avascular area, and where they denied one.
    """

    lesion: NDArray[np.bool_]
    types: NDArray[np.uint8]
    said: NDArray[np.bool_]
    painted: NDArray[np.bool_]
    artefact: NDArray[np.bool_]
    ava: NDArray[np.bool_]
    no_ava: NDArray[np.bool_]

    def spares(self, area: Ava) -> bool:
        """Whether an area that the model found still stands."""
        inside = np.zeros_like(self.types)
        cv2.fillPoly(inside, [np.round(area.outline).astype(np.int32)], 1)
        pixels = np.flatnonzero(inside)
        redrawn = (self.ava | self.artefact).take(pixels).mean()
        return bool(self.no_ava.take(pixels).mean() < _REMOVED_FROM and redrawn < _REPLACED_FROM)

    def overrule(self, found: Sequence[Ava], drawn: Sequence[Ava]) -> list[Ava]:
        """The avascular areas as the user left them, largest first."""
        kept = [area for area in found if self.spares(area)]
        return sorted([*kept, *drawn], key=lambda area: -area.area)


def mark_up(correction: Correction, view: View, types: NDArray[np.uint8]) -> Markup:
    """Apply the edits to the model's vessel types. An edit changes no pixel but its own."""
    types, lesion = types.copy(), correction.lesion(view)
    said, painted, artefact, ava, no_ava = planes = np.zeros((5, *types.shape), bool)
    for edit in correction.edits:
        if edit.action == Action.OUTLINE:
            continue
        window, covered = edit.shape.cover(view, _SAME_VESSEL_PX * edit.whole)
        if edit.whole and covered.any():
            covered |= _mostly_covered(types[window], covered)
        if edit.action == Action.RETYPE:
            covered &= types[window] > 0
        number = JES_TYPES.index(edit.jes_type) + 1 if edit.jes_type else 0
        effects: list[tuple[NDArray, int]] = {
            Action.RETYPE: [(types, number), (said, True)],
            Action.PAINT: [(types, number), (said, True), (painted, True), (artefact, False)],
            Action.ERASE: [(types, 0), (painted, False)],
            Action.ARTEFACT: [(types, 0), (painted, False), (artefact, True), (ava, False)],
            Action.ADD_AVA: [(ava, True), (artefact, False)],
            Action.REMOVE_AVA: [(ava, False), (no_ava, True)],
        }[edit.action]
        for plane, value in effects:
            plane[window][covered] = value
    planes &= lesion
    return Markup(lesion, types * lesion, said, painted, artefact, ava, no_ava)


def _mostly_covered(types: NDArray[np.uint8], covered: NDArray[np.bool_]) -> NDArray[np.bool_]:
    count, vessels = cv2.connectedComponents(np.ascontiguousarray(types))
    mostly = 2 * np.bincount(vessels[covered], minlength=count) >= np.bincount(
        vessels.ravel(), minlength=count
    )
    return mostly[vessels] & (vessels > 0)

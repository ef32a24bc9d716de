"""Apply a frame's edits, in order, to the model's output for one view."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ava import Ava
from classifiers import JesType
from idps.corrections.correction import Action, Correction
from idps.inputs import View

_SAME_THING_PX = 12  # how far past its stored shape a vessel or an area may reach
# Shares of an avascular area: under a removal, and under an artefact or a drawn area.
_REMOVED_FROM, _SPOILT_FROM = 1 / 3, 0.15
_INVASIVE = ("B2", "B3")


@dataclass(frozen=True, eq=False)
class Markup:
    """Planes the size of the view.

    Attributes:
        lesion: What is measured: the field of view, or its outlined part.
        types: 0 for no vessel, and 1 to 4 for A to B3.
        typed_by_user: Where the user gave the type.
        painted: The vessels that the user drew.
        artefact: What is neither vessel nor mucosa.
        ava, no_ava: Where the user drew an avascular area, and where they denied one.
    """

    lesion: NDArray[np.bool_]
    types: NDArray[np.uint8]
    typed_by_user: NDArray[np.bool_]
    painted: NDArray[np.bool_]
    artefact: NDArray[np.bool_]
    ava: NDArray[np.bool_]
    no_ava: NDArray[np.bool_]

    def overrule(self, found: Sequence[Ava], drawn: Sequence[Ava]) -> list[Ava]:
        """The avascular areas as the user left them, largest first."""
        kept = [(area, self._pixels(area)) for area in drawn]
        kept = [(area, own) for area, own in kept if self.artefact.take(own).mean() < _SPOILT_FROM]
        standing = [area for area, _ in kept]
        for area in found:
            own = self._pixels(area)
            redrawn = any(
                np.isin(own, other).sum() >= _SPOILT_FROM * min(len(own), len(other))
                for _, other in kept
            )
            if not (
                redrawn
                or self.no_ava.take(own).mean() >= _REMOVED_FROM
                or self.artefact.take(own).mean() >= _SPOILT_FROM
            ):
                standing.append(area)
        return sorted(standing, key=lambda area: -area.area)

    def _pixels(self, area: Ava) -> NDArray[np.intp]:
        corners = np.round(area.outline).astype(np.int32)
        return np.flatnonzero(cv2.fillPoly(np.zeros_like(self.types), [corners], 1))


def mark_up(
    correction: Correction, view: View, types: NDArray[np.uint8], view_scale: float = 1.0
) -> Markup:
    """Apply the edits to the model's vessel types. An edit changes no pixel but its own."""
    types, lesion = types.copy(), correction.lesion(view)
    said, painted, artefact, ava, no_ava = planes = np.zeros((5, *types.shape), bool)
    for edit in correction.edits:
        if edit.action == Action.OUTLINE:
            continue
        window, covered = edit.shape.cover(view, round(_SAME_THING_PX * view_scale))
        if not covered.any():
            continue
        if edit.whole and edit.jes_type in _INVASIVE:
            missed = _missed(types[window], covered)
            types[window][missed], painted[window][missed] = 1, True
            artefact[window][missed] = False
        if edit.whole:
            covered |= _mostly_covered(types[window], covered)
        if edit.action in (Action.REMOVE_AVA, Action.ARTEFACT):
            ava[window] &= ~_mostly_covered(ava[window].view(np.uint8), covered)
        if edit.action == Action.RETYPE:
            covered &= types[window] > 0
        number = JesType[edit.jes_type].value if edit.jes_type else 0
        effects: dict[Action, list[tuple[NDArray, int]]] = {
            Action.RETYPE: [(types, number), (said, True)],
            Action.PAINT: [(types, number), (said, True), (painted, True), (artefact, False)],
            Action.ERASE: [(types, 0), (painted, False)],
            Action.ARTEFACT: [(types, 0), (painted, False), (artefact, True), (ava, False)],
            Action.ADD_AVA: [(ava, True), (artefact, False)],
            Action.REMOVE_AVA: [(ava, False), (no_ava, True)],
        }
        for plane, value in effects[edit.action]:
            plane[window][covered] = value
    planes &= lesion
    return Markup(lesion, types * lesion, said, painted, artefact, ava, no_ava)


def _missed(types: NDArray[np.uint8], covered: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The vessel that the user picked, if this model finds under a third of it, or else nothing.

    Its shape was stored a pixel wider than it was.
    """
    vessel = cv2.erode(covered.view(np.uint8), np.ones((3, 3), np.uint8)).view(np.bool_)
    vessel = vessel if vessel.any() else covered
    return vessel & (3 * np.count_nonzero(types[covered]) < np.count_nonzero(vessel))


def _mostly_covered(plane: NDArray[np.uint8], covered: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The connected parts of `plane` of which at least half is covered."""
    count, parts = cv2.connectedComponents(np.ascontiguousarray(plane))
    under, sizes = (np.bincount(each, minlength=count) for each in (parts[covered], parts.ravel()))
    return (2 * under >= sizes)[parts] & (parts > 0)

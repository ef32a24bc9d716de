"""What the page asks for → a step of corrections."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from idps.corrections import Action, Change, Edit, Shape, Step
from idps.errors import UsageError
from idps.inputs import take_view
from idps.reports.numbers import plural
from idps.review.desk import Desk, Slot
from idps.review.scenes import vessel_at, vessel_numbers
from idps.runs.names import folded

Order = Mapping[str, Any]

_LONGEST_ID = 120
_SWITCHED = {
    "left_out": ("leaving out", "putting back"),
    "taken_in": ("taking in", "turning away"),
    "checked": ("confirming", "no longer confirming"),
    "flatness": ("the surface of",) * 2,
    "background_color": ("the background of",) * 2,
    "um_per_px": ("the scale of",) * 2,
}


def step_for(order: Order, desk: Desk) -> Step:
    """The step that carries out an order.

    Raises:
        UsageError: It must not be done, with the reason for the user.
        ValueError, KeyError, TypeError: It is malformed.
    """
    return _ORDERS[order["do"]](order, desk)


def _draw(order: Order, desk: Desk) -> Step:
    (slot,), edit = _slots([order["frame"]], desk), Edit.from_dict(order["edit"])
    if edit.action != Action.OUTLINE or order.get("adds"):
        return _adding(edit, slot, desk)
    edits = desk.now.correction(slot).edits
    replaced = [place for place, old in enumerate(edits) if old.action == Action.OUTLINE]
    return _adding(edit, slot, desk, replaced)


def _pick(order: Order, desk: Desk) -> Step:
    """A vessel is stored as the shape that it covers, which means the same under any model."""
    (slot,), action = _slots([order["frame"]], desk), Action(order["action"])
    if "ava" in order:
        return _adding(Edit(action, Shape((order["ava"],))), slot, desk)
    evidence = desk.now.results[slot].evidence
    numbers = vessel_numbers(evidence) if evidence else None
    if not (
        evidence
        and numbers is not None
        and (number := vessel_at(evidence, numbers, *order["vessel"]))
    ):
        raise UsageError("There is no vessel there any more.")
    view = take_view(desk.picture(slot), evidence.field, size=max(numbers.shape))
    # Vessels are at least a pixel apart, so this margin never takes in another.
    pixels = cv2.dilate((numbers == number).view(np.uint8), None).view(np.bool_)
    return _adding(
        Edit(action, Shape.around(pixels, view), order.get("type"), whole=True), slot, desk
    )


def _adding(edit: Edit, slot: Slot, desk: Desk, replaced: Sequence[int] = ()) -> Step:
    if not desk.now.results[slot].load_evidence:
        raise UsageError("This frame is not measured. Take it in, or put it back, first.")
    # A confirmation was of the frame as it then was.
    unchecked = {"checked": False} if desk.now.correction(slot).checked else {}
    return Step(edit.describe(), (Change(_key(slot), tuple(replaced), (edit,), unchecked),))


def _retract(order: Order, desk: Desk) -> Step:
    (slot,) = _slots([order["frame"]], desk)
    correction = desk.now.correction(slot)
    places = {edit.fingerprint: place for place, edit in enumerate(correction.edits)}
    if order["edit"] not in places:
        raise UsageError("That correction has been taken back already.")
    place, unchecked = places[order["edit"]], {"checked": False} if correction.checked else {}
    words = f"taking back “{correction.edits[place].describe()}”"
    return Step(words, (Change(_key(slot), (place,), switches=unchecked),))


def _set(order: Order, desk: Desk) -> Step:
    slots, ((name, value),) = _slots(order["frames"], desk), order["values"].items()
    keys = dict.fromkeys(map(_key, slots))
    words = f"{_SWITCHED[name][not value]} {plural(len(keys), 'frame')}"
    return Step(words, tuple(Change(key, switches={name: value}) for key in keys))


def _move(order: Order, desk: Desk) -> Step:
    """To a new lesion `name`, to the `lesion` with that id, or else back to their folders'."""
    keys, now = dict.fromkeys(map(_key, _slots(order["frames"], desk))), desk.now
    # Copies of a picture are one frame to the corrections, and move together.
    entries = [slot.entry for slot in now.results if slot.frame.key in keys]
    lesion = _new_id(order["name"], desk) if "name" in order else ""
    if "lesion" in order:
        group = now.run.groups[order["lesion"]]
        lesion, entries = group.real_id, entries + [entry for entry, _ in group.rows]
    if lesion and len({entry.patient for entry in entries} - {None}) > 1:
        raise UsageError("These frames are of different patients, so they cannot be one lesion.")
    if lesion and len({entry.study for entry in entries} - {None}) > 1:
        raise UsageError("These frames are of different studies, so they cannot be one lesion.")
    changes = tuple(Change(key, lesion=lesion) for key in keys)
    return Step(f"regrouping {plural(len(keys), 'frame')}", changes)


def _new_id(typed: str, desk: Desk) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not (0 < len(name) <= _LONGEST_ID and name.isprintable()):
        raise UsageError(f"A lesion’s id is 1 to {_LONGEST_ID} printable characters.")
    if folded(name) in {folded(group.real_id) for group in desk.now.run.groups.values()}:
        raise UsageError("A lesion has that id already. Choose another, or use “Move to”.")
    return name


def _slots(ids: Sequence[str], desk: Desk) -> list[Slot]:
    if not ids:
        raise UsageError("No frame is chosen.")
    return [desk.slot(id_) for id_ in ids]


def _key(slot: Slot) -> str:
    if slot.frame.key is None:
        raise UsageError(
            "One of these files could not be opened, so nothing can be noted about it. Mend or "
            "remove it, and score again."
        )
    return slot.frame.key


_ORDERS: dict[str, Callable[[Order, Desk], Step]] = {
    "draw": _draw,
    "pick": _pick,
    "retract": _retract,
    "set": _set,
    "move": _move,
}

"""What the page asks for → a step of corrections."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from idps.base import folded, printable
from idps.core import Evidence, Status
from idps.corrections import Action, Change, Edit, Namesake, Shape, Step, home_of
from idps.errors import UsageError
from idps.inputs import View, take_view
from idps.reports import plural
from idps.review.outlines import vessel_at, vessel_numbers
from idps.review.proposals import proposed_lesions, unused_ids
from idps.review.session import ReviewSession, Slot, Snapshot

Order = Mapping[str, Any]

_LONGEST_ID = 120
_SMALLEST_LESION = 0.01  # of the field; less is a slip of the hand, and would drop the evidence
_SWITCHED = {
    "left_out": ("leaving out", "putting back"),
    "taken_in": ("taking in", "turning away"),
    "checked": ("confirming", "no longer confirming"),
    "flatness": ("the surface of",) * 2,
    "background_color": ("the background of",) * 2,
    "um_per_px": ("the scale of",) * 2,
}


def step_for(order: Order, session: ReviewSession) -> Step:
    """The step that carries out an order.

    Raises:
        UsageError: It must not be done, with the reason for the user.
        ValueError, KeyError, TypeError: It is malformed.
    """
    return _ORDERS[order["do"]](order, session)


def _draw(order: Order, session: ReviewSession) -> Step:
    (slot,), edit = _slots([order["frame"]], session), Edit.from_dict(order["edit"])
    (evidence, view), correction = _measured(slot, session), session.now.correction(slot)
    window, covered = edit.shape.cover(view)
    if not (covered := covered & view.inside[window]).any():
        raise UsageError("That lies outside the picture, or covers nothing.")
    replaced = []
    if edit.action == Action.OUTLINE:
        if order.get("adds"):
            return _adding(edit, slot, session)
        if covered.sum() < _SMALLEST_LESION * view.inside.sum():
            raise UsageError("That outline is too small for a lesion. Draw round all of it.")
        replaced = [n for n, old in enumerate(correction.edits) if old.action == Action.OUTLINE]
    elif not correction.lesion(view)[window][covered].any():
        raise UsageError("That lies outside the lesion’s outline, where nothing is measured.")
    elif edit.action == Action.RETYPE and not vessel_numbers(evidence)[window][covered].any():
        raise UsageError("No vessel was found there. Paint it instead.")
    return _adding(edit, slot, session, replaced)


def _pick(order: Order, session: ReviewSession) -> Step:
    """A vessel is stored as the shape that it covers, which means the same under any model."""
    (slot,), action = _slots([order["frame"]], session), Action(order["action"])
    evidence, view = _measured(slot, session)
    if "ava" in order:
        return _adding(Edit(action, Shape((order["ava"],))), slot, session)
    numbers = vessel_numbers(evidence)
    if not (number := vessel_at(evidence, numbers, *order["vessel"])):
        raise UsageError("There is no vessel there any more.")
    # Vessels are at least a pixel apart, so this margin never takes in another.
    pixels = cv2.dilate((numbers == number).view(np.uint8), None).view(np.bool_)
    return _adding(
        Edit(action, Shape.around(pixels, view), order.get("type"), whole=True), slot, session
    )


def _measured(slot: Slot, session: ReviewSession) -> tuple[Evidence, View]:
    if not (evidence := session.now.results[slot].evidence):
        raise UsageError("This frame is not measured. Take it in, or put it back, first.")
    return evidence, take_view(
        session.picture(slot), evidence.field, size=max(evidence.labels.shape)
    )


def _adding(edit: Edit, slot: Slot, session: ReviewSession, replaced: Sequence[int] = ()) -> Step:
    # A confirmation was of the frame as it then was.
    unchecked = {"checked": False} if session.now.correction(slot).checked else {}
    return Step(edit.describe(), (Change(_key(slot), tuple(replaced), (edit,), unchecked),))


def _retract(order: Order, session: ReviewSession) -> Step:
    (slot,) = _slots([order["frame"]], session)
    correction = session.now.correction(slot)
    places = {edit.fingerprint: place for place, edit in enumerate(correction.edits)}
    if order["edit"] not in places:
        raise UsageError("That correction has been taken back already.")
    place, unchecked = places[order["edit"]], {"checked": False} if correction.checked else {}
    words = f"taking back “{correction.edits[place].describe()}”"
    return Step(words, (Change(_key(slot), (place,), switches=unchecked),))


def _set(order: Order, session: ReviewSession) -> Step:
    slots, ((name, value),) = _slots(order["frames"], session), order["values"].items()
    keys = dict.fromkeys(map(_key, slots))
    words = f"{_SWITCHED[name][not value]} {plural(len(keys), 'frame')}"
    switches = {name: value}
    if name == "left_out" and value:
        _spare_copies(slots, session.now)
    if name == "checked" and value:
        switches["checked_with"] = session.now.sight
    return Step(words, tuple(Change(key, switches=switches) for key in keys))


def _move(order: Order, session: ReviewSession) -> Step:
    """To a new lesion `name`, to the `lesion` with that id, or else back to their folders'."""
    slots, now = _slots(order["frames"], session), session.now
    keys = dict.fromkeys(map(_key, slots))
    # Copies of a picture are one frame to the corrections, and move together.
    entries = [slot.entry for slot in now.results if slot.frame.key in keys]
    lesion, namesake = _new_id(order["name"], session) if "name" in order else "", None
    if "lesion" in order:
        group = now.run.groups[order["lesion"]]
        lesion, entries = group.real_id, entries + [entry for entry, _ in group.rows]
        namesake = _namesake(lesion, now)
    _spare_copies(slots, now, order.get("lesion"))
    if lesion and len({entry.patient for entry in entries} - {None}) > 1:
        raise UsageError("These frames are of different patients, so they cannot be one lesion.")
    if lesion and len({entry.study for entry in entries} - {None}) > 1:
        raise UsageError("These frames are of different studies, so they cannot be one lesion.")
    changes = tuple(Change(key, lesion=lesion, named_after=namesake) for key in keys)
    return Step(f"regrouping {plural(len(keys), 'frame')}", changes)


def _split_runs(order: Order, session: ReviewSession) -> Step:
    """Make the lesions that are proposed for this frame's lesion. The first keeps its id."""
    group = session.now.group_of(session.slot(order["frame"]))
    if not (proposed := proposed_lesions(session.now, group)):
        raise UsageError("This lesion’s ME-NBI frames do not come in separate runs.")
    names, changes = unused_ids(session.now, group), list[Change]()
    for lesion in proposed:
        destination = {"name": next(names)} if changes else {"lesion": group.id}
        changes += _move(
            {"frames": [slot.id for slot in lesion.slots], **destination}, session
        ).changes
    return Step(f"splitting an examination into {len(proposed)} lesions", tuple(changes))


def _namesake(lesion: str, now: Snapshot) -> Namesake | None:
    """A folder of several patients gives each a lesion "folder/code"."""
    entries = now.run.file_index.entries
    copies = Counter(entry.sha256 for entry in entries)
    own = (
        Namesake(home_of(entry), entry.sha256)
        for entry in entries
        if entry.sha256 and home_of(entry) in (lesion, entry.is_dicom and lesion.rpartition("/")[0])
    )
    return min(own, key=lambda each: (each.id != lesion, copies[each.file]), default=None)


def _spare_copies(slots: Sequence[Slot], now: Snapshot, destination: str | None = None) -> None:
    """A lesion out of sight must not lose a frame, which may be the one that shows invasion."""
    keys = {slot.frame.key for slot in slots}
    in_hand = {destination, *(now.group_of(slot).id for slot in slots)}
    for slot, frame in now.results.items():
        used = frame.key in keys and frame.status == Status.SCORED
        if used and (other := now.group_of(slot).id) not in in_hand:
            raise UsageError(
                f"{printable(other)} holds a copy of the same file, and would lose it too. Merge "
                "the two lesions first, or remove one copy and score again."
            )


def _new_id(typed: str, session: ReviewSession) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not (0 < len(name) <= _LONGEST_ID and name.isprintable()):
        raise UsageError(f"A lesion’s id is 1 to {_LONGEST_ID} printable characters.")
    if folded(name) in {folded(group.real_id) for group in session.now.run.groups.values()}:
        raise UsageError("A lesion has that id already. Choose another, or use “Move to”.")
    return name


def _slots(ids: Sequence[str], session: ReviewSession) -> list[Slot]:
    if not ids:
        raise UsageError("No frame is chosen.")
    return [session.slot(id_) for id_ in ids]


def _key(slot: Slot) -> str:
    if slot.frame.key is None:
        raise UsageError(
            "One of these files could not be opened, so nothing can be noted about it. Mend or "
            "remove it, and score again."
        )
    return slot.frame.key


_ORDERS: dict[str, Callable[[Order, ReviewSession], Step]] = {
    "draw": _draw,
    "pick": _pick,
    "retract": _retract,
    "set": _set,
    "move": _move,
    "split_runs": _split_runs,
}

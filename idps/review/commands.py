"""Turn a command from the page into a step of corrections."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.analysis import not_one_lesion
from idps.base import N_, file_name_key, printable, tr
from idps.core import Evidence, Status
from idps.corrections import Action, Change, Edit, NameSource, Shape, Step, home_of
from idps.errors import UsageError
from idps.inputs import View
from idps.review import step_names
from idps.review.outlines import pixel_at, vessel_numbers
from idps.review.proposals import proposed_lesions, unused_ids
from idps.review.session import ReviewSession, Slot, Snapshot
from idps.runs import Entry, Group

Command = Mapping[str, Any]

_LONGEST_ID = 120
_SMALLEST_LESION = 0.01  # of the field; a smaller outline is a mistake, and would drop the evidence
_SAME_AVA = 0.15  # the overlap, as a share of the smaller area
_HAS_COPY = N_(
    "{lesion} holds a copy of the same file, and would lose it too. Merge the two lesions first, "
    "or remove one copy and score again."
)
_HAS_COPY_BLIND = N_(
    "Another lesion holds a copy of the same file, and would lose it too. Remove one copy and "
    "score again."
)


def step_for(command: Command, session: ReviewSession, *, author: str | None) -> Step | None:
    """Return the step that executes a command, or None if that is done already.

    Raises:
        UsageError: The command is refused, with the reason for the user.
        ValueError, KeyError, TypeError: It is malformed.
    """
    if session.blind and not _is_choice_of_frames(command):
        raise UsageError(tr("A blind review only groups frames and leaves them out."))
    step = _COMMANDS[command["do"]](command, session)
    return replace(step, author=author, blind=session.blind) if step and step.changes else None


def _is_choice_of_frames(command: Command) -> bool:
    is_switch = command["do"] == "set" and command["values"].keys() <= {"left_out", "checked"}
    return is_switch or command["do"] in ("move", "split")


def _draw(command: Command, session: ReviewSession) -> Step:
    slot, edit = session.slot(command["frame"]), Edit.from_dict(command["edit"])
    (evidence, view), correction = _measured(slot, session), session.now.correction(slot)
    if not (covered := _pixels(edit.shape, view) & view.inside).any():
        raise UsageError(tr("That lies outside the image, or covers nothing."))
    on_vessel = vessel_numbers(evidence)[covered].any()
    replaced = []
    if edit.action == Action.OUTLINE:
        if not command.get("adds"):
            if covered.sum() < _SMALLEST_LESION * view.inside.sum():
                raise UsageError(
                    tr("That outline is too small for a lesion. Draw round all of it.")
                )
            replaced = [n for n, old in enumerate(correction.edits) if old.action == edit.action]
    elif not correction.lesion(view)[covered].any():
        raise UsageError(tr("That lies outside the lesion’s outline, where nothing is measured."))
    elif edit.action == Action.RETYPE and not on_vessel:
        raise UsageError(tr("No vessel was found there. Paint it instead."))
    elif edit.action == Action.ERASE and not on_vessel:
        raise UsageError(tr("There is no vessel to erase there."))
    elif edit.action == Action.ADD_AVA:
        edit, replaced = _among_drawn_avas(edit, correction.edits, view)
    return Step(edit.describe(), (_change(slot, session, [edit], replaced),))


def _among_drawn_avas(new: Edit, edits: Sequence[Edit], view: View) -> tuple[Edit, list[int]]:
    """Areas that touch would fuse. Replace those that it overlaps, and keep clear of the rest."""
    own, replaced = _pixels(new.shape, view), []
    clear = own.copy()
    for position, old in enumerate(edits):
        if old.action == Action.ADD_AVA:
            other = _pixels(old.shape, view)
            if (own & other).sum() >= _SAME_AVA * min(own.sum(), other.sum()):
                replaced.append(position)
            else:
                clear &= ~_dilated(other, 2)
    if clear.any() and (clear != own).any():
        new = replace(new, shape=Shape.around(clear, view))
    return new, replaced


def _pick(command: Command, session: ReviewSession) -> Step | None:
    """Act on whole vessels or areas: the command's own target, or each of its `targets`."""
    edits: dict[Slot, list[Edit]] = {}
    for target in command.get("targets", [command]):
        slot = session.slot(target["frame"])
        edit = _edit_of(target, Action(command["action"]), command.get("type"), slot, session)
        if edit and edit not in session.now.correction(slot).edits[-1:]:
            edits.setdefault(slot, []).append(edit)
    if not edits:
        return None
    # Copies of a file share their correction.
    changes = {_key(slot): _change(slot, session, added) for slot, added in edits.items()}
    return Step(next(iter(edits.values()))[0].describe(), tuple(changes.values()))


def _edit_of(
    target: Command, action: Action, jes_type: str | None, slot: Slot, session: ReviewSession
) -> Edit | None:
    """A vessel is stored as the shape that it covers, which means the same under any model."""
    evidence, view = _measured(slot, session)
    if "ava" in target:
        return Edit(action, Shape((target["ava"],)))
    numbers = vessel_numbers(evidence)
    pixel = pixel_at(evidence, *(target.get("stretch") or target["vessel"]))
    if pixel is None:
        raise ValueError("the point lies outside the image")
    if not numbers[pixel]:
        return None  # An earlier command has removed it.
    chosen = vessel = numbers == numbers[pixel]
    if "stretch" in target:
        same_type = (evidence.labels == evidence.labels[pixel]).view(np.uint8)
        stretches = cv2.connectedComponents(same_type)[1]
        chosen = stretches == stretches[pixel]
    # Vessels are at least a pixel apart, so this margin never includes another.
    shape = Shape.around(_dilated(chosen, 1) & (chosen | ~vessel), view)
    return Edit(action, shape, jes_type, whole=bool((chosen == vessel).all()))


def _measured(slot: Slot, session: ReviewSession) -> tuple[Evidence, View]:
    if not (evidence := session.now.results[slot].evidence):
        raise UsageError(tr("This frame is not measured. Take it in, or put it back, first."))
    return evidence, session.view(slot, evidence)


def _pixels(shape: Shape, view: View) -> NDArray[np.bool_]:
    plane = np.zeros_like(view.inside)
    window, covered = shape.cover(view)
    plane[window] = covered
    return plane


def _dilated(plane: NDArray[np.bool_], pixels: int) -> NDArray[np.bool_]:
    return cv2.dilate(plane.view(np.uint8), None, iterations=pixels).view(np.bool_)


def _change(
    slot: Slot, session: ReviewSession, added: Sequence[Edit], removed: Sequence[int] = ()
) -> Change:
    """Editing a frame withdraws its confirmation, which was of the frame as it then was."""
    unchecked = {"checked": False} if session.now.correction(slot).checked else {}
    return Change(_key(slot), tuple(removed), tuple(added), unchecked)


def _retract(command: Command, session: ReviewSession) -> Step | None:
    slot = session.slot(command["frame"])
    for position, edit in reversed(list(enumerate(session.now.correction(slot).edits))):
        if edit.fingerprint == command["edit"]:
            change = _change(slot, session, (), [position])
            return Step(step_names.retracting(edit), (change,))
    return None


def _set(command: Command, session: ReviewSession) -> Step:
    now, slots = session.now, _slots(command["frames"], session)
    ((name, value),) = command["values"].items()
    switches = {name: value}
    if name == "left_out" and value:
        _check_copies(slots, session)
    if name == "checked" and value and not session.blind:
        switches["checked_with"] = now.sight
    changes = {}
    for slot in slots:
        correction = now.correction(slot)
        if replace(correction, **switches) != correction:
            # On a frame that was not used, a confirmation said only that it was seen.
            unused = now.results[slot].status != Status.SCORED
            seen = correction.checked and unused and not session.blind
            withdrawn = {"checked": False} if seen and name in ("left_out", "taken_in") else {}
            changes[_key(slot)] = Change(_key(slot), switches=switches | withdrawn)
    return Step(step_names.setting(name, value, len(changes)), tuple(changes.values()))


def _move(command: Command, session: ReviewSession) -> Step:
    """Move to a new lesion `name`, to the `lesion` with that id, or else back to their folders'."""
    slots, now = _slots(command["frames"], session), session.now
    keys = dict.fromkeys(map(_key, slots))
    # Copies of a file are one frame to the corrections, and move together.
    together = [slot for slot in now.results if slot.frame.key in keys]
    lesion, namesake = _new_id(command["name"], session) if "name" in command else "", None
    returning, group = set[str](), None
    if "lesion" in command:
        group = {session.id_of(g): g for g in now.run.groups.values()}[command["lesion"]]
        members = now.members[group.id]
        lesion, namesake = group.real_id, _namesake(group.real_id, now)
        if arriving := [slot for slot in together if now.group_of(slot) is not group]:
            returning = _returning(arriving, members, lesion, now)
        together += members
    _check_copies(slots, session, group.id if group else None)
    if lesion and len({slot.entry.patient for slot in together} - {None}) > 1:
        raise UsageError(
            tr("These frames are of different patients, so they cannot be one lesion.")
        )
    if lesion and len({slot.entry.study for slot in together} - {None}) > 1:
        raise UsageError(tr("These frames are of different studies, so they cannot be one lesion."))
    changes = {key: Change(key, lesion=lesion, named_after=namesake) for key in keys}
    changes |= {key: Change(key, lesion="") for key in sorted(returning)}
    return Step(step_names.regrouping(len(keys)), tuple(changes.values()))


def _returning(
    arriving: Sequence[Slot], members: Sequence[Slot], lesion: str, now: Snapshot
) -> set[str]:
    """The moved frames that a merge leaves in their folder's own lesion, so no longer regrouped.

    The frames of a whole examination stay grouped, since otherwise they get no prediction.
    """

    def origin(entry: Entry) -> tuple[str | None, ...]:
        return entry.lesion, entry.listed_as, entry.patient, entry.study

    merged = [*members, *arriving]
    if not_one_lesion([slot.frame for slot in merged]):
        return set()
    own = {origin(slot.entry) for slot in members if _is_named_after(lesion, slot.entry)}
    foreign = {slot.frame.key for slot in merged if origin(slot.entry) not in own}
    return {_key(slot) for slot in merged if now.moved(slot) and slot.frame.key not in foreign}


def _split(command: Command, session: ReviewSession) -> Step:
    """Make a lesion of some frames. Its `name` goes to the part that does not keep the id."""
    now, chosen = session.now, _slots(command["frames"], session)
    group, keys = now.group_of(chosen[0]), set(map(_key, chosen))
    name = command.get("name", next(unused_ids(now, group)))
    rest = [s for s in now.members[group.id] if s.frame.key not in keys]
    # A failed file that stays counts against every lesion that is made from its folder.
    rest = [slot for slot in rest if slot.frame.status != Status.FAILED]
    keeper = command.get("keeper", 1)
    if keeper == 1 or not rest or any(now.group_of(slot) is not group for slot in chosen):
        step = _move({"frames": command["frames"], "name": name}, session)
        return replace(step, pathology_asked="keeper" in command)
    return _divide(group, [chosen, rest], keeper, session, [name])


def _split_runs(command: Command, session: ReviewSession) -> Step:
    """Make the lesions that are proposed for this frame's lesion."""
    group = session.now.group_of(session.slot(command["frame"]))
    if not (proposed := proposed_lesions(session.now, group)):
        raise UsageError(tr("This lesion’s ME-NBI frames do not come in separate runs."))
    return _divide(group, [lesion.slots for lesion in proposed], command["keeper"], session)


def _divide(
    group: Group,
    parts: Sequence[Sequence[Slot]],
    keeper: int | None,
    session: ReviewSession,
    names: Sequence[str] = (),
) -> Step:
    """The part at `keeper` keeps the lesion's id, and with that its pathology. None may."""
    typed = [file_name_key(_new_id(name, session)) for name in names]
    unused = chain(
        names, (id_ for id_ in unused_ids(session.now, group) if file_name_key(id_) not in typed)
    )
    changes = list[Change]()
    for position, part in enumerate(parts):
        to = {"lesion": session.id_of(group)} if position == keeper else {"name": next(unused)}
        changes += _move({"frames": [slot.id for slot in part], **to}, session).changes
    return Step(step_names.splitting(len(parts)), tuple(changes), pathology_asked=True)


def _is_named_after(lesion: str, entry: Entry) -> bool:
    """A DICOM folder of several patients gives each a lesion "folder/code"."""
    return home_of(entry) in (lesion, entry.is_dicom and lesion.rpartition("/")[0])


def _namesake(lesion: str, now: Snapshot) -> NameSource | None:
    entries = now.run.file_index.entries
    copies = Counter(entry.sha256 for entry in entries)
    own = (
        NameSource(home_of(e), e.sha256) for e in entries if e.sha256 and _is_named_after(lesion, e)
    )
    return min(own, key=lambda each: (each.id != lesion, copies[each.file]), default=None)


def _check_copies(
    slots: Sequence[Slot], session: ReviewSession, destination: str | None = None
) -> None:
    """A lesion that is not shown must not lose a frame, which may be the one with invasion."""
    now, keys = session.now, {slot.frame.key for slot in slots}
    shown = {destination, *(now.group_of(slot).id for slot in slots)}
    for slot, frame in now.results.items():
        used = frame.key in keys and frame.status == Status.SCORED
        if used and (other := now.group_of(slot).id) not in shown:
            message = _HAS_COPY_BLIND if session.blind else _HAS_COPY
            raise UsageError(tr(message, lesion=printable(other)))


def _new_id(typed: str, session: ReviewSession) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not (0 < len(name) <= _LONGEST_ID and name.isprintable()):
        raise UsageError(tr("A lesion’s id is 1 to {most} printable characters.", most=_LONGEST_ID))
    if file_name_key(name) in {
        file_name_key(group.real_id) for group in session.now.run.groups.values()
    }:
        raise UsageError(tr("A lesion has that id already. Choose another, or use “Move to”."))
    return name


def _slots(ids: Sequence[str], session: ReviewSession) -> list[Slot]:
    if not ids:
        raise UsageError(tr("No frame is chosen."))
    return [session.slot(id_) for id_ in ids]


def _key(slot: Slot) -> str:
    if slot.frame.key is None:
        raise UsageError(
            tr(
                "One of these files could not be opened, so it cannot be corrected. Repair or "
                "remove it, and score again."
            )
        )
    return slot.frame.key


_COMMANDS: dict[str, Callable[[Command, ReviewSession], Step | None]] = {
    "draw": _draw,
    "pick": _pick,
    "retract": _retract,
    "set": _set,
    "move": _move,
    "split": _split,
    "split_runs": _split_runs,
}

"""The run as JSON for a blind page. Nothing here may depend on a result of the model.

Folders and files are often named or sorted by their pathology, so lesions get numbers instead.
"""

from collections import Counter
from contextlib import suppress
from typing import Any

from idps.analysis import not_one_lesion
from idps.base import code_for, printable, tr
from idps.corrections import home_of
from idps.errors import InputError
from idps.reports import clock
from idps.review.session import ReviewSession, Slot, Snapshot
from idps.runs import Group

NO_BOX = (0, 0, 800, 700)


def run_view(session: ReviewSession) -> dict[str, Any]:
    return {"lesions": [_row(session, group, title) for group, title in _worklist(session)]}


def first_frame(session: ReviewSession) -> Slot:
    now, groups = session.now, [group for group, _ in _worklist(session)]
    return now.members[next((g for g in groups if not _is_done(now, g)), groups[0]).id][0]


def lesion_view(session: ReviewSession, group: Group) -> dict[str, Any]:
    return next(view for view in sheet_view(session, group) if view["id"] == session.id_of(group))


def sheet_view(session: ReviewSession, group: Group) -> list[dict[str, Any]]:
    """The lesion, and the others that came from the same lesion."""
    now, homes = session.now, {home_of(entry) for entry, _ in group.rows}
    return [
        _row(session, other, title)
        | {
            "frames": [_tile(now, *each) for each in enumerate(now.members[other.id], 1)],
            "version": now.version(other.id),
            "too_long": any(frame.timeline for _, frame in other.rows)
            and bool(not_one_lesion([frame for _, frame in other.rows])),
        }
        for other, title in _worklist(session)
        if any(home_of(entry) in homes for entry, _ in other.rows)
    ]


def frame_view(session: ReviewSession, slot: Slot) -> dict[str, Any]:
    now = session.now
    tile = _tile(now, now.members[now.group_of(slot).id].index(slot) + 1, slot)
    view = tile | image_view(session, slot) | {"switches": now.correction(slot).switches}
    return view | {"notice": tr("You left this frame out.")} if tile["left_out"] else view


def image_view(session: ReviewSession, slot: Slot) -> dict[str, Any]:
    """What the page needs to show a frame without an overlay."""
    box = None
    with suppress(InputError):
        box = session.field_box(slot)
    notice = None if box else tr("The image cannot be shown, because its file cannot be read.")
    return {"box": box or NO_BOX, "pictured": bool(box), "notice": notice, "edits": []}


def plain_tile(number: int, slot: Slot) -> dict[str, Any]:
    time = None if slot.frame.time_s is None else clock(slot.frame.time_s, 1)
    return {"id": slot.id, "number": number, "time": time}


def _tile(now: Snapshot, number: int, slot: Slot) -> dict[str, Any]:
    return plain_tile(number, slot) | {
        "movable": bool(slot.frame.key),
        "moved": now.moved(slot),
        "left_out": now.correction(slot).left_out,
    }


def _worklist(session: ReviewSession) -> list[tuple[Group, str]]:
    """The lesions with their titles, in an order that is random and the same at every start."""
    run = session.now.run
    homes = {home_of(entry) for entry in run.file_index.entries}
    shuffled = sorted(homes, key=lambda home: code_for(home, run.salt + "order"))
    numbers = {home: number for number, home in enumerate(shuffled, 1)}
    numbered = [(numbers[home_of(group.rows[0][0])], group) for group in run.groups.values()]
    totals, parts, titled = Counter(number for number, _ in numbered), Counter[int](), []
    for number, group in sorted(numbered, key=lambda each: each[0]):
        parts[number] += 1
        text = tr("Lesion {number}, part {part}") if totals[number] > 1 else tr("Lesion {number}")
        title = text.format(number=number, part=parts[number])
        titled.append((group, printable(group.id) if session.shows_ids else title))
    return titled


def _is_done(now: Snapshot, group: Group) -> bool:
    return all(now.confirmed(slot) for slot in now.members[group.id] if slot.frame.key)


def _row(session: ReviewSession, group: Group, title: str) -> dict[str, Any]:
    slots = session.now.members[group.id]
    return {
        "id": session.id_of(group),
        "title": title,
        "count": len(slots),
        "done": _is_done(session.now, group),
        "proposed": [],
        "opens": slots[0].id,
    }

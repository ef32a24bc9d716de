"""Propose lesions for an examination whose ME-NBI frames come in separate runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby, pairwise

from idps.base import file_name_key, printable
from idps.core import FrameResult, Status
from idps.reports import distinct_scored, is_other_view
from idps.review.session import Slot, Snapshot
from idps.runs import Group

MIN_GAP = 3  # frames of other kinds in a row; one or two are usual between views of one lesion


@dataclass(frozen=True)
class ProposedLesion:
    """The frames that would move to it, and the numbers of its ME-NBI frames, from 1."""

    slots: tuple[Slot, ...]
    me_nbi: tuple[int, ...]


def split_at_gaps(frames: Sequence[FrameResult]) -> list[range]:
    """Divide the frames in the middle of each gap that lies between two scored frames.

    Each frame is in one part, so a spoilt view stays with a lesion as its missing evidence.
    """
    cuts = [0]
    for (before, _), (after, _) in pairwise(distinct_scored(frames)):
        stretches = groupby(range(before, after - 1), lambda place: is_other_view(frames[place]))
        gap = max((list(places) for other, places in stretches if other), key=len, default=[])
        if len(gap) >= MIN_GAP:
            cuts.append(gap[len(gap) // 2])
    return [range(start, stop) for start, stop in pairwise([*cuts, len(frames)])]


def proposed_lesions(now: Snapshot, group: Group) -> list[ProposedLesion]:
    """Two or more, or none. A person's or a manifest's grouping is left as it is."""
    slots = now.members[group.id]
    frames = [now.results[slot] for slot in slots]
    parts = split_at_gaps(frames)
    if len(parts) < 2 or any(slot.entry.listed_as or now.moved(slot) for slot in slots):
        return []
    # A failed file that stays counts against every lesion that is made from its folder.
    staying = {frame.key for frame in frames if frame.status == Status.FAILED}
    # Copies of a file move together, so another lesion would lose its copy.
    shared = [frame for frame in frames if frame.key in now.shared_keys]
    if not all(is_other_view(frame) or frame.key in staying for frame in shared):
        return []
    placed = staying | {frame.key for frame in shared}
    proposed = []
    for part in parts:
        moving = {frames[at].key: slots[at] for at in part if frames[at].key not in placed}
        placed.update(moving)
        numbers = tuple(at + 1 for at in part if frames[at].is_me_nbi)
        proposed.append(ProposedLesion(tuple(moving.values()), numbers))
    return proposed


def unused_ids(now: Snapshot, group: Group) -> Iterator[str]:
    """Ids for new lesions made from this one."""
    taken = {file_name_key(other.real_id) for other in now.run.groups.values()}
    # A video's own id is its file's name, which must not get into a report this way.
    names = (printable(f"{group.shown_id}-{number}") for number in count(2))
    return (name for name in names if file_name_key(name) not in taken)

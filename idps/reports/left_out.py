"""The frames that a report does not use, grouped by reason."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from idps.core import LesionResult, Status
from idps.reports.frame_counts import is_other_view
from idps.reports.numbers import plural, runs

_COPY = "a copy of another frame, counted once"
_MAX_RUNS = 12
_MAX_OTHER_VIEWS_LISTED = 3


@dataclass(frozen=True)
class LeftOutRow:
    """Frames with one reason, such as "Frames 2–4" or "41 frames", and their times in a video."""

    frames: str
    reason: str
    when: str | None


@dataclass(frozen=True)
class LeftOutSection:
    title: str
    note: str
    rows: list[LeftOutRow]
    missing: bool


def left_out_sections(
    lesion: LesionResult, used: Collection[int], times: dict[int, str]
) -> list[LeftOutSection]:
    """Missing evidence, frame by frame, and then the rest, with other kinds of image summed up."""
    groups = defaultdict[tuple[bool, bool, str], list[int]](list)
    for number, frame in enumerate(lesion.frames, 1):
        if number not in used:
            reason = _COPY if frame.status == Status.SCORED else frame.reason or frame.status.value
            other_view = is_other_view(frame) and not frame.is_left_out
            groups[frame.is_missing_evidence, other_view, reason].append(number)
    missing = LeftOutSection(
        "Missing evidence", "These may show the lesion, but could not be assessed.", [], True
    )
    unpictured = "These are not pictured, since they may show something other than the lesion."
    rest = LeftOutSection("Frames left out", unpictured, [], False)
    for (is_missing, other_view, reason), numbers in groups.items():
        if other_view and len(numbers) > _MAX_OTHER_VIEWS_LISTED:
            rest.rows.append(LeftOutRow(plural(len(numbers), "frame"), reason, None))
        else:
            (missing if is_missing else rest).rows.append(_listed(numbers, reason, times))
    return [section for section in (missing, rest) if section.rows]


def _listed(numbers: list[int], reason: str, times: dict[int, str]) -> LeftOutRow:
    timed = [number for number in numbers if number in times]
    frames = f"Frame{'s' * (len(numbers) > 1)} {runs(numbers, most=_MAX_RUNS if timed else None)}"
    return LeftOutRow(frames, reason, runs(timed, times.__getitem__, most=_MAX_RUNS) or None)

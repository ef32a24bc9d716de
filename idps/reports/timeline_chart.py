"""A lesion's videos, laid out along time."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from idps.core import FrameResult, LesionResult, Status
from idps.inputs.video import Timeline
from idps.reports.numbers import clock, percent, plural
from idps.reports.prediction_text import call_of, decimals_of, named

COLUMNS = 240

_MAX_TICKS = 8
_TICKS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_LABEL_WIDTH = 0.012  # of the axis, for each digit and for the gap

_Numbered = tuple[int, FrameResult]


@dataclass(frozen=True, kw_only=True)
class TimelineMark:
    """One frame, or the frames of one status that are too close to tell apart.

    Attributes:
        at: Its place along the axis, from 0 to 1.
        low, high: The least and greatest probability, if the lesion has a call.
        text: The same in words.
        number: The frame's, if it is pictured.
        labelled: Whether there is room to write that number.
    """

    at: float
    low: float | None
    high: float | None
    text: str
    number: int | None = None
    labelled: bool = False


@dataclass(frozen=True, kw_only=True)
class Chart:
    """One video. Places and widths are shares of the axis.

    Attributes:
        summary: Its length, and how frames were chosen and fared.
        ticks: The place and text of each time on the axis.
        freezes: The place, width and text of each freeze.
        marks: The frames, by status.
        pictured: The frames that the report shows.
        crowded: Whether any mark stands for several frames.
    """

    summary: str
    ticks: list[tuple[float, str]]
    freezes: list[tuple[float, float, str]]
    marks: dict[str, list[TimelineMark]]
    pictured: list[TimelineMark]
    crowded: bool


def videos(lesion: LesionResult) -> list[tuple[Timeline, list[_Numbered]]]:
    """Each video that gave the lesion frames, with those frames and their numbers."""
    found: dict[object, tuple[Timeline, list[_Numbered]]] = {}
    for number, frame in enumerate(lesion.frames, 1):
        if frame.timeline and frame.time_s is not None:
            key = frame.sha256 or frame.path or frame.timeline
            found.setdefault(key, (frame.timeline, []))[1].append((number, frame))
    return list(found.values())


def moments(lesion: LesionResult) -> dict[int, str]:
    """When each video frame was, by its number: such as "0:07.2", or "0:07.2 in video 2"."""
    found = videos(lesion)
    return {
        number: clock(frame.time_s or 0, 1) + f" in video {place}" * (len(found) > 1)
        for place, (_, frames) in enumerate(found, 1)
        for number, frame in frames
    }


def charts(lesion: LesionResult, pictured: Sequence[int]) -> list[Chart]:
    """A chart for each video, of bounded size. `pictured` has frame numbers, the foremost first."""
    return [_chart(lesion, *video, pictured) for video in videos(lesion)]


def _chart(
    lesion: LesionResult, timeline: Timeline, frames: list[_Numbered], pictured: Sequence[int]
) -> Chart:
    length = max(timeline.duration_s, *(frame.time_s or 0 for _, frame in frames)) or 1.0
    columns: dict[tuple[Status, int], list[_Numbered]] = defaultdict(list)
    for number, frame in frames:
        column = int(COLUMNS * (frame.time_s or 0) / length) if len(frames) > COLUMNS else number
        columns[frame.status, column].append((number, frame))
    marks: dict[str, list[TimelineMark]] = {status.value: [] for status in Status}
    for (status, _), together in columns.items():
        marks[status.value].append(_mark(lesion, together, length))

    by_number, shown = dict(frames), list[TimelineMark]()
    for number in (number for number in pictured if number in by_number):
        mark = _mark(lesion, [(number, by_number[number])], length)
        room = _LABEL_WIDTH * (len(str(number)) + 1)
        clear = all(abs(mark.at - other.at) >= room for other in shown if other.labelled)
        shown.append(replace(mark, number=number, labelled=clear))

    step = next((s for s in _TICKS_S if length / s <= _MAX_TICKS), 3600 * (length // 28800 + 1))
    return Chart(
        summary=_summary(timeline, [frame.status for _, frame in frames]),
        ticks=[(n * step / length, clock(n * step)) for n in range(int(length / step) + 1)],
        freezes=[
            (start / length, (end - start) / length, f"Frozen {clock(start, 1)}–{clock(end, 1)}")
            for start, end in timeline.freezes
        ],
        marks=marks,
        pictured=sorted(shown, key=lambda mark: mark.at),
        crowded=len(columns) < len(frames),
    )


def _mark(lesion: LesionResult, together: list[_Numbered], length: float) -> TimelineMark:
    (number, first), last = together[0], together[-1][1]
    start, end = first.time_s or 0, last.time_s or 0
    text = f"Frame {number} at {clock(start, 1)}"
    if len(together) > 1:
        text = f"{len(together):,} frames, {clock(start, 1)}–{clock(end, 1)}"
    chances = [frame.probability for _, frame in together if frame.probability is not None]
    if first.status != Status.SCORED:
        text += ": " + "; ".join(dict.fromkeys(f.reason or f.status.value for _, f in together))
    if first.status != Status.SCORED or not call_of(lesion).made:
        chances = []
    if chances:
        text += f": {named(lesion.model.positive, lesion.model)} {'up to ' * (len(chances) > 1)}"
        text += percent(max(chances), decimals_of(lesion))
    low, high = min(chances, default=None), max(chances, default=None)
    return TimelineMark(at=(start + end) / 2 / length, low=low, high=high, text=text)


def _summary(timeline: Timeline, statuses: Collection[Status]) -> str:
    how = {
        "freeze": f"A frame was taken from each freeze, of which it has {len(timeline.freezes):,}.",
        "sharpness": "No freeze was found, so the sharpest distinct frames were taken.",
        "every frame": "Every frame was taken.",
    }[timeline.chosen_by]
    counts = Counter(statuses)
    words = {Status.SCORED: "scored", Status.UNASSESSABLE: "left out", Status.FAILED: "not read"}
    fates = ", ".join(f"{counts[status]:,} {words[status]}" for status in Status if counts[status])
    length = f"{clock(timeline.duration_s)} long, with {plural(timeline.frames, 'frame')}"
    return f"The video is {length}. {how} In this lesion: {fates}."

"""A lesion's videos, laid out along time."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from idps.base import sentences, tr
from idps.core import LesionResult, OutcomeWording, Status
from idps.inputs.video import Timeline
from idps.reports.frames import NumberedFrame, unread_spans
from idps.reports.numbers import clock, labelled, phrases
from idps.reports.prediction_text import call_of, probability_text

COLUMNS = 240

_MAX_TICKS = 8
_TICKS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_LABEL_WIDTH = 0.012  # of the axis, for each digit and for the gap


@dataclass(frozen=True, kw_only=True)
class TimelineMark:
    """One frame, or the frames of one status that are too close to tell apart.

    Attributes:
        at: Its place along the axis, from 0 to 1.
        low, high: The least and greatest probability, if the lesion has a call.
        text: The same in words.
        number: The frame's, if it is shown.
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
        summary: Its length, how frames were chosen, and how many were scored.
        ticks: The place and text of each time on the axis.
        freezes: The place, width and text of each freeze.
        unread: The same for each part that could not be read.
        marks: The frames, by status.
        shown: The frames that the report shows.
        crowded: Whether any mark stands for several frames.
    """

    summary: str
    ticks: list[tuple[float, str]]
    freezes: list[tuple[float, float, str]]
    unread: list[tuple[float, float, str]]
    marks: dict[str, list[TimelineMark]]
    shown: list[TimelineMark]
    crowded: bool


def _videos(lesion: LesionResult) -> list[tuple[Timeline, list[NumberedFrame]]]:
    """Each video that gave the lesion frames, with those frames and their numbers."""
    found: dict[object, tuple[Timeline, list[NumberedFrame]]] = {}
    for number, frame in enumerate(lesion.frames, 1):
        if frame.timeline and frame.time_s is not None:
            key = frame.sha256 or frame.path or frame.timeline
            found.setdefault(key, (frame.timeline, []))[1].append((number, frame))
    return list(found.values())


def frame_times(lesion: LesionResult) -> dict[int, str]:
    """When each video frame was, by its number: such as "0:07.2", or "0:07.2 in video 2"."""
    found = _videos(lesion)
    text = tr("{time} in video {video}") if len(found) > 1 else "{time}"
    return {
        number: text.format(time=clock(frame.time_s or 0, 1), video=place)
        for place, (_, frames) in enumerate(found, 1)
        for number, frame in frames
    }


def charts(lesion: LesionResult, shown: Sequence[int]) -> list[Chart]:
    """A chart for each video, of bounded size. `shown` has frame numbers, the foremost first."""
    return [_chart(lesion, *video, shown) for video in _videos(lesion)]


def _chart(
    lesion: LesionResult, timeline: Timeline, frames: list[NumberedFrame], shown: Sequence[int]
) -> Chart:
    length = max(_length_s(timeline), *(frame.time_s or 0 for _, frame in frames)) or 1.0

    def bands(spans: Sequence[tuple[float, float]], text: str) -> list[tuple[float, float, str]]:
        return [
            (a / length, (b - a) / length, text.format(start=clock(a, 1), end=clock(b, 1)))
            for a, b in spans
        ]

    unread = bands(unread_spans(timeline), tr("Not read {start}–{end}"))
    if _ends_early(timeline):
        unread.append((1, 0, tr("The file is cut off here")))
    columns: dict[tuple[Status, int], list[NumberedFrame]] = defaultdict(list)
    for number, frame in frames:
        column = int(COLUMNS * (frame.time_s or 0) / length) if len(frames) > COLUMNS else number
        columns[frame.status, column].append((number, frame))
    marks: dict[str, list[TimelineMark]] = {status.value: [] for status in Status}
    for (status, _), together in columns.items():
        marks[status.value].append(_mark(lesion, together, length))

    by_number, ringed = dict(frames), list[TimelineMark]()
    for number in (number for number in shown if number in by_number):
        mark = _mark(lesion, [(number, by_number[number])], length)
        room = _LABEL_WIDTH * (len(str(number)) + 1)
        clear = all(abs(mark.at - other.at) >= room for other in ringed if other.labelled)
        ringed.append(replace(mark, number=number, labelled=clear))

    step = next((s for s in _TICKS_S if length / s <= _MAX_TICKS), 3600 * (length // 28800 + 1))
    return Chart(
        summary=_summary(timeline, [frame.status for _, frame in frames]),
        ticks=[(n * step / length, clock(n * step)) for n in range(int(length / step) + 1)],
        freezes=bands(timeline.freezes, tr("Frozen {start}–{end}")),
        unread=unread,
        marks=marks,
        shown=sorted(ringed, key=lambda mark: mark.at),
        crowded=len(columns) < len(frames),
    )


def _mark(lesion: LesionResult, together: list[NumberedFrame], length: float) -> TimelineMark:
    (number, first), last = together[0], together[-1][1]
    start, end = first.time_s or 0, last.time_s or 0
    text = tr("{count} frames, {time}–{end}") if together[1:] else tr("Frame {number} at {time}")
    text = text.format(
        count=f"{len(together):,}", number=number, time=clock(start, 1), end=clock(end, 1)
    )
    chances = []
    if first.status != Status.SCORED:
        text = labelled(text, phrases(dict.fromkeys(frame.reason or "" for _, frame in together)))
    elif call_of(lesion).made:
        chances = [frame.probability for _, frame in together if frame.probability is not None]
    if chances:
        chance = tr("{positive} up to {probability}") if chances[1:] else "{positive} {probability}"
        highest = probability_text(max(chances), lesion.model)
        positive = OutcomeWording.of(lesion.model).positive
        text = labelled(text, chance.format(positive=positive, probability=highest))
    low, high = min(chances, default=None), max(chances, default=None)
    return TimelineMark(at=(start + end) / 2 / length, low=low, high=high, text=text)


def _length_s(timeline: Timeline) -> float:
    """Return the video's length, with any part at its end that could not be read."""
    return max((timeline.duration_s, *(end for _, end in unread_spans(timeline))))


def _ends_early(timeline: Timeline) -> bool:
    """Whether it is cut off, and does not say how long it should be."""
    return timeline.cut_off and _length_s(timeline) <= timeline.duration_s


def _summary(timeline: Timeline, statuses: Collection[Status]) -> str:
    if _ends_early(timeline):
        length = tr("The video is cut off at {read}. Its full length is unknown.")
    elif timeline.cut_off:
        length = tr("The video is {length} long, but is cut off at {read}.")
    elif timeline.gaps:
        length = tr("The video is {length} long, but the parts marked below could not be read.")
    else:
        length = tr("The video is {length} long.")
    choice = {
        "freeze": tr("A frame was taken from each freeze."),
        "sharpness": tr("No freeze was found, so the sharpest distinct frames were taken."),
        "every frame": tr("Every frame was taken."),
    }[timeline.chosen_by]
    if timeline.sampled:
        choice = tr(
            "A frame was taken from each freeze, and the sharpest from between the freezes."
        )
    counts = Counter(statuses)
    text = tr("Frames decoded: {decoded}. Scored in this lesion: {scored} of {taken} taken.")
    return sentences(length, choice, text).format(
        length=clock(_length_s(timeline)),
        read=clock(timeline.duration_s),
        decoded=f"{timeline.frames:,}",
        scored=f"{counts[Status.SCORED]:,}",
        taken=f"{counts.total():,}",
    )

"""A lesion's frames: how many there are of each kind, which to show, and which were not used."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from classifiers import JES_TYPES
from fitting import Input
from idps.analysis import pooled_row
from idps.base import pluralize, tr, tr_stored
from idps.core import FrameResult, LesionResult, ModelInfo, OutcomeWording, Status
from idps.inputs.video import Timeline
from idps.reports.numbers import clock, frame_numbers, number_ranges, sentence
from idps.reports.prediction_text import call_of, probability_text

MAX_FRAMES = 20

NumberedFrame = tuple[int, FrameResult]
"""A frame and its place among the lesion's frames, from 1."""

_MIN_OTHER_FRAMES = 2
_MOST_PROBABLE = 4
_MAX_RUNS = 12
_MAX_OTHER_VIEWS_LISTED = 3


@dataclass(frozen=True, kw_only=True)
class FrameCounts:
    """How many frames there are of each kind. Most of a whole examination is not ME-NBI.

    Attributes:
        total: All of them, with copies and failed files.
        me_nbi: Those taken for ME-NBI, usable or not. None if the model may accept other frames.
        spoilt: Those that were rejected, and may be views of the lesion.
        failed: The files, frames and parts of videos that could not be read.
    """

    total: int
    me_nbi: int | None
    spoilt: int
    failed: int


@dataclass(frozen=True)
class DecidingFrame:
    """Its number among the lesion's frames, from 1, and a warning in plain text."""

    number: int
    warning: str


@dataclass(frozen=True)
class LeftOutRow:
    """Frames with one reason, such as "Frames 2–4" or "41 frames", and their times in a video."""

    frames: str
    reason: str
    when: str


@dataclass(frozen=True)
class LeftOutSection:
    title: str
    note: str
    rows: list[LeftOutRow]
    missing: bool


def count_frames(frames: Sequence[FrameResult], model: ModelInfo) -> FrameCounts:
    # A model of another outcome may be of another organ, or of another kind of image.
    is_depth = OutcomeWording.of(model).is_depth
    return FrameCounts(
        total=sum(not _is_unread_part(frame) for frame in frames),
        me_nbi=sum(frame.is_me_nbi for frame in frames) if is_depth else None,
        spoilt=sum(f.status == Status.UNASSESSABLE and f.is_missing_evidence for f in frames),
        failed=sum(frame.status == Status.FAILED for frame in frames),
    )


def is_other_view(frame: FrameResult) -> bool:
    """Whether it was rejected as another kind of image, such as white light."""
    frame = frame.uncorrected if frame.is_left_out and frame.uncorrected else frame
    if frame.status == Status.SCORED or frame.is_left_out:
        return False
    return not (frame.is_me_nbi or frame.is_missing_evidence)


def distinct_scored(frames: Sequence[FrameResult]) -> list[NumberedFrame]:
    """Return the scored frames without their copies."""
    scored = [pair for pair in enumerate(frames, 1) if pair[1].status == Status.SCORED]
    # As in the prediction, the last corrected copy stands for the rest.
    chosen = {frame.digest or id(frame): number for number, frame in reversed(scored)}
    chosen |= {frame.digest or id(frame): number for number, frame in scored if frame.uncorrected}
    numbers = set(chosen.values())
    return [pair for pair in scored if pair[0] in numbers]


def frames_to_show(usable: list[NumberedFrame], first: int | None) -> list[NumberedFrame]:
    """Choose frame `first`, then the most suspicious. Those of a video are spread along it."""

    def rank(place: int) -> tuple[bool, float, int, float]:
        number, frame = usable[place]
        worst = JES_TYPES.index(frame.jes_type) if frame.jes_type else -1
        return number == first, round(frame.probability or 0, 2), worst, frame.assessable or 0

    # Each choice rules out at most a twentieth of the frames, so there are always enough left.
    reach = max(0, len(usable) // MAX_FRAMES - 1) // 2
    chosen: list[NumberedFrame] = []
    too_near: set[int] = set()
    for place in sorted(range(len(usable)), key=rank, reverse=True):
        in_video = usable[place][1].time_s is not None
        if len(chosen) < MAX_FRAMES and not (in_video and place in too_near):
            chosen.append(usable[place])
            too_near.update(range(place - reach, place + reach + 1) if in_video else ())
    return chosen


def deciding_frame(lesion: LesionResult) -> DecidingFrame | None:
    """Find the frame without which the other two or more frames are predicted negative.

    Of several, it is the one with the highest probability of its own.
    """
    predictor, model = lesion.predictor, lesion.model
    if not predictor or not call_of(lesion).positive:
        return None
    frames = dict(distinct_scored(lesion.frames))
    if len(frames) <= _MIN_OTHER_FRAMES:
        return None
    inputs = predictor.specification.inputs
    for number in _candidates(frames, inputs):
        others = [frame for other, frame in frames.items() if other != number]
        row = pooled_row(others, inputs)
        if row and (probability := predictor.probability(row)) < model.threshold:
            warning = tr(
                "One frame decides this call. Without frame {number}, the other {count} give "
                "{positive} a probability of {probability}, which is under the threshold. Look at "
                "that frame, and check that it shows the same lesion.",
                number=number,
                count=f"{len(others):,}",
                positive=OutcomeWording.of(model).positive,
                probability=probability_text(probability, model),
            )
            return DecidingFrame(number, warning)
    return None


def _candidates(frames: dict[int, FrameResult], inputs: Sequence[Input]) -> list[int]:
    """Return the most probable frames, and those with the highest risk in each feature.

    Trying every frame would take time in the square of their number.
    """
    ranked = sorted(frames, key=lambda number: -(frames[number].probability or 0))
    chosen = set(ranked[:_MOST_PROBABLE])
    # Pooling does not discount a correction, so a smaller finding counts if a person added it.
    corrected = [number for number in ranked if frames[number].uncorrected]
    for item in (item for item in inputs if item.weighted and item.direction):
        for numbers in filter(None, (ranked, corrected)):
            risks = [item.direction * (frames[n].features[item.name] or 0) for n in numbers]
            chosen.add(numbers[risks.index(max(risks))])
    return [number for number in ranked if number in chosen]


def left_out_sections(lesion: LesionResult, times: Mapping[int, str]) -> list[LeftOutSection]:
    """List missing evidence, the other unused frames, and copies. Other views are counted."""
    missing, rest = list[LeftOutRow](), list[LeftOutRow]()
    groups = defaultdict[tuple[bool, bool, str], list[int]](list)
    for number, frame in enumerate(lesion.frames, 1):
        reason = sentence(tr_stored(frame.reason or ""))
        if frame.timeline and _is_unread_part(frame):
            spans = (f"{clock(a, 1)}–{clock(b, 1)}" for a, b in unread_spans(frame.timeline))
            missing.append(LeftOutRow(tr("Part of a video"), reason, _at(tr(", ").join(spans))))
        elif frame.status != Status.SCORED:
            other_view = is_other_view(frame) and not frame.is_left_out
            groups[frame.is_missing_evidence, other_view, reason].append(number)
    for (is_missing, other_view, reason), numbers in groups.items():
        timed = [number for number in numbers if number in times]
        if other_view and len(numbers) > _MAX_OTHER_VIEWS_LISTED:
            frames, when = pluralize("{count} frame", "{count} frames", len(numbers)), ""
        else:
            frames = frame_numbers(numbers, most=_MAX_RUNS if timed else None)
            when = _at(number_ranges(timed, times.__getitem__, most=_MAX_RUNS))
        (missing if is_missing else rest).append(LeftOutRow(frames, reason, when))
    unassessed = tr("These may show the lesion, but could not be assessed.")
    unseen = tr("These have no image here, since they may show something other than the lesion.")
    scored = {n for n, frame in enumerate(lesion.frames, 1) if frame.status == Status.SCORED}
    copies = sorted(scored.difference(dict(distinct_scored(lesion.frames))))
    once = tr("A copy of another frame, counted once")
    repeated = [LeftOutRow(frame_numbers(copies, most=_MAX_RUNS), once, "")] if copies else []
    sections = (
        LeftOutSection(tr("Missing evidence"), unassessed, missing, missing=True),
        LeftOutSection(tr("Frames left out"), unseen, rest, missing=False),
        LeftOutSection(tr("Copies"), "", repeated, missing=False),
    )
    return [section for section in sections if section.rows]


def unread_spans(timeline: Timeline) -> list[tuple[float, float]]:
    """Return the start and end of each part of a video that was lost, as far as they are known."""
    spans = list(timeline.gaps)
    if timeline.declared_s and timeline.declared_s > timeline.duration_s:
        spans.append((timeline.duration_s, timeline.declared_s))
    return spans


def _at(times: str) -> str:
    return times and tr("At {times}", times=times)


def _is_unread_part(frame: FrameResult) -> bool:
    """Whether this result is not a frame, but stands for what could not be read of a video."""
    return frame.status == Status.FAILED and frame.timeline is not None and frame.time_s is None

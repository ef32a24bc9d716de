"""Find the one frame without which a lesion's positive prediction would be negative."""

from collections.abc import Sequence
from dataclasses import dataclass

from fitting import Input
from idps.analysis import pooled_row
from idps.core import FrameResult, LesionResult
from idps.reports.frame_counts import distinct_scored
from idps.reports.numbers import decimals_to_tell, percent
from idps.reports.prediction_text import call_of, named

_LEAST_OTHERS = 2
_MOST_PROBABLE = 4


@dataclass(frozen=True)
class DecidingFrame:
    """Its number among the lesion's frames, from 1, and a warning in plain text."""

    number: int
    warning: str


def deciding_frame(lesion: LesionResult) -> DecidingFrame | None:
    """The frame without which the other two or more distinct scored frames are predicted negative.

    Of several, it is the one with the highest probability of its own.
    """
    predictor, model = lesion.predictor, lesion.model
    if not predictor or not call_of(lesion).positive:
        return None
    frames = dict(distinct_scored(lesion.frames))
    if len(frames) <= _LEAST_OTHERS:
        return None
    inputs = predictor.specification.inputs
    for number in _candidates(frames, inputs):
        others = [frame for other, frame in frames.items() if other != number]
        row = pooled_row(others, inputs)
        if row and (probability := predictor.probability(row)) < model.threshold:
            chance = percent(probability, decimals_to_tell(probability, model.threshold))
            return DecidingFrame(
                number,
                f"One frame decides this call. Without frame {number}, the other {len(others):,} "
                f"give {named(model.positive, model)} a probability of {chance}, which is under "
                "the threshold. Look at that frame, and check that it shows the same lesion.",
            )
    return None


def _candidates(frames: dict[int, FrameResult], inputs: Sequence[Input]) -> list[int]:
    """The most probable frames, and those that pooling follows: the riskiest in each feature.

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

"""A lesion's prediction in words: its headline, its meaning, its probability and any caution."""

from enum import Enum

from idps.base import N_, sentences, tr
from idps.core import LesionResult, ModelInfo, OutcomeWording, Status
from idps.reports.numbers import percent

RESEARCH_ONLY = N_("Not a medical device. Do not base a diagnosis or a treatment on it.")

_CLOSE = 0.75  # of the threshold


class Call(Enum):
    """The kinds of result, in the order in which they need attention. Values are CSS classes."""

    DEEP = "deep"
    NOT_EXCLUDED = "not-excluded"
    SHALLOW = "shallow"
    NO_CALL = "no-call"
    FAILED = "failed"

    @property
    def style(self) -> str:
        return self.value

    @property
    def made(self) -> bool:
        """Whether the model gave a prediction."""
        return self not in (Call.NO_CALL, Call.FAILED)

    @property
    def positive(self) -> bool:
        return self in (Call.DEEP, Call.NOT_EXCLUDED)

    def title(self, model: ModelInfo, *, over_a_half: bool = False) -> str:
        """Name it. A negative prediction `over_a_half` is not the likelier answer."""
        words = OutcomeWording.of(model)
        return {
            Call.DEEP: words.likely_positive,
            Call.NOT_EXCLUDED: words.not_excluded,
            Call.SHALLOW: words.under_threshold if over_a_half else words.likely_negative,
            Call.NO_CALL: tr("No call"),
            Call.FAILED: tr("No call: could not be read"),
        }[self]


def call_of(lesion: LesionResult) -> Call:
    """Only a scored lesion with the model's negative prediction reads as negative."""
    if lesion.status != Status.SCORED or lesion.probability is None:
        return Call.FAILED if lesion.status == Status.FAILED else Call.NO_CALL
    if lesion.call == lesion.model.negative:
        return Call.SHALLOW
    return Call.DEEP if lesion.probability >= 0.5 else Call.NOT_EXCLUDED


def headline(lesion: LesionResult) -> str:
    """Return the result in a few words."""
    call = call_of(lesion)
    if not call.made:
        return OutcomeWording.of(lesion.model).no_call
    return call.title(lesion.model, over_a_half=(lesion.probability or 0) >= 0.5)


def meaning(lesion: LesionResult) -> str:
    """Explain the headline in a sentence or two, without `lesion.reason`."""
    call, words = call_of(lesion), OutcomeWording.of(lesion.model)
    probability = lesion.probability or 0
    if not call.made:
        return words.no_call_meaning
    if call.positive:
        return words.positive_meaning if call == Call.DEEP else words.not_excluded_meaning
    if probability >= 0.5:
        remark = tr("The threshold is set high, and {positive} is at least as likely.")
        return sentences(words.negative_meaning, remark.format(positive=words.positive))
    if probability >= _CLOSE * lesion.model.threshold:
        return sentences(words.negative_meaning, tr("The probability is close to the threshold."))
    return words.negative_meaning


def probability_text(probability: float, model: ModelInfo) -> str:
    """Format a probability so that it reads on its true side of the threshold, and of one half."""
    threshold = float(OutcomeWording.of(model).threshold.removesuffix("%"))
    marks = {50.0: probability >= 0.5, threshold: probability >= model.threshold}
    for decimals in range(3):
        shown = round(100 * probability, decimals)
        wrong = [mark for mark, reached in marks.items() if (shown >= mark) != reached]
        if not wrong:
            return percent(probability, decimals)
    return f"{wrong[0]:g}%" if marks[wrong[0]] else f"<{wrong[0]:g}%"


def caution(lesion: LesionResult) -> str | None:
    """Return a warning if vessels or frames contradict a negative prediction."""
    model = lesion.model
    if call_of(lesion) != Call.SHALLOW:
        return None
    if model.modality.has_vessels:
        by_type = {
            "B3": tr(
                "Some vessels were typed B3, a sign of deep invasion, despite this call. "
                "Look at them before relying on it."
            ),
            "B2": tr(
                "Some vessels were typed B2, a sign of invasion to MM or SM1. "
                "This call includes those depths."
            ),
        }
        return by_type.get(lesion.jes_type or "") if OutcomeWording.of(model).is_depth else None
    # Other features are pooled by their mean, which can hide one suspicious frame.
    chances = {number: frame.probability or 0 for number, frame in enumerate(lesion.frames, 1)}
    number = max(chances, key=chances.__getitem__)
    if chances[number] < model.threshold:
        return None
    return tr(
        "Frame {number} on its own would get the other call, at {probability}. Look at it, and "
        "check that the frames show one lesion, before relying on this call.",
        number=number,
        probability=probability_text(chances[number], model),
    )


def assumption(model: ModelInfo) -> str:
    """Say what the model assumes the frames to show."""
    if subject := model.modality.subject:
        return tr("All the frames of a result are assumed to show {subject}.", subject=tr(subject))
    return OutcomeWording.of(model).assumption


def glossary(model: ModelInfo) -> str:
    """Spell out the abbreviations of the model's predictions and features."""
    parts = OutcomeWording.of(model).glossary, tr(model.modality.abbreviations)
    return " · ".join(filter(None, parts))

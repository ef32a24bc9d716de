"""The five things that a page can say of a lesion, in words that suit its model's outcome."""

from enum import Enum

from idps.core import GASTRIC, LesionResult, ModelInfo, OutcomeWording, Status
from idps.reports.numbers import decimals_to_tell, percent

RESEARCH_ONLY = "Not a medical device. Do not base a diagnosis or a treatment on it."

_CLOSE = 0.75  # of the threshold


class Call(Enum):
    """A lesion's result, in the order in which they need attention.

    The values are the words for the depth. `headline` has those for any outcome.
    """

    DEEP = "Deep invasion likely"
    NOT_EXCLUDED = "Deep invasion not excluded"
    SHALLOW = "Shallow invasion likely"
    NO_CALL = "No call"
    FAILED = "Could not be read"

    @property
    def style(self) -> str:
        """Its CSS class."""
        return self.name.lower().replace("_", "-")

    @property
    def made(self) -> bool:
        """Whether the model gave an answer."""
        return self not in (Call.NO_CALL, Call.FAILED)

    @property
    def positive(self) -> bool:
        return self in (Call.DEEP, Call.NOT_EXCLUDED)

    def title(self, model: ModelInfo, *, over_a_half: bool = False) -> str:
        """Its words under this model. A negative call `over_a_half` is not the likelier answer."""
        if self == Call.SHALLOW and over_a_half:
            return f"Under the threshold for {model.positive if model.outcome else 'deep invasion'}"
        if not model.outcome or not self.made:
            return self.value
        if self == Call.NOT_EXCLUDED:
            return f"Not excluded: {model.positive}"
        return f"Likely: {model.positive if self.positive else model.negative}"


def call_of(lesion: LesionResult) -> Call:
    """Only a scored lesion with the model's negative call reads as negative."""
    if lesion.status != Status.SCORED or lesion.probability is None:
        return Call.FAILED if lesion.status == Status.FAILED else Call.NO_CALL
    if lesion.call == lesion.model.negative:
        return Call.SHALLOW
    return Call.DEEP if lesion.probability >= 0.5 else Call.NOT_EXCLUDED


def named(call: str, model: ModelInfo) -> str:
    """One of a model's calls inside a sentence. A user's word, such as "yes", needs quotes."""
    return f"“{call}”" if model.outcome else call


def subject(model: ModelInfo) -> str:
    """What the model takes a lesion's frames to show."""
    if model.kind == GASTRIC:
        return "one focal gastric lesion under white light"
    return "one lesion" if model.outcome else "one oesophageal lesion"


def headline(lesion: LesionResult) -> str:
    """The result in a few words of plain text."""
    call = call_of(lesion)
    if not call.made:
        return f"No call: {'result' if lesion.model.outcome else 'depth'} unknown"
    return call.title(lesion.model, over_a_half=(lesion.probability or 0) >= 0.5)


def gloss(lesion: LesionResult) -> str:
    """What the headline means, in a sentence or two of plain text. It omits `lesion.reason`."""
    call, model = call_of(lesion), lesion.model
    positive, negative = named(model.positive, model), named(model.negative, model)
    if not call.made:
        either = f"{positive} or {negative}" if model.outcome else "of any depth"
        return f"This is not a negative result. The lesion may be {either}."
    said = f"The call is {positive if call.positive else negative}"
    if call == Call.NOT_EXCLUDED:
        likelier, missed = "shallower invasion", "deep lesions"
        if model.outcome:
            likelier, missed = negative, f"cases of {positive}"
        return (
            f"{said}, though {likelier} is more likely. The threshold is set low, at "
            f"{percent(model.threshold, decimals_of(lesion))}, so that fewer {missed} are missed."
        )
    if not model.outcome:
        depth = "into the deep" if call.positive else "no deeper than the shallow"
        said += f": {depth} submucosa"
    if call.positive:
        return f"{said}."
    probability = lesion.probability or 0
    if probability >= 0.5:
        return f"{said}. The threshold is set high, and {positive} is at least as likely."
    close = probability >= _CLOSE * model.threshold
    return f"{said}.{' The probability is close to the threshold.' * close}"


def decimals_of(lesion: LesionResult) -> int:
    """How finely to show its probabilities, so that rounding never contradicts the call."""
    if lesion.probability is None:
        return 0
    return decimals_to_tell(lesion.probability, lesion.model.threshold, 0.5)


def probability_text(probability: float, model: ModelInfo) -> str:
    """Format a probability so that it reads on its true side of the threshold, and of one half."""
    threshold = float(OutcomeWording.of(model).threshold.removesuffix("%"))
    marks = {threshold: probability >= model.threshold, 50.0: probability >= 0.5}
    for decimals in range(3):
        shown = round(100 * probability, decimals)
        wrong = [mark for mark, reached in marks.items() if (shown >= mark) != reached]
        if not wrong:
            return percent(probability, decimals)
    return f"{wrong[0]:g}%" if marks[wrong[0]] else f"<{wrong[0]:g}%"

"""The five things that a page can say of a lesion."""

from enum import Enum

from idps.reports.numbers import decimals_to_tell
from idps.results import LesionResult, Status


class Call(Enum):
    """A lesion's outcome in words, in the order in which they need attention."""

    DEEP = "Deep invasion likely"
    NOT_EXCLUDED = "Deep invasion not excluded"
    SHALLOW = "Shallow invasion likely"
    NO_CALL = "No call"
    FAILED = "Could not be read"

    @property
    def style(self) -> str:
        """Its CSS class."""
        return self.name.lower().replace("_", "-")


def call_of(lesion: LesionResult) -> Call:
    """Only a scored lesion whose depth is EP-SM1 reads as shallow."""
    if lesion.status != Status.SCORED or lesion.p_deep is None:
        return Call.FAILED if lesion.status == Status.FAILED else Call.NO_CALL
    if lesion.depth == "EP-SM1":
        return Call.SHALLOW
    return Call.DEEP if lesion.p_deep >= 0.5 else Call.NOT_EXCLUDED


def decimals_of(lesion: LesionResult) -> int:
    """How finely to show its probabilities, so that rounding never contradicts the call."""
    if lesion.p_deep is None:
        return 0
    return decimals_to_tell(lesion.p_deep, lesion.model.threshold, 0.5)

"""What a person changed in a lesion's frames, and what the model said before."""

from collections import defaultdict

from idps.core import LesionResult
from idps.reports.numbers import percent, runs
from idps.reports.prediction_text import call_of, decimals_of, headline, named

_MAX_RUNS = 12


def corrections_made(lesion: LesionResult) -> list[str]:
    """A line of plain text for each set of frames with the same corrections."""
    alike = defaultdict(list)
    for number, frame in enumerate(lesion.frames, 1):
        if frame.corrections:
            alike[frame.corrections].append(number)
    return [
        f"Frame{'s' * (len(numbers) > 1)} {runs(numbers, most=_MAX_RUNS)}: {'; '.join(made)}"
        for made, numbers in alike.items()
    ]


def before(lesion: LesionResult) -> str | None:
    """The result without the corrections, in plain text. None if there are none."""
    old = lesion.uncorrected
    if old is None:
        return None
    if not call_of(old).made:
        return headline(old) + f" ({old.reason})" * bool(old.reason)
    chance = percent(old.probability or 0, decimals_of(old))
    return f"{headline(old)} (probability of {named(old.model.positive, old.model)} {chance})"


def call_changed(lesion: LesionResult) -> bool:
    """Whether the corrections changed the call, gave one or took it away."""
    return lesion.uncorrected is not None and lesion.uncorrected.call != lesion.call

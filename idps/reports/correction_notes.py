"""What a person changed in a lesion's frames, and what the model said before."""

from collections import defaultdict

from idps.base import tr, tr_stored
from idps.core import LesionResult, OutcomeWording
from idps.reports.numbers import frame_numbers, labelled, phrases
from idps.reports.prediction_text import call_of, headline, probability_text

_MAX_RUNS = 12


def corrections_made(lesion: LesionResult) -> list[str]:
    """Return a line for each set of frames with the same corrections."""
    alike = defaultdict(list)
    for number, frame in enumerate(lesion.frames, 1):
        if frame.corrections:
            alike[frame.corrections].append(number)
    return [
        labelled(frame_numbers(numbers, most=_MAX_RUNS), phrases(made))
        for made, numbers in alike.items()
    ]


def before(lesion: LesionResult) -> str | None:
    """Describe the result without the corrections, if there are any."""
    old = _earlier(lesion)
    if old is None:
        return None
    if not call_of(old).made:
        reason = tr_stored(old.reason or "")
        text = tr("{headline} ({reason})") if reason else "{headline}"
        return text.format(headline=headline(old), reason=reason)
    return tr(
        "{headline} (probability of {positive} {probability})",
        headline=headline(old),
        positive=OutcomeWording.of(old.model).positive,
        probability=probability_text(old.probability or 0, old.model),
    )


def call_changed(lesion: LesionResult) -> bool:
    """Whether the corrections changed the prediction, gave one or took it away."""
    old = _earlier(lesion)
    return old is not None and old.call != lesion.call


def correction_note(lesion: LesionResult) -> str:
    """Say that a person corrected the lesion, and what the model said before. Empty if none did."""
    if call_changed(lesion):
        note = tr(
            "Corrected by a person, which changed the call. Before, the model said: {before}."
        )
    elif _earlier(lesion):
        note = tr("Corrected by a person. Before, the model said: {before}.")
    else:
        return tr("Corrected by a person.") if any(f.corrections for f in lesion.frames) else ""
    return note.format(before=before(lesion))


def _earlier(lesion: LesionResult) -> LesionResult | None:
    return lesion.before_regrouping or lesion.uncorrected

"""What would change a lesion's call, as values and as a sentence."""

import math

from fitting.counterfactual import MAX_CHANGED, Constraint, Counterfactual, nearest_flip
from idps.core import Feature, LesionResult
from idps.core.gastric_findings import FINDINGS
from idps.reports.numbers import amount, decimals_to_tell, percent
from idps.reports.prediction_text import call_of, named
from idps.reports.vessel_features import CONSTRAINTS

CHANGE_NOTE = "This shows how the model responds. It is not clinical advice."

_RANGES: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("share", "probability"), (0, 1)),
    **dict.fromkeys(("field widths", "field widths²", "bits"), (0, math.inf)),
}
_CONSTRAINTS = (
    *CONSTRAINTS,
    *(
        Constraint(tuple(feature.name for feature in finding.features), lambda a, b: a + b - 1)
        for finding in FINDINGS
        if len(finding.features) == 2
    ),
)


def smallest_change(lesion: LesionResult) -> Counterfactual | None:
    """The smallest change of the lesion's features that would take the model across its threshold.

    It changes the fewest features, up to four, and then changes them least. The new values are
    possible together, and the model has been run on them.

    Returns:
        None if there is no such change, or the lesion has no call.
    """
    if lesion.predictor is None or not call_of(lesion).made:
        return None
    ranges = {f.name: _RANGES[f.unit] for f in lesion.model.features if f.unit in _RANGES}
    return nearest_flip(lesion.predictor, lesion.features, ranges=ranges, constraints=_CONSTRAINTS)


def change_sentence(lesion: LesionResult) -> str | None:
    """`smallest_change` in plain text, to go with `CHANGE_NOTE`. None if there is no call."""
    if lesion.predictor is None or not call_of(lesion).made:
        return None
    model, change = lesion.model, smallest_change(lesion)
    if change is None:
        return (
            f"No change of up to {MAX_CHANGED} features was found that would take the model "
            "across its threshold."
        )
    *others, last = (
        _clause(feature, lesion.features[feature.name] or 0, change.values[feature.name])
        for feature in model.features
        if feature.name in change.values
    )
    clauses = f"{', '.join(others)} and {last}" if others else last
    decimals = decimals_to_tell(change.probability, model.threshold)
    # Not "the call would be": a negative call also needs enough of the lesion to have been seen.
    side = "reaches" if change.probability >= model.threshold else "is under"
    return (
        f"With {clauses}, the model would give {named(model.positive, model)} a probability of "
        f"{percent(change.probability, decimals)}, which {side} its threshold of "
        f"{percent(model.threshold, decimals)}."
    )


def _clause(feature: Feature, old: float, new: float) -> str:
    label = feature.label
    if label[1:].islower() and label[1:2].isalpha():
        label = label[0].lower() + label[1:]
    # A probability's usual rounding would hide the figure that was tested.
    likely = feature.unit == "probability"
    before, after = (amount(value, "share" if likely else feature.unit) for value in (old, new))
    nearly = f"just {'over' if old > new else 'under'} that"
    now = nearly if before == after else before.split()[0]
    return f"{label} at {after}{' likely' * likely} (now {now})"

"""What would change a lesion's prediction, as values and as a sentence."""

import math
from collections.abc import Mapping

from fitting.counterfactual import MAX_CHANGED, Constraint, Counterfactual, nearest_flip
from idps.base import tr
from idps.core import Feature, LesionResult, OutcomeWording
from idps.reports.contributions import field_widths_um
from idps.reports.numbers import amount
from idps.reports.prediction_text import call_of, probability_text

_NARROWEST_AVA = 0.02  # field widths
_RANGES: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("share", "probability"), (0, 1)),
    **dict.fromkeys(("field widths", "field widths²", "bits"), (0, math.inf)),
}
_VESSEL_CONSTRAINTS = (
    Constraint(
        ("b2_share", "b3_share", "nonloop_extent"),
        lambda b2, b3, extent: 1.0 * ((b2 + b3 > 0) != (extent > 0)),
    ),
    # An avascular area lies between a disc and a thin wedge of its length.
    Constraint(("ava_area", "ava_major_axis"), lambda area, axis: area - math.pi / 4 * axis**2),
    Constraint(("ava_area", "ava_major_axis"), lambda area, axis: _NARROWEST_AVA / 2 * axis - area),
)


def smallest_change(lesion: LesionResult) -> Counterfactual | None:
    """Find the smallest change of the features that takes the model across its threshold.

    It changes the fewest features, up to four, and then changes them least. The new values are
    possible together, and the model has been run on them.

    Returns:
        None if there is no such change, or the lesion has no call.
    """
    if lesion.predictor is None or not call_of(lesion).made:
        return None
    ranges = {f.name: _RANGES[f.unit] for f in lesion.model.features if f.unit in _RANGES}
    groups = lesion.model.modality.alternatives
    sums = [Constraint(names, lambda *shares: sum(shares) - 1) for names in groups]
    constraints = (*sums, *_VESSEL_CONSTRAINTS)
    return nearest_flip(lesion.predictor, lesion.features, ranges=ranges, constraints=constraints)


def change_sentence(lesion: LesionResult, widths: Mapping[str, float] | None = None) -> str | None:
    """Describe `smallest_change`, if the lesion has a prediction.

    `widths` are its `field_widths_um`, if they are at hand.
    """
    if lesion.predictor is None or not call_of(lesion).made:
        return None
    model, change = lesion.model, smallest_change(lesion)
    if change is None:
        return tr(
            "No change of up to {count} features was found that would take the model across its "
            "threshold.",
            count=MAX_CHANGED,
        )
    widths = field_widths_um(lesion) if widths is None else widths
    *others, last = (
        _clause(f, lesion.features[f.name] or 0, change.values[f.name], widths.get(f.name))
        for f in model.features
        if f.name in change.values
    )
    changes = tr("{others} and {last}", others=tr(", ").join(others), last=last) if others else last
    # Not "the call would be": a negative call also needs enough of the lesion to have been seen.
    if change.probability >= model.threshold:
        text = tr(
            "With {changes}, the model would give {positive} a probability of {probability}, "
            "which reaches its threshold of {threshold}."
        )
    else:
        text = tr(
            "With {changes}, the model would give {positive} a probability of {probability}, "
            "which is under its threshold of {threshold}."
        )
    words, probability = OutcomeWording.of(model), probability_text(change.probability, model)
    return text.format(
        changes=changes, positive=words.positive, probability=probability, threshold=words.threshold
    )


def _clause(feature: Feature, old: float, new: float, field_um: float | None = None) -> str:
    label = tr(feature.label)
    if label[1:].islower() and label[1:2].isalpha():
        label = label[0].lower() + label[1:]
    # A probability's usual rounding would hide the figure that was tested.
    unit = "share" if feature.unit == "probability" else feature.unit
    before, after = amount(old, unit, field_um), amount(new, unit, field_um)
    if before != after:
        text = tr("{feature} at {new} (now {old})")
    elif old > new:
        text = tr("{feature} at {new} (now just over that)")
    else:
        text = tr("{feature} at {new} (now just under that)")
    return text.format(feature=label, new=after, old=before)

"""A result as coded values, which DICOM and FHIR share.

No public terminology has the JES types or these features, so they are in idps's own scheme.
"""

from dataclasses import dataclass

from idps.core import Feature, LesionResult, OutcomeWording
from idps.reports import call_of


@dataclass(frozen=True)
class Concept:
    """A code and its meaning. Other systems match on the codes: add to them, and rename none."""

    code: str
    meaning: str


@dataclass(frozen=True)
class Quantity:
    """A number with its UCUM unit. `value` is None if it is unknown."""

    name: Concept
    value: float | None
    unit: Concept


NO_CALL = Concept("no_call", "No call, which is not a negative result")
JES_TYPE = Concept("jes_type", "Worst JES vessel type")
BASIS = Concept("fitted_on", "What the model was fitted on")
CORRECTIONS = Concept("corrections", "Corrections by a person")

_NO_UNIT = Concept("1", "no units")
_UNITS = {
    "share": Concept("{ratio}", "ratio"),
    "field widths": Concept("{field_width}", "field widths"),
    "field widths²": Concept("{field_area}", "square field widths"),
    "degrees": Concept("deg", "degree"),
    "radians": Concept("rad", "radian"),
    "bits": Concept("bit", "bit"),
}


def question(lesion: LesionResult) -> Concept:
    """Return the code for what the model predicts."""
    if OutcomeWording.of(lesion.model).is_depth:
        return Concept("depth", "Predicted invasion depth")
    return Concept("call", "Call of the model")


def answer(lesion: LesionResult) -> Concept:
    """Return the code of the prediction. A user's own words for it go in the text instead."""
    call = call_of(lesion)
    if not call.made:
        return NO_CALL
    if lesion.depth:
        return Concept(lesion.depth, lesion.depth)
    if call.positive:
        return Concept("positive", "The model's positive call")
    return Concept("negative", "The model's negative call")


def earlier(concept: Concept) -> Concept:
    """Return the code for the same thing before a person corrected the frames."""
    return Concept(f"was_{concept.code}", f"{concept.meaning}, before corrections")


def jes_type(name: str) -> Concept:
    return Concept(f"JES-{name}", f"JES type {name}")


def probabilities(lesion: LesionResult) -> list[Quantity]:
    """List nothing without a prediction, so that no number can be read as a low risk."""
    if not call_of(lesion).made:
        return []
    main, is_depth = Concept("p_deep", "Probability of SM2-3"), lesion.depth is not None
    if not is_depth:
        main = Concept("probability", "Probability of the positive call")
    values = {
        main: lesion.probability,
        Concept("threshold", "Threshold of the call"): lesion.model.threshold,
    }
    if lesion.p_mm_or_deeper is not None and is_depth:
        values[Concept("p_mm_or_deeper", "Probability of MM or deeper")] = lesion.p_mm_or_deeper
    quantities = [Quantity(name, value, _NO_UNIT) for name, value in values.items()]
    if lesion.baseline is not None:
        name = Concept("baseline", "Log-odds before any feature")
        quantities.append(Quantity(name, lesion.baseline, _NO_UNIT))
    return quantities


def earlier_probability(lesion: LesionResult) -> list[Quantity]:
    """List the probability before corrections, if there was one."""
    before = probabilities(lesion.uncorrected)[:1] if lesion.uncorrected else []
    return [Quantity(earlier(item.name), item.value, item.unit) for item in before]


def measured(lesion: LesionResult, feature: Feature) -> Quantity:
    unit = _UNITS.get(feature.unit, _NO_UNIT)
    return Quantity(Concept(feature.name, feature.label), lesion.features.get(feature.name), unit)


def contribution(lesion: LesionResult, feature: Feature) -> Quantity | None:
    """Return the feature's SHAP value, if it has weight in a prediction."""
    if feature.name not in lesion.model.weighted or feature.name not in lesion.contributions:
        return None
    name = Concept(f"shap_{feature.name}", f"{feature.label}: SHAP value in log-odds")
    return Quantity(name, lesion.contributions[feature.name], _NO_UNIT)

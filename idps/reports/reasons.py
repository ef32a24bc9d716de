"""A lesion's features and contributions, as table rows and as plain sentences."""

from dataclasses import dataclass

from idps.features import FEATURES, Feature
from idps.reports.calls import Call, call_of
from idps.reports.numbers import quantity
from idps.results import LesionResult, Status

_MAX_FOR_THE_CALL = 3
_SLIGHT, _CLEAR, _STRONG = 0.05, 0.3, 1.0  # log-odds

# A feature that is missing from these is described by its label.
_FINDINGS = {
    "flatness": "{} of the surface is free of nodules",
    "background_color": "{} of the mucosa between the vessels is brownish",
    "type_b_share": "Type B vessels make up {} of the vessel length",
    "b2_share": "Non-loop B2 vessels make up {} of the type B length",
    "b3_share": "Thick B3 vessels make up {} of the type B length",
    "diameter": "The vessels average {} across",
    "cyclization": "The vessels keep {} of a loop’s shape",
    "ava_area": "The largest avascular area covers {}",
    "ava_major_axis": "The longest avascular area spans {}",
    "vessel_density": "Vessels cover {} of the mucosa",
    "nonloop_extent": "The widest cluster of B2 and B3 vessels spans {}",
}
# Features that share a sentence here are told once, with their contributions added.
_ABSENCES = {
    "b2_share": "No B2 vessels were found",
    "b3_share": "No B3 vessels were found",
    "ava_area": "No avascular area was found",
    "ava_major_axis": "No avascular area was found",
    "nonloop_extent": "No B2 vessels were found",
}
# Pooling can bring a small finding in a few frames down to 0, which is not an absence.
_TRACES = {
    "b2_share": "B2 vessels are too scarce across the frames to count",
    "b3_share": "B3 vessels are too scarce across the frames to count",
    "ava_area": "Avascular areas are too small and scarce across the frames to count",
    "ava_major_axis": "Avascular areas are too small and scarce across the frames to count",
    "nonloop_extent": "Clusters of B2 and B3 vessels are too small across the frames to count",
}


@dataclass(frozen=True, kw_only=True)
class FeatureRow:
    """One line of the table of features.

    Attributes:
        feature: Which one.
        value: None if it is unknown.
        weighted: Whether the model uses it.
        contribution: None if it has no weight or the lesion has no call.
    """

    feature: Feature
    value: float | None
    weighted: bool
    contribution: float | None


@dataclass(frozen=True)
class Reason:
    """A finding, and what it does to the probability of SM2-3."""

    finding: str
    effect: str
    raises: bool


def feature_rows(lesion: LesionResult) -> list[FeatureRow]:
    """Every feature: the largest contributions first, and those without weight last."""
    rows = []
    for feature in FEATURES:
        weighted = feature.name in lesion.model.weighted
        rows.append(
            FeatureRow(
                feature=feature,
                value=lesion.features.get(feature.name),
                weighted=weighted,
                contribution=lesion.contributions.get(feature.name) if weighted else None,
            )
        )
    return sorted(rows, key=lambda row: (not row.weighted, -abs(row.contribution or 0)))


def reasons(lesion: LesionResult) -> list[Reason]:
    """The strongest findings for the call, then the strongest against it."""
    findings: dict[str, float] = {}
    scored = [frame for frame in lesion.frames if frame.status == Status.SCORED]
    for row in feature_rows(lesion):
        if row.contribution is not None:
            seen = any(frame.features.get(row.feature.name) for frame in scored)
            finding = _finding(row.feature, row.value, row.contribution, seen=seen)
            findings[finding] = findings.get(finding, 0) + row.contribution
    ranked = [
        Reason(finding, _effect(push), raises=push > 0)
        for finding, push in sorted(findings.items(), key=lambda item: -abs(item[1]))
        if abs(push) >= _SLIGHT
    ]
    deep = call_of(lesion) != Call.SHALLOW
    agreeing = [reason for reason in ranked if reason.raises == deep]
    opposing = [reason for reason in ranked if reason.raises != deep]
    return agreeing[:_MAX_FOR_THE_CALL] + opposing[:1]


def _finding(feature: Feature, value: float | None, push: float, *, seen: bool) -> str:
    if value is None:
        return f"{feature.label}: unknown"
    if value == 0 and feature.name in _ABSENCES:
        return (_TRACES if seen else _ABSENCES)[feature.name]
    if feature.name == "flatness" and push > 0:
        return f"{_amount(1 - value, feature.unit)} of the surface looks nodular"
    amount = _amount(value, feature.unit)
    # Else "B3 vessels make up 2%, which lowers the probability" reads as if B3 were reassuring.
    if push * feature.direction < 0 and (feature.unit != "share" or value < 0.5):
        amount = f"only {amount}"
    sentence = _FINDINGS.get(feature.name, f"{feature.label} is {{}}").format(amount)
    return sentence[0].upper() + sentence[1:]


def _amount(value: float, unit: str) -> str:
    return " ".join(quantity(value, unit)).replace(" %", "%")


def _effect(push: float) -> str:
    degree = "strongly " if abs(push) >= _STRONG else "" if abs(push) >= _CLEAR else "slightly "
    return degree + ("raises" if push > 0 else "lowers")

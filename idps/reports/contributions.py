"""A lesion's features and contributions, as table rows and as plain sentences."""

from dataclasses import dataclass

from idps.core import Feature, LesionResult, Status
from idps.reports.numbers import amount, sentence
from idps.reports.prediction_text import Call, call_of
from idps.reports.vessel_features import ABSENCES, FINDINGS, TRACES

_MAX_FOR_THE_CALL = 3
_SLIGHT, _CLEAR, _STRONG = 0.05, 0.3, 1.0  # log-odds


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
    """A finding, and what it does to the probability of the positive call."""

    finding: str
    effect: str
    raises: bool


def feature_rows(lesion: LesionResult) -> list[FeatureRow]:
    """Every feature: the largest contributions first, and those without weight last."""
    rows = []
    for feature in lesion.model.features:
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
            # Published directions are those of the depth, and say nothing of another outcome.
            direction = 0 if lesion.model.outcome else row.feature.direction
            finding = _finding(row, direction, seen=seen)
            findings[finding] = findings.get(finding, 0) + row.contribution
    ranked = [
        Reason(finding, _effect(push), raises=push > 0)
        for finding, push in sorted(findings.items(), key=lambda item: -abs(item[1]))
        if abs(push) >= _SLIGHT
    ]
    positive = call_of(lesion) != Call.SHALLOW
    agreeing = [reason for reason in ranked if reason.raises == positive]
    opposing = [reason for reason in ranked if reason.raises != positive]
    return agreeing[:_MAX_FOR_THE_CALL] + opposing[:1]


def _finding(row: FeatureRow, direction: int, *, seen: bool) -> str:
    feature, value, push = row.feature, row.value, row.contribution or 0
    if value is None:
        return f"{feature.label}: unknown"
    if value == 0 and feature.name in ABSENCES:
        return (TRACES if seen else ABSENCES)[feature.name]
    if feature.name == "flatness" and push * direction < 0 and value < 1:
        return f"{amount(1 - value, feature.unit)} of the surface looks nodular"
    size = amount(value, feature.unit)
    # Else "B3 vessels make up 2%, which lowers the probability" reads as if B3 were reassuring.
    unlikely = feature.unit == "probability" and value < 0.5
    if unlikely or (push * direction < 0 and (feature.unit != "share" or value < 0.5)):
        size = f"only {size}"
    return sentence(FINDINGS.get(feature.name, f"{feature.label} is {{}}").format(size))


def _effect(push: float) -> str:
    degree = "strongly " if abs(push) >= _STRONG else "" if abs(push) >= _CLEAR else "slightly "
    return degree + ("raises" if push > 0 else "lowers")

"""A study's figures in words, for its report, its card and the terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from statistics import fmean
from typing import Any

from idps.base import N_, tr

HEADLINE = {
    "auc": "AUC",
    "sensitivity": N_("Sensitivity"),
    "specificity": N_("Specificity"),
    "accuracy": N_("Accuracy"),
    "ppv": "PPV",
    "npv": "NPV",
}
UNDEFINED = "–"

_PLAIN = {"auc": 3, "ratio": 2, "score": 3}
_OVER_ASSIGNMENTS = N_(
    "Over {count} random assignments of patients to folds, of which this is the first, the mean "
    "AUC is {mean}, from {low} to {high}."
)


def figure(value: float | None, kind: str, *, signed: bool = False, unit: bool = True) -> str:
    """A percentage, unless `kind` is "auc", "ratio" or "score"."""
    if value is None:
        return UNDEFINED
    shown = round(value, _PLAIN[kind]) if kind in _PLAIN else round(100 * value, 1)
    text = f"{shown + 0.0:{'+' * (signed and bool(shown))}.{_PLAIN.get(kind, 1)}f}"
    return text.replace("-", "−") + "%" * (unit and kind not in _PLAIN)


def interval(estimate: Any, kind: str, *, signed: bool = False) -> str:
    """The two ends of an `Estimate`, or "" if it has none."""
    values = _fields(estimate)
    if values["low"] is None or values["high"] is None:
        return ""
    low, high = (figure(values[end], kind, signed=signed, unit=False) for end in ("low", "high"))
    if signed or values["low"] < 0:
        return tr("{low} to {high}", low=low, high=high)
    return f"{low}–{high}"


def with_interval(performance: Any, key: str) -> str:
    """One figure of a `Performance`, or of metrics.json."""
    return estimate_text(_fields(performance)[key], key)


def estimate_text(estimate: Any, kind: str, *, signed: bool = False) -> str:
    """Format an `Estimate` with its interval. A difference of shares is in percentage points."""
    ends = interval(estimate, kind, signed=signed)
    value = figure(_fields(estimate)["value"], kind, signed=signed, unit=not signed)
    return f"{value} ({ends})" if ends else value


def over_assignments(areas: Sequence[float]) -> str:
    """Say how the AUC depends on the fold assignment; "" if that is not known."""
    if not areas:
        return ""
    mean, low, high = (figure(pick(areas), "auc") for pick in (fmean, min, max))
    return tr(_OVER_ASSIGNMENTS, count=len(areas), mean=mean, low=low, high=high)


def p_value(p: float | None) -> str:
    if p is None:
        return UNDEFINED
    return "<0.001" if p < 0.001 else f"{p:.{3 if p < 0.1 else 2}f}"


def _fields(values: Any) -> Mapping[str, Any]:
    return vars(values) if is_dataclass(values) else values

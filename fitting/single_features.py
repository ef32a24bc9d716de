"""What each feature achieves alone, and how much a model depends on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from sklearn.metrics import roc_curve

from fitting.cases import Cases, Flags, Floats, stratified_folds
from fitting.intervals import placements
from fitting.performance import Calls, Performance, performance_of

_FOLDS = 10


@dataclass(frozen=True)
class FeatureAlone:
    """One feature as a test: positive above `cut_off` if `direction` is 1, below it if -1.

    The direction and cut-off are those of the whole cohort, but each lesion is classed by the ones
    chosen without its fold. The AUC needs no cut-off and is that of the values themselves.
    """

    name: str
    direction: int
    cut_off: float
    performance: Performance


@dataclass(frozen=True)
class Importance:
    """A feature's mean absolute SHAP value, in log-odds, and its share of all features' sum."""

    name: str
    mean_absolute: float
    share: float


def each_feature(
    cases: Cases, directions: Mapping[str, int] | None = None
) -> tuple[FeatureAlone, ...]:
    """Each feature's own performance, best first, on the lesions where it is known.

    A feature that is known in fewer than two patients of either outcome has no row.
    """
    found = []
    for name, column in zip(cases.names, cases.table.T, strict=True):
        known = replace(cases, names=(name,), table=column[:, None])[~np.isnan(column)]
        if known.fewest_patients() >= 2:
            found.append(_alone(known, (directions or {}).get(name, 0)))
    return tuple(sorted(found, key=lambda row: -(row.performance.auc.value or 0)))


def global_shap(contributions: Sequence[Mapping[str, float]]) -> tuple[Importance, ...]:
    """Each feature's importance over these lesions, largest first."""
    names = contributions[0] if contributions else ()
    sizes = {name: fmean(abs(row[name]) for row in contributions) for name in names}
    total = sum(sizes.values()) or 1.0
    ranked = sorted(sizes.items(), key=lambda pair: -pair[1])
    return tuple(Importance(name, size, size / total) for name, size in ranked)


def _alone(cases: Cases, direction: int) -> FeatureAlone:
    values, folds = cases.table[:, 0], stratified_folds(cases, _FOLDS, seed=0)
    called = np.empty(len(cases), bool)
    for held in folds == np.unique(folds)[:, None]:
        sign, cut_off = _rule(values[~held], cases.truth[~held], direction)
        called[held] = sign * values[held] > sign * cut_off
    sign, cut_off = _rule(values, cases.truth, direction)
    performance = performance_of(cases.truth, Calls(sign * values, called), cases.patients)
    return FeatureAlone(cases.names[0], sign, cut_off, performance)


def _rule(values: Floats, truth: Flags, direction: int) -> tuple[int, float]:
    """The direction, and the cut-off between two values that is best by Youden's index."""
    sign = direction or (1 if placements(truth, values)[0] >= 0.5 else -1)
    false, true, levels = roc_curve(truth, sign * values, drop_intermediate=False)
    if len(levels) < 3:
        return sign, float(values[0])
    best = 1 + np.argmax((true - false)[1:-1])
    return sign, sign * float(levels[best : best + 2].mean())

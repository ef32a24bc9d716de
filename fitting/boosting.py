"""The site fitter: a prior, a trend in each feature, and LightGBM stumps, blended out of fold.

With tens of lesions, stumps alone place their cuts poorly, and a trend alone misses a
feature that matters only beyond some value. Both are fitted to what the prior leaves unexplained.
One logistic regression on inner out-of-fold log-odds then weighs the three, which tunes and
calibrates at once.
"""

from dataclasses import dataclass, replace

import lightgbm
import numpy as np

from fitting.cases import Cases, Floats, Indices, count_patients, stratified_folds
from fitting.logistic import SENSITIVITY, log_loss, logistic, threshold_for
from fitting.step_functions import Steps

INNER_FOLDS = 5

_CUTS = 23
_FARTHEST = 3.0  # deviations, so that one outlier cannot set a trend
_ROUNDS = (60, 120, 240)
# Deviations of the normal priors: a trend, in log-odds for one deviation of a feature (without and
# with a prior); a change in the prior's weight for one feature; a blending weight.
_TREND, _FURTHER_TREND, _REWEIGHT, _BLEND = 0.25, 0.3, 0.3, 0.5
# Where nothing predicts, the probabilities go to the prevalence but the lesions keep their order.
_MIN_WEIGHT = 0.05
# The out-of-fold log-likelihood that anything new must gain before the prior's ranking is changed.
_EVIDENCE = 2.0


@dataclass(frozen=True, eq=False)
class Fitted:
    """What fitting gives.

    Attributes:
        steps: The calibrated log-odds.
        added: How many of the steps the site added.
        prior_weight: What the prior's log-odds were multiplied by.
        threshold: The probability for the sensitivity that was asked for.
    """

    steps: Steps
    added: int
    prior_weight: float
    threshold: float


@dataclass(frozen=True, eq=False)
class _Parts:
    """What one training set adds to the prior. There are stumps for each of `_ROUNDS`."""

    reweight: Floats
    trend: Steps
    stumps: list[Steps]


def fit_steps(
    cases: Cases, prior: Steps, directions: Indices, seed: int, sensitivity: float = SENSITIVITY
) -> Fitted:
    """Fit, tune and calibrate on these cases alone. No feature may be unknown."""
    cases = cases[cases.order()]
    table, start = cases.table, prior.centred(cases.table)
    prior_logit = start.logit(table)
    held_out = np.zeros((len(cases), 1 + len(_ROUNDS)))
    folds = stratified_folds(cases, INNER_FOLDS, seed)
    for held in folds == np.unique(folds)[:, None]:
        parts = _fit_parts(cases[~held], prior, directions, seed)
        for column, steps in enumerate([parts.trend + prior.scaled(parts.reweight), *parts.stumps]):
            held_out[held, column] = steps.centred(table[~held]).logit(table[held])

    expected, least = ((0.25, 0.25), 0.0) if len(prior) else ((1.0, 0.5), _MIN_WEIGHT)
    blends = [
        _blend(cases, np.c_[prior_logit, held_out[:, 0], stumps], expected, least)
        for stumps in held_out.T[1:]
    ]
    best = int(np.argmin([loss for _, loss in blends]))
    (level, kept, trend, stumps), loss = blends[best]
    if len(prior):
        (plain_level, plain), plain_loss = _blend(cases, prior_logit[:, None])
        if plain_loss - loss < _EVIDENCE:
            steps = prior.scaled(plain).centred(table, plain_level) + Steps.none()
            threshold = threshold_for(sensitivity, cases.truth, steps.logit(table))
            return Fitted(steps, 0, plain, threshold)

    parts = _fit_parts(cases, prior, directions, seed)
    added = parts.trend.scaled(trend) + parts.stumps[best].scaled(stumps)
    # A weight under 0 would reverse a published direction.
    steps = prior.scaled(np.maximum(kept + trend * parts.reweight, 0)) + added
    logit = level + np.c_[prior_logit, held_out[:, [0, 1 + best]]] @ (kept, trend, stumps)
    threshold = threshold_for(sensitivity, cases.truth, logit)
    return Fitted(steps.centred(table, level), len(added), kept, threshold)


def _weight(cases: Cases) -> float:
    """A lesion's weight against the penalties: a patient's lesions may be nearly identical."""
    return count_patients(cases.patients) / len(cases)


def _blend(
    cases: Cases, logits: Floats, expected: tuple[float, ...] = (), least: float = 0.0
) -> tuple[list[float], float]:
    """The intercept and a weight for each column, the prior's first; and their loss."""
    design, others = np.c_[np.ones(len(cases)), logits], logits.shape[1] - 1
    weights = logistic(
        design,
        cases.truth,
        weight=_weight(cases),
        expected=[0, 1, *expected],
        spread=[np.inf, _BLEND, *[_BLEND] * others],
        least=[-np.inf, _MIN_WEIGHT, *[least] * others],
    )
    return weights.tolist(), _weight(cases) * float(log_loss(cases.truth, design @ weights).sum())


def _fit_parts(cases: Cases, prior: Steps, directions: Indices, seed: int) -> _Parts:
    prior_logit = prior.centred(cases.table).logit(cases.table)
    (level, kept), _ = _blend(cases, prior_logit[:, None])
    offset, width = level + kept * prior_logit, len(directions)
    cuts = [_cuts(column) for column in cases.table.T]
    bins = np.column_stack(list(map(np.searchsorted, cuts, cases.table.T)))

    values = Steps(
        np.repeat(np.arange(width), list(map(len, cuts))),
        np.concatenate(cuts),
        np.concatenate(list(map(_rises, cases.table.T, bins.T))),
    ).scaled(np.where(directions < 0, -1.0, 1.0))
    design = np.c_[prior.parts(cases.table), values.parts(cases.table)]
    weights = logistic(
        np.c_[design - design.mean(0), np.ones(len(cases))],
        cases.truth,
        offset=offset,
        weight=_weight(cases),
        spread=[*[_REWEIGHT] * width, *[_FURTHER_TREND if len(prior) else _TREND] * width, np.inf],
        least=[*[-kept] * width, *np.where(directions, 0, -np.inf), -np.inf],
    )

    stumps = Steps.none()
    if len(values):
        stumps = _boost(cases, bins, offset, directions, seed)
        first = np.searchsorted(values.feature, stumps.feature)
        stumps = replace(stumps, cut=values.cut[first + stumps.cut.astype(int)])
    return _Parts(
        weights[:width], values.scaled(weights[width:-1]), [stumps[:rounds] for rounds in _ROUNDS]
    )


def _cuts(column: Floats) -> Floats:
    """Cuts between neighbouring values, at even steps of rank."""
    values, ordered = np.unique(column), np.sort(column)
    marks = np.searchsorted(values, ordered[np.arange(1, _CUTS + 1) * len(column) // (_CUTS + 1)])
    # Either side of a run of equal values, such as the zeros of a finding that is mostly absent.
    tied = np.r_[marks[1:] == marks[:-1], False]
    above = np.unique(np.r_[marks, marks[tied] + 1])
    above = above[(above > 0) & (above < len(values))]
    cuts = (values[above - 1] + values[above]) / 2
    return cuts[cuts < values[above]]


def _rises(column: Floats, bins: Indices) -> Floats:
    """Return the rise at each cut of a step function that follows the standardised value.

    Ranks would lose how far a few lesions stand out, which is often the finding.
    """
    reach = _FARTHEST * column.std()
    values = np.clip(column, column.mean() - reach, column.mean() + reach)
    return np.diff(np.bincount(bins, values) / np.bincount(bins)) / (values.std() or 1)


def _boost(cases: Cases, bins: Indices, offset: Floats, directions: Indices, seed: int) -> Steps:
    # Cuts are drawn at random, so that many small steps add up to a smooth curve.
    options = {
        "objective": "binary",
        "num_leaves": 2,
        "learning_rate": 0.08,
        "extra_trees": True,
        "feature_fraction": 0.6,
        "lambda_l2": 2,
        "min_data_in_leaf": max(2, len(cases) // 50),
        "min_data_in_bin": 1,
        "feature_pre_filter": False,
        "monotone_constraints": directions.tolist(),
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "seed": seed,
        "verbose": -1,
    }
    weight = np.full(len(cases), _weight(cases))
    data = lightgbm.Dataset(
        bins.astype(float), cases.truth, weight=weight, init_score=offset, params=options
    )
    booster = lightgbm.Booster(options, data)
    for _ in range(max(_ROUNDS)):
        booster.update()
    return Steps.from_trees(booster)

"""Estimates with 95% intervals in which a patient, not a lesion, is the unit of evidence.

Shares and AUCs get score intervals, which stay inside 0 to 1 and keep their width at either end.
Their variance is that of independent lesions times a design effect measured over patients.
`widening` multiplies it again, for predictions that come from cross-validation.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats
from statsmodels.stats.proportion import proportion_confint

from fitting.cases import Flags, Floats, count_patients, patient_indices

_Z = float(stats.norm.ppf(0.975))
# How many patients' worth of evidence it takes to believe that a patient's lesions are not copies.
_PRIOR_PATIENTS = 2


@dataclass(frozen=True)
class Estimate:
    """A value and its interval; None where it is undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Difference(Estimate):
    """A paired difference, with its two-sided p."""

    p: float | None = None


def proportion(hits: Flags, patients: NDArray, widening: float = 1.0) -> Estimate:
    """The share of hits, with Wilson's interval on the effective number of lesions."""
    if not len(hits):
        return Estimate()
    share, size = float(hits.mean()), len(hits)
    informative = min(count_patients(patients[hits]), count_patients(patients[~hits]))
    measured = 1.0
    if informative:
        measured = variance((hits - share) / size, patients) / (share * (1 - share) / size)
    copies = size / _size_if_identical(patients)
    effect = widening * (max(_design_effect(measured, copies, informative), 1) if copies > 1 else 1)
    low, high = proportion_confint(share * size / effect, size / effect, method="wilson")
    return Estimate(share, float(np.clip(low, 0, share)), float(np.clip(high, share, 1)))


def auc(truth: Flags, score: Floats, patients: NDArray, widening: float = 1.0) -> Estimate:
    """The area under the ROC curve.

    The interval is Newcombe's score interval, scaled to Obuchowski's variance for clustered data.
    """
    if truth.all() or not truth.any():
        return Estimate()
    area, placed = placements(truth, score)
    sides = (truth, ~truth)
    sizes = [float(side.sum()) for side in sides]
    least = [_size_if_identical(patients[side]) for side in sides]
    informative = min(
        count_patients(patients[side & (placed != end)]) for side in sides for end in (0.0, 1.0)
    )
    copies = _auc_variance(0.75, *least) / _auc_variance(0.75, *sizes)
    measured = 1.0
    if informative:
        measured = _delong_variance(truth, placed - area, patients) / _auc_variance(area, *sizes)
    effect = widening * max(_design_effect(measured, copies, informative), 1)

    def excess(level: float) -> float:
        return (level - area) ** 2 - _Z**2 * effect * _auc_variance(level, *sizes)

    inside = float(np.clip(area, 1e-9, 1 - 1e-9))
    low = optimize.brentq(excess, 0, inside) if area > 0 else 0.0
    high = optimize.brentq(excess, inside, 1) if area < 1 else 1.0
    return Estimate(area, float(low), float(high))


def auc_difference(truth: Flags, first: Floats, second: Floats, patients: NDArray) -> Difference:
    """DeLong's paired test, with Obuchowski's variance where a patient has several lesions."""
    fewest = min(count_patients(patients[side]) for side in (truth, ~truth))
    if not fewest:
        return Difference()
    (one, placed), (other, placed_other) = placements(truth, first), placements(truth, second)
    gap = one - other
    error = np.sqrt(_delong_variance(truth, placed - placed_other - gap, patients))
    if fewest < 2 or error < 1e-12:
        return Difference(gap, p=1.0 if fewest > 1 and abs(gap) < 1e-12 else None)
    reach, p = float(_Z * error), float(2 * stats.norm.sf(abs(gap) / error))
    return Difference(gap, max(gap - reach, -1.0), min(gap + reach, 1.0), p)


def mcnemar(first: Flags, second: Flags, patients: NDArray) -> Difference:
    """The difference between two shares of hits on the same lesions.

    p is exact: each patient's net lead is as likely to have had the other sign. With one lesion
    each, that is McNemar's exact test. The interval is Bonett and Price's, by patient.
    """
    if not len(first):
        return Difference()
    patient = patient_indices(patients)
    leads, sizes = np.bincount(patient, first.astype(int) - second), np.bincount(patient)
    chances = np.ones(1)
    for lead, times in zip(*np.unique(np.abs(leads[leads != 0]), return_counts=True), strict=True):
        step = np.zeros(int(lead) * times + 1)
        step[:: int(lead)] = stats.binom.pmf(np.arange(times + 1), times, 0.5)
        chances = np.convolve(chances, step)
    behind = int(min(leads[leads > 0].sum(), -leads[leads < 0].sum()))
    p = min(2 * float(chances[: behind + 1].sum()), 1.0)

    gap, usual = float(leads.sum() / sizes.sum()), sizes.mean()
    leads, sizes = np.r_[leads, usual, -usual], np.r_[sizes, usual, usual]
    centre = leads.sum() / sizes.sum()
    reach = _Z * np.linalg.norm(leads - centre * sizes) / sizes.sum()
    low, high = np.clip([min(centre - reach, gap), max(centre + reach, gap)], -1, 1).tolist()
    return Difference(gap, low, high, p)


def placements(truth: Flags, score: Floats) -> tuple[float, Floats]:
    """The AUC, and each lesion's share of the other class that it is ranked correctly against."""
    if not np.isfinite(score).all():
        raise ValueError("every lesion needs a score")
    ranks, placed = stats.rankdata(score), np.empty(len(truth))
    for side in (truth, ~truth):
        placed[side] = (ranks[side] - stats.rankdata(score[side])) / (~side).sum()
    placed[~truth] = 1 - placed[~truth]
    return float(placed[truth].mean()), placed


def variance(influence: Floats, patients: NDArray) -> float:
    """The variance of an estimate whose error is the sum of these terms, one for each lesion."""
    totals = np.bincount(patient_indices(patients), influence)
    return float(totals @ totals * len(totals) / max(len(totals) - 1, 1))


def _delong_variance(truth: Flags, residuals: Floats, patients: NDArray) -> float:
    influence = np.empty(len(truth))
    for side in (truth, ~truth):
        size = count_patients(patients[side])
        influence[side] = residuals[side] / side.sum() * np.sqrt(size / max(size - 1, 1))
    totals = np.bincount(patient_indices(patients), influence)
    return float(totals @ totals)


def _auc_variance(area: float, positives: float, negatives: float) -> float:
    """Hanley and McNeil's variance, made symmetric as in Newcombe's fifth method."""
    shape = (1 - area) / (2 - area) + area / (1 + area)
    spread = 1 + ((positives + negatives) / 2 - 1) * shape
    return area * (1 - area) * spread / (positives * negatives)


def _size_if_identical(patients: NDArray) -> float:
    """How many independent lesions these are worth if each patient's are all the same."""
    sizes = np.bincount(patient_indices(patients))
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def _design_effect(measured: float, copies: float, informative: int) -> float:
    """The design effect: as measured where many patients show it, the worst case where none do."""
    return (informative * measured + _PRIOR_PATIENTS * copies) / (informative + _PRIOR_PATIENTS)

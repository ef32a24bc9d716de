"""Estimates with 95% intervals in which a patient, not a lesion, is the unit of evidence.

Shares and AUCs get score intervals, which stay inside 0 to 1 and keep their width at either end.
Their variance is that of independent lesions times a design effect measured over patients.
`widening` multiplies it again, for calls that come from cross-validation.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats
from statsmodels.stats.proportion import proportion_confint

from fitting.cases import Flags, Floats, count, number

_Z = float(stats.norm.ppf(0.975))
# How many patients' worth of evidence it takes to believe that a patient's lesions are not copies.
_DOUBT = 2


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
    informative = min(count(patients[hits]), count(patients[~hits]))
    measured = 1.0
    if informative:
        measured = variance((hits - share) / size, patients) / (share * (1 - share) / size)
    copies = size / _if_copies(patients)
    effect = widening * (max(_believed(measured, copies, informative), 1) if copies > 1 else 1)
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
    least = [_if_copies(patients[side]) for side in sides]
    informative = min(
        count(patients[side & (placed != end)]) for side in sides for end in (0.0, 1.0)
    )
    copies = _auc_variance(0.75, *least) / _auc_variance(0.75, *sizes)
    measured = 1.0
    if informative:
        measured = _auc_noise(truth, placed - area, patients) / _auc_variance(area, *sizes)
    effect = widening * max(_believed(measured, copies, informative), 1)

    def excess(level: float) -> float:
        return (level - area) ** 2 - _Z**2 * effect * _auc_variance(level, *sizes)

    inside = float(np.clip(area, 1e-9, 1 - 1e-9))
    low = optimize.brentq(excess, 0, inside) if area > 0 else 0.0
    high = optimize.brentq(excess, inside, 1) if area < 1 else 1.0
    return Estimate(area, float(low), float(high))


def auc_difference(
    truth: Flags, first: Floats, second: Floats, patients: NDArray, widening: float = 1.0
) -> Difference:
    """DeLong's paired comparison, by patient."""
    sizes = [count(patients[side]) for side in (truth, ~truth)]
    if not min(sizes):
        return Difference()
    (one, placed), (other, rival) = placements(truth, first), placements(truth, second)
    gap = one - other
    if min(sizes) < 2:
        return Difference(gap)
    # The last term is the least that chance could do; without it two perfect scores would be
    # known to be equal.
    error = np.sqrt(
        widening * _auc_noise(truth, placed - rival - gap, patients) + 0.25 / np.prod(sizes)
    )
    freedom = min(sizes) - 1
    reach = float(stats.t.ppf(0.975, freedom) * error)
    p = float(2 * stats.t.sf(abs(gap) / error, freedom))
    return Difference(gap, max(gap - reach, -1.0), min(gap + reach, 1.0), p)


def mcnemar(first: Flags, second: Flags, patients: NDArray) -> Difference:
    """The difference between two shares of hits on the same lesions.

    p is exact: each patient's net lead is as likely to have had the other sign. With one lesion
    each, that is McNemar's exact test. The interval is Bonett and Price's, by patient.
    """
    if not len(first):
        return Difference()
    patient = number(patients)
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
    """The AUC, and each lesion's share of the other class that it is ranked rightly against."""
    if not np.isfinite(score).all():
        raise ValueError("every lesion needs a score")
    ranks, placed = stats.rankdata(score), np.empty(len(truth))
    for side in (truth, ~truth):
        placed[side] = (ranks[side] - stats.rankdata(score[side])) / (~side).sum()
    placed[~truth] = 1 - placed[~truth]
    return float(placed[truth].mean()), placed


def variance(influence: Floats, patients: NDArray) -> float:
    """The variance of an estimate whose error is the sum of these terms, one for each lesion."""
    totals = np.bincount(number(patients), influence)
    return float(totals @ totals * len(totals) / max(len(totals) - 1, 1))


def _auc_noise(truth: Flags, residuals: Floats, patients: NDArray) -> float:
    influence = np.empty(len(truth))
    for side in (truth, ~truth):
        size = count(patients[side])
        influence[side] = residuals[side] / side.sum() * np.sqrt(size / max(size - 1, 1))
    totals = np.bincount(number(patients), influence)
    return float(totals @ totals)


def _auc_variance(area: float, positives: float, negatives: float) -> float:
    """Hanley and McNeil's variance, made symmetric as in Newcombe's fifth method."""
    shape = (1 - area) / (2 - area) + area / (1 + area)
    spread = 1 + ((positives + negatives) / 2 - 1) * shape
    return area * (1 - area) * spread / (positives * negatives)


def _if_copies(patients: NDArray) -> float:
    """How many independent lesions these are worth if each patient's are all the same."""
    sizes = np.bincount(number(patients))
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def _believed(measured: float, copies: float, informative: int) -> float:
    """The design effect: as measured where many patients show it, the worst case where none do."""
    return (informative * measured + _DOUBT * copies) / (informative + _DOUBT)

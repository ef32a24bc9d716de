"""ROC, calibration and decision curves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special, stats
from sklearn.metrics import roc_curve

from fitting.cases import Flags, Floats, count_patients
from fitting.intervals import Estimate, proportion, variance
from fitting.logistic import logistic

_MIN_PROBABILITY = 1e-6
_LESIONS_PER_BIN = 15


@dataclass(frozen=True)
class Roc:
    false_positive_rate: tuple[float, ...] = ()
    sensitivity: tuple[float, ...] = ()


@dataclass(frozen=True)
class Bin:
    """Lesions with similar probabilities: their mean, and the share that was positive."""

    predicted: float
    observed: Estimate
    lesions: int


@dataclass(frozen=True)
class CalibrationCurve:
    """How well probabilities agree with observed frequencies.

    Attributes:
        slope: Ideally 1; below it they are too extreme.
        intercept: With the slope held at 1. Ideally 0; below it they are too high.
        brier: Their mean squared error.
        bins: The curve, from low probabilities to high.
    """

    slope: Estimate
    intercept: Estimate
    brier: Estimate
    bins: tuple[Bin, ...]


@dataclass(frozen=True)
class DecisionCurve:
    """Net benefit, in true positives a lesion, of acting from each probability on."""

    thresholds: tuple[float, ...]
    model: tuple[float, ...]
    treat_all: tuple[float, ...]


def roc(truth: ArrayLike, score: ArrayLike) -> Roc:
    positive = np.asarray(truth, bool)
    if positive.all() or not positive.any():
        return Roc()
    false, true, _ = roc_curve(positive, score)
    return Roc(tuple(false.tolist()), tuple(true.tolist()))


def calibration(truth: ArrayLike, probability: ArrayLike, patients: ArrayLike) -> CalibrationCurve:
    positive, owners = np.asarray(truth, bool), np.asarray(patients)
    risk = np.asarray(probability, float)
    logit = special.logit(np.clip(risk, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY))
    ones = np.ones((len(risk), 1))
    slope = intercept = Estimate()
    if positive.any() and not positive.all():
        intercept = _last_coefficient(ones, positive, logit, owners)
        high, low = logit[positive], logit[~positive]
        # Where the classes do not overlap, the best slope is infinite.
        if high.min() < low.max() and low.min() < high.max():
            slope = _last_coefficient(np.c_[ones, logit], positive, 0 * logit, owners)
    return CalibrationCurve(
        slope, intercept, _brier(positive, risk, owners), _bins(positive, risk, owners)
    )


def decision_curve(truth: ArrayLike, probability: ArrayLike) -> DecisionCurve:
    positive, thresholds = np.asarray(truth, bool), np.arange(1, 100) / 100
    gain = np.where(positive, 1, -(thresholds / (1 - thresholds))[:, None])
    acted = np.asarray(probability, float) >= thresholds[:, None]
    curves = (thresholds, (gain * acted).mean(1), gain.mean(1))
    return DecisionCurve(*(tuple(curve.tolist()) for curve in curves))


def _last_coefficient(design: Floats, truth: Flags, offset: Floats, patients: NDArray) -> Estimate:
    """A logistic regression's last coefficient, with its sandwich interval."""
    weights = logistic(design, truth, offset=offset)
    fitted = special.expit(offset + design @ weights)
    information = design.T * (fitted * (1 - fitted)) @ design
    influence = (truth - fitted) * (design @ np.linalg.pinv(information)[-1])
    fewest = min(count_patients(patients[truth]), count_patients(patients[~truth]))
    value = float(weights[-1])
    if fewest < 2:
        return Estimate(value)
    reach = float(stats.t.ppf(0.975, fewest - 1) * np.sqrt(variance(influence, patients)))
    return Estimate(value, value - reach, value + reach)


def _brier(truth: Flags, risk: Floats, patients: NDArray) -> Estimate:
    errors = (risk - truth) ** 2
    value = float(errors.mean())
    if count_patients(patients) < 2 or not 0 < value < 1:
        return Estimate(value)
    # A few large errors make up most of it, so the interval is taken on the logit scale.
    error = np.sqrt(variance((errors - value) / len(errors), patients)) / (value * (1 - value))
    reach = stats.t.ppf(0.975, count_patients(patients) - 1) * error
    low, high = special.expit(special.logit(value) + np.array([-reach, reach])).tolist()
    return Estimate(value, min(low, value), max(high, value))


def _bins(truth: Flags, risk: Floats, patients: NDArray) -> tuple[Bin, ...]:
    """Up to ten bins of about equal size. Equal probabilities share a bin."""
    wanted = int(np.clip(len(risk) // _LESIONS_PER_BIN, 2, 10))
    place = (stats.rankdata(risk) - 0.5) * wanted // len(risk)
    return tuple(
        Bin(float(risk[own].mean()), proportion(truth[own], patients[own]), int(own.sum()))
        for own in place == np.unique(place)[:, None]
    )

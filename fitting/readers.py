"""Endoscopists against the model, with and without its help, and against each other."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_estimating_equations import GEE
from statsmodels.stats.inter_rater import fleiss_kappa

from fitting.cases import Flags, Floats, Indices, count_patients, patient_indices
from fitting.intervals import Estimate
from fitting.performance import Calls, Comparison, Performance, compare_methods, performance_of


@dataclass(frozen=True, eq=False)
class Readings:
    """An entry for each reading of a lesion. `lesion` is an index into the cohort.

    `experience` is the reader's group, or "". It, `confidence` and `seconds` may be unknown.
    """

    lesion: Indices
    reader: NDArray[np.str_]
    called: Flags
    assisted: Flags
    experience: NDArray[np.str_] | None = None
    confidence: Floats | None = None
    seconds: Floats | None = None


@dataclass(frozen=True)
class Reader:
    """One reader in one arm, the model on the same lesions, and the model minus the reader.

    `confidence` is the mean over the readings, and `seconds` the median.
    """

    name: str
    assisted: bool
    performance: Performance
    model: Performance
    difference: Comparison
    experience: str = ""
    confidence: float | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Assistance:
    """The share of correct readings in each arm, and the odds ratio of assisted to unassisted."""

    measure: str
    unassisted: float
    assisted: float
    odds_ratio: Estimate
    p: float | None


@dataclass(frozen=True)
class Agreement:
    """Fleiss' kappa in one arm, over the lesions that all its readers read."""

    assisted: bool
    readers: int
    lesions: int
    kappa: Estimate


@dataclass(frozen=True)
class ReaderStudy:
    """Each of `groups` pools the readings of one level of experience, which is its name."""

    readers: tuple[Reader, ...]
    assistance: tuple[Assistance, ...]
    agreement: tuple[Agreement, ...]
    groups: tuple[Reader, ...] = ()


def reader_study(
    truth: ArrayLike, calls: Calls, patients: ArrayLike, readings: Readings
) -> ReaderStudy:
    """Analyse a reader study. Its intervals hold for these readers, not for readers in general.

    Raises:
        ValueError: A reader read a lesion twice in one arm.
    """
    lesion, reader = readings.lesion, patient_indices(readings.reader)
    if len(np.unique(np.c_[lesion, reader, readings.assisted], axis=0)) < len(lesion):
        raise ValueError("a reader may call a lesion once with assistance and once without")
    positive, owners = np.asarray(truth, bool)[lesion], np.asarray(patients)[lesion]
    theirs, ours = Calls(readings.called.astype(float), readings.called), calls[lesion]
    arms = {helped: readings.assisted == helped for helped in (False, True)}
    experience = np.full(len(lesion), "") if readings.experience is None else readings.experience

    def by(names: NDArray[np.str_]) -> tuple[Reader, ...]:
        return tuple(
            Reader(
                str(name),
                helped,
                performance_of(positive[own], theirs[own], owners[own]),
                performance_of(positive[own], ours[own], owners[own]),
                compare_methods(positive[own], ours[own], theirs[own], owners[own]),
                str(experience[own][0]),
                None if readings.confidence is None else float(readings.confidence[own].mean()),
                None if readings.seconds is None else float(np.median(readings.seconds[own])),
            )
            for name in np.unique(names[names != ""])
            for helped, arm in arms.items()
            if (own := arm & (names == name)).any()
        )

    # A reader in one arm only would confound their own skill with the effect of assistance.
    crossed = np.isin(reader, np.intersect1d(reader[arms[False]], reader[arms[True]]))
    right = readings.called == positive
    among = {"accuracy": crossed, "sensitivity": positive, "specificity": ~positive}
    assistance = tuple(
        _assistance(name, right[own], readings.assisted[own], owners[own])
        for name, chosen in among.items()
        if count_patients(readings.assisted[own := crossed & chosen]) == 2
    )
    agreement = tuple(
        _agreement(
            helped, count_patients(reader[arm]), lesion[arm], readings.called[arm], owners[arm]
        )
        for helped, arm in arms.items()
        if count_patients(reader[arm]) > 1
    )
    return ReaderStudy(by(readings.reader), assistance, agreement, by(experience))


def _assistance(name: str, right: Flags, assisted: Flags, patients: NDArray) -> Assistance:
    """A logistic GEE by patient, with independence as its working correlation."""
    shares = float(right[~assisted].mean()), float(right[assisted].mean())
    size = count_patients(patients)
    if size < 2 or not all(0 < share < 1 for share in shares):
        return Assistance(name, *shares, Estimate(), None)
    design = np.c_[np.ones(len(right)), assisted]
    fit = GEE(right.astype(float), design, patient_indices(patients), family=Binomial()).fit()
    effect, noise = fit.params[1], fit.cov_params()[1, 1] * size / (size - 1)
    if noise < 1e-12:  # No patient's readings changed, or every patient's changed alike.
        return Assistance(name, *shares, Estimate(float(np.exp(effect))), None)
    reach = stats.t.ppf(0.975, size - 1) * np.sqrt(noise)
    ratio = Estimate(*np.exp([effect, effect - reach, effect + reach]).tolist())
    return Assistance(
        name, *shares, ratio, float(2 * stats.t.sf(abs(effect) / noise**0.5, size - 1))
    )


def _agreement(
    assisted: bool, readers: int, lesion: Indices, called: Flags, patients: NDArray
) -> Agreement:
    """Fleiss' kappa, with a jackknife interval by patient."""
    _, first, index = np.unique(lesion, return_index=True, return_inverse=True)
    shared = np.bincount(index) == readers
    votes, owners = np.bincount(index, called)[shared], patients[first][shared]

    def kappa(kept: NDArray) -> float:
        varied = 0 < kept.sum() < readers * len(kept)
        return float(fleiss_kappa(np.c_[kept, readers - kept])) if varied else np.nan

    value = kappa(votes)
    without = np.array([kappa(votes[owners != owner]) for owner in np.unique(owners)])
    if np.isnan(value):
        estimate = Estimate()
    elif np.isnan(without).any() or not np.ptp(without):
        estimate = Estimate(value)
    else:
        freedom = len(without) - 1
        reach = float(stats.t.ppf(0.975, freedom) * np.sqrt(freedom * without.var()))
        estimate = Estimate(value, max(value - reach, -1.0), min(value + reach, 1.0))
    return Agreement(assisted, readers, len(votes), estimate)

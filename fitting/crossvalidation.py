"""Nested cross-validation by patient: the site fitter and its baselines, on the same folds."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from fitting.baselines import FITTERS, fit_baseline
from fitting.boosting import fit_steps
from fitting.cases import (
    Cases,
    FittingError,
    Flags,
    Floats,
    Indices,
    assign_folds,
    count_patients,
    patient_indices,
)
from fitting.intervals import placements
from fitting.logistic import SENSITIVITY
from fitting.model import OutcomeModel, Row
from fitting.performance import Calls, Comparison, Performance, compare_methods, performance_of
from fitting.site import Start, fit_wider
from fitting.step_functions import Steps

PRIOR = "Prior"
REPEATS = 5


@dataclass(frozen=True, eq=False)
class Baseline:
    """Another way to predict the same lesions. `difference` is the site's model minus this one."""

    name: str
    calls: Calls
    performance: Performance
    difference: Comparison


@dataclass(frozen=True, eq=False, kw_only=True)
class CrossValidation:
    """Each lesion's prediction by a model that was fitted without its patient.

    Attributes:
        folds: Each lesion's fold.
        calls: Each at its own fold's threshold. The scores share one scale across folds.
        thresholds: The threshold of each lesion's fold.
        contributions: Each lesion's SHAP values.
        performance: Of the predictions.
        pooled_auc: The AUC of the probabilities pooled over folds, which is biased low.
        baselines: The seven fitters, the prior and the caller's own.
        names: The features, in the order that `models` uses.
        models: The log-odds of each fold's model.
    """

    folds: Indices
    calls: Calls
    thresholds: Floats
    contributions: tuple[dict[str, float], ...]
    performance: Performance
    pooled_auc: float
    baselines: tuple[Baseline, ...]
    names: tuple[str, ...]
    models: tuple[Steps, ...]

    def by_image(self, rows: Sequence[Row], lesions: Indices) -> Calls:
        """Predict each image with the model and threshold of its lesion's fold."""
        table = np.array([[row[name] for name in self.names] for row in rows], float)
        logits = np.array([steps.logit(table) for steps in self.models])
        own = patient_indices(self.folds)[lesions], np.arange(len(rows))
        risk, score = special.expit(logits[own]), np.array([*map(_standardised, logits)])[own]
        return Calls(score, risk >= self.thresholds[lesions], risk, self.calls.instability)


def cross_validate(
    cases: Cases,
    *,
    prior: OutcomeModel | None = None,
    folds: Indices | None = None,
    others: Mapping[str, Calls] | None = None,
    fitters: Collection[str] = tuple(FITTERS),
    sensitivity: float = SENSITIVITY,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> CrossValidation:
    """Validate all of `fit_site`: tuning, calibration and threshold see the training folds alone.

    Args:
        cases: The lesions.
        prior: As for `fit_site`.
        folds: By default `assign_folds(cases, seed=seed)`.
        others: More baselines, which are out of fold on the same folds or need no fitting.
        fitters: Which of scikit-learn's to compare.
        sensitivity: As for `fit_site`.
        seed: For the folds and the fitters.
        progress: Called with the folds done, and their total.

    Raises:
        FittingError: Too few events, or folds that split a patient's lesions.
    """
    folds = assign_folds(cases, seed=seed) if folds is None else np.asarray(folds)
    start = Start.of(cases, prior)
    cases, table, truth = start.cases, start.cases.table, cases.truth
    held_out = folds == np.unique(folds)[:, None]
    _check(cases, held_out)
    # The site's model is the first row of each; the fitters follow.
    logits = np.empty((1 + len(fitters), len(cases)))
    scores = np.empty((len(logits), *held_out.shape))
    thresholds, shap = np.empty_like(logits), np.empty(table.shape)
    models = []
    for fold, held in enumerate(held_out):
        training = cases[~held]
        fitted = fit_steps(training, start.prior, start.directions, seed, sensitivity)
        models.append(steps := fitted.steps)
        shap[held] = steps.parts(table[held]) - steps.parts(training.table).mean(0)
        ours = steps.logit(table)
        answers = [
            (ours, ours, fitted.threshold),
            *(fit_baseline(name, training, table, sensitivity, seed) for name in fitters),
        ]
        for row, (score, logit, threshold) in enumerate(answers):
            thresholds[row, held] = threshold
            scores[row, fold], logits[row, held] = _standardised(score), logit[held]
        if progress:
            progress(fold + 1, len(held_out))

    risks = special.expit(logits)
    # The jackknife's estimate, over folds, of how much of each unit variance is noise from fitting.
    instability = [min(round((len(held_out) - 1) * float(s.var(0).mean()), 9), 1) for s in scores]
    own = (scores * held_out).sum(1)
    calls, *baseline_calls = map(Calls, own, risks >= thresholds, risks, instability)
    baselines = dict(zip(fitters, baseline_calls, strict=True))
    if prior:
        risk = special.expit(start.prior.logit(table).round(12))
        baselines[PRIOR] = Calls.at(risk, prior.specification.threshold)
    return CrossValidation(
        folds=folds,
        calls=calls,
        thresholds=thresholds[0],
        contributions=tuple(dict(zip(cases.names, row.tolist(), strict=True)) for row in shap),
        performance=performance_of(truth, calls, cases.patients),
        pooled_auc=placements(truth, risks[0].round(12))[0],
        baselines=tuple(
            Baseline(
                name,
                other,
                performance_of(truth, other, cases.patients),
                compare_methods(truth, calls, other, cases.patients),
            )
            for name, other in (baselines | dict(others or {})).items()
        ),
        names=cases.names,
        models=tuple(models),
    )


def wider_out_of_fold(
    cases: Cases, tested: CrossValidation, *, prior: OutcomeModel | None = None, seed: int = 0
) -> Floats | None:
    """Return the probabilities of the wider outcome, or None if a fold has too few labels."""
    start, risk = Start.of(cases, prior), tested.calls.probability
    assert risk is not None
    among_negatives = np.empty(len(cases))
    for held in tested.folds == np.unique(tested.folds)[:, None]:
        steps = fit_wider(replace(start, cases=start.cases[~held]), prior, seed)
        if not len(steps):
            return None
        among_negatives[held] = special.expit(steps.logit(start.cases.table[held]))
    return risk + (1 - risk) * among_negatives


def repeated_aucs(cases: Cases, *, prior: OutcomeModel | None = None, seed: int = 0) -> list[float]:
    """Return the out-of-fold AUCs for the next seeds, to make `REPEATS` assignments with this one.

    In a small cohort, the AUC depends on the fold assignment by several points.
    """
    seeds = ((seed + step) % 2**31 for step in range(1, REPEATS))
    runs = (cross_validate(cases, prior=prior, fitters=(), seed=other) for other in seeds)
    return [run.performance.auc.value or 0.0 for run in runs]


def _standardised(score: Floats) -> Floats:
    """One fold's scores for the whole cohort, on a scale that all folds share.

    Holding out a positive lesion lowers the training prevalence, and with it that lesion's
    probability, so pooled probabilities give too low an AUC. This takes out each fold's intercept
    and slope, and uses no held-out label. Rounding keeps equal lesions equal.
    """
    if np.ptp(score) < 1e-12:
        return np.zeros(len(score))
    return ((score - score.mean()) / score.std()).round(9)


def _check(cases: Cases, held_out: Flags) -> None:
    if sum(count_patients(cases.patients[held]) for held in held_out) > count_patients(
        cases.patients
    ):
        raise FittingError("A patient's lesions must all be in one fold.")
    if any(cases[~held].fewest_patients() < 2 for held in held_out):
        raise FittingError("Too few events: a fold leaves under two patients of one outcome.")

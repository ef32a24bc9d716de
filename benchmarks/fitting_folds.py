"""Whether cross-validation tells the truth about the final model, in simulation.

python -m benchmarks.fitting_folds [COHORTS]
"""

import sys

import numpy as np
from scipy import special

from fitting import Outcome
from fitting.crossvalidation import cross_validate
from fitting.performance import Calls, performance_of
from fitting.site import fit_site
from fitting.step_functions import Steps
from tests.simulated_sites import plain_cohort

# Patients, near-identical lesions for each, and signal. With none, the labels are as if shuffled.
SETTINGS = ((44, 1, 0.0), (44, 10, 0.0), (250, 2, 0.0), (44, 1, 1.0), (250, 2, 0.6))
MEASURES = ("auc", "accuracy", "sensitivity", "specificity")


def trial(patients: int, copies: int, signal: float, seed: int) -> list[float]:
    """The true, out-of-fold and pooled AUCs, and whether each interval holds the truth."""
    cases = plain_cohort(patients, copies, seed, signal=signal)
    fresh = plain_cohort(5000, 1, 10**6, signal=signal)
    model = fit_site(cases, outcome=Outcome("no", "yes", "test"), fitted_on="").model
    risk = special.expit(Steps.from_trees(model.trees).logit(fresh.table))
    true = performance_of(
        fresh.truth, Calls.at(risk, model.specification.threshold), fresh.patients
    )
    run = cross_validate(cases, fitters=())
    pairs = [(getattr(run.performance, name), getattr(true, name).value) for name in MEASURES]
    held = [found.low <= value <= found.high for found, value in pairs]
    return [true.auc.value, run.performance.auc.value, run.pooled_auc, *held]


def main() -> None:
    cohorts = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    for setting in SETTINGS:
        trials = np.array([trial(*setting, seed) for seed in range(cohorts)])
        true, found, pooled, *held = trials.mean(0)
        print(
            f"{setting}: AUC true {true:.3f}, out of fold {found:.3f} "
            f"(deviation {trials[:, 1].std():.3f}), pooled {pooled:.3f}; covered:",
            ", ".join(f"{name} {share:.0%}" for name, share in zip(MEASURES, held, strict=True)),
            flush=True,
        )


if __name__ == "__main__":
    main()

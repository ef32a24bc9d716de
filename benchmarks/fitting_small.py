"""The site fitter against stock ones on small cohorts with no prior, in simulation.

python -m benchmarks.fitting_small [COHORTS]
"""

import sys

import numpy as np

from fitting.baselines import fit_baseline
from fitting.boosting import fit_steps
from fitting.cases import Cases
from fitting.intervals import placements
from fitting.logistic import SENSITIVITY
from fitting.step_functions import Steps
from tests.simulated_sites import SIGNALS, shaped_cohort

PATIENTS = 39  # the training folds of 43 patients
STOCK = ("Logistic regression", "Naive Bayes", "SVM", "k-nearest neighbours")


def true_auc(method: str, cases: Cases, fresh: Cases) -> float:
    if method in STOCK:
        score = fit_baseline(method, cases, fresh.table, SENSITIVITY, 0)[0]
    else:
        directions = np.zeros(len(cases.names), int)
        score = fit_steps(cases, Steps.none(), directions, 0).steps.logit(fresh.table)
    return placements(fresh.truth, score)[0]


def main() -> None:
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 16)
    for signal in SIGNALS:
        fresh = shaped_cohort(signal, 2000, 999)
        cohorts = [shaped_cohort(signal, PATIENTS, seed) for seed in seeds]
        means = (
            f"{method} {np.mean([true_auc(method, cases, fresh) for cases in cohorts]):.3f}"
            for method in ("idps", *STOCK)
        )
        print(f"{signal}: {', '.join(means)}", flush=True)


if __name__ == "__main__":
    main()

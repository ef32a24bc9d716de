"""What a site gains or loses against the prior alone, and how long fitting takes, in simulation.

python -m benchmarks.fitting_prior [COHORTS]
"""

import sys
import time

import numpy as np

from fitting import OutcomeModel
from fitting.cases import MIN_PATIENTS, Cases
from fitting.crossvalidation import cross_validate, repeated_aucs
from fitting.prior import fit_prior
from fitting.site import fit_site
from tests.simulated_sites import DIRECTIONS, draw_site, judge, made_up_frames

SIZES = (80, 150, 300, 500)


def main() -> None:
    cohorts, frames = int(sys.argv[1]) if len(sys.argv) > 1 else 20, made_up_frames()
    prior = fit_prior(frames, DIRECTIONS)

    def fit(cases: Cases) -> OutcomeModel:
        outcome = prior.specification.outcome
        return fit_site(cases, outcome=outcome, fitted_on="", prior=prior).model

    for differs in (False, True):
        fresh = draw_site(frames, 10_000, 10**6, differs=differs)
        print(
            f"Differs: {differs}. The prior's AUC, Youden, Brier:", np.round(judge(prior, fresh), 3)
        )
        for size in SIZES:
            sites = (draw_site(frames, size, seed, differs=differs) for seed in range(cohorts))
            found = [judge(fit(s), fresh) for s in sites if s.fewest_patients() >= MIN_PATIENTS]
            mean, worst = np.mean(found, 0).round(3), min(found)[0]
            print(f"  {len(found)} cohorts of {size}: {mean}, worst AUC {worst:.3f}", flush=True)

    cases, began = draw_site(frames, 500, 0, differs=True), time.process_time()
    cross_validate(cases, prior=prior)
    repeated_aucs(cases, prior=prior)
    fit(cases)
    print(
        f"500 lesions, validated against all rivals and fitted: {time.process_time() - began:.1f} s"
    )


if __name__ == "__main__":
    main()

"""How often the 95% intervals hold the truth, in simulated cohorts."""

import numpy as np
from scipy import special, stats

from fitting.curves import calibration
from fitting.intervals import Estimate
from fitting.performance import Calls, compare_methods, performance_of

# Patients, prevalence, AUC, most lesions for a patient, and the correlation between them.
SETTINGS = (
    (500, 0.08, 0.87, 1, 0.0),
    (44, 0.3, 0.9, 1, 0.0),
    (100, 0.08, 0.97, 1, 0.0),
    (150, 0.2, 0.8, 4, 0.5),
    (60, 0.3, 0.85, 8, 0.98),
)


def coverage(
    patients: int, prevalence: float, area: float, most: int, alike: float, *, cohorts: int
) -> dict[str, float]:
    """Scores are normal in each class, so that every true value is known."""
    rng, gap = np.random.default_rng(0), 2**0.5 * stats.norm.ppf(area)
    right = stats.norm.cdf(gap / 2)
    true = dict.fromkeys(("accuracy", "sensitivity", "specificity"), right) | {
        "auc": area,
        "ppv": special.expit(special.logit(right) + special.logit(prevalence)),
        "npv": special.expit(special.logit(right) - special.logit(prevalence)),
        "slope": 1,
        "intercept": 0,
        "auc gap": area - stats.norm.cdf(gap / 2),
        "accuracy gap": right - stats.norm.cdf(gap / 2 / 2**0.5),
    }
    held: dict[str, list[bool]] = {name: [] for name in true}
    for _ in range(cohorts):
        owner = np.repeat(np.arange(patients), rng.integers(1, most + 1, patients))
        truth = (rng.random(patients) < prevalence)[owner]
        own, blur = alike**0.5 * rng.normal(size=(2, patients))[:, owner]
        own, blur = [own, blur] + (1 - alike) ** 0.5 * rng.normal(size=(2, len(owner)))
        score = gap * (truth - 0.5) + own
        calls, blurred = Calls(score, score > 0), Calls(score + blur, score + blur > 0)
        curve = calibration(truth, special.expit(gap * score + special.logit(prevalence)), owner)
        paired = compare_methods(truth, calls, blurred, owner)
        found: dict[str, Estimate] = vars(performance_of(truth, calls, owner)) | vars(curve)
        found |= {"auc gap": paired.auc, "accuracy gap": paired.accuracy}
        for name, value in true.items():
            if found[name].low is not None:
                held[name].append(found[name].low <= value <= found[name].high)
    return {name: float(np.mean(hits)) for name, hits in held.items()}

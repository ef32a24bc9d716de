"""Logistic regression with an offset, bounds and normal priors, and a threshold for its output."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from fitting.cases import FittingError, Flags, Floats

SENSITIVITY = 0.85
"""What a fitted threshold aims for: about that of the AI-IDPS paper."""

_TIE = 1e-9  # in log-odds, so that rounding does not separate equal lesions


def logistic(
    design: Floats,
    truth: Flags,
    *,
    offset: Floats | float = 0.0,
    weight: Floats | float = 1.0,
    expected: ArrayLike = 0.0,
    spread: ArrayLike = np.inf,
    least: ArrayLike = -np.inf,
) -> Floats:
    """The most probable coefficients, each under a normal prior and a lower bound."""
    centre, width, floor = (np.full(design.shape[1], value) for value in (expected, spread, least))

    def cost(coefficients: Floats) -> tuple[float, Floats]:
        logit, deviation = offset + design @ coefficients, (coefficients - centre) / width
        slope = (weight * (special.expit(logit) - truth)) @ design + deviation / width
        return float((weight * log_loss(truth, logit)).sum() + deviation @ deviation / 2), slope

    bounds = optimize.Bounds(floor, np.inf)
    options = {"ftol": 1e-13, "gtol": 1e-7}
    return optimize.minimize(
        cost, np.maximum(centre, floor), jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).x


def log_loss(truth: Flags, logit: Floats) -> Floats:
    return np.logaddexp(0, np.where(truth, -logit, logit))


def threshold_for(sensitivity: float, truth: Flags, logit: Floats) -> float:
    """Return the probability that this share of new positive lesions is expected to reach.

    `logit` must be out of fold. A new lesion falls below the k-th lowest of n with probability
    k / (n + 1), which is the "weibull" quantile. The cut then moves halfway down to the next
    negative, which adds no false positive among these lesions.

    Raises:
        FittingError: The sensitivity is not between 0 and 1.
    """
    if not 0 < sensitivity < 1:
        raise FittingError(f"The sensitivity must be between 0 and 1, not {sensitivity:g}.")
    cut = np.quantile(logit[truth], 1 - sensitivity, method="weibull") - _TIE
    below = logit[~truth & (logit < cut)]
    return float(special.expit((cut + below.max()) / 2 if len(below) else cut))

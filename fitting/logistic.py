"""Logistic regression with an offset, bounds and a pull towards given values."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from fitting.cases import Flags, Floats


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
        logit, strayed = offset + design @ coefficients, (coefficients - centre) / width
        slope = (weight * (special.expit(logit) - truth)) @ design + strayed / width
        return float((weight * log_loss(truth, logit)).sum() + strayed @ strayed / 2), slope

    bounds = optimize.Bounds(floor, np.inf)
    options = {"ftol": 1e-13, "gtol": 1e-7}
    return optimize.minimize(
        cost, np.maximum(centre, floor), jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).x


def log_loss(truth: Flags, logit: Floats) -> Floats:
    return np.logaddexp(0, np.where(truth, -logit, logit))

"""A hospital's own model, from its lesions and their pathology."""

from dataclasses import dataclass, replace

import numpy as np

from fitting.boosting import fit_steps
from fitting.cases import MIN_PATIENTS, Cases, FittingError, Indices
from fitting.logistic import SENSITIVITY
from fitting.model import Input, Outcome, OutcomeModel, Specification
from fitting.step_functions import Steps

ONLY_RECALIBRATED = (
    "These lesions showed nothing beyond the prior, so it was only recalibrated to them."
)

# Lesions whose label is too vague for the wider outcome may be of one kind, so few may be missing.
_WIDER_KNOWN = 0.8


@dataclass(frozen=True, kw_only=True)
class SiteFit:
    """A fitted model, and how it was fitted.

    Attributes:
        model: The prior, the new stumps and the calibration, as one set of trees.
        trees: How many stumps are new. With none, it is only the prior recalibrated.
        prior_weight: What the prior's log-odds were multiplied by, if there was a prior.
    """

    model: OutcomeModel
    trees: int
    prior_weight: float | None


@dataclass(frozen=True, eq=False)
class Start:
    """What fitting starts from: the cases with a column for each input, and the prior's steps."""

    cases: Cases
    inputs: tuple[Input, ...]
    prior: Steps

    @classmethod
    def of(cls, cases: Cases, prior: OutcomeModel | None) -> "Start":
        """A feature that is unknown in any lesion is made constant, and so gets no weight.

        Raises:
            FittingError: Too few events, or the prior needs a feature that is missing or unknown.
        """
        cases.check()
        inputs = prior.specification.inputs if prior else tuple(map(Input, cases.names))
        known = {
            name: column
            for name, column in zip(cases.names, cases.table.T, strict=True)
            if np.isfinite(column).all()
        }
        if prior and (lacking := [i.name for i in inputs if i.weighted and i.name not in known]):
            raise FittingError(f"The prior needs {', '.join(lacking)} to be known in every lesion.")
        table = np.column_stack([known.get(item.name, np.zeros(len(cases))) for item in inputs])
        return cls(
            replace(cases, names=tuple(item.name for item in inputs), table=table),
            inputs,
            Steps.from_trees(prior.trees) if prior else Steps.none(),
        )

    @property
    def directions(self) -> Indices:
        return np.array([item.direction for item in self.inputs])


def fit_site(
    cases: Cases,
    *,
    outcome: Outcome,
    fitted_on: str,
    prior: OutcomeModel | None = None,
    sensitivity: float = SENSITIVITY,
    seed: int = 0,
) -> SiteFit:
    """Fit on all the cases; `cross_validate` estimates the result's performance.

    The model takes the prior's directions and way of pooling frames. Without a prior, no feature
    has a direction, and frames are pooled by their mean. The threshold is set for `sensitivity`.

    Raises:
        FittingError: Too few events, or no feature tells one lesion from another.
    """
    start = Start.of(cases, prior)
    fitted = fit_steps(start.cases, start.prior, start.directions, seed, sensitivity)
    table = start.cases.table
    if not len(fitted.steps):
        raise FittingError(
            "No model was fitted: no feature is known in all these lesions and differs among them."
        )
    wider = fit_wider(start, prior, seed)
    used = np.r_[fitted.steps.feature, wider.feature]
    specification = Specification(
        inputs=tuple(
            replace(item, weighted=index in used) for index, item in enumerate(start.inputs)
        ),
        outcome=outcome,
        threshold=fitted.threshold,
        fitted_on=fitted_on if fitted.added else f"{fitted_on} {ONLY_RECALIBRATED}",
    )
    return SiteFit(
        model=OutcomeModel(
            specification,
            fitted.steps.to_trees(table),
            wider.to_trees(table) if len(wider) else None,
        ),
        trees=fitted.added,
        prior_weight=fitted.prior_weight if prior else None,
    )


def fit_wider(start: Start, prior: OutcomeModel | None, seed: int) -> Steps:
    """The wider outcome among lesions that are not positive; no steps if the labels are too few."""
    others = start.cases[~start.cases.truth]
    known = ~np.isnan(others.wider)
    cases = replace(others, truth=others.wider == 1)[known]
    if known.mean() < _WIDER_KNOWN or cases.fewest_patients() < MIN_PATIENTS:
        return Steps.none()
    steps = Steps.from_trees(prior.wider_trees) if prior and prior.wider_trees else Steps.none()
    return fit_steps(cases, steps, start.directions, seed).steps

"""The shipped depth model: LightGBM fitted on the simulated cohort."""

import math
from collections.abc import Mapping, Sequence

import lightgbm
import numpy as np
from numpy.typing import NDArray

from fitting.cohort import DEPTHS, Cohort, MeasuredFrame, draw_cohort
from fitting.model import Input, Outcome, OutcomeModel, Specification

SENSITIVITY = 0.85
B1_SPECIFICITY = 0.96
FITTED_ON = (
    "A prior: fitted on a cohort simulated from published counts at 8% prevalence, "
    "not on patients, and not validated against pathology."
)

_DEEP = DEPTHS.index("SM2-3")
_LOCAL_FINDINGS = ("b2_share", "b3_share", "nonloop_extent", "ava_area", "ava_major_axis")
_SIZE = 60_000


def fit_prior(
    frames: Sequence[MeasuredFrame], directions: Mapping[str, int], *, seed: int = 0
) -> OutcomeModel:
    """Fit the prior. A feature whose direction is 0 gets no weight.

    The threshold finds about `SENSITIVITY` of the cohort's deep lesions, unless it must be higher
    to keep `B1_SPECIFICITY` of the plain B1 lesions below it. Those typed B3 do not count: a
    threshold above a false B3 would be above a true one too.
    """
    cohort = draw_cohort(frames, size=_SIZE, seed=seed)
    table = _table(cohort, list(directions))
    signs = np.array(list(directions.values()))
    usable = np.where(signs != 0, table, 0)
    deep = cohort.depth == _DEEP
    trees = _boost(usable, deep, signs, seed)
    wider_trees = _boost(usable[~deep], cohort.depth[~deep] > 0, signs, seed)
    risks = np.asarray(trees.predict(usable, num_threads=1))
    plain = float(np.quantile(risks[cohort.plain], B1_SPECIFICITY))
    used = trees.feature_importance() + wider_trees.feature_importance() > 0
    slack = [
        _slack(column[cohort.worst == 0], column[deep], local=name in _LOCAL_FINDINGS)
        for name, column in zip(directions, (table * signs).T, strict=True)
    ]
    inputs = zip(directions.items(), slack, used.tolist(), strict=True)
    return OutcomeModel(
        Specification(
            inputs=tuple(Input(name, sign, stray, on) for (name, sign), stray, on in inputs),
            outcome=Outcome(negative="EP-SM1", positive="SM2-3"),
            threshold=max(_threshold(risks, deep), plain),
            fitted_on=FITTED_ON,
        ),
        trees.model_to_string(),
        wider_trees.model_to_string(),
    )


def operating_point(model: OutcomeModel, cohort: Cohort) -> tuple[float, float]:
    """The model's sensitivity and specificity on a simulated cohort."""
    table = _table(cohort, [item.name for item in model.specification.inputs])
    risks = lightgbm.Booster(model_str=model.trees).predict(table, num_threads=1)
    called, deep = np.asarray(risks) >= model.specification.threshold, cohort.depth == _DEEP
    return float(called[deep].mean()), float(1 - called[~deep].mean())


def _threshold(risks: NDArray[np.float64], deep: NDArray[np.bool_]) -> float:
    """The best threshold, by Youden's index, among those within 3 points of `SENSITIVITY`.

    Lesions with nothing but B1 have nearly equal risks. Holding to the exact figure can put the
    threshold among them, where noise would decide the call.
    """
    wanted = SENSITIVITY + np.linspace(-0.03, 0.03, 25)
    levels = np.quantile(risks[deep], 1 - wanted, method="lower")
    called = risks >= levels[:, None]
    return float(levels[np.argmax(called[:, deep].mean(1) - called[:, ~deep].mean(1))])


def _slack(plain: NDArray[np.float64], deep: NDArray[np.float64], *, local: bool) -> float:
    """How far frames of B1 lesions lie above their median on average, when they do.

    For a local finding it is capped, so that a usual one keeps a third of its size in 30 frames.
    """
    chance, telling = (
        values[values > np.median(plain)] - np.median(plain) for values in (plain, deep)
    )
    slack = float(chance.mean()) if len(chance) else 0.0
    if local and len(telling):
        return min(slack, 2 / 3 * float(np.median(telling)) / math.log(30))
    return slack


def _table(cohort: Cohort, names: list[str]) -> NDArray[np.float64]:
    return np.column_stack([cohort.features[name] for name in names])


def _boost(
    table: NDArray[np.float64], outcome: NDArray[np.bool_], signs: NDArray[np.int64], seed: int
) -> lightgbm.Booster:
    # Stumps, with half the features on offer each time: with a few dozen real frames behind the
    # cohort, deeper trees would learn those frames, and one feature would take all the credit.
    options = {
        "objective": "binary",
        "num_leaves": 2,
        "learning_rate": 0.1,
        "min_data_in_leaf": 150,
        "min_gain_to_split": 5,
        "feature_fraction": 0.5,
        "monotone_constraints": signs.tolist(),
        "num_threads": 1,
        "deterministic": True,
        "force_row_wise": True,
        "seed": seed,
        "verbose": -1,
    }
    return lightgbm.train(options, lightgbm.Dataset(table, outcome), num_boost_round=200)

from functools import cache
from itertools import combinations, product

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fitting import Input, Outcome, OutcomeModel, Specification
from fitting.counterfactual import Constraint, nearest_flip

NAMES = ("a", "b", "c")
SHARES = dict.fromkeys(NAMES, (0, 1))
ROUND = np.array([0, *(n / 1000 for n in range(10, 100)), *(n / 100 for n in range(10, 101))])


def fit(rule, *, threshold=0.5, leaves=8, rounds=15, levels=None, seed=0):
    """Trees that have learnt `rule` on features from 0 to 1."""
    rng = np.random.default_rng(seed)
    table = rng.choice(np.linspace(0, 1, 11) if levels is None else levels, (2000, len(NAMES)))
    options = {"objective": "binary", "num_leaves": leaves, "learning_rate": 0.5}
    options |= {"num_threads": 1, "verbose": -1, "min_gain_to_split": 0.1}
    trees = lightgbm.train(options, lightgbm.Dataset(table, rule(*table.T)), rounds)
    specification = Specification(
        inputs=tuple(map(Input, NAMES)),
        outcome=Outcome("no", "yes"),
        threshold=threshold,
        fitted_on="A rule.",
    )
    return OutcomeModel(specification, trees.model_to_string())


def row(*values):
    return dict(zip(NAMES, values, strict=True))


def test_one_large_change_comes_before_two_small_ones():
    model = fit(lambda a, b, c: (c > 0.85) | ((a > 0.25) & (b > 0.25)))
    assert nearest_flip(model, row(0.2, 0.2, 0)).values == {"c": 0.86}
    assert nearest_flip(model, row(0.2, 0.9, 0)).values == {"a": 0.26}
    assert nearest_flip(model, row(0.3, 0.9, 1)).values == {"a": 0.25, "c": 0.85}


def test_ranges_and_constraints_hold():
    model = fit(lambda a, b, c: (c > 0.85) | ((a > 0.55) & (b > 0.55)))
    start, short = row(0, 0, 0), {"c": (0, 0.8)}
    assert nearest_flip(model, start, ranges=short).values == {"a": 0.56, "b": 0.56}
    whole = Constraint(("a", "b"), lambda a, b: a + b - 1)
    assert nearest_flip(model, start, ranges=short, constraints=[whole]) is None
    assert nearest_flip(model, row(0.9, 0.5, 0), constraints=[whole]).values == {"c": 0.86}


def test_a_feature_that_the_model_ignores_binds_nothing():
    model = fit(lambda a, b, c: a > 0.55)
    equal = Constraint(("a", "b"), lambda a, b: abs(a - b))
    assert nearest_flip(model, row(0, 0, 0), constraints=[equal]).values == {"a": 0.56}


def test_nothing_and_something():
    model = fit(lambda a, b, c: a > 0)
    assert nearest_flip(model, row(0.4, 0, 0), ranges=SHARES).values == {"a": 0}
    assert nearest_flip(model, row(0, 0, 0), ranges=SHARES).values == {"a": 0.011}


def test_size_does_not_depend_on_units():
    levels = np.linspace(0, 1000, 11)
    model = fit(lambda a, b, c: (a > 250) | (b > 750), levels=levels)
    assert nearest_flip(model, row(0, 600, 0)).values == {"b": 751}
    # Where b can only span 600 to 800, the same step is most of its range.
    assert nearest_flip(model, row(0, 600, 0), ranges={"b": (600, 800)}).values == {"a": 251}


@pytest.mark.parametrize("threshold", [0, 1e-9, 1])
def test_a_threshold_out_of_reach(threshold):
    assert nearest_flip(fit(lambda a, b, c: a > b, threshold=threshold), row(0, 0, 0)) is None


def test_a_model_without_splits():
    assert (
        nearest_flip(
            fit(lambda a, b, c: np.arange(len(a)) % 50 == 0, leaves=2, levels=[0.5]), row(0, 0, 0)
        )
        is None
    )


def test_an_unknown_feature_is_refused():
    with pytest.raises(ValueError, match="unknown"):
        nearest_flip(fit(lambda a, b, c: a > b), row(None, 0, 0))


@cache
def tangled(seed):
    noise = np.random.default_rng(seed).normal(0, 0.3, 2000)
    model = fit(lambda a, b, c: np.sin(5 * a) * b + c * a + noise > 0.7, seed=seed, threshold=0.7)
    return model, lightgbm.Booster(model_str=model.trees)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 2), st.tuples(*[st.integers(1, 99).map(lambda n: n / 100)] * 3))
def test_no_round_change_is_smaller(seed, start):
    model, trees = tangled(seed)
    positive = model.predict(row(*start)).positive
    found = nearest_flip(model, row(*start), ranges=SHARES)
    after = model.predict(row(*start) | found.values)
    assert (after.positive, after.probability) == (not positive, found.probability)

    size = sum(abs(value - row(*start)[name]) for name, value in found.values.items())
    for count in range(1, min(len(found.values), 2) + 1):
        for columns in combinations(range(3), count):
            table = np.tile(start, (len(ROUND) ** count, 1))
            table[:, columns] = list(product(ROUND, repeat=count))
            flips = (trees.predict(table, num_threads=1) >= 0.7) != positive
            smallest = abs(table[flips] - start).sum(1).min(initial=np.inf)
            assert smallest >= (size - 1e-9 if count == len(found.values) else np.inf)

import numpy as np
import pytest

from fitting.cases import Cases
from fitting.single_features import each_feature, global_shap
from tests.simulated_sites import plain_cohort


def test_a_feature_is_judged_where_it_is_known():
    rows = [{"low": -i - 9 * (i >= 20) if i else None, "flat": 1, "never": None} for i in range(30)]
    cases = Cases.of(rows, list(rows[0]), np.arange(30) >= 20, np.arange(30))
    low, flat = each_feature(cases)
    assert (low.name, low.direction, low.cut_off) == ("low", -1, -24)
    assert (low.performance.lesions, low.performance.accuracy.value) == (29, 1)
    assert flat.performance.auc.value == 0.5
    assert each_feature(cases, {"low": 1})[-1].performance.auc.value == 0


def test_cut_offs_are_not_chosen_on_the_lesions_that_judge_them():
    found = [row.performance for s in range(3) for row in each_feature(plain_cohort(40, 5, s))]
    assert abs(np.mean([p.sensitivity.value + p.specificity.value - 1 for p in found])) < 0.08


def test_importance_is_the_mean_absolute_contribution():
    first, second = global_shap([{"a": 1, "b": -4}, {"a": -1, "b": 2}])
    assert (first.name, first.mean_absolute, second.share) == ("b", 3, pytest.approx(0.25))
    assert global_shap([]) == ()

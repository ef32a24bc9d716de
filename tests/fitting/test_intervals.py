import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats import contingency_tables

from fitting.intervals import auc, auc_difference, mcnemar, proportion
from tests.interval_coverage import SETTINGS, coverage


def ends(estimate):
    return estimate.low, estimate.high


def test_independent_lesions_get_wilsons_interval():
    # Newcombe's worked example.
    found = proportion(np.arange(263) < 81, np.arange(263))
    assert ends(found) == pytest.approx((0.2553, 0.3662), abs=1e-4)


@pytest.mark.parametrize("hits", [0, 9, 30])
def test_copies_of_a_lesion_do_not_narrow_a_share(hits):
    once, patients = np.arange(30) < hits, np.arange(30)
    copied = proportion(once.repeat(10), patients.repeat(10))
    assert ends(copied) == pytest.approx(ends(proportion(once, patients)), abs=0.005)
    assert copied.high - copied.low > 0.1


@pytest.mark.parametrize("gap", [1, 100])
def test_copies_of_a_lesion_do_not_narrow_an_auc(gap):
    patients = np.arange(40)
    truth = patients < 12
    score = np.random.default_rng(0).normal(gap * truth)
    once = auc(truth, score, patients)
    copied = auc(truth.repeat(10), score.repeat(10), patients.repeat(10))
    assert ends(copied) == pytest.approx(ends(once), abs=0.03)
    assert once.low < 0.92


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 3), st.integers(0, 5)), max_size=20))
def test_the_auc_is_scikit_learns_and_lies_in_its_interval(rows):
    truth, score, patients = np.array([*rows, (1, 2, 0), (0, 1, 1)]).T
    found = auc(truth == 1, score * 1.0, patients)
    assert found.value == pytest.approx(roc_auc_score(truth, score))
    assert 0 <= found.low <= found.value <= found.high <= 1


def test_an_unknown_score_is_refused():
    with pytest.raises(ValueError, match="needs a score"):
        auc(np.array([True, False]), np.array([np.nan, 0]), np.arange(2))


@pytest.mark.parametrize(("won", "lost"), [(12, 3), (2, 9), (4, 4), (0, 0), (6, 0)])
@pytest.mark.parametrize("copies", [1, 7])
def test_mcnemar_is_statsmodels_exact_test_on_patients(won, lost, copies):
    first, second = (np.repeat(v, [won, lost, 20]) == 1 for v in ([1, 0, 1], [0, 1, 1]))
    found = mcnemar(*(v.repeat(copies) for v in (first, second, np.arange(len(first)))))
    assert found.p == pytest.approx(contingency_tables.mcnemar([[20, won], [lost, 0]]).pvalue)
    assert found.low < found.value == pytest.approx((won - lost) / len(first))


def test_equal_scores_do_not_differ():
    score = np.arange(20.0)
    found = auc_difference(score > 12, score, 2 * score, np.arange(20))
    assert (found.value, found.p) == (0, 1)


@pytest.mark.parametrize("copies", [1, 3])
def test_the_auc_difference_is_delongs_test_on_patients(copies):
    rng, truth = np.random.default_rng(0), np.arange(40) < 9
    scores = rng.normal([[2.0], [0.7]] * truth).round(1)
    wins = (np.sign(scores[:, truth, None] - scores[:, None, ~truth]) + 1) / 2
    covariance = np.cov(wins.mean(2)) / 9 + np.cov(wins.mean(1)) / 31
    gap, error = wins[0].mean() - wins[1].mean(), ([1, -1] @ covariance @ [1, -1]) ** 0.5
    found = auc_difference(*(v.repeat(copies) for v in (truth, *scores, np.arange(40))))
    assert (found.value, found.p) == pytest.approx((gap, 2 * stats.norm.sf(abs(gap) / error)))
    assert found.low == pytest.approx(gap - 1.96 * error, abs=1e-4)


@pytest.mark.parametrize("setting", [SETTINGS[1], SETTINGS[3], SETTINGS[4]])
def test_intervals_cover_at_their_stated_rate(setting):
    shares = coverage(*setting, cohorts=150)
    assert min(shares.values()) >= 0.89
    assert 0.935 <= np.mean(list(shares.values())) <= 0.98

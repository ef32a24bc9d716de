from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fitting.cases import Cases, FittingError, assign_folds, complete, stratified_folds
from tests.simulated_sites import plain_cohort


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(8, 60))
def test_folds_keep_patients_whole_and_share_out_both_outcomes(seed, patients):
    rng = np.random.default_rng(seed)
    owners = rng.integers(patients, size=80)
    truth = rng.permutation(80) < 20
    cases = Cases(("a",), rng.integers(3, size=(80, 1)) * 1.0, truth, owners, np.full(80, np.nan))
    folds = stratified_folds(cases, 5, seed)
    assert all(len(set(folds[owners == owner])) == 1 for owner in owners)
    assert set(folds[truth]) == set(folds[~truth]) == set(folds)


def test_folds_follow_neither_row_order_nor_patients_names():
    cases, order = plain_cohort(30, 3, 0), np.random.default_rng(0).permutation(90)
    renamed = replace(cases, patients=np.array([f"p{-name}" for name in cases.patients]))
    assert (assign_folds(renamed[order]) == assign_folds(cases)[order]).all()
    assert (assign_folds(cases, seed=1) != assign_folds(cases)).any()


def test_events_are_counted_in_patients():
    with pytest.raises(FittingError, match=r"at least 5 patients.*3 positive and 7 negative"):
        assign_folds(plain_cohort(10, 20, 0))


def test_no_lesions_is_a_refusal():
    with pytest.raises(FittingError, match="0 positive"):
        assign_folds(Cases.of([], ["a"], [], []))


def test_rows_are_matched_by_name():
    assert Cases.of([{"b": 2, "a": 1}], ["a", "b"], [True], ["p"]).table.tolist() == [[1, 2]]
    with pytest.raises(ValueError, match="one patient"):
        Cases.of([{"a": 1}], ["a"], [True], ["p", "q"])


def test_a_rarely_unknown_feature_costs_its_lesions_and_an_often_unknown_one_itself(site_prior):
    rows = [{"tortuosity": 1 if i else None, "diameter": 1 if i < 12 else None} for i in range(20)]
    assert complete(rows, list(rows[0])).sum() == 19
    assert complete(rows, list(rows[0]), site_prior).sum() == 11

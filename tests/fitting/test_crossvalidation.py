from dataclasses import replace

import numpy as np
import pytest

from fitting import Outcome
from fitting.baselines import FITTERS, jes_rule
from fitting.cases import FittingError, stratified_folds
from fitting.crossvalidation import PRIOR, cross_validate, repeated_aucs
from fitting.performance import Calls
from fitting.site import fit_site
from tests.simulated_sites import NAMES, plain_cohort


@pytest.mark.parametrize("copies", [1, 8])
def test_shuffled_labels_give_an_auc_near_a_half(copies):
    cohorts = [plain_cohort(80, copies, seed) for seed in range(8)]
    runs = [cross_validate(c, folds=stratified_folds(c, 3, 0), fitters=()) for c in cohorts]
    assert np.mean([run.performance.auc.value for run in runs]) == pytest.approx(0.5, abs=0.07)


def test_those_copies_would_leak_if_patients_were_ignored():
    cases = replace(plain_cohort(40, 8, 0), patients=np.arange(320))
    assert cross_validate(cases, fitters=()).performance.auc.value > 0.8


def test_a_folds_own_labels_reach_none_of_its_calls():
    cases = plain_cohort(40, 2, 0, signal=2)
    folds, order = stratified_folds(cases, 2, 0), np.random.default_rng(0).permutation(80)
    held, done = folds == 0, []
    first = cross_validate(cases, folds=folds, progress=lambda *count: done.append(count))
    flipped = replace(cases, truth=cases.truth ^ held)
    second = cross_validate(flipped[order], folds=folds[order])
    assert done == [(1, 2), (2, 2)]
    assert [baseline.name for baseline in first.baselines] == list(FITTERS)
    for one, other in zip((first, *first.baselines), (second, *second.baselines), strict=True):
        before, after = one.calls[held], other.calls[np.argsort(order)][held]
        assert before.probability == pytest.approx(after.probability)
        assert before.score == pytest.approx(after.score)
        assert (before.called == after.called).all()
        assert one.performance.auc.value > 0.55


def test_what_is_validated_is_what_fit_site_gives(site, site_prior):
    cases = site(300, 0, differs=True)
    folds, oracle = stratified_folds(cases, 3, 0), Calls.at(cases.truth, 0.5)
    run = cross_validate(cases, prior=site_prior, folds=folds, fitters=(), others={"all": oracle})
    model = fit_site(
        cases[folds > 0], outcome=Outcome("", ""), fitted_on="", prior=site_prior
    ).model
    prior, best = run.baselines
    for index in np.flatnonzero(folds == 0):
        row = dict(zip(NAMES, cases.table[index], strict=True))
        found = model.predict(row)
        assert run.calls.probability[index] == pytest.approx(found.probability)
        assert run.calls.called[index] == found.positive
        assert run.contributions[index] == pytest.approx(found.contributions, abs=0.02)
        assert prior.calls.probability[index] == pytest.approx(site_prior.probability(row))
    assert prior.name == PRIOR
    assert best.difference.auc.value == pytest.approx(run.performance.auc.value - 1)


def test_the_smallest_cohort_gets_through_every_fitter():
    cases = replace(plain_cohort(10, 1, 0), truth=np.arange(10) < 5)
    cases.table[:, 1:] = 0
    run = cross_validate(cases)
    assert all(np.isfinite(one.calls.probability).all() for one in (run, *run.baselines))


def test_other_deals_are_those_of_the_next_seeds(monkeypatch):
    monkeypatch.setattr("fitting.crossvalidation.REPEATS", 2)
    cases = plain_cohort(20, 1, 0)
    assert repeated_aucs(cases, seed=2**31 - 1) == [
        cross_validate(cases, fitters=()).performance.auc.value
    ]


def test_folds_that_part_a_patient_are_refused():
    with pytest.raises(FittingError, match="one fold"):
        cross_validate(plain_cohort(30, 2, 0), folds=np.arange(60) % 2)


def test_the_jes_rule_calls_only_b3_deep():
    calls = jes_rule([None, "B1", "B2", "B3"])
    assert calls.called.tolist() == [False, False, False, True]
    assert (np.diff(calls.score) > 0).all()

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from fitting import Outcome, OutcomeModel
from fitting.cases import FittingError
from fitting.site import ONLY_RECALIBRATED, fit_site
from fitting.step_functions import Steps
from tests.simulated_sites import NAMES, judge, plain_cohort


def fit(cases, prior=None):
    return fit_site(cases, outcome=Outcome("no", "yes"), fitted_on="Simulated.", prior=prior)


@pytest.fixture(scope="module")
def cases(site):
    return site(500, 0, differs=True)


@pytest.fixture(scope="module")
def model(cases, site_prior):
    return OutcomeModel.from_json(fit(cases, site_prior).model.to_json())


def test_contributions_sum_to_the_calibrated_logit(model, cases):
    found = [model.predict(dict(zip(NAMES, row, strict=True))) for row in cases.table]
    for one in found:
        total = one.baseline + sum(one.contributions.values())
        assert total == pytest.approx(special.logit(one.probability), abs=1e-9)
        assert one.wider_probability >= one.probability
    assert np.mean([one.probability for one in found]) == pytest.approx(cases.truth.mean(), 0.2)
    assert np.mean([one.wider_probability for one in found]) == pytest.approx(
        cases.wider.mean(), 0.2
    )


def test_the_priors_directions_and_pooling_are_kept(model, site_prior):
    inputs = model.specification.inputs
    assert [replace(item, weighted=True) for item in inputs] == [
        replace(item, weighted=True) for item in site_prior.specification.inputs
    ]
    for steps in map(Steps.from_trees, (model.trees, model.wider_trees)):
        assert (
            steps.rise * np.array([item.direction for item in inputs])[steps.feature] >= 0
        ).all()


def test_a_site_that_differs_beats_the_prior(model, site, site_prior):
    fresh = site(4000, 99, differs=True)
    assert judge(model, fresh)[0] > judge(site_prior, fresh)[0] + 0.03


def test_a_small_cohort_is_no_worse_off_than_with_the_prior(site, site_prior):
    fresh = site(4000, 99, differs=False)
    fits = [fit(site(150, seed, differs=False), site_prior) for seed in range(6)]
    assert np.mean([judge(f.model, fresh)[0] for f in fits]) > judge(site_prior, fresh)[0] - 0.01
    assert any(not f.trees for f in fits)
    for found in fits:
        assert (ONLY_RECALIBRATED in found.model.specification.fitted_on) == (not found.trees)


def test_row_order_changes_nothing(cases, site_prior, model):
    assert fit(cases[np.random.default_rng(0).permutation(500)], site_prior).model == model


def test_thirty_lesions_give_a_model_without_directions():
    model = fit(plain_cohort(30, 1, 0, signal=-1.5)).model
    assert judge(model, plain_cohort(1000, 1, 1, signal=-1.5))[0] > 0.9
    assert {(item.direction, item.slack) for item in model.specification.inputs} == {(0, 0)}
    assert model.wider_trees is None


def test_vague_labels_give_no_wider_probability(cases, site_prior):
    vague = replace(cases, wider=np.where(np.arange(500) % 2, cases.wider, np.nan))
    assert fit(vague, site_prior).model.wider_trees is None


def test_an_unknown_or_constant_feature_gets_no_weight():
    cases = plain_cohort(40, 1, 0, signal=2)
    cases.table[cases.truth, 0], cases.table[:, 1] = np.nan, 3
    model = fit(cases).model
    assert [item.weighted for item in model.specification.inputs] == [False] * 2 + [True] * 11
    assert model.predict(dict(zip(NAMES, [None, None, *[2] * 11], strict=True))).positive


def test_the_prior_cannot_do_without_its_features(site, site_prior):
    cases = site(200, 0, differs=False)
    cases.table[3, NAMES.index("b3_share")] = np.nan
    with pytest.raises(FittingError, match="b3_share"):
        fit(cases, site_prior)


def test_a_model_with_no_split_is_refused():
    with pytest.raises(FittingError, match="No model was fitted"):
        fit(replace(plain_cohort(30, 1, 0), table=np.ones((30, 13))))


def test_a_finding_in_few_lesions_can_be_learnt():
    cases = plain_cohort(200, 1, 0)
    cases.table[:] = 0
    cases.table[np.flatnonzero(cases.truth)[:6], 0] = np.arange(1, 7)
    model = fit(cases).model
    absent, present = (model.probability(dict.fromkeys(NAMES, value)) for value in (0, 3))
    assert present > absent + 0.1


def test_scoring_does_not_load_the_statistics():
    code = "import fitting, sys; assert not {'scipy', 'sklearn', 'lightgbm'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("wanted", [{}, {"sensitivity": 0.6}])
def test_the_threshold_gives_its_sensitivity_in_new_patients(wanted):
    fresh, found = plain_cohort(2000, 1, 99, signal=0.6), []
    for seed in range(6):
        cases = plain_cohort(150, 1, seed, signal=0.6)
        model = fit_site(cases, outcome=Outcome("no", "yes"), fitted_on="", **wanted).model
        risk = special.expit(Steps.from_trees(model.trees).logit(fresh.table[fresh.truth]))
        found.append(np.mean(risk >= model.specification.threshold))
    assert np.mean(found) == pytest.approx(wanted.get("sensitivity", 0.85), abs=0.06)


def test_a_sensitivity_in_percent_is_refused():
    with pytest.raises(FittingError, match="between 0 and 1"):
        fit_site(plain_cohort(40, 1, 0), outcome=Outcome("no", "yes"), fitted_on="", sensitivity=85)

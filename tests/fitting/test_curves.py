import json
from dataclasses import asdict

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special

from fitting.curves import Roc, calibration, decision_curve, roc


def test_calibration_agrees_with_statsmodels():
    rng, patients = np.random.default_rng(0), np.arange(900) // 3
    logit = rng.normal(-1, 2, 900)
    truth = rng.random(900) < special.expit(0.5 * logit - 1)
    found = calibration(truth, special.expit(logit), patients)
    options = {"cov_type": "cluster", "cov_kwds": {"groups": patients}, "disp": 0}
    line = sm.Logit(truth, sm.add_constant(logit)).fit(**options)
    level = sm.Logit(truth, np.ones(900), offset=logit).fit(**options)
    for estimate, fit in ((found.slope, line), (found.intercept, level)):
        assert estimate.value == pytest.approx(fit.params[-1], abs=1e-5)
        assert [estimate.low, estimate.high] == pytest.approx(fit.conf_int()[-1], abs=0.01)
    assert found.brier.value == pytest.approx(np.mean((special.expit(logit) - truth) ** 2))
    assert [part.lesions for part in found.bins] == [90] * 10


@pytest.mark.parametrize(
    ("truth", "risk"),
    [([0, 0, 1, 1], [0, 0, 1, 1]), ([0, 1, 0, 1], [0.3] * 4), ([0] * 4, [0.1, 0.2, 0.3, 0.4])],
)
def test_a_slope_that_does_not_exist_is_none(truth, risk):
    found = calibration(truth, risk, range(4))
    assert found.slope.value is None
    json.dumps(asdict(found), allow_nan=False)


def test_net_benefit_by_hand():
    curve = decision_curve([1, 1, 0, 0, 0], [0.9, 0.1, 0.5, 0.1, 0.1])
    at = curve.thresholds.index(0.2)
    assert curve.model[at] == pytest.approx((1 - 0.25) / 5)
    assert curve.treat_all[at] == pytest.approx((2 - 3 * 0.25) / 5)


def test_the_roc_encloses_the_auc():
    curve = roc([0, 1, 0, 1], [1, 2, 3, 4])
    assert np.trapezoid(curve.sensitivity, curve.false_positive_rate) == 0.75
    assert roc([0, 0], [1, 2]) == Roc()

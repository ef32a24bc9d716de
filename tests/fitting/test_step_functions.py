import lightgbm
import numpy as np
import pytest

from fitting.cases import FittingError
from fitting.step_functions import Steps


def test_stumps_survive_reading_merging_and_writing(site_prior, site):
    table = site(60, 0, differs=False).table
    steps = Steps.from_trees(site_prior.trees)
    before, after = (
        lightgbm.Booster(model_str=text)
        for text in (site_prior.trees, (steps + Steps.none()).to_trees(table))
    )
    logit = before.predict(table, raw_score=True, num_threads=1)
    assert steps.logit(table) == pytest.approx(logit, abs=1e-12)
    assert after.predict(table, pred_contrib=True, num_threads=1).sum(1) == pytest.approx(logit)
    assert after.dump_model()["feature_infos"]


def test_the_text_holds_no_lesions_value():
    table = np.array([[0.123456], [0.654321]])
    text = Steps(np.array([0]), np.array([0.4]), np.array([1.0])).to_trees(table)
    assert "feature_infos=[0.12:0.66]\n" in text


def test_deeper_trees_are_refused():
    values = np.arange(200.0)
    data = lightgbm.Dataset(values[:, None], values)
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, data, 1)
    with pytest.raises(FittingError, match="stumps"):
        Steps.from_trees(booster.model_to_string())

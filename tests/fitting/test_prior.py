from dataclasses import replace

import pytest

from fitting import OutcomeModel
from fitting.cohort import draw_cohort
from fitting.prior import fit_prior, operating_point


@pytest.fixture(scope="module")
def model(frames):
    signs = {"flatness": -1, "cyclization": -1, "tortuosity": 0}
    return fit_prior(frames, {name: signs.get(name, 1) for name in frames[0].features})


def test_the_threshold_gives_the_stated_sensitivity_on_a_fresh_cohort(model, frames):
    sensitivity, specificity = operating_point(model, draw_cohort(frames, size=40_000, seed=9))
    assert sensitivity == pytest.approx(0.85, abs=0.045)
    assert specificity > 0.85


def test_false_b3_does_not_lift_the_threshold_over_true_b3(frames):
    mistyped = [replace(frame, worst="B1") for frame in frames if frame.worst == "B3"][:5]
    signs = {name: int(name in ("b2_share", "b3_share")) for name in frames[0].features}
    model = fit_prior([*frames, *mistyped], signs)
    risks = [model.probability(frame.features) for frame in frames if frame.worst == "B3"]
    assert min(risks) >= model.specification.threshold


def test_a_feature_without_a_direction_has_no_weight_however_telling(model, frames):
    assert {model.predict(frame.features).contributions["tortuosity"] for frame in frames} == {0}
    assert not next(i for i in model.specification.inputs if i.name == "tortuosity").weighted


def test_it_survives_json(model, frames):
    row = frames[2].features
    assert OutcomeModel.from_json(model.to_json()).predict(row) == model.predict(row)

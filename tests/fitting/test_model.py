"""The contract of a fitted model, held against the shipped one."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from idps.core.bundle import Bundle

MODEL = Bundle.load().depth
INPUTS = MODEL.specification.inputs
values = st.floats(0, 1).map(lambda value: value**3)
rows = st.fixed_dictionaries({item.name: values for item in INPUTS})
PLAIN = {item.name: 0.1 * number for number, item in enumerate(INPUTS)}


@given(rows)
def test_contributions_sum_to_the_logit_and_the_wider_outcome_is_likelier(row):
    prediction = MODEL.predict(row)
    logit = math.log(prediction.probability / (1 - prediction.probability))
    assert prediction.baseline + sum(prediction.contributions.values()) == pytest.approx(logit)
    assert 0 < prediction.probability <= prediction.wider_probability < 1


@given(rows, st.sampled_from(INPUTS), values)
def test_each_feature_moves_the_risk_only_in_its_direction(row, item, step):
    before, after = MODEL.predict(row), MODEL.predict(row | {item.name: row[item.name] + step})
    for name in ("probability", "wider_probability"):
        change = getattr(after, name) - getattr(before, name)
        assert change * item.direction >= -1e-12 if item.direction else change == 0


def test_b3_vessels_alone_make_the_call():
    bare = {item.name: 0.0 for item in INPUTS} | {"flatness": 1.0, "cyclization": 0.5}
    assert not MODEL.predict(bare).positive
    assert MODEL.predict(bare | {"b3_share": 0.01}).positive


def test_features_are_matched_by_name():
    assert MODEL.predict(dict(reversed(PLAIN.items()))) == MODEL.predict(PLAIN)
    with pytest.raises(KeyError, match="b3_share"):
        MODEL.predict({name: value for name, value in PLAIN.items() if name != "b3_share"})


@pytest.mark.parametrize("unknown", [None, math.nan])
def test_unknown_is_never_taken_for_absent(unknown):
    with pytest.raises(ValueError, match="b3_share"):
        MODEL.predict(PLAIN | {"b3_share": unknown})

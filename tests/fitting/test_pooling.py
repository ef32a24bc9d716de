import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitting import Input, pool

INPUTS = (Input("up", 1, 0.1), Input("down", -1, 0.1), Input("neither"))


def pooled(values):
    return pool([{"up": v, "down": v and -v, "neither": v} for v in values], INPUTS)


@given(st.floats(0, 1), st.integers(1, 40))
def test_repeating_a_frame_changes_nothing(value, count):
    assert pooled([value] * count) == pytest.approx(pooled([value]))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_it_lies_between_the_median_and_the_worst(values):
    row = pooled(values)
    assert np.median(values) - 1e-9 <= row["up"] <= max(values) + 1e-9
    assert row["down"] == pytest.approx(-row["up"])
    assert row["neither"] == pytest.approx(np.mean(values))


def test_one_telling_frame_among_many_is_noticed():
    assert pooled([0.0] * 29 + [2.0])["up"] > 1.6


def test_a_small_lone_finding_fades_among_many_frames():
    assert pooled([0.0] * 29 + [0.2])["up"] == 0


def test_chance_does_not_build_up_with_more_frames():
    rng = np.random.default_rng(0)
    few, many = (
        np.mean([pooled(rng.exponential(0.1, count))["up"] for _ in range(300)])
        for count in (3, 100)
    )
    assert many < few + 0.05  # a maximum would gain 0.33


def test_unknown_stays_unknown():
    assert pooled([None, None]) == pooled([]) == dict.fromkeys(("up", "down", "neither"))
    assert pooled([None, 0.5])["up"] == 0.5

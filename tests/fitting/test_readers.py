import json
from dataclasses import asdict

import numpy as np
import pytest

from fitting.performance import Calls
from fitting.readers import Readings, reader_study

TRUTH = np.arange(120) % 3 == 0


def study(*arms, patients=None):
    """Each arm is a reader, whether they were assisted, and their calls on the first lesions."""
    rows = [(i, name, call, helped) for name, helped, calls in arms for i, call in enumerate(calls)]
    readings = Readings(*map(np.array, zip(*rows, strict=True)))
    owners = np.arange(120) if patients is None else patients
    found = reader_study(TRUTH, Calls.at(TRUTH, 0.5), owners, readings)
    json.dumps(asdict(found), allow_nan=False)
    return found


def wrong(first):
    return TRUTH ^ (np.arange(120) < first)


def test_a_reader_meets_the_model_on_the_lesions_that_they_read():
    (reader,) = study(("a", False, wrong(6)[:60])).readers
    assert reader.model.lesions == 60
    assert reader.difference.accuracy.value == pytest.approx(0.1)
    assert reader.difference.accuracy.p == pytest.approx(2 / 2**6)


def test_assistance_is_judged_on_readers_who_read_both_ways():
    arms = ("a", False, wrong(40)), ("a", True, wrong(20)), ("expert", True, wrong(0))
    found = study(*arms).assistance[0]
    assert (found.unassisted, found.assisted) == pytest.approx((80 / 120, 100 / 120))
    assert found.odds_ratio.value == pytest.approx(2.5)
    assert found.p < 0.001
    assert study(*arms, patients=np.arange(120) // 10).assistance[0].p > 0.05
    assert study(arms[0], arms[2]).assistance == ()


@pytest.mark.parametrize("errors", [0, 10])
def test_a_perfect_or_unchanged_arm_has_no_p(errors):
    assert study(("a", False, wrong(10)), ("a", True, wrong(errors))).assistance[0].p is None


def test_kappa_by_hand():
    (found,) = study(("a", False, wrong(0)), ("b", False, wrong(30))).agreement
    chance = (90 / 240) ** 2 + (150 / 240) ** 2
    assert found.kappa.value == pytest.approx((0.75 - chance) / (1 - chance))
    assert found.kappa.low < found.kappa.value < found.kappa.high < 0.7


def test_readers_who_always_say_the_same_have_no_kappa():
    (found,) = study(("a", False, [False] * 9), ("b", False, [False] * 5)).agreement
    assert (found.lesions, found.kappa.value) == (5, None)


def test_a_call_made_twice_is_refused():
    with pytest.raises(ValueError, match="once"):
        study(("a", False, wrong(1)), ("a", False, wrong(2)))

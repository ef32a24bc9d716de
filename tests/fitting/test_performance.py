import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from fitting.intervals import Estimate
from fitting.performance import Calls, by_group, compare_methods, performance_of

COUNTS = [42, 7, 20, 126]
TRUTH, PATIENTS = np.repeat([True, True, False, False], COUNTS), np.arange(195)
CALLS = Calls.at(np.repeat([0.9, 0.1, 0.9, 0.1], COUNTS), 0.5)


def test_the_papers_counts_give_the_papers_figures():
    found = performance_of(TRUTH, CALLS, PATIENTS)
    assert [found.tp, found.fn, found.fp, found.tn] == COUNTS
    shares = (found.accuracy, found.sensitivity, found.specificity, found.ppv)
    assert [round(100 * share.value, 1) for share in shares] == [86.2, 85.7, 86.3, 67.7]
    assert found.npv.value == 126 / 133


def test_a_comparison_is_the_first_minus_the_second():
    found = compare_methods(TRUTH, CALLS, Calls.at(np.ones(195), 0.5), PATIENTS)
    assert found.sensitivity.value == pytest.approx(-7 / 49)
    assert found.specificity.value == pytest.approx(126 / 146)
    assert found.auc.low > 0


def test_what_a_centre_cannot_show_is_none():
    centres = by_group(TRUTH, CALLS, PATIENTS, np.where(PATIENTS > 180, "small", "large"))
    small = centres["small"]
    assert small.auc == small.sensitivity == small.ppv == Estimate()
    assert small.specificity.low < small.specificity.value == 1
    json.dumps([asdict(centre) for centre in centres.values()], allow_nan=False)


def test_an_unstable_model_gets_wider_intervals():
    steady, shaky = (performance_of(TRUTH, replace(CALLS, instability=i), PATIENTS) for i in (0, 1))
    assert shaky.auc.low < steady.auc.low
    assert shaky.accuracy.low < steady.accuracy.low


@pytest.mark.parametrize("probability", [np.nan, None, 1.5])
def test_an_unknown_probability_is_never_a_negative_call(probability):
    with pytest.raises(ValueError, match="from 0 to 1"):
        Calls.at([0.2, probability], 0.5)

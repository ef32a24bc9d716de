import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vessel import cut_by_label, trace


def bar():
    labels = np.zeros((20, 120), np.uint8)
    labels[8:13, 10:110] = 1
    return labels


def test_a_firm_label_along_one_edge_takes_the_whole_width():
    labels = bar()
    labels[8, 10:40] = 2
    stretches, kinds, plane = cut_by_label(trace(labels), labels, labels == 2)
    assert kinds.tolist() == [1, 2]
    assert stretches.length == pytest.approx([68, 28], abs=2)
    assert stretches.diameter == pytest.approx([5, 5], abs=0.3)
    assert (plane[8:13, 12:39] == 2).all()


@pytest.mark.parametrize(("firm", "expected"), [(1, [1]), (2, [1, 2])])
def test_a_stub_stays_only_if_it_is_firm(firm, expected):
    labels = bar()
    labels[8:13, 10:14] = 2
    assert cut_by_label(trace(labels), labels, labels == firm)[1].tolist() == expected


@given(st.integers(0, 2**32 - 1))
def test_cutting_keeps_the_totals(seed):
    chance = np.random.default_rng(seed)
    mask = chance.random((8, 8)).repeat(4, 0).repeat(4, 1) < 0.5
    labels = (chance.integers(1, 5, (4, 4)).repeat(8, 0).repeat(8, 1) * mask).astype(np.uint8)
    tracing = trace(mask)
    stretches, kinds, plane = cut_by_label(tracing, labels, labels == 4)
    assert stretches.length.sum() == pytest.approx(tracing.branches.length.sum())
    assert stretches.area.sum() == tracing.branches.area.sum()
    assert np.array_equal(plane > 0, tracing.branch_map > 0)
    assert (plane[labels == 4] == 4).all()
    assert kinds.min(initial=1) > 0

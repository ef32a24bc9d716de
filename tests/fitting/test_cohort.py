from dataclasses import replace

import numpy as np
import pytest

from fitting.cohort import draw_cohort


def test_it_matches_the_published_counts(frames):
    cohort = draw_cohort(frames, size=200_000, seed=0)
    deep, b3 = cohort.depth == 2, cohort.worst == 2
    assert deep.mean() == pytest.approx(0.08, abs=0.002)
    assert b3[deep].mean() == pytest.approx(0.569, abs=0.012)
    assert 1 - b3[~deep].mean() == pytest.approx(0.995, abs=0.001)
    assert 0.002 < deep[cohort.worst == 0].mean() < 0.02
    assert np.mean(cohort.features["ava_major_axis"] > 0) == pytest.approx(46 / 547, abs=0.003)


def test_it_is_seeded(frames):
    first, again, other = (draw_cohort(frames, size=500, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.features["diameter"], again.features["diameter"])
    assert not np.array_equal(first.features["diameter"], other.features["diameter"])


def test_it_names_a_type_that_has_no_frames(frames):
    with pytest.raises(ValueError, match="B3"):
        draw_cohort([frame for frame in frames if frame.worst != "B3"], size=1000, seed=0)


def test_many_frames_of_one_lesion_weigh_as_one(frames, monkeypatch):
    monkeypatch.setattr("fitting.cohort.B3_FOUND", 0)
    frames = [replace(frame, nodular=False) for frame in frames[:6]]
    odd = replace(frames[2], features=frames[2].features | {"tortuosity": 99.0})
    cohort = draw_cohort([*frames, *[odd] * 50], size=50_000, seed=0)
    assert np.mean(cohort.features["tortuosity"][cohort.worst == 2] == 99) == pytest.approx(
        0.5, abs=0.05
    )

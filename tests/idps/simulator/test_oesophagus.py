import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idps.simulator import OUT_OF_DISTRIBUTION_KINDS, Scene, simulate, simulate_impostor

SIZE = (288, 256)


def test_a_seed_decides_the_frame():
    first, again, other = (simulate(seed, size=SIZE).picture for seed in (4, 4, 5))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_the_truth_agrees_with_itself(seed):
    frame = simulate(seed, size=SIZE)
    assert frame.picture.shape == (256, 288, 3)
    assert not frame.picture[~frame.inside].any()
    assert np.array_equal(frame.types > 0, frame.vessel > 0)
    assert not frame.vessel[frame.unassessable | ~frame.inside].any()
    assert not frame.avas[frame.unassessable | (frame.vessel > 0.5)].any()


@pytest.mark.parametrize(("worst", "code"), [("A", 1), ("B1", 2), ("B2", 3), ("B3", 4)])
def test_the_worst_type_is_drawn_where_the_truth_says(worst, code):
    frame = simulate(1, Scene(worst=worst, artefacts=0), size=(576, 512))
    assert frame.types.max() == code
    green = frame.picture[..., 1]
    darkness = cv2.medianBlur(green, 61).astype(float) - green
    assert darkness[(frame.types == code) & (frame.vessel > 0.9)].mean() > 5


def test_an_ava_has_the_size_that_was_asked_for():
    frame = simulate(2, Scene(worst="B2", avas=1, ava_mm=2, artefacts=0), size=SIZE)
    _, radius = cv2.minEnclosingCircle(cv2.findNonZero(frame.avas))
    assert 2 * radius * frame.um_per_px == pytest.approx(2000, rel=0.45)


def test_it_draws_on_a_given_background():
    background = np.full((50, 50, 3), 120, np.uint8)
    background[:, :25, 0] = 200
    image = simulate(3, Scene(artefacts=0), size=SIZE, background=background).picture
    redness = np.log((image[80:170, :, 0] + 1.0) / (image[80:170, :, 1] + 1.0))
    assert np.median(redness[:, 20:120]) > np.median(redness[:, 170:270]) + 0.25


@pytest.mark.parametrize("kind", OUT_OF_DISTRIBUTION_KINDS)
def test_impostors_are_not_squamous(kind):
    frame = simulate_impostor(0, kind, size=SIZE)
    assert not frame.squamous
    assert frame.picture[frame.inside].std() > 5

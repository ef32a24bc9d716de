from dataclasses import replace

import pytest

from idps import Analyzer, InputError
from idps.training.boxes import read_boxed_frames
from idps.training.calibration import calibrate, sight
from idps.training.card import write_card


@pytest.fixture(scope="module")
def sightings(boxed):
    runtime = Analyzer().runtime
    return [sight(frame, runtime) for frame in read_boxed_frames(boxed)[:6]]


def test_flatness_that_tells_nothing_gets_no_weight_and_the_card_lists_the_assumptions(sightings):
    flatness = {s.frame.path.name: -s.looks[0][1].coarse("relief").mean() for s in sightings}
    flattest = max(flatness, key=flatness.get)
    mislabelled = [
        replace(s, frame=replace(s.frame, nodular=s.frame.path.name == flattest)) for s in sightings
    ]
    calibration = calibrate(mislabelled, seed=0)
    weighted = {item.name for item in calibration.depth.specification.inputs if item.weighted}
    assert "b3_share" in weighted
    assert "flatness" not in weighted
    assert calibration.operating_point[0] == pytest.approx(0.85, abs=0.05)
    card = write_card("m", "1", [s.frame for s in sightings], 1, 0, calibration.depth, calibration)
    assert "56.9%" in card
    assert ".png" not in card


def test_the_prior_needs_every_type(sightings):
    with pytest.raises(InputError, match="B3"):
        calibrate(sightings[:2], seed=0)

from dataclasses import replace

import pytest

from idps import Analyzer, InputError
from idps.training.boxes import read_boxed_frames
from idps.training.loop import Schedule
from idps.training.rebuild.calibration import ZOOMS, calibrate, measure_views
from idps.training.rebuild.card import write_card


@pytest.fixture(scope="module")
def frames(boxed):
    return read_boxed_frames(boxed)[:3]


@pytest.fixture(scope="module")
def measured(frames):
    return measure_views(frames, (), Analyzer().runtime, seed=0)


def test_each_frame_gives_several_views_that_differ(measured):
    first = [view for view in measured if view.group == "g0"]
    assert 1 < len({view.features["diameter"] for view in first}) == len(first) <= len(ZOOMS)
    assert {view.worst for view in first} == {"B1"}


def test_flatness_that_tells_nothing_gets_no_weight_and_the_card_lists_the_assumptions(
    frames, measured
):
    flattest = max(measured, key=lambda view: view.features["flatness"])
    calibration = calibrate([replace(view, nodular=view is flattest) for view in measured], seed=0)
    weighted = {item.name for item in calibration.depth.specification.inputs if item.weighted}
    assert "b3_share" in weighted
    assert "flatness" not in weighted
    plan = Schedule(steps=1, rate=0)
    card = write_card("m", "1", frames, 0, plan, calibration.depth, calibration)
    assert "56.9%" in card
    assert ".png" not in card


def test_the_prior_needs_every_type(measured):
    with pytest.raises(InputError, match="B3"):
        calibrate([view for view in measured if view.worst != "B3"], seed=0)

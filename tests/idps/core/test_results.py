from dataclasses import replace

import numpy as np
import pytest

from idps import FrameResult, Label, Status
from idps.core import PALETTE
from tests.golden.results import FOLDER


@pytest.fixture(scope="module")
def lesion(measuring_analyzer):
    return measuring_analyzer.analyze_lesion([FOLDER / "simulated-B2.jpg", b"cut"], lesion="<b>7")


def test_plain_values_state_their_format(lesion):
    values = lesion.to_dict()
    assert [each["format"] for each in (values, *values["frames"])] == [1, 1, 1]


def test_the_overlay_draws_the_vessels_with_or_without_the_image(lesion):
    frame = lesion.frames[0]
    over_image, alone = frame.overlay(), replace(frame, load_image=None).overlay()
    assert over_image.shape == alone.shape and over_image.dtype == np.uint8
    assert not np.array_equal(over_image, alone)
    labels = frame.evidence.labels_at(*alone.shape[1::-1])
    for overlay in (over_image, alone):
        colour = np.median(overlay[labels == Label.B2], axis=0)
        assert colour == pytest.approx(PALETTE[Label.B2], abs=30)


def test_the_graph_agrees_with_the_vessel_table(lesion):
    frame = lesion.frames[0]
    lengths = np.zeros(len(frame.evidence.vessels["x"]))
    for *_, branch in frame.vessel_graph().edges(data=True):
        lengths[branch["vessel"]] += branch["length_px"]
    assert lengths == pytest.approx(frame.evidence.vessels["length_px"], abs=0.01)


def test_a_frame_that_was_not_measured_has_neither():
    frame = FrameResult(status=Status.FAILED)
    assert frame.overlay() is None and frame.vessel_graph() is None
    assert "not scored" in frame._repr_html_()


def test_a_notebook_shows_the_result_and_no_path(lesion):
    html = lesion._repr_html_()
    assert "&lt;b&gt;7" in html and "1 failed" in html and "B2 vessels (share)" in html
    assert html.count("<img") == lesion.frames[0]._repr_html_().count("<img") == 1
    assert "simulated-B2" not in html + lesion.frames[0]._repr_html_()


def test_a_notebook_never_shows_a_missing_prediction_as_negative(lesion):
    html = replace(lesion, call=None, probability=None, reason="why")._repr_html_()
    assert "not a negative result: why" in html and "EP-SM1" not in html


def test_a_notebook_shows_no_image_of_a_whole_examination(measuring_analyzer, lesion):
    assert "<img" not in measuring_analyzer.analyze_lesion(lesion.frames[:1] * 301)._repr_html_()

import pickle

import cv2
import pytest

import idps
from idps import Analyzer, Status
from idps.corrections import Action, Correction, Edit, Shape
from idps.simulator import Scene, simulate
from tests.fake_classifier import classifying_as

PICTURE = simulate(3, Scene(worst="B1", artefacts=0), size=(768, 680)).picture


@pytest.mark.parametrize(
    ("kind", "code", "is_missing_evidence", "is_me_nbi"),
    [
        ("white_light", "not_narrow_band", False, False),
        ("other", "no_ipcls", False, False),
        ("spoilt", "obscured", True, True),
        ("swapped", "swapped", True, True),
    ],
)
def test_a_rejected_frame_is_not_segmented(kind, code, is_missing_evidence, is_me_nbi):
    analyzer = Analyzer(classifying_as(kind))
    analyzer.runtime = None
    frame = analyzer.analyze_frame(PICTURE)
    assert (frame.status, frame.reason_code, frame.evidence) == (Status.UNASSESSABLE, code, None)
    assert (frame.is_missing_evidence, frame.is_me_nbi) == (is_missing_evidence, is_me_nbi)
    assert frame.to_dict()["reason_code"] == code and frame.digest
    assert ("BGR" in frame.reason) == (kind == "swapped")


@pytest.mark.parametrize(
    ("picture", "code"),
    [
        (PICTURE[200:400, 200:400], "too_small"),
        (cv2.convertScaleAbs(PICTURE, alpha=3.0), "glare"),
    ],
)
def test_size_and_exposure_count_only_against_a_magnified_view(picture, code):
    for kind, expected in {"spoilt": code, "white_light": "not_narrow_band"}.items():
        assert Analyzer(classifying_as(kind)).analyze_frame(picture).reason_code == expected


def test_a_usable_frame_is_scored_by_a_copy_of_the_analyzer_too():
    analyzer = Analyzer(classifying_as("usable"))
    frame = analyzer.analyze_frame(PICTURE)
    assert (frame.status, frame.reason_code, frame.is_me_nbi) == (Status.SCORED, None, True)
    assert pickle.loads(pickle.dumps(analyzer)).analyze_frame(PICTURE).features == frame.features


@pytest.mark.parametrize("size", [576, 768])
def test_the_view_has_the_size_that_the_model_states(size):
    analyzer = Analyzer(classifying_as("usable", view_size=size), any_frame=True)
    assert max(analyzer.analyze_frame(PICTURE).evidence.labels.shape) == size


def test_any_frame_measures_a_rejected_frame_but_gives_no_depth():
    frame = Analyzer(classifying_as("other"), any_frame=True).analyze_frame(PICTURE)
    assert (frame.reason_code, frame.p_deep) == ("no_ipcls", None)
    assert frame.features["vessel_density"] > 0


def test_a_waived_kind_is_scored():
    analyzer = Analyzer(classifying_as("white_light", waived=("NOT_NARROW_BAND",)))
    assert analyzer.analyze_frame(PICTURE).status == Status.SCORED


def test_a_reviewer_overrules_the_classifier():
    analyzer = Analyzer(classifying_as("white_light"))
    frame, stroke = analyzer.analyze_frame(PICTURE), Shape((((200, 200), (500, 400)),), 8)
    painted, erased = (
        Correction(edits=(edit,))
        for edit in (Edit(Action.PAINT, stroke, "B3"), Edit(Action.ERASE, stroke))
    )
    assert analyzer.correct_frame(frame, Correction(taken_in=True)).status == Status.SCORED
    assert analyzer.correct_frame(frame, painted).jes_type == "B3"
    assert analyzer.correct_frame(frame, erased).reason_code == "not_narrow_band"


def test_the_code_is_stored_and_is_in_both_tables(put_frame, tmp_path, table):
    analyzer = Analyzer(classifying_as("swapped"))
    idps.score(put_frame("in/1.jpg"), tmp_path / "out", analyzer=analyzer)
    (lesion,) = idps.load_run(tmp_path / "out").lesions
    assert (lesion.reason_code, lesion.frames[0].reason_code) == ("swapped", "swapped")
    for name in ("frames.csv", "lesions.csv"):
        assert table(name, "reason_code") == ["swapped"]

import numpy as np
import pytest

import idps
from idps.corrections import Action, Change, Edit, History, Shape, Step
from idps.training.labels import Mark, read_labels
from idps.training.labels.truth import TYPED, is_any_of


def square(action, left, top, side=80, jes_type=None):
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * side + (left, top)
    return Edit(action, Shape([corners]), jes_type)


@pytest.fixture
def review(put_frame, tmp_path):
    """Corrects the first of two frames, and gives its labels and the model's own mask."""
    put_frame("in/p1/lesion/1.jpg", 0)
    put_frame("in/p2/lesion/1.jpg", 1)
    run = idps.score(tmp_path / "in", tmp_path / "out", reports=False, anonymize=True, workers=1)
    result = next(frame for frame in run.frames if "p1" in frame.path.split("in")[-1])

    def review(*edits, **switches):
        change = Change(result.key, add=edits, switches=switches)
        History.load(tmp_path / "out").add(Step("", (change,)))
        (frame,) = read_labels(tmp_path / "out").frames
        rgb, key = frame.image()
        assert key == result.key
        return frame.truth(rgb), result.evidence.mask()

    return review


def test_only_what_was_said_is_a_label(review):
    truth, model = review(
        square(Action.ERASE, 100, 100),
        square(Action.RETYPE, 200, 100, jes_type="B2"),
        square(Action.ARTEFACT, 300, 100),
        square(Action.ADD_AVA, 400, 100),
        square(Action.REMOVE_AVA, 500, 100),
        Edit(Action.PAINT, Shape([[(100, 250), (300, 250)]], 5), "B3"),
    )
    erased, retyped, artefact, ava, no_ava = (
        set(truth.marks[104:176, left + 4 : left + 76].flat) for left in range(100, 600, 100)
    )
    assert (erased, artefact, no_ava) == ({Mark.BACKGROUND}, {Mark.ARTEFACT}, {Mark.NO_AVA})
    assert retyped == {Mark.B2, Mark.UNLABELLED}
    assert Mark.AVA in ava
    assert (truth.marks[250, 105:295] == Mark.B3).all()
    assert is_any_of(model[270:], TYPED).any()
    assert (truth.marks[270:] == Mark.UNLABELLED).all()


def test_a_confirmed_frame_is_labelled_within_its_outline(review):
    truth, model = review(square(Action.OUTLINE, 100, 100, 300), checked=True, flatness=0.0)
    inner = np.s_[110:390, 110:390]
    assert np.mean(truth.marks[inner] == model[inner]) > 0.99
    assert (truth.marks[410:] == Mark.UNLABELLED).all()
    assert truth.flatness == 0


@pytest.mark.parametrize(
    ("edit", "switches"),
    [(Action.OUTLINE, {"um_per_px": 5.0}), (Action.ERASE, {"left_out": True, "checked": True})],
)
def test_an_outline_a_scale_or_a_frame_left_out_teaches_nothing(review, edit, switches):
    with pytest.raises(idps.InputError, match="nothing to learn"):
        review(square(edit, 100, 100), **switches)


def test_what_was_confirmed_under_another_network_is_no_label(review, tmp_path):
    truth, _ = review(square(Action.ERASE, 100, 100), checked=True, checked_with="0" * 24)
    assert set(truth.marks.flat) == {Mark.BACKGROUND, Mark.UNLABELLED}
    assert read_labels(tmp_path / "out").outdated == 1

"""Corrections through a whole run."""

import shutil

import numpy as np
import pytest
from PIL import Image

import idps
from idps.batch import refresh
from idps.corrections import Action, Change, Edit, History, Shape, Step

EVERYWHERE = Shape([[(0, 0), (640, 0), (640, 560), (0, 560)]])
ALL_B3 = (Edit(Action.RETYPE, EVERYWHERE, "B3"),)


@pytest.fixture
def say(out):
    return lambda *changes: History.load(out).add(Step("", changes))


def test_every_output_follows_an_edit_and_its_undoing(score, put_frame, say, table, out, tmp_path):
    put_frame("in/a/1.jpg", 0)
    (frame,) = score("in", save_masks=True, reports=True).frames
    files = [path for path in out.rglob("*.*") if "idps-store" not in path.parts]
    before = [path.read_bytes() for path in files]
    history = say(Change(frame.key, add=ALL_B3, switches={"um_per_px": 5.0}))
    unwritten = idps.load_run(out).lesions[0]
    assert refresh(out).lesions[0].to_dict() == unwritten.to_dict()
    (row,) = table("lesions.csv")
    assert (row["depth"], row["call_uncorrected"]) == ("SM2-3", "EP-SM1") and row["corrected"]
    assert float(row["probability_uncorrected"]) == frame.p_deep
    assert set(table("vessels.csv", "jes_type")) == {"B3"} and table("vessels.csv")[0]["length_um"]
    assert idps.Label.B1 not in np.asarray(Image.open(out / "masks/a_1.png"))
    assert "vessels set to B3" in (out / row["report"]).read_text("utf-8")

    shutil.move(tmp_path / "in", tmp_path / "away")
    assert idps.load_run(out).lesions[0].depth == "SM2-3"
    shutil.move(tmp_path / "away", tmp_path / "in")
    history.undo()
    refresh(out)
    assert [path.read_bytes() for path in files] == before


def test_corrections_outlast_a_new_name_and_other_settings(score, put_frame, say, tmp_path):
    put_frame("in/a/1.jpg", 0)
    say(Change(score("in").frames[0].key, add=ALL_B3))
    (tmp_path / "in/a").rename(tmp_path / "in/b")
    (lesion,) = score("in", analyzer=idps.Analyzer(zoom=1.1)).lesions
    assert (lesion.lesion, lesion.jes_type, lesion.uncorrected.jes_type) == ("b", "B3", "B1")


def test_an_edit_that_cannot_be_applied_is_not_ignored(score, put_frame, say, out):
    path = put_frame("in/1.jpg", 0)
    say(Change(score("in").frames[0].key, add=ALL_B3))
    path.unlink()
    (lesion,) = idps.load_run(out).lesions
    assert lesion.depth is None and "corrections" in lesion.frames[0].reason


def test_grouping_is_followed(score, put_frame, say):
    for number in range(3):
        put_frame(f"in/{number}.jpg", number)
    _, second, third = score("in").frames
    say(Change(second.key, switches={"left_out": True}), Change(third.key, lesion="upper"))
    rest, upper = score("in").lesions
    assert (rest.lesion, rest.jes_type, rest.depth) == ("in", "B1", "EP-SM1")
    assert rest.uncorrected.jes_type != "B1"
    assert (upper.lesion, upper.depth, upper.uncorrected) == ("upper", "SM2-3", None)

import json

import pytest

import idps
from idps.corrections import Corrections
from idps.validation.study_lesions import run_lesions
from tests.examinations import score_folders


def everything(client):
    """Each lesion's view in each screen."""
    rows = client.show()["run"]["lesions"]
    return [client.show(row["opens"], screen) for row in rows for screen in ("sheet", "findings")]


def open_with(client, count):
    (row,) = (row for row in client.show()["run"]["lesions"] if row["count"] == count)
    return [frame["id"] for frame in client.show(row["opens"])["lesion"]["frames"]]


def test_what_is_served_depends_on_no_result_and_no_other_correction(tmp_path, reviewing):
    out = score_folders(tmp_path, **{"SM2 Wang": "DwwwDx", "LPM Li": "sab", "MM Sato": "sD"}).out

    def served():
        with reviewing(out, blind=True) as client:
            frame = client.view["frame"]["id"]
            for route in ("uncorrected", "similar"):
                assert client.request(f"api/{route}?frame={frame}")[0] == 404
            assert client.attempt("set", values={"taken_in": True})[0] == 422
            assert client.attempt("undo")[1]["notice"] == "There is nothing to undo."
            views = everything(client)
        for view in views:
            del view["status"]["revision"], view["status"]["behind"]
        return json.dumps(views)

    before = served()
    for word in ("SM2", "Wang", "png", "B3", "scored", "unassessable", "failed", "probab", "deep"):
        assert word not in before
    with reviewing(out) as client:
        client.open("MM Sato", 2)
        client.change("set", values={"left_out": True})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("idps.review.session.ReviewSession._predict", None)
        assert served() == before


def test_a_study_follows_the_blind_choice_and_no_other(tmp_path, reviewing):
    out = score_folders(tmp_path, one="sDD", two="sDsD", three="s", four="DD", five="DDDDs").out
    with reviewing(out, blind=True) as client:
        client.change("set", frames=open_with(client, 3)[1:], values={"left_out": True})
        frames = open_with(client, 1)
        client.change("set", frames=frames, values={"left_out": True})
        assert client.change("set", frames=frames, values={"checked": True})["lesion"]["done"]
    assert not any(each.checked for each in Corrections.load(out).frames.values())
    with reviewing(out) as client:
        assert client.change("undo")["notice"] == "There is nothing to undo."
        client.open("one", 2)
        client.change("set", values={"left_out": False})
        deep = [*open_with(client, 4)[1::2], *open_with(client, 5)[:4]]
        client.change("set", frames=deep, values={"left_out": True})
    (labels := tmp_path / "labels.csv").write_text(
        "lesion,depth\none,EP\ntwo,EP\nthree,EP\nfour,SM2\nfive,EP"
    )
    metrics = idps.evaluate(out, labels, tmp_path / "study").metrics
    assert [metrics[key] for key in ("tp", "tn", "fp")] == [1, 1, 2]
    assert metrics["flow"]["left_out"][0]["reason"] == "every frame was left out in blind review"
    assert [metrics["with_corrections"][key] for key in ("tp", "tn", "fp")] == [1, 2, 1]
    assert metrics["flow"]["review"] == {
        "blind_frames": 2,
        "blind_lesions": 1,
        "regrouped_blind": 0,
        "regrouped": 0,
        "corrected": 3,
    }
    lesions = {lesion.id: lesion for lesion in run_lesions(idps.load_run(out))}
    assert (lesions["one"].left_out_blind, lesions["one"].jes_type) == (2, "B1")


@pytest.mark.parametrize(("keeper", "found"), [(0, (1, 0)), (1, (0, 1)), (None, None), ("", None)])
def test_the_pathology_goes_with_the_part_that_was_named(tmp_path, reviewing, keeper, found):
    """With "", nobody was asked, as in corrections of format 1."""
    out = score_folders(tmp_path, Wang_1001="ssDD", Li_1002="s").out
    with reviewing(out, blind=True) as client:
        deep = open_with(client, 4)[2:]
        if keeper == "":
            client.change("move", frames=deep, name="new")
        else:
            client.change("split", frames=deep, keeper=keeper)
    (labels := tmp_path / "labels.csv").write_text("patient,depth\n1001,SM2\n1002,EP")
    study = idps.evaluate(out, labels, tmp_path / "study", folder_pattern="{name}_{patient}")
    assert (study.metrics["tp"], study.metrics["fn"]) == (found or (0, 0))
    assert {each.regrouped for each in run_lesions(idps.load_run(out))} == {"blind", None}

"""The server, asked as the page asks it."""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import idps
from fitting import OutcomeModel
from idps.core.bundle import DEPTH, Bundle
from idps.corrections import Corrections, History
from idps.reports.numbers import clock
from idps.review import serve
from tests.clips import examination, write_clip, write_dicom


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def lesion_of(out, id_):
    return next(lesion for lesion in idps.load_run(out).lesions if lesion.lesion == id_)


@pytest.fixture
def one_frame(tmp_path, picture):
    (folder := tmp_path / "in/case").mkdir(parents=True)
    Image.fromarray(picture(0)).save(folder / "a.png", compress_level=1)
    return idps.score(tmp_path / "in", tmp_path / "own", workers=1).out


def test_the_page_the_tables_the_mask_and_the_report_agree_on_an_edit(one_frame, reviewing):
    idps.score(one_frame.parent / "in", one_frame, save_masks=True, workers=1)
    with reviewing(one_frame) as client:
        before, after = client.view["lesion"], client.paint()["lesion"]
    assert (before["style"], before["before"]) == ("shallow", None)
    assert after["before"]["probability"] == before["probability"]
    assert "B3" in after["reasons"][0]["text"]
    (row,), (frame,) = rows(one_frame / "lesions.csv"), rows(one_frame / "frames.csv")
    assert (row["depth"], row["jes_type"]) == ("SM2-3", "B3")
    assert float(row["p_deep"]) == pytest.approx(after["probability"], abs=1e-3)
    assert lesion_of(one_frame, "case").probability == after["probability"]
    assert np.array(Image.open(one_frame / frame["mask"]))[260, 300] == idps.Label.B3
    assert sum(vessel["jes_type"] == "B3" for vessel in rows(one_frame / "vessels.csv")) == 1
    assert "B3 vessel painted" in next(one_frame.glob("reports/*.html")).read_text("utf-8")


def test_the_worklist_starts_with_no_call_and_then_the_nearest_to_the_threshold(out, reviewing):
    with reviewing(out) as client:
        for number in (4, 3, 2):
            client.open("exam", number)
            client.change("move", name=f"part {number}")
        order = [row["id"] for row in client.show()["run"]["lesions"]]
    lesions = [lesion_of(out, id_) for id_ in order[1:]]
    odds = np.log([[p / (1 - p) for p in (x.probability, x.model.threshold)] for x in lesions])
    assert order[0] == "part 4"
    assert (np.diff(abs(odds[:, 0] - odds[:, 1])) >= 0).all()


def test_a_picked_vessel_is_the_same_one_at_another_zoom_in_a_renamed_folder(one_frame, reviewing):
    with reviewing(one_frame) as client:
        vessels = client.view["frame"]["scene"]["vessels"]
        vessel = max(vessels, key=lambda each: each["box"][2] - each["box"][0])
        after = client.change("pick", action="retype", type="B3", vessel=vessel["at"])
    changed = [each for each in after["frame"]["scene"]["vessels"] if each not in vessels]
    assert changed == [vessel | {"type": "B3"}]
    inputs = one_frame.parent / "in"
    (inputs / "case").rename(inputs / "renamed")
    (lesion,) = idps.score(inputs, one_frame, analyzer=idps.Analyzer(zoom=1.2), workers=1).lesions
    y, x = np.nonzero(lesion.frames[0].evidence.mask() == idps.Label.B3)
    assert (lesion.lesion, lesion.jes_type) == ("renamed", "B3")
    assert [x.min(), y.min(), x.max(), y.max()] == pytest.approx(vessel["box"], abs=12)


def test_a_second_server_is_told_and_overwrites_nothing(out, reviewing):
    with reviewing(out) as first, reviewing(out) as second:
        key = first.paint()["frame"]["id"]
        status, answer = second.attempt("set", values={"left_out": True})
        assert (status, "another window" in answer["error"]) == (409, True)
        assert second.show(key)["lesion"] == first.view["lesion"]
        second.change("set", values={"flatness": 0})
    assert Corrections.load(out).frames[key].describe() == (
        "B3 vessel painted",
        "surface set to nodular",
    )


def test_tabs_edit_different_lesions_and_each_undoes_its_own_steps(out, reviewing):
    def edited():
        return set(Corrections.load(out).frames)

    with reviewing(out) as first:
        second = reviewing.at(first.address.geturl())
        mine, theirs = first.open("mild")["frame"]["id"], second.open("exam")["frame"]["id"]
        first.paint()
        second.paint()
        first.change("undo")
        assert edited() == {theirs}
        assert first.change("undo")["notice"] == "There is nothing to undo."
        second.change("set", values={"flatness": 0})
        first.change("redo")
        assert edited() == {mine, theirs}
        second.open("mild")
        second.change("set", values={"flatness": 0})
        assert "Another window" in first.attempt("undo")[1]["error"]
    with reviewing(out) as later:
        for _ in range(4):
            later.change("undo")
    assert not edited()


def test_a_change_that_is_made_already_is_no_step(out, reviewing):
    with reviewing(out) as client:
        vessel = client.open("mild")["frame"]["scene"]["vessels"][0]["at"]
        for _ in range(2):
            client.change("pick", action="artefact", vessel=vessel)
            client.change("set", values={"flatness": 0})
    assert History.load(out).done == 2


def test_a_frame_that_was_only_seen_is_not_confirmed_once_it_is_taken_in(out, reviewing):
    with reviewing(out) as client:
        client.open("exam", 4)
        assert client.change("move", name="unusable")["lesion"]["done"] is False
        assert client.change("set", values={"checked": True})["lesion"]["done"]
        assert not client.change("set", values={"taken_in": True})["lesion"]["done"]


def test_a_rescoring_during_a_review_is_noticed(one_frame, reviewing):
    with reviewing(one_frame) as client:
        client.paint()
        analyzer = idps.Analyzer(zoom=1.2)
        run = idps.score(one_frame.parent / "in", one_frame, analyzer=analyzer, workers=1)
        assert client.attempt("set", values={"flatness": 0})[0] == 409
        shown = [vessel["at"][0] for vessel in client.show()["frame"]["scene"]["vessels"]]
    assert shown == pytest.approx(run.frames[0].evidence.vessels["x"], abs=0.01)


def test_unmatched_corrections_are_counted_and_kept(out, one_frame, reviewing):
    with reviewing(out) as client:
        key = client.open("exam", 2)["frame"]["id"]
        client.paint()
    shutil.copytree(out / "corrections", one_frame / "corrections")
    with reviewing(one_frame) as client:
        assert "1 corrected frame." in client.paint()["status"]["unmatched"]
    assert key in Corrections.load(one_frame).frames


def test_a_missing_picture_is_explained_and_can_still_be_left_out(one_frame, reviewing):
    (one_frame.parent / "in/case/a.png").unlink()
    with reviewing(one_frame) as client:
        frame = client.view["frame"]
        assert (frame["editable"], "Put the file back" in frame["notice"]) == (False, True)
        assert frame["scene"]["vessels"]
        assert client.request(f"thumbnail/{frame['id']}")[0] == 200
        status, answer = client.attempt("set", values={"flatness": 0})
        assert (status, "image is needed" in answer["error"]) == (422, True)
        assert not Corrections.load(one_frame)
        assert not client.change("set", values={"left_out": True})["lesion"]["called"]


def test_an_artefact_over_most_of_a_frame_is_no_evidence_of_shallowness(out, reviewing):
    with reviewing(out) as client:
        assert client.open("mild")["lesion"]["style"] == "shallow"
        most = [[0, 0], [640, 0], [640, 450], [0, 450]]
        lesion = client.change("draw", edit={"action": "artefact", "paths": [most]})["lesion"]
    assert (lesion["called"], "Too little" in lesion["reason"]) == (False, True)


def test_an_edit_withdraws_a_confirmation(out, reviewing):
    with reviewing(out) as client:
        client.open("mild")
        assert client.change("set", values={"checked": True})["lesion"]["done"]
        assert not client.paint()["lesion"]["done"]


def test_patients_and_studies_are_never_merged(tmp_path, picture, reviewing):
    (folder := tmp_path / "in").mkdir()
    for number, (patient, study) in enumerate([("1", "1.1"), ("2", "1.2"), ("1", "1.3")]):
        tags = {"PatientID": patient, "StudyInstanceUID": study}
        write_dicom(folder / f"{number}.dcm", [picture(number)], **tags)
    run = idps.score(folder, tmp_path / "out", reports=False, workers=1)
    first, other, later = run.lesions
    with reviewing(run.out) as client:
        client.open(first.lesion)
        assert "different patients" in client.attempt("move", lesion=other.lesion)[1]["error"]
        assert "different studies" in client.attempt("move", lesion=later.lesion)[1]["error"]
        both = [first.frames[0].key, other.frames[0].key]
        assert client.attempt("move", frames=both, name="both")[0] == 422
    assert not Corrections.load(run.out)


def test_a_long_video_shows_times_and_gets_a_call_once_grouped(
    tmp_path, picture, reviewing, monkeypatch
):
    monkeypatch.setattr("idps.analysis.lesion.MAX_VIDEO_S", 1)
    frames = examination([picture(0), picture(2)], live_frames=6)
    clip = write_clip(tmp_path / "exam.mp4", frames, options={"preset": "ultrafast", "crf": "12"})
    run = idps.score(clip, tmp_path / "out", reports=False, workers=1)
    times = [clock(frame.time_s, 1) for frame in run.frames]
    with reviewing(run.out) as client:
        (group,) = client.show(screen="sheet")["groups"]
        assert (group["called"], group["too_long"]) == (False, True)
        assert [frame["time"] for frame in group["frames"]] == times
        assert client.request(f"picture/{group['frames'][1]['id']}")[1][:2] == b"\xff\xd8"
        ids = [frame["id"] for frame in group["frames"]]
        assert client.change("move", frames=ids, lesion=group["id"])["lesion"]["called"]


def test_bad_commands_are_refused_and_save_nothing(out, reviewing):
    triangle = [[[0, 0], [9, 0], [0, 9]]]
    with reviewing(out) as client:
        client.open("mild")
        for do, command in [
            ("dance", {}),
            ("draw", {"edit": {"action": "paint", "paths": triangle}}),
            ("draw", {"edit": {"action": "erase", "paths": [[[float("nan"), 0]]], "radius": 2}}),
            ("draw", {"edit": {"action": "erase", "paths": triangle}, "frame": "../run.json"}),
            ("pick", {"action": "erase", "vessel": [-5, 1e9]}),
            ("set", {"values": {"um_per_px": 4000}}),
            ("set", {"values": {"flatness": 2}}),
            ("set", {"values": {"edits": []}}),
            ("set", {"values": {"left_out": "yes"}}),
            ("move", {"name": " "}),
            ("move", {"name": "EXAM"}),
            ("move", {"lesion": "nowhere"}),
        ]:
            assert client.attempt(do, **command)[0] == 422, (do, command)
        assert client.request("api/change", "{")[0] == 422
    assert not (out / "corrections").exists()


def test_only_the_page_and_the_runs_frames_are_served(out, reviewing, scored):
    with reviewing(out) as client:
        for path in ("run.json", "../run.json", "picture/../run.json", "%2e%2e/routes.py"):
            assert client.request(path)[0] == 404
        assert client.request(f"picture/{scored.frames[0].path}")[0] == 404
        client.address = client.address._replace(path="/")
        assert client.request("api/status")[0] == 403


def test_another_outcome_never_speaks_of_depth(one_frame, reviewing):
    shipped = Bundle.load()
    stored = json.loads(shipped.files[DEPTH])
    specification = stored.get("specification", stored)
    specification["outcome"] |= {"name": "recurred", "negative": "no", "positive": "yes"}
    specification["fitted_on"] = "Fitted on a test."
    assert OutcomeModel.from_json(json.dumps(stored)).specification.outcome.name
    bundle = replace(shipped, files={**shipped.files, DEPTH: json.dumps(stored).encode()})
    idps.score(one_frame.parent / "in", one_frame, analyzer=idps.Analyzer(bundle), workers=1)
    with reviewing(one_frame) as client:
        said = [client.view, client.paint()]
    text = json.dumps([[view["lesion"], view["run"]] for view in said]).replace('"style": "', "§")
    assert "yes" in said[1]["lesion"]["headline"]
    assert not any(
        word in text for word in (" deep", "Deep", " shallow", "depth", "SM2", "nvasion")
    )


def test_a_gastric_run_is_refused(out, monkeypatch):
    run = idps.load_run(out)
    vars(run)["model"] = replace(run.model, kind="gastric")
    monkeypatch.setattr("idps.review.server.load_run", lambda _: run)
    with pytest.raises(idps.UsageError, match="no vessels"), serve(out):
        pass


def test_an_anonymized_run_shows_codes_and_no_file_names(one_frame, reviewing):
    run = idps.score(one_frame.parent / "in", one_frame, anonymize=True, workers=1)
    with reviewing(one_frame) as client:
        text = json.dumps(client.show(screen="sheet"))
    assert run.lesions[0].lesion in text
    assert "a.png" not in text
    assert "case" not in text


def test_damaged_corrections_and_a_folder_without_a_run_are_clear_errors(out, tmp_path):
    (out / "corrections").mkdir()
    (out / "corrections/corrections.json").write_text("{")
    with pytest.raises(idps.OutputError, match="damaged"), serve(out):
        pass
    with pytest.raises(idps.UsageError, match="idps score"), serve(tmp_path):
        pass


def test_a_drawing_that_would_have_no_effect_or_drop_the_frame_is_refused(out, reviewing):
    def square(action, at, side, **more):
        path = [[at, at], [at + side, at], [at + side, at + side], [at, at + side]]
        return {"action": action, "paths": [path], **more}

    with reviewing(out) as client:
        client.open("mild")
        client.change("draw", edit=square("erase", 300, 60))
        client.change("draw", edit=square("outline", 200, 200))
        for edit, words in [
            (square("outline", 300, 20), "too small"),
            (square("outline", 900, 400), "outside the image"),
            (square("paint", 120, 20, type="B3", radius=5), "outside the lesion"),
            (square("retype", 310, 40, type="B3"), "Paint it"),
            (square("erase", 310, 40), "no vessel to erase"),
        ]:
            assert words in client.attempt("draw", edit=edit)[1]["error"]
        client.change("draw", edit=square("outline", 120, 20), adds=True)


def test_a_confirmation_is_of_the_vessels_that_were_shown(one_frame, reviewing):
    with reviewing(one_frame) as client:
        client.change("set", values={"checked": True})
        for settings, stands in [({"um_per_px": 5}, True), ({"zoom": 1.2}, False)]:
            analyzer = idps.Analyzer(**settings)
            idps.score(one_frame.parent / "in", one_frame, analyzer=analyzer, reports=False)
            view = client.show()
            assert view["lesion"]["done"] == view["frame"]["switches"]["checked"] == stands
        assert client.change("set", values={"checked": True})["lesion"]["done"]
        client.change("set", values={"checked": False})
    assert not Corrections.load(one_frame)

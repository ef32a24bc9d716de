"""No regrouping may make a lesion read as shallow behind the user's back."""

import pytest
from PIL import Image

import idps
from idps.corrections import Corrections
from idps.reports.correction_notes import correction_note, corrections_made
from tests.clips import examination, write_clip
from tests.examinations import score_folders


@pytest.fixture
def score(tmp_path, picture):
    """Saves the numbered pictures under these names, and scores all that the folder holds."""

    def again(files=()):
        for name, number in dict(files).items():
            (path := tmp_path / f"in/{name}.png").parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture(number)).save(path, compress_level=1)
        return idps.score(tmp_path / "in", tmp_path / "out", reports=False, workers=1)

    return again


def test_a_merged_lesion_follows_its_renamed_folder_and_not_the_name(score, tmp_path, reviewing):
    with reviewing(score({"mild/a": 0, "deep/a": 2}).out) as client:
        client.open("deep")
        client.change("move", lesion="mild")
        (tmp_path / "in/mild").rename(tmp_path / "in/renamed")
        run = score({"mild/another patient": 3})
        shown = {row["id"]: (row["count"], row["style"]) for row in client.show()["run"]["lesions"]}
        assert shown == {"renamed": (2, "deep"), "mild": (1, "shallow")}
    assert {each.lesion: each.depth for each in run.lesions} == {
        "renamed": "SM2-3",
        "mild": "EP-SM1",
    }


def test_a_lesion_out_of_sight_keeps_its_copy_of_a_frame(score, reviewing):
    with reviewing(score({"exam/1": 3, "exam/2": 2, "best/1": 0, "best/2": 2}).out) as client:
        client.open("exam", 2)
        assert "best holds a copy" in client.attempt("move", name="new")[1]["error"]
        assert "best holds a copy" in client.attempt("set", values={"left_out": True})[1]["error"]
        assert client.change("move", lesion="best")["lesion"]["id"] == "best"


def test_the_findings_of_a_copy_are_listed_once(score, reviewing):
    with reviewing(score({"exam/1": 2, "exam/2": 2}).out) as client:
        kinds = client.show(screen="findings")["findings"]
    assert {item["number"] for kind in kinds for item in kind["items"]} == {1}


def test_both_lesions_of_a_split_say_that_they_were_regrouped(out, reviewing):
    with reviewing(out) as client:
        client.open("exam", 3)
        rows = client.change("move", name="new")["run"]["lesions"]
    assert {row["id"] for row in rows if row["regrouped"] and row["corrected"]} == {"exam", "new"}


def test_frames_that_are_merged_back_are_no_longer_corrected(out, reviewing):
    with reviewing(out) as client:
        before = client.open("exam", 3)["lesion"]
        client.change("move", name="new")
        assert client.change("move", lesion="exam")["lesion"] == before
    assert not Corrections.load(out)


def test_a_new_folder_with_the_id_of_a_lesion_made_in_review_stays_apart(score, reviewing):
    with reviewing(score({"exam/1": 3, "exam/2": 2}).out) as client:
        client.open("exam", 2)
        client.change("move", name="new")
        score({"new/1": 0})
        shown = {row["id"]: row["style"] for row in client.show()["run"]["lesions"]}
    assert shown == {"exam": "shallow", "new": "shallow", "new (made in review)": "deep"}


def test_the_id_offered_for_part_of_a_video_holds_no_file_name(tmp_path, picture, reviewing):
    clip = write_clip(tmp_path / "Jane Doe.mp4", examination([picture(0)], live_frames=3))
    with reviewing(idps.score(clip, tmp_path / "out", reports=False, workers=1).out) as client:
        assert "Doe" not in client.show(screen="sheet")["groups"][0]["next_name"]


def test_a_file_that_fails_may_be_of_any_lesion_made_from_its_folder(score, tmp_path, reviewing):
    with reviewing(score({"exam/1": 3, "exam/2": 0, "exam/3": 2}).out) as client:
        frames = client.view["lesion"]["frames"]
        client.change("move", frames=[frame["id"] for frame in frames[1:]], name="new")
        deep = tmp_path / "in/exam/3.png"
        deep.write_bytes(deep.read_bytes()[:5000])
        assert [each.call for each in score().lesions] == [None, None]
        client.open("exam", 2)
        client.change("set", values={"left_out": True})
        assert client.open("new")["lesion"]["style"] == "shallow"


def test_tables_and_reports_say_that_frames_were_regrouped(out, reviewing):
    with reviewing(out) as client:
        client.open("exam", 3)
        client.change("move", name="new")
    assert {each.lesion: corrections_made(each) for each in idps.load_run(out).lesions} == {
        "exam": ["Frames 1–3: split from other frames of its source"],
        "new": ["Frame 1: put into this lesion"],
        "mild": [],
    }
    assert "1 of 1 frames" in (out / "lesions.csv").read_text("utf-8")


def test_a_report_keeps_the_prediction_from_before_a_split(tmp_path, reviewing):
    with reviewing(out := score_folders(tmp_path, exam="ssDD").out) as client:
        client.change("split", frames=[each["id"] for each in client.view["lesion"]["frames"][:2]])
    rest, _ = idps.load_run(out).lesions
    assert (rest.lesion, rest.depth, rest.uncorrected) == ("exam", "EP-SM1", None)
    assert "changed the call. Before, the model said: Deep" in correction_note(rest)


def test_one_vessel_typed_b3_is_not_pooled_away_among_many_frames(score, reviewing):
    with reviewing(score({f"case/{n}": 3 * n for n in range(4)}).out) as client:
        assert client.view["lesion"]["style"] == "shallow"
        edit = {"action": "paint", "type": "B3", "radius": 4, "paths": [[[300, 260], [370, 260]]]}
        view = client.change("draw", edit=edit)
    (pooled,) = (row["now"] for row in view["lesion"]["features"] if row["name"] == "b3_share")
    assert pooled == view["frame"]["features"]["b3_share"]["now"] != "0%"

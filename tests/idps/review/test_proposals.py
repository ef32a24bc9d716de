import shutil

import numpy as np
import pytest

import idps
from idps.review.proposals import split_at_gaps
from tests.clips import write_clip
from tests.examinations import frame_of, frames_of, score_folders


def calls(out):
    return {each.lesion: (len(each.frames), each.call) for each in idps.load_run(out).lesions}


@pytest.mark.parametrize(
    "parts",
    [
        ["wwwsswww"],
        ["swnsw"],
        ["sw", "nws"],
        ["wssww", "wwDsww", "wwsw"],
        ["sbbbxs"],
        ["swwbwws"],
        ["swwwbwww"],
        ["swbww", "wwws"],
        ["swwwwawww"],
        ["www"],
        [""],
    ],
    ids="|".join,
)
def test_frames_are_divided_in_the_gaps_between_scored_ones(parts):
    letters = "".join(parts)
    found = split_at_gaps(frames_of(letters))
    assert [letters[part.start : part.stop] for part in found] == parts


def test_runs_become_lesions_in_one_step(tmp_path, reviewing):
    out = score_folders(tmp_path, exam="wsswwwwDDwwwws" + "b" * 9, **{"exam-2": "s"}).out
    with reviewing(out) as client:
        assert client.open("exam")["lesion"]["proposed"] == ["2–3", "8–9", "14–23"]
        rows = client.change("split_runs")["run"]["lesions"]
        assert not any(row["proposed"] for row in rows)
        assert calls(out) == {
            "exam": (5, "EP-SM1"),
            "exam-2": (1, "EP-SM1"),
            "exam-3": (6, "SM2-3"),
            "exam-4": (12, None),
        }
        assert "do not come in separate runs" in client.attempt("split_runs")[1]["error"]
        assert client.change("undo")["status"]["undo"] is None
        assert calls(out)["exam"] == (23, "SM2-3")


def test_a_failed_file_counts_against_every_run(tmp_path, reviewing):
    out = score_folders(tmp_path, exam="swwwwsx").out
    with reviewing(out) as client:
        client.change("split_runs")
    assert calls(out) == {"exam": (4, None), "exam-2": (3, None)}


def test_what_a_person_has_grouped_is_not_questioned(tmp_path, reviewing):
    with reviewing(score_folders(tmp_path, exam="swwwws").out) as client:
        frames = [frame["id"] for frame in client.view["lesion"]["frames"]]
        assert client.change("move", frames=frames, lesion="exam")["lesion"]["proposed"] == []


def test_another_lesion_keeps_its_copies(tmp_path, reviewing):
    score_folders(tmp_path, exam="swwwws", other="s", third="swwwws", best="s")
    shutil.copy(tmp_path / "in/exam/5.png", tmp_path / "in/other/2.png")
    shutil.copy(tmp_path / "in/third/6.png", tmp_path / "in/best/2.png")
    out = score_folders(tmp_path).out
    with reviewing(out) as client:
        assert client.open("third")["lesion"]["proposed"] == []
        client.open("exam")
        client.change("split_runs")
    assert calls(out)["other"] == (2, "EP-SM1")
    assert calls(out)["exam-2"] == (2, "EP-SM1")


def test_the_runs_of_a_long_video_get_calls_and_no_file_name(tmp_path, reviewing, monkeypatch):
    letters = "swwwwD"

    def examine(rgb, runtime, bundle, settings, **_):
        place = round((rgb.mean() - 60) / 30)
        return frame_of(letters[place], str(place), bundle)

    monkeypatch.setattr("idps.analysis.analyzer.score_image", examine)
    monkeypatch.setattr("idps.analysis.lesion.MAX_VIDEO_S", 0.1)
    noise = np.random.default_rng(0).integers(0, 20, (128, 160, 3), np.uint8)
    clip = write_clip(tmp_path / "Jane Doe.mp4", [noise + 50 + 30 * place for place in range(6)])
    out = idps.score(clip, tmp_path / "out", every_frame=True, reports=False, workers=1).out
    assert calls(out) == {"Jane Doe": (6, None)}
    with reviewing(out) as client:
        client.change("split_runs")
    (first, shallow), (second, deep) = calls(out).items()
    assert (shallow, deep) == ((3, "EP-SM1"), (3, "SM2-3"))
    assert first == "Jane Doe" and "Doe" not in second

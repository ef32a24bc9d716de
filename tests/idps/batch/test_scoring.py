import hashlib
import json
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image

import idps
from idps import OutputError, UsageError
from idps.batch.cohort_tables import TABLES
from idps.core.bundle import Bundle

FEATURES = (
    "flatness background_color dominant_color type_b_share b2_share b3_share diameter tortuosity "
    "cyclization ava_area ava_major_axis vessel_density nonloop_extent"
)
FIXED_COLUMNS = {
    "frames.csv": f"file frame lesion status reason time_s jes_type {FEATURES} p_deep mask",
    "lesions.csv": "lesion patient status reason frames_used frames_refused frames_failed "
    f"jes_type {FEATURES} p_deep p_mm_or_deeper depth",
    "vessels.csv": "file frame x y jes_type length_px diameter_px tortuosity loops",
}


def contents(folder):
    return {name: (folder / name).read_bytes() for name in (*TABLES, "run.json")}


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_outputs_agree_with_the_library(score, put_frame, table, out, measuring_analyzer):
    path = put_frame("in/病例 é/1.JPG", 1)
    bad = put_frame("in/bad/1.jpg", cut_off=True)
    run = score("in", save_masks=True)
    for name, columns in FIXED_COLUMNS.items():
        assert " ".join(table(name)[0]).startswith(columns)
    assert list(run.failures) == [str(bad)]

    direct = measuring_analyzer.analyze_frame(path)
    failed, row = table("frames.csv")
    assert (row["lesion"], row["model"]) == ("病例 é", run.model.fitted_on)
    assert float(row["diameter"]) == direct.features["diameter"]
    assert {failed[column] for column in [*FEATURES.split(), "p_deep", "mask"]} == {""}
    mask = Image.open(out / row["mask"])
    assert mask.mode == "P" and np.array_equal(mask, direct.evidence.mask())
    lengths = np.array(table("vessels.csv", "length_px"), float)
    assert lengths == pytest.approx(direct.evidence.vessels["length_px"], abs=0.006)
    assert "length_um" not in table("vessels.csv")[0]
    manifest = json.loads((out / "run.json").read_bytes())
    assert manifest["complete"] and manifest["model"]["digest"] == run.model.digest
    assert manifest["inputs"][1]["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()


def test_an_interrupted_run_ends_like_an_unbroken_one(score, put_frame, out, tmp_path):
    for number in range(3):
        put_frame(f"in/a/{number}.jpg", number)

    def interrupt(stage, done, total):
        if done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        score("in", progress=interrupt)
    assert score("in").fresh < 3
    assert score("in").fresh == 0
    assert score("in", out=tmp_path / "unbroken", workers=2).fresh == 3
    assert contents(out) == contents(tmp_path / "unbroken")


def test_a_damaged_record_is_scored_again(score, put_frame, out):
    put_frame("in/1.jpg")
    score("in")
    before, (record,) = contents(out), (out / "idps-store/frames").iterdir()
    content = record.read_bytes()
    record.write_bytes(content[:5000] + bytes(4096) + content[9096:])
    assert score("in").fresh == 1
    assert contents(out) == before


def test_changed_added_and_removed_files_are_followed(score, put_frame, table, out, tmp_path):
    put_frame("in/a/1.jpg", 0)
    put_frame("in/b/1.jpg", 0)
    assert score("in", save_masks=True).fresh == 1
    old_mask = (out / "masks/a_1.png").read_bytes()
    shutil.rmtree(tmp_path / "in/b")
    put_frame("in/a/1.jpg", 1)
    put_frame("in/c/1.jpg", 1)
    run = score("in", save_masks=True)
    assert (run.fresh, run.dropped) == (1, 1)
    assert table("lesions.csv", "lesion") == ["a", "c"]
    assert names(out / "masks") == ["a_1.png", "c_1.png"]
    assert (out / "masks/a_1.png").read_bytes() != old_mask


def test_new_inputs_add_to_a_run_whose_sources_may_be_gone(score, put_frame, table, tmp_path):
    put_frame("monday/DCIM/1.jpg", 0)
    put_frame("tuesday/DCIM/1.jpg", 1)
    score("monday", save_masks=True)
    before = table("frames.csv")
    shutil.rmtree(tmp_path / "monday")
    assert not score("tuesday").failures
    assert table("frames.csv")[:1] == before
    assert table("lesions.csv", "lesion") == ["DCIM", "tuesday/DCIM"]


def test_other_settings_leave_nothing_stale(score, put_frame, table, out):
    gone = put_frame("a/1.jpg", 0)
    put_frame("b/1.jpg", 1)
    put_frame("c/1.jpg", 1)
    score("a", "b", save_masks=True, reports=True)
    gone.unlink()
    run = score("c", analyzer=idps.Analyzer(um_per_px=8, any_frame=True))
    assert list(run.failures) == [str(gone)]
    assert names(out / "masks") == names(out / "reports") == []
    assert str(gone) not in table("vessels.csv", "file")
    vessel = table("vessels.csv")[0]
    assert float(vessel["length_um"]) == pytest.approx(8 * float(vessel["length_px"]), abs=0.05)
    assert b"jes_class" in (out / "avas.csv").read_bytes()
    assert not score("c").failures


def test_regrouping_takes_the_whole_folder(score, put_frame, table):
    put_frame("a/1.jpg")
    put_frame("a/2.jpg")
    score("a")
    with pytest.raises(UsageError, match="whole folder"):
        score("a/1.jpg", group_by="file")
    score("a", group_by="file")
    assert table("lesions.csv", "lesion") == ["1", "2"]


@pytest.mark.parametrize("where", ["in", "in/out"])
def test_output_among_the_inputs_is_not_scored(score, put_frame, tmp_path, where):
    put_frame("in/a/1.jpg")
    for _ in range(2):
        assert len(score("in", out=tmp_path / where, save_masks=True).frames) == 1
    assert len(score("in", f"{where}/masks").frames) == 1


@pytest.mark.parametrize("name", ["lesions.csv", "index.html", "idps-store/notes.txt"])
def test_a_foreign_file_is_refused_before_any_work(score, put_frame, out, name):
    put_frame("in/1.jpg")
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    with pytest.raises(OutputError, match="not written by idps"):
        score("in")
    assert [path.read_text() for path in out.rglob("*") if path.is_file()] == ["mine"]


def test_a_locked_table_costs_no_work(score, put_frame, table, out, monkeypatch):
    put_frame("in/1.jpg")
    replace = Path.replace

    def locked(draft, target):
        if target.name == "lesions.csv":
            raise PermissionError(13, "Permission denied")
        return replace(draft, target)

    with monkeypatch.context() as patch, pytest.raises(OutputError, match=r"lesions\.csv.*Excel"):
        patch.setattr(Path, "replace", locked)
        patch.setattr("idps.base.files._RETRY_AFTER_S", ())
        score("in")
    assert len(table("frames.csv")) == 1
    assert not json.loads((out / "run.json").read_bytes())["complete"]
    assert score("in").fresh == 0
    assert len(table("lesions.csv")) == 1


def test_reports_hold_no_file_name(score, put_frame, table, out):
    put_frame("in/JaneDoe.jpg")
    score("in", group_by="file", reports=True)
    (row,) = table("lesions.csv")
    assert row["lesion"] == "JaneDoe"
    assert "JaneDoe" not in row["report"] + (out / row["report"]).read_text("utf-8")
    assert row["report"] in (out / "index.html").read_text("utf-8")


def test_codes_replace_ids_for_good(score, put_frame, table, out, tmp_path):
    put_frame("in/JaneDoe/1.jpg")
    score("in", reports=True, save_masks=True)
    run = score("in", reports=True, anonymize=True)
    (code,) = table("lesions.csv", "lesion")
    assert run.lesions[0].lesion == code
    score("in", save_masks=True)
    assert table("frames.csv", "lesion") == [code]
    assert names(out / "reports") + names(out / "masks") == [f"{code}.html", f"{code}.png"]
    for name in (f"reports/{code}.html", "index.html", "lesions.csv"):
        assert b"JaneDoe" not in (out / name).read_bytes()
    assert score("in", out=tmp_path / "other", anonymize=True).lesions[0].lesion != code


def test_a_report_made_without_its_pictures_is_made_again(score, put_frame, out):
    path = put_frame("a/1.jpg")
    put_frame("b/1.jpg", cut_off=True)
    score("a")
    path.unlink()
    score("b", reports=True)
    bare = (out / "reports/a.html").stat().st_size
    put_frame("a/1.jpg")
    score("a", reports=True)
    assert (out / "reports/a.html").stat().st_size > bare


def test_another_model_scores_again(score, put_frame, out, tmp_path, measuring_analyzer):
    put_frame("in/1.jpg")
    before = score("in", save_masks=True).model.digest
    shipped = measuring_analyzer.bundle
    files = {**shipped.files, "rules.json": shipped.files["rules.json"] + b" "}
    Bundle("other", "1", files).save(tmp_path / "model")
    run = score("in", analyzer=idps.Analyzer(tmp_path / "model", any_frame=True))
    assert run.fresh == 1 and run.model.digest != before
    assert names(out / "masks") == []
    assert "new model, other 1" in run.notes[0]
    assert before in next(out.glob("earlier/*/run.json")).read_text()
    shutil.rmtree(tmp_path / "model")
    kept = score("in", analyzer=None)
    assert (kept.fresh, kept.model, kept.settings) == (0, run.model, run.settings)
    with pytest.raises(UsageError, match="not both"):
        score("in", model=tmp_path / "model")


def test_the_index_leads_to_a_report_named_in_any_script(score, put_frame, out):
    put_frame("in/病例 é/1.jpg", cut_off=True)
    score("in", reports=True)
    (link,) = re.findall(r'href="(reports/[^"]*)"', (out / "index.html").read_text("utf-8"))
    assert (out / unquote(link)).is_file()


def test_a_file_given_again_changes_nothing(score, put_frame, out):
    first = put_frame("a/1.jpg", 0)
    put_frame("a/2.jpg", 1)
    score("a")
    before = contents(out)
    score(first)
    assert contents(out) == before


def test_a_table_that_a_power_cut_left_empty_is_written_again(score, put_frame, out):
    put_frame("a/1.jpg")
    score("a")
    before = contents(out)
    (out / "lesions.csv").write_bytes(b"")
    score("a")
    assert contents(out) == before


def test_a_full_temporary_folder_costs_only_the_workbook(score, put_frame, out, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    put_frame("a/1.jpg")
    monkeypatch.setattr("xlsxwriter.packager.Packager._create_package", full)
    with pytest.raises(OutputError, match="temporary folder"):
        score("a")
    assert [name for name in TABLES if not (out / name).exists()] == ["lesions.xlsx"]


@pytest.mark.parametrize("name", ["exports", "masks", "reports", "corrections"])
def test_the_users_own_folder_is_scored_whatever_its_name(score, put_frame, tmp_path, name):
    put_frame(f"in/{name}/1.jpg")
    for _ in range(2):
        run = score("in", out=tmp_path / "in", save_masks=True)
        idps.export(run, "graphml")
        assert [(lesion.lesion, len(lesion.frames)) for lesion in run.lesions] == [(name, 1)]


def test_a_run_on_the_shipped_model_follows_a_new_release(
    score, put_frame, tmp_path, out, monkeypatch
):
    put_frame("in/1.jpg")
    score("in")
    table, files = (out / "lesions.csv").read_bytes(), Bundle.load().files
    Bundle("next", "2", {**files, "rules.json": files["rules.json"] + b" "}).save(tmp_path / "next")
    monkeypatch.setattr("idps.core.bundle.SHIPPED", tmp_path / "next")
    run = idps.score(None, out, reports=False)
    assert run.model.name == "next" and run.settings.any_frame and "new model" in run.notes[0]
    assert [file.read_bytes() for file in out.glob("earlier/*/lesions.csv")] == [table]

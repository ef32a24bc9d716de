import json
import shutil

import pytest

import idps
from idps.core.bundle import Bundle


def test_a_run_opens_without_its_pictures_or_its_model(score, put_frame, out, tmp_path):
    put_frame("in/a/1.jpg", 1)
    put_frame("in/b/1.jpg", cut_off=True)
    shipped = Bundle.load().files
    other = Bundle("other", "1", {**shipped, "rules.json": shipped["rules.json"] + b" "})
    scored = score("in", analyzer=idps.Analyzer(other), reports=True)
    shutil.rmtree(tmp_path / "in")
    moved = out.rename(tmp_path / "moved")
    before = {path: path.stat().st_mtime_ns for path in moved.rglob("*")}
    run = idps.load_run(moved)
    assert [a.to_dict() for a in run.lesions] == [b.to_dict() for b in scored.lesions]
    assert run.reports == {"a": "reports/a.html", "b": "reports/b.html"}
    assert len(run.frames[0].evidence.vessels["x"]) > 10
    assert before == {path: path.stat().st_mtime_ns for path in moved.rglob("*")}


def test_a_lost_record_never_reads_as_shallow(score, put_frame, out):
    put_frame("in/1.jpg", 0)
    assert score("in").lesions[0].depth == "EP-SM1"
    next((out / "idps-store/frames").iterdir()).unlink()
    (lesion,) = idps.load_run(out).lesions
    assert lesion.status == idps.Status.FAILED and "again" in lesion.frames[0].reason


def test_what_is_no_run_is_named(tmp_path):
    with pytest.raises(idps.UsageError, match="finished run"):
        idps.load_run(tmp_path)


def test_a_newer_store_is_refused(score, put_frame, out):
    put_frame("in/1.jpg")
    score("in")
    file_index = out / "idps-store/roster.json"
    file_index.write_text(json.dumps(json.loads(file_index.read_text()) | {"format": 99}))
    with pytest.raises(idps.OutputError, match="newer"):
        idps.load_run(out)


def test_a_run_of_format_1_is_refused_with_advice(score, put_frame, out):
    put_frame("in/1.jpg")
    score("in")
    file_index = out / "idps-store/roster.json"
    file_index.write_text(
        json.dumps(json.loads(file_index.read_text()) | {"format": 1, "entries": []})
    )
    for attempt in (lambda: idps.load_run(out), lambda: score("in")):
        with pytest.raises(idps.OutputError, match=r"format 1.*new folder"):
            attempt()


def test_a_missing_index_is_made_again_or_refused(score, put_frame, out):
    put_frame("a/1.jpg", 0)
    put_frame("b/1.jpg", 1)
    score("a")
    (out / "idps-store/roster.json").unlink()
    assert len(score("b").lesions) == 2
    for name in ("index.sqlite", "roster.json"):
        (out / "idps-store" / name).unlink()
        before = {file: file.read_bytes() for file in out.rglob("*.*")}
        with pytest.raises(idps.OutputError, match="missing or damaged"):
            score("b")
        assert before == {file: file.read_bytes() for file in out.rglob("*.*")}


def test_a_missing_ledger_is_named_as_the_cause(score, put_frame, out):
    put_frame("a/1.jpg", 0)
    score("a")
    (out / "idps-store/written.jsonl").unlink()
    with pytest.raises(idps.OutputError, match=r"written\.jsonl is missing"):
        score("a")

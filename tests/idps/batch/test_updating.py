import pytest

import idps
from idps.batch import add_lesion, prepare_run, refresh
from idps.batch.cohort_tables import open_run
from idps.corrections import Change, History, Step
from idps.errors import BusyError
from idps.runs import JobExecutor, load_lesions, records


@pytest.fixture
def add(out, measuring_analyzer):
    def run(lesion, file, analyzer=measuring_analyzer, reports=False):
        return add_lesion(out, lesion, [file], JobExecutor(analyzer), reports=reports)

    prepare_run(out, measuring_analyzer)
    return run


@pytest.fixture
def read(monkeypatch):
    """The start of the hash of each record that is read from now on."""
    hashes, read_summary = set(), records.read_summary
    monkeypatch.setattr(
        records, "read_summary", lambda path: hashes.add(path.name[:32]) or read_summary(path)
    )
    return hashes


def test_a_late_file_joins_a_lesion_whose_files_are_gone(add, put_frame, out, table, read):
    first = put_frame("inbox/1.jpg", 2)
    (deep,) = add("study", first, reports=True).lesions
    first.unlink()
    read.clear()
    (other,) = add("other", put_frame("inbox/2.jpg", 1)).frames
    assert read == {other.sha256[:32]} and not (out / "lesions.csv").exists()
    assert idps.load_run(out).reports == {"study": "reports/study.html"}
    report = (out / "reports/study.html").read_bytes()
    for _ in range(2):
        (lesion,) = add("study", put_frame("inbox/late.jpg", 0), reports=True).lesions
        assert (len(lesion.frames), lesion.depth) == (2, deep.depth)
    assert [file.read_bytes() for file in out.glob("earlier/reports/*")] == [report]
    assert (out / "reports/study.html").read_bytes() != report
    refresh(out)
    assert table("frames.csv", "lesion") == ["study", "study", "other"]


def test_a_file_that_was_cut_off_is_replaced_when_it_is_whole(add, put_frame):
    assert add("a", put_frame("1.jpg", cut_off=True)).lesions[0].status == "failed"
    assert add("a", put_frame("1.jpg")).lesions[0].depth == "EP-SM1"


def test_a_pause_in_review_reads_only_the_lesions_that_changed(score, put_frame, out, table, read):
    for number, name in enumerate("abc"):
        put_frame(f"in/{name}/1.jpg", number)
    a, b, _ = score("in", save_masks=True).frames
    history = History.load(out).add(Step("", (Change(a.key, lesion="upper"),)))
    history = history.add(Step("", (Change(b.key, lesion="upper"),)))
    read.clear()
    assert [len(lesion.frames) for lesion in refresh(out, tables=False).lesions] == [2]
    assert len(load_lesions(out, ["upper"]).frames) == 2
    assert read == {a.sha256[:32], b.sha256[:32]}
    assert sorted(path.stem for path in out.glob("masks/*")) == ["c_1", "upper_1", "upper_1-2"]
    assert not refresh(out, tables=False).lesions
    history.undo()
    refresh(out)
    assert table("frames.csv", "mask") == [f"masks/{name}_1.png" for name in ("upper", "b", "c")]


def test_a_lesion_is_added_while_the_tables_are_written(add, put_frame, out, table):
    add("a", put_frame("1.jpg", 0))

    def meanwhile(stage, done, _):
        if (stage, done) == ("Tables", 1):
            add("b", put_frame("2.jpg", 1), reports=True)

    refresh(out, meanwhile)
    assert table("lesions.csv", "lesion") == ["a"]
    refresh(out)
    assert table("lesions.csv", "report")[1] == "reports/b.html"


def test_a_locked_folder_and_other_settings_are_refused(add, put_frame, out, monkeypatch):
    add("a", path := put_frame("1.jpg"))
    monkeypatch.setattr("idps.runs.folder._WAIT_S", 0)
    with open_run(out), pytest.raises(BusyError):
        add("b", path)
    with pytest.raises(idps.UsageError, match="settings"):
        add("b", path, analyzer=idps.Analyzer())

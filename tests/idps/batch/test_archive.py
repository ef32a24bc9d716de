"""Whatever becomes of the pictures, scoring again loses no result."""

import errno
import shutil
from pathlib import Path

import pytest

import idps
from idps.batch import archive
from idps.corrections import Change, History, Step
from idps.runs.file_index import FileIndex


def results(run):
    return [(lesion.lesion, lesion.status, lesion.probability) for lesion in run.lesions]


def test_another_card_in_the_drive_loses_nothing(score, put_frame, table, out):
    put_frame("E/100/1.jpg", 2)
    put_frame("other/1.jpg", 1)
    first = score("E", "other", save_masks=True)
    History.load(out).add(Step("test", (Change(first.frames[0].key, switches={"flatness": 0.5}),)))
    first = score("E", reports=True)
    idps.export(out, "pdf", lesions="100")
    names = ("reports/100.html", "exports/pdf/100.pdf")
    files = [(out / name).read_bytes() for name in names]

    put_frame("E/100/1.jpg", 0)
    second = score("E", drop_corrections=True)
    assert second.dropped == 1 and table("lesions.csv", "depth") == ["EP-SM1", "SM2-3"]
    earlier = idps.load_run(second.earlier)
    assert results(earlier) == results(first)[:1] and earlier.lesions[0].uncorrected
    assert [(second.earlier / name).read_bytes() for name in names] == files
    assert earlier.reports == {"100": names[0]} and any(second.earlier.glob("masks/*.png"))
    assert not any((out / name).exists() for name in names)
    assert score("E").earlier is None


def test_a_wildcard_does_not_pool_two_cards(score, put_frame):
    score(put_frame("E/1.jpg", 2), put_frame("E/2.jpg", 1), put_frame("E/3.jpg", cut_off=True))
    put_frame("E/2.jpg", 0).with_name("3.jpg").unlink()
    run = score(put_frame("E/1.jpg", 0))
    assert [Path(frame.path).name for frame in run.frames] == ["1.jpg"]
    assert len(idps.load_run(run.earlier).frames) == 3


def test_other_settings_keep_the_results_of_files_that_are_gone(score, put_frame):
    put_frame("a/1.jpg", 2)
    put_frame("b/1.jpg", 0)
    first = score("a", "b")
    Path(first.frames[0].path).unlink()
    run = score("b", analyzer=idps.Analyzer(um_per_px=8))
    assert results(idps.load_run(run.earlier)) == results(first)[:1]


def test_what_is_only_moved_or_mended_is_not_set_aside(score, put_frame, tmp_path, out):
    put_frame("in/a/1.jpg", 0)
    put_frame("in/a/2.jpg", 1, cut_off=True)
    score("in")
    put_frame("in/a/2.jpg", 1).parent.rename(tmp_path / "in/b")
    assert score("in").dropped == 0 and not (out / archive.EARLIER).exists()


def test_a_part_of_a_folder_keeps_its_id_and_what_counts_against_it(score, put_frame, tmp_path):
    gone = put_frame("in/1.jpg", 0)
    put_frame("in/2.jpg", 1)
    put_frame("in/3.jpg", cut_off=True)
    (sheet := tmp_path / "sheet.csv").write_text("file,patient\n1.jpg,a\n2.jpg,b\n")
    first = score("in", manifest=sheet)
    assert first.lesions[0].depth is None
    gone.unlink()
    assert results(idps.load_run(score("in").earlier)) == results(first)


@pytest.mark.parametrize("at", [(Path, "rename"), (FileIndex, "save")])
def test_a_stop_while_setting_aside_changes_nothing(score, put_frame, out, monkeypatch, at):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    put_frame("E/1.jpg", 2)
    first = score("E")
    put_frame("E/1.jpg", 0)
    with monkeypatch.context() as patch, pytest.raises((idps.OutputError, OSError)):
        patch.setattr(*at, full)
        score("E")
    assert results(idps.load_run(out)) == results(first)
    run = score("E")
    assert list((out / archive.EARLIER).iterdir()) == [run.earlier]
    assert results(idps.load_run(run.earlier)) == results(first)


def test_a_new_release_keeps_a_report_whose_pictures_are_gone(
    score, put_frame, tmp_path, out, monkeypatch
):
    put_frame("a/1.jpg")
    put_frame("b/1.jpg", cut_off=True)
    score("a", reports=True)
    report = (out / "reports/a.html").read_bytes()
    shutil.rmtree(tmp_path / "a")
    monkeypatch.setattr("idps.batch.outputs.__version__", "99")
    for wanted in (False, True):
        score("b", reports=wanted)
        assert (out / "reports/a.html").read_bytes() == report

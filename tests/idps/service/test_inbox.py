import shutil

import pytest

from idps.service import inbox as module
from idps.service.inbox import Inbox
from tests.hospital_network import write_image


@pytest.fixture
def watch(tmp_path, parts, monkeypatch):
    """`watch(seconds)` lets that time pass, lists the inbox, and returns the results."""
    (tmp_path / "in").mkdir()
    intake, score = parts(inbox=tmp_path / "in", settle=10)
    inbox, clock = Inbox(tmp_path / "in", intake), [0.0]
    monkeypatch.setattr(module, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))

    def step(seconds=10):
        inbox.poll()
        clock[0] += seconds
        inbox.poll()
        return score()

    return step


def test_a_folder_waits_for_quiet_and_follows_a_late_file(watch, still, tmp_path):
    first = still("in/王 1/1.bmp")
    assert watch(9) == {}
    (first.parent / "notes.txt").write_text("still arriving")
    assert watch(9) == {}
    assert watch(1) == {"王 1": "EP-SM1"}
    assert first.exists()

    first.unlink()
    assert watch() == {"王 1": "EP-SM1"}
    still("in/王 1/2.bmp", "SM2-3")
    assert watch() == {"王 1": "SM2-3"}
    shutil.rmtree(first.parent)
    assert watch() == {"王 1": "SM2-3"}


def test_a_name_that_is_used_again_is_another_lesion(watch, still):
    path = still("in/case/1.bmp", "SM2-3")
    assert watch() == {"case": "SM2-3"}
    still("in/case/1.bmp")
    assert watch() == {"case": "SM2-3", "case (use 2)": "EP-SM1"}
    path.parent.rename(aside := path.parents[2] / "aside")
    watch()
    aside.rename(path.parent)  # as when a share comes back
    assert watch() == {"case": "SM2-3", "case (use 2)": "EP-SM1"}


def test_a_stalled_copy_is_never_shallow(watch, still):
    still("in/case/1.bmp")
    deep = still("in/case/2.bmp", "SM2-3")
    deep.write_bytes(deep.read_bytes()[:50_000])
    assert watch() == {"case": "unread_files"}
    still("in/case/2.bmp", "SM2-3")
    assert watch() == {"case": "SM2-3"}


def test_a_study_is_one_lesion_wherever_its_files_lie(watch, still, tmp_path):
    write_image(tmp_path / "in/IM1", 1, 1)
    write_image(tmp_path / "in/IM2", 2, 1)
    still("in/loose.bmp")
    (tmp_path / "in/IM3").write_bytes(b"")  # It may be of either study.
    assert list(watch().values()) == ["unread_files"] * 2
    (tmp_path / "in/IM3").unlink()
    write_image(tmp_path / "in/disc/series/IM3", 2, 2, "SM2-3")
    assert list(watch(60).values()) == ["EP-SM1", "SM2-3"]


@pytest.mark.parametrize("folder", ["series 1", "series 2"])
def test_an_empty_dicom_file_holds_back_its_study_alone_until_it_is_whole(watch, tmp_path, folder):
    write_image(tmp_path / "in/day/a/series 1/IM1", 1, 1)
    write_image(tmp_path / "in/day/b/IM1", 2, 1)
    stalled = write_image(tmp_path / "in/day/a" / folder / "IM2", 1, 2, "SM2-3")
    content = stalled.read_bytes()
    stalled.write_bytes(b"")
    assert sorted(watch().values()) == ["EP-SM1", "unread_files"]
    stalled.write_bytes(content)
    assert sorted(watch(60).values()) == ["EP-SM1", "SM2-3"]


def test_a_folder_named_after_a_patient_gets_a_code_in_its_report(watch, still, out):
    still("in/Zhang San/1.bmp")
    assert watch() == {"Zhang San": "EP-SM1"}
    (report,) = (out / "reports").iterdir()
    assert b"Zhang" not in report.name.encode() + report.read_bytes()


def test_a_new_study_leaves_the_others_in_its_folder_alone(watch, tmp_path, caplog):
    write_image(tmp_path / "in/2027/a/IM1", 1, 1)
    watch()
    caplog.set_level("INFO", "idps.service")
    caplog.clear()
    write_image(tmp_path / "in/2027/b/IM1", 2, 1)
    assert list(watch().values()) == ["EP-SM1"] * 2
    assert caplog.messages == ["received", "scored"]
    (tmp_path / "in/2027/a/IM2").write_bytes(b"")
    assert list(watch().values()) == ["unread_files", "EP-SM1"]
    (tmp_path / "in/2027/a/IM2").unlink()
    assert list(watch(60).values()) == ["EP-SM1"] * 2

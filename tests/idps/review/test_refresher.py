import time

import pytest

import idps
from idps.batch import refresher
from idps.batch.cohort_tables import open_run


def test_tables_follow_after_a_quiet_spell_and_the_page_stays_current(out, reviewing, monkeypatch):
    monkeypatch.setattr(refresher, "QUIET_S", 0.1)
    before = (out / "lesions.csv").read_bytes()
    with reviewing(out) as client:
        client.open("mild")
        assert client.paint()["status"]["behind"]
        while (status := client.request("api/status")[1])["behind"]:
            assert not status["problem"]
            time.sleep(0.1)
        assert (out / "lesions.csv").read_bytes() != before
        client.change("undo")
    assert (out / "lesions.csv").read_bytes() == before


def test_a_busy_folder_loses_no_correction_and_the_next_review_catches_up(out, reviewing):
    before = (out / "lesions.csv").read_bytes()
    with (
        open_run(out),
        pytest.raises(idps.OutputError, match="corrections are saved"),
        reviewing(out) as client,
    ):
        client.paint()
    assert (out / "lesions.csv").read_bytes() == before
    with reviewing(out):
        pass
    assert (out / "lesions.csv").read_bytes() != before

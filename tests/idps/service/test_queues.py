import sqlite3
from contextlib import closing

import pytest

from idps import OutputError
from idps.service.intake import Transfer


def test_a_kill_during_a_transfer_rules_out_shallow(parts, still):
    intake, _ = parts()
    Transfer(intake, "test").add("a", "1.bmp", still("1.bmp"))
    _, score = parts()
    assert score() == {"a": "unread_files"}


def test_a_transfer_does_not_make_up_for_one_that_broke_meanwhile(parts, still):
    intake, score = parts()
    broken, whole = Transfer(intake, "test"), Transfer(intake, "test")
    for transfer in (broken, whole):
        transfer.add("a", "1.bmp", still("1.bmp"))
    broken.end(whole=False, wait_s=0)
    whole.end(whole=True, wait_s=0)
    assert score() == {"a": "unread_files"}


def test_what_arrives_during_scoring_holds_back_the_result(parts):
    queues = parts()[0].queues
    queues.begin_transfer("key", "a", "first")
    queues.end_transfer("first", 0, {"key"}, 0)
    study = queues.next_study()
    queues.begin_transfer("key", "a", "second")
    queues.add_send("a", "key", "half")
    queues.finish_study(study)
    assert queues.study("key").is_waiting and not queues.next_send()


def test_queues_of_a_newer_release_are_refused(parts, out):
    parts()
    with closing(sqlite3.connect(out / "idps-store/service.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(OutputError, match="newer"):
        parts()

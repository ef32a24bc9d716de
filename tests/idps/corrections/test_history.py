import os
import pickle
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from idps import OutputError
from idps.corrections import (
    Action,
    Change,
    Correction,
    Corrections,
    Edit,
    History,
    Shape,
    StaleError,
    Step,
)

A, B = "a" * 64 + "-0", "b" * 64 + "-75"
FORMAT_1 = Path(__file__).with_name("format-1.json").read_bytes()


def dot(x=1):
    return Step("a dot", (Change(A, add=(Edit(Action.PAINT, Shape([[(x, 1)]], 2), "B1"),)),))


def put(out, content):
    (out / "corrections").mkdir()
    (path := out / "corrections/corrections.json").write_bytes(content)
    return path


@pytest.mark.parametrize("saved", [FORMAT_1, b"\xef\xbb\xbf" + FORMAT_1.replace(b"\n", b"\r\n")])
def test_format_1_opens(tmp_path, saved):
    put(tmp_path, saved)
    corrections = Corrections.load(tmp_path)
    assert corrections.lesions == {B: "病変 2"}
    assert corrections.frames[B] == Correction(left_out=True)
    assert corrections.frames[A].describe() == (
        "frame taken in",
        "vessels set to B2",
        "B3 vessel painted",
        "artefact marked",
        "avascular area added",
        "avascular area removed",
        "lesion outlined",
        "surface set to nodular",
        "background set to brownish",
        "scale set to 3.25 µm a pixel",
    )
    assert corrections.frames[A].checked
    retype, paint, *_ = corrections.frames[A].edits
    assert (retype.whole, len(retype.shape.paths)) == (True, 2)
    assert paint.shape == Shape([[(5, 5), (40, 42.5)]], 3.5)
    assert corrections.unmatched([A, None]) == {B}
    assert B not in History.load(tmp_path).redo().corrections.frames


def test_a_run_without_corrections_has_none_and_gains_no_file(tmp_path):
    assert not Corrections.load(tmp_path)
    assert not History.load(tmp_path).undo().redo().corrections
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"[]",
        FORMAT_1[:900],
        FORMAT_1.replace(b'"erase"', b'"smudge"'),
        FORMAT_1.replace(b'"left_out"', b'"left"'),
        FORMAT_1.replace(b'"set"', b'"sat"'),
        FORMAT_1.replace(b'"remove":[2]', b'"remove":[20]'),
        FORMAT_1.replace(b'"done":12', b'"done":99'),
        FORMAT_1.replace(b"3.25", b"3250"),
    ],
    ids=range(9),
)
def test_damage_is_an_error_and_the_file_is_left_alone(tmp_path, content):
    path = put(tmp_path, content)
    with pytest.raises(OutputError, match="are damaged"):
        Corrections.load(tmp_path)
    assert path.read_bytes() == content


def test_a_newer_format_is_named(tmp_path):
    put(tmp_path, b'{"format": 3}')
    with pytest.raises(OutputError, match="newer idps"):
        Corrections.load(tmp_path)


def test_of_writers_at_one_revision_exactly_one_wins(tmp_path):
    def write(history, x):
        with suppress(StaleError):
            return history.add(dot(x))

    readers = [History.load(tmp_path) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        (winner,) = filter(None, pool.map(write, readers, range(4)))
    assert Corrections.load(tmp_path) == winner.corrections == readers[0].latest().corrections
    assert winner.latest() is winner


def test_content_is_flushed_before_it_replaces_the_file(tmp_path, monkeypatch):
    history = History.load(tmp_path).add(dot())
    at_each_flush = []
    monkeypatch.setattr(os, "fsync", lambda _: at_each_flush.append(History.load(tmp_path).done))
    history.add(dot())
    assert at_each_flush[0] == 1
    assert os.name == "nt" or at_each_flush[1] == 2


def test_a_failed_save_loses_nothing(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    history = History.load(tmp_path).add(dot())
    with monkeypatch.context() as patch, pytest.raises(OutputError, match="disk is full"):
        patch.setattr(os, "fsync", full)
        history.add(dot(2))
    assert history.latest() is history
    assert history.add(dot(2)).done == 2


CHANGES = st.builds(
    Change,
    st.sampled_from([A, B]),
    add=st.sampled_from([(), dot().changes[0].add]),
    switches=st.sampled_from([{}, {"left_out": True}, {"left_out": False}, {"flatness": 0.0}]),
    lesion=st.sampled_from([None, "", "x", "y"]),
)


@given(st.lists(st.sampled_from(["undo", "redo"]) | st.lists(CHANGES, max_size=2), max_size=8))
def test_undo_and_redo_walk_the_states_that_were_and_the_file_agrees(actions):
    with tempfile.TemporaryDirectory() as out:
        history, states, at = History.load(out), [Corrections()], 0
        for action in actions:
            if action == "undo":
                history, at = history.undo(), max(at - 1, 0)
            elif action == "redo":
                history, at = history.redo(), min(at + 1, len(states) - 1)
            else:
                history, at = history.add(Step("", tuple(action))), at + 1
                states[at:] = [history.corrections]
            assert history.corrections == states[at] == Corrections.load(out)


def test_a_fingerprint_outlasts_saving_and_pickling(tmp_path):
    first = History.load(tmp_path).add(dot())
    made, read = first.corrections.frames[A], Corrections.load(tmp_path).frames[A]
    assert made.fingerprint == pickle.loads(pickle.dumps(read)).fingerprint
    assert made.fingerprint != first.add(dot()).corrections.frames[A].fingerprint


def test_each_window_undoes_its_own_steps_and_none_is_forgotten(tmp_path):
    def flat(key, author):
        return Step("flat", (Change(key, switches={"flatness": 1.0}),), author)

    history = History.load(tmp_path).add(flat(A, "one")).add(flat(B, "two")).undo(0)
    assert set(history.corrections.frames) == {B}
    history = history.add(flat(B, "two")).redo()
    assert set(History.load(tmp_path).corrections.frames) == {A, B}
    with pytest.raises(StaleError):
        history.undo(0)
    history.undo().add(flat(B, "one"))
    history = History.load(tmp_path)
    assert history.known == {A, B} and all(step.frames == {B} for step in history.steps)


def test_what_was_blind_stays_so_when_it_is_saved_copied_and_undone(tmp_path):
    old, new = "a" * 64 + "-0", "b" * 64 + "-0"
    choice = Change(old, switches={"left_out": True}, lesion="part")
    history = History.load(tmp_path).add(Step("", (choice,), blind=True, pathology_asked=True))
    history = history.add(Step("", (Change(old, switches={"left_out": False}),)))
    found = Corrections.load(tmp_path)
    found = found.after(found.copying({new: old}, ""))
    assert not found.frames
    assert found.blind[old].left_out == found.blind[new].left_out is True
    assert found.moves[new].blind == found.moves[new].pathology_asked is True
    assert history.undo().corrections.frames[old].left_out

from hypothesis import given
from hypothesis import strategies as st

from idps import FrameResult, Status
from idps.runs.entry import Entry
from idps.runs.grouping import Aliases, group_rows


def row(number, lesion="a", status=Status.SCORED, **details):
    entry = Entry(
        **dict.fromkeys(("file", "place", "sha256"), str(number)),
        **{"lesion": lesion, "origin": lesion, "by_file": False} | details,
    )
    return entry, FrameResult(status=status, sha256=str(number))


def grouped(rows, moved=None):
    return group_rows(rows, moved or {}, Aliases({}), "salt", anonymized=False)


names = st.sampled_from([None, "a", "b"])
files = st.tuples(
    *[names] * 3, st.sampled_from([None, "P1", "P2"]), st.sampled_from([None, "S1", "S2"])
)


@given(st.lists(files, max_size=8))
def test_no_grouping_merges_patients_or_studies_or_loses_a_frame(drawn):
    rows = [
        row(number, folder or "c", listed_as=listed, patient=patient, study=study)
        for number, (folder, listed, _, patient, study) in enumerate(drawn)
    ]
    moved = {f"{number}-0": item[2] for number, item in enumerate(drawn) if item[2]}
    groups = grouped(rows, moved)
    assert sorted(int(e.file) for g in groups for e, _ in g.rows) == list(range(len(rows)))
    assert len({group.id for group in groups}) == len(groups)
    for group in groups:
        assert len({entry.patient for entry, _ in group.rows} - {None}) < 2
        assert len({entry.study for entry, _ in group.rows} - {None}) < 2


def test_an_unreadable_file_among_several_patients_counts_against_each():
    groups = grouped([row(0, study="S1"), row(1, study="S2"), row(2, status=Status.FAILED)])
    assert [group.unread for group in groups] == [1, 1, 0]


def test_an_id_that_holds_a_file_name_is_never_shown():
    rows = [row(number, "day/JaneDoe", kind="video") for number in range(3)]
    first, second, third = grouped(rows, {"1-0": "JaneDoe (2)", "2-0": "upper"})
    assert "JaneDoe" not in first.shown_id + second.shown_id
    assert (first.id, third.shown_id) == ("day/JaneDoe", "upper")


def test_a_name_stays_hidden_when_review_swaps_the_frames_of_two_folders():
    groups = grouped([row(0, "Wang"), row(1, "1")], {"0-0": "1", "1-0": "Wang"})
    assert [(group.id, "Wang" in group.shown_id) for group in groups] == [
        ("1", False),
        ("Wang", False),
    ]

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import idps
from idps.inputs import Source, read_image
from idps.runs.merging import entries_for, merge_inputs
from tests.clips import write_dicom

folders = st.lists(st.sampled_from(["a", "b"]), min_size=1, max_size=3)


@given(st.lists(folders, max_size=10))
def test_ids_stay_unique_and_stable_across_commands(commands):
    entries, known = (), {}
    for parts in commands:
        path = Path(Path.cwd().anchor, *parts, "1.jpg")
        found = entries_for([Source(path, parts[-1], path.parent)], "")
        entries = merge_inputs(entries, found, [path], drop_missing=False)
        ids = {entry.file: entry.lesion for entry in entries}
        assert len(set(ids.values())) == len(entries)
        assert known.items() <= ids.items()
        known = ids


@pytest.fixture
def arrive(put_frame, tmp_path):
    (tmp_path / "inbox").mkdir()

    def write(name, study, number, instance=1):
        tags = {"StudyInstanceUID": f"1.2.{study}", "SOPInstanceUID": f"1.2.{study}.{instance}"}
        tags |= {"PatientID": f"P{study}", "AccessionNumber": f"ACC{study}"}
        image = read_image(put_frame("seed.jpg", number))
        return write_dicom(tmp_path / "inbox" / name, [image], **tags)

    return write


def test_a_study_keeps_its_id_and_exports_whatever_else_comes_and_goes(score, arrive, table, out):
    def studies():
        score("inbox")
        return {row["study_uid"]: (row["lesion"], row["depth"]) for row in table("lesions.csv")}

    first = arrive("IM1", 1, 2)
    alone = studies()
    second = arrive("IM2", 2, 0)
    both = studies()
    assert alone == {"1.2.1": ("inbox", "SM2-3")} and alone.items() < both.items()
    exported = {file: file.read_bytes() for file in idps.export(out, "fhir").files}

    first.unlink()
    assert studies() == both
    arrive("IM1", 3, 1)
    second.unlink()
    assert both.items() < studies().items()
    assert exported == {file: file.read_bytes() for file in exported}
    assert not (out / "earlier").exists()

    arrive("late", 1, 0, instance=2)
    assert len(score("inbox").lesions[0].frames) == 2
    assert table("frames.csv", "accession") == ["ACC1", "ACC1", "ACC2", "ACC3"]
    assert [len(lesion.frames) for lesion in score("inbox", drop_missing=True).lesions] == [1, 1]


def test_a_dropped_study_s_id_does_not_pass_to_the_next(score, arrive):
    arrive("IM1", 1, 2)
    assert score("inbox").lesions[0].lesion == "inbox"
    arrive("IM1", 2, 0)
    (lesion,) = score("inbox", drop_missing=True).lesions
    assert lesion.lesion.startswith("inbox/S-")


def test_an_image_without_tags_leaves_a_study_once_there_are_two(score, arrive, put_frame):
    arrive("IM1", 1, 0)
    put_frame("inbox/photo.jpg", 1)
    assert len(score("inbox").lesions) == 1
    arrive("IM2", 2, 0)
    first, _, other = score("inbox").lesions
    assert (first.lesion, len(first.frames), other.lesion) == ("inbox", 1, "inbox (no study)")


def test_anonymizing_leaves_no_study_tag(score, arrive, table, out):
    arrive("IM1", 77777, 0)
    score("inbox")
    assert table("lesions.csv", "accession") == ["ACC77777"]
    idps.score(None, out, anonymize=True, reports=False)
    assert not any(b"77777" in file.read_bytes() for file in out.rglob("*.[cjs]*"))

import pytest

from idps import FrameResult, InputError, Status
from idps.core.provenance import Provenance
from idps.validation.inclusion import build_cohort
from idps.validation.matching import Lesion
from idps.validation.pathology import OutcomeColumn, read_pathology


def lesion(name, *, picture=None, measured=True, **fields):
    features = {"diameter": 1.0 if measured else None}
    frame = FrameResult(status=Status.SCORED, features=features, digest=picture or name)
    return Lesion(
        id=name,
        real_id=name,
        shown_id=name,
        frames=(frame,),
        identifiers=frame.identifiers,
        **fields,
    )


@pytest.fixture
def cohort(sheet):
    def join(lesions, rows, seen=None):
        pathology = read_pathology(sheet("lesion,patient,depth", rows), OutcomeColumn())
        return build_cohort(
            lesions, pathology, code=str, seen=seen or Provenance(), roles=["trained"]
        )

    return join


def test_every_lesion_and_row_is_accounted_for(cohort):
    lesions = [*map(lesion, "abcde"), lesion("f", no_call="too dark")]
    depths = {"a": "SM2", "b": "T2", "c": "LGIN", "d": "", "f": "SM3", "x": "EP"}
    found = cohort(lesions, [(name, "", depth) for name, depth in depths.items()])
    assert [case.lesion.id for case in found.cases] == ["a"]
    assert [line[1:] for line in found.exclusions] == [
        ("no pathology result in the sheet", 1, 0),
        ("no row in the sheet", 1, 0),
        ("T2 or deeper", 1, 0),
        ("not a cancer", 1, 0),
        ("too dark", 1, 1),
    ]
    assert [row.line for row, _ in found.unmatched] == [7]


def test_rows_may_repeat_but_not_conflict(cohort):
    assert len(cohort([lesion("a")], [("a", "p", "SM2"), ("a", "", "SM3")]).cases) == 1
    with pytest.raises(InputError, match="row 2, row 3: lesion 'a' has conflicting results"):
        cohort([lesion("a")], [("a", "", "SM2"), ("a", "", "MM")])
    with pytest.raises(InputError, match="conflicting patients"):
        cohort([lesion("a")], [("a", "p", "MM"), ("a", "q", "MM")])


def test_the_sheet_and_the_run_both_join_lesions_into_patients(cohort):
    lesions = [lesion("a"), lesion("b", patient="X"), lesion("c", patient="X"), *map(lesion, "de")]
    patients = ["p", "P", "", "unknown", "unknown"]
    found = cohort(lesions, zip("abcde", patients, ["EP"] * 5, strict=True))
    assert found.patients.tolist() == [1, 1, 1, 2, 3]


def test_one_picture_under_two_patients(cohort):
    lesions = [lesion("a", picture="same"), lesion("b", picture="same")]
    with pytest.raises(InputError, match="two patients:\n  'a' and 'b'"):
        cohort(lesions, [("a", "", "EP"), ("b", "", "EP")])
    assert len(cohort(lesions, [("a", "p", "EP"), ("b", "p", "EP")]).cases) == 2
    blanks = [lesion(name, picture="black", measured=False) for name in "ab"]
    assert len(cohort(blanks, [("a", "p", "EP"), ("b", "q", "EP")]).cases) == 2


def test_a_frame_that_the_model_saw_takes_its_whole_patient_out(cohort):
    rows = [("a", "p", ""), ("b", "p", "EP"), ("c", "q", "EP")]
    found = cohort([*map(lesion, "abc")], rows, Provenance().also_trained_on(["a"]))
    assert [case.lesion.id for case in found.cases] == ["c"]

from pathlib import Path

import pytest

import idps
from idps import InputError


@pytest.fixture
def sheet(tmp_path):
    def write(text, name="manifest.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def test_it_gives_lesion_patient_and_scale(score, put_frame, sheet, table, out):
    for number in range(3):
        put_frame(f"in/flat/{number}.jpg", number)
    manifest = sheet(
        "File;Lesion;Patient ID;um per px\n"
        "0.jpg;007;H-4711;5\nflat\\1.JPG;007;H-4711;\nin/flat/2.jpg;7;H-4711;10\n"
    )
    run = score("in", manifest=manifest)
    assert table("lesions.csv", "lesion") == ["007", "7"]
    assert table("lesions.csv", "patient") == [run.patient_code("H-4711")] * 2
    assert not any(b"H-4711" in path.read_bytes() for path in out.glob("*.*"))
    assert [frame.evidence.um_per_px for frame in run.frames] == [5, None, 10]
    last = {row["file"][-5]: row for row in table("vessels.csv")}
    assert last["1"]["length_um"] == ""
    assert float(last["2"]["length_um"]) == pytest.approx(10 * float(last["2"]["length_px"]), 0.01)
    assert run.sources("7")[0].subject == {"patient": "H-4711"} and not run.notes

    again = score("in")
    assert (again.fresh, table("lesions.csv", "lesion")) == (0, ["flat"])
    assert "length_um" not in table("vessels.csv")[0]


def test_it_can_stand_for_the_inputs_and_name_folders(score, put_frame, sheet):
    put_frame("a/1.jpg", 0)
    put_frame("a/2.jpg", 1)
    put_frame("unlisted/1.jpg", 2)
    run = score(manifest=sheet("file,lesion\na,first\na/2.jpg,second\n"))
    assert [lesion.lesion for lesion in run.lesions] == ["first", "second"]


def test_patients_in_one_folder_are_kept_apart_with_the_same_codes_anywhere(
    score, put_frame, sheet, table, out, tmp_path
):
    put_frame("in/1.jpg")
    put_frame("in/2.jpg")
    manifest = sheet("file,patient\n1.jpg,007\n2.jpg,7\n")
    run = score("in", manifest=manifest)
    assert len({lesion.patient for lesion in run.lesions}) == 2
    score("in", manifest=manifest, out=tmp_path / "other")
    assert (out / "lesions.csv").read_bytes() == (tmp_path / "other/lesions.csv").read_bytes()


def test_a_listed_file_that_is_missing_rules_out_a_shallow_call(score, put_frame, sheet):
    put_frame("in/1.jpg", 0)
    manifest = sheet("file,lesion\n1.jpg,x\n2.jpg,x\n3.jpg,elsewhere\n")
    for _ in range(2):
        run = score("in", manifest=manifest, analyzer=idps.Analyzer())
        (lesion,) = run.lesions
        assert lesion.depth is None and len(run.failures) == 1 and "row 3" in run.notes[0]
    put_frame("in/2.jpg", 0)
    assert score("in", manifest=manifest, analyzer=idps.Analyzer()).lesions[0].depth == "EP-SM1"


def test_an_unlisted_folder_does_not_join_a_lesion_of_its_name(score, put_frame, sheet):
    put_frame("in/1/a.jpg", 0)
    put_frame("in/2/b.jpg", 1)
    run = score("in", manifest=sheet("file,lesion\nb.jpg,1\n"))
    assert [len(lesion.frames) for lesion in run.lesions] == [1, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,lesion\n1.jpg,x\n", "row 2: 1.jpg could be"),
        ("file,lesion\na/1.jpg,x\na/1.jpg,y\n", "disagree"),
        ("file,lesion,patient\na/1.jpg,x,p\nb/1.jpg,x,q\n", "different patients"),
        ("file,um_per_px\na/1.jpg,4000\n", "row 2: The pixel size"),
        ("file,lesion\nnone.jpg,x\n", "No row"),
        ("file,lesion\n,x\n", "names no file"),
        ("file,patient\na/1.jpg,2.02403E+11\n", "rounded the patient"),
        ("file,lesion\na/1.jpg,x\na/2.jpg,\n", "row 3 names no lesion"),
    ],
)
def test_what_is_ambiguous_is_refused_before_any_work(score, put_frame, sheet, out, text, cause):
    put_frame("in/a/1.jpg")
    put_frame("in/a/2.jpg")
    put_frame("in/b/1.jpg")
    with pytest.raises(InputError, match=cause):
        score("in", manifest=sheet(text))
    assert not list(out.glob("idps-store/frames/*"))


def files_by_lesion(run):
    return {a.lesion: [Path(frame.path).name for frame in a.frames] for a in run.lesions}


def test_a_row_does_not_take_an_earlier_batch_s_namesake(score, put_frame, sheet):
    for name in ("monday/1.jpg", "monday/2.jpg", "tuesday/1.jpg"):
        put_frame(name)
    score("monday", manifest=sheet("file,lesion,patient\n1.jpg,x,A\n2.jpg,x,A\n"))
    for _ in range(2):
        run = score("tuesday", manifest=sheet("file,lesion,patient\n1.jpg,y,B\n2.jpg,y,B\n"))
        x, y = run.lesions
        assert (x.patient, x.count(idps.Status.SCORED)) == (run.patient_code("A"), 2)
        assert (y.depth, y.count(idps.Status.FAILED)) == (None, 1)


def test_a_growing_sheet_corrects_earlier_files_only_while_they_are_the_same(
    score, put_frame, sheet
):
    for name in "abc":
        put_frame(f"{name}/1.jpg")
    score("a", "b", manifest=sheet("file,patient\na,A\nb,B\n"))
    put_frame("b/1.jpg", 1)
    run = score("c", manifest=sheet("file,patient\na,X\nb,Y\nc,C\n"))
    assert [lesion.patient for lesion in run.lesions] == list(map(run.patient_code, "XBC"))
    assert run.notes == ("Manifest rows that match no input: manifest.csv, row 3",)


def test_a_deleted_row_leaves_its_lesion_and_a_later_sheet_adds_to_it(score, put_frame, sheet):
    for number in range(3):
        put_frame(f"{number}.jpg", number)
    score(manifest=sheet("file,lesion\n0.jpg,x\n2.jpg,x\n"))
    run = score(manifest=sheet("file,lesion\n0.jpg,x\n"))
    assert files_by_lesion(run) == {"x": ["0.jpg"]} and "no longer lists" in run.notes[0]
    for _ in range(2):
        run = score(manifest=sheet("file,lesion\n1.jpg,x\n"))
        assert files_by_lesion(run) == {"x": ["0.jpg", "1.jpg"]} and "earlier" in run.notes[0]


def test_a_sheet_that_is_the_input_fails_each_row_that_is_missing(score, put_frame, sheet):
    put_frame("1.jpg")
    for _ in range(2):
        run = score(manifest=sheet("file,lesion\n1.jpg,x\n2.jpg,y\nTotal,\n"))
        assert [(a.lesion, a.status) for a in run.lesions] == [("x", "scored"), ("y", "failed")]


def test_a_missing_file_counts_against_its_folder_without_a_lesion_column(score, put_frame, sheet):
    put_frame("in/a/1.jpg", 0)
    put_frame("in/b/1.jpg", 0)
    for _ in range(2):
        run = score("in", manifest=sheet("file,patient\na/1.jpg,A\na/2.jpg,A\nb/1.jpg,B\n"))
        assert [lesion.depth for lesion in run.lesions] == [None, "EP-SM1"]
        assert len(run.frames) == 3


def test_a_word_for_nothing_is_no_id(score, put_frame, sheet):
    put_frame("a/1.jpg")
    put_frame("b/1.jpg")
    run = score(manifest=sheet("file,lesion,patient,accession\na,-,N/A,?\nb,-,N/A,?\n"))
    assert [(a.lesion, a.patient) for a in run.lesions] == [("a", None), ("b", None)]
    assert not run.sources("a")[0].subject

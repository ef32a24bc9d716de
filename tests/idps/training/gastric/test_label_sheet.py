import pytest
from PIL import Image

from idps.errors import InputError
from idps.training.gastric.label_sheet import find_sheet, read_label_sheet

HEADER = "file,patient,x1,y1,x2,y2,visible,bleeding,surface,tone,location\n"


@pytest.fixture
def read(tmp_path):
    for name in ("a/1.png", "a/2.png", "b/1.png", "b/only.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (8, 8)).save(tmp_path / name)

    def read(rows, header=HEADER):
        (tmp_path / "Findings.csv").write_text(header + rows, encoding="utf-8")
        entries, unlisted = read_label_sheet(find_sheet(tmp_path))
        return {entry.name: entry for entry in entries}, unlisted

    return read


def test_a_file_s_row_fills_in_over_its_folder_s(read):
    entries, unlisted = read(
        "a,007,,,,,,Yes,rough,red,antrum\na\\2.png,,1,2,3.5,4,,0,,,\nonly.png,8,NA,NA,NaN,n/a,no,,,,Body\n"
    )
    first, second, plain = entries["a/1.png"], entries["a/2.png"], entries["b/only.png"]
    assert first.classes == {"bleeding": 1, "surface": 1, "tone": 1, "location": 2}
    assert (first.patient, first.visible, first.box) == ("007", True, None)
    assert (second.patient, second.box) == ("007", (1, 2, 3.5, 4))
    assert second.classes == first.classes | {"bleeding": 0}
    assert (plain.visible, plain.classes) == (False, {"location": 1})
    assert unlisted == 1


def test_without_patients_a_picture_needs_no_row(read):
    entries, unlisted = read(
        "a/1.png;1;2;3;4\n", header="Labels\nFile name;left;top;right;bottom\n"
    )
    assert (len(entries), unlisted) == (4, 0)
    assert (entries["b/1.png"].visible, entries["b/1.png"].classes) == (None, {})


def test_findings_of_one_picture_overrule_a_folder_without_a_lesion(read):
    entries, _ = read("a,1,,,,,no,,,,\na/2.png,,,,,,,,,red,\n")
    assert entries["a/1.png"].visible is False
    assert (entries["a/2.png"].visible, entries["a/2.png"].classes) == (True, {"tone": 1})


def test_a_header_says_what_its_yes_means_or_is_asked_about(read):
    entries, _ = read("a,,,,,Y,胃窦\n", header="file,x1,y1,x2,y2,Rough surface,部位\n")
    assert entries["a/1.png"].classes == {"surface": 1, "location": 2}
    with pytest.raises(InputError, match=r"'Bleeding \(Y/N\)' the one for bleeding"):
        read("a,,,,,Y\n", header="file,x1,y1,x2,y2,Bleeding (Y/N)\n")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a/1.png,1,,,,,,,,1,", "row 2: tone is '1'. Write pale or red or unaltered"),
        ("a/1.png,1,,,,,,,yes,,", "Write rough or smooth"),
        ("a/1.png,1,,,,,,-1,,,", "bleeding is '-1'"),
        ("a/1.png,1,5,5,4,9,,,,,", "x1 < x2"),
        ("a/1.png,1,5,5,,,,,,,", "four empty cells"),
        ("a/1.png,1,1,1,4,4,no,,,,", "no lesion is visible"),
        ("a,1,1,1,4,4,,,,,", "this is a folder"),
        ("1.png,1,,,,,,,,,", "is not one image"),
        ("a/1.png,1,1,1,4,4,,,,,\na/1.png,1,2,2,6,6,,,,,", "one lesion only"),
        ("a,1,,,,,,,,,\na/1.png,2,,,,,,,,,", "another patient"),
        ("a,1,,,,,,,,,\nb,N/A,,,,,,,,,", "row 3: the patient is missing"),
        ("a,1,,,,,,,,,\nb/1.png,,1,1,4,4,,,,,", "row 3: the patient is missing"),
    ],
)
def test_what_could_be_misread_is_named(read, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(rows + "\n")

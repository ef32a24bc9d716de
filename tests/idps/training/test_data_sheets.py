import pytest

from idps import InputError
from idps.training.data_sheets import listed_patients, read_findings
from idps.training.origins import Origin

ORIGINS = [
    Origin(name="images/l1/a.jpg", folder="l1"),
    Origin(name="images/l2/a.jpg", folder="l2"),
    Origin(name="images/l2/b.jpg", folder="l2"),
]


@pytest.fixture
def listed(tmp_path):
    def listed(text):
        (tmp_path / "patients.csv").write_bytes(text.encode())
        return listed_patients(tmp_path, None, ORIGINS).ids

    return listed


@pytest.mark.parametrize(
    "text",
    [
        "file,patient\nimages/l1/a.jpg,007\nimages/l2/a.jpg,7\nimages/l2/b.jpg,7\n",
        "\ufeffFile name;Patient ID\r\nl1\\A.JPG;007\r\nl2\\a;7\r\nb;7\r\n",
        "file,patient\nD:/x/images/l1/a.jpg,007\nD:/x/images/l2/a.jpg,7\nb.jpg,7\n",
        "lesion,patient\nl1,007\nl2,7\n",
    ],
)
def test_a_sheet_may_name_files_or_lesions(listed, text):
    assert listed(text) == ["007", "7", "7"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lesion,patient\nl1,1\nl2,\n", "no patient for images/l2/a.jpg"),
        ("file,patient\na.jpg,1\na.jpg,2\nb.jpg,2\n", "two patients"),
        ("file,name\na.jpg,1\n", "'patient'"),
    ],
)
def test_a_frame_without_one_patient_is_refused(listed, text, message):
    with pytest.raises(InputError, match=message):
        listed(text)


def test_an_empty_finding_is_unsure(tmp_path):
    (tmp_path / "s.csv").write_text("file,nodular\na,Yes\nb,no\nc,\n")
    assert read_findings(tmp_path / "s.csv", "nodular") == {"a": True, "b": False}
    (tmp_path / "s.csv").write_text("file,nodular\na,yes\na,no\n")
    with pytest.raises(InputError, match="twice"):
        read_findings(tmp_path / "s.csv", "nodular")


def test_a_frame_is_not_taken_for_the_lesion_of_its_number(tmp_path):
    (tmp_path / "Patients.csv").write_text("lesion,patient\n1,Ada\n2,Bo\n")
    origins = [Origin(name=f"images/{n}.jpg", folder=n[0]) for n in ("1/1", "1/2", "2/1")]
    assert listed_patients(tmp_path, None, origins).ids == ["Ada", "Ada", "Bo"]


def test_boxes_may_name_their_own_patients(tmp_path):
    (tmp_path / "boxes.csv").write_text("file,label,patient\na.jpg,A,1\na.jpg,B1,1\nb.jpg,A,2\n")
    assert listed_patients(tmp_path, None, ORIGINS).ids == ["1", "1", "2"]

import subprocess
import sys

import pydicom
import pytest

from idps.inputs import OWN_VIDEO, Header, find_sources, probe
from tests.clips import dicom_of, write_clip, write_dicom


@pytest.mark.parametrize(
    ("frames", "tags", "kind"),
    [
        (1, {}, "still"),
        (1, {"FrameTime": 40}, "still"),
        (2, {}, "stills"),
        (2, {"FrameTime": 0}, "stills"),
        (2, {"FrameTime": 40}, "video"),
        (2, {"FrameTimeVector": [0, 40]}, "video"),
        (2, {"CineRate": 25}, "video"),
        (1, {"Manufacturer": "idps"}, "own"),
    ],
)
def test_kinds_of_dicom(tmp_path, views, frames, tags, kind):
    path = write_dicom(tmp_path / "1.jpg", views[:frames], **tags)
    header = probe(path)
    assert (header.kind, header.is_dicom) == (kind, True)
    assert header == probe(path.read_bytes()) == probe(pydicom.dcmread(path))


def test_patient_and_subject(views):
    def header(**tags):
        return probe(dicom_of(views[:1], **tags))

    assert header().patient == "0074711"
    assert header(PatientID="").patient == "DOE JANE 19500203"
    assert header().subject == header(PatientName="DOE^JANE^^").subject
    others = [{"PatientID": "74711"}, {"PatientName": "Roe"}, {"StudyInstanceUID": "1.2"}, {}]
    assert len({header(**tags).subject for tags in others}) == 4
    nobody = header(PatientID="", PatientName="", PatientBirthDate="", StudyInstanceUID="")
    assert (nobody.patient, nobody.subject) == (None, None)
    assert "74711" not in repr(header())


@pytest.mark.parametrize(
    ("spacing", "um"),
    [([0.004, 0.004], 4), ([1, 1], None), ([0.2646] * 2, None), ([0.004, 0.005], 4), ("", None)],
)
def test_only_a_plausible_scale_is_taken(views, spacing, um):
    assert probe(dicom_of(views[:1], PixelSpacing=spacing)).um_per_px == um


def test_a_file_cut_within_its_tags_is_not_taken_for_another_patient_s(tmp_path, views):
    content = write_dicom(tmp_path / "a", views[:1]).read_bytes()
    assert {probe(content[:n]).subject for n in range(132, 900)} == {None, probe(content).subject}


def test_the_unreadable_is_a_still(tmp_path):
    (tmp_path / "empty.mp4").touch()
    assert {probe(tmp_path / name) for name in ("empty.mp4", "absent", "")} == {Header()}


def test_each_video_is_a_lesion_and_our_own_files_are_passed_over(tmp_path, views):
    case = tmp_path / "case"
    case.mkdir()
    write_clip(case / "a.mp4", views)
    write_clip(case / "b", views, format="mpegts")
    write_dicom(case / "c", views)
    write_dicom(case / "d", views, FrameTime=40)
    write_dicom(case / "e.dcm", views[:1], Manufacturer="idps")
    for suffix in ("mp4", "mkv"):
        write_clip(case / f"f.{suffix}", views, comment=OWN_VIDEO)
    found = [(one.path.name, one.lesion, one.header.kind) for one in find_sources([case])]
    assert found == [
        ("a.mp4", "a", "video"),
        ("b", "b", "video"),
        ("c", "case", "stills"),
        ("d", "d", "video"),
    ]


def test_stills_import_neither_pydicom_nor_av(tmp_path, mucosa, encode):
    (tmp_path / "1.jpg").write_bytes(encode(mucosa))
    code = (
        "import sys; from idps.inputs import find_sources, read_image;"
        "read_image(find_sources([sys.argv[1]])[0].path);"
        "assert not {'av', 'pydicom'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)

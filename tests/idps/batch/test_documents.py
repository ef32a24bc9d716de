"""A PACS exports a study's reports and notes along with its pictures."""

import pytest
from pydicom import uid

import idps
from idps.inputs import probe, read_image
from tests.clips import write_dicom, write_document


@pytest.fixture
def study(put_frame, tmp_path):
    folder = tmp_path / "in/study"
    (folder / "notes").mkdir(parents=True)
    write_dicom(folder / "IM1", [read_image(put_frame("seed.jpg", 0))])
    write_document(folder / "SR1")
    write_document(folder / "notes/KO1", uid.KeyObjectSelectionDocumentStorage)
    return folder


@pytest.mark.parametrize("given", ["folder", "files", "manifest"])
def test_a_document_is_named_and_leaves_the_call_alone(study, tmp_path, given):
    manifest = tmp_path / "manifest.csv"
    manifest.write_text("file,lesion\nin/study/IM1,study\nin/study/SR1,study\n")
    inputs = {"folder": study, "files": list(study.iterdir()), "manifest": []}[given]
    options = {"manifest": manifest if given == "manifest" else None, "reports": False}
    run = idps.score(inputs, tmp_path / "out", **options)
    assert [(lesion.lesion, lesion.depth) for lesion in run.lesions] == [("study", "EP-SM1")]
    (note,) = run.notes
    assert str(study / "SR1") in note and "no image" in note and not run.failures


def test_file_by_file_a_document_fails_alone(study, tmp_path):
    run = idps.score(study, tmp_path / "out", group_by="file", reports=False)
    assert [lesion.depth for lesion in run.lesions].count("EP-SM1") == 1
    assert ["no image" in reason for reason in run.failures.values()] == [True, True]


def test_the_library_agrees(study, measuring_analyzer):
    for source in (study, [study / "IM1", study / "SR1"]):
        assert measuring_analyzer.analyze_lesion(source).depth == "EP-SM1"
    with pytest.raises(idps.UsageError, match="SR1 is a DICOM report"):
        measuring_analyzer.analyze_lesion(study / "SR1")
    with pytest.raises(idps.InputError, match="no image"):
        measuring_analyzer.analyze_frame(study / "SR1")


def test_a_document_alone_is_refused_by_name(study, tmp_path):
    with pytest.raises(idps.UsageError, match="SR1 is a DICOM report"):
        idps.score(study / "SR1", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_picture_cut_before_its_pixels_still_blocks(study, tmp_path):
    content = (study / "IM1").read_bytes()
    assert {probe(content[:n]).kind for n in range(132, 900)} == {"still"}
    (study / "IM2").write_bytes(content[: content.index(b"\x28\x00\x02\x00")])
    run = idps.score(study, tmp_path / "out", reports=False)
    assert list(run.failures) == [str(study / "IM2")]
    assert {lesion.depth for lesion in run.lesions} == {None}


@pytest.mark.parametrize(
    ("kind", "passed_over"),
    [
        (uid.ColorSoftcopyPresentationStateStorage, True),
        (uid.EncapsulatedPDFStorage, True),
        (uid.RawDataStorage, False),
        (uid.VLEndoscopicImageStorage, False),
        ("1.2.3.4", False),
    ],
)
def test_only_kinds_that_never_hold_a_frame_are_documents(tmp_path, kind, passed_over):
    assert (probe(write_document(tmp_path / "a", kind)).kind == "document") == passed_over

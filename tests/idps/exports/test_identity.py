import pytest

from idps import InputError, load_run
from idps.exports.identity import identity_of


def who(run):
    (lesion,) = run.lesions
    return identity_of(run, lesion)


def test_the_manifest_fills_the_gaps_of_the_header(hospital):
    hospital.dicom("a/1.dcm", 0, 2, AccessionNumber="")
    hospital.jpeg("a/2.jpg", 1)
    identity = who(hospital.score({"file": "a", "patient": "0074711", "accession": "B-2"}))
    assert identity.subject.accession == "B-2"
    assert identity.subject.study_uid == "1.2.826.0.1.3680043.8.498.1"
    assert [(image.several, image.frames) for image in identity.images] == [(True, (1, 2))]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"patient": "74711"}, "patient id"),
        ({"patient": "0074711", "study_uid": "1.2.3"}, "study UID"),
        ({"patient": "0074711", "birth_date": "1950-03-02"}, "birth date"),
    ],
)
def test_a_manifest_that_contradicts_the_header_is_refused(hospital, row, cause):
    hospital.dicom("a/1.dcm")
    with pytest.raises(InputError, match=f"manifest and the DICOM files disagree on: {cause}"):
        who(hospital.score({"file": "a", **row}))


def test_a_patient_without_a_study_is_not_enough(hospital):
    hospital.jpeg("a/1.jpg")
    with pytest.raises(InputError, match="no patient or study"):
        who(hospital.score())
    with pytest.raises(InputError, match="no study is known"):
        who(hospital.score({"file": "a", "patient": "1"}))


def test_one_examination_is_one_study_in_any_run(hospital):
    rows = [("a", "1", "X"), ("b", "1", "X"), ("c", "1", "Y"), ("d", "2", "X")]
    for folder, *_ in rows:
        hospital.jpeg(f"{folder}/1.jpg")
    sheet = [dict(zip(("file", "patient", "accession"), row, strict=True)) for row in rows]
    studies = []
    for out in ("first", "second"):
        hospital.out = hospital.root / out
        run = hospital.score(*sheet)
        studies.append([identity_of(run, lesion).subject.study_uid for lesion in run.lesions])
    a, b, c, d = studies[0]
    assert a == b and len({a, c, d}) == 3
    assert studies[0] == studies[1]


def test_a_file_that_was_replaced_or_removed_names_nobody(hospital):
    path = hospital.dicom("a/1.dcm")
    run = hospital.score()
    hospital.dicom("a/1.dcm", PatientID="another")
    with pytest.raises(InputError, match="has changed since it was scored"):
        who(run)
    path.unlink()
    with pytest.raises(InputError, match="cannot be read again"):
        who(run)


def test_an_anonymized_run_gives_away_nothing_in_any_format(hospital, pdf_text):
    source = hospital.dicom("Yamada/1.dcm")
    (lesion,) = hospital.score(anonymize=True).lesions
    done = hospital.export("pdf", "dicom", "fhir", "graphml", lesions="Yamada")
    assert "anonymized" in done.notes[0]
    secrets = ("Yamada", "山田", "0074711", "19500203", "1950-02-03", "A-100", "20240517")
    secrets += ("2024-05-17", "1.2.826.0.1.3680043.8.498.", str(source.parent))
    for name, content in hospital.files().items():
        text = name + content.decode(errors="ignore")
        text += pdf_text(content) if name.endswith(".pdf") else ""
        assert not [secret for secret in secrets if secret in text], name
    assert {item.PatientID for item in hospital.instances(lesion.lesion)} == {lesion.patient}


def test_a_picture_that_the_manifest_leaves_out_is_not_filed_under_its_neighbour(hospital):
    hospital.jpeg("a/1.jpg", 0)
    hospital.jpeg("a/2.jpg", 2)
    run = hospital.score({"file": "a/1.jpg", "patient": "1", "accession": "X"})
    with pytest.raises(InputError, match=r"does not list .*2\.jpg"):
        who(run)
    hospital.correct(run.frames[1], switches={"left_out": True})
    assert who(load_run(hospital.out)).subject.patient == "1"


def test_another_language_is_a_new_version_with_the_same_coded_content(hospital, pdf_text):
    hospital.dicom("a/1.dcm")
    hospital.score()
    hospital.export("dicom")
    report, image, pdf = hospital.instances("a")
    hospital.export("dicom", language="ja")
    new_report, new_image, new_pdf = hospital.instances("a")
    assert new_image.SOPInstanceUID != image.SOPInstanceUID
    assert "判定" in pdf_text(new_pdf.EncapsulatedDocument) and "判定" not in pdf_text(
        pdf.EncapsulatedDocument
    )
    texts = [
        [item.value for item in each.iterall() if item.keyword == "TextValue"]
        for each in (report, new_report)
    ]
    assert texts[0] == texts[1] != []

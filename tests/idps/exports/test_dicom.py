import subprocess
import time
from contextlib import suppress

import highdicom
import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes

import idps
from idps.exports.measurement_report import SCHEME
from tests.hospital_network import Orthanc


def items(report):
    """The measurement group's content, by code."""
    found = {}
    for item in report.ContentSequence[-1].ContentSequence[0].ContentSequence:
        found.setdefault(
            highdicom.sr.CodedConcept.from_dataset(item.ConceptNameCodeSequence[0]).value, []
        ).append(item)
    return found


def referenced(sequence):
    return [
        instance.ReferencedSOPInstanceUID
        for study in sequence
        for series in study.ReferencedSeriesSequence
        for instance in series.ReferencedSOPSequence
    ]


@pytest.fixture
def varied(hospital):
    """A corrected DICOM lesion in its second version, JPEGs from a manifest, and a no-call."""
    hospital.dicom("a/1.dcm", 0, 2)
    hospital.jpeg("b/1.jpg", 1)
    hospital.jpeg("c/1.jpg", cut_off=True)
    run = hospital.score(
        {
            "file": "b",
            "lesion": "食管 b",
            "patient": "007",
            "name": "Müller, Jürgen",
            "accession": "B-1",
        },
        {"file": "c", "patient": "008", "name": "王小明", "study_date": "2024/5/17", "sex": "女"},
    )
    hospital.export("dicom", lesions="a")
    hospital.correct(run.groups["a"].rows[1][1], switches={"left_out": True})
    assert len(hospital.export("dicom").files) == 9
    return hospital


def test_the_three_instances_join_the_source_s_study_and_say_what_the_model_did(hospital):
    source = pydicom.dcmread(hospital.dicom("a/1.dcm"))
    (lesion,) = hospital.score().lesions
    hospital.export("dicom", "pdf")
    report, capture, document = instances = hospital.instances("a")
    for instance in instances:
        for keyword in ("PatientID", "PatientBirthDate", "StudyInstanceUID", "AccessionNumber"):
            assert instance[keyword].value == source[keyword].value
        assert instance.PatientName == "Yamada^Tarou=山田^太郎=やまだ^たろう"
        assert instance.Manufacturer == "idps"
    assert len({item.SeriesInstanceUID for item in (source, *instances)}) == 4
    assert (report.VerificationFlag, report.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")
    assert document.VerificationFlag == "UNVERIFIED"
    assert "PredecessorDocumentsSequence" not in report
    pdf = document.EncapsulatedDocument[: document.EncapsulatedDocumentLength]
    assert pdf == hospital.files()["pdf/a.pdf"]
    assert capture.pixel_array.mean() > 30
    assert lesion.model.fitted_on in capture.ImageComments
    evidence = referenced(report.CurrentRequestedProcedureEvidenceSequence)
    assert sorted(evidence) == sorted([source.SOPInstanceUID, capture.SOPInstanceUID])

    parsed = highdicom.sr.srread(hospital.exports / "dicom/a-report.dcm")
    assert parsed.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    (group,) = parsed.content.get_image_measurement_groups()
    assert group.tracking_identifier == "a"
    values = {item.name.value: item.value for item in group.get_measurements()}
    assert values["p_deep"] == lesion.p_deep
    assert {name: values[name] for name in lesion.features} == lesion.features
    log_odds = values["baseline"] + sum(v for name, v in values.items() if name.startswith("shap_"))
    assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(lesion.p_deep)
    assert items(report)["depth"][0].ConceptCodeSequence[0].CodeValue == lesion.depth
    assert items(report)["fitted_on"][0].TextValue == lesion.model.fitted_on
    assert any("research only" in item.TextValue for item in items(report)["121106"])


def test_what_is_written_for_jpegs_corrections_and_no_call(varied):
    report, capture, _ = varied.instances("食管_b")
    assert (report.PatientName, report.PatientID) == ("Müller^Jürgen", "007")
    assert referenced(report.CurrentRequestedProcedureEvidenceSequence) == [capture.SOPInstanceUID]

    corrected = items(varied.instances("a")[0])
    assert corrected["depth"][0].ConceptCodeSequence[0].CodeValue == "EP-SM1"
    assert corrected["was_depth"][0].ConceptCodeSequence[0].CodeValue == "SM2-3"
    assert "which changed the call" in corrected["corrections"][0].TextValue
    assert corrected["121112"][0].ReferencedSOPSequence[0].ReferencedFrameNumber == 1

    report, capture, _ = varied.instances("c")
    assert (report.PatientName, report.PatientSex, report.StudyDate) == ("王小明", "F", "20240517")
    assert items(report)["depth"][0].ConceptCodeSequence[0].CodeValue == "no_call"
    assert "not a negative result" in items(report)["121077"][0].TextValue
    assert not any(item[0].ValueType == "NUM" for item in items(report).values())
    assert "EP-SM1" not in str(report)


def test_every_code_is_the_standard_s_or_our_own(hospital):
    hospital.dicom("a/1.dcm")
    hospital.score()
    hospital.export("dicom")
    used = set()

    def collect(item, element):
        if element.keyword == "CodeValue":
            used.add((item.CodingSchemeDesignator, item.CodeValue))

    for instance in hospital.instances("a"):
        instance.walk(collect)
    known = {("RFC5646", "en-US")}
    for scheme in (codes.DCM, codes.LN, codes.SCT):
        for concept in scheme.dir():
            with suppress(RuntimeError):  # A few names stand for several codes.
                code = getattr(scheme, concept)
                known.add((code.scheme_designator, code.value))
    assert len(used) > 40
    assert {code for code in used - known if code[0] not in (SCHEME, "UCUM")} == set()


def test_a_changed_result_gets_new_uids_and_points_to_the_old(hospital):
    hospital.dicom("a/1.dcm", 0, 2)
    frame = hospital.score().frames[1]
    hospital.export("dicom")
    first, files = hospital.instances("a"), hospital.files()

    hospital.score()
    time.sleep(1.01)  # so that a time from the clock would show
    elsewhere = hospital.export("dicom", folder=hospital.root / "elsewhere")
    assert {f"dicom/{path.name}": path.read_bytes() for path in elsewhere.files} == files

    versions = [first]
    for left_out in (True, False):
        hospital.correct(frame, switches={"left_out": left_out})
        hospital.export("dicom")
        report, capture, document = hospital.instances("a")
        for place, pointing in ((0, report), (2, document)):
            earlier = [old[place].SOPInstanceUID for old in reversed(versions)]
            assert referenced(pointing.PredecessorDocumentsSequence) == earlier
        old_capture = capture.ReferencedImageSequence[0].ReferencedSOPInstanceUID
        assert old_capture == versions[-1][1].SOPInstanceUID
        versions.append([report, capture, document])
    assert len({item.SOPInstanceUID for version in versions for item in version}) == 9
    assert len({items(report)["112040"][0].UID for report, *_ in versions}) == 1


def test_a_lesion_given_to_another_patient_never_points_into_the_first_one_s_record(hospital):
    hospital.jpeg("a/1.jpg")
    for patient in ("1", "2"):
        hospital.score({"file": "a", "patient": patient, "study_date": "2024-05-17"})
        done = hospital.export("dicom")
    assert "under another patient or study" in done.notes[0]
    assert "PredecessorDocumentsSequence" not in hospital.instances("a")[0]


@pytest.mark.filterwarnings("error")
def test_a_source_s_invalid_ids_are_repeated_without_a_word(hospital, capfd):
    with pytest.warns(UserWarning):
        hospital.dicom(
            "a/1.dcm", StudyInstanceUID="1.02.3", SOPInstanceUID="1.02.4", PatientName="X"
        )
    hospital.score()
    hospital.export("dicom")
    assert b"1.02.3" in hospital.files()["dicom/a-report.dcm"]
    assert capfd.readouterr() == ("", "")


def test_its_own_output_is_passed_over_as_input(hospital):
    hospital.dicom("a/1.dcm")
    hospital.score()
    for path in hospital.export("dicom").files:
        (hospital.inputs / "a" / path.stem).write_bytes(path.read_bytes())
    assert len(hospital.score().frames) == 1


def test_dciodvfy_finds_no_error(program, request, other_outcome):
    dciodvfy, hospital = program("dciodvfy"), request.getfixturevalue("varied")
    paths = list(hospital.exports.glob("dicom/*"))
    hospital.out = hospital.root / "second"
    hospital.score(analyzer=other_outcome, anonymize=True)
    paths += hospital.export("dicom", lesions="a").files
    assert len(paths) == 12
    for path in paths:
        said = subprocess.run([dciodvfy, path], capture_output=True, errors="replace").stderr
        assert any(name in said for name in ("ComprehensiveSR", "SCImage", "EncapsulatedPDF"))
        assert [line for line in said.splitlines() if "Error" in line] == [], path.name


@pytest.fixture
def orthanc(program, tmp_path):
    program("Orthanc")
    with Orthanc(tmp_path / "orthanc") as server:
        yield server.start().ask


def test_a_round_trip_through_orthanc(orthanc, varied):
    source = orthanc("instances", (varied.inputs / "a/1.dcm").read_bytes())
    files = varied.files()
    stored = {name: orthanc("instances", content) for name, content in files.items()}
    for name, answer in stored.items():
        assert answer["Status"] == "Success"
        assert (answer["ParentStudy"] == source["ParentStudy"]) == name.startswith("dicom/a-")
        assert orthanc(f"instances/{answer['ID']}/file") == files[name]
    patients = [patient["MainDicomTags"]["PatientName"] for patient in orthanc("patients?expand")]
    assert {"Müller^Jürgen", "王小明"} < set(patients) and len(patients) == 3
    assert orthanc(f"instances/{stored['dicom/a-pdf.dcm']['ID']}/pdf").startswith(b"%PDF")
    assert orthanc(f"instances/{stored['dicom/a-evidence.dcm']['ID']}/preview")[1:4] == b"PNG"

    again = varied.export("dicom", folder=varied.root / "again", lesions="c").files
    assert {orthanc("instances", path.read_bytes())["Status"] for path in again} == {
        "AlreadyStored"
    }

    fetched = varied.root / "fetched/study"
    fetched.mkdir(parents=True)
    for instance in orthanc(f"studies/{source['ParentStudy']}/instances"):
        (fetched / instance["ID"]).write_bytes(orthanc(f"instances/{instance['ID']}/file"))
    assert len(idps.score(fetched, varied.root / "second", reports=False).frames) == 2

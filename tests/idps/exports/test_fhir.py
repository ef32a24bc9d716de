import base64
import json
from importlib import import_module
from xml.etree import ElementTree

import pytest

RELEASES = ("fhir.resources.R4B", "fhir.resources")  # the second is R5


def validate(report):
    for release in RELEASES:
        import_module(f"{release}.diagnosticreport").DiagnosticReport.model_validate(report)
    assert not [empty for empty in ('""', "[]", "{}", "null") if f": {empty}" in json.dumps(report)]
    assert [r["reference"] for r in report["result"]] == [
        f"#{r['id']}" for r in report["contained"]
    ]
    assert {item["status"] for item in (report, *report["contained"])} == {"preliminary"}
    return report


def components(observation):
    return {item["code"]["coding"][0]["code"]: item for item in observation["component"]}


def test_the_report_names_its_patient_and_study_and_holds_the_result(hospital):
    hospital.dicom("a/1.dcm")
    (lesion,) = hospital.score({"file": "a", "lesion": "<a> & b"}).lesions
    hospital.export("fhir", "pdf")
    report = validate(hospital.fhir("a_b"))
    assert report["subject"]["identifier"] == {"value": "0074711"}
    assert "山田 太郎" in report["subject"]["display"]
    assert report["basedOn"][0]["identifier"]["value"] == "A-100"
    assert report["effectiveDateTime"] == "2024-05-17"
    call, _, *features = report["contained"]
    assert call["derivedFrom"][0]["identifier"]["value"] == "urn:oid:1.2.826.0.1.3680043.8.498.1"
    assert call["valueCodeableConcept"]["coding"][0]["code"] == lesion.depth
    assert components(call)["p_deep"]["valueQuantity"]["value"] == lesion.p_deep
    values = {
        item["code"]["coding"][0]["code"]: item["valueQuantity"]["value"] for item in features
    }
    assert values == lesion.features
    narrative = [paragraph.text for paragraph in ElementTree.fromstring(report["text"]["div"])]
    assert narrative[0] == "Lesion <a> & b"
    assert (
        lesion.model.fitted_on in report["conclusion"] and "research only" in report["conclusion"]
    )
    assert base64.b64decode(report["presentedForm"][0]["data"]) == hospital.files()["pdf/a_b.pdf"]

    with pytest.raises(ValueError, match="issued"):
        validate(report | {"issued": "yesterday"})


def test_a_correction_replaces_the_report_and_no_call_has_no_value(hospital):
    hospital.jpeg("a/1.jpg")
    (lesion,) = hospital.score({"file": "a", "patient": "1", "accession": "X"}).lesions
    hospital.export("fhir")
    first = validate(hospital.fhir("a"))
    (again,) = hospital.export("fhir", folder=hospital.root / "again").files
    assert again.read_bytes() == hospital.files()["fhir/a.json"]

    hospital.correct(lesion.frames[0], switches={"left_out": True})
    hospital.export("fhir")
    second = validate(hospital.fhir("a"))
    assert second["id"] != first["id"]
    assert [item["valueReference"]["identifier"] for item in second["extension"]] == first[
        "identifier"
    ]
    call = second["contained"][0]
    assert "dataAbsentReason" in call and "valueCodeableConcept" not in call
    assert set(components(call)) == {"was_depth", "was_p_deep"}
    assert components(call)["was_p_deep"]["valueQuantity"]["value"] == lesion.p_deep
    assert "not a negative result" in second["conclusion"]
    assert "Corrected by a person" in second["conclusion"]

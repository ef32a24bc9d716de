"""A result as one FHIR DiagnosticReport, with its observations contained in it.

It uses only elements that are the same in R4, R4B and R5.
"""

import base64
import json
from html import escape
from typing import Any

from idps.errors import InputError
from idps.exports import concepts
from idps.exports.character_sets import plain
from idps.exports.concepts import Concept, Quantity
from idps.exports.patient_study import PatientStudy
from idps.exports.versions import NAMESPACE, Issue, Version, uuid_of
from idps.reports import LesionSummary

Json = dict[str, Any]

CODE_SYSTEM = NAMESPACE.urn

_REPLACES = "http://hl7.org/fhir/StructureDefinition/diagnosticReport-replaces"
_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem"
_UNKNOWN = {"coding": [{"system": f"{_TERMINOLOGY}/data-absent-reason", "code": "unknown"}]}
_ENDOSCOPY = {"system": "http://loinc.org", "code": "18751-8", "display": "Endoscopy study"}
_OESOPHAGUS = {
    "coding": [{"system": "http://snomed.info/sct", "code": "32849002"}],
    "text": "Oesophagus",
}


def render_fhir(summary: LesionSummary, subject: PatientStudy, issue: Issue, pdf: bytes) -> bytes:
    """Render the report as JSON. The patient and study are named by their identifiers."""
    shared = {
        "status": "preliminary",
        "subject": _patient(subject),
        "effectiveDateTime": _day(subject.study_date),
        "issued": issue.version.issued,
    }
    call, *others = (
        {"resourceType": "Observation", **shared, "device": {"display": summary.software}, **own}
        for own in (_call(summary), *_findings(summary))
    )
    study = {"system": "urn:dicom:uid", "value": f"urn:oid:{subject.study_uid}"}
    call["derivedFrom"] = [{"type": "ImagingStudy", "identifier": study}]
    said = [summary.title, summary.result, summary.all_corrections, *summary.comments]
    paragraphs = [*filter(None, said), summary.basis, summary.notice, summary.assumption]
    body = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    report = {
        "resourceType": "DiagnosticReport",
        "id": str(uuid_of(issue.version.seed, "fhir")),
        "language": "en-GB",
        "text": {
            "status": "generated",
            "div": '<div xmlns="http://www.w3.org/1999/xhtml" lang="en-GB" xml:lang="en-GB">'
            f"{body}</div>",
        },
        "contained": [call, *others],
        "extension": [
            {
                "url": _REPLACES,
                "valueReference": {"type": "DiagnosticReport", "identifier": _identifier(old)},
            }
            for old in issue.replaces
        ],
        "identifier": [_identifier(issue.version)],
        "basedOn": _order(subject),
        "code": {"coding": [_ENDOSCOPY], "text": f"{summary.words.title}, for research only"},
        **shared,
        "result": [{"reference": f"#{item['id']}"} for item in (call, *others)],
        "conclusion": "\n".join(paragraphs),
        "conclusionCode": [_coded(concepts.answer(summary.lesion))],
        "presentedForm": [
            {
                "contentType": "application/pdf",
                "data": base64.b64encode(pdf).decode(),
                "title": summary.title,
            }
        ],
    }
    return json.dumps(_pruned(report), indent=1, ensure_ascii=False, allow_nan=False).encode()


def _call(summary: LesionSummary) -> Json:
    lesion = summary.lesion
    answer = concepts.answer(lesion)
    value: Json = {"dataAbsentReason": _UNKNOWN | {"text": summary.result}}
    if answer != concepts.NO_CALL:
        value = {"valueCodeableConcept": _coded(answer) | {"text": summary.headline}}
    components = [_valued(item) for item in concepts.probabilities(lesion)]
    if before := lesion.uncorrected:
        components.append(
            {
                "code": _coded(concepts.earlier(concepts.question(lesion))),
                "valueCodeableConcept": _coded(concepts.answer(before)),
            }
        )
        components += map(_valued, concepts.earlier_probability(lesion))
    return {
        "id": "call",
        "code": _coded(concepts.question(lesion)) | {"text": summary.words.title},
        **value,
        "note": [{"text": text} for text in (summary.all_corrections, summary.notice) if text],
        "bodySite": _OESOPHAGUS if summary.words.is_depth else {},
        "method": {"text": lesion.model.fitted_on},
        "component": components,
    }


def _findings(summary: LesionSummary) -> list[Json]:
    lesion = summary.lesion
    findings: list[Json] = []
    if lesion.jes_type:
        value = _coded(concepts.jes_type(lesion.jes_type))
        findings.append(
            {"id": "jes-type", "code": _coded(concepts.JES_TYPE), "valueCodeableConcept": value}
        )
    for number, feature in enumerate(lesion.model.features, 1):
        push = concepts.contribution(lesion, feature)
        findings.append(
            {
                "id": f"feature-{number}",
                **_valued(concepts.measured(lesion, feature)),
                "component": [_valued(push)] if push else [],
            }
        )
    return findings


def _patient(subject: PatientStudy) -> Json:
    """Refer to the patient by identifier, since only the receiving server knows its own id."""
    groups = subject.readable("patient_name").split("=")
    display = " / ".join(filter(None, (" ".join(g.replace("^", " ").split()) for g in groups)))
    if subject.readable("patient"):
        identifier = {"value": subject.patient, "assigner": {"display": subject.readable("issuer")}}
        return {"type": "Patient", "identifier": identifier, "display": display}
    if not (display and subject.birth_date):
        raise InputError(
            "the patient's id or name is not in the character set that the DICOM files declare, "
            "so FHIR cannot name the patient. Export it as DICOM instead"
        )
    return {"type": "Patient", "display": f"{display}, born {_day(subject.birth_date)}"}


def _order(subject: PatientStudy) -> list[Json]:
    kind = {"coding": [{"system": f"{_TERMINOLOGY}/v2-0203", "code": "ACSN"}]}
    order = {"type": "ServiceRequest", "identifier": {"type": kind, "value": subject.accession}}
    return [order] if subject.readable("accession") else []


def _identifier(version: Version) -> Json:
    return {"system": "urn:ietf:rfc:3986", "value": uuid_of(version.seed, "fhir").urn}


def _coded(concept: Concept) -> Json:
    return {"coding": [{"system": CODE_SYSTEM, "code": concept.code, "display": concept.meaning}]}


def _valued(quantity: Quantity) -> Json:
    if quantity.value is None:
        return {"code": _coded(quantity.name), "dataAbsentReason": _UNKNOWN}
    value = {
        "value": float(quantity.value),
        "unit": quantity.unit.meaning,
        "system": "http://unitsofmeasure.org",
        "code": quantity.unit.code,
    }
    return {"code": _coded(quantity.name), "valueQuantity": value}


def _day(day: str) -> str:
    return day and f"{day[:4]}-{day[4:6]}-{day[6:]}"


def _pruned(value: Any) -> Any:
    """Remove what FHIR forbids: empty strings, lists and objects, and control characters."""
    if isinstance(value, str):
        return "\n".join(map(plain, value.split("\n")))
    if isinstance(value, list):
        return [_pruned(item) for item in value]
    if not isinstance(value, dict):
        return value
    items = ((key, _pruned(item)) for key, item in value.items())
    return {key: item for key, item in items if item not in ("", [], {})}

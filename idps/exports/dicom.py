"""A result as three DICOM instances in the patient's study: report, evidence and PDF."""

import io
from datetime import datetime
from typing import Any

import highdicom
import numpy as np
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from highdicom.sr import CodedConcept
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes

from idps.exports.identifiers import NAMESPACE
from idps.exports.identity import Identity
from idps.exports.lesion_summary import LesionSummary
from idps.exports.measurement_report import SCHEME, measurement_report
from idps.exports.versions import Issue, Version
from idps.version import __version__

MANUFACTURER = "idps"
"""By this idps knows its own files, and passes over them as input."""

_CLASSES = {
    "report": uid.ComprehensiveSRStorage,
    "evidence": uid.SecondaryCaptureImageStorage,
    "pdf": uid.EncapsulatedPDFStorage,
}
_FIRST_SERIES = 9001  # after those of the endoscope
_OPTIONAL = ("IssuerOfPatientID", "StudyDescription")


def render_dicom(
    summary: LesionSummary,
    identity: Identity,
    issue: Issue,
    *,
    pdf: bytes,
    picture: NDArray[np.uint8],
) -> dict[str, bytes]:
    """The files "evidence", "pdf" and "report". Nothing in them comes from the clock."""
    capture = _capture(summary, identity, issue, picture)
    instances = {
        "evidence": capture,
        "pdf": _encapsulated(summary, identity, issue, pdf),
        "report": _report(summary, identity, issue, capture),
    }
    return {
        part: _encoded(instance, f"idps research {part}: {summary.name}", identity, issue.version)
        for part, instance in instances.items()
    }


def _capture(
    summary: LesionSummary, identity: Identity, issue: Issue, picture: NDArray[np.uint8]
) -> Dataset:
    capture = highdicom.sc.SCImage(
        pixel_array=picture,
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        study_instance_uid=identity.subject.study_uid,
        **_shared("evidence", issue),
    )
    capture.PatientOrientation = []  # highdicom asks for one, but an endoscope has none.
    capture.ConversionType = "WSD"
    if summary.lesion.model.outcome:
        capture.Laterality = ""  # The organ is unknown, and may be one of a pair.
    else:
        capture.BodyPartExamined = "ESOPHAGUS"
    capture.ImageComments = " ".join([summary.result, *summary.corrections[:1], *summary.terms()])
    capture.BurnedInAnnotation = "YES"  # The lesion's id may name the patient.
    if identity.images:
        capture.SourceImageSequence = [
            _reference(image.sop_class, image.instance) for image in identity.images
        ]
    if issue.replaces:
        capture.ReferencedImageSequence = [
            _reference(_CLASSES["evidence"], old.uid("evidence")) for old in issue.replaces
        ]
        for item in capture.ReferencedImageSequence:
            item.PurposeOfReferenceCodeSequence = [CodedConcept.from_code(codes.DCM.ReplacedReport)]
    return capture


def _report(summary: LesionSummary, identity: Identity, issue: Issue, capture: Dataset) -> Dataset:
    study = identity.subject.study_uid
    sources = [_instance(study, i.series, i.sop_class, i.instance) for i in identity.images]
    content = measurement_report(
        summary,
        tracking_uid=(issue.version, *issue.replaces)[-1].uid("lesion"),
        images=identity.images,
        capture=capture,
    )
    # The capture is evidence too, and all that there is for frames that were never DICOM.
    report = highdicom.sr.ComprehensiveSR(
        evidence=[capture, *sources],
        content=content[0],
        is_complete=True,
        is_final=False,
        is_verified=False,
        coding_schemes=[CodingSchemeIdentificationItem(SCHEME, name="idps")],
        **_shared("report", issue),
    )
    report.CodingSchemeIdentificationSequence[0].CodingSchemeUID = f"2.25.{NAMESPACE.int}"
    _point_back(report, "report", issue)
    return report


def _encapsulated(summary: LesionSummary, identity: Identity, issue: Issue, pdf: bytes) -> Dataset:
    document = highdicom.SOPClass(
        study_instance_uid=identity.subject.study_uid,
        sop_class_uid=_CLASSES["pdf"],
        modality="DOC",
        **_shared("pdf", issue),
    )
    document.ConversionType = "WSD"
    document.AcquisitionDateTime = None
    document.BurnedInAnnotation = "YES"
    document.VerificationFlag = "UNVERIFIED"
    document.DocumentTitle = f"{summary.title}: preliminary, for research only"
    document.ConceptNameCodeSequence = [CodedConcept.from_code(codes.LN.DiagnosticImagingReport)]
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    document.EncapsulatedDocumentLength = len(pdf)
    if identity.images:
        document.SourceInstanceSequence = [
            _reference(image.sop_class, image.instance) for image in identity.images
        ]
    _point_back(document, "pdf", issue)
    return document


def _shared(part: str, issue: Issue) -> dict[str, Any]:
    return {
        "series_instance_uid": issue.version.uid(f"{part} series"),
        "series_number": _FIRST_SERIES + list(_CLASSES).index(part),
        "sop_instance_uid": issue.version.uid(part),
        "instance_number": issue.number,
        "manufacturer": MANUFACTURER,
        "manufacturer_model_name": "idps",
        "software_versions": __version__,
        "transfer_syntax_uid": uid.ExplicitVRLittleEndian,
    }


def _point_back(document: Dataset, part: str, issue: Issue) -> None:
    """To every earlier version, since idps cannot know which of them were sent."""
    if issue.replaces:
        study = _dataset(StudyInstanceUID=document.StudyInstanceUID)
        study.ReferencedSeriesSequence = [
            _dataset(
                SeriesInstanceUID=old.uid(f"{part} series"),
                ReferencedSOPSequence=[_reference(_CLASSES[part], old.uid(part))],
            )
            for old in issue.replaces
        ]
        document.PredecessorDocumentsSequence = [study]


def _encoded(instance: Dataset, description: str, identity: Identity, version: Version) -> bytes:
    instance.SpecificCharacterSet = "ISO_IR 192"
    known = identity.subject.attributes()
    instance.update(_dataset(**{k: v for k, v in known.items() if v or k not in _OPTIONAL}))
    # A backslash would split the value in two, and some archives count bytes, not characters.
    cut = description.replace("\\", "/").encode()[:64]
    instance.SeriesDescription = cut.decode(errors="ignore").rstrip()
    issued = datetime.fromisoformat(version.issued)
    day, time = f"{issued:%Y%m%d}", f"{issued:%H%M%S}"
    for event in ("InstanceCreation", "Series", "Content"):
        instance.update(_dataset(**{f"{event}Date": day, f"{event}Time": time}))
    for from_the_clock in (
        "DateOfSecondaryCapture",
        "TimeOfSecondaryCapture",
        "ContributingEquipmentSequence",
    ):
        instance.pop(from_the_clock, None)
    buffer = io.BytesIO()
    instance.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def _instance(study: str, series: str, sop_class: str, instance: str) -> Dataset:
    return _dataset(
        StudyInstanceUID=study,
        SeriesInstanceUID=series,
        SOPClassUID=sop_class,
        SOPInstanceUID=instance,
    )


def _reference(sop_class: str, instance: str) -> Dataset:
    return _dataset(ReferencedSOPClassUID=sop_class, ReferencedSOPInstanceUID=instance)


def _dataset(**values: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in values.items():
        setattr(dataset, keyword, value)
    return dataset

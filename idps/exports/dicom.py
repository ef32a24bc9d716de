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

from idps.errors import InputError
from idps.exports.character_sets import (
    UTF_8,
    CharacterSet,
    can_encode,
    encodable,
    is_lossless,
    plain,
)
from idps.exports.identity import Identity
from idps.exports.measurement_report import SCHEME, add_results, measurement_report
from idps.exports.patient_study import KEYWORDS, PatientStudy
from idps.exports.versions import NAMESPACE, Issue, Version
from idps.reports import LesionSummary
from idps.version import __version__

MANUFACTURER = "idps"
"""By this idps recognises its own files, and skips them as input."""

DICOM_CLASSES = {
    "report": uid.ComprehensiveSRStorage,
    "evidence": uid.SecondaryCaptureImageStorage,
    "pdf": uid.EncapsulatedPDFStorage,
}
_FIRST_SERIES = 9001  # after those of the endoscope
_OPTIONAL = ("issuer", "study_description")
_TEXT_VRS = ("LO", "LT", "SH", "ST", "UC", "UT")
_MAX_LO_BYTES = 64  # The limit is in characters, but some archives count bytes.


def render_dicom(
    summary: LesionSummary,
    identity: Identity,
    issue: Issue,
    *,
    pdf: bytes,
    image: NDArray[np.uint8],
) -> dict[str, bytes]:
    """Render the files "evidence", "pdf" and "report". Nothing in them comes from the clock."""
    capture = _capture(summary, identity, issue, image)
    instances = {
        "evidence": capture,
        "pdf": _encapsulated(summary, identity, issue, pdf),
        "report": _report(summary, identity, issue, capture),
    }
    return {
        part: _encoded(
            instance, f"idps research {part}: {summary.lesion.lesion}", identity, issue.version
        )
        for part, instance in instances.items()
    }


def _capture(
    summary: LesionSummary, identity: Identity, issue: Issue, image: NDArray[np.uint8]
) -> Dataset:
    capture = highdicom.sc.SCImage(
        pixel_array=image,
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        study_instance_uid=identity.subject.study_uid,
        **_shared("evidence", issue),
    )
    capture.PatientOrientation = []  # highdicom asks for one, but an endoscope has none.
    capture.ConversionType = "WSD"
    capture.update(_dataset(**identity.compression))
    if summary.words.is_depth:
        capture.BodyPartExamined = "ESOPHAGUS"
    else:
        capture.Laterality = ""  # The organ is unknown, and may be one of a pair.
    comments = summary.result, summary.correction, summary.basis, summary.notice
    capture.ImageComments = " ".join(filter(None, comments))
    capture.BurnedInAnnotation = "YES"  # The lesion's id may name the patient.
    if identity.images:
        capture.SourceImageSequence = [
            _reference(source.sop_class, source.instance) for source in identity.images
        ]
    if issue.replaces:
        capture.ReferencedImageSequence = [
            _reference(DICOM_CLASSES["evidence"], old.uid("evidence")) for old in issue.replaces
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
    add_results(report, summary)
    report.CodingSchemeIdentificationSequence[0].CodingSchemeUID = f"2.25.{NAMESPACE.int}"
    _cite_earlier_versions(report, "report", issue)
    return report


def _encapsulated(summary: LesionSummary, identity: Identity, issue: Issue, pdf: bytes) -> Dataset:
    document = highdicom.SOPClass(
        study_instance_uid=identity.subject.study_uid,
        sop_class_uid=DICOM_CLASSES["pdf"],
        modality="DOC",
        **_shared("pdf", issue),
    )
    document.ConversionType = "WSD"
    document.AcquisitionDateTime = None
    document.BurnedInAnnotation = "YES"
    document.VerificationFlag = "UNVERIFIED"
    document.DocumentTitle = f"{summary.words.title}: preliminary, for research only"
    document.ConceptNameCodeSequence = [CodedConcept.from_code(codes.LN.DiagnosticImagingReport)]
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    document.EncapsulatedDocumentLength = len(pdf)
    if identity.images:
        document.SourceInstanceSequence = [
            _reference(source.sop_class, source.instance) for source in identity.images
        ]
    _cite_earlier_versions(document, "pdf", issue)
    return document


def _shared(part: str, issue: Issue) -> dict[str, Any]:
    return {
        "series_instance_uid": issue.version.uid(f"{part} series"),
        "series_number": _FIRST_SERIES + list(DICOM_CLASSES).index(part),
        "sop_instance_uid": issue.version.uid(part),
        "instance_number": issue.number,
        "manufacturer": MANUFACTURER,
        "manufacturer_model_name": "idps",
        "software_versions": __version__,
        "transfer_syntax_uid": uid.ExplicitVRLittleEndian,
    }


def _cite_earlier_versions(document: Dataset, part: str, issue: Issue) -> None:
    """Cite all of them, since idps cannot know which were sent."""
    if issue.replaces:
        study = _dataset(StudyInstanceUID=document.StudyInstanceUID)
        study.ReferencedSeriesSequence = [
            _dataset(
                SeriesInstanceUID=old.uid(f"{part} series"),
                ReferencedSOPSequence=[_reference(DICOM_CLASSES[part], old.uid(part))],
            )
            for old in issue.replaces
        ]
        document.PredecessorDocumentsSequence = [study]


def _encoded(instance: Dataset, description: str, identity: Identity, version: Version) -> bytes:
    instance.SeriesDescription = description.replace("\\", "/")  # It would split the value.
    _encode_text(instance, identity.subject)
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


def _encode_text(instance: Dataset, subject: PatientStudy) -> None:
    """Choose the character set, fit idps's text to it, and add the patient and the study."""
    own = [e for e in instance.iterall() if e.VR in _TEXT_VRS and isinstance(e.value, str)]
    character_set = _character_set(subject, [element.value for element in own])
    for element in own:
        text = encodable(plain(element.value), character_set)
        if element.VR == "LO":
            text = text.encode()[:_MAX_LO_BYTES].decode(errors="ignore").rstrip()
        if text != element.value:
            element.value = text
    instance.pop("SpecificCharacterSet", None)
    if character_set:
        instance.SpecificCharacterSet = list(character_set)
    for name, keyword in KEYWORDS.items():
        value = _raw(subject, name, character_set) or getattr(subject, name)
        if value or name not in _OPTIONAL:
            instance.pop(keyword, None)
            setattr(instance, keyword, value)


def _character_set(subject: PatientStudy, own_text: list[str]) -> CharacterSet:
    """Return the source's set. UTF-8 replaces it only where it would otherwise lose a value."""
    sources = sorted(subject.sources.values(), key=lambda s: (s.text is not None, s.is_ascii))
    if not sources:
        return UTF_8
    kept = sources[0].character_set
    if sources[0].is_ascii and not (kept and all(is_lossless(text, kept) for text in own_text)):
        return UTF_8  # The copied bytes are the same in it.
    for character_set in (kept, UTF_8):
        if all(_can_write(subject, name, character_set) for name in KEYWORDS):
            return character_set
    raise InputError(
        "its DICOM files hold text that is not in the character set that they declare, and other "
        "details of the patient or study cannot be written beside it. Leave patient_name and "
        "other non-ASCII values out of the manifest, or export the source files again"
    )


def _raw(subject: PatientStudy, name: str, character_set: CharacterSet) -> bytes | None:
    """Return a field's bytes in the source, if they mean the same in this character set."""
    source = subject.sources.get(name)
    if source and (source.is_ascii or source.character_set == character_set):
        return source.raw
    return None


def _can_write(subject: PatientStudy, name: str, character_set: CharacterSet) -> bool:
    value = getattr(subject, name)
    if _raw(subject, name, character_set):
        return True
    return subject.readable(name) == value and can_encode(value, character_set)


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

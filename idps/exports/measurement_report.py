"""The content of the structured report, by DICOM's template 1500."""

from collections.abc import Iterator, Sequence

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from idps.exports import concepts
from idps.exports.concepts import Concept, Quantity
from idps.exports.identity import SourceImage
from idps.exports.versions import uid_of
from idps.reports import LesionSummary
from idps.version import __version__

SCHEME = "99IDPS"

_CONTAINS = sr.RelationshipTypeValues.CONTAINS
_ME_NBI = Concept("me_nbi", "Magnifying endoscopy with narrow-band imaging")
_ENDOSCOPY = Concept("endoscopy", "Endoscopy")


def measurement_report(
    summary: LesionSummary, *, tracking_uid: str, images: Sequence[SourceImage], capture: Dataset
) -> sr.MeasurementReport:
    """Build one empty measurement group, which refers to `images` and to the `capture`.

    A model of another outcome may be of another organ, so then none is named.
    """
    model, is_depth = summary.lesion.model, summary.words.is_depth
    group = sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(
            uid=tracking_uid, identifier=summary.lesion.lesion
        ),
        finding_type=codes.SCT.Lesion,
        finding_sites=[sr.FindingSite(codes.SCT.Esophagus)] if is_depth else None,
        algorithm_id=sr.AlgorithmIdentification(
            name="idps",
            version=__version__,
            parameters=[f"model {model.name} {model.version} ({model.digest})"],
        ),
        source_images=[
            sr.SourceImageForMeasurementGroup(
                i.sop_class, i.instance, list(i.frames) if i.several else None
            )
            for i in images
        ],
    )
    explanation = sr.ImageContentItem(
        codes.DCM.VisualExplanation,
        capture.SOPClassUID,
        capture.SOPInstanceUID,
        relationship_type=_CONTAINS,
    )
    group[0].ContentSequence.append(explanation)
    device = sr.DeviceObserverIdentifyingAttributes(
        uid=uid_of("device"), name="idps", manufacturer_name="idps"
    )
    return sr.MeasurementReport(
        observation_context=sr.ObservationContext(
            observer_device_context=sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=_code(_ME_NBI if is_depth else _ENDOSCOPY),
        imaging_measurements=[group],
    )


def add_results(report: Dataset, summary: LesionSummary) -> None:
    """Put the values and the text into the measurement group of a finished report.

    highdicom copies and searches all that a report is built from, which took as long as the rest.
    """
    items = report.ContentSequence[-1].ContentSequence[0].ContentSequence
    for template in (*_measurements(summary), *_evaluations(summary)):
        items.extend(template)
    items.extend([sr.TextContentItem(name, text, _CONTAINS) for name, text in _texts(summary)])


def _measurements(summary: LesionSummary) -> Iterator[sr.Measurement]:
    lesion, features = summary.lesion, summary.lesion.model.features
    quantities: list[Quantity | None] = [
        *concepts.probabilities(lesion),
        *concepts.earlier_probability(lesion),
        *(concepts.measured(lesion, feature) for feature in features),
        *(concepts.contribution(lesion, feature) for feature in features),
    ]
    for item in quantities:
        if item and item.value is not None:
            yield sr.Measurement(_code(item.name), float(item.value), _code(item.unit, "UCUM"))


def _evaluations(summary: LesionSummary) -> Iterator[sr.QualitativeEvaluation]:
    lesion = summary.lesion
    pairs = {concepts.question(lesion): concepts.answer(lesion)}
    if lesion.uncorrected:
        pairs[concepts.earlier(concepts.question(lesion))] = concepts.answer(lesion.uncorrected)
    if lesion.jes_type:
        pairs[concepts.JES_TYPE] = concepts.jes_type(lesion.jes_type)
    for name, value in pairs.items():
        yield sr.QualitativeEvaluation(_code(name), _code(value))


def _texts(summary: LesionSummary) -> Iterator[tuple[Code, str]]:
    yield codes.DCM.Conclusion, summary.result
    if summary.correction:
        yield _code(concepts.CORRECTIONS), summary.all_corrections
    yield _code(concepts.BASIS), summary.lesion.model.fitted_on
    for text in (*summary.comments, summary.notice, summary.assumption):
        yield codes.DCM.Comment, text


def _code(concept: Concept, scheme: str = SCHEME) -> Code:
    return Code(concept.code, scheme, concept.meaning[:64])

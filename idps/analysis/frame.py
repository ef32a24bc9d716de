"""One image → its result: the field of view, the networks, the measurements, the probability."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from classifiers import Assessment, KindProbabilities, RejectionReason
from idps.analysis.measurement import Measurement, exposure_metrics, measure_view
from idps.base import native_libraries
from idps.core import FEATURES, Bundle, Evidence, FrameResult, Rules, Settings, Status
from idps.corrections import Correction
from idps.inputs import Field, View, field_digest, find_field, take_view, view_digest
from idps.network import FRAME_KINDS, Runtime, classify_frame, predict_maps

_SECOND_VIEW_SCALE = 4 / 3
_POWER_OF_SIZE = {"field widths": 1, "field widths²": 2, "radians": -1}


@native_libraries()
def score_image(
    rgb: NDArray[np.uint8],
    runtime: Runtime,
    bundle: Bundle,
    settings: Settings,
    *,
    classifier: Runtime | None = None,
    earlier: Evidence | None = None,
    correction: Correction | None = None,
    reviewed: bool = False,
) -> FrameResult:
    """Score an upright RGB image. One that the frame classifier rejects is not segmented.

    Args:
        rgb: The image.
        runtime: Runs the bundle's network.
        bundle: The model.
        settings: How to read the image.
        classifier: Runs the bundle's frame classifier, if it has one.
        earlier: What the same model found in it, so that the network need not run again.
        correction: What a person changed.
        reviewed: Whether it is known to show the lesion, so that its quality does not reject it.
    """
    field, rules = earlier.field if earlier else find_field(rgb), bundle.rules
    unknown = dict.fromkeys(item.name for item in bundle.depth.specification.inputs)
    rejected = partial(FrameResult, status=Status.UNASSESSABLE, features=unknown)
    if field is None:
        return rejected(reason_code=RejectionReason.BLANK)
    field_px = field.side * settings.zoom
    kinds = frame_kinds(classifier, rgb, field)
    always_measured = settings.any_frame or reviewed

    early = Assessment(field_px=field_px, kinds=kinds)
    reason = rules.rejection(early) if kinds and not always_measured else None
    if reason and not reason.is_missing_evidence:
        return rejected(reason_code=reason, digest=field_digest(rgb, field))
    view = take_view(rgb, field, size=round(rules.view_size / settings.zoom))
    if reason:  # It may be darkness or glare that spoils it.
        reason = rules.rejection(replace(early, metrics=exposure_metrics(view, rules)))
    if reason:
        return rejected(reason_code=reason, digest=view_digest(view))

    measured = _measure(rgb, view, runtime, rules, settings, earlier, correction)
    complete = not bundle.depth.unknown(measured.features)
    assessment = replace(measured.assessment, field_px=field_px, kinds=kinds, complete=complete)
    reason = rules.rejection(assessment, reviewed=reviewed)
    if reason not in (None, RejectionReason.ONLY_TYPE_A) and not always_measured:
        return rejected(
            reason_code=reason, assessable=measured.assessable, digest=view_digest(view)
        )
    predicts = not reason and bundle.depth.trees
    return FrameResult(
        status=Status.UNASSESSABLE if reason else Status.SCORED,
        reason_code=reason,
        jes_type=measured.jes_type,
        features=measured.features,
        probability=bundle.depth.probability(measured.features) if predicts else None,
        assessable=measured.assessable,
        digest=view_digest(view),
        load_evidence=partial(_identity, measured.evidence),
    )


def frame_kinds(
    classifier: Runtime | None, rgb: NDArray[np.uint8], field: Field
) -> KindProbabilities | None:
    """Return the frame classifier's probabilities, if the model has one."""
    if classifier is None:
        return None
    probabilities = classify_frame(classifier, rgb, field.box).tolist()
    return KindProbabilities(**dict(zip(FRAME_KINDS, probabilities, strict=True)))


def correction_applies(correction: Correction, frame: FrameResult) -> bool:
    """Whether the correction changes the frame. One without vessels can only be left out."""
    if frame.status == Status.FAILED or (frame.model and not frame.model.modality.has_vessels):
        return correction.left_out
    return bool(replace(correction, checked=False))


def with_scale(frame: FrameResult, scale: Settings) -> FrameResult:
    """Return the result with another pixel size, on which no feature depends."""
    if not (evidence := frame.evidence):
        return frame
    evidence = replace(evidence, um_per_px=scale.pixel_size_um(evidence.field))
    return replace(frame, load_evidence=partial(_identity, evidence))


def _measure(
    rgb: NDArray[np.uint8],
    view: View,
    runtime: Runtime,
    rules: Rules,
    settings: Settings,
    earlier: Evidence | None,
    correction: Correction | None,
) -> Measurement:
    um_per_px = earlier.um_per_px if earlier else settings.pixel_size_um(view.field)
    if not rules.modality.has_vessels:
        # SciPy and scikit-image load slowly.
        from idps.analysis.gastric.measurement import measure_lesion

        return measure_lesion(view, runtime, rules, um_per_px)
    maps = earlier.maps if earlier else predict_maps(runtime, view.image, view.inside)
    measured = measure_view(view, maps, rules, um_per_px=um_per_px, correction=correction)
    if settings.zoom < rules.features.two_views_from_zoom:
        return measured
    larger = take_view(
        rgb, view.field, size=round(rules.view_size / settings.zoom * _SECOND_VIEW_SCALE)
    )
    maps = predict_maps(runtime, larger.image, larger.inside)
    second = measure_view(larger, maps, rules, correction=correction)
    return replace(measured, features=_mean_features(measured.features, second.features))


def _mean_features(
    own: dict[str, float | None], larger: dict[str, float | None]
) -> dict[str, float | None]:
    """The features of two views, in the first one's units. Its unknowns stay unknown."""
    means = dict(own)
    for feature in FEATURES:
        first, second = own[feature.name], larger[feature.name]
        if first is not None and second is not None:
            second /= _SECOND_VIEW_SCALE ** _POWER_OF_SIZE.get(feature.unit, 0)
            means[feature.name] = (first + second) / 2
    return means


def _identity(evidence: Evidence) -> Evidence:
    """Unlike a lambda, this lets a result be sent to another process."""
    return evidence

"""One picture → its result: the field of view, the networks, the measurements, the probability."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from classifiers import Assessment, KindProbabilities, RejectionReason
from idps.analysis.measurement import Measurement, exposure_metrics, read_view
from idps.core import FEATURES, GASTRIC, Bundle, Evidence, FrameResult, Rules, Settings, Status
from idps.corrections import Correction
from idps.inputs import Field, View, field_digest, find_field, picture_digest, take_view
from idps.network import FRAME_KINDS, Runtime, classify_frame, predict_maps

_TWO_VIEWS_FROM = 2.0
"""The zoom from which a view is so small, and so noisy, that its features are averaged over two."""

_LARGER = 4 / 3
_POWER_OF_SIZE = {"field widths": 1, "field widths²": 2, "radians": -1}


def examine(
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
    """Score an upright RGB picture. One that the frame classifier rejects is not segmented.

    Args:
        rgb: The picture.
        runtime: Runs the bundle's network.
        bundle: The model.
        settings: How to read the picture.
        classifier: Runs the bundle's frame classifier, if it has one.
        earlier: What the same model found in it, which spares the network's pass.
        correction: What a person changed.
        reviewed: Whether it is known to show the lesion, so that its quality does not reject it.
    """
    field, rules = earlier.field if earlier else find_field(rgb), bundle.rules
    unknown = dict.fromkeys(item.name for item in bundle.depth.specification.inputs)
    rejected = partial(FrameResult, status=Status.UNASSESSABLE, features=unknown)
    if field is None:
        return rejected(reason_code=RejectionReason.BLANK)
    left, top, right, bottom = field.box
    field_px = max(right - left, bottom - top) * settings.zoom
    kinds = classify(classifier, rgb, field)
    always_measured = settings.any_frame or reviewed

    so_far = Assessment(field_px=field_px, kinds=kinds)
    reason = rules.rejection(so_far) if kinds and not always_measured else None
    if reason and not reason.is_missing_evidence:
        return rejected(reason_code=reason, digest=field_digest(rgb, field))
    view = take_view(rgb, field, size=round(rules.view_size / settings.zoom))
    if reason:  # It may be darkness or glare that spoils it.
        reason = rules.rejection(replace(so_far, metrics=exposure_metrics(view, rules)))
    if reason:
        return rejected(reason_code=reason, digest=picture_digest(view))

    reading = _measure(rgb, view, runtime, rules, settings, earlier, correction)
    complete = not bundle.depth.unknown(reading.features)
    assessment = replace(reading.assessment, field_px=field_px, kinds=kinds, complete=complete)
    reason = rules.rejection(assessment, reviewed=reviewed)
    if reason not in (None, RejectionReason.ONLY_TYPE_A) and not always_measured:
        return rejected(
            reason_code=reason, assessable=reading.assessable, digest=picture_digest(view)
        )
    predicts = not reason and bundle.depth.trees
    return FrameResult(
        status=Status.UNASSESSABLE if reason else Status.SCORED,
        reason_code=reason,
        jes_type=reading.jes_type,
        features=reading.features,
        probability=bundle.depth.probability(reading.features) if predicts else None,
        assessable=reading.assessable,
        digest=picture_digest(view),
        load_evidence=partial(_held, reading.evidence),
    )


def classify(
    classifier: Runtime | None, rgb: NDArray[np.uint8], field: Field
) -> KindProbabilities | None:
    """What the frame classifier takes the picture for, if there is one."""
    if classifier is None:
        return None
    probabilities = classify_frame(classifier, rgb, field.box).tolist()
    return KindProbabilities(**dict(zip(FRAME_KINDS, probabilities, strict=True)))


def affects(correction: Correction, frame: FrameResult) -> bool:
    """Confirming a frame changes nothing, and one without vessels can only be left out."""
    if frame.status == Status.FAILED or (frame.model and not frame.model.modality.has_vessels):
        return correction.left_out
    return bool(replace(correction, checked=False))


def rescaled(frame: FrameResult, scale: Settings) -> FrameResult:
    """The same result with another pixel size, on which no feature depends."""
    if not (evidence := frame.evidence):
        return frame
    evidence = replace(evidence, um_per_px=scale.pixel_size_um(evidence.field))
    return replace(frame, load_evidence=partial(_held, evidence))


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
    if rules.kind == GASTRIC:
        from idps.analysis.gastric.measurement import (
            read_gastric,  # SciPy and scikit-image load slowly.
        )

        return read_gastric(view, runtime, rules, um_per_px)
    maps = earlier.maps if earlier else predict_maps(runtime, view.picture, view.inside)
    reading = read_view(view, maps, rules, um_per_px=um_per_px, correction=correction)
    if settings.zoom < _TWO_VIEWS_FROM:
        return reading
    larger = take_view(rgb, view.field, size=round(rules.view_size / settings.zoom * _LARGER))
    maps = predict_maps(runtime, larger.picture, larger.inside)
    second = read_view(larger, maps, rules, correction=correction)
    return replace(reading, features=_mean(reading.features, second.features))


def _mean(own: dict[str, float | None], larger: dict[str, float | None]) -> dict[str, float | None]:
    """The features of two views, in the first one's units. What it cannot tell stays unknown."""
    means = dict(own)
    for feature in FEATURES:
        first, second = own[feature.name], larger[feature.name]
        if first is not None and second is not None:
            second /= _LARGER ** _POWER_OF_SIZE.get(feature.unit, 0)
            means[feature.name] = (first + second) / 2
    return means


def _held(evidence: Evidence) -> Evidence:
    """Unlike a lambda, this lets a result be sent to another process."""
    return evidence

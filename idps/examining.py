"""One picture → its result: the field of view, the network, the measurements, the probability."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifiers import Refusal
from idps.bundle import GASTRIC, Bundle
from idps.corrections import Correction
from idps.evidence import Evidence
from idps.features import FEATURES
from idps.inputs import find_field, take_view
from idps.lesions import standing
from idps.network import Runtime, predict_maps
from idps.originals import picture_digest
from idps.reading import read_view
from idps.results import FrameResult, Status
from idps.settings import Settings

TWO_VIEWS_FROM = 2.0
"""The zoom from which a view is so small, and so noisy, that its features are averaged over two."""

_LARGER = 4 / 3
_POWER_OF_SIZE = {"field widths": 1, "field widths²": 2, "radians": -1}
_BUT_TYPE_A = tuple(refusal.name for refusal in Refusal if refusal != Refusal.ONLY_TYPE_A)


def examine(
    rgb: NDArray[np.uint8],
    runtime: Runtime,
    bundle: Bundle,
    settings: Settings,
    *,
    earlier: Evidence | None = None,
    correction: Correction | None = None,
    accepted: bool = False,
) -> FrameResult:
    """Score an upright RGB picture.

    Args:
        rgb: The picture.
        runtime: Runs the bundle's network.
        bundle: The model.
        settings: How to read the picture.
        earlier: What the same model found in it, which spares the network's pass.
        correction: What a person changed.
        accepted: Whether it is known to show the lesion, so that it is not turned away.
    """

    def refused(why: Refusal, **known: Any) -> FrameResult:
        unknown = dict.fromkeys(item.name for item in bundle.depth.specification.inputs)
        return FrameResult(status=Status.UNASSESSABLE, reason=why.value, features=unknown, **known)

    field, rules = earlier.field if earlier else find_field(rgb), bundle.rules
    if field is None:
        return refused(Refusal.BLANK)
    view = take_view(rgb, field, size=round(rules.view_size / settings.zoom))
    um_per_px = earlier.um_per_px if earlier else settings.pixel_size_um(field)
    if rules.kind == GASTRIC:
        from idps.gastric.reading import read_gastric  # SciPy and scikit-image load slowly.

        reading = read_gastric(view, runtime, rules, um_per_px)
    else:
        maps = earlier.maps if earlier else predict_maps(runtime, view.picture, view.inside)
        reading = read_view(view, maps, rules, um_per_px=um_per_px, correction=correction)
    features = reading.features
    if settings.zoom >= TWO_VIEWS_FROM:
        larger = take_view(rgb, field, size=round(rules.view_size / settings.zoom * _LARGER))
        maps = predict_maps(runtime, larger.picture, larger.inside)
        features = _mean(features, read_view(larger, maps, rules, correction=correction).features)
    small = view.scale * rules.view_size < rules.acceptance.min_field_px
    too_small = Refusal.LOW_RESOLUTION if rules.kind == GASTRIC else Refusal.TOO_SMALL
    refusal = too_small if small else reading.refusal
    measured = FrameResult(
        status=Status.UNASSESSABLE,
        reason=refusal and refusal.value,
        jes_type=reading.jes_type,
        features=features,
        assessable=reading.assessable,
        digest=picture_digest(view),
        load_evidence=partial(_held, reading.evidence),
    )
    waived = (*rules.waived, *_BUT_TYPE_A * accepted)
    left = standing(refusal, waived, harmless=reading.harmless)
    if not left and not bundle.depth.unknown(features):
        probability = bundle.depth.probability(features) if bundle.depth.trees else None
        return replace(measured, status=Status.SCORED, reason=None, probability=probability)
    if accepted and refusal != Refusal.OBSCURED:
        refusal = left
    refusal = refusal or Refusal.OBSCURED
    if refusal == Refusal.ONLY_TYPE_A or settings.any_frame or accepted:
        return replace(measured, reason=refusal.value)
    return refused(refusal, assessable=measured.assessable, digest=measured.digest)


def affects(correction: Correction, frame: FrameResult) -> bool:
    """Confirming a frame changes nothing, and a failed or gastric one can only be left out."""
    if frame.status == Status.FAILED or (frame.model and frame.model.kind == GASTRIC):
        return correction.left_out
    return bool(replace(correction, checked=False))


def rescaled(frame: FrameResult, scale: Settings) -> FrameResult:
    """The same result with another pixel size, on which no feature depends."""
    if not (evidence := frame.evidence):
        return frame
    evidence = replace(evidence, um_per_px=scale.pixel_size_um(evidence.field))
    return replace(frame, load_evidence=partial(_held, evidence))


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

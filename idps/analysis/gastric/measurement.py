"""One white-light view → its lesion, its features, and its quality."""

import cv2
import numpy as np
from numpy.typing import NDArray

from classifiers import Assessment, RejectionReason
from idps.analysis.gastric.computed_findings import computed_features
from idps.analysis.gastric.locator import Detection, detect, resize_view
from idps.analysis.measurement import Measurement, dark_and_glare
from idps.core import Evidence, Label, LocatorThresholds, Rules
from idps.core.gastric_findings import FEATURES, FINDINGS
from idps.inputs import View
from idps.network import Maps, Runtime

_CLIPPED = 250


def measure_lesion(
    view: View, runtime: Runtime, rules: Rules, um_per_px: float | None
) -> Measurement:
    """Locate the lesion and measure it. A finding without training labels is unknown."""
    dark, glare = dark_and_glare(view, rules)
    usable = view.inside & ~dark & ~glare
    detection = detect(runtime, *resize_view(view), rules.locator)
    features: dict[str, float | None] = dict.fromkeys(feature.name for feature in FEATURES)
    labels = np.full(usable.shape, Label.UNASSESSABLE, np.uint8)
    lesion, visible = None, 0.0
    if detection.box is not None:
        box = detection.box * np.tile(np.divide(usable.shape, detection.inside.shape)[::-1], 2)
        left, top, right, bottom = box.round().astype(int)
        window = np.s_[top:bottom, left:right]
        labels[window][usable[window]] = Label.MUCOSA
        lesion = tuple(view.transform.edges_to_source(box).round(1).tolist())
        if visible := float(usable[window].sum() / view.inside[window].sum()):
            features |= computed_features(view.image[window], usable[window])
            probabilities = detection.findings(detection.box)
            features |= {
                feature.name: float(value)
                for finding in FINDINGS
                if finding.name in rules.taught
                for feature, value in zip(
                    finding.features, probabilities[finding.name][1:], strict=True
                )
            }
    fault = image_fault(view, dark, glare, rules) or _lesion_fault(detection, visible, rules)
    if view.field.side < rules.acceptance.min_field_px:
        fault = RejectionReason.LOW_RESOLUTION
    nothing = np.zeros(usable.shape, np.uint8)
    return Measurement(
        evidence=Evidence(
            field=view.field,
            maps=Maps(nothing, nothing[None][:0]),
            labels=labels,
            um_per_px=um_per_px,
            lesion=lesion,
        ),
        features=features,
        jes_type=None,
        assessable=visible,
        assessment=Assessment(fault=fault),
    )


def image_fault(
    view: View, dark: NDArray[np.bool_], glare: NDArray[np.bool_], rules: Rules
) -> RejectionReason | None:
    """Return the reason to reject the image for its exposure, colour or blur, if there is one."""
    acceptance, limits = rules.acceptance, rules.locator
    field = max(int(np.count_nonzero(view.inside)), 1)
    if np.count_nonzero(dark & view.inside) > acceptance.max_dark * field:
        return RejectionReason.DARK
    if np.count_nonzero(glare & view.inside) > acceptance.max_glare * field:
        return RejectionReason.GLARE
    lit = (view.inside & ~dark & ~glare).view(np.uint8)
    clear = cv2.erode(lit, np.ones((25, 25), np.uint8))[::4, ::4].view(np.bool_)
    if not clear.any():
        return RejectionReason.GLARE
    if not is_white_light(view.image[::4, ::4][clear], limits):
        return RejectionReason.NOT_WHITE_LIGHT
    green = view.image[..., 1].astype(np.float32)
    blurs = [cv2.GaussianBlur(green, (0, 0), sigma)[::4, ::4] for sigma in (1, 2, 5)]
    blurs.append(cv2.GaussianBlur(blurs[-1], (0, 0), np.sqrt(10**2 - 5**2) / 4))
    contrasts = abs(np.diff([blur[clear] for blur in blurs], axis=0)).mean(1)
    sharp = contrasts[0] > limits.min_contrast
    sharp = sharp and all(contrasts[:-1] > contrasts[1:] * limits.min_sharpness)
    return None if sharp else RejectionReason.BLURRED


def is_white_light(pixels: NDArray[np.uint8], limits: LocatorThresholds) -> bool:
    """Whether these pixels of mucosa have the colours of white light.

    Narrow-band light is less red, except on blood. But blood absorbs it, and one band gives both
    its green and its blue, so such an image is dark and their ratio is nearly constant.
    """
    unclipped = pixels[pixels[:, 0] < _CLIPPED]  # Bright mucosa loses its red first.
    if not len(unclipped):
        return True
    red, _, blue = np.log((unclipped + 1.0) / (unclipped[:, 1:2] + 1.0)).T
    low, middle, high = np.quantile(blue, [0.25, 0.5, 0.75])
    is_bloody_narrow_band = (
        np.quantile(red, 0.1) < limits.brown_red
        and middle < limits.brown_blue
        and high - low < limits.brown_spread
        and np.median(pixels[:, 0]) < limits.brown_level
    )
    return bool(np.median(red) >= limits.min_red and not is_bloody_narrow_band)


def _lesion_fault(detection: Detection, visible: float, rules: Rules) -> RejectionReason | None:
    if detection.box is None:
        return RejectionReason.NO_LESION
    if detection.several:
        return RejectionReason.SEVERAL_LESIONS
    return None if visible >= rules.locator.min_seen else RejectionReason.HIDDEN_LESION

"""One white-light view → its lesion, its features, and whether to trust them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from classifiers import Assessment, QualityThresholds, RejectionReason
from idps.analysis.gastric.computed_findings import computed_features
from idps.analysis.gastric.locator import Detection, shrunk, sight
from idps.analysis.measurement import Measurement, unlit
from idps.core import Evidence, Label, Rules
from idps.core.gastric_findings import FEATURES, FINDINGS
from idps.inputs import View
from idps.network import Maps, Runtime

# Narrow-band mucosa is grey-green, or brown with less blue than white light leaves. Each is the
# logarithm of a channel over green. Blood reddens most of it, so brown is of the least red tenth.
_LEAST_RED, _BROWN_BELOW_RED, _BROWN_BELOW_BLUE = 0.2, 0.33, -0.17
# The contrast of detail over that of coarser, at two sizes. A sensor's grain passes for the finest.
_LEAST_SHARPNESS = (0.33, 0.55)
_ROUNDING = 0.08  # of a grey level: the fine detail that whole numbers alone give
_LEAST_SEEN = 0.5  # of the lesion's box


def read_gastric(
    view: View, runtime: Runtime, rules: Rules, um_per_px: float | None
) -> Measurement:
    """Locate the lesion and measure it. A finding that the network was not taught is unknown."""
    dark, glare = unlit(view.picture)
    usable = view.inside & ~dark & ~glare
    sighting = sight(runtime, *shrunk(view))
    features: dict[str, float | None] = dict.fromkeys(feature.name for feature in FEATURES)
    labels = np.full(usable.shape, Label.UNASSESSABLE, np.uint8)
    lesion, seen = None, 0.0
    if sighting.box is not None:
        box = sighting.box * np.tile(np.divide(usable.shape, sighting.inside.shape)[::-1], 2)
        left, top, right, bottom = box.round().astype(int)
        window = np.s_[top:bottom, left:right]
        labels[window][usable[window]] = Label.MUCOSA
        lesion = tuple((box * view.scale + view.field.box[:2] * 2).round(1).tolist())
        if seen := float(usable[window].sum() / view.inside[window].sum()):
            features |= computed_features(view.picture[window], usable[window])
            chances = sighting.findings(sighting.box)
            features |= {
                feature.name: float(chance)
                for finding in FINDINGS
                if finding.name in rules.taught
                for feature, chance in zip(finding.features, chances[finding.name][1:], strict=True)
            }
    fault = unfit(view, dark, glare, rules.acceptance) or _against(sighting, seen)
    if view.scale * rules.view_size < rules.acceptance.min_field_px:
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
        assessable=seen,
        assessment=Assessment(fault=fault),
    )


def unfit(
    view: View, dark: NDArray[np.bool_], glare: NDArray[np.bool_], acceptance: QualityThresholds
) -> RejectionReason | None:
    """What speaks against the picture, whatever it shows."""
    field = max(int(np.count_nonzero(view.inside)), 1)
    if np.count_nonzero(dark & view.inside) > acceptance.max_dark * field:
        return RejectionReason.DARK
    if np.count_nonzero(glare & view.inside) > acceptance.max_glare * field:
        return RejectionReason.GLARE
    lit = (view.inside & ~dark & ~glare).view(np.uint8)
    clear = cv2.erode(lit, np.ones((25, 25), np.uint8))[::4, ::4].view(np.bool_)
    if not clear.any():
        return RejectionReason.GLARE
    pixels = view.picture[::4, ::4][clear] + np.float32(1)
    red, _, blue = np.log(pixels / pixels[:, 1:2]).T
    brown = np.quantile(red, 0.1) < _BROWN_BELOW_RED and np.median(blue) < _BROWN_BELOW_BLUE
    if brown or np.median(red) < _LEAST_RED:
        return RejectionReason.NOT_WHITE_LIGHT
    green = view.picture[..., 1].astype(np.float32)
    blurs = [cv2.GaussianBlur(green, (0, 0), sigma)[::4, ::4] for sigma in (1, 2, 5)]
    blurs.append(cv2.GaussianBlur(blurs[-1], (0, 0), np.sqrt(10**2 - 5**2) / 4))
    contrasts = abs(np.diff([blur[clear] for blur in blurs], axis=0)).mean(1)
    sharp = contrasts[0] > _ROUNDING and all(contrasts[:-1] > contrasts[1:] * _LEAST_SHARPNESS)
    return None if sharp else RejectionReason.BLURRED


def _against(sighting: Detection, seen: float) -> RejectionReason | None:
    if sighting.box is None:
        return RejectionReason.NO_LESION
    if sighting.several:
        return RejectionReason.SEVERAL_LESIONS
    return None if seen >= _LEAST_SEEN else RejectionReason.HIDDEN_LESION

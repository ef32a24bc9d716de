"""One pass of the network → where the lesion lies, and its learned findings.

The network is the oesophageal one with other heads. Its fine map is the ellipse within the lesion's
box. Its coarse maps are log-odds, which are averaged round the lesion or over the field.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from idps.core import LocatorThresholds
from idps.core.gastric_findings import FINDINGS, PLANES
from idps.inputs import View
from idps.network import REGION_STRIDE, Pose, Runtime, predict_logits

SIZE = 256
"""The longer side of the field of view, in the pixels that this network sees."""

Box = NDArray[np.float64]
"""Left, top, right and bottom."""

_WITH_SURROUND = 1.2  # the paper's enlargement, to include the boundary and the mucosa beside it
_MUCOSA_LEVEL = 100
_DEFAULTS = LocatorThresholds()


@dataclass(frozen=True, eq=False)
class Detection:
    """The network's output for a view.

    Attributes:
        box: The largest lesion, in the network's pixels; None if there is none.
        several: Whether there is another of some size.
        confidence: The mean probability over that lesion or, without one, of mucosa at its lowest.
        planes: The findings' log-odds, cell by cell.
        inside: The field, in the network's pixels.
    """

    box: Box | None
    several: bool
    confidence: float
    planes: NDArray[np.float32]
    inside: NDArray[np.bool_]

    def findings(self, box: Box) -> dict[str, NDArray[np.float64]]:
        """The probabilities of each finding's classes, for a lesion in this box."""
        near, whole = ((self.planes * w).sum((1, 2)) for w in cell_weights(box, self.inside))
        return {
            finding.name: softmax(
                np.r_[0, (whole if finding.of_field else near)[PLANES[finding.name]]]
            )
            for finding in FINDINGS
        }


def resize_view(view: View) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """The view's image and field at the network's size."""
    size = [max(1, round(SIZE * side / max(view.inside.shape))) for side in view.inside.shape[::-1]]
    image, inside = (
        cv2.resize(plane, size, interpolation=cv2.INTER_AREA)
        for plane in (view.image, view.inside * np.uint8(255))
    )
    return image, inside == 255


def white_balance(image: NDArray[np.uint8], inside: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Make the median mucosa grey, so that a lesion's colour is relative to it on any scope."""
    pixels = image[::2, ::2][inside[::2, ::2]]
    if not len(pixels):
        return image
    return cv2.transform(image, np.diag(_MUCOSA_LEVEL / (np.median(pixels, axis=0) + 1)))


def detect(
    runtime: Runtime,
    image: NDArray[np.uint8],
    inside: NDArray[np.bool_],
    poses: tuple[Pose, ...] = (),
    thresholds: LocatorThresholds = _DEFAULTS,
) -> Detection:
    """Run the network on a resized view, in its standard pose or averaged over `poses`."""
    image = white_balance(image, inside)
    passes = [predict_logits(runtime, image, inside, pose) for pose in poses or [None]]
    fine, planes = (np.mean(logits, axis=0) for logits in zip(*passes, strict=True))
    probability = inside / (1 + np.exp(-fine.clip(-30, 30)))
    _, parts, sizes, _ = cv2.connectedComponentsWithStats((probability > 0.5).view(np.uint8))
    areas = sizes[1:, cv2.CC_STAT_AREA]
    if areas.max(initial=0) < thresholds.min_lesion_px:
        return Detection(None, False, 1 - float(probability.max()), planes, inside)
    largest = int(areas.argmax()) + 1
    left, top, width, height = sizes[largest, :4]
    least = max(thresholds.second_lesion_share * areas.max(), thresholds.min_lesion_px)
    return Detection(
        box=np.array([left, top, left + width, top + height], float),
        several=len(areas[areas >= least]) > 1,
        confidence=float(probability[parts == largest].mean()),
        planes=planes,
        inside=inside,
    )


def cell_weights(box: Box, inside: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Each cell's weight round the lesion, and in the whole field. Each plane sums to 1."""
    height, width = inside.shape
    middle, reach = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) / 2 * _WITH_SURROUND
    across, down = (
        abs(np.arange(side) + 0.5 - centre) <= half
        for side, centre, half in zip((width, height), middle, reach, strict=True)
    )
    planes = np.stack([inside & across & down[:, None], inside]).astype(np.float32)
    for axis, side in ((1, height), (2, width)):
        planes = np.add.reduceat(planes, np.arange(0, side, REGION_STRIDE), axis)
    return planes / np.maximum(planes.sum((1, 2), keepdims=True), 1)


def iou(one: Box, other: Box) -> float:
    """Intersection over union."""
    shared = (np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2])).clip(0).prod()
    return float(shared / ((one[2:] - one[:2]).prod() + (other[2:] - other[:2]).prod() - shared))

"""The network's maps → where the lesion lies, and its learned findings.

The findings' maps are log-odds, which are averaged round the lesion or over the field.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from idps.core import LocatorThresholds
from idps.core.gastric_findings import FINDINGS, PLANE_COUNT, PLANES
from idps.inputs import View
from idps.network import LOCATOR_UNIT, REGION_STRIDE, Pose, Runtime, predict_logits

SIZE = 256
"""The longer side of the field of view, in the pixels that this network sees."""

Box = NDArray[np.float64]
"""Left, top, right and bottom."""

_WITH_SURROUND = 1.2  # the paper's enlargement, to include the boundary and the mucosa beside it
_MUCOSA_LEVEL = 100
_SAME_BOX = 0.4  # Boxes that overlap the best one by this much are averaged with it.
_DEFAULTS = LocatorThresholds()


@dataclass(frozen=True, eq=False)
class Detection:
    """The network's output for a view.

    Attributes:
        box: The likeliest lesion, in the network's pixels; None if there is none.
        several: Whether there is another.
        confidence: The probability of that lesion.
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
    thresholds: LocatorThresholds = _DEFAULTS,
) -> Detection:
    """Run the network on a resized view, and average its maps over four flips."""
    image = white_balance(image, inside)
    first = Pose.of(image)
    fine, planes = predict_logits(runtime, image, inside, first)
    if len(planes) == PLANE_COUNT:
        return _largest_area(inside * expit(fine), planes, inside, thresholds)
    passes = []
    for flips in ((False, False), (False, True), (True, False), (True, True)):
        pose = replace(first, mirrored=flips[0], upside_down=flips[1])
        own = planes if pose == first else predict_logits(runtime, image, inside, pose)[1]
        passes.append(_with_sides_in_order(own, pose))
    return _best_box(np.mean(passes, axis=0), inside, thresholds)


def _with_sides_in_order(planes: NDArray[np.float32], pose: Pose) -> NDArray[np.float32]:
    """The maps were turned back, but a mirrored image's left side is still its right one."""
    *others, left, top, right, bottom = planes
    across = (right, left) if pose.mirrored else (left, right)
    down = (bottom, top) if pose.upside_down else (top, bottom)
    across, down = (down, across) if pose.transposed else (across, down)
    return np.stack([*others, across[0], down[0], across[1], down[1]])


def _best_box(
    planes: NDArray[np.float32], inside: NDArray[np.bool_], thresholds: LocatorThresholds
) -> Detection:
    """Each cell in the field proposes a box."""
    rows, columns = np.nonzero(
        inside[REGION_STRIDE // 2 :: REGION_STRIDE, REGION_STRIDE // 2 :: REGION_STRIDE]
    )
    cells, findings = planes[PLANE_COUNT:, rows, columns].T, planes[:PLANE_COUNT]
    probability = expit(cells[:, 0])
    if (confidence := float(probability.max(initial=0))) < thresholds.min_lesion_probability:
        return Detection(None, False, confidence, findings, inside)
    reach = LOCATOR_UNIT * np.exp(cells[:, 1:].clip(-4, 4)) * [-1, -1, 1, 1]
    boxes = (np.c_[columns, rows, columns, rows] + 0.5) * REGION_STRIDE + reach
    overlaps = _overlaps(boxes, boxes[cells[:, 0].argmax()])
    same = overlaps >= _SAME_BOX
    box = (softmax(cells[same, 0]) @ boxes[same]).clip(0, inside.shape[::-1] * 2)
    several = (probability[overlaps == 0] >= thresholds.second_lesion_probability).any()
    return Detection(box, bool(several), confidence, findings, inside)


def _largest_area(
    probability: NDArray[np.float32],
    planes: NDArray[np.float32],
    inside: NDArray[np.bool_],
    thresholds: LocatorThresholds,
) -> Detection:
    """A model from release 0.2.0 has no locator. Its fine map is the ellipse within the box."""
    _, parts, sizes, _ = cv2.connectedComponentsWithStats((probability > 0.5).view(np.uint8))
    areas = sizes[1:, cv2.CC_STAT_AREA]
    if areas.max(initial=0) < thresholds.min_lesion_px:
        return Detection(None, False, float(probability.max()), planes, inside)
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
    planes /= np.maximum(planes.sum((1, 2), keepdims=True), 1)
    return planes


def iou(one: Box, other: Box) -> float:
    """Intersection over union."""
    return float(_overlaps(one[None], other)[0])


def _overlaps(boxes: NDArray[np.float64], box: Box) -> NDArray[np.float64]:
    sides = np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])
    shared = sides.clip(0).prod(1)
    return shared / ((boxes[:, 2:] - boxes[:, :2]).prod(1) + (box[2:] - box[:2]).prod() - shared)

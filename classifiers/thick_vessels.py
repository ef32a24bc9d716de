"""Tell B3 vessels from shadows, which are also thick dark bands."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True)
class ShadowThresholds:
    """How the surroundings of a B3 candidate change its certainty.

    Attributes:
        candidate_vote: A vessel pixel is a candidate above this probability of B3.
        near: The reach of its surroundings, in field widths.
        usual_density: The share of the mucosa near a B3 vessel that other vessels cover.
        density_weight: The certainty lost with no vessels near, or gained with twice the usual.
            It grows no further past three times the usual.
        dim, dim_weight: The certainty falls at the rate of the second where the surroundings have
            less than the first of the field's median brightness.
    """

    candidate_vote: float = 0.25
    near: float = 0.065
    usual_density: float = 0.06
    density_weight: float = 0.06
    dim: float = 0.8
    dim_weight: float = 1.0
    source: str = "This project's own values."


def false_thick_vessels(
    mask: NDArray[np.bool_],
    probability: NDArray[np.uint8],
    b3_vote: NDArray[np.float32],
    image: NDArray[np.uint8],
    field: NDArray[np.bool_],
    thresholds: ShadowThresholds,
    *,
    least_certainty: float,
) -> NDArray[np.bool_]:
    """Return the pixels of the B3 candidates that are more likely to be shadows or stains.

    A candidate's certainty is its mean probability of being a vessel. That rises or falls a little
    with the density of the vessels round it, and falls where its surroundings are dim.

    Args:
        mask: The vessels.
        probability: Of a vessel, times 255.
        b3_vote: The probability that a vessel at each pixel is B3.
        image: RGB.
        field: The field of view.
        thresholds: How the surroundings count.
        least_certainty: A candidate below this is false.
    """
    candidates = mask & (b3_vote > thresholds.candidate_vote)
    false = np.zeros_like(mask)
    if not candidates.any():
        return false
    reach = max(round(thresholds.near * max(mask.shape)), 2)
    usual = np.median(image[::8, ::8].max(2)[field[::8, ::8]]) if field[::8, ::8].any() else 255
    _, parts, boxes, _ = cv2.connectedComponentsWithStats(candidates.view(np.uint8))
    for number, (left, top, width, height, _) in enumerate(boxes[1:].tolist(), 1):
        window = np.s_[
            max(top - reach, 0) : top + height + reach, max(left - reach, 0) : left + width + reach
        ]
        own = parts[window] == number
        distance = cv2.distanceTransform((~own).view(np.uint8), cv2.DIST_L2, 3)
        near = (distance < reach) & field[window] & ~candidates[window]
        beside = near & (distance < reach / 2)
        certainty = probability[window][own].mean() / 255
        if beside.any():
            neighbours = mask[window][near].mean() / thresholds.usual_density
            light = np.quantile(image[window][beside].max(1), 0.25) / max(usual, 1)
            certainty += thresholds.density_weight * (min(neighbours, 3) - 1)
            certainty -= thresholds.dim_weight * max(thresholds.dim - light, 0)
        false[window] |= own & (certainty < least_certainty)
    return false

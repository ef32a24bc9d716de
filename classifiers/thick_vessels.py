"""A second look at each B3 candidate, since a shadow is also a thick dark band."""

import cv2
import numpy as np
from numpy.typing import NDArray

_CANDIDATE_VOTE = 0.25
_NEAR = 0.065  # field widths
_USUAL_NEIGHBOURS = 0.06  # the share of the mucosa near a B3 vessel that other vessels cover
_NEIGHBOURS_WEIGHT = 0.06
_DIM, _DIM_WEIGHT = 0.75, 0.6  # of the field's median brightness


def false_thick_vessels(
    mask: NDArray[np.bool_],
    probability: NDArray[np.uint8],
    b3_vote: NDArray[np.float32],
    picture: NDArray[np.uint8],
    field: NDArray[np.bool_],
    *,
    least_certainty: float,
) -> NDArray[np.bool_]:
    """The pixels of the B3 candidates that are more likely to be shadows or stains.

    A candidate's certainty is its mean probability of being a vessel. That rises or falls a little
    with the density of the vessels round it, and falls where its surroundings are dim.

    Args:
        mask: The vessels.
        probability: Of a vessel, times 255.
        b3_vote: The probability that a vessel at each pixel is B3.
        picture: RGB.
        field: The field of view.
        least_certainty: A candidate below this is false.
    """
    candidates = mask & (b3_vote > _CANDIDATE_VOTE)
    false = np.zeros_like(mask)
    if not candidates.any():
        return false
    reach = max(round(_NEAR * max(mask.shape)), 2)
    usual = np.median(picture[::8, ::8].max(2)[field[::8, ::8]]) if field[::8, ::8].any() else 255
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
            neighbours = mask[window][near].mean() / _USUAL_NEIGHBOURS
            light = np.quantile(picture[window][beside].max(1), 0.25) / max(usual, 1)
            certainty += _NEIGHBOURS_WEIGHT * (min(neighbours, 2) - 1)
            certainty -= _DIM_WEIGHT * max(_DIM - light, 0)
        false[window] |= own & (certainty < least_certainty)
    return false

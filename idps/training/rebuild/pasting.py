"""Graft real vessels into other frames, so that a type cannot be told from its frame."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.training.examples import Example

_MARGIN_PX = 10


def paste(
    host: Example, donor: Example, box: NDArray[np.int64], rng: np.random.Generator
) -> Example:
    """The host with one box of the donor in it, turned, scaled and in the host's colours."""
    height, width = host.labels.shape
    zoom, middle = np.exp(rng.uniform(-0.25, 0.2)), (box[:2] + box[2:]) / 2
    side = int(min(np.hypot(*(box[2:] - box[:2] + 4 * _MARGIN_PX)) * zoom, height, width))
    left, top = rng.integers(width - side + 1), rng.integers(height - side + 1)
    window = np.s_[top : top + side, left : left + side]
    matrix = cv2.getRotationMatrix2D(tuple(middle), rng.uniform(0, 360), zoom)
    matrix[:, 2] += side / 2 - middle

    def moved(plane: NDArray, method: int = cv2.INTER_LINEAR) -> NDArray:
        return cv2.warpAffine(plane, matrix, (side, side), None, method, cv2.BORDER_REPLICATE)

    def blended(old: NDArray, new: NDArray, share: NDArray) -> NDArray:
        result = old.copy()
        result[window] = old[window] * (1 - share) + new * share
        return result

    outline = np.zeros(donor.labels.shape, np.float32)
    cv2.rectangle(outline, box[:2] - _MARGIN_PX // 2, box[2:] + _MARGIN_PX // 2, 1, cv2.FILLED)
    assert donor.inside is not None and host.inside is not None, "graft before levelling"
    both = cv2.erode(cv2.min(moved(donor.inside), host.inside[window]), np.ones((19, 19)))
    alpha = cv2.GaussianBlur(moved(outline) * (both == 255), (0, 0), _MARGIN_PX / 2)
    piece = moved(donor.image, cv2.INTER_CUBIC)
    rim = alpha * (1 - alpha) + 1e-6
    gain = np.tensordot(rim, host.image[window]) / (np.tensordot(rim, piece) + 1)
    image = np.minimum(piece * gain, 255)
    solid = (alpha > 0.5).astype(np.uint8)
    return replace(
        host,
        image=blended(host.image, image, alpha[..., None]),
        targets={k: blended(v, moved(donor.targets[k]), alpha) for k, v in host.targets.items()},
        loss_weight={
            k: blended(v, moved(donor.loss_weight[k]), alpha) for k, v in host.loss_weight.items()
        },
        labels=blended(host.labels, moved(donor.labels, cv2.INTER_NEAREST), solid),
        label_weight=blended(host.label_weight, moved(donor.label_weight), solid),
        highlights=np.vstack([host.highlights[::4], [[left + side / 2, top + side / 2]] * 4]),
    )

"""Avascular areas that a person drew, which need no ring."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ava.areas import Ava, AvaThresholds
from classifiers import JesType


def drawn_avas(
    drawn: NDArray[np.bool_],
    types: NDArray[np.uint8],
    vessel_ids: NDArray[np.integer],
    *,
    field: NDArray[np.bool_],
    thresholds: AvaThresholds,
) -> list[Ava]:
    """An area for each connected part of `drawn`. The other arguments are those of `find_avas`."""
    rims, _ = cv2.findContours(drawn.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    rims = [rim for rim in rims if cv2.contourArea(rim) >= thresholds.min_drawn_px]
    if not rims:
        return []
    ringing, width = types >= JesType.B1.value, 2 * thresholds.drawn_ring_px
    beside = cv2.dilate(ringing.view(np.uint8), np.ones((width + 1,) * 2, np.uint8))
    clear = cv2.erode(field.view(np.uint8), None, borderValue=0)
    areas = []
    for rim in rims:
        x, y = rim[:, 0].T
        ring = ringing & (cv2.polylines(np.zeros_like(types), [rim], True, 1, width) > 0)
        areas.append(
            Ava(
                outline=tuple(map(tuple, cv2.approxPolyDP(rim, 0.7, closed=True)[:, 0].tolist())),
                ring=tuple(np.unique(vessel_ids[ring]).tolist()),
                ring_type=int(np.bincount(types[ring], minlength=1).argmax()),
                enclosure=float(beside[y, x].mean()),
                cut=not clear[y, x].all(),
            )
        )
    return areas

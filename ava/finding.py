"""Find avascular areas by looking outwards from likely centres for a ring of type B vessels."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ava.areas import Ava

_RAYS = np.exp(2j * np.pi * np.arange(48) / 48)
_LIKELY = 0.3
_MIN_RADIUS_PX = 6.0
_MIN_ENCLOSURE = 0.55
_MAX_HIDDEN = 0.15
_MAX_CANDIDATES = 60
_TYPE_B = 2


@dataclass(frozen=True)
class _Maps:
    likelihood: NDArray[np.float32]
    types: NDArray[np.uint8]
    vessel_ids: NDArray[np.integer]
    field: NDArray[np.bool_]
    hidden: NDArray[np.bool_]


def find_avas(
    likelihood: NDArray[np.float32],
    types: NDArray[np.uint8],
    vessel_ids: NDArray[np.integer],
    *,
    field: NDArray[np.bool_],
    hidden: NDArray[np.bool_],
) -> list[Ava]:
    """The avascular areas of one frame, largest first. All maps have the same shape.

    An area counts only if `likelihood` proposes it, type B vessels lie along most of its outline,
    and the mucosa inside it can be seen. So a gap in sparse vessels, or glare, is not one.
    Outlines are star-shaped: a strongly bent area comes out as its largest part.

    Args:
        likelihood: For each pixel, the probability that it lies in an avascular area.
        types: 0 for no vessel, 1 to 4 for A, B1, B2 and B3.
        vessel_ids: For each vessel pixel, the index of its vessel.
        field: The field of view.
        hidden: Where the mucosa cannot be assessed.
    """
    maps = _Maps(likelihood, types, vessel_ids, field, hidden)
    open_ground = (likelihood > _LIKELY) & (types == 0) & field
    if not open_ground.any():
        return []
    halved = cv2.resize(open_ground * np.uint8(255), None, fx=0.5, fy=0.5) == 255
    room = 2 * cv2.distanceTransform(np.pad(halved, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    found = []
    for _ in range(_MAX_CANDIDATES):
        _, radius, _, (x, y) = cv2.minMaxLoc(room)
        if radius < _MIN_RADIUS_PX:
            break
        area = _surround(maps, complex(2 * x + 0.5, 2 * y + 0.5), radius)
        cv2.circle(room, (x, y), int(radius / 2) + 2, 0, cv2.FILLED)
        if area is not None:
            corners = (np.array(area.outline) / 2).round().astype(np.int32)
            cv2.fillPoly(room, [corners], 0)
            cv2.polylines(room, [corners], True, 0, 4)
            found.append(area)
    return sorted(found, key=lambda area: -area.area)


def _surround(maps: _Maps, centre: complex, radius: float) -> Ava | None:
    """Cast rays from the centre until each meets a vessel, the field's edge or unlikely ground."""
    height, width = maps.types.shape
    steps = np.arange(int(3.5 * radius) + 16)
    points = centre + _RAYS[:, None] * steps
    x, y = points.real.round().astype(int), points.imag.round().astype(int)
    rows, columns = y.clip(0, height - 1), x.clip(0, width - 1)

    def first(stop: NDArray[np.bool_]) -> NDArray[np.int64]:
        return np.where(stop.any(1), stop.argmax(1), len(steps) - 1)

    to_vessel = first(maps.types[rows, columns] > 0)
    to_edge = first((rows != y) | (columns != x) | ~maps.field[rows, columns])
    to_unlikely = first(maps.likelihood[rows, columns] < _LIKELY / 2)
    limit = to_unlikely + 4 + 0.25 * radius
    leaves = (to_edge < to_vessel) & (to_edge <= limit)
    ends = rows[np.arange(len(_RAYS)), to_vessel], columns[np.arange(len(_RAYS)), to_vessel]
    ringed = ~leaves & (to_vessel <= limit) & (maps.types[ends] >= _TYPE_B)
    enclosure = ringed.sum() / max((~leaves).sum(), 0.7 * len(_RAYS))
    if enclosure < _MIN_ENCLOSURE:
        return None

    # A ray that slips through a gap in the ring takes its length from its neighbours.
    known = np.flatnonzero(ringed | leaves)
    reach = np.minimum(to_vessel, to_edge)
    reach = np.minimum(reach, np.interp(range(len(_RAYS)), known, reach[known], period=len(_RAYS)))
    reach = np.median([np.roll(reach, shift) for shift in range(-2, 3)], axis=0) - 0.5
    weight = steps * (steps < reach[:, None])
    if (weight * maps.hidden[rows, columns]).sum() > _MAX_HIDDEN * weight.sum():
        return None
    outline = centre + _RAYS * reach
    return Ava(
        outline=tuple((round(point.real, 2), round(point.imag, 2)) for point in outline.tolist()),
        ring=tuple(np.unique(maps.vessel_ids[ends][ringed]).tolist()),
        ring_type=int(np.bincount(maps.types[ends][ringed]).argmax()),
        enclosure=float(enclosure),
        cut=bool(leaves.any()),
    )

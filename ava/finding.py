"""Find avascular areas: gaps that type B vessels ring, or areas that a person drew."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ava.areas import Ava, AvaThresholds
from classifiers import JesType

_RAYS = np.exp(2j * np.pi * np.arange(48) / 48)
_EACH = np.arange(len(_RAYS))
_NEIGHBOURS = (_EACH + np.array([[-1], [0], [1]])) % len(_RAYS)
_ORDERS = np.array([0, 1, 1, 2, 2, 3, 3])
_HARMONICS = (_RAYS[:, None] ** _ORDERS * np.array([1, 1, 1j, 1, 1j, 1, 1j])).real
_STIFFNESS = np.diag(1e-3 + 0.03 * _ORDERS**3)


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
    thresholds: AvaThresholds,
) -> list[Ava]:
    """The avascular areas of one frame, largest first. All maps have the same shape.

    A gap between vessels counts only if type B vessels lie along most of a rounded outline,
    `likelihood` agrees, and the mucosa inside can be seen. So sparse mucosa, or glare, is not one.
    Outlines are star-shaped: a strongly bent area comes out as its largest part.

    Args:
        likelihood: For each pixel, the probability that it lies just inside such a ring.
        types: Each pixel's `JesType`, or 0 for no vessel.
        vessel_ids: For each vessel pixel, the index of its vessel.
        field: The field of view.
        hidden: Where the mucosa cannot be assessed.
        thresholds: Which gaps count.
    """
    likely = (likelihood[::2, ::2] > thresholds.min_likelihood) & field[::2, ::2]
    if not likely.any():
        return []
    maps = _Maps(likelihood, types, vessel_ids, field, hidden)
    walls = cv2.dilate(
        ((types >= JesType.B1.value) | ~field).view(np.uint8), np.ones((2, 2), np.uint8)
    )
    clearance = (
        2 * cv2.distanceTransform(np.pad(1 - walls[::2, ::2], 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
    )
    to_likely = 2 * cv2.distanceTransform((~likely).view(np.uint8), cv2.DIST_L2, 3)
    # A closed ring is found from its widest point, and an open one from its likeliest.
    widest = _peaks(clearance) & (to_likely <= np.maximum(clearance - thresholds.band_px / 2, 0))
    likeliest = _peaks(np.ascontiguousarray(likelihood[::2, ::2])) & likely
    rows, columns = np.nonzero((widest | likeliest) & (clearance >= thresholds.min_radius_px))
    taken, found, tried = np.zeros(clearance.shape, np.uint8), [], 0
    for index in np.argsort(-clearance[rows, columns], kind="stable").tolist():
        x, y = int(columns[index]), int(rows[index])
        if taken[y, x]:
            continue
        if (tried := tried + 1) > thresholds.max_candidates:
            break
        area = _cast_rays(maps, thresholds, complex(2 * x, 2 * y), float(clearance[y, x]))
        cv2.circle(taken, (x, y), int(clearance[y, x] / 4), 1, cv2.FILLED)
        if area is not None:
            cv2.fillPoly(taken, [(np.array(area.outline) / 2).round().astype(np.int32)], 1)
            found.append(area)
    return sorted(found, key=lambda area: -area.area)


def drawn_avas(
    drawn: NDArray[np.bool_],
    types: NDArray[np.uint8],
    vessel_ids: NDArray[np.integer],
    *,
    field: NDArray[np.bool_],
    thresholds: AvaThresholds,
) -> list[Ava]:
    """An area for each connected part of what a person drew, which needs no ring."""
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


def _peaks(plane: NDArray[np.float32]) -> NDArray[np.bool_]:
    return plane >= cv2.dilate(plane, np.ones((5, 5), np.uint8))


def _cast_rays(
    maps: _Maps, thresholds: AvaThresholds, centre: complex, radius: float, *, centred: bool = False
) -> Ava | None:
    """Cast rays from the centre until each meets a type B vessel or the field's edge."""
    height, width = maps.types.shape
    steps = np.arange(int(3 * radius) + 20)
    points = centre + _RAYS[:, None] * steps
    x, y = points.real.round().astype(int), points.imag.round().astype(int)
    rows, columns = y.clip(0, height - 1), x.clip(0, width - 1)
    pixels = rows * width + columns

    def first(stop: NDArray[np.bool_]) -> NDArray[np.int64]:
        return np.where(stop.any(1), stop.argmax(1), len(steps) - 1)

    to_vessel = first(maps.types.take(pixels) >= JesType.B1.value)
    to_edge = first((rows != y) | (columns != x) | ~maps.field.take(pixels))
    leaves, met = to_edge < to_vessel, to_vessel < to_edge
    needed = max(int((~leaves).sum()), 0.7 * len(_RAYS))
    if met.sum() < thresholds.min_enclosure * needed:
        return None
    smooth, ringed = _smooth_ring(np.maximum(to_vessel, 1), met, thresholds.ring_tolerance)
    enclosure = ringed.sum() / needed
    if enclosure < thresholds.min_enclosure - (0 if centred else 0.1):
        return None

    # A ray that slips through a gap in the ring, or meets a stray vessel, follows the smooth ring.
    bridged = np.interp(_EACH, _EACH[ringed], to_vessel[ringed], period=len(_RAYS))
    reach = np.minimum(np.where(ringed, to_vessel, np.minimum(smooth, 1.1 * bridged)), to_edge)
    reach = np.sort(reach[_NEIGHBOURS], axis=0)[1] - 0.5
    outline = centre + _RAYS * reach
    if not centred:
        centroid = centre + 2 / 3 * (_RAYS @ reach**3) / max(reach @ reach, 1)
        return _cast_rays(maps, thresholds, complex(centroid), radius, centred=True)
    depth = reach[:, None] - steps

    def mean(plane: NDArray, where: NDArray[np.bool_]) -> float:
        weight = steps * where
        return float((weight * plane.take(pixels)).sum() / max(weight.sum(), 1))

    band, core = (depth > 0) & (depth < thresholds.band_px), depth > 0.4 * reach[:, None]
    inner = max(mean(maps.likelihood, band), mean(maps.likelihood, core))
    outer = mean(maps.likelihood, (depth < -6) & (depth > -6 - thresholds.band_px))
    if (
        mean(maps.hidden, depth > 0) > thresholds.max_hidden
        or enclosure + inner - outer < thresholds.min_support
        or inner < thresholds.min_likelihood
    ):
        return None
    ends = pixels[_EACH, to_vessel][ringed]
    return Ava(
        outline=tuple((round(point.real, 2), round(point.imag, 2)) for point in outline.tolist()),
        ring=tuple(np.unique(maps.vessel_ids.take(ends)).tolist()),
        ring_type=int(np.bincount(maps.types.take(ends)).argmax()),
        enclosure=float(enclosure),
        cut=bool((leaves & (to_edge <= reach + 2)).any()),
    )


def _smooth_ring(
    reach: NDArray[np.int64], met: NDArray[np.bool_], tolerance: float
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Fit a rounded outline to the rays that met a vessel. Returns it, and the rays that lie on it.

    The gaps between scattered vessels are spiky, so few of their rays do.
    """
    target = np.log(reach)
    miss = (target - np.median(target[met])) / 0.5
    for _ in range(4):
        weighted = _HARMONICS.T * (met / (1 + miss**2) ** 2)
        fitted = _HARMONICS @ np.linalg.solve(weighted @ _HARMONICS + _STIFFNESS, weighted @ target)
        miss = (target - fitted) / (tolerance + 1 / reach)
    return np.exp(fitted), met & (abs(miss) < 1)

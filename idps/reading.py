"""One view and its maps → vessels, avascular areas, features, and whether to trust them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

import classifiers
from ava import Ava, find_avas
from classifiers import JES_TYPES, Refusal, Signs
from idps.bundle import Rules
from idps.evidence import VESSEL_FROM, Evidence, Label
from idps.features import frame_features
from idps.inputs import View
from idps.network import VIEW_SIZE, Maps
from idps.network.layout import REGION_STRIDE
from idps.vessel_table import vessel_columns
from vessel import trace

_DARK_BELOW = 24
_GLARE_FROM = 235
_SMALLEST_VESSEL_PX = 6


@dataclass(frozen=True, kw_only=True, eq=False)
class Reading:
    """What one view shows."""

    evidence: Evidence
    features: dict[str, float | None]
    jes_type: str | None
    signs: Signs
    refusal: Refusal | None


def read_view(view: View, maps: Maps, rules: Rules, *, um_per_px: float | None = None) -> Reading:
    """Measure a view. Nothing here depends on how the maps were made."""
    red, green, _ = cv2.split(view.picture)
    # Over a window as wide as a B3 vessel, so that one is not taken for the lumen.
    dark = cv2.blur(cv2.max(red, green), (15, 15)) < _DARK_BELOW
    glare = green >= _GLARE_FROM
    mask = (maps.vessel >= VESSEL_FROM) & ~dark & ~glare
    # A vessel that the network can follow is evidence, even where it doubts the surroundings.
    hidden = view.inside & (dark | glare | (maps.fine("unassessable") > 0.5)) & ~mask
    assessable = view.inside & ~hidden

    tracing = trace(_tidied(mask), field=view.inside)
    votes = maps.regions[: len(JES_TYPES)] / np.float32(255)
    branch_types = classifiers.type_branches(tracing, votes, REGION_STRIDE, rules.typing)
    vessel_types = classifiers.type_vessels(tracing, branch_types)
    types = np.insert(branch_types, 0, 0).take(tracing.branch_map)
    vessel_ids = np.insert(tracing.branches.vessel, 0, -1).astype(np.int32).take(tracing.branch_map)
    avas = find_avas(maps.fine("ava"), types, vessel_ids, field=view.inside, hidden=hidden)

    cells = (slice(None, None, REGION_STRIDE),) * 2
    colours = classifiers.mucosa_colours(view.picture, assessable & ~mask)
    light = classifiers.mucosa_colours(view.picture, view.inside & ~dark & ~glare)
    squamous, field = maps.coarse("squamous") * assessable[cells], view.inside[cells]
    branches = tracing.branches
    at_branches = tuple((axis // REGION_STRIDE).astype(int) for axis in (branches.y, branches.x))
    total = max(int(field.sum()), 1)
    signs = Signs(
        dark=float((dark[cells] & field).sum() / total),
        glare=float((glare[cells] & field).sum() / total),
        assessable=float(assessable[cells].sum() / total),
        sharpness=_sharpness(green, mask, view.inside),
        squamous=float(squamous.sum() / max(assessable[cells].sum(), 1)),
        ipcl_length=float(branches.length @ maps.coarse("squamous")[at_branches] / VIEW_SIZE),
        red=light.red,
        blue=light.blue,
        spread=light.spread,
        blue_spread=light.blue_spread,
    )
    worst = int(vessel_types.max(initial=0))
    refusal = classifiers.refusal(signs, rules.acceptance)
    left, top = view.field.box[:2]
    return Reading(
        evidence=Evidence(
            field=view.field,
            maps=maps,
            labels=_labels(types, avas, assessable),
            vessels={
                "type": vessel_types,
                **vessel_columns(tracing.vessels, scale=view.scale, left=left, top=top),
            },
            avas=tuple(_in_source(area, view) for area in avas),
            um_per_px=um_per_px,
        ),
        features=frame_features(
            branches=branches,
            branch_types=branch_types,
            types=types,
            avas=avas,
            assessable_px=int(np.count_nonzero(assessable)),
            colours=colours,
            flatness=classifiers.flatness(maps.coarse("relief"), field),
        ),
        jes_type=JES_TYPES[worst - 1] if worst else None,
        signs=signs,
        refusal=refusal or (Refusal.ONLY_TYPE_A if worst < Label.B1 else None),
    )


def _tidied(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The mask without specks, and without pinholes, which would count as loops."""
    cross = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.uint8)
    filled = mask.view(np.uint8) | cv2.erode(mask.view(np.uint8), cross)
    _, parts = cv2.connectedComponents(filled)
    pixels = np.flatnonzero(filled.view(np.bool_))
    part = parts.take(pixels)
    filled.put(pixels[np.bincount(part)[part] < _SMALLEST_VESSEL_PX], 0)
    return filled.view(np.bool_)


def _sharpness(
    green: NDArray[np.uint8], mask: NDArray[np.bool_], inside: NDArray[np.bool_]
) -> float:
    """How much darker vessels are than their 7 px surroundings, over the same for 21 px.

    Without vessels there is nothing to be blurred, and it is 1.
    """
    mask = mask & cv2.erode(inside.view(np.uint8), np.ones((21, 21), np.uint8)).view(np.bool_)
    if not mask.any():
        return 1.0
    own, near, far = (cv2.mean(cv2.blur(green, (n, n)), mask.view(np.uint8))[0] for n in (3, 7, 21))
    return (near - own) / max(far - own, 1.0)


def _labels(
    types: NDArray[np.uint8], avas: list[Ava], assessable: NDArray[np.bool_]
) -> NDArray[np.uint8]:
    labels = np.zeros_like(types)
    for area in avas:
        cv2.fillPoly(labels, [np.round(area.outline).astype(np.int32)], int(Label.AVA))
    labels = np.maximum(labels, ~assessable * np.uint8(Label.UNASSESSABLE))
    return cv2.copyTo(types, types, labels)


def _in_source(area: Ava, view: View) -> Ava:
    outline = view.field.box[:2] + (np.array(area.outline) + 0.5) * view.scale - 0.5
    return replace(area, outline=tuple((x, y) for x, y in outline.round(1).tolist()))

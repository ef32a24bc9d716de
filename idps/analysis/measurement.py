"""One view and its maps → vessels, avascular areas, features and quality metrics."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

import classifiers
from ava import Ava, drawn_avas, find_avas
from classifiers import JES_TYPES, Assessment, QualityMetrics
from idps.core import VESSEL_FROM, Evidence, Label, Rules, frame_features, vessel_columns
from idps.corrections import Correction, Markup, mark_up, to_source
from idps.inputs import View
from idps.network import REGION_STRIDE, Maps
from vessel import Branches, Tracing, cut_by_label, trace

_DARK_BELOW = 24
_GLARE_FROM = 235
_SMALLEST_VESSEL_PX = 6
_SURELY = 180  # of 255: enough for a thin painted vessel to survive enlarging
_CELLS = np.s_[::REGION_STRIDE, ::REGION_STRIDE]


@dataclass(frozen=True, kw_only=True, eq=False)
class Measurement:
    """What one view shows. `Rules.rejection` says whether its `assessment` lets it be scored."""

    evidence: Evidence
    features: dict[str, float | None]
    jes_type: str | None
    assessable: float
    assessment: Assessment


@dataclass(frozen=True, kw_only=True, eq=False)
class _Findings:
    """The vessels and areas that are measured: the model's, or the user's.

    `branches` are those of `tracing`, but that a user's are cut where their type changes.
    `surface` is where flatness is judged.
    """

    maps: Maps
    mask: NDArray[np.bool_]
    assessable: NDArray[np.bool_]
    surface: NDArray[np.bool_]
    tracing: Tracing
    branches: Branches
    branch_types: NDArray[np.uint8]
    types: NDArray[np.uint8]
    avas: list[Ava]
    drawn_ava: bool = False


def read_view(
    view: View,
    maps: Maps,
    rules: Rules,
    *,
    um_per_px: float | None = None,
    correction: Correction | None = None,
) -> Measurement:
    """Measure a view. Nothing here depends on how the maps were made.

    A `correction` is laid over what the model saw, so the vessels that it leaves alone keep their
    types. The quality metrics stay the model's, except for how much of the lesion can be seen.
    """
    dark, glare = unlit(view.picture, rules.view_scale)
    found = _find(view, maps, rules, dark | glare)
    metrics = _quality_metrics(view, found, rules, dark, glare)
    if correction and correction.edits:
        markup = mark_up(correction, view, found.types, rules.view_scale)
        found = _overrule(found, markup, rules.view_scale)
        seen = np.count_nonzero(found.assessable) / (np.count_nonzero(markup.lesion) or 1)
        metrics = replace(metrics, assessable=float(seen))

    vessel_types = classifiers.type_vessels(
        replace(found.tracing, branches=found.branches), found.branch_types
    )
    worst = int(vessel_types.max(initial=0))
    features = frame_features(
        vessels=found.tracing.vessels,
        branches=found.branches,
        branch_types=found.branch_types,
        types=found.types,
        avas=found.avas,
        assessable_px=int(np.count_nonzero(found.assessable)),
        colours=classifiers.mucosa_colours(view.picture, found.assessable & ~found.mask),
        flatness=classifiers.flatness(maps.coarse("relief"), found.surface[_CELLS]),
        view_size=rules.view_size,
        version=rules.feature_version,
    )
    left, top = view.field.box[:2]
    return Measurement(
        evidence=Evidence(
            field=view.field,
            maps=found.maps,
            labels=_labels(found.types, found.avas, found.assessable),
            vessels={
                "type": vessel_types,
                **vessel_columns(found.tracing.vessels, scale=view.scale, left=left, top=top),
            },
            avas=tuple(
                replace(area, outline=to_source(np.array(area.outline), view))
                for area in found.avas
            ),
            um_per_px=um_per_px,
        ),
        features=features | correction.overruled if correction else features,
        jes_type=JES_TYPES[worst - 1] if worst else None,
        assessable=metrics.assessable,
        assessment=Assessment(
            metrics=metrics, only_type_a=worst < Label.B1 and not found.drawn_ava
        ),
    )


def unlit(
    picture: NDArray[np.uint8], view_scale: float = 1.0
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Where the picture is nearly black, and where it is burnt out."""
    red, green, _ = cv2.split(picture)
    # Over a window as wide as a B3 vessel, so that one is not taken for the lumen.
    window = int(15 * view_scale) | 1
    return cv2.blur(cv2.max(red, green), (window, window)) < _DARK_BELOW, green >= _GLARE_FROM


def exposure_metrics(view: View, rules: Rules) -> QualityMetrics:
    """The quality metrics that need no network."""
    dark, glare = unlit(view.picture, rules.view_scale)
    return QualityMetrics(dark=_share(dark, view), glare=_share(glare, view))


def _share(plane: NDArray[np.bool_], view: View) -> float:
    field = view.inside[_CELLS]
    return float((plane[_CELLS] & field).sum() / max(field.sum(), 1))


def _find(view: View, maps: Maps, rules: Rules, unseen: NDArray[np.bool_]) -> _Findings:
    mask = (maps.vessel >= VESSEL_FROM) & ~unseen
    if (least := rules.typing.least_b3_certainty) and mask.any():
        mask &= ~classifiers.false_thick_vessels(
            mask, maps.vessel, maps.fine("B3"), view.picture, view.inside, least_certainty=least
        )
    # A vessel that the network can follow is evidence, even where it doubts the surroundings.
    hidden = view.inside & (unseen | (maps.fine("unassessable") > 0.5)) & ~mask
    tracing = trace(_tidied(mask, rules.view_scale), field=view.inside)
    votes = maps.regions[: len(JES_TYPES)] / np.float32(255)
    branch_types = classifiers.type_branches(tracing, votes, REGION_STRIDE, rules.typing)
    types = np.insert(branch_types, 0, 0).take(tracing.branch_map)
    return _Findings(
        maps=maps,
        mask=mask,
        assessable=view.inside & ~hidden,
        surface=view.inside,
        tracing=tracing,
        branches=tracing.branches,
        branch_types=branch_types,
        types=types,
        avas=find_avas(
            maps.fine("ava"), types, _vessel_ids(tracing), field=view.inside, hidden=hidden
        ),
    )


def _overrule(found: _Findings, markup: Markup, view_scale: float) -> _Findings:
    """Trace the vessels as the user left them, and look again for the areas that they ring."""
    field, surface = markup.lesion, markup.lesion & ~markup.artefact
    mask = (_tidied(markup.types > 0, view_scale) | markup.painted) & surface
    assessable = (found.assessable | mask | markup.ava) & surface
    tracing = trace(mask, field=field)
    branches, branch_types, types = cut_by_label(tracing, markup.types, markup.said)
    ids, likely = _vessel_ids(tracing), found.maps.fine("ava")
    drawn = drawn_avas(markup.ava, types, ids, field=field)
    ringed = find_avas(likely, types, ids, field=field, hidden=field & ~assessable)
    # Full-size masks take their smooth edges from this map.
    soft = cv2.GaussianBlur(markup.painted * np.uint8(255), (3, 3), 0)
    chance = np.maximum.reduce([found.maps.vessel, soft, markup.painted * np.uint8(_SURELY)])
    return _Findings(
        maps=replace(found.maps, vessel=chance),
        mask=mask | (found.mask & (found.types == 0)),
        assessable=assessable,
        surface=surface,
        tracing=tracing,
        branches=branches,
        branch_types=branch_types,
        types=types,
        avas=markup.overrule(ringed, drawn),
        drawn_ava=bool(drawn),
    )


def _quality_metrics(
    view: View,
    found: _Findings,
    rules: Rules,
    dark: NDArray[np.bool_],
    glare: NDArray[np.bool_],
) -> QualityMetrics:
    light = classifiers.mucosa_colours(view.picture, view.inside & ~dark & ~glare)
    squamous, branches = found.maps.coarse("squamous"), found.branches
    field, assessable = view.inside[_CELLS], found.assessable[_CELLS]
    at_branches = tuple((axis // REGION_STRIDE).astype(int) for axis in (branches.y, branches.x))
    total = max(int(field.sum()), 1)
    return QualityMetrics(
        dark=_share(dark, view),
        glare=_share(glare, view),
        assessable=float(assessable.sum() / total),
        sharpness=_sharpness(view, found.mask, glare, rules),
        squamous=float((squamous * assessable).sum() / max(assessable.sum(), 1)),
        ipcl_length=float(branches.length @ squamous[at_branches] / rules.view_size),
        red=light.red,
        blue=light.blue,
        spread=light.spread,
        blue_spread=light.blue_spread,
    )


def _vessel_ids(tracing: Tracing) -> NDArray[np.int32]:
    return np.insert(tracing.branches.vessel, 0, -1).astype(np.int32).take(tracing.branch_map)


def _tidied(mask: NDArray[np.bool_], view_scale: float) -> NDArray[np.bool_]:
    """The mask without specks, and without pinholes, which would count as loops."""
    cross = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.uint8)
    filled = mask.view(np.uint8) | cv2.erode(mask.view(np.uint8), cross)
    _, parts = cv2.connectedComponents(filled)
    pixels = np.flatnonzero(filled.view(np.bool_))
    part = parts.take(pixels)
    filled.put(pixels[np.bincount(part)[part] < _SMALLEST_VESSEL_PX * view_scale**2], 0)
    return filled.view(np.bool_)


def _sharpness(
    view: View, vessels: NDArray[np.bool_], glare: NDArray[np.bool_], rules: Rules
) -> float:
    green = cv2.extractChannel(view.picture, 1)
    if rules.feature_version == 1:
        return classifiers.mean_sharpness(green, vessels, view.inside, rules.view_size)
    return classifiers.directional_sharpness(green, vessels, view.inside & ~glare, rules.view_size)


def _labels(
    types: NDArray[np.uint8], avas: list[Ava], assessable: NDArray[np.bool_]
) -> NDArray[np.uint8]:
    labels = np.zeros_like(types)
    for area in avas:
        cv2.fillPoly(labels, [np.round(area.outline).astype(np.int32)], int(Label.AVA))
    labels = np.maximum(labels, ~assessable * np.uint8(Label.UNASSESSABLE))
    return cv2.copyTo(types, types, labels)

"""One view and its maps → vessels, avascular areas, features and quality metrics."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

import classifiers
from ava import Ava, drawn_avas, find_avas
from classifiers import Assessment, JesType, QualityMetrics
from idps.core import VESSEL_FROM, Evidence, Label, Rules, frame_features, vessel_columns
from idps.corrections import Correction, Markup, mark_up, to_source
from idps.inputs import View
from idps.network import REGION_STRIDE, Maps
from vessel import Branches, Tracing, cut_by_label, trace

_PAINTED_PROBABILITY = 180  # of 255: enough for a thin painted vessel to survive enlarging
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

    `branches` are those of `tracing`, except that a user's are cut where their type changes.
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


def measure_view(
    view: View,
    maps: Maps,
    rules: Rules,
    *,
    um_per_px: float | None = None,
    correction: Correction | None = None,
) -> Measurement:
    """Measure a view. Nothing here depends on how the maps were made.

    A `correction` is applied on top of the model's findings, so other vessels keep their types.
    The quality metrics stay the model's, except for the assessable share.
    """
    dark, glare = dark_and_glare(view, rules)
    found = _model_findings(view, maps, rules, dark | glare)
    metrics = _quality_metrics(view, found, rules, dark, glare)
    if correction and correction.edits:
        markup = mark_up(correction, view, found.types, rules.view_scale)
        found = _corrected_findings(found, markup, rules)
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
        colours=classifiers.mucosa_colours(
            view.image, found.assessable & ~found.mask, rules.features.min_brown_ratio
        ),
        flatness=classifiers.flatness(maps.coarse("relief"), found.surface[_CELLS]),
        view_size=rules.view_size,
        version=rules.feature_version,
        parameters=rules.features,
    )
    return Measurement(
        evidence=Evidence(
            field=view.field,
            maps=found.maps,
            labels=_labels(found.types, found.avas, found.assessable),
            vessels={
                "type": vessel_types,
                **vessel_columns(found.tracing.vessels, view.transform),
            },
            avas=tuple(
                replace(area, outline=to_source(np.array(area.outline), view))
                for area in found.avas
            ),
            um_per_px=um_per_px,
        ),
        features=features | correction.overruled if correction else features,
        jes_type=JesType(worst).name if worst else None,
        assessable=metrics.assessable,
        assessment=Assessment(
            metrics=metrics, only_type_a=worst < JesType.B1 and not found.drawn_ava
        ),
    )


def dark_and_glare(view: View, rules: Rules) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return where the view is nearly black, and where it is overexposed."""
    red, green, _ = cv2.split(view.image)
    window = (int(rules.masks.dark_window_px * rules.view_scale) | 1,) * 2
    dark = cv2.blur(cv2.max(red, green), window) < rules.masks.dark_level
    return dark, green >= rules.masks.glare_level


def exposure_metrics(view: View, rules: Rules) -> QualityMetrics:
    """The quality metrics that need no network."""
    dark, glare = dark_and_glare(view, rules)
    return QualityMetrics(dark=_share(dark, view), glare=_share(glare, view))


def _share(plane: NDArray[np.bool_], view: View) -> float:
    field = view.inside[_CELLS]
    return float((plane[_CELLS] & field).sum() / max(int(field.sum()), 1))


def _model_findings(view: View, maps: Maps, rules: Rules, unlit: NDArray[np.bool_]) -> _Findings:
    mask = (maps.vessel >= VESSEL_FROM) & ~unlit
    least, shadows = rules.typing.least_b3_certainty, rules.shadows
    if least and _may_have_b3(mask, maps, shadows.candidate_vote):
        b3 = maps.fine("B3")
        mask &= ~classifiers.false_thick_vessels(
            mask, maps.vessel, b3, view.image, view.inside, shadows, least_certainty=least
        )
    # A vessel that the network can follow is evidence, even where it doubts the surroundings.
    doubted = maps.fine("unassessable") > rules.masks.max_unassessable
    hidden = view.inside & (unlit | doubted) & ~mask
    tracing = trace(_denoised(mask, rules), field=view.inside)
    votes = maps.regions[: len(JesType)] / np.float32(255)
    branch_types = classifiers.type_branches(tracing, votes, REGION_STRIDE, rules.typing)
    types = tracing.paint(branch_types)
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
            maps.fine("ava"),
            types,
            _vessel_ids(tracing),
            field=view.inside,
            hidden=hidden,
            thresholds=rules.avas,
        ),
    )


def _may_have_b3(mask: NDArray[np.bool_], maps: Maps, vote: float) -> bool:
    """Whether a vessel lies near a cell with this vote, which spares enlarging the B3 map."""
    cells = maps.coarse("B3") > vote
    left, top, width, height = np.multiply(cv2.boundingRect(cells.view(np.uint8)), REGION_STRIDE)
    rows, columns = (
        slice(max(start - REGION_STRIDE, 0), start + length + REGION_STRIDE)
        for start, length in ((top, height), (left, width))
    )
    return bool(width and mask[rows, columns].any())


def _corrected_findings(found: _Findings, markup: Markup, rules: Rules) -> _Findings:
    """Trace the vessels as the user left them, and find again the areas that they ring."""
    field, surface = markup.lesion, markup.lesion & ~markup.artefact
    mask = (_denoised(markup.types > 0, rules) | markup.painted) & surface
    assessable = (found.assessable | mask | markup.ava) & surface
    tracing = trace(mask, field=field)
    branches, branch_types, types = cut_by_label(tracing, markup.types, markup.typed_by_user)
    ids, likely = _vessel_ids(tracing), found.maps.fine("ava")
    drawn = drawn_avas(markup.ava, types, ids, field=field, thresholds=rules.avas)
    hidden = field & ~assessable
    ringed = find_avas(likely, types, ids, field=field, hidden=hidden, thresholds=rules.avas)
    # Full-size masks take their smooth edges from this map.
    soft = cv2.GaussianBlur(markup.painted * np.uint8(255), (3, 3), 0)
    probability = np.maximum.reduce(
        [found.maps.vessel, soft, markup.painted * np.uint8(_PAINTED_PROBABILITY)]
    )
    return _Findings(
        maps=replace(found.maps, vessel=probability),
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
    squamous, branches = found.maps.coarse("squamous"), found.branches
    field, assessable = view.inside[_CELLS], found.assessable[_CELLS]
    at_branches = tuple((axis // REGION_STRIDE).astype(int) for axis in (branches.y, branches.x))
    total = max(int(field.sum()), 1)
    return QualityMetrics(
        dark=_share(dark, view),
        glare=_share(glare, view),
        assessable=float(assessable.sum() / total),
        sharpness=_sharpness(view, found.mask, glare, rules),
        squamous=float((squamous * assessable).sum() / np.maximum(assessable.sum(), 1)),
        ipcl_length=float(branches.length @ squamous[at_branches] / rules.view_size),
        **classifiers.colour_metrics(view.image, view.inside & ~dark & ~glare),
    )


def _vessel_ids(tracing: Tracing) -> NDArray[np.int32]:
    return tracing.paint(tracing.branches.vessel.astype(np.int32), background=-1)


def _denoised(mask: NDArray[np.bool_], rules: Rules) -> NDArray[np.bool_]:
    """The mask without specks, and without pinholes, which would count as loops."""
    cross = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.uint8)
    filled = mask.view(np.uint8) | cv2.erode(mask.view(np.uint8), cross)
    _, parts = cv2.connectedComponents(filled)
    pixels = np.flatnonzero(filled.view(np.bool_))
    part = parts.take(pixels)
    filled.put(pixels[np.bincount(part)[part] < rules.masks.min_vessel_px * rules.view_scale**2], 0)
    return filled.view(np.bool_)


def _sharpness(
    view: View, vessels: NDArray[np.bool_], glare: NDArray[np.bool_], rules: Rules
) -> float:
    green = cv2.extractChannel(view.image, 1)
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

"""What the page is told of the run and its lesions, in the words of the reports."""

import math
from pathlib import Path
from typing import Any

from idps.analysis import too_many
from idps.base import printable
from idps.core import PALETTE, LesionResult, Status
from idps.reports import (
    RESEARCH_ONLY,
    before,
    call_of,
    caution,
    decimals_of,
    feature_rows,
    gloss,
    headline,
    named,
    percent,
    reasons,
    runs,
    sentence,
)
from idps.review.frame_views import feature_cell, frame_tile, unit_of
from idps.review.proposals import proposed_lesions, unused_ids
from idps.review.session import ReviewSession, Slot
from idps.runs import Group

_NEIGHBOURS = 60  # lesions on either side in a contact sheet; --group-by file makes thousands


def run_view(session: ReviewSession) -> dict[str, Any]:
    model = session.now.run.model
    return {
        "model": {
            "name": f"{model.name} {model.version}",
            "basis": sentence(model.fitted_on),
            "notice": f"For research only. {RESEARCH_ONLY}",
            "threshold": model.threshold,
        },
        "palette": {label.name: f"#{bytes(colour).hex()}" for label, colour in PALETTE.items()},
        "lesions": [_row(session, group) for group in worklist(session)],
    }


def worklist(session: ReviewSession) -> list[Group]:
    """Lesions that one frame decides, those with no call, then the nearest to the threshold."""
    groups = session.now.run.groups.values()
    return sorted(groups, key=lambda g: (not session.deciding(g), _certainty(session.lesion(g))))


def opening_frame(session: ReviewSession, group: Group) -> Slot:
    """The frame that decides the call, or else the one that speaks most for the positive call."""
    now, slots = session.now, session.now.members[group.id]
    if deciding := session.deciding(group):
        return slots[deciding.number - 1]
    return max(slots, key=lambda slot: now.results[slot].probability or -1)


def lesion_view(session: ReviewSession, group: Group) -> dict[str, Any]:
    lesion = session.lesion(group)
    deciding = session.deciding(group)
    old, model = lesion.uncorrected, lesion.model
    threshold = percent(model.threshold, decimals_of(lesion))
    return _with_frames(session, group) | {
        "probability": lesion.probability,
        "scale": f"Probability of {named(model.positive, model)}; the threshold is {threshold}.",
        "reason": lesion.reason and sentence(lesion.reason),
        "too_many": bool(too_many(lesion.frames)),
        "gloss": gloss(lesion),
        "deciding": deciding and deciding.warning,
        "caution": caution(lesion),
        "before": old and {"text": before(lesion), "probability": old.probability},
        "reasons": [vars(reason) for reason in reasons(lesion)],
        # In the model's order, so that rows stay where they are from one edit to the next.
        "features": [
            {
                "name": row.feature.name,
                "label": row.feature.label,
                "meaning": row.feature.meaning,
                "unit": unit_of(row.feature),
                "weighted": row.weighted,
                "contribution": row.contribution,
                **feature_cell(row.feature, lesion.features, (old or lesion).features),
            }
            for row in sorted(
                feature_rows(lesion),
                key=lambda row: (not row.weighted, model.features.index(row.feature)),
            )
        ],
    }


def sheet_view(session: ReviewSession, group: Group) -> list[dict[str, Any]]:
    """The lesion, and the others that hold frames of the same folders or videos."""
    folders, groups = _folders(group), session.now.run.groups
    near = [id_ for id_, other in groups.items() if not folders.isdisjoint(_folders(other))]
    at = near.index(group.id)
    return [
        _with_frames(session, groups[id_])
        | {
            "next_name": next(unused_ids(session.now, groups[id_])),
            "too_long": any(frame.timeline for _, frame in groups[id_].rows)
            and bool(too_many(session.lesion(groups[id_]).frames)),
        }
        for id_ in near[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]
    ]


def _row(session: ReviewSession, group: Group) -> dict[str, Any]:
    now, lesion = session.now, session.lesion(group)
    slots, call = now.members[group.id], call_of(lesion)
    used = [slot for slot in slots if now.results[slot].status == Status.SCORED]
    # Grouping adds its own words to a frame's.
    regrouped = any(
        frame.corrections != now.results[slot].corrections
        for slot, (_, frame) in zip(slots, group.rows, strict=True)
    )
    return {
        "id": group.id,
        "title": printable(group.id),
        "headline": headline(lesion),
        "style": call.style,
        "called": call.made,
        "chance": percent(lesion.probability or 0, decimals_of(lesion)) if call.made else None,
        "count": len(slots),
        "corrected": bool(lesion.uncorrected) or regrouped,
        "regrouped": regrouped,
        "done": bool(used) and all(map(now.confirmed, used)),
        "one_frame": bool(session.deciding(group)),
        "proposed": [runs(each.me_nbi, most=3) for each in proposed_lesions(now, group)],
        "opens": opening_frame(session, group).id,
    }


def _with_frames(session: ReviewSession, group: Group) -> dict[str, Any]:
    deciding, proposed = session.deciding(group), proposed_lesions(session.now, group)
    parts = {number: part for part, each in enumerate(proposed, 1) for number in each.me_nbi}
    tiles = [
        frame_tile(session.now, number, slot)
        | {"decides": bool(deciding and deciding.number == number), "proposed": parts.get(number)}
        for number, slot in enumerate(session.now.members[group.id], 1)
    ]
    return _row(session, group) | {"frames": tiles}


def _folders(group: Group) -> set[str]:
    files = {(entry.place, entry.kind) for entry, _ in group.rows}
    return {place if kind == "video" else str(Path(place).parent) for place, kind in files}


def _certainty(lesion: LesionResult) -> float:
    if lesion.probability is None:
        return -1.0
    return abs(_log_odds(lesion.probability) - _log_odds(lesion.model.threshold))


def _log_odds(probability: float) -> float:
    return math.log((probability + 1e-9) / (1 - probability + 1e-9))

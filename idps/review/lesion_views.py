"""What the page is told of the run and its lesions, in the words of the reports."""

import math
from itertools import count
from pathlib import Path
from typing import Any

from idps.evidence import PALETTE
from idps.lesions import too_many
from idps.reports.calls import RESEARCH_ONLY, call_of, decimals_of, gloss, headline, named
from idps.reports.corrections import before
from idps.reports.numbers import percent, sentence
from idps.reports.reasons import feature_rows, reasons
from idps.reports.vessels import caution
from idps.results import LesionResult, Status
from idps.review.desk import Desk, Slot
from idps.review.frame_views import feature_cell, frame_tile, unit_of
from idps.runs.grouping import Group
from idps.runs.names import printable

_NEIGHBOURS = 60  # lesions on either side in a contact sheet; --group-by file makes thousands


def run_view(desk: Desk) -> dict[str, Any]:
    model = desk.now.run.model
    return {
        "model": {
            "name": f"{model.name} {model.version}",
            "basis": sentence(model.fitted_on),
            "notice": f"For research only. {RESEARCH_ONLY}",
            "threshold": model.threshold,
        },
        "palette": {label.name: f"#{bytes(colour).hex()}" for label, colour in PALETTE.items()},
        "lesions": [_row(desk, group) for group in worklist(desk)],
    }


def worklist(desk: Desk) -> list[Group]:
    """Lesions with no call, and then those nearest to the threshold in log-odds."""
    return sorted(desk.now.run.groups.values(), key=lambda group: _certainty(desk.lesion(group)))


def opening_frame(desk: Desk, group: Group) -> Slot:
    """The frame that speaks most for the positive call."""
    now = desk.now
    return max(now.members[group.id], key=lambda slot: now.results[slot].probability or -1)


def lesion_view(desk: Desk, group: Group) -> dict[str, Any]:
    lesion = desk.lesion(group)
    old, model = lesion.uncorrected, lesion.model
    threshold = percent(model.threshold, decimals_of(lesion))
    return _with_frames(desk, group) | {
        "probability": lesion.probability,
        "scale": f"Probability of {named(model.positive, model)}; the threshold is {threshold}.",
        "reason": lesion.reason and sentence(lesion.reason),
        "too_many": bool(too_many(lesion.frames)),
        "gloss": gloss(lesion),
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


def sheet_view(desk: Desk, group: Group) -> list[dict[str, Any]]:
    """The lesion, and the others that hold frames of the same folders or videos."""
    folders, groups = _folders(group), desk.now.run.groups
    near = [id_ for id_, other in groups.items() if not folders.isdisjoint(_folders(other))]
    at = near.index(group.id)
    taken = {other.real_id for other in groups.values()}
    return [
        _with_frames(desk, groups[id_])
        | {
            # A video's own id is its file's name, which must not get into a report this way.
            "next_name": next(
                name
                for n in count(2)
                if (name := printable(f"{groups[id_].shown_id}-{n}")) not in taken
            ),
            "too_long": any(frame.timeline for _, frame in groups[id_].rows)
            and bool(too_many(desk.lesion(groups[id_]).frames)),
        }
        for id_ in near[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]
    ]


def _row(desk: Desk, group: Group) -> dict[str, Any]:
    now, lesion = desk.now, desk.lesion(group)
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
        "opens": opening_frame(desk, group).id,
    }


def _with_frames(desk: Desk, group: Group) -> dict[str, Any]:
    slots = enumerate(desk.now.members[group.id], 1)
    return _row(desk, group) | {"frames": [frame_tile(desk.now, *pair) for pair in slots]}


def _folders(group: Group) -> set[str]:
    files = {(entry.place, entry.kind) for entry, _ in group.rows}
    return {place if kind == "video" else str(Path(place).parent) for place, kind in files}


def _certainty(lesion: LesionResult) -> float:
    if lesion.probability is None:
        return -1.0
    return abs(_log_odds(lesion.probability) - _log_odds(lesion.model.threshold))


def _log_odds(probability: float) -> float:
    return math.log((probability + 1e-9) / (1 - probability + 1e-9))

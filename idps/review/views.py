"""The run, its lesions and its frames as JSON for the page, in the words of the reports."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from classifiers import RejectionReason
from idps.analysis import not_one_lesion
from idps.base import N_, printable, sentences, tr, tr_stored
from idps.core import (
    PALETTE,
    Evidence,
    Feature,
    FrameResult,
    LesionResult,
    ModelInfo,
    OutcomeWording,
    Status,
)
from idps.errors import InputError, OutputError
from idps.reports import (
    RESEARCH_ONLY,
    before,
    call_of,
    caution,
    feature_rows,
    field_width_um,
    field_widths_um,
    figures,
    headline,
    meaning,
    number_ranges,
    probability_text,
    quantity,
    reasons,
    sentence,
)
from idps.review.blind_views import NO_BOX, plain_tile
from idps.review.outlines import scene
from idps.review.proposals import proposed_lesions, unused_ids
from idps.review.session import ReviewSession, Slot, Snapshot
from idps.runs import Group

_NEIGHBOURS = 60  # lesions on either side in a contact sheet; --group-by file makes thousands
_SHORT_UNITS = {
    "field widths": N_("fields"),
    "field widths²": N_("fields²"),
    "radians": N_("rad"),
    "degrees": "°",
}

_Values = Mapping[str, float | None]


def run_view(session: ReviewSession) -> dict[str, Any]:
    lesions = [_row(session, group) for group in worklist(session)]
    return model_view(session.now.run.model) | {"lesions": lesions}


def model_view(model: ModelInfo) -> dict[str, Any]:
    basis = sentence(tr_stored(model.fitted_on))
    return {
        "model": {
            "name": f"{model.name} {model.version}",
            "basis": sentences(basis, tr("For research only."), tr(RESEARCH_ONLY)),
            "threshold": model.threshold,
        },
        "palette": {label.name: f"#{bytes(colour).hex()}" for label, colour in PALETTE.items()},
    }


def worklist(session: ReviewSession) -> list[Group]:
    """Lesions that one frame decides, those with no prediction, then the least certain."""
    groups = session.now.run.groups.values()
    return sorted(groups, key=lambda g: (not session.deciding(g), _certainty(session.lesion(g))))


def first_frame(session: ReviewSession) -> Slot:
    """Where a review starts: in the first lesion of the worklist that is not confirmed."""
    groups = worklist(session)
    return _opening_frame(
        session, next((g for g in groups if not _is_done(session.now, g)), groups[0])
    )


def headline_view(lesion: LesionResult) -> dict[str, Any]:
    call = call_of(lesion)
    return {
        "headline": headline(lesion),
        "style": call.style,
        "called": call.made,
        "chance": probability_text(lesion.probability or 0, lesion.model) if call.made else None,
    }


def prediction_view(lesion: LesionResult) -> dict[str, Any]:
    """The probability, its reasons and the features."""
    model, old, widths = lesion.model, lesion.uncorrected or lesion, field_widths_um(lesion)
    words = OutcomeWording.of(model)
    return {
        "probability": lesion.probability,
        "scale": tr(
            "Probability of {positive}; the threshold is {threshold}.",
            positive=words.positive,
            threshold=words.threshold,
        ),
        "meaning": meaning(lesion),
        "reasons": [{"text": each.text, "raises": each.raises} for each in reasons(lesion, widths)],
        # In the model's order, so that rows stay where they are from one edit to the next.
        "features": [
            {
                "name": row.feature.name,
                "label": tr(row.feature.label),
                "meaning": tr(row.feature.meaning),
                "weighted": row.weighted,
                "contribution": row.contribution,
                **_feature_cell(
                    row.feature, lesion.features, old.features, widths.get(row.feature.name)
                ),
            }
            for row in sorted(
                feature_rows(lesion),
                key=lambda row: (not row.weighted, model.features.index(row.feature)),
            )
        ],
    }


def lesion_view(session: ReviewSession, group: Group) -> dict[str, Any]:
    lesion, deciding = session.lesion(group), session.deciding(group)
    summary = _with_frames(session, group) | prediction_view(lesion)
    earlier = lesion.before_regrouping or lesion.uncorrected
    return summary | {
        "reason": lesion.reason and sentence(tr_stored(lesion.reason)),
        "too_many": bool(not_one_lesion(lesion.frames)),
        "deciding": deciding and deciding.warning,
        "caution": caution(lesion),
        "before": earlier and {"text": before(lesion), "probability": earlier.probability},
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
            and bool(not_one_lesion(session.lesion(groups[id_]).frames)),
        }
        for id_ in near[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]
    ]


def frame_view(session: ReviewSession, slot: Slot) -> dict[str, Any]:
    now = session.now
    frame, correction = now.results[slot], now.correction(slot)
    number = now.members[now.group_of(slot).id].index(slot) + 1
    evidence, box, notice = None, None, None
    if frame.status != Status.SCORED:
        notice = (
            tr("You left this frame out.")
            if correction.left_out
            else tr("Not used: {reason}.", reason=tr_stored(frame.reason or ""))
        )
    try:
        evidence = frame.evidence
        box = session.field_box(slot)
    except InputError as error:
        if slot.frame.status != Status.FAILED:
            notice = tr(
                "The image cannot be shown or drawn on: {error}. Put the file back, or score "
                "its new folder into this run.",
                error=tr_stored(str(error)),
            )
    except OutputError as error:
        notice = tr_stored(str(error))
    final = (RejectionReason.BLANK, RejectionReason.ONLY_TYPE_A, RejectionReason.LEFT_OUT)
    refused = frame.status == Status.UNASSESSABLE and frame.rejection not in final
    return _frame_tile(now, number, slot) | {
        "box": box or (evidence.field.box if evidence else NO_BOX),
        "pictured": bool(box),
        "editable": bool(box and evidence),
        "refused": bool(box) and refused and not correction.taken_in,
        "reshaped": bool(correction.edits and evidence and slot.frame.load_evidence),
        "notice": notice,
        "scale": correction.um_per_px and figures(correction.um_per_px),
        "switches": correction.switches | {"checked": now.confirmed(slot)},
        "edits": [
            edit.to_dict()
            | {"words": sentence(tr_stored(edit.describe())), "fingerprint": edit.fingerprint}
            for edit in correction.edits
        ],
        **measured_view(frame, slot.frame, evidence, now.run.model),
    }


def measured_view(
    frame: FrameResult, uncorrected: FrameResult, evidence: Evidence | None, model: ModelInfo
) -> dict[str, Any]:
    """A frame's overlay and features."""
    width = field_width_um(evidence)
    return {
        "scene": evidence and scene(evidence),
        "um_per_px": evidence and evidence.um_per_px,
        "features": {
            feature.name: _feature_cell(feature, frame.features, uncorrected.features, width)
            for feature in model.features
        },
    }


def _frame_tile(now: Snapshot, number: int, slot: Slot) -> dict[str, Any]:
    frame, correction = now.results[slot], now.correction(slot)
    return plain_tile(number, slot) | {
        "name": None if now.run.anonymized else printable(Path(slot.entry.file).name),
        "status": frame.status.value,
        "reason": frame.reason and tr_stored(frame.reason),
        "missing": frame.is_missing_evidence,
        "jes_type": frame.jes_type,
        "movable": bool(frame.key),
        "moved": now.moved(slot),
        "corrected": bool(frame.uncorrected) and not correction.left_out,
        "left_out": correction.left_out,
        "checked": now.confirmed(slot),
    }


def _feature_cell(
    feature: Feature, now: _Values, was: _Values, field_um: float | None
) -> dict[str, str | None]:
    """A feature's value and, if that reads differently, the model's own."""
    new, old = (_shown(values.get(feature.name), feature.unit, field_um) for values in (now, was))
    return {"now": new or "–", "was": None if old == new else old}


def _shown(value: float | None, unit: str, field_um: float | None) -> str | None:
    if value is None:
        return None
    number, name = quantity(value, unit, field_um)
    if unit in _SHORT_UNITS and name == tr(unit):
        name = tr(_SHORT_UNITS[unit])
    return f"{number} {name}".replace(" %", "%").replace(" °", "°").strip()


def _used(now: Snapshot, group: Group) -> list[Slot]:
    return [slot for slot in now.members[group.id] if now.results[slot].status == Status.SCORED]


def _is_done(now: Snapshot, group: Group) -> bool:
    """Every usable frame is confirmed. A lesion without one needs only to have been seen."""
    if used := _used(now, group):
        return all(map(now.confirmed, used))
    return any(map(now.confirmed, now.members[group.id]))


def _opening_frame(session: ReviewSession, group: Group) -> Slot:
    """The frame that decides the prediction, or else the most positive; unconfirmed ones first."""
    now, slots = session.now, session.now.members[group.id]
    candidates = [slot for slot in _used(now, group) if not now.confirmed(slot)] or slots
    if (deciding := session.deciding(group)) and slots[deciding.number - 1] in candidates:
        return slots[deciding.number - 1]
    return max(candidates, key=lambda slot: now.results[slot].probability or -1)


def _row(session: ReviewSession, group: Group) -> dict[str, Any]:
    now, lesion = session.now, session.lesion(group)
    slots = now.members[group.id]
    # Grouping adds its own words to a frame's.
    regrouped = any(
        frame.corrections != now.results[slot].corrections
        for slot, (_, frame) in zip(slots, group.rows, strict=True)
    )
    return headline_view(lesion) | {
        "id": group.id,
        "title": printable(group.id),
        "count": len(slots),
        "corrected": bool(lesion.uncorrected) or regrouped,
        "regrouped": regrouped,
        "done": _is_done(now, group),
        "one_frame": bool(session.deciding(group)),
        "proposed": [number_ranges(each.me_nbi, most=3) for each in proposed_lesions(now, group)],
        "opens": _opening_frame(session, group).id,
    }


def _with_frames(session: ReviewSession, group: Group) -> dict[str, Any]:
    deciding, proposed = session.deciding(group), proposed_lesions(session.now, group)
    parts = {number: part for part, each in enumerate(proposed, 1) for number in each.me_nbi}
    tiles = [
        _frame_tile(session.now, number, slot)
        | {"decides": bool(deciding and deciding.number == number), "proposed": parts.get(number)}
        for number, slot in enumerate(session.now.members[group.id], 1)
    ]
    return _row(session, group) | {"frames": tiles, "version": session.now.version(group.id)}


def _folders(group: Group) -> set[str]:
    files = {(entry.place, entry.kind) for entry, _ in group.rows}
    return {place if kind == "video" else str(Path(place).parent) for place, kind in files}


def _certainty(lesion: LesionResult) -> float:
    if lesion.probability is None:
        return -1.0
    return abs(_log_odds(lesion.probability) - _log_odds(lesion.model.threshold))


def _log_odds(probability: float) -> float:
    return math.log((probability + 1e-9) / (1 - probability + 1e-9))

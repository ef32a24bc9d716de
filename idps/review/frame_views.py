"""What the page is told of a frame."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from classifiers import RejectionReason
from idps.base import printable
from idps.core import Feature, Status
from idps.errors import InputError, OutputError
from idps.reports import clock, figures, quantity, sentence
from idps.review.frame_images import field_box
from idps.review.outlines import scene
from idps.review.session import ReviewSession, Slot, Snapshot

_Values = Mapping[str, float | None]
_NO_BOX = (0, 0, 800, 700)
_SHORT_UNITS = {"share": "", "field widths": "fields", "field widths²": "fields²", "radians": "rad"}


def frame_tile(now: Snapshot, number: int, slot: Slot) -> dict[str, Any]:
    frame, correction = now.results[slot], now.correction(slot)
    return {
        "id": slot.id,
        "number": number,
        "name": None if now.run.anonymized else printable(Path(slot.entry.file).name),
        "time": None if frame.time_s is None else clock(frame.time_s, 1),
        "status": frame.status.value,
        "reason": frame.reason,
        "missing": frame.is_missing_evidence,
        "jes_type": frame.jes_type,
        "movable": bool(frame.key),
        "moved": now.moved(slot),
        "corrected": bool(frame.uncorrected) and not correction.left_out,
        "left_out": correction.left_out,
        "checked": now.confirmed(slot),
    }


def frame_view(session: ReviewSession, slot: Slot) -> dict[str, Any]:
    now = session.now
    frame, correction = now.results[slot], now.correction(slot)
    number = now.members[now.group_of(slot).id].index(slot) + 1
    evidence, box, notice = None, None, None
    if frame.status != Status.SCORED:
        notice = "You left this frame out." if correction.left_out else f"Not used: {frame.reason}."
    try:
        evidence = frame.evidence
        box = field_box(session.picture(slot))
    except InputError as error:
        if slot.frame.status != Status.FAILED:
            notice = (
                f"The picture cannot be shown or drawn on: {error}. Put the file back, or score "
                "its new folder into this run."
            )
    except OutputError as error:
        notice = str(error)
    final = (RejectionReason.BLANK, RejectionReason.ONLY_TYPE_A, RejectionReason.LEFT_OUT)
    refused = frame.status == Status.UNASSESSABLE and frame.rejection not in final
    return frame_tile(now, number, slot) | {
        "box": box or (evidence.field.box if evidence else _NO_BOX),
        "pictured": bool(box),
        "editable": bool(box and evidence),
        "refused": bool(box) and refused and not correction.taken_in,
        "reshaped": bool(correction.edits and evidence and slot.frame.load_evidence),
        "notice": notice,
        "scene": evidence and scene(evidence),
        "um_per_px": evidence and evidence.um_per_px,
        "scale": correction.um_per_px and f"{figures(correction.um_per_px)} µm a pixel",
        "switches": correction.switches | {"checked": now.confirmed(slot)},
        "edits": [
            edit.to_dict() | {"words": sentence(edit.describe()), "fingerprint": edit.fingerprint}
            for edit in correction.edits
        ],
        "features": {
            feature.name: feature_cell(feature, frame.features, slot.frame.features)
            for feature in now.run.model.features
        },
    }


def feature_cell(feature: Feature, now: _Values, was: _Values) -> dict[str, str | None]:
    """A feature's value and, if that reads differently, what the model said."""
    new, old = (_shown(values.get(feature.name), feature.unit) for values in (now, was))
    return {"now": new or "–", "was": None if old == new else old}


def unit_of(feature: Feature) -> str:
    return _SHORT_UNITS.get(feature.unit, feature.unit)


def _shown(value: float | None, unit: str) -> str | None:
    return None if value is None else quantity(value, unit)[0] + "%" * (unit == "share")

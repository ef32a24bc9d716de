"""A lesion's B3 and B2 vessels and avascular areas, to be confirmed or rejected one by one."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.base import current_language, tr
from idps.core import Evidence, Label
from idps.corrections import Action
from idps.errors import InputError, OutputError
from idps.reports import counted_avas, distinct_scored, greatest_width, labelled
from idps.review.outlines import ava_facts, length_text
from idps.review.session import ReviewSession, Slot
from idps.runs import Group

MAX_LISTED = 60  # unconfirmed ones of each kind, and as many confirmed ones

_KINDS = (Label.B3, Label.B2, Label.AVA)
_FRAMES_KEPT = 400
_MIN_WINDOW = 0.16  # of the field
_MARGIN = np.ones((5, 5), np.uint8)  # keeps the outline off the vessel's wall

_Finding = dict[str, Any]


class Findings:
    """Lists findings for the page. A frame is searched again only when its correction changes."""

    def __init__(self, session: ReviewSession) -> None:
        self._session = session
        self._of_frame = lru_cache(_FRAMES_KEPT)(self._search)

    def view(self, group: Group) -> list[dict[str, Any]]:
        """For each kind that the lesion has, its largest findings and the count of all."""
        now, found = self._session.now, list[_Finding]()
        slots = now.members[group.id]
        for number, _ in distinct_scored([now.results[slot] for slot in slots]):
            slot = slots[number - 1]
            own = self._of_frame(slot, now.correction(slot).fingerprint, current_language())
            found += [finding | {"number": number} for finding in own]
        found.sort(key=lambda finding: -finding["share"])
        kinds = {kind.name: [f for f in found if f["kind"] == kind.name] for kind in _KINDS}
        return [{"kind": kind} | _listed(items) for kind, items in kinds.items() if items]

    def _search(self, slot: Slot, _fingerprint: str, _language: str) -> list[_Finding]:
        """A frame whose image or evidence is missing has none to show."""
        now = self._session.now
        with suppress(InputError, OutputError):
            if evidence := now.results[slot].evidence:
                correction = now.correction(slot)
                typed = drawn = np.zeros(evidence.labels.shape, bool)
                if correction.edits:
                    view = self._session.view(slot, evidence)
                    typed = correction.touched(view, (Action.RETYPE, Action.PAINT))
                    drawn = correction.touched(view, (Action.ADD_AVA,))
                found = (*_vessels(evidence, typed), *_avas(evidence, drawn))
                place = {"frame": slot.id, "box": self._session.field_box(slot)}
                return [each | place | {"id": f"{slot.id} {each['id']}"} for each in found]
        return []


def _listed(findings: list[_Finding]) -> dict[str, Any]:
    """Confirmed findings take no place from the others, so that each is listed in its turn."""
    confirmed = [finding for finding in findings if finding["confirmed"]]
    undecided = [finding for finding in findings if not finding["confirmed"]]
    items = confirmed[:MAX_LISTED] + undecided[:MAX_LISTED]
    return {
        "count": len(findings),
        "waiting": len(undecided[MAX_LISTED:]),
        "items": sorted(items, key=lambda finding: -finding["share"]),
    }


def _vessels(evidence: Evidence, typed: NDArray[np.bool_]) -> Iterator[_Finding]:
    """Each unbroken stretch of one type, since one thick branch does not make a whole net B3."""
    transform = evidence.transform
    for kind in (Label.B3, Label.B2):
        plane = np.pad(evidence.labels == kind, 2).view(np.uint8)
        count, numbers, stats, _ = cv2.connectedComponentsWithStats(plane)
        for number in range(1, count):
            left, top, width, height, area = stats[number].tolist()
            # Padding moved the plane by two pixels, so this window has a margin of two.
            own = numbers[top - 2 : top + height + 2, left - 2 : left + width + 2] == number
            corner, pixels = np.array((left - 4, top - 4)), own.view(np.uint8)
            points = np.argwhere(own)[:, ::-1] + corner
            contours, _ = cv2.findContours(
                cv2.dilate(pixels, _MARGIN), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
            )
            size = length_text(greatest_width(pixels) * transform.scale, evidence)
            yield _finding(
                evidence, kind, transform.points_to_source(contours[0][:, 0] + corner)
            ) | {
                "target": {"stretch": transform.points_to_source(points[0]).tolist()},
                "share": area / numbers.size,
                "size": tr("Up to {size} wide", size=size),
                "confirmed": bool(typed[points[:, 1], points[:, 0]].mean() > 0.5),
            }


def _avas(evidence: Evidence, drawn: NDArray[np.bool_]) -> Iterator[_Finding]:
    for area in counted_avas(evidence):
        corners = np.rint(evidence.transform.points_to_view(area.outline)).astype(np.int32)
        own = cv2.fillPoly(np.zeros(drawn.shape, np.uint8), [corners], 1).view(np.bool_)
        yield _finding(evidence, Label.AVA, np.array(area.outline)) | {
            "target": {"ava": area.outline},
            "share": area.major_axis / evidence.field.side,
            "size": labelled(*ava_facts(area, evidence)[0]),
            "confirmed": bool(2 * drawn[own].sum() > own.sum()),
        }


def _finding(evidence: Evidence, kind: Label, outline: NDArray[np.float64]) -> _Finding:
    """`window` is the close-up's left, top, width and height in the source."""
    low, high, field = outline.min(0), outline.max(0), evidence.field
    side = max(1.3 * (high - low).max(), _MIN_WINDOW * field.side)
    corner = np.minimum((low + high - side) / 2, np.array(field.box[2:]) - side)
    return {
        "id": f"{kind.name} {outline[0].round().tolist()}",
        "kind": kind.name,
        "outline": outline.round(1).tolist(),
        "window": [*np.maximum(corner, field.box[:2]).tolist(), side, side],
    }

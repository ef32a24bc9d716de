"""The index of a cohort: one table that sorts and filters."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from urllib.parse import quote

from idps.base import tr_stored
from idps.core import LesionResult, ModelInfo, OutcomeWording, Status
from idps.reports.correction_notes import call_changed, correction_note, corrections_made
from idps.reports.frames import FrameCounts, count_frames
from idps.reports.prediction_text import Call, call_of, headline, probability_text
from idps.reports.templating import render_page


@dataclass(frozen=True, kw_only=True)
class _Row:
    """What the index needs of a lesion, so that its frames need not be kept."""

    lesion: str
    code: str | None
    href: str | None
    call: Call
    title: str
    answer: str | None
    reason: str | None
    probability: float | None
    p_mm_or_deeper: float | None
    jes_type: str | None
    used: int
    rejected: int
    frames: FrameCounts
    corrections: list[str]
    correction: str
    call_changed: bool


def render_index(
    lesions: Iterable[LesionResult], links: Mapping[str, str], model: ModelInfo
) -> str:
    """Render the cohort as one self-contained HTML page. No frame's evidence or image is read.

    Args:
        lesions: The rows, in their first order.
        links: The path of each lesion's report, relative to the page. A lesion may have none.
        model: The model that scored them.
    """
    rows = [_row(lesion, links.get(lesion.lesion)) for lesion in lesions]
    counts = Counter(row.call for row in rows)
    counts[Call.NO_CALL] += counts[Call.FAILED]
    tiles = [Call.DEEP, Call.NOT_EXCLUDED, Call.SHALLOW, Call.NO_CALL]
    # From a threshold of one half up, every positive prediction is also the likelier answer.
    if model.threshold >= 0.5 and not counts[Call.NOT_EXCLUDED]:
        tiles.remove(Call.NOT_EXCLUDED)
    return render_page(
        "index",
        rows=rows,
        counts={call: counts[call] for call in tiles},
        order=list(Call),
        model=model,
        probability_text=probability_text,
        has_wider=any(row.p_mm_or_deeper is not None for row in rows),
    )


def _row(lesion: LesionResult, link: str | None) -> _Row:
    call = call_of(lesion)
    return _Row(
        lesion=lesion.lesion,
        code=lesion.code,
        href=quote(os.fsencode(PurePath(link).as_posix())) if link else None,
        call=call,
        title=headline(lesion) if call.made else call.title(lesion.model),
        answer=lesion.call,
        reason=lesion.reason and tr_stored(lesion.reason),
        probability=lesion.probability,
        p_mm_or_deeper=lesion.p_mm_or_deeper if OutcomeWording.of(lesion.model).is_depth else None,
        jes_type=lesion.jes_type,
        used=lesion.count(Status.SCORED),
        rejected=lesion.count(Status.UNASSESSABLE),
        frames=count_frames(lesion.frames, lesion.model),
        corrections=corrections_made(lesion),
        correction=correction_note(lesion),
        call_changed=call_changed(lesion),
    )

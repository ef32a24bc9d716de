"""Many lesions → one table that sorts and filters."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from urllib.parse import quote

from idps.core import LesionResult, ModelInfo, Status
from idps.reports.correction_notes import before, call_changed, corrections_made
from idps.reports.frame_counts import FrameCounts, count_frames, reads_me_nbi
from idps.reports.prediction_text import Call, call_of, decimals_of, headline, named, subject
from idps.reports.templating import render_page
from idps.reports.vessel_features import measures_vessels


@dataclass(frozen=True, kw_only=True)
class _Row:
    """What the index needs of a lesion, so that its frames need not be kept."""

    lesion: str
    href: str | None
    call: Call
    title: str
    answer: str | None
    reason: str | None
    probability: float | None
    p_mm_or_deeper: float | None
    decimals: int
    jes_type: str | None
    used: int
    rejected: int
    frames: FrameCounts
    corrections: list[str]
    before: str | None
    call_changed: bool


def render_index(
    lesions: Iterable[LesionResult], links: Mapping[str, str], model: ModelInfo
) -> str:
    """The cohort as one self-contained HTML page. No frame's evidence or picture is read.

    Args:
        lesions: The rows, in their first order.
        links: The path of each lesion's report, relative to the page. A lesion may have none.
        model: The model that scored them.
    """
    rows = [_row(lesion, links.get(lesion.lesion)) for lesion in lesions]
    counts = Counter(row.call for row in rows)
    # From a threshold of one half up, every positive call is also the likelier answer.
    calls = [c for c in Call if counts[c] or c != Call.NOT_EXCLUDED or model.threshold < 0.5]
    return render_page(
        "index",
        rows=rows,
        counts={call: counts[call] for call in calls},
        model=model,
        positive=named(model.positive, model),
        assumption=f"That each row’s frames show {subject(model)}.",
        has_wider=any(row.p_mm_or_deeper is not None for row in rows),
        has_me_nbi=reads_me_nbi(model),
        has_vessels=measures_vessels(model),
    )


def _row(lesion: LesionResult, link: str | None) -> _Row:
    call = call_of(lesion)
    return _Row(
        lesion=lesion.lesion,
        href=quote(os.fsencode(PurePath(link).as_posix())) if link else None,
        call=call,
        title=headline(lesion) if call.made else call.value,
        answer=lesion.call,
        reason=lesion.reason,
        probability=lesion.probability,
        p_mm_or_deeper=None if lesion.model.outcome else lesion.p_mm_or_deeper,
        decimals=decimals_of(lesion),
        jes_type=lesion.jes_type,
        used=lesion.count(Status.SCORED),
        rejected=lesion.count(Status.UNASSESSABLE),
        frames=count_frames(lesion.frames, lesion.model),
        corrections=corrections_made(lesion),
        before=before(lesion),
        call_changed=call_changed(lesion),
    )

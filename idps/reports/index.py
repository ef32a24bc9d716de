"""Many lesions → one table that sorts and filters."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from urllib.parse import quote

from idps.reports.calls import Call, call_of, decimals_of
from idps.reports.pages import render_page
from idps.results import LesionResult, ModelInfo, Status


@dataclass(frozen=True, kw_only=True)
class _Row:
    """What the index needs of a lesion, so that its frames need not be kept."""

    lesion: str
    href: str | None
    call: Call
    depth: str | None
    reason: str | None
    p_deep: float | None
    p_mm_or_deeper: float | None
    decimals: int
    jes_type: str | None
    used: int
    refused: int
    failed: int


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
    return render_page("index", rows=rows, counts={c: counts[c] for c in Call}, model=model)


def _row(lesion: LesionResult, link: str | None) -> _Row:
    return _Row(
        lesion=lesion.lesion,
        href=quote(os.fsencode(PurePath(link).as_posix())) if link else None,
        call=call_of(lesion),
        depth=lesion.depth,
        reason=lesion.reason,
        p_deep=lesion.p_deep,
        p_mm_or_deeper=lesion.p_mm_or_deeper,
        decimals=decimals_of(lesion),
        jes_type=lesion.jes_type,
        used=lesion.count(Status.SCORED),
        refused=lesion.count(Status.UNASSESSABLE),
        failed=lesion.count(Status.FAILED),
    )

"""One lesion → one page that may be handed on."""

import math
import os
from collections import defaultdict
from pathlib import Path

from classifiers import JES_TYPES
from idps.evidence import PALETTE
from idps.files import write_atomically
from idps.reports.calls import Call, call_of, decimals_of
from idps.reports.closeups import close_ups
from idps.reports.numbers import runs
from idps.reports.pages import render_page
from idps.reports.pictures import make_plate
from idps.reports.reasons import feature_rows, reasons
from idps.results import FrameResult, LesionResult, Status

MAX_FRAMES = 20

_COPY = "a copy of an earlier frame, counted once"


def render_report(lesion: LesionResult) -> str:
    """The lesion's report, as one self-contained HTML page.

    It holds the lesion's id and the field of view of at most `MAX_FRAMES` scored frames, and no
    path, file name or tag. A frame that was not scored is never pictured: it may be anything.
    """
    usable, left_out = _sort_out(lesion)
    # Frames that were not pooled are not taken to be one lesion, and may be of other patients.
    pooled = any(value is not None for value in lesion.features.values())
    shown = sorted(usable, key=_telling, reverse=True)[:MAX_FRAMES] if pooled else []
    plates = [plate for pair in shown if (plate := make_plate(*pair))]
    call, rows = call_of(lesion), feature_rows(lesion)
    return render_page(
        "report",
        lesion=lesion,
        model=lesion.model,
        call=call,
        called=call not in (Call.NO_CALL, Call.FAILED),
        decimals=decimals_of(lesion),
        reasons=reasons(lesion),
        pooled=pooled,
        rows=rows,
        longest_bar=max(1.0, *(abs(row.contribution or 0) for row in rows)),
        prior=None if lesion.baseline is None else 1 / (1 + math.exp(-lesion.baseline)),
        plates=plates,
        close_ups=close_ups(lesion, plates),
        cut_ava=any(area.cut for plate in plates for area in plate.evidence.avas[:1]),
        usable=len(usable),
        failed=lesion.count(Status.FAILED),
        left_out=[(reason, len(numbers), runs(numbers)) for reason, numbers in left_out.items()],
        palette={label.name: "#" + bytes(colour).hex() for label, colour in PALETTE.items()},
    )


def save_report(lesion: LesionResult, path: str | os.PathLike[str]) -> None:
    """Write `render_report`'s page to `path`, whole or not at all.

    Raises:
        OutputError: The file cannot be written.
    """
    write_atomically(Path(path), render_report(lesion).encode())


def _sort_out(lesion: LesionResult) -> tuple[list[tuple[int, FrameResult]], dict[str, list[int]]]:
    """The distinct scored frames with their numbers, and the other frames' numbers by reason."""
    usable: dict[str | int, tuple[int, FrameResult]] = {}
    left_out = defaultdict(list)
    for number, frame in enumerate(lesion.frames, 1):
        key = frame.digest or id(frame)
        if frame.status != Status.SCORED:
            left_out[frame.reason or frame.status.value].append(number)
        elif key in usable:
            left_out[_COPY].append(number)
        else:
            usable[key] = number, frame
    return list(usable.values()), left_out


def _telling(pair: tuple[int, FrameResult]) -> tuple[float, int, float]:
    frame = pair[1]
    worst = JES_TYPES.index(frame.jes_type) if frame.jes_type else -1
    return round(frame.p_deep or 0, 2), worst, frame.assessable or 0

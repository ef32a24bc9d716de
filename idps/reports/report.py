"""One lesion → one page that may be handed on."""

import math
import os
from pathlib import Path
from typing import Any

from classifiers import JES_TYPES
from idps.base import write_atomically
from idps.core import PALETTE, FrameResult, LesionResult
from idps.reports.closeups import close_ups
from idps.reports.contributions import feature_rows, reasons
from idps.reports.correction_notes import before, call_changed, corrections_made
from idps.reports.counterfactual_text import CHANGE_NOTE, change_sentence
from idps.reports.frame_choice import deciding_frame
from idps.reports.frame_counts import count_frames, distinct_scored
from idps.reports.left_out import left_out_sections
from idps.reports.overlays import Plate, make_plate
from idps.reports.prediction_text import call_of, decimals_of, gloss, headline, named, subject
from idps.reports.templating import render_page
from idps.reports.timeline_chart import charts, moments
from idps.reports.vessel_features import caution, measures_vessels

MAX_FRAMES = 20


def render_report(lesion: LesionResult) -> str:
    """The lesion's report, as one self-contained HTML page.

    It holds the lesion's id and the field of view of at most `MAX_FRAMES` scored frames, and no
    path, file name or tag. A frame that was not scored is never pictured: it may be anything.
    """
    return render_page("report", **report_content(lesion))


def report_content(lesion: LesionResult) -> dict[str, Any]:
    """What the report shows, by name, so that other formats can say the same. Text is plain."""
    usable, deciding = distinct_scored(lesion.frames), deciding_frame(lesion)
    # Frames that were not pooled are not taken to be one lesion, and may be of other patients.
    pooled = any(value is not None for value in lesion.features.values())
    shown = _choose(usable, deciding.number if deciding else None) if pooled else []
    plates = [plate for pair in shown if (plate := make_plate(*pair))]
    call, rows, times = call_of(lesion), feature_rows(lesion), moments(lesion)
    return {
        "lesion": lesion,
        "model": lesion.model,
        "call": call,
        "called": call.made,
        "headline": headline(lesion),
        "gloss": gloss(lesion),
        "positive": named(lesion.model.positive, lesion.model),
        "decimals": decimals_of(lesion),
        "reasons": reasons(lesion),
        "change": change_sentence(lesion),
        "change_note": CHANGE_NOTE,
        "corrections": corrections_made(lesion),
        "before": before(lesion),
        "call_changed": call_changed(lesion),
        "assumption": f"That all the frames show {subject(lesion.model)}.",
        "pooled": pooled,
        "rows": rows,
        "longest_bar": max(1.0, *(abs(row.contribution or 0) for row in rows)),
        "prior": None if lesion.baseline is None else 1 / (1 + math.exp(-lesion.baseline)),
        "plates": plates,
        "charts": charts(lesion, [plate.number for plate in plates]),
        "times": times,
        "usable": len(usable),
        "deciding": deciding,
        "counts": count_frames(lesion.frames, lesion.model),
        "left_out": left_out_sections(lesion, dict(usable), times),
        **_of_vessels(lesion, plates),
    }


def save_report(lesion: LesionResult, path: str | os.PathLike[str]) -> None:
    """Write `render_report`'s page to `path`, whole or not at all.

    Raises:
        OutputError: The file cannot be written.
    """
    write_atomically(Path(path), render_report(lesion).encode())


def _choose(
    usable: list[tuple[int, FrameResult]], first: int | None
) -> list[tuple[int, FrameResult]]:
    """Frame `first`, then the most telling. Those of a video keep apart, since they look alike."""
    # Each choice rules out at most a twentieth of the frames, so there are always enough left.
    reach = max(0, len(usable) // MAX_FRAMES - 1) // 2
    chosen: list[tuple[int, FrameResult]] = []
    too_near: set[int] = set()
    ranks = [(pair[0] == first, _telling(pair)) for pair in usable]
    for place in sorted(range(len(usable)), key=ranks.__getitem__, reverse=True):
        in_video = usable[place][1].time_s is not None
        if len(chosen) < MAX_FRAMES and not (in_video and place in too_near):
            chosen.append(usable[place])
            too_near.update(range(place - reach, place + reach + 1) if in_video else ())
    return chosen


def _of_vessels(lesion: LesionResult, plates: list[Plate]) -> dict[str, Any]:
    """The parts of the page that only a model of vessels has."""
    vessels = measures_vessels(lesion.model)
    return {
        "has_vessels": vessels,
        "caution": caution(lesion),
        "close_ups": close_ups(lesion, plates) if vessels else [],
        "cut_ava": vessels and any(area.cut for p in plates for area in p.evidence.avas[:1]),
        "palette": {label.name: "#" + bytes(colour).hex() for label, colour in PALETTE.items()},
    }


def _telling(pair: tuple[int, FrameResult]) -> tuple[float, int, float]:
    frame = pair[1]
    worst = JES_TYPES.index(frame.jes_type) if frame.jes_type else -1
    return round(frame.probability or 0, 2), worst, frame.assessable or 0

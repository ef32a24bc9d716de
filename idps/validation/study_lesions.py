"""The lesions of a study, from a run or from a table of probabilities."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from classifiers import RejectionReason
from idps.analysis import not_one_lesion, predict_lesion
from idps.base import N_, may_hold_name
from idps.core import Feature, FrameResult, LesionResult, Status
from idps.corrections import Corrections, Step, home_of
from idps.runs import Group, Run
from idps.sheets import CENTRE, LESION, PATIENT, Row, Sheet, is_unknown, read_sheet
from idps.validation.inclusion import StudyCohort
from idps.validation.matching import Lesion
from idps.validation.pathology import row_problems

_COLUMNS = {
    "lesion": LESION,
    "patient": PATIENT,
    "centre": CENTRE,
    **{name: (name,) for name in ("p_deep", "probability", "probability_uncorrected")},
    **{name: (name,) for name in ("status", "reason", "corrected", "model", "jes_type", "report")},
}


def run_lesions(run: Run) -> list[Lesion]:
    """Return the lesions as grouped in review, with the frames that were chosen blind.

    Other corrections are undone, since the reviewer may know the pathology.
    """
    moves = defaultdict[str, list[Step]](list)
    for group in run.groups.values():
        for entry, frame in group.rows:
            if step := run.corrections.moves.get(frame.key or ""):
                moves[group.real_id].append(step)
                moves[home_of(entry)].append(step)
    return [
        _with_grouping(_of_run(run, result), run.groups[result.lesion], run, moves)
        for result in run.lesions
    ]


def corrected_results(run: Run, cohort: StudyCohort) -> list[LesionResult]:
    """Return the result of each of the cohort's cases with all its corrections."""
    results = {result.lesion: result for result in run.lesions}
    return [results[case.lesion.id] for case in cohort.cases]


def _of_run(run: Run, result: LesionResult) -> Lesion:
    frames = _chosen_blind(result.frames, run.corrections)
    before = result
    if frames != result.frames:
        unread = run.groups[result.lesion].unread
        before = predict_lesion(result.lesion, frames, run.bundle, unread=unread)
    report = run.reports.get(result.lesion)
    centres = (entry.subject.get("centre") for entry in run.sources(result))
    left_out = [_is_left_out_blind(f, run.corrections) for f in frames if f.is_left_out]
    return Lesion(
        id=result.lesion,
        real_id=run.real_id(result),
        shown_id=run.shown_id(result),
        patient=result.patient,
        centre=next(filter(None, centres), ""),
        report=run.out / report if report else None,
        frames=frames,
        identifiers=tuple(mark for frame in result.frames for mark in frame.identifiers),
        no_call=None if before.call else short_reason(before.reason),
        edited=frames != result.frames,
        trimmed=not all(left_out),
        left_out_blind=sum(left_out),
        features=before.features,
        probability=before.probability,
        contributions=before.contributions,
        jes_type=before.jes_type,
    )


def _with_grouping(
    lesion: Lesion, group: Group, run: Run, moves: Mapping[str, Sequence[Step]]
) -> Lesion:
    """`moves` are the steps that took frames to or from each lesion."""
    entry, corrections = group.rows[0][0], run.corrections
    if not (steps := moves.get(group.real_id) or moves.get(home_of(entry))):
        return lesion
    keys = {frame.key or "" for _, frame in group.rows}
    is_new = keys <= corrections.moves.keys() and keys.isdisjoint(corrections.namesakes)
    return replace(
        lesion,
        regrouped="blind" if all(step.blind for step in steps) else "not blind",
        split_from=home_of(entry) if is_new else None,
        pathology_asked=any(step.pathology_asked for step in steps),
    )


def _chosen_blind(
    frames: Sequence[FrameResult], corrections: Corrections
) -> tuple[FrameResult, ...]:
    """Undo all but the blind choice of frames.

    Other frames stay out only of a whole examination, which is not one lesion until it is reduced.
    """
    chosen = tuple(
        _left_out(frame) if _is_left_out_blind(frame, corrections) else frame.uncorrected or frame
        for frame in frames
    )
    if not not_one_lesion(chosen):
        return chosen
    pairs = zip(frames, chosen, strict=True)
    return tuple(frame if frame.is_left_out else before for frame, before in pairs)


def _is_left_out_blind(frame: FrameResult, corrections: Corrections) -> bool:
    choice = corrections.blind.get(frame.key or "")
    return bool(choice and choice.left_out)


def _left_out(frame: FrameResult) -> FrameResult:
    """Someone who saw the result may have put the frame back."""
    if frame.is_left_out:
        return frame
    unused = FrameResult(
        status=Status.UNASSESSABLE,
        reason_code=RejectionReason.LEFT_OUT,
        features=dict.fromkeys(frame.features),
    )
    return (frame.uncorrected or frame).corrected_to(unused, ())


def short_reason(reason: str | None) -> str:
    """Remove the details from a lesion's reason, so that similar lesions are counted together."""
    reason = re.sub(
        r"^\d+ files? could not be read.*", N_("a file could not be read"), reason or ""
    )
    if "whole examination" in reason:
        return N_("a whole examination, not one lesion")
    return reason.partition(" (")[0] or N_("no probability")


def read_table(path: Path, features: Sequence[Feature], encoding: str | None) -> Sheet:
    columns = _COLUMNS | {feature.name: (feature.name,) for feature in features}
    return read_sheet(path, columns, required=("lesion", "p_deep|probability"), encoding=encoding)


def table_lesions(sheet: Sheet, features: Sequence[Feature]) -> list[Lesion]:
    """A lesion for each row.

    Raises:
        InputError: A lesion has two rows, or a value is not a probability.
    """
    lines, problems = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    lesions = []
    for row in sheet.rows:
        probability = _probability(row, "probability_uncorrected" if _corrected(row) else None)
        if not row["lesion"]:
            problems["no lesion"].append(row.line)
        elif probability is not None and not 0 <= probability <= 1:
            problems["not a probability from 0 to 1"].append(row.line)
        lines[row["lesion"]].append(row.line)
        called = probability is not None and row["status"] not in ("unassessable", "failed")
        lesions.append(
            Lesion(
                id=row["lesion"],
                real_id=row["lesion"],
                shown_id=_shown_id(row),
                patient=row.id("patient") or None,
                centre=row["centre"],
                no_call=None if called or (_corrected(row) and probability) else _why(row),
                edited=_corrected(row),
                features={feature.name: _number(row, feature.name) for feature in features},
                probability=probability,
                jes_type=row["jes_type"] or None,
            )
        )
    problems |= {f"{id_!r} is listed again": at for id_, at in lines.items() if id_ and at[1:]}
    if problems:
        advice = "Give one row for each lesion, as in lesions.csv, and write 85% as 0.85."
        raise row_problems(sheet.name, problems, advice)
    return lesions


def of_this_run(sheet: Sheet, run: Run) -> list[Lesion] | None:
    """Return the run's lesions if the table agrees with the run, and otherwise None."""
    known = dict(zip(run.groups, zip(run.lesions, run_lesions(run), strict=True), strict=True))
    for row in sheet.rows:
        if row["lesion"] not in known:
            return None
        ours, theirs = known[row["lesion"]][0].probability, _probability(row)
        # Excel saves no more digits than it shows.
        if (ours is None) != (theirs is None) or not math.isclose(
            ours or 0, theirs or 0, abs_tol=1e-4
        ):
            return None
    listed = {row["lesion"] for row in sheet.rows}
    # The others stay, since a frame of theirs may show that the model has seen their patient.
    return [
        lesion if id_ in listed else replace(lesion, no_call=N_("not in the table"))
        for id_, (_, lesion) in known.items()
    ]


def _shown_id(row: Row) -> str:
    """An id in a table may be a folder's name. The name of the report that idps wrote is safe."""
    if not may_hold_name(row["lesion"], row["lesion"]):
        return row["lesion"]
    return (row["status"] and PurePosixPath(row["report"]).stem) or f"#{row.line}"


def _corrected(row: Row) -> bool:
    return bool(row["corrected"]) and "probability_uncorrected" in row.cells


def _why(row: Row) -> str:
    return N_("no call before it was corrected") if _corrected(row) else short_reason(row["reason"])


def _probability(row: Row, key: str | None = None) -> float | None:
    key = key or ("p_deep" if row["p_deep"] else "probability")
    if percent := re.fullmatch(r"(\d+(?:[.,]\d+)?) ?[%％]", row[key]):
        return float(percent[1].replace(",", ".")) / 100
    return _number(row, key)


def _number(row: Row, key: str) -> float | None:
    return None if is_unknown(row[key]) else row.number(key)

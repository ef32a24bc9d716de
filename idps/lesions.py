"""Frames → one call for the lesion, or the reason why there is none."""

from collections.abc import Sequence
from dataclasses import replace

from classifiers import JES_TYPES, Refusal
from fitting import pool
from idps.bundle import Bundle
from idps.results import FrameResult, LesionResult, ModelInfo, Status

MAX_STILLS = 300


def describe(bundle: Bundle) -> ModelInfo:
    specification = bundle.depth.specification
    return ModelInfo(
        name=bundle.name,
        version=bundle.version,
        digest=bundle.digest,
        fitted_on=specification.fitted_on,
        threshold=specification.threshold,
        weighted=tuple(item.name for item in specification.inputs if item.weighted),
        outcome=specification.outcome.name,
        negative=specification.outcome.negative,
        positive=specification.outcome.positive,
    )


def judge_lesion(lesion: str, frames: Sequence[FrameResult], bundle: Bundle) -> LesionResult:
    """Pool the frames and make the call. Missing evidence is never shallow evidence."""
    result = LesionResult(
        lesion=lesion, frames=tuple(frames), model=describe(bundle), status=Status.UNASSESSABLE
    )
    if len(frames) > MAX_STILLS:
        return replace(
            result,
            reason=f"{len(frames)} stills is a cohort or a whole examination, not one lesion: "
            "put each lesion in its own folder, or use --group-by file",
        )
    distinct = list({frame.digest or id(frame): frame for frame in frames}.values())
    scored = [frame for frame in distinct if frame.status == Status.SCORED]
    measured = scored or [frame for frame in distinct if frame.load_evidence]
    specification = bundle.depth.specification
    types = [frame.jes_type for frame in measured if frame.jes_type]
    result = replace(
        result,
        jes_type=max(types, key=JES_TYPES.index, default=None),
        features=result.features | pool([f.features for f in measured], specification.inputs),
    )
    failed = result.count(Status.FAILED)
    if not scored:
        if failed and failed == len(frames):
            return replace(result, status=Status.FAILED, reason="no file could be read")
        return replace(result, reason=_unread(failed) if failed else _why_none_scored(frames))

    prediction = bundle.depth.predict(result.features)
    if not prediction.positive:
        if failed:
            return replace(result, reason=_unread(failed))
        if _share_seen(distinct) < bundle.rules.acceptance.min_seen_for_negative:
            return replace(
                result, reason="too little of the magnified mucosa is assessable to call it shallow"
            )
    outcome = specification.outcome
    return replace(
        result,
        status=Status.SCORED,
        probability=prediction.probability,
        p_mm_or_deeper=prediction.wider_probability,
        call=outcome.positive if prediction.positive else outcome.negative,
        contributions=prediction.contributions,
        baseline=prediction.baseline,
        predictor=bundle.depth,
    )


def _unread(failed: int) -> str:
    return f"{failed} file{'s' * (failed > 1)} could not be read and may show a deeper part"


def _why_none_scored(frames: Sequence[FrameResult]) -> str:
    reasons = sorted({frame.reason or "" for frame in frames})
    if not reasons:
        return "no frames"
    return reasons[0] if len(reasons) == 1 else f"no frame could be assessed ({'; '.join(reasons)})"


def _share_seen(frames: Sequence[FrameResult]) -> float:
    """The assessable share of all views that are, or may be, of the magnified lesion."""
    shares = [
        (frame.assessable or 0.0) if refusal in (None, Refusal.ONLY_TYPE_A) else 0.0
        for frame in frames
        if (refusal := frame.refusal) in (None, Refusal.ONLY_TYPE_A) or refusal.hides_evidence
    ]
    return sum(shares) / len(shares)

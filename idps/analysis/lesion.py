"""Frames → one prediction for the lesion, or the reason why there is none."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import product
from typing import NamedTuple

from classifiers import JES_TYPES, RejectionReason, after_waivers
from fitting import Input, pool
from idps.base import native_libraries
from idps.core import Bundle, FrameResult, LesionResult, ModelInfo, OutcomeWording, Rules, Status

MAX_STILLS = 300
MAX_VIDEO_S = 300
NOT_FITTED = "the model only measures, until idps fit has fitted it on pathology"
_ANY_OUTCOME = ModelInfo(
    name="", version="", digest="", fitted_on="", threshold=0.5, weighted=(), outcome="any"
)


class NoCallReason(StrEnum):
    """Why a lesion gets no prediction. Tables hold the values, so they may not change."""

    NO_FRAMES = "no_frames"
    NO_USABLE_FRAME = "no_usable_frame"
    UNREAD_FILES = "unread_files"
    MOSTLY_SPOILT = "mostly_spoilt"
    TOO_LITTLE_SEEN = "too_little_seen"
    TOO_MANY_STILLS = "too_many_stills"
    VIDEO_TOO_LONG = "video_too_long"
    NOT_FITTED = "not_fitted"
    CORRECTIONS_LOST = "corrections_lost"


class NoCall(NamedTuple):
    """A lesion's reason, as a code and in words."""

    code: NoCallReason | RejectionReason
    message: str


def model_info(bundle: Bundle) -> ModelInfo:
    """Return what a result records of the model."""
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
        kind=bundle.rules.kind,
    )


@native_libraries()
def predict_lesion(
    lesion: str, frames: Sequence[FrameResult], bundle: Bundle, *, unread: int = 0
) -> LesionResult:
    """Pool the frames and predict. Missing evidence rules out a negative prediction.

    `unread` counts further files that could not be read and may be of this lesion.
    """
    result = _predict(lesion, frames, bundle, unread)
    if not any(frame.uncorrected for frame in frames):
        return result
    before = [frame.uncorrected or frame for frame in frames]
    return replace(result, uncorrected=_predict(lesion, before, bundle, unread))


def pooled_row(
    frames: Sequence[FrameResult], inputs: Sequence[Input], waived: Collection[str] = ()
) -> dict[str, float | None] | None:
    """Return the row from which a model with these inputs and waivers would predict, if any."""
    used = [
        frame
        for frame in _distinct(_kept(frames))
        if frame.status == Status.SCORED
        or (frame.load_evidence and not _remaining_reason(frame, waived))
        if all(frame.features[item.name] is not None for item in inputs if item.weighted)
    ]
    return _pooled(used, inputs) if used else None


def not_one_lesion(frames: Sequence[FrameResult]) -> NoCall | None:
    """Return a reason if these frames are too many, or span too long, to be one lesion."""
    kept = _kept(frames)
    if (stills := sum(not frame.timeline for frame in kept)) > MAX_STILLS:
        return NoCall(
            NoCallReason.TOO_MANY_STILLS,
            f"{stills} stills is a cohort or a whole examination, not one lesion: put each lesion "
            "in its own folder, group them with idps review, or use --group-by file",
        )
    ungrouped = [
        frame.time_s or 0.0
        for frame in kept
        if frame.timeline and frame.timeline.duration_s > MAX_VIDEO_S and not frame.grouped
    ]
    if ungrouped and (len(kept) == len(frames) or max(ungrouped) - min(ungrouped) > MAX_VIDEO_S):
        return NoCall(
            NoCallReason.VIDEO_TOO_LONG,
            f"a video of over {MAX_VIDEO_S // 60} minutes is a whole examination, not one lesion: "
            "group its frames with idps review",
        )
    return None


def missing_evidence(
    frames: Sequence[FrameResult], rules: Rules, model: ModelInfo = _ANY_OUTCOME, unread: int = 0
) -> NoCall | None:
    """Return why these frames cannot get a negative prediction, in the wording of `model`."""
    if failed := unread + sum(frame.status == Status.FAILED for frame in frames):
        return _unread_files(failed, model)
    if RejectionReason.OBSCURED.name in rules.waived:
        return None
    kept, thresholds, words = _kept(frames), rules.acceptance, OutcomeWording.of(model)
    shares = _assessable_shares(_distinct(kept), rules.waived)
    if sum(filter(None, shares)) < thresholds.min_seen_for_negative * (len(shares) or 1):
        return NoCall(NoCallReason.TOO_LITTLE_SEEN, words.too_little_seen)
    # Copies are counted as well, since heavy damage can make different frames identical.
    for views in (shares, _assessable_shares(kept, rules.waived)):
        if views.count(None) > thresholds.max_spoilt_for_negative * len(views):
            return NoCall(NoCallReason.MOSTLY_SPOILT, words.mostly_spoilt)
    return None


def _predict(
    lesion: str, frames: Sequence[FrameResult], bundle: Bundle, unread: int
) -> LesionResult:
    model = model_info(bundle)
    result = LesionResult(
        lesion=lesion,
        frames=tuple(frames),
        model=model,
        status=Status.UNASSESSABLE,
        features=dict.fromkeys(feature.name for feature in model.features),
    )
    if reason := not_one_lesion(frames):
        return _without_call(result, reason)
    distinct = _distinct(_kept(frames))
    scored = [frame for frame in distinct if frame.status == Status.SCORED]
    measured = scored or [frame for frame in distinct if frame.load_evidence]
    specification = bundle.depth.specification
    types = [frame.jes_type for frame in measured if frame.jes_type]
    result = replace(
        result,
        jes_type=max(types, key=JES_TYPES.index, default=None),
        features=result.features | _pooled(measured, specification.inputs),
    )
    failed = result.count(Status.FAILED)
    if not scored:
        if failed and failed == len(frames):
            reason = NoCall(NoCallReason.UNREAD_FILES, "no file could be read")
            return _without_call(replace(result, status=Status.FAILED), reason)
        reason = _unread_files(failed, model) if failed else _common_rejection(frames)
        return _without_call(result, reason)
    if not bundle.depth.trees:
        return _without_call(result, NoCall(NoCallReason.NOT_FITTED, NOT_FITTED))

    prediction = bundle.depth.predict(result.features)
    if not prediction.positive and (
        missing := missing_evidence(frames, bundle.rules, model, unread)
    ):
        return _without_call(result, missing)
    return replace(
        result,
        status=Status.SCORED,
        probability=prediction.probability,
        p_mm_or_deeper=prediction.wider_probability,
        call=model.positive if prediction.positive else model.negative,
        contributions=prediction.contributions,
        baseline=prediction.baseline,
        predictor=bundle.depth,
    )


def _without_call(result: LesionResult, reason: NoCall) -> LesionResult:
    return replace(result, reason=reason.message, reason_code=reason.code.value)


def _pooled(frames: Sequence[FrameResult], inputs: Sequence[Input]) -> dict[str, float | None]:
    """Pooling discounts the model's chance errors. Risk that a person added counts in full."""
    row = pool([frame.features for frame in frames], inputs)
    changed = [
        (frame.features, frame.uncorrected.features) for frame in frames if frame.uncorrected
    ]
    if not changed:
        return row
    uncorrected = pool([(frame.uncorrected or frame).features for frame in frames], inputs)
    for item, (now, before) in product(inputs, changed):
        sign, name = item.direction, item.name
        new, old, base, pooled = now[name], before[name], uncorrected[name], row[name]
        if not sign or new is None or pooled is None:
            continue
        if old is None or base is None:
            row[name] = sign * max(sign * pooled, sign * new)
        elif sign * new > sign * old:
            row[name] = sign * max(sign * pooled, min(sign * new, sign * (base + new - old)))
    return row


def _remaining_reason(frame: FrameResult, waived: Collection[str]) -> RejectionReason | None:
    return after_waivers(frame.rejection, waived, only_type_a=frame.jes_type in (None, "A"))


def _kept(frames: Sequence[FrameResult]) -> list[FrameResult]:
    return [frame for frame in frames if not frame.is_left_out]


def _distinct(frames: Sequence[FrameResult]) -> list[FrameResult]:
    """Copies count once. Of copies, a corrected one is preferred."""
    copies = sorted(frames, key=lambda frame: frame.uncorrected is not None)
    chosen = {frame.digest or id(frame): frame for frame in copies}
    return [chosen[key] for key in dict.fromkeys(frame.digest or id(frame) for frame in frames)]


def _unread_files(count: int, model: ModelInfo) -> NoCall:
    words = OutcomeWording.of(model)
    message = words.unread_files.format(count=count) if count > 1 else words.unread_file
    return NoCall(NoCallReason.UNREAD_FILES, message)


def _common_rejection(frames: Sequence[FrameResult]) -> NoCall:
    reasons = {frame.rejection: frame.reason or "" for frame in frames if frame.rejection}
    if not reasons:
        return NoCall(NoCallReason.NO_FRAMES, "no frames")
    if len(reasons) == 1:
        return NoCall(*reasons.popitem())
    listed = "; ".join(sorted(reasons.values()))
    return NoCall(NoCallReason.NO_USABLE_FRAME, f"no frame could be assessed ({listed})")


def _assessable_shares(
    frames: Sequence[FrameResult], waived: Collection[str]
) -> list[float | None]:
    """The assessable share of each view that may be of the lesion, or None for a spoilt one."""
    return [
        None if reason else frame.assessable or 0.0
        for frame in frames
        for reason in [after_waivers(frame.rejection, (*waived, RejectionReason.ONLY_TYPE_A.name))]
        if not reason or reason.is_missing_evidence
    ]

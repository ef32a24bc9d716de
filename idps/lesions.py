"""Frames → one call for the lesion, or the reason why there is none."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product

from classifiers import JES_TYPES, Refusal
from fitting import Input, pool
from idps.bundle import Bundle, Rules
from idps.results import FrameResult, LesionResult, ModelInfo, Status

MAX_STILLS = 300
MAX_VIDEO_S = 300
LEFT_OUT = "left out in review"
NOT_FITTED = "the model only measures, until idps fit has fitted it on pathology"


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
        kind=bundle.rules.kind,
    )


def judge_lesion(
    lesion: str, frames: Sequence[FrameResult], bundle: Bundle, *, unread: int = 0
) -> LesionResult:
    """Pool the frames and make the call. Missing evidence is never shallow evidence.

    `unread` counts further files that could not be read and may be of this lesion.
    """
    result = _judge(lesion, frames, bundle, unread)
    if not any(frame.uncorrected for frame in frames):
        return result
    before = [frame.uncorrected or frame for frame in frames]
    return replace(result, uncorrected=_judge(lesion, before, bundle, unread))


def pooled_row(
    frames: Sequence[FrameResult], inputs: Sequence[Input], waived: Collection[str] = ()
) -> dict[str, float | None] | None:
    """The row from which a model with these inputs and waivers would predict, if there is one."""
    used = [
        frame
        for frame in _distinct(_kept(frames))
        if frame.status == Status.SCORED
        or (frame.refusal and frame.load_evidence and not _against(frame, waived))
        if all(frame.features[item.name] is not None for item in inputs if item.weighted)
    ]
    return _pooled(used, inputs) if used else None


def standing(refusal: Refusal | None, waived: Collection[str], *, harmless: bool) -> Refusal | None:
    """What stands against a frame after these waivers. A `harmless` one has no sign of cancer."""
    against = (refusal, Refusal.ONLY_TYPE_A if harmless else None)
    return next((code for code in against if code and code.name not in waived), None)


def too_many(frames: Sequence[FrameResult]) -> str | None:
    """Why these frames are not to be taken for one lesion, if so."""
    kept = _kept(frames)
    if (stills := sum(not frame.timeline for frame in kept)) > MAX_STILLS:
        return (
            f"{stills} stills is a cohort or a whole examination, not one lesion: put each lesion "
            "in its own folder, group them with idps review, or use --group-by file"
        )
    ungrouped = [
        frame.time_s or 0.0
        for frame in kept
        if frame.timeline and frame.timeline.duration_s > MAX_VIDEO_S and not frame.grouped
    ]
    if ungrouped and (len(kept) == len(frames) or max(ungrouped) - min(ungrouped) > MAX_VIDEO_S):
        return (
            f"a video of over {MAX_VIDEO_S // 60} minutes is a whole examination, not one lesion: "
            "group its frames with idps review"
        )
    return None


def missing_evidence(
    frames: Sequence[FrameResult], rules: Rules, model: ModelInfo | None = None, unread: int = 0
) -> str | None:
    """Why these frames cannot get a negative call, if so. `model` gives the words for it."""
    if failed := unread + sum(frame.status == Status.FAILED for frame in frames):
        return _unread(failed, model)
    if Refusal.OBSCURED.name in rules.waived:
        return None
    if (
        _share_seen(_distinct(_kept(frames)), rules.waived)
        >= rules.acceptance.min_seen_for_negative
    ):
        return None
    if model and not model.outcome:
        return "too little of the magnified mucosa is assessable to call it shallow"
    return "too little of the mucosa is assessable for a negative call"


def _judge(lesion: str, frames: Sequence[FrameResult], bundle: Bundle, unread: int) -> LesionResult:
    model = describe(bundle)
    result = LesionResult(
        lesion=lesion,
        frames=tuple(frames),
        model=model,
        status=Status.UNASSESSABLE,
        features=dict.fromkeys(feature.name for feature in model.features),
    )
    if reason := too_many(frames):
        return replace(result, reason=reason)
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
            return replace(result, status=Status.FAILED, reason="no file could be read")
        reason = _unread(failed, model) if failed else _why_none_scored(frames)
        return replace(result, reason=reason)
    if not bundle.depth.trees:
        return replace(result, reason=NOT_FITTED)

    prediction = bundle.depth.predict(result.features)
    if not prediction.positive and (
        missing := missing_evidence(frames, bundle.rules, model, unread)
    ):
        return replace(result, reason=missing)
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


def _pooled(frames: Sequence[FrameResult], inputs: Sequence[Input]) -> dict[str, float | None]:
    """Pooling discounts the model's chance errors. Risk that a person added counts in full."""
    row = pool([frame.features for frame in frames], inputs)
    changed = [
        (frame.features, frame.uncorrected.features) for frame in frames if frame.uncorrected
    ]
    if not changed:
        return row
    models = pool([(frame.uncorrected or frame).features for frame in frames], inputs)
    for item, (now, before) in product(inputs, changed):
        sign, name = item.direction, item.name
        new, old, base, pooled = now[name], before[name], models[name], row[name]
        if not sign or new is None or pooled is None:
            continue
        if old is None or base is None:
            row[name] = sign * max(sign * pooled, sign * new)
        elif sign * new > sign * old:
            row[name] = sign * max(sign * pooled, min(sign * new, sign * (base + new - old)))
    return row


def _against(frame: FrameResult, waived: Collection[str]) -> Refusal | None:
    return standing(frame.refusal, waived, harmless=frame.jes_type in (None, "A"))


def _kept(frames: Sequence[FrameResult]) -> list[FrameResult]:
    return [frame for frame in frames if frame.reason != LEFT_OUT]


def _distinct(frames: Sequence[FrameResult]) -> list[FrameResult]:
    """Copies count once. Of copies, one that was corrected speaks for the rest."""
    copies = sorted(frames, key=lambda frame: frame.uncorrected is not None)
    chosen = {frame.digest or id(frame): frame for frame in copies}
    return [chosen[key] for key in dict.fromkeys(frame.digest or id(frame) for frame in frames)]


def _unread(failed: int, model: ModelInfo | None) -> str:
    missed = "a deeper part" if model and not model.outcome else "more"
    return f"{failed} file{'s' * (failed > 1)} could not be read and may show {missed}"


def _why_none_scored(frames: Sequence[FrameResult]) -> str:
    reasons = sorted({frame.reason or "" for frame in frames})
    if not reasons:
        return "no frames"
    return reasons[0] if len(reasons) == 1 else f"no frame could be assessed ({'; '.join(reasons)})"


def _share_seen(frames: Sequence[FrameResult], waived: Collection[str]) -> float:
    """The assessable share of all views that are, or may be, of the magnified lesion."""
    shares = [
        0.0 if refusal else frame.assessable or 0.0
        for frame in frames
        for refusal in [_against(frame, (*waived, Refusal.ONLY_TYPE_A.name))]
        if not refusal or refusal.hides_evidence
    ]
    return sum(shares) / len(shares) if shares else 0.0

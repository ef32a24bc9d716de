"""The starting point of a site's model: its prior, its frame rules and each lesion's features."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from classifiers import RejectionReason
from fitting import Input, OutcomeModel
from fitting.cases import complete
from fitting.prior import FITTED_ON
from idps.analysis import missing_evidence, not_one_lesion, pooled_row
from idps.base import N_
from idps.core import Bundle, Rules, Status
from idps.errors import UsageError
from idps.runs import Run
from idps.validation.inclusion import StudyCohort
from idps.validation.matching import Lesion
from idps.validation.study_lesions import short_reason

_UNMEASURED = N_("no frame was measured; score with --any-frame to measure rejected frames")
_INCOMPLETE = N_("a feature could not be measured")


def depth_prior(run: Run) -> OutcomeModel:
    """The prior that goes with the run's network, or else the shipped one.

    Never a model that was fitted on patients, who may be these.

    Raises:
        UsageError: The run's frames or features cannot be used for the depth.
    """
    own = run.bundle.depth
    prior = own if own.specification.fitted_on.startswith(FITTED_ON) else Bundle.load().depth
    measured = {feature.name for feature in run.model.features}
    if run.bundle.rules.waived or measured != {item.name for item in prior.specification.inputs}:
        raise UsageError(
            f"{run.out} was scored by a model of {run.model.outcome!r}. Give --outcome and "
            "--positive, or score the frames with the shipped model."
        )
    return prior


def rules_for(run: Run, cohort: StudyCohort) -> Rules:
    """For another outcome, the model takes the kinds of frame that it is fitted on, and no more."""
    rules = replace(run.bundle.rules, zoom=run.settings.zoom)
    if not cohort.outcome.name:
        return rules
    frames = (frame for case in cohort.cases for frame in case.lesion.frames)
    met = {frame.rejection.name for frame in frames if frame.rejection and frame.load_evidence}
    met.discard(RejectionReason.NO_LESION.name)  # Such a frame has no features to be scored on.
    return replace(
        rules, waived=tuple(sorted({*met, *rules.waived, RejectionReason.ONLY_TYPE_A.name}))
    )


def pooled(
    run: Run, cohort: StudyCohort, inputs: Sequence[Input], rules: Rules, prior: OutcomeModel | None
) -> StudyCohort:
    """The cohort with the rows that `score` would make under these inputs and rules."""
    cohort = cohort.with_lesions(partial(_pooled, run, inputs, rules))
    lesions = [case.lesion for case in cohort.cases]
    whole = complete([lesion.features for lesion in lesions], [i.name for i in inputs], prior)
    lacking = {lesion for lesion, known in zip(lesions, whole, strict=True) if not known}
    return cohort.with_lesions(
        lambda lesion: replace(lesion, no_call=_INCOMPLETE) if lesion in lacking else lesion
    )


def _pooled(run: Run, inputs: Sequence[Input], rules: Rules, lesion: Lesion) -> Lesion:
    """Exclude a lesion that could never be predicted negative, whatever its prediction.

    Keeping it only when it is predicted positive would overstate the sensitivity.
    """
    frames = lesion.frames
    if no_call := not_one_lesion(frames):
        return replace(lesion, no_call=short_reason(no_call.message))
    row = pooled_row(frames, inputs, rules.waived)
    if row is None:
        reasons = {
            short_reason(frame.reason) for frame in frames if frame.status == Status.UNASSESSABLE
        }
        if any(frame.load_evidence for frame in frames) and rules.waived:
            reason = _INCOMPLETE
        elif not reasons:
            reason = N_("no frame could be read")
        elif rules.waived:
            reason = N_("no frame could be measured") if run.settings.any_frame else _UNMEASURED
        else:
            reason = reasons.pop() if len(reasons) == 1 else N_("no frame could be assessed")
        return replace(lesion, no_call=reason)
    if no_call := missing_evidence(frames, rules, unread=run.groups[lesion.id].unread):
        return replace(lesion, no_call=short_reason(no_call.message))
    return replace(lesion, features=row)

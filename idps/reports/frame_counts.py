"""What kinds of frame a lesion has. Most of a whole examination's frames are not ME-NBI."""

from collections.abc import Sequence
from dataclasses import dataclass

from idps.core import VESSELS, FrameResult, ModelInfo, Status


@dataclass(frozen=True, kw_only=True)
class FrameCounts:
    """How many frames there are of each kind.

    Attributes:
        total: All of them, with copies and failed files.
        me_nbi: Those taken for ME-NBI, usable or not. None if the model may accept other frames.
        spoilt: Those that were rejected, and may be views of the lesion.
        failed: Those that could not be read.
    """

    total: int
    me_nbi: int | None
    spoilt: int
    failed: int


def count_frames(frames: Sequence[FrameResult], model: ModelInfo) -> FrameCounts:
    return FrameCounts(
        total=len(frames),
        me_nbi=sum(frame.is_me_nbi for frame in frames) if reads_me_nbi(model) else None,
        spoilt=sum(f.status == Status.UNASSESSABLE and f.is_missing_evidence for f in frames),
        failed=sum(frame.status == Status.FAILED for frame in frames),
    )


def reads_me_nbi(model: ModelInfo) -> bool:
    """A model of another outcome may be of another organ, or of another kind of image."""
    return model.kind == VESSELS and not model.outcome


def is_other_view(frame: FrameResult) -> bool:
    """Whether it was rejected as another kind of image, such as white light."""
    frame = frame.uncorrected if frame.is_left_out and frame.uncorrected else frame
    if frame.status == Status.SCORED or frame.is_left_out:
        return False
    return not (frame.is_me_nbi or frame.is_missing_evidence)


def distinct_scored(frames: Sequence[FrameResult]) -> list[tuple[int, FrameResult]]:
    """The scored frames with their numbers, from 1, and without their copies."""
    scored = [pair for pair in enumerate(frames, 1) if pair[1].status == Status.SCORED]
    # As in the prediction, the last corrected copy stands for the rest.
    chosen = {frame.digest or id(frame): number for number, frame in reversed(scored)}
    chosen |= {frame.digest or id(frame): number for number, frame in scored if frame.uncorrected}
    numbers = set(chosen.values())
    return [pair for pair in scored if pair[0] in numbers]

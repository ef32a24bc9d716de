"""A video or a multi-frame file → a result for each frame that is worth scoring."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from idps.analysis.failures import failed_frame, why_failed
from idps.base import map_in_threads
from idps.core import FrameResult, ModelInfo
from idps.inputs import Recording, Shot


def scan(
    recording: Recording,
    analyze: Callable[[Shot], FrameResult],
    model: ModelInfo,
    every_frame: bool,
    workers: int | None,
    progress: Callable[[float, float | None], None] | None = None,
) -> list[FrameResult]:
    """Decode on this thread and analyse on others, holding only a few pictures at a time.

    What can be read of a damaged file is kept, and one `failed` frame stands for the rest.
    """
    damage: list[str] = []

    def shots() -> Iterator[Shot]:
        try:
            yield from recording.shots(every_frame, progress)
        except Exception as error:
            damage.append(why_failed(error))

    def or_fail(shot: Shot) -> FrameResult:
        try:
            frame = analyze(shot)
        except Exception as error:
            frame = failed_frame(why_failed(error), model)
        return replace(frame, index=shot.index, time_s=shot.time_s)

    frames = list(map_in_threads(or_fail, shots(), workers))
    timeline = recording.timeline
    if damage or not frames:
        after = max(frames[-1].index + 1 if frames else 0, timeline.frames if timeline else 0)
        reason = damage[0] if damage else "the file holds no frame that shows anything"
        frames.append(replace(failed_frame(reason, model), index=after))
    return [replace(frame, timeline=timeline) for frame in frames]

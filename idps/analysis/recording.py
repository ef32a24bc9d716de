"""A video or a multi-frame file → a result for each frame that is worth scoring."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from idps.analysis.failures import failed_frame, failure_reason
from idps.base import map_in_threads
from idps.core import FrameResult, ModelInfo
from idps.errors import InputError
from idps.inputs import Original, Recording, Shot, file_hash, probe, read_shot

if TYPE_CHECKING:
    from pydicom import Dataset


def score_recording(
    source: "Path | Dataset",
    analyze: Callable[[Shot, float | None], FrameResult],
    model: ModelInfo,
    *,
    every_frame: bool,
    workers: int | None,
    progress: Callable[[float, float | None], None] | None = None,
) -> list[FrameResult]:
    """Score the chosen frames, in order. `analyze` gets each with the file's µm per pixel.

    This thread decodes and others analyse, with only a few images in memory. What can be read of a
    damaged file is kept, and one `failed` frame stands for the rest.

    Raises:
        InputError: The file cannot be read, or it changed meanwhile.
    """
    path = source if isinstance(source, Path) else None
    sha256, um_per_px = file_hash(path) if path else None, probe(source).um_per_px
    recording, damage = Recording(source), []

    def shots() -> Iterator[Shot]:
        try:
            yield from recording.shots(every_frame, progress)
        except Exception as error:
            damage.append(failure_reason(error))

    def analyze_or_fail(shot: Shot) -> FrameResult:
        place = (shot.index, shot.time_s)
        load = Original(str(path), sha256, place) if sha256 else partial(read_shot, source, *place)
        try:
            frame = replace(analyze(shot, um_per_px), load_image=load)
        except Exception as error:
            frame = failed_frame(failure_reason(error), model)
        return replace(frame, index=shot.index, time_s=shot.time_s)

    frames = sorted(map_in_threads(analyze_or_fail, shots(), workers), key=lambda f: f.index)
    if path and file_hash(path) != sha256:
        raise InputError("the file has changed while it was read; give it as an input again")
    timeline, name = recording.timeline, str(path) if path else None
    if damage or not frames:
        after = max(frames[-1].index + 1 if frames else 0, timeline.frames if timeline else 0)
        reason = damage[0] if damage else "the file holds no frame that shows anything"
        frames.append(replace(failed_frame(reason, model), index=after))
    return [replace(frame, timeline=timeline, path=name, sha256=sha256) for frame in frames]

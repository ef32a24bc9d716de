"""Time the main job from file to table row."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from idps.analysis import Analyzer
from idps.base import Progress, count_workers, run_stage, write_atomically
from idps.batch.demo import LESIONS, simulated_jpeg
from idps.batch.scoring import score
from idps.errors import InputError
from idps.runs import absolute, find_images, open_executor, processes_are_faster

_WARM_UP_PER_WORKER = 4
_FRAMES_PER_WORKER = 100
_SINGLE_FRAMES = 200
_SINGLE_IMAGES = 10


@dataclass(frozen=True, kw_only=True)
class Latency:
    """How long `analyze_frame` takes on an array, one call after another."""

    median_ms: float
    p99_ms: float


@dataclass(frozen=True, kw_only=True)
class Timing:
    """How long `workers` took to analyse `frames` distinct frames and write the tables."""

    frames: int
    seconds: float
    workers: int
    processes: bool
    runtime: str
    latency: Latency


def time_scoring(
    folder: Path | None,
    *,
    analyzer: Analyzer,
    frames: int | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Timing:
    """Score a folder, or else `frames` simulated JPEGs, without reports and into an empty store.

    A few frames are scored beforehand, so that loading, compiling and starting are not timed.
    """
    workers = count_workers(workers)
    with TemporaryDirectory(prefix="idps-") as name:
        scratch = Path(name)
        if folder is None:
            folder, frames = scratch / "frames", frames or _FRAMES_PER_WORKER * workers
            write_copies(simulated_jpegs(frames, workers, progress), folder, frames)
        paths = [source.path for source in find_images(absolute(folder), "folder")]
        processes = processes_are_faster(workers, len(paths))
        with open_executor(analyzer, workers, processes=processes) as executor:
            job = partial(
                score, analyzer=analyzer, reports=False, workers=workers, processes=executor
            )
            job(paths[: _WARM_UP_PER_WORKER * workers], scratch / "warm")
            start = time.perf_counter()
            run = job(folder, scratch / "timed")
            seconds = time.perf_counter() - start
        readable = (f.load_image() for f in run.frames if f.load_image)
        images = list(islice(readable, _SINGLE_IMAGES))
    if not images:
        raise InputError(f"None of the images in {folder} could be read.")
    return Timing(
        frames=run.fresh,
        seconds=seconds,
        workers=workers,
        processes=processes,
        runtime=analyzer.runtime.description,
        latency=time_frames(analyzer, images, min(run.fresh, _SINGLE_FRAMES)),
    )


def time_frames(analyzer: Analyzer, images: Sequence[NDArray[np.uint8]], calls: int) -> Latency:
    """Time `calls` single frames, cycling through the images, after one round that is not timed."""
    milliseconds = []
    for image in islice(cycle(images), len(images) + calls):
        start = time.perf_counter()
        analyzer.analyze_frame(image)
        milliseconds.append(1000 * (time.perf_counter() - start))
    median, p99 = np.percentile(milliseconds[len(images) :], [50, 99]).tolist()
    return Latency(median_ms=median, p99_ms=p99)


def simulated_jpegs(most: int, workers: int, progress: Progress | None = None) -> list[bytes]:
    """The demo's narrow-band frames, or the first `most` of them."""
    drawings = [d for lesion in LESIONS.values() for d in lesion if not d[1].white_light][:most]
    return list(run_stage("Drawing", lambda d: simulated_jpeg(*d), drawings, workers, progress))


def write_copies(
    jpegs: Sequence[bytes], folder: Path, frames: int, *, per_lesion: int = 10
) -> None:
    """Write `frames` files, in a folder for each lesion, each new to the store by its comment."""
    for number, jpeg in zip(range(frames), cycle(jpegs), strict=False):
        comment = b"\xff\xfe\x00\x0a%08d" % number
        lesion = str(number // per_lesion)
        write_atomically(folder / lesion / f"{number}.jpg", jpeg[:-2] + comment + jpeg[-2:])

"""Time the main job from file to table row."""

import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from idps.analyzer import Analyzer
from idps.demo import LESIONS, simulated_jpeg
from idps.errors import InputError
from idps.files import write_atomically
from idps.parallel import count_workers
from idps.runs import Progress, score
from idps.runs.jobs import absolute, find_pictures, run_stage

_WARM_UP_PER_WORKER = 3
_STILLS_PER_LESION = 10


@dataclass(frozen=True, kw_only=True)
class Timing:
    """How long `workers` threads took to analyse `frames` distinct frames and write the tables."""

    frames: int
    seconds: float
    workers: int
    runtime: str


def time_scoring(
    folder: Path | None,
    *,
    analyzer: Analyzer,
    frames: int,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Timing:
    """Score a folder, or else `frames` simulated JPEGs, without reports and into an empty store.

    A few frames are scored beforehand, so that loading and compiling are not timed.
    """
    workers = count_workers(workers)
    with TemporaryDirectory(prefix="idps-") as name:
        scratch = Path(name)
        folder = folder or _simulate(scratch / "frames", frames, workers, progress)
        first = find_pictures(absolute(folder), "folder")[: _WARM_UP_PER_WORKER * workers]
        warm_up = [source.path for source in first]
        score(warm_up, scratch / "warm", analyzer=analyzer, reports=False, workers=workers)
        start = time.perf_counter()
        run = score(folder, scratch / "timed", analyzer=analyzer, reports=False, workers=workers)
        seconds = time.perf_counter() - start
    if not run.fresh:
        raise InputError(f"None of the pictures in {folder} could be read.")
    return Timing(
        frames=run.fresh, seconds=seconds, workers=workers, runtime=analyzer.runtime.description
    )


def _simulate(folder: Path, frames: int, workers: int, progress: Progress | None) -> Path:
    drawings = [d for lesion in LESIONS.values() for d in lesion if not d[1].white_light][:frames]
    jpegs = list(run_stage("Drawing", lambda d: simulated_jpeg(*d), drawings, workers, progress))
    for number in range(frames):
        # A comment of its own makes each file new to the store.
        jpeg, comment = jpegs[number % len(jpegs)], b"\xff\xfe\x00\x0a%08d" % number
        path = folder / str(number // _STILLS_PER_LESION) / f"{number}.jpg"
        write_atomically(path, jpeg[:-2] + comment + jpeg[-2:])
    return folder

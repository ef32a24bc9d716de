"""Speed and memory beside the plain build: the tables of docs/speed.md.

    python -m benchmarks.speed [DATA] [--frames N] [--many-frames N] [--plain-frames N]

The frames are the real 1156×1006 ones in DATA, or else IDPS_DATA. Without either they are
simulated, and the comparison of precisions is left out. Run it on an idle machine.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import cv2
import numpy as np
import psutil
from PIL import Image

import idps
from benchmarks.measuring import milliseconds, print_table
from benchmarks.precision import agreement
from idps.analysis.measurement import measure_view
from idps.base.files import write_atomically
from idps.base.parallel import count_workers
from idps.batch.demo import FRAME_SIZE
from idps.batch.timing import simulated_jpegs, time_frames, write_copies
from idps.core.evidence import VESSEL_FROM
from idps.inputs import find_field, read_image, take_view
from idps.inputs.originals import content_hash
from idps.network import predict_maps
from idps.runs import records, tables

Row = list[str]
SAMPLE = 10  # pictures for the rows that do not need them all


@dataclass(frozen=True)
class Finished:
    """One command: its wall time, the peak resident memory of all its processes, and its frames."""

    seconds: float
    megabytes: float
    frames: int
    scored: int

    @property
    def rate(self) -> float:
        return self.frames / self.seconds


class Bench:
    """Runs the real command, each time into a new folder, with caches of its own."""

    def __init__(self, scratch: Path, device: str) -> None:
        self.scratch, self._device = scratch, device
        ignored = ("PYTHONDONTWRITEBYTECODE", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
        self.environment = {k: v for k, v in os.environ.items() if k not in ignored} | {
            "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
            "NUMBA_CACHE_DIR": str(scratch / "numba"),
        }

    def folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def score(self, source: Path, *options: str) -> Finished:
        out, peak = self.folder(), 0
        command = [sys.executable, "-m", "idps", "score", source, "-o", out, *options]
        start = time.perf_counter()
        with subprocess.Popen(
            [*command, "--device", self._device], env=self.environment, stdout=subprocess.DEVNULL
        ) as process:
            family, polls = [psutil.Process(process.pid)], 0
            while process.poll() is None:
                with suppress(psutil.Error):
                    if (polls := polls + 1) % 25 == 0:  # Listing processes is slow.
                        family[1:] = family[0].children(recursive=True)
                    peak = max(peak, sum(member.memory_info().rss for member in family))
                time.sleep(0.02)
        seconds = time.perf_counter() - start
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        with (out / "frames.csv").open(encoding="utf-8-sig", newline="") as file:
            statuses = [row["status"] for row in csv.DictReader(file)]
        shutil.rmtree(out)
        return Finished(seconds, peak / 1e6, len(statuses), statuses.count("scored"))

    def score_copies(
        self, jpegs: Sequence[bytes], frames: int, *options: str, flat: bool = False
    ) -> Finished:
        folder = self.folder()
        write_copies(jpegs, folder, frames, flat=flat)
        finished = self.score(folder, "--no-reports", *options)
        shutil.rmtree(folder)
        return finished


def load_jpegs(data: Path | None) -> list[bytes]:
    if data is None:
        return simulated_jpegs(SAMPLE, count_workers(None))
    paths = sorted(data.glob("ipcl/frames/*.jpg"))
    return [path.read_bytes() for path in paths if Image.open(path).size == FRAME_SIZE]


def stage_seconds(
    analyzer: idps.Analyzer, jpegs: Sequence[bytes], folder: Path
) -> dict[str, float]:
    """Each stage's mean over the pictures, on one thread, in the second of two rounds."""
    seconds: dict[str, list[float]] = {}

    def timed(stage: str, step: Callable, *arguments: object) -> object:
        start = time.perf_counter()
        result = step(*arguments)
        seconds.setdefault(stage, []).append(time.perf_counter() - start)
        return result

    def network(levelled: np.ndarray) -> object:
        return timed("Network", analyzer.runtime, levelled)

    def store(frame: idps.FrameResult, path: Path) -> None:
        write_atomically(path, records.encode(frame))

    def rows(path: Path) -> None:
        tables.vessel_lines("", *records.read_vessels(path))
        list(tables.ava_lines("", *records.read_avas(path)))

    for number, jpeg in enumerate([*jpegs, *jpegs]):
        timed("Hash", content_hash, jpeg)
        rgb = timed("Decode", read_image, jpeg)
        view = timed("Cut out the view", take_view, rgb, timed("Find the field", find_field, rgb))
        maps = timed("Levelling and maps", predict_maps, network, view.image, view.inside)
        seconds["Levelling and maps"][-1] -= seconds["Network"][-1]
        reading = timed(
            "Vessels, AVAs and features", measure_view, view, maps, analyzer.bundle.rules
        )
        timed("Depth", analyzer.bundle.depth.probability, reading.features)
        timed("Store", store, analyzer.analyze_frame(rgb), folder / str(number))
        timed("Table rows", rows, folder / str(number))
    return {stage: np.mean(times[len(jpegs) :]) for stage, times in seconds.items()}


def plain_seconds(
    bench: Bench, jpegs: Sequence[bytes], masks: Sequence[np.ndarray], frames: int
) -> dict[str, float]:
    folder = bench.folder()
    for number, (jpeg, mask) in enumerate(
        islice(cycle(zip(jpegs, masks, strict=False)), frames + 1)
    ):
        (folder / f"{number}.jpg").write_bytes(jpeg)
        Image.fromarray(mask).save(folder / f"{number}.png")
    command = [sys.executable, "-m", "benchmarks.plain", folder]
    return json.loads(subprocess.check_output(command, env=bench.environment))


def print_stages(title: str, seconds: dict[str, float]) -> None:
    rows = [*seconds.items(), ("Total", sum(seconds.values()))]
    print_table(title, ["Stage", "ms"], [[stage, f"{1000 * s:.1f}"] for stage, s in rows])


def start_up(bench: Bench, jpeg: bytes) -> Iterator[Row]:
    """The whole command on one frame, with its report. The first run fills the bytecode cache."""
    path = bench.folder() / "frame.jpg"
    path.write_bytes(jpeg)
    uncompiled = bench.score(path).seconds
    shutil.rmtree(bench.scratch / "numba")
    first = bench.score(path).seconds
    later = np.median([bench.score(path).seconds for _ in range(3)])
    yield ["Command start to first result", "2.5 s", f"{later:.1f} s"]
    yield ["The very first run, in which Numba compiles", "8 s", f"{first:.1f} s"]
    yield ["The same with no Python bytecode at all", "", f"{uncompiled:.1f} s"]


def other_inputs(bench: Bench, images: Sequence[np.ndarray], frames: int) -> Iterator[Row]:
    large = (cv2.resize(image, (2482, 2160), interpolation=cv2.INTER_CUBIC) for image in images)
    screens = (cv2.copyMakeBorder(p[..., ::-1], 0, 0, 679, 679, cv2.BORDER_CONSTANT) for p in large)
    finished = bench.score_copies([cv2.imencode(".jpg", s)[1].tobytes() for s in screens], frames)
    yield [f"{frames:,} JPEGs of 3840×2160", "", rate_and_memory(finished)]
    folder = bench.folder()
    pngs = [cv2.imencode(".png", image[..., ::-1])[1].tobytes() for image in images]
    for number, png in enumerate(islice(cycle(pngs), frames)):
        (folder / f"{number}.png").write_bytes(png + b"%d" % number)  # new to the store
    yield [f"{frames:,} PNGs", "", rate_and_memory(bench.score(folder, "--no-reports"))]


def rate_and_memory(finished: Finished) -> str:
    return f"{finished.rate:.1f} frames/s, {finished.megabytes:.0f} MB"


def report(analyzer: idps.Analyzer, jpegs: Sequence[bytes], path: Path) -> Row:
    lesion = analyzer.analyze_lesion(jpegs[:SAMPLE])
    start = time.perf_counter()
    lesion.save_report(path)
    measured = f"{time.perf_counter() - start:.2f} s, {path.stat().st_size / 1e6:.1f} MB"
    return [f"A report for a lesion of {len(lesion.frames)} frames", "1 s, 3 MB", measured]


def compare(bench: Bench, jpegs: Sequence[bytes], options: argparse.Namespace) -> None:
    analyzer = idps.Analyzer(device=options.device)
    measuring = idps.Analyzer(device=options.device, any_frame=True)
    images, frames = [read_image(jpeg) for jpeg in jpegs], options.frames
    masks = [measuring.analyze_frame(p).evidence.maps.vessel >= VESSEL_FROM for p in images]
    # As a library user would meet them, before OpenCV is held to one thread.
    latency = time_frames(analyzer, images, max(frames // 3, 1))
    reported = report(analyzer, jpegs, bench.scratch / "report.html")
    cv2.setNumThreads(0)
    print_stages("idps, one frame on one core", stage_seconds(measuring, jpegs, bench.folder()))
    ours, theirs = np.mean([milliseconds(mask) for mask in masks[:SAMPLE]], axis=0)

    starting = list(start_up(bench, jpegs[0]))
    plain = plain_seconds(bench, jpegs, masks, options.plain_frames)
    print_stages("The plain build, one frame on all cores", plain)
    usual = bench.score_copies(jpegs, frames)

    def beside_plain(finished: Finished) -> str:
        return f"{finished.rate:.1f} frames/s, {finished.rate * sum(plain.values()):.0f} times"

    rows = [
        ["The plain build", "", f"{1 / sum(plain.values()):.2f} frames/s"],
        [f"`idps score --no-reports`, {frames:,} frames", "50 times; goal 75", beside_plain(usual)],
    ]
    if options.device != "cuda":
        exact = bench.score_copies(jpegs, frames, "--precision", "f32")
        rows.append(["The same with `--precision f32`", "", beside_plain(exact)])
    rows += [
        ["`analyze_frame` on an array, median", "40 ms", f"{latency.median_ms:.0f} ms"],
        ["The same, 99th percentile", "80 ms", f"{latency.p99_ms:.0f} ms"],
        *starting,
        [
            "Mask to measurements, beside scikit-image and skan",
            "4 times",
            f"{ours:.1f} ms against {theirs:.0f} ms, {theirs / ours:.1f} times",
        ],
        reported,
        [f"Peak memory, {frames:,} frames", "1,000 MB", f"{usual.megabytes:.0f} MB"],
    ]
    if options.many_frames:
        many = bench.score_copies(jpegs, options.many_frames, flat=True)
        rows.append([f"{many.frames:,} frames in one folder", "The same", rate_and_memory(many)])
    rows += other_inputs(bench, images[:SAMPLE], max(frames // 5, 1))
    title = (
        f"{count_workers(None)} cores; {analyzer.runtime.description}; {len(jpegs)} "
        f"{'real' if options.data else 'simulated'} pictures in turn, of which "
        f"{usual.scored / usual.frames:.0%} were scored and the rest turned away"
    )
    print_table(title, ["Job", "Target on two cores", "Measured"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("IDPS_DATA") or None)
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--many-frames", type=int, default=0, help="10000 needs 6 GB of disk")
    parser.add_argument("--plain-frames", type=int, default=6)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    options = parser.parse_args()
    if min(options.frames, options.plain_frames) < 1:
        parser.error("give at least one frame")
    jpegs = load_jpegs(options.data)
    if not jpegs:
        parser.error(f"{options.data} has no frames of the usual size in ipcl/frames")
    with TemporaryDirectory(prefix="idps-") as scratch:
        compare(Bench(Path(scratch), options.device), jpegs, options)
    if options.data:
        agreement(options.data, options.device)


if __name__ == "__main__":
    main()

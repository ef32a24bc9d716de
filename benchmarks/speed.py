"""Time scoring, reports and exports as ratios within one run: the table of docs/speed.md.

    python -m benchmarks.speed DATA [--frames N] [--lesions N] [--earlier CHECKOUT]

Every job is the real command in a new process, from launch to exit. Elapsed times need an idle
machine. It runs on Linux and macOS.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import simplejpeg
from PIL import Image

from idps.base import count_workers, plural
from idps.batch.demo import FRAME_SIZE
from idps.batch.timing import write_copies
from idps.inputs import read_image, resize_for_display

ROOT = Path(__file__).parents[1]
ME_NBI_PLACES = (0, 1, 2)  # of every 20 frames of an examination
OTHER_IMAGES = 51
PLAIN_FRAMES = 4

Row = tuple[str, str, str]


@dataclass(frozen=True)
class Usage:
    """A command's seconds of CPU and of elapsed time, and the peak memory of its main process."""

    seconds: np.ndarray
    megabytes: float


class Bench:
    """Runs the commands of one checkout, each time into a new folder."""

    def __init__(self, scratch: Path, checkout: Path, repeats: int) -> None:
        self._scratch, self._checkout, self._repeats = scratch, checkout, repeats
        ignored = ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
        self._environment = {k: v for k, v in os.environ.items() if k not in ignored}
        self.out = scratch

    def folder(self) -> Path:
        return Path(mkdtemp(dir=self._scratch))

    def run(self, *arguments: str | Path) -> Usage:
        """Run a command whose output folder is then `out`."""
        self.out = self.folder()
        command = [sys.executable, "-m", "idps", *arguments, "-o", self.out]
        start = time.perf_counter()
        with subprocess.Popen(
            command, cwd=self._checkout, env=self._environment, stdout=subprocess.DEVNULL
        ) as process:
            _, status, used = os.wait4(process.pid, 0)
        seconds = np.array([used.ru_utime + used.ru_stime, time.perf_counter() - start])
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
        return Usage(seconds, used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))

    def fastest(self, *arguments: str | Path) -> np.ndarray:
        """The least seconds over the repeats."""
        return np.min([self.run(*arguments).seconds for _ in range(self._repeats)], axis=0)

    def cohort(self, jpegs: Sequence[bytes], lesions: int) -> tuple[str | Path, ...]:
        """Write lesions of one frame and their patients, and return the command to score them."""
        folder = self.folder()
        write_copies(jpegs, folder / "in", lesions, per_lesion=1)
        rows = (f"in/{number},P{number},A{number}" for number in range(lesions))
        (folder / "manifest.csv").write_text("\n".join(["file,patient,accession", *rows]))
        return "score", folder / "in", "--manifest", folder / "manifest.csv", "--device", "cpu"

    def plain_seconds(self, jpegs: Sequence[bytes]) -> np.ndarray:
        """The plain build's seconds for a frame. It measures the masks that idps finds."""
        self.run(*self.cohort(jpegs, PLAIN_FRAMES + 1), "--no-reports", "--save-masks")
        folder = self.folder()
        for number, row in enumerate(row for row in self.frames() if row["mask"]):
            labels = np.asarray(Image.open(self.out / row["mask"]))
            vessels = Image.fromarray((labels >= 1) & (labels <= 4))
            vessels.thumbnail((512, 512), Image.Resampling.NEAREST)
            vessels.save(folder / f"{number}.png")
            (folder / f"{number}.jpg").write_bytes(jpegs[number % len(jpegs)])
        command = [sys.executable, "-m", "benchmarks.plain", folder]
        printed = subprocess.check_output(command, cwd=self._checkout, env=self._environment)
        return np.array(json.loads(printed))

    def frames(self) -> list[dict[str, str]]:
        with (self.out / "frames.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))


def me_nbi_jpegs(data: Path) -> list[bytes]:
    paths = sorted(data.glob("ipcl/frames/*.jpg"))
    return [path.read_bytes() for path in paths if Image.open(path).size == FRAME_SIZE]


def examination_jpegs(data: Path, me_nbi: Sequence[bytes], frames: int) -> list[bytes]:
    """15% ME-NBI. The others get its size and JPEG quality, as if from the same processor."""
    paths = sorted(data.glob("other-endoscopy/*.jpg"))
    chosen = [paths[n * len(paths) // OTHER_IMAGES] for n in range(OTHER_IMAGES)]
    enlarged = (resize_for_display(read_image(path), max(FRAME_SIZE)) for path in chosen)
    own, others = cycle(me_nbi), cycle(simplejpeg.encode_jpeg(rgb, 95) for rgb in enlarged)
    places = islice(cycle(range(20)), frames)
    return [next(own if place in ME_NBI_PLACES else others) for place in places]


def row(job: str, values: np.ndarray, digits: int) -> Row:
    return job, f"{values[0]:.{digits}f}", f"{values[1]:.{digits}f}"


def throughput(bench: Bench, data: Path, jpegs: Sequence[bytes], frames: int) -> Iterator[Row]:
    plain = bench.plain_seconds(jpegs)
    yield row("The plain build, seconds for a frame", plain, 2)
    for job, images in (
        (f"{frames:,} ME-NBI JPEGs", jpegs),
        (f"{frames:,} frames of examinations", examination_jpegs(data, jpegs, frames)),
    ):
        write_copies(images, folder := bench.folder(), frames)
        for precision in ("auto", "f32"):
            options = ("--no-reports", "--device", "cpu", "--precision", precision)
            usage = bench.run("score", folder, *options)
            used = json.loads((bench.out / "run.json").read_bytes())["precision"]
            scored = np.mean([frame["status"] == "scored" for frame in bench.frames()])
            title = f"{job}, {used}, {scored:.0%} scored, {usage.megabytes:.0f} MB"
            yield row(f"{title}: frames a second", frames / usage.seconds, 1)
            yield row(f"{title}: times the plain build", plain * frames / usage.seconds, 0)
            if used == "f32":
                break


def one_lesion(bench: Bench, jpegs: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """The seconds to score one lesion, and to export it. A first round fills the caches."""
    command = (*bench.cohort(jpegs, 1), "--no-reports")
    bench.run(*command)
    bench.run("export", bench.out, "--to", "dicom")
    scoring = bench.fastest(*command)
    return scoring, bench.fastest("export", bench.out, "--to", "dicom")


def outputs(
    bench: Bench, earlier: Bench | None, jpegs: Sequence[bytes], lesions: int
) -> Iterator[Row]:
    scoring_one, export_one = one_lesion(bench, jpegs)
    command = bench.cohort(jpegs, lesions)
    reporting, scoring = bench.fastest(*command), bench.fastest(*command, "--no-reports")
    export = bench.fastest("export", bench.out, "--to", "dicom")
    yield row(f"Scoring {lesions} lesions with reports, over without", reporting / scoring, 2)
    further = (export - export_one) / (scoring - scoring_one)
    yield row("DICOM export of a further lesion, over its scoring", further, 2)
    yield row("Scoring one frame from launch, seconds", scoring_one, 2)
    yield row("Export of one lesion from launch, seconds", export_one, 2)
    if earlier:
        yield row(
            "The same over the earlier release", export_one / one_lesion(earlier, jpegs)[1], 2
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--lesions", type=int, default=30)
    parser.add_argument("--repeats", type=int, default=2, help="of the short commands")
    parser.add_argument("--earlier", type=Path, help="a checkout of release 0.2.0")
    options = parser.parse_args()
    if min(options.frames, options.lesions - 1, options.repeats) < 1:
        parser.error("give at least one frame, two lesions and one repeat")
    if not (jpegs := me_nbi_jpegs(options.data)):
        parser.error(f"{options.data} has no frames of the usual size in ipcl/frames")
    cores = plural(count_workers(None), "core")
    print(f"| Job, on {cores} | By CPU time | By elapsed time |\n|---|---|---|")
    with TemporaryDirectory(prefix="idps-") as scratch:
        bench = Bench(Path(scratch), ROOT, options.repeats)
        earlier = options.earlier and Bench(Path(scratch), options.earlier, options.repeats)
        for rows in (
            throughput(bench, options.data, jpegs, options.frames),
            outputs(bench, earlier, jpegs, options.lesions),
        ):
            for cells in rows:
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

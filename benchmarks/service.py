"""`idps serve` under kills and an outage, and its latency in a small and a large run.

python -m benchmarks.service kills [--studies 200]      needs Orthanc and storescu
python -m benchmarks.service latency [--lesions 100 10000]

Frames are simulated, and 640 x 560 pixels.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from PIL import Image

import idps
from idps.base import WRITTEN, Ledger, prepare_to_score
from idps.batch import Refresher
from idps.runs import JobExecutor
from idps.service import ServiceOptions
from idps.service.intake import Intake, Transfer
from idps.service.monitoring import Monitor
from idps.service.queues import Queues
from idps.service.scorer import Scorer
from tests.hospital_network import pixels_of, run_with_kills, shipped_analyzer, write_image

FRAMES = 60


def timed(job: Callable[[], object]) -> tuple[float, float]:
    """Return the seconds of wall time, and of CPU time with that of ended child processes."""
    wall, cpu = time.monotonic(), sum(os.times()[:4])
    job()
    return time.monotonic() - wall, sum(os.times()[:4]) - cpu


def kills(root: Path, studies: int) -> None:
    outcome = []
    wall, cpu = timed(
        lambda: outcome.extend(
            run_with_kills(root, studies=studies, senders=4, kills=5, patience_s=1800)
        )
    )
    faults, memory = outcome
    print(f"{studies} studies, 4 senders, 5 kills: {wall:.0f} s, {cpu:.0f} s of CPU")
    print(f"{len(faults)} faults", *faults, sep="\n")
    for count in sorted(memory)[:: max(1, len(memory) // 20)]:
        print(f"{count:4} studies scored: {memory[count]:.0f} MB")
    sys.exit(bool(faults))


def fill_run(root: Path, lesions: int) -> Path:
    """Make a run of one frame and one patient for each lesion. Its reports are empty files."""
    Image.fromarray(pixels_of("EP-SM1")).save(frame := root / "frame.jpg")
    rows = ["file,lesion,patient"]
    for number in range(lesions):
        os.link(frame, root / f"{number}.jpg")
        rows.append(f"{number}.jpg,L{number},P{number}")
    (root / "manifest.csv").write_text("\n".join(rows))
    out = root / "out"
    run = idps.score(
        None, out, manifest=root / "manifest.csv", analyzer=shipped_analyzer(), reports=False
    )
    ledger = Ledger(out, WRITTEN)
    for name in run.groups:
        ledger.write(
            f"reports/{name}.html",
            b"",
            subject=name,
            stamp=run.stamp(name),
            result_label=run.result_label(name),
        )
    return out


def latency(root: Path, lesions: int) -> None:
    out = fill_run(root, lesions)
    options = ServiceOptions(out=out, port=0, send_to="UNUSED@127.0.0.1:1", min_free_gb=0)
    ahead, settled = [], []
    with closing(Queues(out, 0)) as queues:
        intake = Intake(options, queues, Monitor())
        scorer = Scorer(intake, JobExecutor(shipped_analyzer()), Refresher(out, behind=False), 1)
        for study in range(2):  # The first warms up.
            transfer = Transfer(intake, "benchmark")
            for number in range(FRAMES):
                image = write_image(
                    root / "image.dcm", study, number, ("EP-SM1", "SM2-3")[number % 2]
                )
                intake.fresh.append(transfer.add(f"study {study}", f"{number}.dcm", image))
            ahead.append(timed(lambda: list(iter(scorer.step, False))))
            transfer.end(whole=True, wait_s=0)
            settled.append(timed(scorer.step))
        assert queues.counts()["results_waiting"] == 2
    for stage, times in (("analysis while it settles", ahead), ("settled to queued", settled)):
        wall, cpu = times[-1]
        print(f"{lesions:6,} lesions, {stage}: {wall:.2f} s, {cpu:.2f} s of CPU", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["kills", "latency"])
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--lesions", type=int, nargs="+", default=[100, 10_000])
    arguments = parser.parse_args()
    prepare_to_score()
    for lesions in arguments.lesions if arguments.what == "latency" else [0]:
        with tempfile.TemporaryDirectory() as folder:
            latency(Path(folder), lesions) if lesions else kills(Path(folder), arguments.studies)


if __name__ == "__main__":
    main()

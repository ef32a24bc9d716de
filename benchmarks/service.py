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
from dataclasses import replace
from pathlib import Path

import idps
from idps.base import WRITTEN, Ledger, code_for, prepare_to_score
from idps.batch import Refresher
from idps.runs import JobExecutor
from idps.service import ServiceOptions
from idps.service.intake import Intake, Transfer
from idps.service.monitoring import Monitor
from idps.service.queues import Queues
from idps.service.scorer import Scorer
from tests.hospital_network import run_with_kills, shipped_analyzer, write_image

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
    """Score one frame, then list it as many lesions, each with a patient and an empty report."""
    out = root / "out"
    run = idps.score(write_image(root / "first.dcm", 9, 0), out, analyzer=shipped_analyzer())
    index, ledger = run.file_index, Ledger(out, WRITTEN)
    names = [code_for(str(number), run.salt, "S") for number in range(lesions)]
    entries = tuple(replace(index.entries[0], lesion=n, origin=n, patient=n) for n in names)
    replace(index, entries=entries, aliases={name: name for name in names}).save(out, index)
    for name in names:
        label = f"{run.label_prefix(name)} {name}"
        ledger.write(f"reports/{name}.html", b"", subject=name, stamp=name, result_label=label)
    return out


def latency(root: Path, lesions: int) -> None:
    out = fill_run(root, lesions)
    options = ServiceOptions(out=out, port=0, send_to="UNUSED@127.0.0.1:1", min_free_gb=0)
    with closing(Queues(out, 0)) as queues:
        intake = Intake(options, queues, Monitor())
        scorer = Scorer(intake, JobExecutor(shipped_analyzer()), Refresher(out, behind=False), 1)
        for study, frames in enumerate((2, FRAMES)):  # The first warms up.
            transfer = Transfer(intake, "benchmark")
            for number in range(frames):
                image = write_image(
                    root / "image.dcm", study, number, ("EP-SM1", "SM2-3")[number % 2]
                )
                intake.fresh.append(transfer.add(f"study {study}", f"{number}.dcm", image))
            ahead = timed(lambda: list(iter(scorer.step, False)))
            transfer.end(whole=True, wait_s=0)
            settled = timed(scorer.step)
        assert queues.counts()["results_waiting"] == 2
    for stage, (wall, cpu) in (("analysis meanwhile", ahead), ("settled to queued", settled)):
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

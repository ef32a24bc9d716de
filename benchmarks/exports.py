"""What exporting costs, against writing the same lesions' HTML reports.

python -m benchmarks.exports FRAMES [LESIONS]

Each lesion is three of the JPEG files in the folder FRAMES, with a patient from a manifest.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import idps
from idps.reports import render_report

FORMATS = ("pdf", "dicom", "fhir", "graphml")
FRAMES_EACH, SAMPLE = 3, 8


def cpu_seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def score_cohort(frames: list[Path], count: int, root: Path) -> idps.Run:
    rows = ["file,patient,accession"]
    for number in range(count):
        folder = root / f"in/{number:04}"
        folder.mkdir(parents=True)
        for place in range(FRAMES_EACH * number, FRAMES_EACH * (number + 1)):
            shutil.copy(frames[place % len(frames)], folder)
        rows.append(f"in/{folder.name},P{number},A{number}")
    (root / "manifest.csv").write_text("\n".join(rows))
    return idps.score(root / "in", root / "out", manifest=root / "manifest.csv", reports=False)


def main(frames: str, count: str = "30") -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        run = score_cohort(sorted(Path(frames).glob("*.jpg")), int(count), root)
        sample = run.lesions[:SAMPLE]
        export = partial(idps.export, run, lesions=[lesion.lesion for lesion in sample])
        export(FORMATS, folder=root / "warm-up", lesions=sample[0].lesion)
        page = cpu_seconds(lambda: [render_report(lesion) for lesion in sample]) / len(sample)
        print(f"html: {page:.2f} CPU s a lesion")
        for name in FORMATS:
            each = cpu_seconds(partial(export, name, folder=root / name)) / len(sample)
            size = sum(file.stat().st_size for file in (root / name / name).iterdir()) / len(sample)
            print(
                f"{name}: {each:.2f} CPU s a lesion, {each / page:.1f} × html, {size / 1e6:.1f} MB"
            )
        for label in ("all formats", "again, with nothing to do"):
            start = time.perf_counter()
            seconds = cpu_seconds(partial(idps.export, run, FORMATS))
            wall = time.perf_counter() - start
            print(f"{len(run.lesions)} lesions, {label}: {seconds:.1f} CPU s, {wall:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])

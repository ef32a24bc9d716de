"""The papers' end-to-end network, trained on a study's own folds for comparison."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fitting.cases import Indices
from fitting.performance import Calls
from idps.bundle import Rules
from idps.extras import needs_torch
from idps.lesions import pooled_row
from idps.results import FrameResult
from idps.runs import Progress
from idps.studies.cohort import Cohort

NAME = "End-to-end ResNet"
FOLDER = "blackbox"


def check_installed() -> None:
    with needs_torch("--compare-network"):
        import torch  # noqa: F401


def train(
    cohort: Cohort, folds: Indices, rules: Rules, *, device: str, progress: Progress | None
) -> tuple[Calls, dict[str, bytes]]:
    """Its out-of-fold calls, and the files of a network trained on every case, by name."""
    with needs_torch("--compare-network"):
        from idps.blackbox import out_of_fold

    lesions = [_used(case.lesion.frames, rules) for case in cohort.cases]
    with TemporaryDirectory(prefix="idps-") as scratch:
        probabilities, called = out_of_fold(
            lesions,
            cohort.truth,
            cohort.patients,
            folds,
            save_to=Path(scratch, FOLDER),
            device=device,
            progress=progress,
        )
        files = {
            file.relative_to(scratch).as_posix(): file.read_bytes()
            for file in sorted(Path(scratch).rglob("*"))
            if file.is_file()
        }
    risk = np.asarray(probabilities, float)
    return Calls(risk, np.asarray(called, bool), risk), files


def _used(frames: tuple[FrameResult, ...], rules: Rules) -> list[FrameResult]:
    """The frames that the features come from, each once, so that both see the same evidence."""
    usable = (frame for frame in frames if pooled_row([frame], (), rules.waived) is not None)
    return list({frame.digest: frame for frame in usable}.values())

"""The papers' end-to-end network, trained on a study's own folds for comparison."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fitting.cases import Indices
from fitting.performance import Calls
from idps.base import N_, Progress
from idps.baseline import FOLDER, find_weights, out_of_fold
from idps.core import LEDGER, FrameResult
from idps.errors import UsageError
from idps.validation.inclusion import StudyCohort
from idps.validation.single_images import ImageRow

NAME = N_("End-to-end ResNet")


def starting_weights(
    wanted: bool, path: str | os.PathLike[str] | None, *, download: bool
) -> Path | None:
    """Found first, so that no long job ends for want of them or of torch."""
    if not wanted and (path or download):
        raise UsageError("--network-weights and --download-weights go with --compare-network.")
    return find_weights(path, download=download) if wanted else None


def train_baseline(
    cohort: StudyCohort,
    folds: Indices,
    images: Sequence[ImageRow],
    *,
    sensitivity: float,
    weights: Path,
    device: str,
    progress: Progress | None,
) -> tuple[Calls, dict[str, bytes]]:
    """Its out-of-fold calls, and the files of a network trained on every case, by name."""
    lesions: list[list[FrameResult]] = [[] for _ in cohort.cases]
    for image in images:
        lesions[image.lesion].append(image.frame)
    with TemporaryDirectory(prefix="idps-") as scratch:
        probabilities, called = out_of_fold(
            lesions,
            cohort.truth,
            cohort.patients,
            folds,
            weights=weights,
            outcome=cohort.outcome,
            save_to=Path(scratch, FOLDER),
            sensitivity=sensitivity,
            device=device,
            progress=progress,
        )
        files = {
            file.relative_to(scratch).as_posix(): file.read_bytes()
            for file in sorted(Path(scratch).rglob("*"))
            if file.is_file() and file.name != LEDGER
        }
    risk = np.asarray(probabilities, float)
    return Calls(risk, np.asarray(called, bool), risk), files

"""Fit the frame classifier's head on frozen ImageNet features."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from idps.network import FrameClassifier, KindHead
from idps.training.loop import Batch, Schedule, StepReport, optimise, stacked
from idps.training.rebuild.thumbnails import KindMixture

Embedded = tuple[NDArray[np.float32], NDArray[np.bool_]]
"""The pooled features of some thumbnails, and which kinds are right for each."""

_BATCH = 96
_SMOOTHING = 0.02
_MIN_DEVIATION = 0.03


def embed(classifier: FrameClassifier, mixture: KindMixture, seeds: Iterable[int]) -> Embedded:
    """Make thumbnails from each seed, and keep only their features."""
    features, kinds = [], []
    for seed in seeds:
        images, allowed = mixture(np.random.default_rng(seed))
        with torch.inference_mode():
            features.append(classifier.pooled(torch.from_numpy(images)).numpy())
        kinds.append(allowed)
    return np.concatenate(features), np.concatenate(kinds)


def fit_head(
    classifier: FrameClassifier,
    parts: Sequence[Embedded],
    schedule: Schedule,
    checkpoint: Path,
    progress: StepReport,
) -> FrameClassifier:
    """Give the classifier a new head, fitted on these examples alone."""
    features, kinds = map(np.concatenate, zip(*parts, strict=True))
    torch.manual_seed(schedule.seed)
    head = KindHead(features.shape[1])
    head.mean.copy_(torch.from_numpy(features.mean(0)))
    head.deviation.copy_(torch.from_numpy(features.std(0) + _MIN_DEVIATION))

    def batch(rng: np.random.Generator) -> list[dict[str, NDArray]]:
        chosen = rng.integers(len(features), size=_BATCH)
        return [{"features": features[n], "kinds": kinds[n]} for n in chosen]

    classifier.kind_head = optimise(
        head, _objective, stacked(batch), schedule, checkpoint, progress
    )
    return classifier


def _objective(head: KindHead, batch: Batch) -> dict[str, Tensor]:
    """Minus the log of the probability given to the kinds that are right, for each of the two."""
    logs = torch.stack(head(batch["features"])).log_softmax(-1)
    right = logs.masked_fill(~batch["kinds"], -torch.inf).logsumexp(-1)
    return {"kind": -(1 - _SMOOTHING) * right.mean() - _SMOOTHING * logs.mean()}

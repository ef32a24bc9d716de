"""The two stages of training: simulation alone, then real frames beside it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from idps.network import Network, TorchRuntime, load_network
from idps.training.boxes import BoxedFrame
from idps.training.examples import Example, crop
from idps.training.loop import Progress, Schedule, optimise
from idps.training.loss import taught
from idps.training.pasting import graft
from idps.training.supply import Simulations
from idps.training.weak_labels import bare_background, from_boxes

_CROP_PX = 256
_REAL_CROPS, _SIMULATED_CROPS = 5, 3
_GRAFT_CHANCE = 0.35
_GRAFT_SHARES = np.array([0.0, 0.15, 0.25, 0.3, 0.3])


def pretrain(schedule: Schedule, checkpoint: Path, progress: Progress) -> Network:
    """Train on simulated frames alone, from an ImageNet encoder, which this downloads."""
    torch.manual_seed(schedule.seed)
    supply = Simulations()

    def batch(rng: np.random.Generator) -> list[dict[str, NDArray]]:
        count = _REAL_CROPS + _SIMULATED_CROPS
        return [crop(supply.take(rng), _CROP_PX, rng, real=False) for _ in range(count)]

    return optimise(Network(pretrained=True), taught, batch, schedule, checkpoint, progress)


def adapt(
    pretrained: bytes,
    frames: Sequence[BoxedFrame],
    schedule: Schedule,
    checkpoint: Path,
    progress: Progress,
) -> Network:
    """Go on from the pretrained weights. Nothing real but `frames` reaches the network."""
    teacher = TorchRuntime(pretrained, schedule.device)
    examples = [from_boxes(frame, teacher) for frame in frames]
    supply = Simulations([bare_background(frame.view) for frame in frames])
    donors = [(e, box) for e, frame in zip(examples, frames, strict=True) for box in frame.boxes]
    types = np.concatenate([frame.types for frame in frames])
    chances = _GRAFT_SHARES[types] / np.bincount(types)[types]

    def real(rng: np.random.Generator) -> Example:
        example = examples[rng.integers(len(examples))]
        if rng.random() < _GRAFT_CHANCE:
            donor, box = donors[rng.choice(len(donors), p=chances / chances.sum())]
            return graft(example, donor, box, rng)
        return example

    def batch(rng: np.random.Generator) -> list[dict[str, NDArray]]:
        return [crop(real(rng), _CROP_PX, rng, real=True) for _ in range(_REAL_CROPS)] + [
            crop(supply.take(rng), _CROP_PX, rng, real=False) for _ in range(_SIMULATED_CROPS)
        ]

    return optimise(load_network(pretrained), taught, batch, schedule, checkpoint, progress)

"""The fine-tuning settings and loop, for the oesophagus and for another organ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from idps.network import Network, load_network
from idps.training.example_pools import LabelledSupply, Simulations
from idps.training.examples import Example, crop
from idps.training.loop import Schedule, StepReport, optimise, stacked
from idps.training.loss import loss_with_distillation


@dataclass(frozen=True, kw_only=True)
class Regime:
    """The settings for one kind of fine-tuning.

    Attributes:
        steps, rate: The default length, and the highest learning rate.
        crop_px: The side of a crop.
        own_crops: How many crops of each batch are of the user's frames.
        rehearsed_crops: How many are simulated, with the starting network's outputs as targets.
        distillation: The weights of the distillation loss where the user's frames have no labels:
            for the vessel map, and for the other maps.
    """

    steps: int
    rate: float
    crop_px: int
    own_crops: int
    rehearsed_crops: int
    distillation: tuple[float, float]

    @property
    def same_organ(self) -> bool:
        """On another organ, rehearsal would train the network to switch tasks by colour."""
        return self.rehearsed_crops > 0

    def schedule(self, steps: int | None, seed: int, device: str) -> Schedule:
        return Schedule(
            steps=steps or self.steps,
            rate=self.rate,
            seed=seed,
            device=device,
            keep_statistics=self.same_organ,
        )


SAME_ORGAN = Regime(
    steps=300, rate=3e-4, crop_px=192, own_crops=5, rehearsed_crops=3, distillation=(0.05, 1)
)
OTHER_ORGAN = Regime(
    steps=2000, rate=8e-3, crop_px=160, own_crops=8, rehearsed_crops=0, distillation=(0, 0.1)
)
_REHEARSAL_KEPT = (1, 3)


def tune(
    weights: bytes,
    makers: Sequence[Callable[[], Example]],
    regime: Regime,
    view_size: int,
    schedule: Schedule,
    checkpoint: Path,
    progress: StepReport,
) -> Network:
    """Train from these weights. Their network's outputs replace missing labels."""
    own, simulations, size = LabelledSupply(makers), Simulations(view_size), regime.crop_px

    def batch(rng: np.random.Generator) -> list[dict[str, NDArray]]:
        distillation = {"distillation": np.array(regime.distillation, np.float32)}
        return [
            crop(own.take(rng), size, rng, real=True, spoil=regime.same_organ) | distillation
            for _ in range(regime.own_crops)
        ] + [
            _unlabelled(crop(simulations.take(rng), size, rng, real=True))
            for _ in range(regime.rehearsed_crops)
        ]

    teacher = load_network(weights).to(schedule.device, memory_format=torch.channels_last)
    network, objective = load_network(weights), partial(loss_with_distillation, teacher)
    if not regime.same_organ:
        # Normalisation keeps hue, which in another organ would dominate the first layer.
        stem = network.encoder.model.conv_stem.weight.data
        stem -= 0.9 * stem.mean((2, 3), keepdim=True)
    return optimise(network, objective, stacked(batch), schedule, checkpoint, progress)


def _unlabelled(arrays: dict[str, NDArray]) -> dict[str, NDArray]:
    """Drop the simulator's labels, which would undo the training on real frames."""
    blank = {name: np.zeros_like(plane) for name, plane in arrays.items()}
    return blank | {"image": arrays["image"], "distillation": np.array(_REHEARSAL_KEPT, np.float32)}

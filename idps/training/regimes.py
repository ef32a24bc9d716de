"""How a network is fine-tuned: gently on familiar mucosa, and hard on another organ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from idps.network import Network, load_network
from idps.training.examples import Example, crop
from idps.training.loop import Progress, Schedule, optimise, stacked
from idps.training.loss import taught_and_kept
from idps.training.supply import LabelledSupply, Simulations


@dataclass(frozen=True, kw_only=True)
class Regime:
    """The settings for one kind of fine-tuning.

    Attributes:
        steps, rate: The default length, and the highest learning rate.
        crop_px: The side of a crop.
        own_crops: How many crops of each batch are of the user's frames.
        rehearsed_crops: How many are simulated, and held to what the starting network says.
        kept: How firmly the unlabelled vessel map of the user's frames, and then their other
            maps, are held to the starting network's.
    """

    steps: int
    rate: float
    crop_px: int
    own_crops: int
    rehearsed_crops: int
    kept: tuple[float, float]

    @property
    def familiar(self) -> bool:
        """On another organ, rehearsal would teach the network to switch tasks by colour."""
        return self.rehearsed_crops > 0

    def schedule(self, steps: int | None, seed: int, device: str) -> Schedule:
        return Schedule(
            steps=steps or self.steps,
            rate=self.rate,
            seed=seed,
            device=device,
            keep_statistics=self.familiar,
        )


FAMILIAR = Regime(steps=300, rate=3e-4, crop_px=192, own_crops=5, rehearsed_crops=3, kept=(0.05, 1))
FOREIGN = Regime(steps=2000, rate=8e-3, crop_px=160, own_crops=8, rehearsed_crops=0, kept=(0, 0.1))
_REHEARSAL_KEPT = (1, 3)


def tune(
    weights: bytes,
    lessons: Sequence[Callable[[], Example]],
    regime: Regime,
    view_size: int,
    schedule: Schedule,
    checkpoint: Path,
    progress: Progress,
) -> Network:
    """Go on from these weights, which also stand in for the labels that are missing."""
    own, simulations, size = LabelledSupply(lessons), Simulations(view_size), regime.crop_px

    def batch(rng: np.random.Generator) -> list[dict[str, NDArray]]:
        kept = {"kept": np.array(regime.kept, np.float32)}
        return [
            crop(own.take(rng), size, rng, real=True, spoil=regime.familiar) | kept
            for _ in range(regime.own_crops)
        ] + [
            _unlabelled(crop(simulations.take(rng), size, rng, real=True))
            for _ in range(regime.rehearsed_crops)
        ]

    teacher = load_network(weights).to(schedule.device, memory_format=torch.channels_last)
    network, objective = load_network(weights), partial(taught_and_kept, teacher)
    if not regime.familiar:
        # Levelling keeps hue, and another organ's would drown its vessels in the first layer.
        stem = network.encoder.model.conv_stem.weight.data
        stem -= 0.9 * stem.mean((2, 3), keepdim=True)
    return optimise(network, objective, stacked(batch), schedule, checkpoint, progress)


def _unlabelled(arrays: dict[str, NDArray]) -> dict[str, NDArray]:
    """The simulator's truth would pull the network back from what real frames have taught it."""
    blank = {name: np.zeros_like(plane) for name, plane in arrays.items()}
    return blank | {"picture": arrays["picture"], "kept": np.array(_REHEARSAL_KEPT, np.float32)}

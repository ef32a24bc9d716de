"""The optimisation loop, with checkpoints that a later call resumes from."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from idps.base import write_atomically

Batches = Callable[[np.random.Generator], list[dict[str, NDArray]]]
Progress = Callable[[int, dict[str, float]], None]
Model = TypeVar("Model", bound=nn.Module)
Objective = Callable[[Model, dict[str, Tensor]], dict[str, Tensor]]
"""Runs the network on a batch, and gives the terms of the loss by name."""

_CHECKPOINT_EVERY = 50


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How long and how hard to train.

    With `keep_statistics`, batch normalisation goes on using what it has learnt, so that the
    network starts out as it was and a few frames cannot shift it for all others.
    """

    steps: int
    rate: float
    seed: int = 0
    device: str = "cpu"
    keep_statistics: bool = False


def optimise(
    network: Model,
    objective: Objective[Model],
    batches: Batches,
    schedule: Schedule,
    checkpoint: Path,
    progress: Progress,
) -> Model:
    """Train with AdamW on a cosine schedule, and return a running average of the weights."""
    device = torch.device(schedule.device)
    network.to(device, memory_format=torch.channels_last).train(not schedule.keep_statistics)
    start = 0
    # A power cut can leave a checkpoint empty, and then there is nothing to resume from.
    with suppress(FileNotFoundError, SafetensorError):
        state = load(checkpoint.read_bytes())
        start = int(state.pop("step"))
        network.load_state_dict(state)
    rng = np.random.default_rng([schedule.seed, start])
    decay = 1 - 1 / max(min(schedule.steps / 8, 200), 1)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    for step, crops in enumerate(_ahead(batches, rng, schedule.steps - start), start):
        warm = min((step - start + 1) / 40, 1)
        cosine = 0.02 + 0.49 * (1 + math.cos(math.pi * step / schedule.steps))
        optimiser.param_groups[0]["lr"] = schedule.rate * warm * cosine
        batch = {key: torch.from_numpy(np.stack([c[key] for c in crops])) for key in crops[0]}
        terms = objective(network, {key: value.to(device) for key, value in batch.items()})
        optimiser.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0, foreach=True)
        optimiser.step()
        average.update_parameters(network)
        progress(step + 1, {name: term.item() for name, term in terms.items()})
        if (step + 1) % _CHECKPOINT_EVERY == 0:
            state = {**portable_weights(average.module), "step": torch.tensor(step + 1)}
            write_atomically(checkpoint, save(state))
    return average.module.cpu().eval()


def forward(network: nn.Module, pictures: Tensor) -> tuple[Tensor, ...]:
    """The network's outputs, in half precision where that is faster."""
    halved = pictures.is_cuda or torch.cpu._is_avx512_bf16_supported()
    with torch.autocast(pictures.device.type, torch.bfloat16, enabled=halved):
        return tuple(output.float() for output in network(pictures))


def _ahead(
    batches: Batches, rng: np.random.Generator, count: int
) -> Iterator[list[dict[str, NDArray]]]:
    """Make each batch while the one before it is being learnt."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(batches, rng)
        for _ in range(count):
            ready, coming = coming.result(), maker.submit(batches, rng)
            yield ready


def portable_weights(network: nn.Module) -> dict[str, torch.Tensor]:
    return {name: value.cpu().contiguous() for name, value in network.state_dict().items()}

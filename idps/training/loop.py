"""The optimisation loop, with checkpoints that a later call resumes from."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load, save
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from idps.files import write_atomically
from idps.network.architecture import Network
from idps.training.loss import losses

Batches = Callable[[np.random.Generator], list[dict[str, NDArray]]]
Progress = Callable[[int, dict[str, float]], None]

_CHECKPOINT_EVERY = 200


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How long and how hard to train."""

    steps: int
    rate: float
    seed: int = 0
    device: str = "cpu"


def optimise(
    network: Network, batches: Batches, schedule: Schedule, checkpoint: Path, progress: Progress
) -> Network:
    """Train with AdamW on a cosine schedule, and return a running average of the weights."""
    device = torch.device(schedule.device)
    network.to(device, memory_format=torch.channels_last).train()
    start = 0
    if checkpoint.exists():
        state = load(checkpoint.read_bytes())
        start = int(state.pop("step"))
        network.load_state_dict(state)
    rng = np.random.default_rng([schedule.seed, start])
    decay = 1 - 1 / max(min(schedule.steps / 8, 200), 1)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    halved = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()

    def measure(batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        with torch.autocast(device.type, torch.bfloat16, enabled=halved):
            outputs = network(batch["picture"])
        return losses(outputs[0], outputs[1], batch)

    for step, crops in enumerate(_ahead(batches, rng, schedule.steps - start), start):
        warm = min((step - start + 1) / 40, 1)
        cosine = 0.02 + 0.49 * (1 + math.cos(math.pi * step / schedule.steps))
        optimiser.param_groups[0]["lr"] = schedule.rate * warm * cosine
        terms = measure(
            {
                key: torch.from_numpy(np.stack([c[key] for c in crops])).to(device)
                for key in crops[0]
            }
        )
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


def _ahead(
    batches: Batches, rng: np.random.Generator, count: int
) -> Iterator[list[dict[str, NDArray]]]:
    """Make each batch while the one before it is being learnt."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(batches, rng)
        for _ in range(count):
            ready, coming = coming.result(), maker.submit(batches, rng)
            yield ready


def portable_weights(network: Network) -> dict[str, torch.Tensor]:
    return {name: value.cpu().contiguous() for name, value in network.state_dict().items()}

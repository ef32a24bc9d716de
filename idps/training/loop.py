"""The optimisation loop, with checkpoints that a later call resumes from."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from idps.base import write_atomically

Batch = dict[str, Tensor]
Batches = Callable[["Schedule", int], Iterator[Batch]]
"""Gives batches on the schedule's device, from a step to the last."""

StepReport = Callable[[int, dict[str, float]], None]
type Objective[Model: nn.Module] = Callable[[Model, Batch], dict[str, Tensor]]
"""Runs the network on a batch, and gives the terms of the loss by name."""

_CHECKPOINT_EVERY = 50
_GRAPH_REPORTS_EVERY = 50  # Reading the loss makes the processor wait for the GPU.
_STEPS_BEFORE_CAPTURE = 3


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How long and how hard to train.

    With `keep_statistics`, batch normalisation keeps its running statistics, so that the
    network starts out as it was and a few frames cannot shift it for all others. With `keep_stem`,
    the encoder's first layers stay as they are, which saves a quarter of a step's time. With
    `graph`, a GPU replays each step as one CUDA graph, for which all batches must have one shape.
    """

    steps: int
    rate: float
    seed: int = 0
    device: str = "cpu"
    keep_statistics: bool = False
    keep_stem: bool = False
    graph: bool = False


def optimise[Model: nn.Module](
    network: Model,
    objective: Objective[Model],
    batches: Batches,
    schedule: Schedule,
    checkpoint: Path,
    progress: StepReport,
) -> Model:
    """Train with AdamW on a cosine schedule, and return a running average of the weights."""
    network.to(schedule.device, memory_format=torch.channels_last)
    average = deepcopy(network.train(not schedule.keep_statistics)).requires_grad_(False)
    graphed = schedule.graph and schedule.device == "cuda"
    rate = torch.tensor(0.0, device=schedule.device)
    optimiser = torch.optim.AdamW(
        network.parameters(), rate, weight_decay=0.02, fused=True, capturable=graphed
    )
    modules = nn.ModuleDict({"network": network, "average": average})
    start = _resume(checkpoint, modules, optimiser)
    optimiser.param_groups[0]["lr"] = rate
    averaged, current = (
        [value for value in module.state_dict().values() if value.is_floating_point()]
        for module in (average, network)
    )

    def learn(batch: Batch) -> dict[str, Tensor]:
        optimiser.zero_grad()
        terms = objective(network, batch)
        torch.stack(list(terms.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0, foreach=True)
        optimiser.step()
        torch._foreach_lerp_(averaged, current, min(8 / schedule.steps, 1))
        return {name: term.detach() for name, term in terms.items()}

    run, every = (_Graphed(learn), _GRAPH_REPORTS_EVERY) if graphed else (learn, 1)
    with torch.backends.cudnn.flags(enabled=True, benchmark=graphed):
        for step, batch in enumerate(batches(schedule, start), start + 1):
            cosine = 0.02 + 0.49 * (1 + math.cos(math.pi * (step - 1) / schedule.steps))
            rate.fill_(schedule.rate * min(step / 40, 1) * cosine)
            terms = run(batch)
            if step % every == 0 or step == schedule.steps:
                progress(step, {name: term.item() for name, term in terms.items()})
            if step % (every * _CHECKPOINT_EVERY) == 0:
                _save(checkpoint, modules, optimiser, step)
    return average.cpu().eval()


class _Graphed:
    """A training step that is captured as a CUDA graph once it has warmed up."""

    def __init__(self, learn: Callable[[Batch], dict[str, Tensor]]) -> None:
        self._learn, self._calls = learn, 0
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        self._calls += 1
        if self._calls <= _STEPS_BEFORE_CAPTURE:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                terms = self._learn(batch)
            torch.cuda.synchronize()
            return terms
        if self._calls == _STEPS_BEFORE_CAPTURE + 1:
            self._batch = {name: value.clone() for name, value in batch.items()}
            # "thread_local" lets the data loader go on pinning memory.
            with torch.cuda.graph(
                self._graph, stream=self._stream, capture_error_mode="thread_local"
            ):
                self._terms = self._learn(self._batch)
        for name, value in batch.items():
            self._batch[name].copy_(value)
        self._graph.replay()
        return self._terms


def _save(path: Path, modules: nn.Module, optimiser: torch.optim.Optimizer, step: int) -> None:
    moments = {
        f"optimiser.{index}.{name}": value.cpu().contiguous()
        for index, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
    }
    write_atomically(path, save(portable_weights(modules) | moments | {"step": torch.tensor(step)}))


def _resume(path: Path, modules: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """Restore what `_save` wrote, and return its step."""
    # A power cut can leave a checkpoint empty, and then there is nothing to resume from.
    with suppress(FileNotFoundError, SafetensorError):
        stored = load(path.read_bytes())
        modules.load_state_dict({name: stored[name] for name in modules.state_dict()})
        # The fused optimiser needs each moment laid out in memory as its parameter is.
        state = {
            index: {"step": stored[f"optimiser.{index}.step"]}
            | {
                name: torch.empty_like(parameter).copy_(stored[f"optimiser.{index}.{name}"])
                for name in ("exp_avg", "exp_avg_sq")
            }
            for index, parameter in enumerate(optimiser.param_groups[0]["params"])
            if f"optimiser.{index}.step" in stored
        }
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return int(stored["step"])
    return 0


def forward(network: nn.Module, images: Tensor) -> tuple[Tensor, ...]:
    """The network's outputs, in bfloat16 where the hardware has it."""
    halved = (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if images.is_cuda
        else torch.cpu._is_avx512_bf16_supported()
    )
    with torch.autocast(images.device.type, torch.bfloat16, enabled=halved, cache_enabled=False):
        return tuple(output.float() for output in network(images))


def stacked(make: Callable[[np.random.Generator], list[dict[str, NDArray]]]) -> Batches:
    """Batches of the crops that `make` gives. Each is made during the previous training step."""

    def batches(schedule: Schedule, start: int) -> Iterator[Batch]:
        rng = np.random.default_rng([schedule.seed, start])
        with ThreadPoolExecutor(1) as maker:
            coming = maker.submit(make, rng)
            for _ in range(start, schedule.steps):
                crops, coming = coming.result(), maker.submit(make, rng)
                yield {
                    key: torch.from_numpy(np.stack([c[key] for c in crops])).to(schedule.device)
                    for key in crops[0]
                }

    return batches


def portable_weights(network: nn.Module) -> dict[str, torch.Tensor]:
    return {name: value.cpu().contiguous() for name, value in network.state_dict().items()}

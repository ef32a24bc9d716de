"""One round of training the locator and the findings together. Needs the torch extra."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load
from torch import Tensor
from torch.nn import functional

from idps.core.gastric_findings import FINDINGS, PLANE_COUNT, PLANES
from idps.network import Network, load_network
from idps.training.gastric.targets import UNLABELLED, GastricExample
from idps.training.loop import Schedule, StepReport, forward, optimise, stacked
from idps.training.onnx_export import weights_of

_PRETRAINED = Path(__file__).parents[1] / "pretrained.safetensors"
_CROPS_PER_POOL = 4


def initial_weights(seed: int) -> bytes:
    """New heads on the network that was trained only on ImageNet and simulated vessels."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = Network(regions=PLANE_COUNT)
    body = {name: w for name, w in load(_PRETRAINED.read_bytes()).items() if "_head." not in name}
    network.load_state_dict(body, strict=False)
    return weights_of(network)


def train_round(
    weights: bytes,
    pools: tuple[Sequence[GastricExample], Sequence[GastricExample]],
    schedule: Schedule,
    checkpoint: Path,
    progress: StepReport,
) -> Network:
    """Each batch is half from each pool, so that pseudo-labels cannot outweigh a few true ones."""

    def batch(rng: np.random.Generator) -> list[dict[str, NDArray]]:
        return [
            pool[place].crop(rng)
            for pool in pools
            for place in rng.integers(len(pool), size=_CROPS_PER_POOL)
        ]

    return optimise(
        load_network(weights), _objective, stacked(batch), schedule, checkpoint, progress
    )


def _objective(network: Network, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    fine, planes = forward(network, batch["image"])
    fine, lesion, loss_weight = fine[:, 0], batch["lesion"], batch["loss_weight"]
    errors = functional.binary_cross_entropy_with_logits(fine, lesion, loss_weight, reduction="sum")
    found = fine.sigmoid() * loss_weight
    dice = (2 * (found * lesion).sum() + 1) / (found.sum() + lesion.sum() + 1)
    terms = {"locator": 4 * errors / (loss_weight.sum() + 1) + 1 - dice}
    pooled = torch.einsum("bchw,bkhw->bkc", planes, batch["weights"])
    for place, finding in enumerate(FINDINGS):
        logits = functional.pad(pooled[:, int(finding.of_field), PLANES[finding.name]], (1, 0))
        losses = functional.cross_entropy(
            logits,
            batch["classes"][:, place],
            ignore_index=UNLABELLED,
            label_smoothing=0.03,
            reduction="none",
        )
        terms[finding.name] = 0.5 * losses.mean()
    return terms

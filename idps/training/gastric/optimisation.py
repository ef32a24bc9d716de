"""One round of training the locator and the findings together. Needs the torch extra."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load
from torch import Tensor
from torch.nn import functional

from idps.core import CLASSIFIER_WEIGHTS, Bundle
from idps.core.gastric_findings import FINDINGS, PLANE_COUNT, PLANES
from idps.network import LOCATOR_UNIT, REGION_STRIDE, GastricNetwork, Network, load_network
from idps.training.gastric.targets import UNLABELLED, GastricExample
from idps.training.loop import Schedule, StepReport, forward, optimise, stacked
from idps.training.onnx_export import weights_of

_PRETRAINED = Path(__file__).parents[1] / "pretrained.safetensors"
_CROPS_PER_POOL = 4


def initial_weights(seed: int, start: bytes | None = None) -> bytes:
    """Return the weights of `start`, with new ones for what it lacks.

    The findings' body was trained only on ImageNet and simulated vessels. The locator's encoder
    is that of the frame classifier, which keeps its ImageNet weights.
    """
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = GastricNetwork(regions=PLANE_COUNT)
    known = {name: w for name, w in load(_PRETRAINED.read_bytes()).items() if "_head." not in name}
    known |= {f"locator.{n}": w for n, w in load(Bundle.load().files[CLASSIFIER_WEIGHTS]).items()}
    network.load_state_dict(known | (load(start) if start else {}), strict=False)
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


def locator_loss(planes: Tensor, box: Tensor, known: Tensor) -> Tensor:
    """The loss of the locator's planes, for true boxes and the pixels whose truth is `known`.

    Cells in the box's ellipse are positive. They compete for the highest score, which should be
    the centre's, and each gives the whole box.
    """
    middle = REGION_STRIDE // 2
    known = known[:, middle::REGION_STRIDE, middle::REGION_STRIDE].flatten(1)
    steps = torch.arange(planes.shape[-1], device=planes.device) * REGION_STRIDE + middle
    cells = torch.cartesian_prod(steps, steps).flip(1)
    score, reach = planes[:, 0].flatten(1), planes[:, 1:].flatten(2).mT.clamp(-4, 4).exp()
    sides = torch.cat([cells - box[:, None, :2], box[:, None, 2:] - cells], 2) / LOCATOR_UNIT
    size = (sides[..., :2] + sides[..., 2:]).clamp(min=1e-3)
    distance = ((sides[..., :2] - sides[..., 2:]) / size).square().sum(2)  # 1 on the ellipse
    positive = known * (distance < 1) * (box[:, 2:3] > box[:, :1])
    target = functional.normalize(positive * (-3 * distance).exp(), 1)

    def area(distances: Tensor) -> Tensor:
        return (distances[..., :2] + distances[..., 2:]).prod(2)

    sides = sides.clamp(min=1e-3)
    shared = area(torch.minimum(reach, sides))
    overlap = shared / (area(reach) + area(sides) - shared)
    ranking = (score - 100 * (1 - known)).log_softmax(1)
    errors = functional.binary_cross_entropy_with_logits(score, positive, known, reduction="sum")
    boxes = 2 * target * (1 - overlap) + functional.kl_div(ranking, target, reduction="none")
    return boxes.sum() / len(box) + errors / (positive.sum() + len(box))


def _objective(network: Network, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    fine, planes = forward(network, batch["image"])
    fine, lesion, loss_weight = fine[:, 0], batch["lesion"], batch["loss_weight"]
    errors = functional.binary_cross_entropy_with_logits(fine, lesion, loss_weight, reduction="sum")
    found = fine.sigmoid() * loss_weight
    dice = (2 * (found * lesion).sum() + 1) / (found.sum() + lesion.sum() + 1)
    terms = {
        "locator": locator_loss(planes[:, PLANE_COUNT:], batch["box"], loss_weight),
        # Scoring does not read this map. It shows the findings' body where lesions are.
        "lesion": 4 * errors / (loss_weight.sum() + 1) + 1 - dice,
    }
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

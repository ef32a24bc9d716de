"""What training minimises."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from idps.network import REGION_STRIDE
from idps.training.examples import TYPE_LABELS
from idps.training.loop import forward

_ALLOWED = tuple(tuple(float(code in label) for code in range(4)) for label in TYPE_LABELS)
_REGION_WEIGHT = (2.5, 0.5, 0.6, 0.7)
_PRESENT_WEIGHT = (2.0, 1.0, 1.0, 1.0)
_THICK_DICE_WEIGHT, _THICK_DICE_CELLS = 0.7, 40
_LEAST_COVER, _NEAR_CELLS = 0.15, 8
_KEPT_TYPES, _KEPT_REGIONS = 1.5, 3.0


def supervised_loss(network: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """The objective of training from labels alone."""
    vessel, regions = forward(network, batch["image"])
    return losses(vessel, regions, batch) | {"B3": _thick_dice(vessel, regions, batch)}


def _thick_dice(vessel: Tensor, regions: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """Soft Dice of B3 vessels over the whole batch.

    They cover too few pixels to count in the other terms. Here a missed one and a false one each
    cost the same however rare they are.
    """
    weight = functional.avg_pool2d(batch["vessel_weight"][:, None].clamp(max=1), REGION_STRIDE)
    found = functional.avg_pool2d(vessel.sigmoid(), REGION_STRIDE)
    found, target = found * regions[:, :4].softmax(1)[:, 3:], batch["thick"]
    size = ((found.square() + target.square()) * weight).sum() + _THICK_DICE_CELLS
    return _THICK_DICE_WEIGHT * ((found - target).square() * weight).sum() / size


@torch.no_grad()
def false_findings(network: nn.Module, batch: dict[str, Tensor]) -> Tensor:
    """For each cell, the B2 and B3 that the network finds where nothing as deep is near.

    Such a finding makes a frame deeper than it is. Other errors do not count: they lie mostly
    among true B2 vessels, and more crops of those make the network call too much B2.
    """
    was_training = network.training
    vessel, regions = forward(network.eval(), batch["image"])
    network.train(was_training)
    found, target, weight = (
        functional.avg_pool2d(plane, REGION_STRIDE)
        for plane in (vessel.sigmoid(), batch["vessel"][:, None], batch["vessel_weight"][:, None])
    )
    labels = functional.normalize(batch["labels"], p=1)
    allowed = torch.einsum("lt,blhw->bthw", _on(vessel.device, _ALLOWED), labels)
    b2, b3 = (target * allowed > _LEAST_COVER)[:, 2:].unbind(1)
    true = torch.stack([b2 | b3, b3], 1).float()
    near = functional.max_pool2d(true, 2 * _NEAR_CELLS + 1, stride=1, padding=_NEAR_CELLS)
    false = found * regions[:, :4].softmax(1)[:, 2:] * (1 - near)
    return (false.square() * weight.clamp(max=1)).sum(1)


def loss_with_distillation(
    teacher: nn.Module, network: nn.Module, batch: dict[str, Tensor]
) -> dict[str, Tensor]:
    """The objective of fine-tuning: the labels where there are any, and elsewhere the teacher.

    `batch["distillation"]` says how firmly each crop's unlabelled vessel map, then its other maps,
    are held to the teacher's. Those terms have no gradient while the network agrees with it.
    """
    vessel, regions = forward(network, batch["image"])
    with torch.no_grad():
        old_vessel, old_regions = forward(teacher, batch["image"])
    firm_vessel, firm = batch["distillation"].T[..., None, None]
    entropy = functional.binary_cross_entropy_with_logits

    was_vessel = old_vessel.sigmoid()
    unlabelled = (1 - batch["vessel_weight"]).clamp(0) * firm_vessel
    # Types matter only where a vessel is, or is to be.
    near = functional.max_pool2d(torch.maximum(was_vessel, batch["vessel"][:, None]), REGION_STRIDE)
    untyped = near[:, 0] * (batch["labels"].sum(1) == 0) * firm
    types = functional.cross_entropy(
        regions[:, :4], old_regions[:, :4].softmax(1), reduction="none"
    )
    unknown = (1 - batch["region_weight"]) * firm[:, None]
    return losses(vessel, regions, batch) | {
        "kept vessel": 5 * entropy(vessel, was_vessel, unlabelled[:, None]),
        "kept types": _KEPT_TYPES * (types * untyped).mean(),
        "kept regions": _KEPT_REGIONS
        * entropy(regions[:, 4:], old_regions[:, 4:].sigmoid(), unknown),
    }


def losses(vessel: Tensor, regions: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """The terms of the loss, to be summed.

    Vessels get cross-entropy and soft Dice. A type's loss is minus the log of the probability
    given to the types that its label allows, so partly known labels still contribute.
    """
    vessel = vessel[:, 0]
    target, loss_weight = batch["vessel"], batch["vessel_weight"]
    entropy = functional.binary_cross_entropy_with_logits(vessel, target, loss_weight)
    found = vessel.sigmoid()
    mismatch = ((found - target).square() * loss_weight).sum((1, 2))
    dice = mismatch / (((found.square() + target.square()) * loss_weight).sum((1, 2)) + 300)
    # On a crop with no vessel, Dice would train the network to drop whole nets by their context.
    dice = dice * (target.sum((1, 2)) / 200).clamp(0.05, 1)

    allowed = torch.einsum("lt,bthw->blhw", _on(vessel.device, _ALLOWED), regions[:, :4].softmax(1))
    types = -(batch["labels"] * (allowed + 1e-5).log()).sum(1).mean()

    coarse = functional.binary_cross_entropy_with_logits(
        regions[:, 4:],
        batch["regions"],
        batch["region_weight"],
        reduction="none",
        pos_weight=_on(vessel.device, _PRESENT_WEIGHT)[:, None, None],
    )
    return {
        "vessel": 3 * entropy + dice.mean(),
        "types": 8 * types,
        "regions": 1.5 * coarse.mean((0, 2, 3)) @ _on(vessel.device, _REGION_WEIGHT),
    }


@cache
def _on(device: torch.device, values: tuple) -> Tensor:
    """A constant that is copied once, since a CUDA graph cannot hold the copy."""
    return torch.tensor(values, device=device)

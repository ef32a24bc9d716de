"""What training minimises."""

import torch
from torch import Tensor
from torch.nn import functional

from idps.training.examples import TYPE_LABELS

_ALLOWED = torch.tensor([[float(code in label) for code in range(4)] for label in TYPE_LABELS])
_REGION_WEIGHT = torch.tensor([2.5, 0.5, 0.3, 0.7])
_PRESENT_WEIGHT = torch.tensor([2.0, 1, 1, 1])[:, None, None]


def losses(vessel: Tensor, regions: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """The terms of the loss, to be summed.

    Vessels get cross-entropy and soft Dice. A type's loss is minus the log of the probability
    given to the types that its label allows, so partly known labels teach what they can.
    """
    vessel, regions = vessel.float()[:, 0], regions.float()
    target, trust = batch["vessel"], batch["vessel_trust"]
    entropy = functional.binary_cross_entropy_with_logits(vessel, target, trust)
    found = vessel.sigmoid()
    mismatch = ((found - target).square() * trust).sum((1, 2))
    dice = mismatch / (((found.square() + target.square()) * trust).sum((1, 2)) + 300)

    allowed = torch.einsum("lt,bthw->blhw", _ALLOWED.to(vessel.device), regions[:, :4].softmax(1))
    types = -(batch["labels"] * (allowed + 1e-5).log()).sum(1).mean()

    coarse = functional.binary_cross_entropy_with_logits(
        regions[:, 4:],
        batch["regions"],
        batch["region_trust"],
        reduction="none",
        pos_weight=_PRESENT_WEIGHT.to(vessel.device),
    )
    return {
        "vessel": 3 * entropy + dice.mean(),
        "types": 8 * types,
        "regions": 1.5 * coarse.mean((0, 2, 3)) @ _REGION_WEIGHT.to(vessel.device),
    }

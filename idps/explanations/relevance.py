"""Layer-wise relevance propagation through the comparison network.

Captum's default, the epsilon rule in every layer, only gives the gradient times the input. Here
the head uses that rule, and so keeps the sign of the evidence. The layers below share relevance by
their positive contributions alone, and the first by its squared weights, since pixels have no
natural zero. The total is then the log-odds less the head's bias.
"""

from copy import deepcopy

import torch
from captum.attr import LRP
from captum.attr._utils.lrp_rules import Alpha1_Beta0_Rule, EpsilonRule
from torch import Tensor, nn

from idps.baseline import ResNet, Sum


class _PositiveTerms(EpsilonRule):
    """For a shortcut's sum. Terms that nearly cancel would multiply relevance in every block."""

    def _manipulate_weights(
        self, module: nn.Module, inputs: tuple[Tensor, ...], outputs: Tensor
    ) -> None:
        module.activations[outputs.device] = tuple(term.data.clamp(min=0) for term in inputs)


class _SquaredWeights(EpsilonRule):
    def _manipulate_weights(
        self, module: nn.Module, inputs: tuple[Tensor, ...], outputs: Tensor
    ) -> None:
        module.activations[outputs.device] = (torch.ones_like(inputs[0]),)
        module.weight.data, module.bias.data = module.weight.data**2, torch.zeros_like(module.bias)


def relevance(network: ResNet, image: Tensor) -> Tensor:
    """The relevance of each of the image's values. `image` must require its gradient."""
    network = deepcopy(network)  # Captum changes the weights while it works.
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.rule = Alpha1_Beta0_Rule(set_bias_to_zero=True)
        elif isinstance(layer, Sum):
            layer.rule = _PositiveTerms()
    network.trunk[0].rule, network.top.head.rule = _SquaredWeights(), EpsilonRule()
    return LRP(network).attribute(image)

"""A miniature of the comparison network, so that tests need no download."""

import torch
from safetensors.torch import save_file
from timm.models.resnet import Bottleneck, ResNet

from idps.baseline import resnet


def tiny_original(blocks=(1, 1, 1, 2)):
    """timm's own ResNet, with random weights and normalisation."""
    torch.manual_seed(0)
    original = ResNet(Bottleneck, blocks, channels=(4, 8, 16, 32), zero_init_last=False)
    original.conv1, original.bn1 = torch.nn.Conv2d(3, 4, 7, 2, 3, bias=False), _norm(4)
    first = original.layer1[0]
    first.conv1, first.downsample[0] = (torch.nn.Conv2d(4, n, 1, bias=False) for n in (4, 16))
    for module in original.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.load_state_dict(_norm(module.num_features).state_dict())
    return original.eval()


def tiny_weights(monkeypatch, folder):
    """Shrink the network for this test, and return a file of weights that fit it."""
    monkeypatch.setattr(resnet, "BLOCKS", (1, 1, 1, 2))
    monkeypatch.setattr(resnet, "WIDTH", 4)
    save_file(tiny_original().state_dict(), folder / "imagenet.safetensors")
    return folder / "imagenet.safetensors"


def _norm(channels):
    norm = torch.nn.BatchNorm2d(channels)
    norm.weight.data.uniform_(0.8, 1.6)
    norm.running_var.uniform_(0.5, 1.5)
    norm.bias.data.normal_(0.05, 0.05)
    norm.running_mean.normal_(0, 0.05)
    return norm

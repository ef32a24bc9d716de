"""ResNet-50 with one output, laid out so that every attribution method can follow it.

The usual implementations add the shortcut in place and share or overwrite their ReLUs, which
hides both from Captum's hooks. Here each step is a module that runs once. Batch normalisation is
never trained, so it is folded into the convolutions, as LRP needs.
"""

from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from idps.errors import ModelError
from idps.inputs import View
from idps.network import normalize_illumination

SIDE = 224
BLOCKS = (3, 4, 6, 3)
WIDTH = 64

_IMAGENET_MEAN, _IMAGENET_SPREAD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)
_NORM_EPSILON = 1e-5


class Sum(nn.Module):
    def forward(self, branch: Tensor, shortcut: Tensor) -> Tensor:
        return branch + shortcut


class Bottleneck(nn.Module):
    def __init__(self, before: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(before, width, 1)
        self.conv2 = nn.Conv2d(width, width, 3, stride, padding=1)
        self.conv3 = nn.Conv2d(width, 4 * width, 1)
        self.downsample = nn.Conv2d(before, 4 * width, 1, stride) if before != 4 * width else None
        self.sum = Sum()
        self.relu1, self.relu2, self.relu3 = nn.ReLU(), nn.ReLU(), nn.ReLU()

    def forward(self, features: Tensor) -> Tensor:
        branch = self.conv3(self.relu2(self.conv2(self.relu1(self.conv1(features)))))
        shortcut = self.downsample(features) if self.downsample else features
        return self.relu3(self.sum(branch, shortcut))


class Top(nn.Module):
    """What is trained: the last block, and a linear layer on the mean of its output."""

    def __init__(self, block: Bottleneck) -> None:
        super().__init__()
        self.block = block
        self.pool = nn.AdaptiveAvgPool2d(1)
        self.head = nn.Conv2d(block.conv3.out_channels, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        features = self.block(features)
        # In bfloat16 the log-odds would come in steps as large as an occlusion's effect.
        with torch.autocast(features.device.type, enabled=False):
            return self.head(self.pool(features.to(self.head.weight.dtype))).flatten(1)


class ResNet(nn.Module):
    """Maps images from `prepare` to log-odds of shape (batch, 1)."""

    def __init__(self) -> None:
        super().__init__()
        blocks, before = [], WIDTH
        for stage, count in enumerate(BLOCKS):
            for place in range(count):
                blocks.append(Bottleneck(before, WIDTH << stage, 2 if stage and not place else 1))
                before = 4 * WIDTH << stage
        stem = (nn.Conv2d(3, WIDTH, 7, 2, padding=3), nn.ReLU(), nn.MaxPool2d(3, 2, padding=1))
        self.trunk = nn.Sequential(*stem, *blocks[:-1])
        self.top = Top(blocks[-1])
        self.eval().to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        return self.top(self.trunk(images))


def prepare(view: View) -> Tensor:
    """The field of view as (1, 3, SIDE, SIDE), without any border, margin or size as a cue."""
    square = cv2.resize(
        normalize_illumination(view.image, view.inside), (SIDE,) * 2, interpolation=cv2.INTER_AREA
    )
    scaled = ((square - _IMAGENET_MEAN) / _IMAGENET_SPREAD).astype(np.float32)
    return torch.from_numpy(scaled)[None].permute(0, 3, 1, 2)


def fast_precision(device: str = "cpu") -> torch.autocast:
    """Compute in bfloat16 on a processor that has it, where that is 2.5 times as fast."""
    capabilities: dict = getattr(torch.cpu, "get_capabilities", dict)()  # Older releases lack it.
    native = device == "cpu" and capabilities.get("avx512_bf16", False)
    return torch.autocast("cpu", torch.bfloat16, enabled=native)


def from_imagenet(path: Path) -> ResNet:
    """Read timm's or torchvision's ResNet-50 from a safetensors file. The head is untrained.

    Raises:
        ModelError: It is something else.
    """
    network = ResNet()
    names = [
        f"layer{stage}.{place}" for stage, count in enumerate(BLOCKS, 1) for place in range(count)
    ]
    layers = [(network.trunk[0], "conv1", "bn1")]
    for name, block in zip(names, [*network.trunk[3:], network.top.block], strict=True):
        layers += [(getattr(block, f"conv{n}"), f"{name}.conv{n}", f"{name}.bn{n}") for n in "123"]
        if block.downsample:
            layers.append((block.downsample, f"{name}.downsample.0", f"{name}.downsample.1"))
    try:
        stored = load_file(path)
        for layer, convolution, norm in layers:
            weight = stored.pop(f"{convolution}.weight").float()
            gain, shift, mean, variance = (
                stored[f"{norm}.{part}"].float()
                for part in ("weight", "bias", "running_mean", "running_var")
            )
            gain = gain / (variance + _NORM_EPSILON).sqrt()
            layer.load_state_dict(
                {"weight": weight * gain.view(-1, 1, 1, 1), "bias": shift - mean * gain}
            )
        if any("conv" in name for name in stored):
            raise KeyError("it has more layers")
    except OSError as error:
        raise ModelError(f"Cannot read the weights {path}: it is not a readable file.") from error
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise ModelError(
            f"{path} does not hold a ResNet-50 from timm or torchvision as safetensors. "
            "A .pth or .bin file is a pickle, which idps never loads."
        ) from error
    return network

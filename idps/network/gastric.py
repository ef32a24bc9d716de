"""The gastric network: the findings' network, and a box locator. Needs the torch extra."""

from typing import Self

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from idps.network.architecture import ENCODER, Network
from idps.network.layout import LOCATOR_PLANES, MID_GREY

_WIDTH = 48


class BoxLocator(nn.Module):
    """A small head on an encoder that keeps its ImageNet weights.

    With a few hundred boxes, that finds more real lesions than training the encoder too.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = timm.create_model(ENCODER, features_only=True, out_indices=(2, 3, 4))
        self.encoder.blocks[-1] = nn.Identity()  # It only widens 128 channels for the classifier.
        self.encoder.requires_grad_(False).eval()
        channels = sum(self.encoder.feature_info.channels()[:-1]) + 128
        self.head = nn.Sequential(
            nn.BatchNorm2d(channels, affine=False),
            nn.Dropout2d(0.1),
            nn.Conv2d(channels, _WIDTH, 1),
            nn.ReLU(),
            nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(_WIDTH, LOCATOR_PLANES, 3, padding=1),
            nn.Upsample(scale_factor=2.0, mode="bilinear"),
        )
        self.head[-2].bias.data[0] = -4.0

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.encoder.eval()
        return self

    def features(self, images: Tensor) -> Tensor:
        """The encoder's last three stages, at stride 16."""
        at8, at16, at32 = self.encoder((images.permute(0, 3, 1, 2).float() - MID_GREY) / 40)
        at32 = functional.interpolate(at32, scale_factor=2.0, mode="bilinear")
        return torch.cat([functional.avg_pool2d(at8, 2), at16, at32], 1)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images))


class GastricNetwork(Network):
    """The coarse maps are the findings' log-odds, followed by the locator's planes."""

    def __init__(self, *, regions: int) -> None:
        super().__init__(regions=regions)
        self.locator = BoxLocator()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        fine, findings = super().forward(images)
        return fine, torch.cat([findings, self.locator(images)], 1)

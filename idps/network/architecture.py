"""The network that gives every map, and the frame classifier. Needs the torch extra."""

import segmentation_models_pytorch as smp
import timm
import torch
from segmentation_models_pytorch.base import SegmentationHead, SegmentationModel
from segmentation_models_pytorch.base.modules import Conv2dReLU
from torch import Tensor, nn
from torch.nn import functional

from idps.network.layout import FRAME_KINDS, MID_GREY, REGIONS

ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"


def _double(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


class Decoder(nn.Module):
    """A feature pyramid that gives context at stride 8 and detail at stride 2.

    Levels are added, not concatenated: on a CPU the copies cost as much as the convolutions.
    """

    def __init__(self, channels: list[int]) -> None:
        super().__init__()
        at2, at4, at8, at16, at32 = channels
        self.down32 = Conv2dReLU(at32, at16, 1)
        self.down16 = Conv2dReLU(at16, at8, 3, padding=1)
        self.mix8 = Conv2dReLU(at8, at8, 3, padding=1)
        self.down8 = Conv2dReLU(at8, at4, 1)
        self.mix4 = Conv2dReLU(at4, at4, 3, padding=1)
        self.down4 = Conv2dReLU(at4, 16, 1)
        self.side2 = nn.Conv2d(at2, 16, 1)
        self.mix2 = Conv2dReLU(16, 16, 3, padding=1)

    def forward(self, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        at2, at4, at8, at16, at32 = features[-5:]
        context = self.mix8(at8 + _double(self.down16(at16 + _double(self.down32(at32)))))
        middle = self.mix4(at4 + _double(self.down8(context)))
        return self.mix2(self.side2(at2) + _double(self.down4(middle))), context


class Network(SegmentationModel):
    """Illumination-normalized images in, logits out.

    The input is uint8, (batch, height, width, 3), from `normalize_illumination`. The outputs are
    the vessel logits, (batch, 1, height, width), and the logits of `REGIONS` at stride 8. A
    modality without vessels has the logits of a lesion and of its findings instead.
    """

    def __init__(self, *, pretrained: bool = False, regions: int = len(REGIONS)) -> None:
        super().__init__()
        self.encoder = smp.encoders.get_encoder(f"tu-{ENCODER}", weights=pretrained or None)
        # The encoder's last block only widens 128 channels to 960 for its classifier.
        self.encoder.model.blocks[-1] = nn.Identity()
        channels = [*self.encoder.out_channels[1:-1], 128]
        self.decoder = Decoder(channels)
        self.segmentation_head = SegmentationHead(16, 4)
        self.region_head = SegmentationHead(channels[2], regions, kernel_size=1)
        nn.init.constant_(self.segmentation_head[0].bias, -3.0)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        scaled = (images.permute(0, 3, 1, 2).to(torch.float32) - MID_GREY) / 24
        detail, context = self.decoder(self.encoder(scaled))
        vessel = functional.pixel_shuffle(self.segmentation_head(detail), 2)
        return vessel, self.region_head(context)


class KindHead(nn.Module):
    """Pooled features in, and two sets of logits of `FRAME_KINDS` out.

    The hidden layer rejects more unmagnified NBI, and the linear probe keeps more unusual lesions.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(features))
        self.dropout = nn.Dropout(0.1)
        self.linear = nn.Linear(features, len(FRAME_KINDS))
        self.hidden = nn.Sequential(
            nn.Linear(features, 128), nn.ReLU(), nn.Dropout(0.3), nn.Linear(128, len(FRAME_KINDS))
        )

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        scores = self.dropout((features - self.mean) / self.deviation)
        return self.linear(scores), self.hidden(scores)


class FrameClassifier(nn.Module):
    """Thumbnails in, uint8 (batch, height, width, 3), and the logits of `FRAME_KINDS` out.

    The encoder keeps its ImageNet weights, since a few dozen frames are too few to train it on.
    """

    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        self.encoder = timm.create_model(ENCODER, pretrained=pretrained, features_only=True)
        *early, last = self.encoder.feature_info.channels()
        self.kind_head = KindHead(2 * sum(early) + last)

    def pooled(self, images: Tensor) -> Tensor:
        """The mean of every stage's channels, and the deviation of all but the last stage's."""
        stages = self.encoder((images.permute(0, 3, 1, 2).to(torch.float32) - 114) / 58)
        means = [stage.mean((2, 3), keepdim=True) for stage in stages]
        spreads = [
            (stage - mean).square().mean((2, 3), keepdim=True).sqrt()
            for stage, mean in zip(stages[:-1], means, strict=False)
        ]
        return torch.cat(means + spreads, 1).flatten(1)

    def forward(self, images: Tensor) -> tuple[Tensor]:
        linear, hidden = self.kind_head(self.pooled(images))
        return (0.4 * linear + 0.6 * hidden,)

"""One output of one network for one image, in the form that every method takes."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from classifiers import JES_TYPES
from idps.baseline import SIDE, ResNet, fast_precision, prepare
from idps.explanations.attribution import Plane
from idps.inputs import View
from idps.network import REGION_STRIDE, REGIONS, STRIDE, Pose, normalize_illumination

_BLUR = 1 / 12  # of the image's width, which leaves neither vessels nor nodules


@dataclass(frozen=True, kw_only=True, eq=False)
class NetworkOutput:
    """What is to be explained.

    Attributes:
        model: Gives (batch, 1) scores, to which the parts of an image roughly add up, as LIME and
            SHAP assume. It is this subject's own copy.
        log_odds: Whether a score is the log-odds of a call, or else a share of the field.
        image: Its input, (1, 3, height, width).
        inside: Which of those pixels are in the field of view.
        layer: The name of the module whose output Grad-CAM reads.
        origin: The row and column of the image on which that output's first cell is centred.
        top: The names of the last modules, which the randomisation check spoils.
        upright: Takes the padding and the pose out of a map of the input.
    """

    model: nn.Module
    log_odds: bool
    image: Tensor
    inside: NDArray[np.bool_]
    layer: str
    origin: float
    top: tuple[str, ...]
    upright: Callable[[Plane], Plane] = np.asarray

    @cached_property
    def output(self) -> float:
        """The model's output for the image, as a probability or share."""
        return self.as_output(self.model(self.image))

    def as_output(self, score: Tensor) -> float:
        return (score.sigmoid() if self.log_odds else score).item()

    @cached_property
    def blurred(self) -> Tensor:
        """The replacement for a part that is removed. Black would look like a vessel."""
        image = self.image[0].permute(1, 2, 0).numpy()
        small = cv2.resize(image, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
        small = cv2.GaussianBlur(small, (0, 0), _BLUR * small.shape[1])
        return torch.from_numpy(cv2.resize(small, image.shape[1::-1]))[None].permute(0, 3, 1, 2)

    @torch.no_grad()
    def forward(self, images: Tensor) -> Tensor:
        """The model's score where no gradient is needed."""
        with fast_precision():
            return self.model(images.contiguous(memory_format=torch.channels_last))

    def enlarge(self, cells: Tensor) -> Tensor:
        """A map of `layer`'s cells, as a map of the input."""
        height, width = self.inside.shape
        to_cells = np.array([[1, 0, -self.origin], [0, 1, -self.origin]]) * cells.shape[-1] / width
        plane = cv2.warpAffine(
            cells.detach()[0, 0].numpy(),
            to_cells,
            (width, height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return torch.from_numpy(plane)

    def to_view(self, plane: Plane, shape: tuple[int, ...]) -> Plane:
        """A map of the input, as a map of a view of that shape."""
        return cv2.resize(self.upright(plane), shape[::-1])

    def randomised(self, seed: int) -> "NetworkOutput":
        """Return a copy in which the weights of each `top` layer are shuffled."""
        model, random = deepcopy(self.model), torch.Generator().manual_seed(seed)
        for name in self.top:
            for layer in model.get_submodule(name).modules():
                if isinstance(layer, nn.Conv2d):
                    weight = layer.weight.data
                    order = torch.randperm(weight.numel(), generator=random)
                    weight.copy_(weight.flatten()[order].view(weight.shape))
        return replace(self, model=model)


class _Share(nn.Module):
    """The share of the field that is vessel of one type, or else relief.

    Its log-odds plunge as the last vessel is blurred away, which would turn SHAP into noise.
    """

    def __init__(self, network: nn.Module, region: str, inside: NDArray[np.bool_]) -> None:
        super().__init__()
        self.network, self._plane = network, REGIONS.index(region)
        self._weight = torch.from_numpy(inside / np.float32(inside.sum())).float()[None, None]

    def forward(self, images: Tensor) -> Tensor:
        vessel, regions = (maps.float() for maps in self.network(images.permute(0, 2, 3, 1)))
        if self._plane < len(JES_TYPES):
            weight = self._weight * vessel.sigmoid()
            chances = regions[:, : len(JES_TYPES)].softmax(1)
        else:
            weight, chances = self._weight, regions.sigmoid()
        cells = functional.avg_pool2d(weight, REGION_STRIDE, divisor_override=1)
        return (cells * chances[:, self._plane, None]).sum((2, 3))


def region_subject(network: nn.Module, view: View, region: str) -> NetworkOutput:
    """A JES type or "relief", with the image oriented and normalised as for scoring."""
    network = deepcopy(network).to(memory_format=torch.channels_last)
    for module in network.modules():
        if isinstance(module, nn.ReLU):
            module.inplace = False  # or Captum's hooks would see the output as the input
    pose = Pose.of(view.image)
    inside = pose.apply(view.inside.view(np.uint8)).view(np.bool_)
    height, width = inside.shape
    margins = ((0, -height % STRIDE), (0, -width % STRIDE))
    levelled = np.pad(
        normalize_illumination(pose.apply(view.image), inside), (*margins, (0, 0)), "edge"
    )
    inside = np.pad(inside, margins)
    return NetworkOutput(
        model=_Share(network, region, inside).eval().requires_grad_(False),
        log_odds=False,
        image=torch.from_numpy(levelled).float()[None].permute(0, 3, 1, 2),
        inside=inside,
        layer="network.decoder.mix8",
        origin=(REGION_STRIDE - 1) / 2,
        top=("network.decoder", "network.segmentation_head", "network.region_head"),
        upright=lambda plane: pose.undo(np.ascontiguousarray(plane[:height, :width])),
    )


def call_subject(network: ResNet, view: View, *, positive: bool) -> NetworkOutput:
    """The comparison network's positive call, or its negative one."""
    model = deepcopy(network).requires_grad_(False)
    if not positive:
        for parameter in model.top.head.parameters():
            parameter.neg_()
    inside = cv2.resize(view.inside.view(np.uint8), (SIDE, SIDE))
    return NetworkOutput(
        model=model,
        log_odds=True,
        image=prepare(view),
        inside=inside.view(np.bool_),
        layer="top.block",
        # Padded strides centre cell i on pixel 32 i. Plain resizing would shift maps by 7%.
        origin=0,
        top=("top",),
    )

"""The ten methods. Each gives a value for every pixel of a subject's image."""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from captum import attr
from skimage.segmentation import slic
from sklearn.linear_model import Ridge
from torch import Tensor
from torch.utils.data import DataLoader

from idps.explanations.attribution import Plane
from idps.explanations.network_outputs import NetworkOutput
from idps.explanations.relevance import relevance

_WINDOW_STEPS = 7  # across the image; a window is two steps wide
_PATCHES = 32
_SAMPLES = 96
_KERNEL_WIDTH = 0.25  # LIME's own, for the cosine distance between sets of patches


def attribute(subject: NetworkOutput, method: str) -> Plane:
    """The map of one of `METHODS`. Higher values support the output more."""
    # Captum samples from torch's global generator, which belongs to the caller.
    with torch.random.fork_rng(devices=[]), torch.enable_grad(), warnings.catch_warnings():
        torch.default_generator.manual_seed(0)
        warnings.filterwarnings("ignore", "Setting backward hooks")
        plane = _METHODS[method](subject).detach().float().squeeze().numpy()
    if not np.isfinite(plane).all():
        raise FloatingPointError(f"{method} overflowed")
    return plane


def _input(subject: NetworkOutput) -> Tensor:
    return subject.image.clone().requires_grad_()


def _gradient(method: type) -> Callable[[NetworkOutput], Tensor]:
    return lambda subject: method(subject.model).attribute(_input(subject)).abs().amax(1)


def _cam(subject: NetworkOutput) -> Tensor:
    top = subject.model.top
    features = top.block(subject.model.trunk(subject.image))
    return subject.enlarge((top.head(features) - top.head.bias) / features[0, 0].numel())


def _grad_cam(subject: NetworkOutput) -> Tensor:
    layer = subject.model.get_submodule(subject.layer)
    return subject.enlarge(attr.LayerGradCam(subject.model, layer).attribute(_input(subject)))


def _guided_grad_cam(subject: NetworkOutput) -> Tensor:
    # Captum's GuidedGradCam is this product, but cannot be told where the cells lie.
    return _gradient(attr.GuidedBackprop)(subject) * _grad_cam(subject).clamp(min=0)


def _occlusion(subject: NetworkOutput) -> Tensor:
    step = [-(-side // _WINDOW_STEPS) for side in subject.inside.shape]
    return attr.Occlusion(subject.forward).attribute(
        subject.image.contiguous(),
        sliding_window_shapes=(3, 2 * step[0], 2 * step[1]),
        strides=(3, *step),
        baselines=subject.blurred,
    )[:, 0]


class _Surrogate:
    """LIME's ridge regression, in the form that Captum asks for. Its own is private."""

    def fit(self, samples: DataLoader) -> None:
        kept, scores, closeness = (torch.cat(part).numpy() for part in zip(*samples, strict=True))
        self._slopes = Ridge().fit(kept, scores, sample_weight=closeness).coef_

    def representation(self) -> Tensor:
        return torch.from_numpy(self._slopes).float().view(1, -1)


def _lime(subject: NetworkOutput) -> Tensor:
    def closeness(_image: Tensor, _changed: Tensor, kept: Tensor, **_: object) -> Tensor:
        return torch.exp(-(((1 - kept.float().mean().sqrt()) / _KERNEL_WIDTH) ** 2) / 2)

    # Captum's defaults, a lasso and distances between pixels, give blank maps for images.
    return _by_patches(attr.Lime(subject.forward, _Surrogate(), closeness), subject)


def _by_patches(method: attr.Lime, subject: NetworkOutput) -> Tensor:
    image = subject.image[0].permute(1, 2, 0).numpy()
    patches = slic(image, _PATCHES, compactness=20, sigma=len(image) / 100, start_label=0)
    return method.attribute(
        subject.image,
        baselines=subject.blurred,
        feature_mask=torch.from_numpy(patches).long()[None, None],
        n_samples=_SAMPLES,
    )[:, 0]


_METHODS: dict[str, Callable[[NetworkOutput], Tensor]] = {
    "saliency": _gradient(attr.Saliency),
    "deconvolution": _gradient(attr.Deconvolution),
    "guided-backprop": _gradient(attr.GuidedBackprop),
    "cam": _cam,
    "grad-cam": _grad_cam,
    "guided-grad-cam": _guided_grad_cam,
    "lrp": lambda subject: relevance(subject.model, _input(subject)).sum(1),
    "occlusion": _occlusion,
    "lime": _lime,
    "shap": lambda subject: _by_patches(attr.KernelShap(subject.forward), subject),
}

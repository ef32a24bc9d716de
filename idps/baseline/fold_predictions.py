"""Compute the comparison network's out-of-fold predictions."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fitting import Outcome
from fitting.logistic import SENSITIVITY
from fitting.performance import Calls
from idps.base import N_, needs_torch
from idps.baseline.saved_model import BaselineModel
from idps.baseline.weights import JOB
from idps.core import BASE_VIEW_SIZE, FrameResult
from idps.errors import InputError, UsageError
from idps.inputs import View, find_field, take_view
from idps.network import DEVICES, has_nvidia_driver

if TYPE_CHECKING:
    from idps.base import Progress
    from idps.baseline.head_training import Encoded
    from idps.baseline.resnet import ResNet

NAME = N_("End-to-end ResNet")
METHOD = N_(
    "The end-to-end network, for comparison, is "
    "an ImageNet ResNet-50 on the field of view at 224 by 224 pixels. Its head and its last "
    "residual block are trained, and the rest is frozen. The penalty, the length of training and "
    "the threshold are chosen inside the training folds, the last for the same sensitivity as the "
    "model's. A lesion's score is the mean of its frames'."
)

_MAX_FRAMES = 12  # of one lesion, spread evenly, so that a video costs no more than some stills


def out_of_fold(
    lesions: Sequence[Sequence[FrameResult]],
    labels: ArrayLike,
    patients: ArrayLike,
    folds: ArrayLike,
    *,
    weights: Path,
    outcome: Outcome,
    sensitivity: float = SENSITIVITY,
    device: str = "auto",
    progress: "Progress | None" = None,
) -> tuple[Calls, BaselineModel]:
    """Return each lesion's call by a network that never saw its fold, and one trained on them all.

    The probabilities are for even classes. Each fold has its own threshold.

    Args:
        lesions: The frames to use of each lesion.
        labels: Whether each is positive.
        patients: Whose each is.
        folds: The fold of each.
        weights: From `find_weights`.
        outcome: What the labels mean.
        sensitivity: What the thresholds are set for.
        device: "cpu", "cuda" or "auto".
        progress: Told the stage, how much of it is done and how much there is.

    Raises:
        InputError: An image is gone or has changed.
        UsageError: The folds part a patient, or leave too few to train on.
        MissingExtraError, ModelError, DeviceError: Before any long work.
    """
    with needs_torch(JOB):
        from idps.baseline.head_training import HeadTrainer
        from idps.baseline.resnet import from_imagenet
    truth, patients, folds = np.asarray(labels, bool), np.asarray(patients), np.asarray(folds)
    _check(lesions, truth, patients, folds)
    device, progress = _chosen(device), progress or (lambda *_: None)
    network = from_imagenet(weights).to(device)
    encoded = _encode(network, lesions, device, progress)
    learner = HeadTrainer(network.top, encoded, truth, patients, device)

    logits, rounds = np.zeros(len(truth)), len(np.unique(folds)) + 1
    called = np.zeros(len(truth), bool)
    for done, fold in enumerate(np.unique(folds)):
        progress("Training", done, rounds)
        top, threshold = learner.train(np.flatnonzero(folds != fold), sensitivity)
        logits[folds == fold] = learner.score(top, np.flatnonzero(folds == fold))
        called[folds == fold] = logits[folds == fold] >= threshold
    progress("Training", rounds - 1, rounds)
    network.top, threshold = learner.train(np.arange(len(truth)), sensitivity)
    network.top.head.bias.data -= threshold  # A saved network's threshold is 0.
    progress("Training", rounds, rounds)
    risk = np.exp(-np.logaddexp(0, -logits))
    return Calls(risk, called, risk), BaselineModel(
        network=network,
        negative=outcome.negative,
        positive=outcome.positive,
        trained_on=f"Trained on {len(truth):,} lesions of {len(np.unique(patients)):,} "
        f"patients, {truth.sum():,} of the lesions {outcome.positive}.",
    )


def _check(
    lesions: Sequence[Sequence[FrameResult]], truth: NDArray, patients: NDArray, folds: NDArray
) -> None:
    if not (len(lesions) == len(truth) == len(patients) == len(folds) > 0 and all(lesions)):
        raise UsageError("Each lesion needs a frame, a label, a patient and a fold.")
    if len(set(zip(patients, folds, strict=True))) > len(set(patients)):
        raise UsageError("A patient's lesions must all be in one fold.")
    for fold in set(folds):
        if min(len(set(patients[side & (folds != fold)])) for side in (truth, ~truth)) < 2:
            raise UsageError(f"{JOB} needs two patients with each outcome outside every fold.")


def _chosen(device: str) -> str:
    import torch

    from idps.network import require_device

    if device not in DEVICES:
        raise UsageError(f"device must be one of {', '.join(DEVICES)}, not {device!r}")
    if device == "auto":
        return "cuda" if has_nvidia_driver() and torch.cuda.is_available() else "cpu"
    require_device(device)
    return device


def _encode(
    network: "ResNet", lesions: Sequence[Sequence[FrameResult]], device: str, progress: "Progress"
) -> "Encoded":
    from idps.baseline.head_training import Encoded, trunk_features
    from idps.baseline.resnet import prepare

    chosen = [(index, frame) for index, frames in enumerate(lesions) for frame in _some(frames)]
    encoded = []
    for done, (_, frame) in enumerate(chosen):
        progress("Reading", done, len(chosen))
        encoded.append(trunk_features(network, prepare(_view(frame)), device))
    features, pooled = zip(*encoded, strict=True)
    return Encoded(features, np.array(pooled), np.array([index for index, _ in chosen]))


def _some(frames: Sequence[FrameResult]) -> list[FrameResult]:
    distinct = list({frame.digest or id(frame): frame for frame in frames}.values())
    places = np.linspace(0, len(distinct) - 1, min(len(distinct), _MAX_FRAMES))
    return [distinct[round(place)] for place in places]


def _view(frame: FrameResult) -> View:
    try:
        if not frame.load_image:
            raise InputError("it was not kept")
        rgb = frame.load_image()
        if (field := find_field(rgb)) is None:
            raise InputError("it is blank")
    except InputError as error:
        raise InputError(
            f"{JOB} reads the images again, and cannot read {frame.path or 'one'}: {error}"
        ) from error
    return take_view(rgb, field, size=BASE_VIEW_SIZE)

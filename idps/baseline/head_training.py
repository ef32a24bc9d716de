"""Train the top of the network on the frozen trunk's output, choosing everything by inner folds."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from scipy import special
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional

from fitting.cases import Cases, Flags, Floats, Indices, stratified_folds
from fitting.logistic import log_loss, logistic, threshold_for
from idps.baseline.resnet import ResNet, Top, fast_precision

_INNER_FOLDS = 3
_PENALTIES = (1000.0, 100.0, 10.0, 1.0)
_EPOCHS = 2
_EPOCH_FRAMES = 600  # at most, which bounds the time
_BATCH = 16
_RATE = 0.003  # of the spread of each layer's weights, which folding has made very uneven
_MIN_SLOPE = 0.1  # Noise in the inner folds must not reverse the network's ranking.


@dataclass(frozen=True, eq=False)
class Encoded:
    """Every frame after the trunk, which is computed once.

    Attributes:
        features: The trunk's output for each frame, in bfloat16.
        pooled: The untrained top's mean output for each.
        owner: The index of its lesion.
    """

    features: Sequence[Tensor]
    pooled: Floats
    owner: Indices

    def frames_of(self, lesions: Indices) -> Indices:
        return np.flatnonzero(np.isin(self.owner, lesions))

    def by_lesion(self, scores: Floats, lesions: Indices) -> Floats:
        """The mean over each lesion of the scores of `frames_of(lesions)`."""
        owner = self.owner[self.frames_of(lesions)]
        return np.bincount(owner, scores)[lesions] / np.bincount(owner)[lesions]


@torch.no_grad()
def trunk_features(network: ResNet, image: Tensor, device: str) -> tuple[Tensor, Floats]:
    """One frame's `Encoded.features` and `Encoded.pooled`."""
    with fast_precision(device):
        features = network.trunk(image.to(device))
        pooled = network.top.block(features).float().mean((0, 2, 3))
    return features.to("cpu", torch.bfloat16), pooled.cpu().numpy()


class HeadTrainer:
    """Trains copies of `start`. Lesions are given by their indices into `truth` and `patients`."""

    def __init__(
        self, start: Top, encoded: Encoded, truth: Flags, patients: Indices, device: str
    ) -> None:
        self._start, self._encoded, self._device = start, encoded, device
        self._truth, self._patients = truth, patients

    def train(self, lesions: Indices, sensitivity: float) -> tuple[Top, float]:
        """Return a top that is calibrated for even classes, and its threshold in log-odds.

        The head is fitted first, since a random one would wreck the block's features. Its
        penalty, the epochs of fine-tuning (perhaps none), the calibration and the threshold all
        come from cross-validation by patient within `lesions`.
        """
        truth = self._truth[lesions]
        cases = Cases.of([{}] * len(lesions), (), truth, self._patients[lesions])
        folds = stratified_folds(cases, _INNER_FOLDS, 0)
        splits = [(lesions[folds != fold], folds == fold) for fold in np.unique(folds)]

        probed = np.zeros((len(_PENALTIES), len(lesions)))
        for known, held in splits:
            pooled = self._encoded.pooled[self._encoded.frames_of(lesions[held])]
            for row, penalty in zip(probed, _PENALTIES, strict=True):
                weights, bias = self._probe(known, penalty)
                row[held] = self._encoded.by_lesion(pooled @ weights + bias, lesions[held])
        penalty = _PENALTIES[_best(probed, truth)[0]]

        tuned = np.zeros((_EPOCHS + 1, len(lesions)))
        for known, held in splits:
            for row, top in zip(tuned, self._stages(known, penalty, _EPOCHS), strict=True):
                row[held] = self.score(top, lesions[held])
        epochs, slope, shift = _best(tuned, truth)

        *_, top = self._stages(lesions, penalty, epochs)
        top.head.weight.data *= slope
        top.head.bias.data = top.head.bias.data * slope + shift
        threshold = threshold_for(sensitivity, truth, slope * tuned[epochs] + shift)
        return top, float(special.logit(threshold))

    @torch.no_grad()
    def score(self, top: Top, lesions: Indices) -> Floats:
        """Each lesion's log-odds: the mean of its frames'."""
        frames = self._encoded.frames_of(lesions)
        scores = [self._run(top, frames[i : i + _BATCH]) for i in range(0, len(frames), _BATCH)]
        return self._encoded.by_lesion(torch.cat(scores).cpu().numpy(), lesions)

    def _stages(self, lesions: Indices, penalty: float, epochs: int) -> Iterator[Top]:
        """One top as it is with only its head fitted, and after each epoch."""
        top, (weights, bias) = deepcopy(self._start), self._probe(lesions, penalty)
        top.head.load_state_dict(
            {"weight": torch.tensor(weights).view(1, -1, 1, 1), "bias": torch.tensor([bias])}
        )
        yield top
        layers = (top.block.conv1, top.block.conv2, top.block.conv3, top.head)
        optimiser = torch.optim.Adam(
            [{"params": c.parameters(), "lr": _RATE * c.weight.std().item()} for c in layers],
            fused=True,
        )
        frames, truth, weight = self._examples(lesions)
        random = np.random.default_rng(0)
        steps = -(-min(len(frames), _EPOCH_FRAMES) // _BATCH)
        for _ in range(epochs):
            for drawn in random.choice(len(frames), (steps, _BATCH), p=weight / weight.sum()):
                logits = self._run(top, frames[drawn])
                wanted = torch.from_numpy(truth[drawn]).to(logits)
                functional.binary_cross_entropy_with_logits(logits, wanted).backward()
                optimiser.step()
                optimiser.zero_grad()
            yield top

    def _probe(self, lesions: Indices, penalty: float) -> tuple[Floats, float]:
        """The head that logistic regression gives on the untrained block."""
        frames, truth, weight = self._examples(lesions)
        pooled = self._encoded.pooled[frames]
        # Most channels are nearly constant, and plain standardising would amplify their noise.
        centre, spread = pooled.mean(0), pooled.std(0) + pooled.std(0).mean() + 1e-6
        fitted = LogisticRegression(alpha=penalty, max_iter=1000)
        fitted.fit((pooled - centre) / spread, truth, sample_weight=weight)
        weights = fitted.coef_[0] / spread
        return weights, float(fitted.intercept_[0] - weights @ centre)

    def _examples(self, lesions: Indices) -> tuple[Indices, Flags, Floats]:
        """Frames, labels and weights. Each outcome counts alike, and each lesion within it."""
        frames = self._encoded.frames_of(lesions)
        owner = self._encoded.owner[frames]
        weight = np.zeros(len(self._truth))
        weight[lesions] = _balanced(self._truth[lesions])
        return frames, self._truth[owner], weight[owner] / np.bincount(owner)[owner]

    def _run(self, top: Top, frames: Indices) -> Tensor:
        features = torch.cat([self._encoded.features[frame] for frame in frames])
        with fast_precision(self._device):
            return top(features.to(self._device).float())[:, 0]


def _best(candidates: Floats, truth: Flags) -> tuple[int, float, float]:
    """Which row of scores has the least loss once calibrated, with that slope and shift."""
    weight, results = _balanced(truth), []
    for index, scores in enumerate(candidates):
        spread = scores.std() + 1e-9
        design = np.column_stack([(scores - scores.mean()) / spread, np.ones(len(scores))])
        fitted = logistic(design, truth, weight=weight, spread=2.5, least=(_MIN_SLOPE, -np.inf))
        loss, slope = weight @ log_loss(truth, design @ fitted), float(fitted[0] / spread)
        results.append((loss, index, slope, float(fitted[1] - slope * scores.mean())))
    return min(results)[1:]


def _balanced(truth: Flags) -> Floats:
    return 0.5 / np.where(truth, truth.mean(), 1 - truth.mean())

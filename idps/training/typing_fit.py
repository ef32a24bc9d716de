"""Fit how the network's votes, shape and neighbours combine into a JES type."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax

from classifiers import Typing
from idps.reading import Reading
from idps.training.boxes import BoxedFrame
from idps.training.examples import TYPE_LABELS
from idps.training.weak_labels import unboxed_label

_BOX_WEIGHT = np.array([0, 2.0, 1.0, 2.0, 6.0])
_UNBOXED_WEIGHT = 0.004  # for each pixel
_PULL = 30.0


def fit_typing(pairs: Sequence[tuple[BoxedFrame, Reading]], start: Typing) -> Typing:
    """Multinomial regression on readings by networks that never saw those frames.

    The weights are pulled towards `start`, since the frames are few.
    """
    clues = np.concatenate([reading.clues for _, reading in pairs])
    labels, weight = map(np.concatenate, zip(*(_labels(*pair) for pair in pairs), strict=True))
    allowed = np.array([[code in label for code in range(4)] for label in TYPE_LABELS])[labels - 1]
    weight *= 2000 / weight.sum()
    origin = np.array(start.weights)

    def cost(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = flat.reshape(origin.shape)
        chances = softmax(clues @ weights, axis=1)
        right = (chances * allowed).sum(1, keepdims=True) + 1e-9
        slope = clues.T @ (weight[:, None] * (chances - chances * allowed / right))
        away = weights - origin
        total = -weight @ np.log(right[:, 0]) + _PULL / 2 * (away**2).sum()
        return total, (slope + _PULL * away).ravel()

    fitted = minimize(cost, origin.ravel(), jac=True, method="L-BFGS-B").x.reshape(origin.shape)
    return replace(start, weights=fitted.round(4).tolist())


def _labels(frame: BoxedFrame, reading: Reading) -> tuple[NDArray, NDArray]:
    """Each branch's label and weight. A box shares its weight among its branches, by area."""
    branches = reading.tracing.branches
    labels = np.full(len(branches), unboxed_label(frame))
    weight = branches.area * _UNBOXED_WEIGHT
    for code, (rows, columns) in frame.windows():
        within = (branches.y >= rows.start) & (branches.y < rows.stop)
        within &= (branches.x >= columns.start) & (branches.x < columns.stop)
        # In a B3 box the label is meant for the thick vessel, not for its thin neighbours.
        share = branches.area[within] * branches.diameter[within] ** (3 if code == 4 else 0)
        labels[within], weight[within] = code, _BOX_WEIGHT[code] * share / max(share.sum(), 1)
    return labels, weight

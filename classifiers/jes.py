"""The JES type of each branch and vessel, from the network's votes, shape and neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from vessel import Tracing

JES_TYPES = ("A", "B1", "B2", "B3")
"""The types from best to worst. Maps and arrays number them from 1."""

CLUES = (
    *(f"{scope} vote for {name}" for scope in ("own", "nearby") for name in JES_TYPES),
    "diameter",
    "diameter against the frame's",
    "span of its vessel",
    "constant",
)
"""The columns of `branch_clues`. All but the last are logarithms."""

_B1, _B2, _B3 = 1, 2, 3
_NEARBY_CELLS = 4.0


@dataclass(frozen=True, kw_only=True)
class Typing:
    """How clues become types. Lengths are in the pixels of the tracing.

    Attributes:
        weights: A row for each of `CLUES` and a column for each type; the highest sum wins.
            By default the network's own votes decide.
        least_b3_calibre: How many times the frame's usual diameter a B3 branch must have.
        least_b3_length: How much B3 a frame must hold for any of it to count.
        least_b2_length: The same for B2, so that one doubtful speck does not stage a lesion.
    """

    weights: Sequence[Sequence[float]] = tuple(map(tuple, np.eye(len(CLUES), 4).tolist()))
    least_b3_calibre: float = 1.7
    least_b3_length: float = 20.0
    least_b2_length: float = 50.0


def branch_clues(tracing: Tracing, votes: NDArray[np.floating], stride: int) -> NDArray[np.float64]:
    """A row of `CLUES` for each branch.

    Args:
        tracing: The frame's vessels.
        votes: The network's probability of each type, (types, rows, columns).
        stride: The pixels of the tracing along one cell of `votes`.
    """
    branches, vessels = tracing.branches, tracing.vessels
    if not len(branches):
        return np.zeros((0, len(CLUES)))
    rows, columns = np.divmod(np.flatnonzero(tracing.branch_map > 0), tracing.branch_map.shape[1])
    owner = tracing.branch_map[rows, columns] - 1
    cell = rows // stride * votes.shape[2] + columns // stride
    crowd = np.bincount(cell, minlength=votes[0].size).reshape(votes[0].shape).astype(np.float32)
    nearby = [cv2.GaussianBlur(plane * crowd, (0, 0), _NEARBY_CELLS) for plane in votes]

    def shares(planes: Sequence[NDArray] | NDArray) -> NDArray[np.float64]:
        sums = np.column_stack([np.bincount(owner, p.take(cell), len(branches)) for p in planes])
        return sums / (sums.sum(1, keepdims=True) + 1e-9) + 0.01

    diameter = np.maximum(branches.diameter, 1)
    span = np.hypot(vessels.right - vessels.left, vessels.bottom - vessels.top)[branches.vessel]
    shape = (diameter / 3, diameter / np.median(diameter), np.minimum(span, 100) / 20)
    return np.log(
        np.column_stack([shares(votes), shares(nearby), *shape, np.full_like(span, np.e)])
    )


def type_branches(
    tracing: Tracing, clues: NDArray[np.float64], typing: Typing
) -> NDArray[np.uint8]:
    """Each branch's type, from 1."""
    branches, scores = tracing.branches, clues @ np.array(typing.weights)
    calibre = clues[:, CLUES.index("diameter against the frame's")]
    thin = calibre < np.log(typing.least_b3_calibre)
    scores[thin, _B2] = scores[thin, _B2:].max(1)
    scores[thin, _B3] = -np.inf
    types = scores.argmax(1)
    extent = branches.length + branches.diameter
    for rank, least in ((_B3, typing.least_b3_length), (_B2, typing.least_b2_length)):
        if extent @ (types >= rank) < least and types.max(initial=0) == rank:
            types[types == rank] = rank - 1
    return (types + 1).astype(np.uint8)


def type_vessels(tracing: Tracing, branch_types: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Each vessel's type: the one that most of its length has, or B3 if any branch is B3."""
    branches, lengths = tracing.branches, np.zeros((len(tracing.vessels), len(JES_TYPES)))
    np.add.at(lengths, (branches.vessel, branch_types - 1), branches.length + 1e-3)
    return (np.where(lengths[:, _B3] > 0, _B3, lengths.argmax(1)) + 1).astype(np.uint8)

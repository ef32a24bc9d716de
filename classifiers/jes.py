"""The JES type of each branch and vessel, from the network's votes, neighbours and calibre."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from vessel import Tracing

JES_TYPES = ("A", "B1", "B2", "B3")
"""The types from best to worst. Maps and arrays number them from 1."""

_B1, _B2, _B3 = 1, 2, 3
_NEARBY_CELLS = 4.0


@dataclass(frozen=True, kw_only=True)
class Typing:
    """How votes become types. Lengths are in the pixels of the tracing.

    Attributes:
        neighbours: The say that nearby vessels have between A, B1 and B2, which come in patches.
        least_b3_calibre: How many times the frame's median diameter a B3 branch must have.
        calibre_weight: From there, the odds of B3 rise with this power of the calibre.
        least_b3_length: How much B3 one vessel must hold for any B3 in the frame to count.
            Shorter pieces are engorged loops or clots.
        least_b2_length: How much B2 a frame must hold, so that a speck does not stage a lesion.
        least_b1_share: How much of the vessel length must be B1 in a frame with nothing worse.
        least_b3_certainty: What `false_thick_vessels` asks of a B3 candidate; 0 asks nothing.
    """

    neighbours: float = 0.4
    least_b3_calibre: float = 1.7
    calibre_weight: float = 1.5
    least_b3_length: float = 45.0
    least_b2_length: float = 100.0
    least_b1_share: float = 0.15
    least_b3_certainty: float = 0.0


def type_branches(
    tracing: Tracing, votes: NDArray[np.floating], stride: int, typing: Typing
) -> NDArray[np.uint8]:
    """Each branch's type, from 1.

    Args:
        tracing: The frame's vessels.
        votes: The network's probability of each type, (types, rows, columns).
        stride: The pixels of the tracing along one cell of `votes`.
        typing: The rules.
    """
    branches = tracing.branches
    if not len(branches):
        return np.zeros(0, np.uint8)
    scores, nearby = _log_votes(tracing, votes, stride)
    scores[:, :_B3] += typing.neighbours * (nearby - scores)[:, :_B3]
    diameter = np.maximum(branches.diameter, 1)
    excess = np.log(diameter / np.median(diameter) / typing.least_b3_calibre)
    # A thin branch that the network takes for B3 lies beside one, and is B2.
    scores[excess < 0, _B2] = scores[excess < 0, _B2:].max(1)
    scores[:, _B3] += np.where(excess < 0, -np.inf, typing.calibre_weight * excess)
    types = scores.argmax(1)
    if (
        np.bincount(branches.vessel, branches.length * (types == _B3)).max()
        < typing.least_b3_length
    ):
        types = scores[:, :_B3].argmax(1)
        if (branches.length + diameter) @ (types == _B2) < typing.least_b2_length:
            types[types == _B2] = _B1
            if branches.length @ types < typing.least_b1_share * branches.length.sum():
                types[:] = 0
    return (types + 1).astype(np.uint8)


def type_vessels(tracing: Tracing, branch_types: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Each vessel's type: the one that most of its length has, or B3 if any branch is B3."""
    branches, lengths = tracing.branches, np.zeros((len(tracing.vessels), len(JES_TYPES)))
    np.add.at(lengths, (branches.vessel, branch_types - 1), branches.length + 1e-3)
    return (np.where(lengths[:, _B3] > 0, _B3, lengths.argmax(1)) + 1).astype(np.uint8)


def _log_votes(tracing: Tracing, votes: NDArray[np.floating], stride: int) -> list[NDArray]:
    """The log of each branch's mean vote, and of the mean vote of the vessel pixels near it."""
    pixels = np.flatnonzero(tracing.branch_map > 0)
    rows, columns = np.divmod(pixels.astype(np.int32), tracing.branch_map.shape[1])
    owner = tracing.branch_map.take(pixels).astype(np.intp) - 1
    cell = (rows // stride * votes.shape[2] + columns // stride).astype(np.intp)
    crowd = np.bincount(cell, minlength=votes[0].size).reshape(votes[0].shape).astype(np.float32)
    nearby = [cv2.GaussianBlur(plane * crowd, (0, 0), _NEARBY_CELLS) for plane in votes]
    count = len(tracing.branches)
    sums = (
        np.column_stack([np.bincount(owner, plane.take(cell), count) for plane in planes])
        for planes in (votes, nearby)
    )
    return [np.log(part / (part.sum(1, keepdims=True) + 1e-9) + 0.01) for part in sums]

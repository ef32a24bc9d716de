"""The JES type of each branch and vessel, from the network's votes, neighbours and calibre."""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from vessel import Branches, Tracing


class JesType(IntEnum):
    """The Japan Esophageal Society's vessel types, from best to worst. In maps, 0 is no vessel.

    Compare a whole image with a member's `value`: NumPy converts it to int64 for a member.
    """

    A = 1
    B1 = 2
    B2 = 3
    B3 = 4


JES_TYPES = tuple(JesType.__members__)
"""The names of the types, from best to worst."""


@dataclass(frozen=True, kw_only=True)
class TypingThresholds:
    """How votes become types. Lengths are in the pixels of the tracing.

    Attributes:
        neighbours: The weight of nearby vessels' votes for A, B1 and B2, which come in patches.
        neighbour_cells: The σ of the Gaussian that defines "nearby", in cells of the votes.
        nonloop_factor: The odds of B2 and B3 are multiplied by this. Training gives those rare
            types more weight, so a network votes for them too readily.
        least_b3_calibre: How many times the frame's median diameter a B3 branch must have.
        calibre_weight: From there, the odds of B3 rise with this power of the calibre.
        least_b3_length: How much B3 one vessel must hold for any B3 in the frame to count.
            Shorter pieces are engorged loops or clots.
        least_b2_length: How much B2 a frame must hold, so that a speck does not stage a lesion.
        least_b1_share: How much of the vessel length must be B1 in a frame with nothing worse.
        least_b3_certainty: The threshold of `false_thick_vessels`; 0 turns that check off.
        normal_share: Where more than this share of the vessel length is type A, and the normal
            branching network is `network_ratio` times as long as the B2 and B3 vessels, those are
            taken for parts of it. 1 turns that check off.
        least_network_length: A type A vessel this long is of that network, not a loop.
    """

    neighbours: float = 0.4
    neighbour_cells: float = 4.0
    nonloop_factor: float = 1.0
    least_b3_calibre: float = 1.7
    calibre_weight: float = 1.5
    least_b3_length: float = 45.0
    least_b2_length: float = 100.0
    least_b1_share: float = 0.15
    least_b3_certainty: float = 0.0
    normal_share: float = 1.0
    network_ratio: float = 2.0
    least_network_length: float = 80.0
    source: str = (
        "The types are the JES's, whose B3 has three times the calibre of B2. The values are this "
        "project's own."
    )


def type_branches(
    tracing: Tracing, votes: NDArray[np.floating], stride: int, typing: TypingThresholds
) -> NDArray[np.uint8]:
    """Return each branch's `JesType`.

    Args:
        tracing: The frame's vessels.
        votes: The network's probability of each type, (types, rows, columns).
        stride: The pixels of the tracing along one cell of `votes`.
        typing: The rules.
    """
    branches, b1, b2, b3 = tracing.branches, JesType.B1, JesType.B2, JesType.B3
    if not len(branches):
        return np.zeros(0, np.uint8)
    own, nearby = _log_votes(tracing, votes, stride, typing.neighbour_cells)
    own[:, :-1] += typing.neighbours * (nearby - own)[:, :-1]
    scores = np.insert(own, 0, -np.inf, axis=1)  # A type's value is now its column.
    scores[:, b2:] += np.log(typing.nonloop_factor)
    diameter = np.maximum(branches.diameter, 1)
    excess = np.log(diameter / np.median(diameter) / typing.least_b3_calibre)
    thin = excess < 0
    # A thin branch that the network takes for B3 lies beside one, and is B2.
    scores[thin, b2] = scores[thin, b2:].max(1)
    scores[:, b3] += np.where(thin, -np.inf, typing.calibre_weight * excess)
    types, length = scores.argmax(1), branches.length
    if _is_normal_network(branches, types, typing):
        scores[types >= b2, JesType.A] = np.inf
        types = scores.argmax(1)
    if np.bincount(branches.vessel, length * (types == b3)).max() < typing.least_b3_length:
        types = scores[:, :b3].argmax(1)
        if (length + diameter)[types == b2].sum() < typing.least_b2_length:
            types[types == b2] = b1
            if length[types == b1].sum() < typing.least_b1_share * length.sum():
                types[:] = JesType.A
    return types.astype(np.uint8)


def _is_normal_network(branches: Branches, types: NDArray, typing: TypingThresholds) -> bool:
    """Whether the B2 and B3 branches are a small part of the branching network of normal mucosa."""
    normal = np.bincount(branches.vessel, branches.length * (types == JesType.A))
    network = normal[normal >= typing.least_network_length].sum()
    return bool(
        normal.sum() / max(branches.length.sum(), 1) > typing.normal_share + 1e-9
        and network > typing.network_ratio * branches.length[types >= JesType.B2].sum()
    )


def type_vessels(tracing: Tracing, branch_types: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return each vessel's type: that of most of its length, or B3 if any branch is B3."""
    branches, lengths = tracing.branches, np.zeros((len(tracing.vessels), max(JesType) + 1))
    np.add.at(lengths, (branches.vessel, branch_types), branches.length + 1e-3)
    return np.where(lengths[:, JesType.B3] > 0, JesType.B3, lengths.argmax(1)).astype(np.uint8)


def _log_votes(
    tracing: Tracing, votes: NDArray[np.floating], stride: int, sigma: float
) -> list[NDArray]:
    """The log of each branch's mean vote, and of the mean vote of the vessel pixels near it."""
    pixels = np.flatnonzero(tracing.branch_map > 0)
    rows, columns = np.divmod(pixels.astype(np.int32), tracing.branch_map.shape[1])
    owner = tracing.branch_map.take(pixels).astype(np.intp) - 1
    cell = (rows // stride * votes.shape[2] + columns // stride).astype(np.intp)
    density = np.bincount(cell, minlength=votes[0].size).reshape(votes[0].shape).astype(np.float32)
    nearby = [cv2.GaussianBlur(plane * density, (0, 0), sigma) for plane in votes]
    count = len(tracing.branches)
    sums = (
        np.column_stack([np.bincount(owner, plane.take(cell), count) for plane in planes])
        for planes in (votes, nearby)
    )
    return [np.log(part / (part.sum(1, keepdims=True) + 1e-9) + 0.01) for part in sums]

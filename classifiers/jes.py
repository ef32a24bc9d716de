"""The JES type of each branch and vessel."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vessel import Tracing

JES_TYPES = ("A", "B1", "B2", "B3")
"""The types from best to worst. Maps and arrays number them from 1."""


@dataclass(frozen=True, kw_only=True)
class Typing:
    """How clues become types."""

    bias: tuple[float, ...] = (0, 0, 0, 0)


def branch_clues(tracing: Tracing, votes: NDArray[np.float32]) -> NDArray[np.float64]:
    rows, columns = np.nonzero(tracing.branch_map)
    owner, count = tracing.branch_map[rows, columns] - 1, len(tracing.branches)
    seen = votes[:, rows // 8, columns // 8]
    sums = np.column_stack([np.bincount(owner, plane, count) for plane in seen]) + 1e-3
    return np.log(sums / sums.sum(1, keepdims=True))


def type_branches(
    tracing: Tracing, clues: NDArray[np.float64], typing: Typing
) -> NDArray[np.uint8]:
    return ((clues + typing.bias).argmax(1) + 1).astype(np.uint8)


def type_vessels(tracing: Tracing, branch_types: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Each vessel's type: the one that most of its length has, or B3 if any branch is B3."""
    branches, lengths = tracing.branches, np.zeros((len(tracing.vessels), len(JES_TYPES)))
    np.add.at(lengths, (branches.vessel, branch_types - 1), branches.length + 1e-3)
    return np.where(lengths[:, -1] > 0, len(JES_TYPES), lengths.argmax(1) + 1).astype(np.uint8)

"""Many frames → one row for the lesion."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fitting.model import Input, Row


def pool(rows: Sequence[Row], inputs: Sequence[Input]) -> dict[str, float | None]:
    """Pool each feature over the frames that know it; if none does, it is None.

    A mean would hide a deep part seen in one frame, and a maximum would creep up with every frame
    taken. So a feature whose high values are the risky ones becomes

        max(mean, maximum - slack * ln n)

    since the largest of n chance errors grows about as ln n. It is mirrored where low values are
    risky, and a feature with no direction takes the mean.
    """
    table = np.array([[row[item.name] for item in inputs] for row in rows], float)
    pooled = pool_table(table.reshape(-1, len(inputs)), inputs).tolist()
    return {item.name: None if np.isnan(v) else v for item, v in zip(inputs, pooled, strict=True)}


def pool_table(table: NDArray[np.float64], inputs: Sequence[Input]) -> NDArray[np.float64]:
    """`pool` for an array of (..., frames, features), with NaN for unknown."""
    direction = np.array([item.direction for item in inputs])
    slack = np.array([item.slack for item in inputs])
    known = ~np.isnan(table)
    count = np.where(known.any(-2), known.sum(-2), np.nan)
    mean = np.nansum(table, -2) / count
    worst = np.max(table * direction, -2, where=known, initial=-np.inf) - slack * np.log(count)
    return mean + direction * np.maximum(worst - mean * direction, 0)

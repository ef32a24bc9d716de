"""Many frames → one row for the lesion."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from fitting.model import Input, Row


def pool(rows: Sequence[Row], inputs: Sequence[Input]) -> dict[str, float | None]:
    """Pool each feature over the frames that know it; if none does, it is None.

    A mean would hide a deep part seen in one frame, and a maximum would creep up with every frame
    taken. So a feature whose high values are the risky ones becomes

        max(median, maximum - slack * ln n)

    since the largest of n chance errors grows about as ln n. It is mirrored where low values are
    risky, and a feature with no direction takes the mean.
    """
    return {item.name: _pooled([row[item.name] for row in rows], item) for item in inputs}


def _pooled(values: list[float | None], item: Input) -> float | None:
    known = [value for value in values if value is not None and not math.isnan(value)]
    if not known:
        return None
    if not item.direction:
        return fmean(known)
    risks = [value * item.direction for value in known]
    return item.direction * max(median(risks), max(risks) - item.slack * math.log(len(risks)))

"""A simulated cohort of lesions, drawn from published counts.

No public data has true depth. So depth and the true findings come from the tables below, and the
features from real frames, as measured by networks that never saw them. Each lesion borrows the
whole of one frame with its true type, so errors that come together, as a false B3 vessel and a
false nodule do from one fold, stay together.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from fitting.model import Row

DEPTHS = ("EP-LPM", "MM-SM1", "SM2-3")
TYPES = ("B1", "B2", "B3")

# SM2-3 is 8%; the rest is split 349:80, as in the AI-IDPS training set.
PREVALENCE = np.array([0.92 * 349 / 429, 0.92 * 80 / 429, 0.08])

# Worst JES type by depth. B3: Ikeda 2014, sensitivity 56.9% and specificity 99.5%, with its false
# positives in MM-SM1 as in Kim 2017. B1 in EP-LPM and B2 in MM-SM1: the meta-analysis's 0.88 and
# 0.72. That 5% of deep lesions show only B1 is an assumption.
_FALSE_B3 = 0.005 * 0.92 / PREVALENCE[1]
TYPE_BY_DEPTH = np.array(
    [[0.88, 0.12, 0.0], [0.28 - _FALSE_B3, 0.72, _FALSE_B3], [0.05, 0.381, 0.569]]
)

# A B2 area of 4 mm or more, by depth: 1:15:4 against 46:11:1.
WIDE_B2_BY_DEPTH = np.array([1 / 47, 15 / 26, 4 / 5])

# Nodules: 8.5 is the lower bound of Bae 2018's odds ratio, taken because the findings overlap.
# That 5% of other lesions are nodular is an assumption.
_NODULAR_ODDS = 0.05 / 0.95 * np.array([1, 1, 8.5])
NODULAR_BY_DEPTH = _NODULAR_ODDS / (1 + _NODULAR_ODDS)

# Ishihara 2014: of 547 lesions, 31 EP-LPM, 13 MM-SM1 and 2 SM2 ones had an AVA. In 25, 10 and 1
# its class fitted the depth. The others are put in the neighbouring classes.
_AVA_COUNTS = np.array([[25, 6, 0], [2, 10, 1], [0, 1, 1]])
AVA_BY_DEPTH = _AVA_COUNTS / (547 * PREVALENCE[:, None])
AVA_MM = np.array([[0.25, 0.5], [0.5, 3.0], [3.0, 5.0]])
FIELD_WIDTH_MM = (4.0, 10.0)

# The few real B3 vessels are mostly missed out of fold, and come with much B2. That alone would
# leave B3 no weight, against every published count. So this share of B3 lesions is assumed to look
# like any frame, with B3 vessels that the final network or a reviewer has found.
B3_FOUND = 0.4
FOUND_B3_SHARE = (0.01, 0.25)
# Likewise, a network that has seen one nodular lesion barely finds the next. So this share of the
# nodular lesions is assumed to show plain nodules, over this share of the field.
NODULES_FOUND = 0.4
FOUND_RELIEF = (0.15, 0.4)

# The real frames are few, so each borrowed value is scattered by this much (log units).
SCATTER = {"diameter": 0.12, "cyclization": 0.1, "b2_share": 0.5, "b3_share": 0.8}
SCATTER |= {"nonloop_extent": 0.3, "ava_major_axis": 0.3}


@dataclass(frozen=True)
class MeasuredFrame:
    """A real frame, with its worst type by people and by idps. A group may share a lesion."""

    group: str
    worst: str
    called: str
    nodular: bool | None
    features: Row


@dataclass(frozen=True)
class Cohort:
    """Simulated lesions: indices into `DEPTHS` and `TYPES`, and a column for each feature.

    `plain` marks the B1 lesions in whose frame the network found no B3.
    """

    depth: NDArray[np.int64]
    worst: NDArray[np.int64]
    features: dict[str, NDArray[np.float64]]
    plain: NDArray[np.bool_]


def draw_cohort(frames: Sequence[MeasuredFrame], *, size: int, seed: int) -> Cohort:
    """Draw `size` lesions.

    Raises:
        ValueError: One of `TYPES` has no frame.
    """
    rng = np.random.default_rng(seed)
    depth = rng.choice(len(DEPTHS), size, p=PREVALENCE)
    worst = _choose(rng, TYPE_BY_DEPTH[depth])
    table = {
        name: np.array([frame.features[name] for frame in frames], float)
        for name in frames[0].features
    }
    # Frames have no scale, so the wider half of the B2 frames stands for "4 mm or more".
    wide = rng.random(size) < WIDE_B2_BY_DEPTH[depth]
    nodular = rng.random(size) < NODULAR_BY_DEPTH[depth]
    types = np.array([frame.worst for frame in frames])
    bumpy = np.array([frame.nodular is True for frame in frames])

    lender = np.zeros(size, np.int64)
    for (code, name), surface in product(enumerate(TYPES), (False, True)):
        if name not in types:
            raise ValueError(f"the prior needs frames whose worst type is {name}")
        matching = (types == name) & (bumpy == surface)
        pool = np.flatnonzero(matching if matching.any() else types == name)
        pool = pool[np.argsort(table["nonloop_extent"][pool], kind="stable")]
        rank = (rng.random(size) + wide) / 2 if name == "B2" else rng.random(size)
        lender = np.where((worst == code) & (nodular == surface), _pick(frames, pool, rank), lender)
    found = (worst == TYPES.index("B3")) & (rng.random(size) < B3_FOUND)
    lender = np.where(found, _pick(frames, np.arange(len(frames)), rng.random(size)), lender)
    features = {name: column[lender] for name, column in table.items()}
    least, most = np.log(FOUND_B3_SHARE)
    share = np.exp(rng.uniform(least, most, size))
    features["b3_share"] = np.where(found, share, features["b3_share"])
    for name, spread in SCATTER.items():
        features[name] *= rng.lognormal(0, spread, size)

    # Where no frame has both the type and the surface that were drawn, another lends its flatness.
    for surface in np.unique(bumpy):
        other = table["flatness"][_pick(frames, np.flatnonzero(bumpy == surface), rng.random(size))]
        lacking = (nodular == surface) & (bumpy[lender] != surface)
        features["flatness"] = np.where(lacking, other, features["flatness"])
    relief = (1 - features["flatness"]) * rng.lognormal(0, 0.3, size)
    plain = nodular & (rng.random(size) < NODULES_FOUND)
    relief = np.where(plain, rng.uniform(*FOUND_RELIEF, size), relief)
    features["flatness"] = np.clip(1 - relief, 0, 1)

    kind = _choose(rng, AVA_BY_DEPTH[depth])
    low, high = np.log(AVA_MM[kind % len(AVA_MM)]).T
    drawn = np.exp(rng.uniform(low, high)) / rng.uniform(*FIELD_WIDTH_MM, size) * (kind < 3)
    axis = np.minimum(np.maximum(features["ava_major_axis"], drawn), 1)
    features["ava_major_axis"] = axis
    features["ava_area"] = np.pi / 4 * axis**2 * rng.uniform(0.5, 0.9, size)
    without_b3 = np.array([frame.called != "B3" for frame in frames])
    return Cohort(depth, worst, features, plain=(worst == 0) & without_b3[lender])


def _pick(
    frames: Sequence[MeasuredFrame], pool: NDArray[np.int64], rank: NDArray[np.float64]
) -> NDArray[np.int64]:
    """The frames at these ranks, from 0 to 1, of a pool in which each group weighs the same."""
    sizes = Counter(frames[index].group for index in pool.tolist())
    reached = np.cumsum([1 / sizes[frames[index].group] for index in pool.tolist()])
    return pool[np.searchsorted(reached, rank * reached[-1])]


def _choose(rng: np.random.Generator, chances: NDArray[np.float64]) -> NDArray[np.int64]:
    """For each row, a column by its chances; one past the last for the chance that is left."""
    return (rng.random((len(chances), 1)) >= chances.cumsum(1)).sum(1)

"""The smallest change of features that would take a row across a model's threshold.

Trees are constant between their split points, so only the value just beyond each split needs
trying. Every leaf is a box, and summing boxes gives the log-odds of all combinations at once.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal
from functools import lru_cache, reduce
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitting.model import OutcomeModel, Row

MAX_CHANGED = 4

_Floats = NDArray[np.float64]
_MAX_TRIALS = 1_000_000  # for each number of features
_ZERO = 1e-30  # LightGBM splits zero from non-zero at 1e-35
_TRACE = 0.01  # of a feature's spread: the least non-zero value that is tried


@dataclass(frozen=True)
class Constraint:
    """A relation that features must satisfy.

    Attributes:
        names: The features. If the model ignores one, that one is free to follow the others.
        excess: From arrays of their values, how far each combination is from possible: 0 or less
            if it is. A pooled row can be impossible already, and then it may get no worse.
    """

    names: tuple[str, ...]
    excess: Callable[..., Any]


@dataclass(frozen=True, kw_only=True)
class Counterfactual:
    """A change that takes the model across its threshold.

    Attributes:
        values: The new value of each feature that changes.
        probability: What the model predicts with them.
    """

    values: dict[str, float]
    probability: float


@dataclass(frozen=True, eq=False)
class _Leaves:
    """A row reaches a leaf if low < row <= high. Leaves come tree by tree, from each `first`."""

    low: _Floats
    high: _Floats
    value: _Floats
    first: NDArray[np.intp]
    fitted_range: dict[int, tuple[float, float]]


def nearest_flip(
    model: OutcomeModel,
    row: Row,
    *,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    constraints: Sequence[Constraint] = (),
) -> Counterfactual | None:
    """Change the fewest features, and among those the least, so that the prediction changes.

    Size is the sum of the changes, each over the spread that the model was fitted on. New values
    have two significant figures or are whole, so the value that a reader sees is the one tested.
    Past a million combinations the values tried are thinned, and a smaller change may exist.

    Args:
        model: The trees and their threshold.
        row: The features as they are.
        ranges: The least and greatest possible value of any feature that has them.
        constraints: What the new values must obey together.

    Returns:
        None if no change of up to `MAX_CHANGED` features was found.

    Raises:
        ValueError: A feature that carries weight is unknown.
    """
    threshold = model.specification.threshold
    positive = model.probability(row) >= threshold
    if not 0 < threshold < 1:
        return None
    search = _Search(model, row, -1 if positive else 1, ranges or {}, constraints)
    for count in range(1, MAX_CHANGED + 1):
        for values in search.best_first(count):
            probability = model.probability({**row, **values})
            if (probability >= threshold) != positive:
                return Counterfactual(values=values, probability=probability)
    return None


class _Search:
    """Log-odds are multiplied by `sign`, so that the other prediction always lies above `goal`."""

    def __init__(
        self,
        model: OutcomeModel,
        row: Row,
        sign: int,
        ranges: Mapping[str, tuple[float, float]],
        constraints: Sequence[Constraint],
    ) -> None:
        inputs, threshold = model.specification.inputs, model.specification.threshold
        self.leaves = leaves = _leaves(model.trees)
        self.names = [item.name for item in inputs]
        self.current = np.nan_to_num(np.array([row[name] for name in self.names], float))
        self.gain = sign * leaves.value
        self.goal = sign * math.log(threshold / (1 - threshold)) - 1e-12
        self.missed = (self.current <= leaves.low) | (self.current > leaves.high)
        self.trials: dict[int, _Floats] = {}
        self.spread: dict[int, float] = {}
        for column, item in enumerate(inputs):
            splits = np.unique(leaves.high[:, column])
            splits = splits[np.isfinite(splits)]
            if item.weighted and len(splits):
                least, most = ranges.get(item.name, (-math.inf, math.inf))
                seen = np.clip([*splits, *leaves.fitted_range.get(column, ())], least, most)
                self.spread[column] = spread = float(np.ptp(seen)) or 1.0
                self.trials[column] = _trial_values(
                    splits, self.current[column], least, most, spread
                )
        used = {self.names[column] for column in self.trials}
        self.constraints = [item for item in constraints if used.issuperset(item.names)]

    def best_first(self, count: int) -> Iterator[dict[str, float]]:
        """The smallest change of each set of `count` features that has one."""
        candidates = []
        misses = self.missed.sum(1)
        for columns in combinations([c for c, trials in self.trials.items() if len(trials)], count):
            within = self.missed[:, columns].sum(1) == misses
            best = np.maximum.reduceat(np.where(within, self.gain, -np.inf), self.leaves.first)
            if best.sum() >= self.goal:
                candidates.append((columns, within))
        steps = max(3, int((_MAX_TRIALS / max(len(candidates), 1)) ** (1 / count)))
        found = [change for pair in candidates if (change := self._smallest(*pair, steps))]
        return (values for _, values in sorted(found, key=lambda change: change[0]))

    def _smallest(
        self, columns: tuple[int, ...], within: NDArray[np.bool_], steps: int
    ) -> tuple[float, dict[str, float]] | None:
        axes = [_thinned(self.trials[column], steps) for column in columns]
        flips = self._log_odds(columns, within, axes) >= self.goal
        if not flips.any():
            return None
        tried = dict(zip(columns, np.ix_(*axes), strict=True))
        for constraint in self.constraints:
            tied = [self.names.index(name) for name in constraint.names]
            excess = constraint.excess(
                *(tried.get(column, self.current[column]) for column in tied)
            )
            flips &= excess <= max(0, constraint.excess(*self.current[tied])) + 1e-12
        if not flips.any():
            return None
        sizes = reduce(np.add, (abs(tried[c] - self.current[c]) / self.spread[c] for c in columns))
        at = np.unravel_index(np.where(flips, sizes, np.inf).argmin(), flips.shape)
        picked = zip(columns, axes, at, strict=True)
        return float(sizes[at]), {self.names[column]: float(axis[i]) for column, axis, i in picked}

    def _log_odds(
        self, columns: tuple[int, ...], within: NDArray[np.bool_], axes: list[_Floats]
    ) -> _Floats:
        """Each leaf marks the corners of its box, and running sums fill it in."""
        bounds = (self.leaves.low, self.leaves.high)
        edges = [
            [axis.searchsorted(bound[within, column], "right") for bound in bounds]
            for column, axis in zip(columns, axes, strict=True)
        ]
        total, gain = np.zeros([len(axis) + 1 for axis in axes]), self.gain[within]
        for corner in product((0, 1), repeat=len(axes)):
            at = tuple(edge[side] for edge, side in zip(edges, corner, strict=True))
            np.add.at(total, at, (-1) ** sum(corner) * gain)
        for dimension in range(len(axes)):
            total.cumsum(dimension, out=total)
        return total[(slice(-1),) * len(axes)]


def _trial_values(splits: _Floats, now: float, least: float, most: float, spread: float) -> _Floats:
    """The nearest round value beyond each split, and the range's ends for constraints to use."""
    values = {least, most}
    trace = min([_TRACE * spread, *(abs(splits[abs(splits) > _ZERO]) / 2)])
    for split in splits.tolist():
        if abs(split) > _ZERO:
            values.add(_round_beyond(split, up=split >= now))
        elif split >= now:
            values.add(_round_beyond(trace, up=True) if split > 0 else 0.0)
        else:
            values.add(0.0 if split > 0 else _round_beyond(-trace, up=False))
    return np.array(sorted(v for v in values - {now} if least <= v <= most and math.isfinite(v)))


@lru_cache(maxsize=4096)
def _round_beyond(split: float, *, up: bool) -> float:
    exact = Decimal(repr(float(split)))
    step = Decimal(1).scaleb(min(exact.adjusted() - 1, 0))
    return float(exact.quantize(step, ROUND_FLOOR) + step * up)


def _thinned(values: _Floats, most: int) -> _Floats:
    if len(values) <= most:
        return values
    return values[np.linspace(0, len(values) - 1, most).round().astype(int)]


@lru_cache(maxsize=4)
def _leaves(trees: str) -> _Leaves:
    import lightgbm

    dump = lightgbm.Booster(model_str=trees).dump_model()
    names, first = dump["feature_names"], []
    boxes: list[tuple[_Floats, _Floats, float]] = []
    for tree in dump["tree_info"]:
        first.append(len(boxes))
        everywhere = np.full(len(names), np.inf)
        waiting = [(tree["tree_structure"], -everywhere, everywhere)]
        while waiting:
            node, low, high = waiting.pop()
            if "leaf_value" in node:
                boxes.append((low, high, node["leaf_value"]))
                continue
            column, split = node["split_feature"], node["threshold"]
            above, below = low.copy(), high.copy()
            above[column], below[column] = max(low[column], split), min(high[column], split)
            waiting += [(node["left_child"], low, below), (node["right_child"], above, high)]
    fitted = {
        names.index(name): (info["min_value"], info["max_value"])
        for name, info in dump["feature_infos"].items()
    }
    lows, highs, values = map(np.array, zip(*boxes, strict=True))
    return _Leaves(lows, highs, values, np.array(first), fitted)

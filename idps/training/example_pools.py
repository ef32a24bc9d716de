"""Pools of simulated and labelled examples to draw batches from."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from idps.simulator import OUT_OF_DISTRIBUTION_KINDS, simulate, simulate_impostor
from idps.training.examples import Example, from_simulation

_FIRST_SEED = 2**32
"""Seeds below this are never trained on, so tests and benchmarks can use them as unseen frames."""

_MAX_IN_MEMORY = 100
_OUT_OF_DISTRIBUTION_SHARE = 0.24
_HARDNESS = {"pit pattern": 8, "not endoscopy": 4, "unmagnified NBI": 2, "magnified white light": 2}
_KIND_WEIGHTS = np.array([_HARDNESS.get(kind, 0.7) for kind in OUT_OF_DISTRIBUTION_KINDS])


def training_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(_FIRST_SEED, 2 * _FIRST_SEED))


def frame_size(view_size: int) -> tuple[int, int]:
    """The width and height of a usual field at this view size."""
    return view_size, round(view_size * 7 / 8 / 32) * 32


def out_of_distribution_example(rng: np.random.Generator, size: tuple[int, int]) -> Example:
    kind = rng.choice(OUT_OF_DISTRIBUTION_KINDS, p=_KIND_WEIGHTS / _KIND_WEIGHTS.sum())
    return from_simulation(simulate_impostor(training_seed(rng), kind, size=size))


class Simulations:
    """A rolling pool of simulated frames, since drawing one costs more than learning from it."""

    def __init__(self, view_size: int) -> None:
        self._size = frame_size(view_size)
        self._pool: deque[Example] = deque(maxlen=200)
        self._taken = 0

    def take(self, rng: np.random.Generator) -> Example:
        self._taken += 1
        if self._taken % 10 == 0 or len(self._pool) < 40:
            self._pool.append(self._draw(rng).normalized())
            return self._pool[-1]
        return self._pool[rng.integers(len(self._pool))]

    def _draw(self, rng: np.random.Generator) -> Example:
        if rng.random() < _OUT_OF_DISTRIBUTION_SHARE:
            return out_of_distribution_example(rng, self._size)
        return from_simulation(simulate(training_seed(rng), size=self._size))


class LabelledSupply:
    """A rolling pool of the user's frames, since a large set would not fit in memory."""

    def __init__(self, makers: Sequence[Callable[[], Example]]) -> None:
        self._makers = makers
        self._pool: dict[int, Example] = {}
        self._taken = 0

    def take(self, rng: np.random.Generator) -> Example:
        self._taken += 1
        place = int(rng.integers(len(self._makers)))
        if place not in self._pool:
            if len(self._pool) >= _MAX_IN_MEMORY:
                if self._taken % 4:
                    return list(self._pool.values())[rng.integers(len(self._pool))]
                del self._pool[next(iter(self._pool))]
            self._pool[place] = self._makers[place]()
        return self._pool[place]

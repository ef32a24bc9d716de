"""Endless supplies of examples."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from idps.network import VIEW_SIZE
from idps.simulator import IMPOSTORS, simulate, simulate_impostor
from idps.training.examples import Example, from_simulation

_SIZE = (VIEW_SIZE, 512)
_FIRST_SEED = 2**32
"""Seeds below this are never trained on, so tests and benchmarks can use them as unseen frames."""

_LESSONS_HELD = 100
_IMPOSTOR_SHARE = 0.24
_HARDNESS = {"pit pattern": 8, "not endoscopy": 4, "unmagnified NBI": 2, "magnified white light": 2}
_IMPOSTOR_ODDS = np.array([_HARDNESS.get(kind, 0.7) for kind in IMPOSTORS])


class Simulations:
    """A rolling pool of simulated frames, since drawing one costs more than learning from it."""

    def __init__(self, backgrounds: Sequence[NDArray[np.uint8]] = ()) -> None:
        self._backgrounds = backgrounds
        self._pool: deque[Example] = deque(maxlen=300)
        self._taken = 0

    def take(self, rng: np.random.Generator) -> Example:
        self._taken += 1
        if self._taken % 10 == 0 or len(self._pool) < 40:
            self._pool.append(self._draw(rng))
            return self._pool[-1]
        return self._pool[rng.integers(len(self._pool))]

    def _draw(self, rng: np.random.Generator) -> Example:
        seed = int(rng.integers(_FIRST_SEED, 2 * _FIRST_SEED))
        if rng.random() < _IMPOSTOR_SHARE:
            kind = rng.choice(IMPOSTORS, p=_IMPOSTOR_ODDS / _IMPOSTOR_ODDS.sum())
            return from_simulation(simulate_impostor(seed, kind, size=_SIZE))
        if self._backgrounds and rng.random() < 0.5:
            background = self._backgrounds[int(rng.integers(len(self._backgrounds)))]
            frame = simulate(seed, size=_SIZE, background=background)
            return from_simulation(frame, relief_known=False)
        return from_simulation(simulate(seed, size=_SIZE))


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
            if len(self._pool) >= _LESSONS_HELD:
                if self._taken % 4:
                    return list(self._pool.values())[rng.integers(len(self._pool))]
                del self._pool[next(iter(self._pool))]
            self._pool[place] = self._makers[place]()
        return self._pool[place]

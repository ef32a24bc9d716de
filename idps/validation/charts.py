"""Where the marks of the three charts go. The template draws them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fitting.curves import CalibrationCurve, DecisionCurve

SIDE = 260

_ROUND_TOPS = (0.02, 0.04, 0.06, 0.08, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Axes:
    """A square from 0 to `right` and from `bottom` to `top`, with y downwards as in SVG."""

    right: float = 1.0
    top: float = 1.0
    bottom: float = 0.0

    def x(self, value: float) -> float:
        return round(SIDE * value / self.right, 1)

    def y(self, value: float) -> float:
        return round(SIDE * (self.top - value) / (self.top - self.bottom), 1)

    def line(self, xs: Iterable[float], ys: Iterable[float]) -> str:
        """The points of a polyline, which the template clips to the square."""
        return " ".join(f"{self.x(x):g},{self.y(y):g}" for x, y in zip(xs, ys, strict=True))

    @property
    def x_ticks(self) -> list[float]:
        return _ticks(self.right)

    @property
    def y_ticks(self) -> list[float]:
        return _ticks(self.top)


def calibration_axes(calibration: CalibrationCurve) -> Axes:
    """With a rare outcome, all the bins lie in a corner of the whole square."""
    top = _round_up(max(max(b.predicted, b.observed.high or 0) for b in calibration.bins))
    return Axes(top, top)


def decision_axes(curve: DecisionCurve, threshold: float) -> Axes:
    top = _round_up(max(*curve.model, *curve.treat_all))
    return Axes(_round_up(max(0.6, 2 * threshold)), top, -top / 5)


def _round_up(value: float) -> float:
    return next((top for top in _ROUND_TOPS if top >= value), 1.0)


def _ticks(top: float) -> list[float]:
    steps = {"1": 5, "3": 3, "6": 3}.get(f"{top:e}"[0], 4)
    return np.linspace(0, top, steps + 1).round(4).tolist()

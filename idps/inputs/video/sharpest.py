"""Choose the frames to score from the stretches of a video that are not frozen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from classifiers.assessment import QualityThresholds
from idps.inputs.video.decoded_frame import Frame

_FEWEST, _MOST, _SECONDS_EACH = 12, 120, 2.5
_WINDOW_S, _MAX_WINDOWS = 0.4, 2048
_NEARBY_S = 2.0
_BLURRED_BESIDE_NEARBY, _BLURRED_BESIDE_BEST = 0.7, 0.35
_ALIKE = 0.8


@dataclass(frozen=True, eq=False)
class _Candidate:
    index: int
    time_s: float
    sharpness: float
    is_red: bool
    pattern: NDArray[np.float16]


class SharpestFrames:
    """Records the sharpest frame of each short window, without its pixels, in bounded memory.

    Args:
        duration_s: The video's length, if known. A short one has shorter windows.
    """

    def __init__(self, duration_s: float | None = None) -> None:
        self._candidates: list[_Candidate] = []
        self._frozen: list[_Candidate] = []
        self._first: list[tuple[int, float]] = []
        self._window_s = self._closes_s = min(_WINDOW_S, (duration_s or np.inf) / (2 * _FEWEST))
        self._best: Frame | None = None
        self._sharpness = -1.0

    def feed(self, frame: Frame) -> None:
        if len(self._first) <= _FEWEST:
            self._first.append((frame.index, frame.time_s))
        if frame.time_s >= self._closes_s:
            self._close_window()
            self._closes_s = frame.time_s + self._window_s
        sharpness = frame.sketch.sharpness()
        if sharpness > self._sharpness:
            self._best, self._sharpness = frame, sharpness

    def add_frozen(self, frame: Frame) -> None:
        """Record a freeze's frame. It is scored anyway, so its neighbours must add to it."""
        self._close_window()
        self._frozen.append(_describe(frame, frame.sketch.sharpness()))

    def chosen(
        self, duration_s: float, freezes: Sequence[tuple[float, float]] = ()
    ) -> list[tuple[int, float]]:
        """Return the index and time of each frame chosen outside the `freezes`, in order.

        Frames compete only with their neighbours in time and of their own light, since a wide or
        white-light view is sharper than a magnified one. Red frames keep a quarter of the places,
        because a bleeding lesion is red under narrow bands too.
        """
        if len(self._first) <= _FEWEST:  # Archives pack a lesion's stills into such "videos".
            return [one for one in self._first if not any(a <= one[1] < b for a, b in freezes)]
        self._close_window()
        starts, ends = np.reshape([0, *np.ravel(freezes), np.inf], (-1, 2)).T
        at = np.searchsorted(starts, [one.time_s for one in self._candidates], "right") - 1
        live = [one for one, n in zip(self._candidates, at, strict=True) if one.time_s < ends[n]]
        live_s = duration_s - sum(end - start for start, end in freezes)
        places = int(np.clip(live_s / _SECONDS_EACH, _FEWEST, _MOST))
        chosen: list[_Candidate] = []
        for is_red in (False, True):
            lit = [one for one in live if one.sharpness > 0 and one.is_red == is_red]
            frozen = [one for one in self._frozen if one.is_red == is_red]
            chosen += _spread(lit, frozen, places)
            places //= 4 if chosen or frozen else 1
        if not (chosen or freezes):  # A blank video still gives one frame, to be rejected.
            chosen = live[len(live) // 2 :][:1]
        return sorted((one.index, one.time_s) for one in chosen)

    def _close_window(self) -> None:
        if self._best is not None:
            self._candidates.append(_describe(self._best, self._sharpness))
        self._best, self._sharpness = None, -1.0
        if len(self._candidates) == _MAX_WINDOWS:
            pairs = zip(self._candidates[::2], self._candidates[1::2], strict=True)
            self._candidates = [
                max(pair, key=lambda c: (not c.is_red, c.sharpness)) for pair in pairs
            ]
            self._window_s *= 2


def _describe(frame: Frame, sharpness: float) -> _Candidate:
    sketch = frame.sketch
    return _Candidate(
        frame.index, frame.time_s, sharpness * sketch.shows_tissue, _is_red(frame), sketch.pattern()
    )


def _is_red(frame: Frame) -> bool:
    """Whether it is too pink or orange for narrow-band light."""
    pixels = frame.rgb(64).reshape(-1, 3)
    lit = pixels[(pixels[:, 1] > 25) & (pixels[:, 1] < 225)] + np.float32(1)
    if not len(lit):
        return False
    red, _, blue = np.log(np.median(lit / lit[:, 1:2], axis=0))
    usual = QualityThresholds()
    return bool(red > 0.25 and not usual.blue_range[0] <= blue <= usual.max_pink - red / 4)


def _spread(
    candidates: list[_Candidate], frozen: list[_Candidate], places: int
) -> list[_Candidate]:
    """Take from each of `places` equal stretches the sharpest frame that shows a new view."""
    if not candidates:
        return []
    times, sharpness = np.array([(one.time_s, one.sharpness) for one in candidates + frozen]).T
    own = sharpness[: len(candidates)]
    floor = _BLURRED_BESIDE_BEST * np.quantile(sharpness, 0.95)
    chosen: dict[int, _Candidate] = {}
    for number in np.argsort(-own, kind="stable").tolist():
        one, stretch = candidates[number], number * places // len(candidates)
        nearby = sharpness[np.abs(times - one.time_s) <= _NEARBY_S].max()
        if stretch in chosen or one.sharpness < max(floor, _BLURRED_BESIDE_NEARBY * nearby):
            continue
        if not any(_alike(one, other) for other in (*chosen.values(), *frozen)):
            chosen[stretch] = one
    return list(chosen.values())


def _alike(one: _Candidate, other: _Candidate) -> bool:
    same_size = one.pattern.shape == other.pattern.shape
    return same_size and float(one.pattern.astype(np.float32) @ other.pattern) > _ALIKE

"""Whether a map tells the truth about the network, and two maps that know nothing of it.

Maps are compared in small cells. Taking away single pixels would mostly measure the noise that
this adds, and would favour fine maps over coarse ones.
"""

from functools import cached_property

import cv2
import numpy as np
import torch
from scipy.stats import spearmanr

from idps.explanations.methods import attribute
from idps.explanations.results import SHARES, Checks, Plane
from idps.explanations.subjects import Subject

_CELLS_ACROSS = 28


class Checker:
    """Checks any number of maps of one subject."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        height, width = subject.inside.shape
        self._grid = (_CELLS_ACROSS, max(round(_CELLS_ACROSS * height / width), 1))
        self._field = self._cells(subject.inside.astype(np.float32)) > 0
        self._whole = self._output(np.ones(self._field.shape, bool))
        self._none = self._output(np.zeros(self._field.shape, bool)) / self._whole

    def check(self, plane: Plane, method: str | None = None) -> Checks:
        """The curves of a map and, if its method is given, the randomisation check."""
        values = self._cells(plane)[self._field]
        ties = np.random.default_rng(1).random(len(values))
        rank = np.full(self._field.shape, np.inf)
        rank[self._field] = np.lexsort((ties, -values)).argsort() / len(values)
        deletion = [self._output(rank >= share) / self._whole for share in SHARES[1:-1]]
        insertion = [self._output(rank < share) / self._whole for share in SHARES[1:-1]]
        return Checks(
            deletion=(1.0, *deletion, self._none),
            insertion=(self._none, *insertion, 1.0),
            randomised=self._likeness(values, method) if method else None,
        )

    def random_map(self, seed: int = 0) -> Plane:
        noise = np.random.default_rng(seed).random(self._field.shape, np.float32)
        return self._pixels(noise)

    def edge_map(self) -> Plane:
        """The Sobel filter's response to the picture."""
        grey = self._subject.picture[0].mean(0).numpy()
        return np.hypot(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))

    @cached_property
    def _spoilt(self) -> Subject:
        return self._subject.randomised()

    def _likeness(self, values: Plane, method: str) -> float:
        others = self._cells(attribute(self._spoilt, method))[self._field]
        if not (np.ptp(values) and np.ptp(others)):
            return 0.0
        # A map that only changes its sign has not been changed by what the network learnt.
        return abs(float(spearmanr(values, others).statistic))

    def _output(self, kept: np.ndarray) -> float:
        subject, mask = self._subject, torch.from_numpy(self._pixels(kept.astype(np.float32)))
        return subject.forward(subject.blurred.lerp(subject.picture, mask)).sigmoid().item()

    def _cells(self, plane: Plane) -> Plane:
        return cv2.resize(plane * self._subject.inside, self._grid, interpolation=cv2.INTER_AREA)

    def _pixels(self, cells: Plane) -> Plane:
        size = self._subject.inside.shape[::-1]
        return cv2.resize(cells, size, interpolation=cv2.INTER_NEAREST_EXACT)

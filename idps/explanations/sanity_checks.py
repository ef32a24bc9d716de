"""Check whether a map is faithful to the network, against two maps that ignore it.

Maps are compared in small cells. Taking away single pixels would mostly measure the noise that
this adds, and would favour fine maps over coarse ones.
"""

import cv2
import numpy as np
import torch
from scipy.stats import spearmanr

from idps.explanations.attribution import SHARES, Checks, Plane
from idps.explanations.methods import attribute
from idps.explanations.network_outputs import NetworkOutput

_CELLS_ACROSS = 28
_SHUFFLES = 5  # at most


class Checker:
    """Checks any number of maps of one subject. `seed` draws the shuffles and the random map."""

    def __init__(self, subject: NetworkOutput, seed: int = 0) -> None:
        self._subject, self._seed = subject, seed
        height, width = subject.inside.shape
        self._grid = (_CELLS_ACROSS, max(round(_CELLS_ACROSS * height / width), 1))
        self._field = self._cells(subject.inside.astype(np.float32)) > 0
        self._whole, self._none = self._output(self._field), self._output(~self._field)
        # A probability has a scale of its own. A share of the field may be 0.1% or 50%.
        self._unit = 1.0 if subject.log_odds else self._whole or 1.0

    def check(self, plane: Plane, method: str | None = None) -> Checks:
        """The curves of a map and, if its method is given, the randomisation check."""
        values = self._cells(plane)[self._field]
        ties = np.random.default_rng([self._seed, 1]).random(len(values))
        rank = np.full(self._field.shape, np.inf)
        rank[self._field] = np.lexsort((ties, -values)).argsort() / len(values)
        deletion = [self._output(rank >= share) for share in SHARES[1:-1]]
        insertion = [self._output(rank < share) for share in SHARES[1:-1]]
        return Checks(
            deletion=tuple(y / self._unit for y in (self._whole, *deletion, self._none)),
            insertion=tuple(y / self._unit for y in (self._none, *insertion, self._whole)),
            randomised=self._likeness(values, method) if method else None,
        )

    def random_map(self) -> Plane:
        noise = np.random.default_rng(self._seed).random(self._field.shape, np.float32)
        return self._pixels(noise)

    def edge_map(self) -> Plane:
        """The Sobel filter's response to the image."""
        grey = self._subject.image[0].mean(0).numpy()
        return np.hypot(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))

    def _likeness(self, values: Plane, method: str) -> float | None:
        if not np.ptp(values):
            return None
        for attempt in range(_SHUFFLES):
            spoilt = self._subject.randomised(self._seed * _SHUFFLES + attempt)
            others = self._cells(attribute(spoilt, method))[self._field]
            # Guided Grad-CAM goes blank if a shuffle turns Grad-CAM negative, which proves nothing.
            if np.ptp(others):
                # A map that only changes its sign does not depend on the trained weights.
                return abs(float(spearmanr(values, others).statistic))
        return 0.0

    def _output(self, kept: np.ndarray) -> float:
        subject, mask = self._subject, self._pixels((kept | ~self._field).astype(np.float32))
        image = subject.blurred.lerp(subject.image, torch.from_numpy(mask))
        return subject.as_output(subject.forward(image))

    def _cells(self, plane: Plane) -> Plane:
        return cv2.resize(plane * self._subject.inside, self._grid, interpolation=cv2.INTER_AREA)

    def _pixels(self, cells: Plane) -> Plane:
        size = self._subject.inside.shape[::-1]
        return cv2.resize(cells, size, interpolation=cv2.INTER_NEAREST_EXACT)

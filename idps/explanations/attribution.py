"""What `explain` returns."""

import os
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from idps.core import ModelInfo
from idps.explanations.catalogue import FAILS_FROM

Plane = NDArray[np.float32]

SHARES = (0.0, 0.05, 0.15, 0.3, 0.6, 1.0)
"""The shares of the field at which the curves are measured."""


@dataclass(frozen=True, kw_only=True)
class Checks:
    """The checks of a map. The curves give the output at each of `SHARES`.

    That is the probability of the comparison network's call, or else the share of the field over
    that in the whole image.

    Attributes:
        deletion: As the map's highest parts are blurred away. It should fall quickly.
        insertion: As they are put back into a blurred image. It should rise quickly.
        randomised: The size of its rank correlation with the map of a network whose last layers
            are shuffled. Near 1, the map depends on the image and not on the weights.
            It is None for a blank map.
    """

    deletion: tuple[float, ...]
    insertion: tuple[float, ...]
    randomised: float | None = None

    @property
    def deletion_area(self) -> float:
        return _area(self.deletion)

    @property
    def insertion_area(self) -> float:
        return _area(self.insertion)

    @property
    def fails_randomisation(self) -> bool:
        return self.randomised is not None and self.randomised >= FAILS_FROM

    @property
    def faithfulness(self) -> float:
        """The insertion area less the deletion area. For a random map it is near 0."""
        return self.insertion_area - self.deletion_area


@dataclass(frozen=True, kw_only=True, eq=False)
class Attribution:
    """One method's map.

    Attributes:
        values: For each pixel of `Explanation.picture`, in the method's own units. Higher values
            support the output more. It is 0 wherever the image is blanked.
        checks: Its checks, if they were asked for.
    """

    values: Plane = field(repr=False)
    checks: Checks | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Explanation:
    """What drove one output for one image.

    Attributes:
        target: A JES type, "flatness" or "network".
        question: What the maps answer.
        finding: What the network found, in words.
        output: The number that is explained: the share of the field that is vessel of that type,
            or that is relief, or the probability of the comparison network's call.
        basis: What that network was trained on.
        picture: The field of view as RGB, with all that may be text blanked.
        maps: By method.
        unsuitable: The methods that were left out of "all", and why.
        chance: The curves of a random map, if the maps were checked.
        model: The model that accepted the image.
        language: That of `question`, `finding`, `basis` and the page.
    """

    target: str
    question: str
    finding: str
    output: float
    basis: str
    picture: NDArray[np.uint8] = field(repr=False)
    maps: dict[str, Attribution]
    unsuitable: dict[str, str]
    chance: Checks | None
    model: ModelInfo = field(repr=False)
    language: str = "en"

    def save(self, out: str | os.PathLike[str]) -> None:
        """Write a self-contained page and PNGs into a folder, in place of an earlier explanation.

        Raises:
            OutputError: It cannot be written, or a file that is not idps's is in the way.
        """
        from idps.explanations.explanation_page import destination_for, render_files

        destination_for(out, self.maps).write(render_files(self))


def _area(curve: tuple[float, ...]) -> float:
    # Without the cap, one faint finding that blurring happens to strengthen would swamp the rest.
    return float(np.trapezoid(np.minimum(curve, 1), SHARES))

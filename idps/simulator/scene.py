"""What a simulated frame shows, and the truth that comes with it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

REFERENCE_WIDTH = 576
"""The simulator's lengths are in pixels of a field this wide, at zoom 1."""

FIELD_WIDTH_MM = 5.0
"""How wide the simulated field is at zoom 1."""


@dataclass(frozen=True, kw_only=True)
class Scene:
    """The findings to draw. Everything else about the frame comes from the seed.

    Attributes:
        worst: The worst JES type present: "A", "B1", "B2" or "B3".
        zoom: Magnification, where 1 is usual and the field is `FIELD_WIDTH_MM / zoom` wide.
        avas: How many avascular areas to try to place.
        ava_mm: Their typical major axis.
        nodular: Whether the surface has nodules.
        brownish: How brown the lesion is between its vessels, from 0 to 1.
        artefacts: How much glare, blood, mucus, bubbles, lumen and defocus, from 0 to 1.
        mottling: How much the mucosa between the vessels varies, from 0 for not at all to 1.
        white_light: Light the mucosa with white light instead of narrow bands.
    """

    worst: str = "B1"
    zoom: float = 1.0
    avas: int = 0
    ava_mm: float = 0.45
    nodular: bool = False
    brownish: float = 0.6
    artefacts: float = 0.5
    white_light: bool = False
    mottling: float = 1.0

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Scene":
        """A scene from the range that training covers, rich in the rare findings."""
        worst = str(rng.choice(["A", "B1", "B2", "B3"], p=[0.12, 0.33, 0.27, 0.28]))
        many = rng.random() < 0.65
        with_avas = rng.random() < {"A": 0.0, "B1": 0.1, "B2": 0.6, "B3": 0.25}[worst]
        return cls(
            worst=worst,
            zoom=float(np.exp(rng.uniform(np.log(0.6), np.log(1.7)))),
            avas=with_avas * int(rng.integers(4, 45) if many else rng.integers(1, 4)),
            ava_mm=float(rng.uniform(0.18, 0.55) if many else np.exp(rng.uniform(-0.6, 1.2))),
            nodular=bool(rng.random() < (0.45 if worst == "B3" else 0.12)),
            brownish=float(rng.random()),
            artefacts=float(rng.random()),
        )


@dataclass(frozen=True, kw_only=True)
class SimulatedFrame:
    """A picture and its exact truth, all the same size.

    Attributes:
        picture: RGB, black outside the field.
        inside: The field of view.
        vessel: How much of each pixel a visible IPCL covers, from 0 to 1.
        types: 1 to 4 for A, B1, B2 and B3 wherever `vessel` is above 0.
        branching: The fine twigs of the normal branching network, which are not IPCLs.
        avas: The number, from 1, of the avascular area that each pixel lies in.
        unassessable: Glare, bubbles, blood, mucus, lumen and heavy defocus.
        relief: Nodules and the creases between them.
        brownish: Where the mucosa between the vessels is tinted brown, from 0 to 1.
        squamous: Whether this is magnified squamous mucosa under narrow-band light.
        um_per_px: The scale.
    """

    picture: NDArray[np.uint8]
    inside: NDArray[np.bool_]
    vessel: NDArray[np.float32]
    types: NDArray[np.uint8]
    branching: NDArray[np.bool_]
    avas: NDArray[np.uint8]
    unassessable: NDArray[np.bool_]
    relief: NDArray[np.bool_]
    brownish: NDArray[np.float32]
    squamous: bool
    um_per_px: float

"""The columns that describe each connected vessel, for frames and for users' own masks."""

from dataclasses import fields

import numpy as np
from numpy.typing import NDArray

from vessel import Vessels


def vessel_columns(
    vessels: Vessels, *, scale: float = 1.0, left: float = 0.0, top: float = 0.0
) -> dict[str, NDArray]:
    """Measurements in source pixels, from a mask that starts at (`left`, `top`) of the source.

    `scale` is the number of source pixels in one mask pixel. `x` and `y` lie on the vessel, and
    `left`, `top`, `right` and `bottom` bound it. A vessel that is `cut` leaves the field.
    """
    return {
        "x": left + (vessels.x + 0.5) * scale - 0.5,
        "y": top + (vessels.y + 0.5) * scale - 0.5,
        "length_px": vessels.length * scale,
        "diameter_px": vessels.diameter * scale,
        "tortuosity": vessels.tortuosity,
        "loops": vessels.loops,
        "cut": vessels.cut,
        "left": left + vessels.left * scale,
        "top": top + vessels.top * scale,
        "right": left + vessels.right * scale,
        "bottom": top + vessels.bottom * scale,
    }


def no_vessels() -> dict[str, NDArray]:
    """The same columns without rows."""
    return vessel_columns(Vessels(*(np.zeros(0) for _ in fields(Vessels))))

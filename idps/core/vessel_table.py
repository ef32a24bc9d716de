"""The columns that describe each connected vessel, for frames and for users' own masks."""

from dataclasses import fields

import numpy as np
from numpy.typing import NDArray

from idps.inputs import ViewTransform
from vessel import Vessels

_BOX = ("left", "top", "right", "bottom")


def vessel_columns(vessels: Vessels, transform: ViewTransform | None = None) -> dict[str, NDArray]:
    """Return the measurements in source pixels. Without a transform, the mask is the source.

    `x` and `y` lie on the vessel, and `left`, `top`, `right` and `bottom` bound it. A vessel that
    is `cut` leaves the field.
    """
    transform = transform or ViewTransform((0, 0, 1, 1), (1, 1))
    x, y = transform.points_to_source(np.column_stack([vessels.x, vessels.y])).T
    boxes = np.column_stack([vessels.left, vessels.top, vessels.right, vessels.bottom])
    return {
        "x": x,
        "y": y,
        "length_px": vessels.length * transform.scale,
        "diameter_px": vessels.diameter * transform.scale,
        "tortuosity": vessels.tortuosity,
        "loops": vessels.loops,
        "cut": vessels.cut,
        **dict(zip(_BOX, transform.edges_to_source(boxes).T, strict=True)),
    }


def no_vessels() -> dict[str, NDArray]:
    """The same columns without rows."""
    return vessel_columns(Vessels(*(np.zeros(0) for _ in fields(Vessels))))

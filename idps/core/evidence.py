"""The maps and measurements of one frame."""

from dataclasses import dataclass
from dataclasses import field as dataclass_field
from enum import IntEnum
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from ava import Ava, size_class
from classifiers import JesType
from idps.core.vessels import no_vessels, vessel_graph
from idps.inputs import Field, ViewTransform
from idps.network import Maps

if TYPE_CHECKING:
    import networkx as nx

VESSEL_FROM = 128
"""The value of `Maps.vessel` from which a pixel is vessel."""


class Label(IntEnum):
    """The values of a mask: the `JesType`s, and what is not vessel."""

    MUCOSA = 0
    A = JesType.A.value
    B1 = JesType.B1.value
    B2 = JesType.B2.value
    B3 = JesType.B3.value
    AVA = 5
    UNASSESSABLE = 6


PALETTE = {
    Label.MUCOSA: (0, 0, 0),
    Label.A: (255, 255, 255),
    Label.B1: (86, 180, 233),
    Label.B2: (240, 228, 66),
    Label.B3: (213, 94, 0),
    Label.AVA: (0, 158, 115),
    Label.UNASSESSABLE: (110, 110, 110),
}
"""Okabe and Ito's colours, which stay apart for colour-blind readers."""


def is_vessel(labels: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (labels >= Label.A.value) & (labels <= Label.B3.value)


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """A frame's maps and measurements. It holds no image.

    Attributes:
        field: Where the field of view lies in the source.
        maps: The network's output for the view, which is the field's box at a standard size.
            In a corrected frame, the vessels that were painted are added to it.
        labels: A `Label` for each pixel of the view.
        vessels: Columns with an entry for each connected vessel, in source pixels; see
            `idps.core.vessels.vessel_columns`. `type` holds its `Label`.
        avas: The avascular areas, largest first, in source pixels.
        um_per_px: The size of a source pixel, if the scale is known.
        lesion: Left, top, right and bottom of the lesion in source pixels, from a modality without
            vessels. It has no maps or AVAs, and labels as mucosa only what it measured.
    """

    field: Field
    maps: Maps
    labels: NDArray[np.uint8]
    vessels: dict[str, NDArray] = dataclass_field(default_factory=no_vessels)
    avas: tuple[Ava, ...] = ()
    um_per_px: float | None
    lesion: tuple[float, ...] | None = None

    @property
    def transform(self) -> ViewTransform:
        """Converts coordinates between the view and the source."""
        return ViewTransform(self.field.box, self.labels.shape)

    def vessel_graph(self) -> "nx.MultiGraph":
        """Return the ends and junctions as nodes, and the branches as edges, in source pixels.

        The attributes are those of exported GraphML, and unknown ones are left out. `vessel` is a
        row of `vessels`.
        """
        return vessel_graph(self.labels, self.vessels, self.transform, self.um_per_px)

    def ava_class(self, area: Ava) -> str | None:
        """The JES size class of one of `avas`, if the scale is known."""
        return size_class(area.major_axis * self.um_per_px / 1000) if self.um_per_px else None

    def labels_at(self, width: int, height: int) -> NDArray[np.uint8]:
        """The labels of the field's box at another size, with smooth vessel edges."""
        size = (width, height)
        vessel = is_vessel(self.labels)
        types, background = self.labels * vessel, self.labels * ~vessel
        nearby = np.where(vessel, types, cv2.dilate(types, np.ones((3, 3), np.uint8)))
        likely = np.where(vessel, self.maps.vessel, np.minimum(self.maps.vessel, VESSEL_FROM - 1))
        covered = cv2.resize(likely, size, interpolation=cv2.INTER_CUBIC) >= VESSEL_FROM
        nearby, background = (
            cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST_EXACT)
            for plane in (nearby, background)
        )
        return cv2.copyTo(nearby, nearby * covered, background)

    def mask(self) -> NDArray[np.uint8]:
        """The labels at the size of the upright source. Outside the field is unassessable."""
        mask = np.full(self.field.source_size[::-1], Label.UNASSESSABLE, np.uint8)
        mask[self.transform.window] = self.labels_at(*self.transform.box_size)
        return mask

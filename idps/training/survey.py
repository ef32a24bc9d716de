"""Read every frame and its labels once, so that a fault shows before training and not after."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from classifiers import Refusal
from idps.bundle import Rules
from idps.errors import InputError
from idps.inputs import Field, View, find_field, take_view
from idps.network import Runtime, predict_maps
from idps.originals import picture_digest
from idps.reading import Reading, read_view
from idps.training.labels import Labelled, Truth
from idps.training.patients import likeness

FOREIGN_REFUSALS = (Refusal.NOT_NARROW_BAND, Refusal.DISCOLOURED, Refusal.NO_IPCLS)


@dataclass(frozen=True, kw_only=True, eq=False)
class Surveyed:
    """What is kept in memory of a labelled frame.

    Attributes:
        frame: Reads it again.
        field: Its field of view.
        view_size: That of the starting model.
        marks: What `Seen` knows it by.
        likeness: Finds its copies.
        digest: Changes with the picture or its labels.
        foreign: The starting model takes it for something else than magnified squamous mucosa.
    """

    frame: Labelled
    field: Field
    view_size: int
    marks: frozenset[str]
    likeness: NDArray[np.float32]
    digest: str
    foreign: bool

    def open(self, zoom: float) -> tuple[View, Truth]:
        rgb, _ = self.frame.picture()
        return view_at(rgb, self.field, self.view_size, zoom), self.frame.truth(rgb)


def survey(frame: Labelled, runtime: Runtime, view_size: int, zoom: float) -> Surveyed | None:
    """Read a frame. It is None if its labels say nothing."""
    rgb, key = frame.picture()
    if not (truth := frame.truth(rgb)):
        return None
    if (field := find_field(rgb)) is None:
        raise InputError(f"{frame.origin.name}: the picture is blank")
    views = {each: view_at(rgb, field, view_size, each) for each in {1.0, zoom}}
    return Surveyed(
        frame=frame,
        field=field,
        view_size=view_size,
        marks=frozenset({key, *map(picture_digest, views.values())}),
        likeness=likeness(views[1.0].picture),
        digest=key + truth.digest,
        foreign=look(views[zoom], runtime, Rules(view_size=view_size)).refusal in FOREIGN_REFUSALS
        and not truth.taken_in,
    )


def view_at(rgb: NDArray[np.uint8], field: Field, view_size: int, zoom: float) -> View:
    return take_view(rgb, field, size=round(view_size / zoom))


def look(view: View, runtime: Runtime, rules: Rules) -> Reading:
    return read_view(view, predict_maps(runtime, view.picture, view.inside), rules)

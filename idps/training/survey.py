"""Read every frame and its labels once, so that a fault shows before training and not after."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from classifiers import Assessment, KindProbabilities, RejectionReason
from idps.analysis import Measurement, classify, read_view
from idps.core import Rules
from idps.errors import InputError
from idps.inputs import Field, View, find_field, picture_digest, take_view
from idps.network import Runtime, predict_maps
from idps.training.labels.truth import VESSELS, Labelled, Truth, among
from idps.training.patients import likeness

FOREIGN_REASONS = (
    RejectionReason.NOT_NARROW_BAND,
    RejectionReason.DISCOLOURED,
    RejectionReason.NO_IPCLS,
    RejectionReason.UNCLEAR_IPCLS,
)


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
        kinds: What the starting model's frame classifier takes it for, if it has one.
        shows_vessels: Its labels say that vessels can be seen in it.
        foreign: The starting model takes it for something else than magnified squamous mucosa.
    """

    frame: Labelled
    field: Field
    view_size: int
    marks: frozenset[str]
    likeness: NDArray[np.float32]
    digest: str
    kinds: KindProbabilities | None
    shows_vessels: bool
    foreign: bool

    def open(self, zoom: float) -> tuple[View, Truth]:
        rgb, _ = self.frame.picture()
        return view_at(rgb, self.field, self.view_size, zoom), self.frame.truth(rgb)


def survey(
    frame: Labelled, runtime: Runtime, classifier: Runtime | None, rules: Rules, zoom: float
) -> Surveyed | None:
    """Read a frame. It is None if its labels say nothing."""
    rgb, key = frame.picture()
    if not (truth := frame.truth(rgb)):
        return None
    if (field := find_field(rgb)) is None:
        raise InputError(f"{frame.origin.name}: the picture is blank")
    views = {each: view_at(rgb, field, rules.view_size, each) for each in {1.0, zoom}}
    kinds, strict = classify(classifier, rgb, field), replace(rules, waived=())
    # Either network can tell that it is foreign: the classifier may take it for a spoilt view.
    opinions = (Assessment(kinds=kinds), look(views[zoom], runtime, rules).assessment)
    foreign = any(strict.rejection(opinion) in FOREIGN_REASONS for opinion in opinions)
    return Surveyed(
        frame=frame,
        field=field,
        view_size=rules.view_size,
        marks=frozenset({key, *map(picture_digest, views.values())}),
        likeness=likeness(views[1.0].picture),
        digest=key + truth.digest,
        kinds=kinds,
        shows_vessels=bool(truth.taken_in or len(truth.boxes) or among(truth.marks, VESSELS).any()),
        foreign=foreign and not truth.taken_in,
    )


def view_at(rgb: NDArray[np.uint8], field: Field, view_size: int, zoom: float) -> View:
    return take_view(rgb, field, size=round(view_size / zoom))


def look(view: View, runtime: Runtime, rules: Rules) -> Measurement:
    return read_view(view, predict_maps(runtime, view.picture, view.inside), rules)

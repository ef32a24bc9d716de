"""Read every frame and its labels once, to find errors before training starts."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from classifiers import Assessment, KindProbabilities, RejectionReason
from idps.analysis import Measurement, frame_kinds, measure_view
from idps.core import Rules
from idps.errors import InputError
from idps.inputs import Field, View, find_field, take_view, view_digest
from idps.network import Runtime, predict_maps
from idps.training.labels.truth import VESSELS, Labelled, Truth, is_any_of
from idps.training.patients import coarse_signature

OTHER_ORGAN_REASONS = (
    RejectionReason.NOT_NARROW_BAND,
    RejectionReason.DISCOLOURED,
    RejectionReason.NO_IPCLS,
    RejectionReason.UNCLEAR_IPCLS,
)


@dataclass(frozen=True, kw_only=True, eq=False)
class InspectedFrame:
    """What is kept in memory of a labelled frame.

    Attributes:
        frame: Reads it again.
        field: Its field of view.
        view_size: That of the starting model.
        identifiers: Its identifiers in a model's `Provenance`.
        coarse_signature: A descriptor that finds its copies.
        digest: Changes with the image or its labels.
        kinds: The probabilities from the starting model's frame classifier, if it has one.
        shows_vessels: Its labels say that vessels can be seen in it.
        other_organ: The starting model rejects it as not magnified squamous mucosa.
    """

    frame: Labelled
    field: Field
    view_size: int
    identifiers: frozenset[str]
    coarse_signature: NDArray[np.float32]
    digest: str
    kinds: KindProbabilities | None
    shows_vessels: bool
    other_organ: bool

    def open(self, zoom: float) -> tuple[View, Truth]:
        rgb, _ = self.frame.image()
        return view_at(rgb, self.field, self.view_size, zoom), self.frame.truth(rgb)


def inspect_frame(
    frame: Labelled, runtime: Runtime, classifier: Runtime | None, rules: Rules, zoom: float
) -> InspectedFrame | None:
    """Read a frame. Return None if nothing in it is labelled."""
    rgb, key = frame.image()
    if not (truth := frame.truth(rgb)):
        return None
    if (field := find_field(rgb)) is None:
        raise InputError(f"{frame.origin.name}: the image is blank")
    views = {each: view_at(rgb, field, rules.view_size, each) for each in {1.0, zoom}}
    kinds, strict = frame_kinds(classifier, rgb, field), replace(rules, waived=())
    # Both networks are asked, since the classifier may see only a spoilt view.
    assessments = (
        Assessment(kinds=kinds),
        segment_and_measure(views[zoom], runtime, rules).assessment,
    )
    other = any(strict.rejection(assessment) in OTHER_ORGAN_REASONS for assessment in assessments)
    return InspectedFrame(
        frame=frame,
        field=field,
        view_size=rules.view_size,
        identifiers=frozenset({key, *map(view_digest, views.values())}),
        coarse_signature=coarse_signature(views[1.0].image),
        digest=key + truth.digest,
        kinds=kinds,
        shows_vessels=bool(
            truth.taken_in or len(truth.boxes) or is_any_of(truth.marks, VESSELS).any()
        ),
        other_organ=other and not truth.taken_in,
    )


def view_at(rgb: NDArray[np.uint8], field: Field, view_size: int, zoom: float) -> View:
    return take_view(rgb, field, size=round(view_size / zoom))


def segment_and_measure(view: View, runtime: Runtime, rules: Rules) -> Measurement:
    return measure_view(view, predict_maps(runtime, view.image, view.inside), rules)

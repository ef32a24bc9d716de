"""The evidence on a frozen frame. Nothing else in the live display knows what kind it is."""

from dataclasses import dataclass

from idps.evidence import PALETTE, Label
from idps.inputs import View
from idps.live.framing import Rgb
from idps.reports.calls import Call, call_of
from idps.reports.pictures import VESSEL_LABELS, Plate
from idps.results import FrameResult, LesionResult

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Finding:
    """One short fact beside the call. It is `against` a negative call if it should give pause."""

    name: str
    value: str
    against: bool


def draw_evidence(frame: FrameResult, view: View) -> Rgb:
    """The view under the frame's maps, if it has any, and blank wherever the view is."""
    evidence = frame.evidence
    if evidence is None:
        return view.picture
    labels = evidence.labels_at(*view.inside.shape[::-1]) * view.inside
    plate = Plate(
        number=1, frame=frame, evidence=evidence, picture=view.picture, labels=labels, gone=False
    )
    return plate.annotated()


def legend(frame: FrameResult) -> tuple[tuple[str, Colour], ...]:
    """What each colour of `draw_evidence` means."""
    if frame.load_evidence is None:
        return ()
    named = [(label.name, PALETTE[label]) for label in (*VESSEL_LABELS, Label.AVA)]
    return (*named, ("Unassessable", PALETTE[Label.UNASSESSABLE]))


def finding(lesion: LesionResult) -> Finding | None:
    """The worst vessel type, which speaks against a shallow call if it is B3."""
    if not lesion.jes_type:
        return None
    shallow = call_of(lesion) == Call.SHALLOW and not lesion.model.outcome
    against = shallow and lesion.jes_type == "B3"
    return Finding("Despite type" if against else "Worst JES type", lesion.jes_type, against)

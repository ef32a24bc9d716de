"""Draw the evidence on a frozen frame, for any modality."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from idps.base import tr
from idps.core import PALETTE, FrameResult, Label, LesionResult
from idps.inputs import View
from idps.live.field_tracking import Rgb
from idps.live.text_painter import INK, Colour, TextPainter
from idps.reports import VESSEL_LABELS, FrameOverlay, ScaleBar, caution


@dataclass(frozen=True)
class EvidenceNote:
    """One short fact beside the prediction. It has a `caution` if the two disagree."""

    name: str
    value: str
    caution: str | None


def draw_evidence(frame: FrameResult, view: View) -> Rgb:
    """The view under the frame's maps, if it has any, and blank wherever the view is."""
    evidence = frame.evidence
    if evidence is None:
        return view.image
    labels = evidence.labels_at(*view.inside.shape[::-1]) * view.inside
    overlay = FrameOverlay(
        number=1,
        frame=frame,
        evidence=evidence,
        image=view.image,
        labels=labels,
        source_missing=False,
    )
    bar = overlay.scale_bar(view.inside.shape[1])
    return _with_scale(overlay.annotated(), bar) if bar else overlay.annotated()


def legend(frame: FrameResult) -> tuple[tuple[str, Colour], ...]:
    """What each colour of `draw_evidence` means."""
    if frame.load_evidence is None:
        return ()
    named = [(label.name, PALETTE[label]) for label in (*VESSEL_LABELS, Label.AVA)]
    if frame.model and not frame.model.modality.has_vessels:
        named = [(tr("Lesion"), PALETTE[Label.AVA])]
    return (*named, (tr("Unassessable"), PALETTE[Label.UNASSESSABLE]))


def finding(lesion: LesionResult) -> EvidenceNote | None:
    """The worst vessel type, if vessels were typed."""
    worst = lesion.jes_type
    return EvidenceNote(tr("Worst JES type"), worst, caution(lesion)) if worst else None


def _with_scale(picture: Rgb, bar: ScaleBar) -> Rgb:
    image = Image.fromarray(picture)
    pen, unit = TextPainter(image), max(image.size) // 70
    bottom, right = image.height - unit, unit + round(bar.share * image.width)
    pen.rectangle((0, bottom - 4 * unit, max(right, 9 * unit) + unit, image.height), (0, 0, 0))
    pen.rectangle((unit, bottom - unit // 2, right - 1, bottom), INK)
    pen.write_line((unit, bottom - unit - unit // 2), bar.text, 2 * unit)
    return np.asarray(image)

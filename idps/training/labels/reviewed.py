"""Training labels from the corrections of a reviewed run."""

from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

import numpy as np
from numpy.typing import NDArray

from idps.core import FrameResult, Label
from idps.corrections import Action, Correction, Corrections, segmentation_id
from idps.errors import InputError
from idps.inputs import take_view
from idps.runs import Run
from idps.training.labels.truth import TYPED, Labelled, Mark, Truth, is_any_of
from idps.training.origins import Origin


def reviewed_frames(run: Run, out: Path) -> tuple[list[Labelled], list[Origin], int]:
    """Return the frames whose corrections give labels, and the origins of the others.

    The third value counts the frames that were confirmed under another network or zoom.
    """
    corrections, frames, others = Corrections.load(out).frames, [], []
    shown, outdated = segmentation_id(run.bundle, run.settings), 0
    for lesion in run.lesions:
        origins = {
            entry.file: Origin(
                name=PurePath(entry.file).as_posix(),
                folder=f"{PurePath(entry.file).parent.as_posix()}/{entry.listed_as or ''}",
                patient=lesion.patient,
                # A folder that was split in review is one examination, unless ids say otherwise.
                lesions=(run.real_id(lesion), lesion.lesion)
                + (entry.lesion,) * (not (lesion.patient or entry.listed_as)),
            )
            for entry in run.sources(lesion)
        }
        for frame in lesion.frames:
            correction, origin = corrections.get(frame.key or ""), origins[frame.path or ""]
            if correction and correction.checked and not correction.confirms(shown):
                correction, outdated = replace(correction, checked=False), outdated + 1
            if correction and _has_labels(correction) and frame.load_evidence:
                truth = partial(reviewed_truth, frame, correction)
                frames.append(Labelled(origin, partial(_image, frame), truth))
            else:
                others.append(origin)
    if not frames:
        raise InputError(
            f"No frame in {out} has been corrected, or confirmed as it now is, so there is nothing "
            "to learn. Open it with: idps review"
        )
    return frames, others, outdated


def reviewed_truth(frame: FrameResult, correction: Correction, rgb: NDArray[np.uint8]) -> Truth:
    """Only corrected pixels are labels, unless the user confirmed the whole frame.

    Outside a lesion's outline nothing is known, since the vessels there are only not measured.
    """
    evidence = frame.evidence
    assert evidence is not None
    view = take_view(rgb, evidence.field, size=max(evidence.labels.shape))
    transform = view.transform

    def under(*actions: Action) -> NDArray[np.bool_]:
        return transform.mask_to_box(correction.touched(view, actions))

    labels, truth = evidence.labels_at(*transform.box_size), Truth.blank(rgb.shape)
    marks, vessel = truth.marks[transform.window], is_any_of(labels, TYPED)
    marks[under(Action.ERASE) & ~vessel] = Mark.BACKGROUND
    marks[under(Action.REMOVE_AVA) & (labels != Label.AVA)] = Mark.NO_AVA
    marks[under(Action.ARTEFACT) & (labels == Label.UNASSESSABLE)] = Mark.ARTEFACT
    labelled = under(Action.PAINT, Action.RETYPE) & vessel
    labelled |= under(Action.ADD_AVA) & (labels == Label.AVA)
    if correction.checked:
        labelled |= transform.mask_to_box(correction.lesion(view))
    marks[labelled] = labels[labelled]
    return Truth(truth.marks, flatness=correction.flatness, taken_in=correction.taken_in)


def _has_labels(correction: Correction) -> bool:
    drawn = any(edit.action != Action.OUTLINE for edit in correction.edits)
    labelled = correction.checked or correction.taken_in or correction.flatness is not None
    return (drawn or labelled) and not correction.left_out


def _image(frame: FrameResult) -> tuple[NDArray[np.uint8], str]:
    assert frame.load_image is not None and frame.key is not None
    try:
        return frame.load_image(), frame.key
    except InputError as error:
        raise InputError(f"{frame.path}: {error}. Put it back, or score the run again") from error

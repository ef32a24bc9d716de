"""Labels → an example that teaches what was said, and nothing else."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs import View
from idps.network import Runtime, level, predict_maps
from idps.training.boxes import BoxedFrame
from idps.training.examples import MAPS, Example, as_bytes
from idps.training.labels.truth import NOT_AVAS, NOT_VESSELS, TYPED, VESSELS, Mark, Truth, among
from idps.training.weak_labels import RELIEF_GAIN, darkness, from_boxes

_RIM_PX = 6
_RIM_TRUST = 0.5
_PLAINLY_DARK = 0.03  # in log units
_AVA_SIGHT_PX = 35
_ANCHORS = 4000


def lesson(view: View, truth: Truth, teacher: Runtime, view_scale: float = 1.0) -> Example:
    """The example for a labelled frame. Its trust is 0 wherever nothing was said."""
    left, top, right, bottom = view.field.box
    marks, inside = truth.marks[top:bottom, left:right], view.inside
    picture = level(view.picture, inside)

    def share(*kinds: Mark) -> NDArray[np.float32]:
        method = cv2.INTER_AREA if view.scale > 1 else cv2.INTER_LINEAR
        plane = among(marks, kinds).astype(np.float32)
        return cv2.resize(plane, inside.shape[::-1], interpolation=method) * inside

    vessel, known = share(*VESSELS), share(*VESSELS, *NOT_VESSELS)
    types = np.stack([share(mark) for mark in TYPED])
    labels, weight = (types.argmax(0) + 1).astype(np.uint8) * types.any(0), types.max(0)
    # A vessel that was drawn ends somewhere. Dark pixels beside it may be one that was not.
    dark = darkness(picture, inside, view_scale, int(19 * view_scale) | 1)
    rim = _grown(vessel > 0.5, round(_RIM_PX * view_scale)) & (dark < _PLAINLY_DARK)
    trust = np.maximum(known, _RIM_TRUST * rim * inside)
    if len(truth.boxes):
        boxed, typed, weak = _boxes(view, truth, teacher)
        own = boxed & (known < 0.5) & inside
        vessel = np.where(own, weak.targets["vessel"] / np.float32(255), vessel)
        labels = np.where(own & typed, weak.labels, labels)
        weight = np.where(own & typed, weak.label_weight, weight)
        trust = np.maximum(trust, own)

    ava, artefact = share(Mark.AVA), share(Mark.ARTEFACT)
    # Deep inside a large AVA no ring is in sight, and bare mucosa must not mean AVA.
    in_sight = _grown(ava < 0.5, int(_AVA_SIGHT_PX * view_scale) // 2)
    nothing = np.zeros_like(vessel)
    maps = dict.fromkeys(MAPS, (nothing, nothing)) | {
        "vessel": (vessel, trust),
        "ava": (ava, share(Mark.AVA, *NOT_AVAS) * in_sight),
        "unassessable": (artefact, share(Mark.ARTEFACT, Mark.MUCOSA, Mark.AVA, *VESSELS)),
    }
    if truth.flatness is not None:
        relief = predict_maps(teacher, view.picture, inside).fine("relief")
        gain = RELIEF_GAIN[True] * (1 - truth.flatness)
        maps["relief"] = (np.minimum(relief * gain, 1), inside * np.float32(1))
    taught = np.argwhere(np.max([plane for _, plane in maps.values()], 0) > _RIM_TRUST)[:, ::-1]
    if truth.taken_in:
        # All of the field, since a frame is accepted by this map's mean.
        maps["squamous"] = (nothing + 1, inside * (1 - artefact))
    return Example(
        picture=picture,
        targets={name: as_bytes(target) for name, (target, _) in maps.items()},
        trust={name: as_bytes(plane) for name, (_, plane) in maps.items()},
        labels=labels,
        label_weight=weight.astype(np.float32),
        highlights=taught[:: len(taught) // _ANCHORS + 1].astype(float),
        focus=1.0,
    )


def _grown(plane: NDArray[np.bool_], by: int) -> NDArray[np.bool_]:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * by + 1,) * 2)
    return cv2.dilate(plane.view(np.uint8), disc).view(np.bool_)


def _boxes(
    view: View, truth: Truth, teacher: Runtime
) -> tuple[NDArray[np.bool_], NDArray[np.bool_], Example]:
    """Where there are boxes, where they give a type, and the masks that are drawn in them."""
    corners, usable = BoxedFrame.in_view(truth.boxes[:, 1:], view)
    marks = truth.boxes[usable, 0].astype(np.int64)
    boxed, typed = np.zeros((2, *view.inside.shape), bool)
    for mark, (left, top, right, bottom) in zip(marks, corners, strict=True):
        boxed[top:bottom, left:right] = True
        typed[top:bottom, left:right] |= mark != Mark.VESSEL
    types = np.where(marks == Mark.VESSEL, Mark.B1, marks)
    frame = BoxedFrame(path=Path(), view=view, boxes=corners, types=types, group="", fold=None)
    return boxed, typed, from_boxes(frame, teacher)

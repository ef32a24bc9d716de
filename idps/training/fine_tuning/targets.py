"""Turn a frame's labels into training targets and loss weights."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs import View
from idps.network import Runtime, normalize_illumination, predict_maps
from idps.training.boxes import BoxedFrame
from idps.training.examples import MAPS, Example, as_bytes
from idps.training.labels.truth import NOT_AVAS, NOT_VESSELS, TYPED, VESSELS, Mark, Truth, is_any_of
from idps.training.weak_labels import RELIEF_GAIN, darkness, from_boxes

_RIM_PX = 6
_RIM_WEIGHT = 0.5
_MIN_DARKNESS = 0.03  # in log units
_AVA_CONTEXT_PX = 35
_MAX_CROP_CENTRES = 4000


def labelled_example(
    view: View, truth: Truth, teacher: Runtime, view_scale: float = 1.0
) -> Example:
    """Return the example for a frame. Its loss weight is 0 wherever it has no label."""
    inside = view.inside
    image = normalize_illumination(view.image, inside)

    def share(*kinds: Mark) -> NDArray[np.float32]:
        return view.transform.map_to_view(is_any_of(truth.marks, kinds).astype(np.float32)) * inside

    vessel, known = share(*VESSELS), share(*VESSELS, *NOT_VESSELS)
    types = np.stack([share(mark) for mark in TYPED])
    labels, weight = (types.argmax(0) + 1).astype(np.uint8) * types.any(0), types.max(0)
    # The rim of a drawn vessel is background, unless it is dark and may be another vessel.
    dark = darkness(image, inside, view_scale, int(19 * view_scale) | 1)
    rim = _dilated(vessel > 0.5, round(_RIM_PX * view_scale)) & (dark < _MIN_DARKNESS)
    loss_weight = np.maximum(known, _RIM_WEIGHT * rim * inside)
    if len(truth.boxes):
        boxed, typed, weak = _boxes(view, truth, teacher)
        own = boxed & (known < 0.5) & inside
        vessel = np.where(own, weak.targets["vessel"] / np.float32(255), vessel)
        labels = np.where(own & typed, weak.labels, labels)
        weight = np.where(own & typed, weak.label_weight, weight)
        loss_weight = np.maximum(loss_weight, own)

    ava, artefact = share(Mark.AVA), share(Mark.ARTEFACT)
    # Deep inside a large AVA the network sees no rim, and bare mucosa must not mean AVA.
    near_rim = _dilated(ava < 0.5, int(_AVA_CONTEXT_PX * view_scale) // 2)
    nothing = np.zeros_like(vessel)
    maps = dict.fromkeys(MAPS, (nothing, nothing)) | {
        "vessel": (vessel, loss_weight),
        "ava": (ava, share(Mark.AVA, *NOT_AVAS) * near_rim),
        "unassessable": (artefact, share(Mark.ARTEFACT, Mark.MUCOSA, Mark.AVA, *VESSELS)),
    }
    if truth.flatness is not None:
        relief = predict_maps(teacher, view.image, inside).fine("relief")
        gain = RELIEF_GAIN[True] * (1 - truth.flatness)
        maps["relief"] = (np.minimum(relief * gain, 1), inside * np.float32(1))
    weighted = np.argwhere(np.max([plane for _, plane in maps.values()], 0) > _RIM_WEIGHT)[:, ::-1]
    if truth.taken_in:
        # All of the field, since a frame is accepted by this map's mean.
        maps["squamous"] = (nothing + 1, inside * (1 - artefact))
    return Example(
        image=image,
        targets={name: as_bytes(target) for name, (target, _) in maps.items()},
        loss_weight={name: as_bytes(plane) for name, (_, plane) in maps.items()},
        labels=labels,
        label_weight=weight.astype(np.float32),
        highlights=weighted[:: len(weighted) // _MAX_CROP_CENTRES + 1].astype(float),
        focus=1.0,
    )


def _dilated(plane: NDArray[np.bool_], by: int) -> NDArray[np.bool_]:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * by + 1,) * 2)
    return cv2.dilate(plane.view(np.uint8), disc).view(np.bool_)


def _boxes(
    view: View, truth: Truth, teacher: Runtime
) -> tuple[NDArray[np.bool_], NDArray[np.bool_], Example]:
    """Return the pixels in any box, those in a typed box, and weak labels for them."""
    corners, usable = BoxedFrame.in_view(truth.boxes[:, 1:], view)
    marks = truth.boxes[usable, 0].astype(np.int64)
    boxed, typed = np.zeros((2, *view.inside.shape), bool)
    for mark, (left, top, right, bottom) in zip(marks, corners, strict=True):
        boxed[top:bottom, left:right] = True
        typed[top:bottom, left:right] |= mark != Mark.VESSEL
    types = np.where(marks == Mark.VESSEL, Mark.B1, marks)
    frame = BoxedFrame(path=Path(), view=view, boxes=corners, types=types, group="", fold=None)
    return boxed, typed, from_boxes(frame, teacher)

"""Boxes → pixel targets. A network trained on simulation draws the masks; the boxes correct it."""

from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.core import Label
from idps.inputs import View
from idps.network import Pose, Runtime, normalize_illumination, predict_maps
from idps.simulator import smoothstep
from idps.training.boxes import BoxedFrame
from idps.training.examples import Example, as_bytes, limit_types, visibility

_BOX_WEIGHT = {Label.A: 700, Label.B1: 260, Label.B2: 950, Label.B3: 3600}
_UNBOXED_WEIGHT = 0.6
_MIN_FILL = {Label.A: 0.05, Label.B1: 0.06, Label.B2: 0.04}
RELIEF_GAIN = {False: 0, None: 1, True: 4}
_THICK_FILL = 0.27
_UNBOXED_DOUBT = 1.4
_LARGER = 1.3


def from_boxes(frame: BoxedFrame, teacher: Runtime) -> Example:
    """Make an example of a real frame, in true colour.

    Every box holds a vessel, so where the teacher sees too little its threshold is lowered.
    """
    view = frame.view
    image = normalize_illumination(view.image, view.inside)
    seen = _averaged_maps(view, teacher)
    visible = view.inside & (view.image[..., 1] < 225)
    faint, thick = darkness(image, visible, 1.3, 27), darkness(image, visible, 2.8, 81)
    # Where nobody drew a box, what the teacher is unsure of is mostly texture, folds and rims.
    vessel = seen["vessel"] ** _UNBOXED_DOUBT * visibility(image)
    # A dark pixel of which the teacher is unsure counts little, or vessels would come out broken.
    loss_weight = 1 - 0.75 * smoothstep(seen["vessel"], 0.1, 0.3) * (vessel < 0.5) * (faint > 0.04)
    labels = np.full(vessel.shape, limit_types(int(frame.types.max(initial=Label.A))), np.uint8)
    weight = _UNBOXED_WEIGHT * vessel * (vessel > 0.3)
    boxed, non_loop = np.zeros_like(vessel), np.zeros_like(vessel)
    for code, window in frame.windows():
        if code == Label.B3:
            own = _thick_vessel(thick[window])
            weight[window] = 0
            loss_weight[window] = np.where((own < 0.5) & (thick[window] > 0.05), 0.1, 1)
        else:
            own = _at_least(seen["vessel"][window], faint[window], visible[window], code)
        vessel[window] = np.maximum(vessel[window], own)
        mass = own * (own > 0.3) * _middle(own.shape)
        taken = mass > 0
        labels[window][taken] = code
        weight[window][taken] = mass[taken] * _BOX_WEIGHT[Label(code)] / max(mass.sum(), 35)
        boxed[window] = 1
        non_loop[window] = np.maximum(non_loop[window], code == Label.B2)

    inside, near_boxes = as_bytes(view.inside), cv2.GaussianBlur(boxed, (0, 0), 10)
    ringed = smoothstep(seen["ava"], 0.15, 0.45) * non_loop
    middles = (frame.boxes[:, :2] + frame.boxes[:, 2:]) / 2
    return Example(
        image=view.image,
        inside=inside,
        targets={
            "vessel": as_bytes(vessel * visible),
            "ava": as_bytes(ringed),
            "unassessable": as_bytes(np.maximum(seen["unassessable"] * (1 - boxed), ~visible)),
            "relief": as_bytes(np.minimum(seen["relief"] * RELIEF_GAIN[frame.nodular], 1)),
            "squamous": inside,
        },
        loss_weight={
            "vessel": as_bytes(loss_weight * view.inside),
            "ava": as_bytes(np.maximum(1 - cv2.dilate(non_loop, np.ones((31, 31))), ringed)),
            "unassessable": inside // 2,
            "relief": inside // (4 if frame.nodular is None else 1),
            "squamous": as_bytes(near_boxes * visible),
        },
        labels=labels,
        label_weight=weight.astype(np.float32),
        highlights=np.repeat(middles, np.array([0, 1, 0, 3, 8])[frame.types], axis=0),
    )


def bare_background(view: View) -> NDArray[np.uint8]:
    """The frame with its fine vessels and its border painted out, for the simulator to draw on."""
    small = cv2.resize(view.image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    lost = cv2.resize(as_bytes(~view.inside | (view.image[..., 1] > 225)), small.shape[1::-1])
    small = cv2.inpaint(small, cv2.dilate(lost, np.ones((3, 3), np.uint8)), 2, cv2.INPAINT_TELEA)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
    return cv2.medianBlur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, disc), 9)


def _averaged_maps(view: View, teacher: Runtime) -> dict[str, NDArray[np.float32]]:
    """The teacher's maps, averaged over four flips. Two are enlarged, which opens tight loops."""
    names, size = ("ava", "unassessable", "relief"), view.inside.shape[::-1]
    total = np.zeros((4, *view.inside.shape), np.float32)
    for mirrored, upside_down in product((False, True), repeat=2):
        scale = _LARGER if mirrored == upside_down else 1
        image = cv2.resize(view.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        inside = cv2.resize(as_bytes(view.inside), image.shape[1::-1]) == 255
        maps = predict_maps(teacher, image, inside, Pose(False, mirrored, upside_down))
        planes: list[NDArray] = [maps.vessel / np.float32(255), *map(maps.fine, names)]
        total += np.stack([cv2.resize(plane, size) for plane in planes]) / 4
    return dict(zip(("vessel", *names), total, strict=True))


def darkness(
    image: NDArray[np.uint8], visible: NDArray[np.bool_], sigma: float, reach: int
) -> NDArray[np.float32]:
    """How much darker each pixel is than the median within `reach`, in log units."""
    grey = cv2.transform(image, np.array([[0.55, 0.45, 0]]))
    near = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma)
    return np.log((cv2.medianBlur(grey, reach | 1) + np.float32(5)) / (near + 5)) * visible


def _middle(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """1 in the middle of a box, falling to a third at its sides, since boxes are loose."""
    down, across = (1 - 0.67 * np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in shape)
    return down[:, None] * across


def _at_least(
    vessel: NDArray[np.float32],
    faint: NDArray[np.float32],
    visible: NDArray[np.bool_],
    code: int,
) -> NDArray[np.float32]:
    """The teacher's mask, topped up with the box's darkest pixels if it is nearly empty."""
    least = _MIN_FILL[Label(code)]
    if np.mean(vessel > 0.5) >= least:
        return vessel
    score = (vessel + 4 * faint.clip(0)) * _middle(vessel.shape) * visible
    cut = np.quantile(score, 1 - least)
    added = np.clip(0.6 + 1.2 * (score / max(cut, 0.1) - 1), 0, 1) * smoothstep(faint, 0.02, 0.05)
    # Not specks, which would be counted as vessels.
    return np.maximum(vessel, added * (cv2.blur(added, (7, 7)) > 0.2))


def _thick_vessel(thick: NDArray[np.float32]) -> NDArray[np.float32]:
    """The main dark bands of a B3 box."""
    score = thick * _middle(thick.shape)
    dark = (score > max(np.quantile(score, 1 - _THICK_FILL), 0.3 * score.max(), 0)).view(np.uint8)
    dark = cv2.morphologyEx(
        dark, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    )
    _, parts, stats, _ = cv2.connectedComponentsWithStats(dark)
    areas = np.insert(stats[1:, cv2.CC_STAT_AREA], 0, 0)
    return cv2.GaussianBlur((areas > 0.3 * areas.max())[parts].astype(np.float32), (0, 0), 0.8)

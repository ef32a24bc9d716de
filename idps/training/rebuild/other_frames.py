"""Read a folder of real white-light frames, which teach what is not ME-NBI and not a vessel."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.errors import InputError
from idps.inputs import View, find_field, read_image, take_view
from idps.training.boxes import BoxedFrame, read_splits
from idps.training.data_sheets import BOXES, FRAMES, read_boxes

_SIZE = 576


@dataclass(frozen=True, kw_only=True, eq=False)
class OtherFrame:
    """A real frame that must never get a depth.

    Attributes:
        image: Its field of view, with the corners filled in.
        polyps: 255 on what `boxes.csv` marks, which stands in for nodules.
        group: Frames of one group may share an examination.
        fold: Its cross-validation fold.
    """

    image: NDArray[np.uint8]
    polyps: NDArray[np.uint8]
    group: str
    fold: int


def read_other_frames(folder: Path, encoding: str | None = None) -> list[OtherFrame]:
    """Read the `frames/` that `frames.csv` lists and, if it is there, `boxes.csv`."""
    if not (splits := read_splits(folder, encoding)):
        raise InputError(f"{folder} needs {FRAMES}, with a file and a fold for each frame")
    boxes = defaultdict(list)
    if (folder / BOXES).exists():
        for row, corners in read_boxes(folder, encoding):
            boxes[row["file"]].append(corners)
    frames = []
    for name, (group, fold) in sorted(splits.items()):
        rgb = read_image(folder / "frames" / name)
        if (field := find_field(rgb)) is None:
            raise InputError(f"{folder / 'frames' / name}: the picture is blank")
        view = take_view(rgb, field, size=_SIZE)
        polyps = np.zeros(view.inside.shape, np.uint8)
        for box in BoxedFrame.in_view(np.array(boxes[name]), view)[0]:
            middle, sides = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
            cv2.ellipse(polyps, (middle.tolist(), sides.tolist(), 0), 255, cv2.FILLED)
        frames.append(OtherFrame(image=filled(view), polyps=polyps, group=group, fold=fold))
    return frames


def filled(view: View) -> NDArray[np.uint8]:
    """The view with the colours of its edge continued outwards, to hide its shape."""
    known = cv2.erode(view.inside.view(np.uint8), np.ones((5, 5), np.uint8))
    size = [side // 8 + 1 for side in known.shape[::-1]]
    unknown = cv2.resize(255 - 255 * known, size, interpolation=cv2.INTER_AREA)
    small = cv2.resize(view.image, size, interpolation=cv2.INTER_AREA)
    around = cv2.resize(cv2.inpaint(small, unknown, 2, cv2.INPAINT_TELEA), known.shape[::-1])
    return cv2.copyTo(view.image, known, around)

"""Drawn shapes → labels for each pixel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.core import BASE_VIEW_SIZE
from idps.errors import InputError
from idps.training.labels.truth import VESSELS, Mark, Truth

_FRACTION_BITS = 4
# A line says where a vessel runs, and not how wide it is. In pixels of a standard view:
_LINE_CORE, _B3_CORE, _LINE_MARGIN = 2.0, 6.0, 4.0
_MIN_BOX_PX = 2


@dataclass(frozen=True, eq=False)
class Drawn:
    """One shape. (0, 0) is the top left corner of the upright image.

    Attributes:
        label: Its name in the file.
        kind: A "box" and a "patch" are given by two opposite corners.
        points: Rows of x and y.
        runs: For a "patch", the lengths of its runs of off and on pixels, down each column.
    """

    label: str
    kind: Literal["polygon", "line", "box", "patch"]
    points: NDArray[np.float64]
    runs: NDArray[np.int64] | None = None

    @property
    def size(self) -> float:
        if self.runs is not None:
            return float(self.runs[1::2].sum())
        if self.kind == "box":
            return float(np.ptp(self.points, axis=0).prod())
        return cv2.contourArea(self.points.astype(np.float32)) if self.kind == "polygon" else 0


@dataclass(frozen=True, eq=False)
class Drawing:
    """The shapes on one image, the file that holds them, and the size that it states."""

    source: Path
    image: Path
    size: tuple[int, int] | None
    shapes: Sequence[Drawn]


def drawn_truth(
    drawing: Drawing, meanings: Mapping[str, Mark], rest: Mark, rgb: NDArray[np.uint8]
) -> Truth:
    """Draw the shapes over `rest`, the smallest on top."""
    height, width = rgb.shape[:2]
    if drawing.size and drawing.size != (width, height):
        raise InputError(
            f"{drawing.source} has shapes for an image of {drawing.size[0]} × {drawing.size[1]} "
            f"pixels, but {drawing.image.name} is {width} × {height}"
        )
    marks, boxes = np.full((height, width), rest, np.uint8), []
    unit = max(height, width) / BASE_VIEW_SIZE
    shapes = [(meanings[s.label], s) for s in sorted(drawing.shapes, key=lambda s: -s.size)]
    for mark, shape in shapes:
        if shape.kind == "line" and rest != Mark.UNLABELLED:
            _stroke(marks, shape.points, Mark.UNLABELLED, _core(mark) * _LINE_MARGIN * unit)
    for mark, shape in shapes:
        low, high = (end.clip(0, (width, height)) for end in np.sort(shape.points, 0)[[0, -1]])
        window = np.s_[round(low[1]) : round(high[1]), round(low[0]) : round(high[0])]
        if shape.kind == "line":
            _stroke(marks, shape.points, mark, _core(mark) * unit)
        elif shape.kind == "polygon":
            _fill(marks, shape.points, mark)
        elif shape.runs is not None:
            _fill_runs(marks, shape, mark)
        elif mark in VESSELS:
            marks[window][marks[window] == rest] = Mark.UNLABELLED
            boxes.append((mark, *low, *high))
        elif mark in (Mark.AVA, Mark.ARTEFACT):  # Such a thing does not reach its box's corners.
            marks[window] = Mark.UNLABELLED
            cv2.ellipse(marks, (tuple((low + high - 1) / 2), tuple(high - low), 0), int(mark), -1)
        else:
            marks[window] = mark
    rows = np.array(boxes, float).reshape(-1, 5)
    usable = (rows[:, 3:] - rows[:, 1:3] >= _MIN_BOX_PX).all(1)
    lost = sum(
        shape.points.max() <= 1 or (shape.points.min(0) >= (width, height)).any()
        for _, shape in shapes
    )
    if 2 * max(lost, np.count_nonzero(~usable)) > len(shapes):
        raise InputError(
            f"{drawing.source}: most shapes on {drawing.image.name} are empty or outside it; "
            "give pixels"
        )
    return Truth(marks, rows[usable])


def _core(mark: Mark) -> float:
    return _B3_CORE if mark == Mark.B3 else _LINE_CORE


def _stroke(marks: NDArray[np.uint8], points: NDArray, mark: Mark, width: float) -> None:
    fixed = np.rint((points[[0, *range(len(points))]] - 0.5) * 2**_FRACTION_BITS).astype(np.int32)
    cv2.polylines(marks, [fixed], False, int(mark), max(round(width), 1), shift=_FRACTION_BITS)


def _fill(marks: NDArray[np.uint8], points: NDArray, mark: Mark) -> None:
    """The pixels whose centres lie inside. OpenCV would add the rim, and so widen every vessel."""
    from skimage.draw import polygon

    marks[polygon(points[:, 1] - 0.499, points[:, 0] - 0.499, marks.shape)] = mark


def _fill_runs(marks: NDArray[np.uint8], shape: Drawn, mark: Mark) -> None:
    assert shape.runs is not None
    (left, top), (right, bottom) = shape.points.astype(int)
    on = np.repeat(np.arange(len(shape.runs)) % 2 == 1, shape.runs)
    down, across = np.nonzero(on.reshape(right - left, bottom - top).T)
    down, across = down + top, across + left
    within = (down >= 0) & (down < marks.shape[0]) & (across >= 0) & (across < marks.shape[1])
    marks[down[within], across[within]] = mark

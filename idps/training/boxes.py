"""Read a folder of real frames whose vessels people have boxed and typed."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from classifiers import JES_TYPES, JesType
from idps.errors import InputError
from idps.inputs import View, find_field, take_view, view_digest
from idps.sheets import FILE, read_sheet
from idps.training.data_sheets import FRAMES, number_in, read_boxes, read_findings
from idps.training.labels.truth import read_keyed

TRAINING_VIEW = 768
"""The view size of a rebuilt model. At 576 px the two legs of a tight loop merge."""

_SPLITS = {"file": FILE, "fold": ("fold",), "group": ("group",)}


@dataclass(frozen=True, kw_only=True, eq=False)
class BoxedFrame:
    """A real frame and its labels.

    Attributes:
        path: Its file.
        view: Its field of view.
        boxes: Rows of left, top, right, bottom, in view pixels.
        types: The JES type of each box, from 1.
        group: Frames of one group may share a lesion.
        fold: Its cross-validation fold, if the folder has folds.
        nodular: Whether its surface is nodular, if that is known.
        identifiers: Its identifiers in a model's `Provenance`.
    """

    path: Path
    view: View
    boxes: NDArray[np.int64]
    types: NDArray[np.int64]
    group: str
    fold: int | None
    nodular: bool | None = None
    identifiers: tuple[str, ...] = ()

    @staticmethod
    def in_view(boxes: NDArray, view: View) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Those of a source's boxes that show in a view, in its pixels, and which they are."""
        corners = view.transform.edges_to_view(np.sort(boxes.reshape(-1, 2, 2), axis=1))
        corners = corners.round().clip(0, view.inside.shape[::-1])
        usable = np.all(corners[:, 1] - corners[:, 0] >= 2, axis=1)
        return corners[usable].reshape(-1, 4).astype(np.int64), usable

    def windows(self) -> list[tuple[int, tuple[slice, slice]]]:
        """Each box's type and slices, the largest first."""
        left, top, right, bottom = self.boxes.T
        order = np.argsort((left - right) * (bottom - top), kind="stable")
        return [(int(self.types[i]), np.s_[top[i] : bottom[i], left[i] : right[i]]) for i in order]


def read_boxed_frames(
    folder: Path, *, surface: Path | None = None, encoding: str | None = None
) -> list[BoxedFrame]:
    """Read `frames/`, `boxes.csv` and, if it is there, `frames.csv`."""
    boxes = defaultdict(list)
    for row, corners in read_boxes(folder, encoding):
        if row["label"].upper() not in JES_TYPES:
            raise InputError(f"{row.place}: the label {row['label']!r} is not A, B1, B2 or B3")
        boxes[row["file"]].append((JesType[row["label"].upper()], *corners))
    splits = read_splits(folder, encoding)
    if (folder / FRAMES).exists() and (missing := sorted(boxes.keys() - splits.keys())):
        raise InputError(f"{folder / FRAMES} gives no fold for {missing[0]}")
    nodular = read_findings(surface, "nodular", encoding) if surface else {}
    if strangers := sorted(nodular.keys() - boxes.keys()):
        raise InputError(f"{surface} names {strangers[0]}, which has no boxes")
    return [
        replace(
            _frame(folder / "frames" / name, np.array(rows), *splits.get(name, (name, None))),
            nodular=nodular.get(name),
        )
        for name, rows in sorted(boxes.items())
    ]


def read_splits(folder: Path, encoding: str | None = None) -> dict[str, tuple[str, int]]:
    """The group and fold of each file in `frames.csv`, if there is one."""
    splits: dict[str, tuple[str, int]] = {}
    if (folder / FRAMES).exists():
        sheet = read_sheet(folder / FRAMES, _SPLITS, required=("file", "fold"), encoding=encoding)
        for row in sheet.rows:
            if (fold := number_in(row, "fold")) % 1:
                raise InputError(f"{row.place}: the fold {row['fold']!r} is not a whole number")
            split = (row["group"] or row["file"], int(fold))
            if splits.setdefault(row["file"], split) != split:
                raise InputError(f"{row.place}: {row['file']} is listed twice, differently")
    return splits


def _frame(path: Path, rows: NDArray[np.float64], group: str, fold: int | None) -> BoxedFrame:
    rgb, key = read_keyed(path)
    field = find_field(rgb)
    if field is None:
        raise InputError(f"{path}: the image is blank")
    view = take_view(rgb, field, size=TRAINING_VIEW)
    boxes, usable = BoxedFrame.in_view(rows[:, 1:], view)
    if usable.mean() < 0.5:
        raise InputError(f"{path}: most of its boxes are empty or outside the field; give pixels")
    return BoxedFrame(
        path=path,
        view=view,
        boxes=boxes,
        types=rows[usable, 0].astype(np.int64),
        group=group,
        fold=fold,
        identifiers=(key, view_digest(view)),
    )

"""Read a folder of real frames whose vessels people have boxed and typed."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from classifiers import JES_TYPES
from idps.errors import InputError
from idps.inputs import View, find_field, read_image, take_view
from idps.network import VIEW_SIZE
from idps.originals import content_hash, picture_digest, read_original
from idps.training.sheets import read_number, read_rows

_CORNERS = ("x1", "y1", "x2", "y2")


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
        marks: What `Seen` knows it by.
    """

    path: Path
    view: View
    boxes: NDArray[np.int64]
    types: NDArray[np.int64]
    group: str
    fold: int | None
    nodular: bool | None = None
    marks: tuple[str, ...] = ()

    def windows(self) -> list[tuple[int, tuple[slice, slice]]]:
        """Each box's type and slices, the largest first."""
        left, top, right, bottom = self.boxes.T
        order = np.argsort((left - right) * (bottom - top), kind="stable")
        return [(int(self.types[i]), np.s_[top[i] : bottom[i], left[i] : right[i]]) for i in order]


def read_boxed_frames(folder: Path, *, surface: Path | None = None) -> list[BoxedFrame]:
    """Read `frames/`, `boxes.csv` and, if it is there, `frames.csv`; see docs/training.md."""
    boxes = defaultdict(list)
    for place, row in read_rows(folder / "boxes.csv", ("file", "label", *_CORNERS)):
        if row["label"].upper() not in JES_TYPES:
            raise InputError(f"{place}: the label {row['label']!r} is not A, B1, B2 or B3")
        corners = [read_number(row[name], place) for name in _CORNERS]
        boxes[row["file"]].append((JES_TYPES.index(row["label"].upper()) + 1, *corners))
    if not boxes:
        raise InputError(f"{folder / 'boxes.csv'} has no boxes")
    splits: dict[str, tuple[str, int]] = {}
    if (folder / "frames.csv").exists():
        for place, row in read_rows(folder / "frames.csv", ("file", "fold")):
            if (fold := read_number(row["fold"], place)) % 1:
                raise InputError(f"{place}: the fold {row['fold']!r} is not a whole number")
            split = (row.get("group") or row["file"], int(fold))
            if splits.setdefault(row["file"], split) != split:
                raise InputError(f"{place}: {row['file']} is listed twice, differently")
        if missing := sorted(boxes.keys() - splits.keys()):
            raise InputError(f"{folder / 'frames.csv'} gives no fold for {missing[0]}")
    nodular = read_findings(surface, "nodular") if surface else {}
    if strangers := sorted(nodular.keys() - boxes.keys()):
        raise InputError(f"{surface} names {strangers[0]}, which has no boxes")
    return [
        replace(
            _frame(folder / "frames" / name, np.array(rows), *splits.get(name, (name, None))),
            nodular=nodular.get(name),
        )
        for name, rows in sorted(boxes.items())
    ]


def read_findings(path: Path, column: str) -> dict[str, bool]:
    """One yes-or-no column of a sheet, by file name. An empty cell means unsure."""
    findings: dict[str, bool] = {}
    for place, row in read_rows(path, ("file", column)):
        answer = row[column].lower()
        if answer not in ("yes", "no", ""):
            raise InputError(f"{place}: {column} must be yes, no or empty, not {row[column]!r}")
        if answer and findings.setdefault(row["file"], answer == "yes") != (answer == "yes"):
            raise InputError(f"{place}: {row['file']} is listed twice, differently")
    return findings


def _frame(path: Path, rows: NDArray[np.float64], group: str, fold: int | None) -> BoxedFrame:
    try:
        content = read_original(path)
        rgb = read_image(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    field = find_field(rgb)
    if field is None:
        raise InputError(f"{path}: the picture is blank")
    view = take_view(rgb, field, size=VIEW_SIZE)
    corners = np.sort(rows[:, 1:].reshape(-1, 2, 2), axis=1)
    corners = ((corners - field.box[:2]) / view.scale).round().clip(0, view.inside.shape[::-1])
    usable = (corners[:, 1] - corners[:, 0] >= 2).all(1)
    if usable.mean() < 0.5:
        raise InputError(f"{path}: most of its boxes are empty or outside the field; give pixels")
    return BoxedFrame(
        path=path,
        view=view,
        boxes=corners[usable].reshape(-1, 4).astype(np.int64),
        types=rows[usable, 0].astype(np.int64),
        group=group,
        fold=fold,
        marks=(f"{content_hash(content)}-0", picture_digest(view)),
    )

"""Tell what kind of labels a folder holds, and list its frames."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial as bind
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from idps.errors import InputError, UsageError
from idps.inputs import absolute_path
from idps.originals import read_original
from idps.output_layout import STORE
from idps.sheets import simplified
from idps.training.labels.annotations import embedded_picture, read_annotations
from idps.training.labels.masks import mask_truth
from idps.training.labels.names import Glossary
from idps.training.labels.pairing import PICTURE_WORDS, pair_masks
from idps.training.labels.shapes import Drawing, Drawn, drawn_truth
from idps.training.labels.truth import Labelled, Mark, Truth, read_keyed
from idps.training.patients import Origin
from idps.training.sheets import BOXES, read_boxes


@dataclass(frozen=True)
class LabelledSet:
    """Labelled frames from one place.

    Attributes:
        kind: What the labels are, in words.
        frames: The frames.
        unlabelled: How many other pictures there are.
        zoom: The zoom at which they were labelled, if that is known.
        code: Turns a patient's id into what `Origin.patient` holds.
        caution: What to hold against figures that are measured on such labels.
    """

    kind: str
    frames: Sequence[Labelled]
    unlabelled: int = 0
    zoom: float | None = None
    code: Callable[[str], str] = str
    caution: str | None = None


def read_labels(
    data: Path,
    *,
    masks: Path | None = None,
    labels: Mapping[str, str] | None = None,
    partial: bool | None = None,
    encoding: str | None = None,
) -> LabelledSet:
    """List the labelled frames of a run, a folder or a JSON file; see `idps.train`."""
    if not data.exists():
        raise UsageError(f"{data} does not exist")
    data, glossary = absolute_path(data), Glossary(labels or {})
    if data.is_file():
        if data.suffix.lower() != ".json" or masks:
            raise UsageError(f"{data} is a file. Name a folder, or one LabelMe or COCO file.")
        # COCO keeps annotations/ beside the pictures' folders.
        top = data.parents[simplified(data.parent.name) == "annotations"]
        drawings, formats = read_annotations([data], top)
        return _drawn(" and ".join(formats) + " shapes", drawings, top, glossary, partial)
    if not masks:
        if (data / STORE).is_dir():
            return _reviewed(data)
        if (data / BOXES).exists():
            return _drawn("boxes", _boxed(data, encoding), data, glossary, partial)
        files = sorted(path for path in data.rglob("*.[jJ][sS][oO][nN]") if _shown(path, data))
        drawings, formats = read_annotations(files, data)
        if formats:
            kind = " and ".join(sorted(formats)) + " shapes"
            return _drawn(kind, drawings, data, glossary, partial)
    pairs, unlabelled = pair_masks(data, masks)
    frames = [
        _labelled(path, data, bind(mask_truth, mask, glossary, bool(partial)))
        for path, mask in sorted(pairs.items())
    ]
    return LabelledSet("masks", frames, unlabelled)


def _reviewed(out: Path) -> LabelledSet:
    from idps.runs import load_run
    from idps.training.labels.reviewed import reviewed_frames

    run = load_run(out)
    return LabelledSet(
        "a review",
        reviewed_frames(run, out),
        zoom=run.settings.zoom,
        code=run.patient_code,
        caution="Only confirmed frames and corrected pixels are compared. People correct what a "
        "model gets wrong, and confirm what it drew, so the figures lean either way.",
    )


def _boxed(folder: Path, encoding: str | None) -> list[Drawing]:
    shapes = defaultdict(list)
    for row, corners in read_boxes(folder, encoding):
        shapes[row["file"]].append(Drawn(row["label"], "box", np.reshape(corners, (2, 2))))
    return [
        Drawing(folder / BOXES, folder / "frames" / name, None, drawn)
        for name, drawn in shapes.items()
    ]


def _drawn(
    kind: str, drawings: Sequence[Drawing], top: Path, glossary: Glossary, partial: bool | None
) -> LabelledSet:
    names = [shape.label for drawing in drawings for shape in drawing.shapes]
    if not names:
        raise InputError(f"There are no LabelMe or COCO shapes in {top}")
    meanings, rest = glossary.marks(names, top), Mark.UNLABELLED
    if partial is False:
        rest = Mark.MUCOSA if Mark.AVA in meanings.values() else Mark.BACKGROUND
    frames = [
        _labelled(d.picture, top, bind(drawn_truth, d, meanings, rest))
        for d in sorted(drawings, key=lambda drawing: drawing.picture)
    ]
    return LabelledSet(kind, frames)


def _labelled(path: Path, top: Path, truth: Callable[[NDArray[np.uint8]], Truth]) -> Labelled:
    below = path.relative_to(top) if path.is_relative_to(top) else path
    folders = [name for name in below.parts[:-1] if simplified(name) not in PICTURE_WORDS]
    origin = Origin(name=below.as_posix(), folder="/".join(folders))
    read = embedded_picture if path.suffix.lower() == ".json" else read_original
    return Labelled(origin, bind(read_keyed, path, read), truth)


def _shown(path: Path, top: Path) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(top).parts)

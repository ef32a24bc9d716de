"""Detect which kind of labels a folder holds, and list its frames."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial as bind
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.base import STORE, is_output
from idps.core import WEIGHTS
from idps.errors import InputError, UsageError
from idps.inputs import absolute_path, files_below, probe, read_original
from idps.sheets import simplified
from idps.training.data_sheets import BOXES, read_boxes
from idps.training.labels.annotations import embedded_image, read_annotations
from idps.training.labels.image_finder import IMAGE_WORDS, ImageFinder
from idps.training.labels.label_names import LabelNames
from idps.training.labels.mask_labels import mask_truth, read_legend
from idps.training.labels.pairing import pair_masks
from idps.training.labels.shape_labels import Drawing, Drawn, drawn_truth
from idps.training.labels.truth import Labelled, Mark, Truth, read_keyed, unmarked
from idps.training.origins import Origin


@dataclass(frozen=True)
class LabelledSet:
    """Labelled frames from one place.

    Attributes:
        kind: What the labels are, in words.
        top: The folder that holds them, and perhaps a sheet of patients.
        frames: The frames.
        unlabelled: How many other images there are.
        others: Where the other frames of a run came from.
        outdated: How many of a run's frames were confirmed under another network or zoom.
        network: The checksum of the weights that a run was scored with.
        zoom: The zoom at which they were labelled, if that is known.
        code: Turns a patient's id into what `Origin.patient` holds.
        caution: A warning about figures that are measured on such labels.
    """

    kind: str
    top: Path
    frames: Sequence[Labelled]
    unlabelled: int = 0
    others: Sequence[Origin] = ()
    outdated: int = 0
    network: str | None = None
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
    data, glossary = absolute_path(data), LabelNames(labels or {})
    if data.is_file() and data.name == BOXES:
        data = data.parent
    if data.is_file():
        if data.suffix.lower() != ".json" or masks:
            raise UsageError(f"{data} is a file. Name a folder, or one LabelMe or COCO file.")
        # COCO keeps annotations/ beside the images' folders.
        top = data.parents[simplified(data.parent.name) == "annotations"]
        drawings, formats = read_annotations([data], top, encoding)
        return _drawn(" and ".join(formats) + " shapes", drawings, top, glossary, partial, encoding)
    if not masks:
        if (data / STORE).is_dir():
            if labels or partial is not None:
                raise UsageError(
                    "--label, --partial and --complete do not apply to a reviewed run. "
                    "To use all of a frame, confirm it in idps review."
                )
            return _reviewed(data)
        if (data / BOXES).exists():
            return _drawn("boxes", _read_box_drawings(data, encoding), data, glossary, partial)
        named = (path for path in files_below(data) if path.suffix.lower() == ".json")
        files = sorted(path for path in named if _is_users(path, data))
        drawings, formats = read_annotations(files, data, encoding)
        if formats:
            kind = " and ".join(sorted(formats)) + " shapes"
            return _drawn(kind, drawings, data, glossary, partial, encoding)
    pairs, unlabelled = pair_masks(data, masks)
    legend = read_legend(pairs.values(), glossary, partial, data)
    frames = [
        _labelled(path, data, bind(mask_truth, mask, legend))
        for path, mask in sorted(pairs.items())
    ]
    return LabelledSet("masks", data, frames, unlabelled)


def _reviewed(out: Path) -> LabelledSet:
    from idps.runs import load_run
    from idps.training.labels.reviewed import reviewed_frames

    run = load_run(out)
    frames, others, outdated = reviewed_frames(run, out)
    return LabelledSet(
        "a review",
        out,
        frames,
        others=others,
        outdated=outdated,
        network=run.bundle.checksums[WEIGHTS],
        zoom=run.settings.zoom,
        code=run.patient_code,
        caution="Only confirmed frames and corrected pixels are compared. People correct what a "
        "model gets wrong, and confirm what it drew, so the figures lean either way.",
    )


def _read_box_drawings(folder: Path, encoding: str | None) -> list[Drawing]:
    named = defaultdict(list)
    for row, corners in read_boxes(folder, encoding):
        named[row["file"]].append(Drawn(row["label"], "box", np.reshape(corners, (2, 2))))
    finder = ImageFinder(folder)
    shapes: dict[Path, list[Drawn]] = defaultdict(list)
    for name, drawn in named.items():
        shapes[finder.find(name, folder / BOXES, within="frames")] += drawn
    return [Drawing(folder / BOXES, image, None, drawn) for image, drawn in shapes.items()]


def _drawn(
    kind: str,
    drawings: Sequence[Drawing],
    top: Path,
    glossary: LabelNames,
    partial: bool | None,
    encoding: str | None = None,
) -> LabelledSet:
    names = [shape.label for drawing in drawings for shape in drawing.shapes]
    if not names:
        raise InputError(f"There are no LabelMe or COCO shapes in {top}")
    meanings = glossary.marks(names, top)
    rest = unmarked(meanings.values()) if partial is False else Mark.UNLABELLED
    frames = [
        _labelled(d.image, top, bind(drawn_truth, d, meanings, rest), encoding)
        for d in sorted(drawings, key=lambda drawing: drawing.image)
    ]
    return LabelledSet(kind, top, frames)


def _labelled(
    path: Path, top: Path, truth: Callable[[NDArray[np.uint8]], Truth], encoding: str | None = None
) -> Labelled:
    below = path.relative_to(top) if path.is_relative_to(top) else path
    folders = [name for name in below.parts[:-1] if simplified(name) not in IMAGE_WORDS]
    origin = Origin(name=below.as_posix(), folder="/".join(folders))
    read = (
        bind(embedded_image, encoding=encoding) if path.suffix.lower() == ".json" else read_original
    )
    return Labelled(origin, bind(read_keyed, path, read), bind(_on_square_pixels, path, truth))


def _on_square_pixels(
    path: Path, truth: Callable[[NDArray[np.uint8]], Truth], rgb: NDArray[np.uint8]
) -> Truth:
    """Labels are drawn on the stored pixels, so stretch them as the image was stretched."""
    if (aspect := probe(path).pixel_aspect) == 1:
        return truth(rgb)
    height, width = rgb.shape[:2]
    stored = round(height * min(aspect, 1)), round(width / max(aspect, 1))
    try:
        drawn = truth(np.zeros((*stored, 3), np.uint8))
    except InputError:  # A mask that idps wrote is stretched already.
        return truth(rgb)
    marks = cv2.resize(drawn.marks, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return Truth(marks, drawn.boxes * (1, *(width / stored[1], height / stored[0]) * 2))


def _is_users(path: Path, top: Path) -> bool:
    """Whether a file is the user's: neither hidden nor written by idps."""
    hidden = any(part.startswith((".", "__MACOSX", STORE)) for part in path.relative_to(top).parts)
    return not (hidden or is_output(path))

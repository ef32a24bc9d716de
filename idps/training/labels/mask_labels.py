"""Read masks as labels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.core import PALETTE, Label
from idps.errors import InputError
from idps.inputs import read_image, read_mask
from idps.training.labels.label_names import Glossary
from idps.training.labels.truth import VESSELS, Mark, Truth, among, unmarked

_SOFT_EDGES_FROM = 16  # grey levels
_MOST_MID_TONES = 0.2
_MOST_VESSEL = 0.6
_THICKEST, _THICKEST_PX = 0.1, 24  # A vessel's mean width, as a share of the longer side.
_ZERO, _BINARY = "0", {"1", "255"}


@dataclass(frozen=True)
class Legend:
    """What the values of a set of masks mean. One mask cannot say: it may hold only AVAs.

    Attributes:
        meanings: By the name of a value or colour.
        glossary: What the user said.
        assumed: Nobody said that the masks are of vessels.
        partial: Whether 0 is unlabelled, if that was said.
    """

    meanings: Mapping[str, Mark]
    glossary: Glossary
    assumed: bool
    partial: bool | None


def read_legend(
    paths: Iterable[Path], glossary: Glossary, partial: bool | None, where: Path
) -> Legend:
    """Look through the masks.

    Raises:
        InputError: With every value that needs explaining.
    """
    names, several, kinds = set[str](), False, set[Mark]()
    for path in paths:
        own, _ = _read(path, glossary)
        if own is None:
            kinds.add(Mark.VESSEL)
        else:
            names.update(drawn := set(own) - {_ZERO})
            several |= len(drawn) > 1
    binary = not several and (len(names) < 2 or names == _BINARY)
    assumed = binary and not glossary.explains_values
    meanings = dict.fromkeys(names, Mark.VESSEL) if assumed else glossary.marks(names, where)
    zero = glossary.get(_ZERO)
    meanings[_ZERO] = Mark.BACKGROUND if zero is None else zero
    if partial and meanings[_ZERO] == Mark.BACKGROUND:
        meanings[_ZERO] = Mark.UNLABELLED
    rest = unmarked(kinds | set(meanings.values()))
    meanings = {name: rest if m == Mark.BACKGROUND else m for name, m in meanings.items()}
    return Legend(meanings, glossary, assumed, partial)


def mask_truth(path: Path, legend: Legend, rgb: NDArray[np.uint8]) -> Truth:
    """The labels in a binary mask, one in idps's colours, or one whose values were explained."""
    names, places = _read(path, legend.glossary)
    if places.shape != rgb.shape[:2]:
        sizes = (" × ".join(map(str, each.shape[1::-1])) for each in (places, rgb))
        raise InputError("{} is {} pixels, but its picture is {}".format(path, *sizes))
    if names is None:
        marks = places.astype(np.uint8)
        if legend.partial:
            marks[marks == Mark.MUCOSA] = Mark.UNLABELLED
        return Truth(marks)
    # Labelling tools write an empty mask for each picture that nobody has opened.
    if names == [_ZERO] and legend.partial is None:
        return Truth.blank(rgb.shape)
    marks = np.array([legend.meanings[name] for name in names], np.uint8)[places]
    vessel, advice = among(marks, VESSELS), "name the vessel masks with --masks"
    if vessel.mean() > _MOST_VESSEL:
        raise InputError(
            f"{path} is mostly vessel. If it is another kind of mask, {advice}. If vessels are "
            f"black in it, give --label 0=vessel --label {names[-1]}=background"
        )
    if legend.assumed and _width(vessel) > max(_THICKEST * max(vessel.shape), _THICKEST_PX):
        raise InputError(
            f"{path} marks areas too wide for vessels. If it outlines lesions, {advice}. "
            f'Otherwise say what it marks, as in --label "{names[-1]}=AVA"'
        )
    return Truth(marks)


def _width(marked: NDArray[np.bool_]) -> float:
    """Across a band, the mean distance to its edge is a quarter of its width."""
    distance = cv2.distanceTransform(marked.view(np.uint8), cv2.DIST_L2, 3)
    return 4 * cv2.mean(distance, marked.view(np.uint8))[0]


def _read(path: Path, glossary: Glossary) -> tuple[list[str] | None, NDArray[np.integer]]:
    """The names of a mask's values, and each pixel's place among them; or None and its marks."""
    try:
        values, colours = read_mask(path), _colours(path)
        if colours is not None and (marks := _in_palette(colours)) is not None:
            return None, marks
        if colours is None or path.suffix.lower() in (".jpg", ".jpeg"):
            colours = np.zeros(values.shape, np.int32)
        values, colours = _hardened(values, colours)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    # Red and green are equally bright, and must not be taken for one label.
    codes = (values.astype(np.int64) << 24) + colours * (values != 0)
    found = np.unique(codes)
    names = [_name(*divmod(int(code), 1 << 24), glossary) for code in found]
    return names, np.searchsorted(found, codes)


def _name(value: int, colour: int, glossary: Glossary) -> str:
    """A grey or a palette's index goes by its number, unless its colour was explained."""
    channels, name = colour.to_bytes(3, "big"), f"#{colour:06x}"
    coloured = len(set(channels)) > 1 and max(channels) == value
    return name if coloured or (colour and glossary.knows(name)) else str(value)


def _hardened(
    values: NDArray[np.integer], colours: NDArray[np.int32]
) -> tuple[NDArray[np.integer], NDArray[np.int32]]:
    """Soft edges are cut at half, which is sound only with one label."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < _SOFT_EDGES_FROM or levels[-1] != 255:
        return values, colours
    if ((values > 63) & (values < 192)).mean() > _MOST_MID_TONES:
        raise InputError("it is a photograph, not a mask")
    full, *others = np.unique(colours[values == 255])
    flat = counts[(levels >= 32) & (levels < 224)].max(initial=0)
    if others or flat > _MOST_MID_TONES * counts[levels >= 32].sum():
        raise InputError("it has several labels with blurred edges. Save it without smoothing")
    return np.where(values > 127, 255, 0), np.full_like(colours, full)


def _colours(path: Path) -> NDArray[np.int32] | None:
    """Each pixel's colour as one number, if the mask can be read as a picture."""
    try:
        return _packed(read_image(path))
    except InputError:
        return None


def _packed(rgb: object) -> NDArray[np.int32]:
    return np.asarray(rgb) @ np.array([1 << 16, 1 << 8, 1], np.int32)


def _in_palette(colours: NDArray[np.int32]) -> NDArray[np.uint8] | None:
    """Judged by colour, since an editor may reorder the palette or save RGB."""
    marks = np.full(colours.shape, len(Mark), np.uint8)
    for label, colour in PALETTE.items():
        # Grey also covers what lies outside a lesion's outline, so it teaches nothing.
        mark = Mark.UNLABELLED if label == Label.UNASSESSABLE else label
        marks[colours == _packed(colour)] = mark
    # White on black alone is any binary mask, and not one of type A.
    return marks if Mark.A < marks.max() < len(Mark) else None

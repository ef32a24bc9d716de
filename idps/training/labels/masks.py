"""Read a mask as labels."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from idps.errors import InputError
from idps.evidence import PALETTE, Label
from idps.inputs import read_image, read_mask
from idps.training.labels.names import Glossary
from idps.training.labels.truth import VESSELS, Mark, Truth, among

_SOFT_EDGES_FROM = 32  # grey levels
_MOST_MID_TONES = 0.2
_MOST_VESSEL = 0.6


def mask_truth(path: Path, glossary: Glossary, partial: bool, rgb: NDArray[np.uint8]) -> Truth:
    """The labels in a binary mask, one in idps's colours, or one whose values were explained.

    With `partial`, what is 0 is unlabelled.
    """
    try:
        values, colours = read_mask(path), _colours(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if values.shape != rgb.shape[:2]:
        sizes = (" × ".join(map(str, each.shape[1::-1])) for each in (values, rgb))
        raise InputError("{} is {} pixels, but its picture is {}".format(path, *sizes))
    marks = _in_palette(colours)
    if marks is None:
        marks = _by_value(values, colours, glossary, path)
    if among(marks, VESSELS).mean() > _MOST_VESSEL:
        raise InputError(
            f"{path} is mostly vessel. If these are not the vessel masks, name those with --masks. "
            "If vessels are black in them, "
            f"give --label 0=vessel --label {values.max()}=background"
        )
    if partial:
        marks[(values == 0) & ~among(marks, VESSELS)] = Mark.UNLABELLED
    return Truth(marks)


def _colours(path: Path) -> NDArray[np.int32] | None:
    """Each pixel's colour as one number, if the mask can be read as a picture."""
    try:
        return _packed(read_image(path))
    except InputError:
        return None


def _packed(rgb: object) -> NDArray[np.int32]:
    return np.asarray(rgb) @ np.array([1 << 16, 1 << 8, 1], np.int32)


def _in_palette(colours: NDArray[np.int32] | None) -> NDArray[np.uint8] | None:
    """Judged by colour, since an editor may reorder the palette or save RGB."""
    if colours is None:
        return None
    marks = np.full(colours.shape, len(Mark), np.uint8)
    for label, colour in PALETTE.items():
        # Grey also covers what lies outside a lesion's outline, so it teaches nothing.
        mark = Mark.UNLABELLED if label == Label.UNASSESSABLE else label
        marks[colours == _packed(colour)] = mark
    # White on black alone is any binary mask, and not one of type A.
    return marks if Mark.A < marks.max() < len(Mark) else None


def _by_value(
    values: NDArray[np.integer], colours: NDArray[np.int32] | None, glossary: Glossary, path: Path
) -> NDArray[np.uint8]:
    levels = np.unique(values)
    if len(levels) >= _SOFT_EDGES_FROM and levels[-1] == 255:
        if ((values > 63) & (values < 192)).mean() > _MOST_MID_TONES:
            raise InputError(f"{path} is a photograph, not a mask")
        values, levels, colours = np.where(values > 127, 255, 0), np.array([0, 255]), None
    drawn = [str(level) for level in levels if level]
    if colours is not None and path.suffix.lower() not in (".jpg", ".jpeg"):
        # Red and green are equally bright, and must not be taken for one label.
        shades, places = np.unique(colours[values != 0], return_inverse=True)
        if len(shades) > len(drawn):
            names = [f"#{shade:06x}" for shade in shades]
            meanings = glossary.marks(names, path)
            marks = np.full(values.shape, Mark.BACKGROUND, np.uint8)
            marks[values != 0] = np.array([meanings[name] for name in names])[places]
            return marks
    if len(drawn) > 1 or glossary.explains_values:
        meanings = glossary.marks(drawn, path)
    else:
        meanings = dict.fromkeys(drawn, Mark.VESSEL)
    zero = glossary.get("0")
    meanings["0"] = Mark.BACKGROUND if zero is None else zero
    table = np.array([meanings[str(level)] for level in levels], np.uint8)
    return table[np.searchsorted(levels, values)]

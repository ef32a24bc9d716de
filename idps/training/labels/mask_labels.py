"""Turn the values of users' masks into training labels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from idps.core import PALETTE, Label
from idps.errors import InputError
from idps.inputs import Mask, MaskValue, check_vessels, load_mask
from idps.training.labels.label_names import LabelNames
from idps.training.labels.truth import VESSELS, Mark, Truth, is_any_of, unmarked

_ZERO, _BINARY = "0", {"1", "255"}


@dataclass(frozen=True)
class Legend:
    """What the values of a set of masks mean. One mask is not enough: it may hold only AVAs.

    Attributes:
        meanings: By the name of a value or colour.
        glossary: The meanings that the user gave.
        assumed: The masks are binary, and the user did not say what they mark.
        partial: Whether 0 is unlabelled, if the user said so.
    """

    meanings: Mapping[str, Mark]
    glossary: LabelNames
    assumed: bool
    partial: bool | None


def read_legend(
    paths: Iterable[Path], glossary: LabelNames, partial: bool | None, where: Path
) -> Legend:
    """Collect the values of all the masks, and give each a meaning.

    Raises:
        InputError: With every value whose meaning is unknown.
    """
    names, several, kinds = set[str](), False, set[Mark]()
    for mask in map(_load, paths):
        if mask.palette_keys:
            kinds.add(Mark.VESSEL)
        else:
            names.update(drawn := set(_names(mask, glossary)) - {_ZERO})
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
    """Read the labels of a binary mask, one in idps's colours, or one with explained values."""
    mask = _load(path)
    if mask.indices.shape != rgb.shape[:2]:
        sizes = (" × ".join(map(str, each.shape[1::-1])) for each in (mask.indices, rgb))
        raise InputError("{} is {} pixels, but its image is {}".format(path, *sizes))
    if mask.palette_keys:
        # Grey also covers what lies outside a lesion's outline, so it is no label.
        blank = (Label.UNASSESSABLE, Label.MUCOSA) if legend.partial else (Label.UNASSESSABLE,)
        keys = [Mark.UNLABELLED if key in blank else key for key in mask.palette_keys]
        return Truth(mask.paint(np.array(keys, np.uint8)))
    names = _names(mask, legend.glossary)
    # Labelling tools write an empty mask for each image that nobody has opened.
    if names == [_ZERO] and legend.partial is None:
        return Truth.blank(rgb.shape)
    marks = mask.paint(np.array([legend.meanings[name] for name in names], np.uint8))
    try:
        check_vessels(is_any_of(marks, VESSELS), any_width=not legend.assumed)
    except InputError as error:
        raise InputError(
            f"{path}: {error}. Name the folder of vessel masks with --masks, or say what each "
            f'value marks, as in --label "{max(names)}=AVA"'
        ) from error
    return Truth(marks)


def _load(path: Path) -> Mask:
    try:
        return load_mask(path, PALETTE)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _names(mask: Mask, glossary: LabelNames) -> list[str]:
    """Name each label. Unless the user explains values, the background is "0" in any colour."""
    names = [_name(value, glossary) for value in mask.values]
    ground = mask.background
    if ground is None or len(names) != 2 or glossary.explains_values or glossary.knows(_ZERO):
        return names
    other = names[ground] if names[1 - ground] == _ZERO else names[1 - ground]
    return [_ZERO, other] if ground == 0 else [other, _ZERO]


def _name(value: MaskValue, glossary: LabelNames) -> str:
    """A grey or a palette index is named by its number, unless the user explained its colour."""
    channels, name = value.colour.to_bytes(3, "big"), f"#{value.colour:06x}"
    coloured = len(set(channels)) > 1 and max(channels) == value.number
    explained = value.number and value.colour and glossary.knows(name)
    return name if coloured or explained else str(value.number)

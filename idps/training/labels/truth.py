"""The labels of an image, pixel by pixel."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from idps.errors import InputError
from idps.inputs import content_hash, read_image, read_original
from idps.training.origins import Origin


class Mark(IntEnum):
    """What is known of one pixel. Up to `AVA` the values are those of `Label`."""

    MUCOSA = 0  # no vessel, no AVA and no artefact
    A = 1
    B1 = 2
    B2 = 3
    B3 = 4
    AVA = 5
    ARTEFACT = 6
    VESSEL = 7  # of any type
    BACKGROUND = 8  # no vessel; nothing else is known
    NO_AVA = 9  # nothing else is known
    UNLABELLED = 10


TYPED = (Mark.A, Mark.B1, Mark.B2, Mark.B3)
VESSELS = (*TYPED, Mark.VESSEL)
NOT_VESSELS = (Mark.MUCOSA, Mark.AVA, Mark.ARTEFACT, Mark.BACKGROUND)
NOT_AVAS = (Mark.MUCOSA, *TYPED, Mark.ARTEFACT, Mark.NO_AVA)


def is_any_of(marks: NDArray[np.uint8], kinds: tuple[Mark, ...]) -> NDArray[np.bool_]:
    return np.isin(np.arange(len(Mark)), kinds).take(marks)


def unmarked(kinds: Collection[Mark]) -> Mark:
    """Return the label of unmarked pixels, if everything of these kinds is marked."""
    if any(kind in VESSELS for kind in kinds):
        return Mark.MUCOSA if Mark.AVA in kinds else Mark.BACKGROUND
    return Mark.NO_AVA if Mark.AVA in kinds else Mark.UNLABELLED


@dataclass(frozen=True, eq=False)
class Truth:
    """The labels of one upright image.

    Attributes:
        marks: A `Mark` for each pixel.
        boxes: Vessels that were only boxed: rows of `Mark`, left, top, right, bottom.
        flatness: From 0 to 1, if it was given.
        taken_in: A person said that the image shows IPCLs, although a model rejected it.
    """

    marks: NDArray[np.uint8]
    boxes: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 5)))
    flatness: float | None = None
    taken_in: bool = False

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> "Truth":
        return cls(np.full(shape[:2], Mark.UNLABELLED, np.uint8))

    def __bool__(self) -> bool:
        labelled = len(self.boxes) or self.flatness is not None or self.taken_in
        return bool(labelled or (self.marks != Mark.UNLABELLED).any())

    @property
    def digest(self) -> str:
        rest = f"{self.flatness} {self.taken_in}".encode()
        return content_hash(self.marks.tobytes() + self.boxes.tobytes() + rest)


@dataclass(frozen=True, eq=False)
class Labelled:
    """A frame that is read only when it is needed, so that a set may be larger than memory.

    Attributes:
        origin: Where it came from.
        image: Gives the upright image and its `FrameResult.key`.
        truth: Gives its labels, from the image.
    """

    origin: Origin
    image: Callable[[], tuple[NDArray[np.uint8], str]]
    truth: Callable[[NDArray[np.uint8]], Truth]


def read_keyed(
    path: Path, read: Callable[[Path], bytes] = read_original
) -> tuple[NDArray[np.uint8], str]:
    """A still and its `FrameResult.key`."""
    try:
        content = read(path)
        return read_image(content), f"{content_hash(content)}-0"
    except InputError as error:
        raise InputError(f"{path}: {error}") from error

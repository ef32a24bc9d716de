"""What was found along a video."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """One video, in seconds from its first frame.

    Attributes:
        duration_s: Its length.
        frames: How many frames it has.
        chosen_by: How the frames that were scored were picked.
        freezes: The start and end of each stretch in which the picture was frozen.
    """

    duration_s: float
    frames: int
    chosen_by: Literal["freeze", "sharpness", "every frame"]
    freezes: tuple[tuple[float, float], ...] = ()

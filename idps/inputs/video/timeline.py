"""What was found along a video."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """One video, in seconds from its first frame.

    Attributes:
        duration_s: Its length, as far as it could be read.
        frames: How many frames it has.
        chosen_by: How the frames that were scored were picked.
        freezes: The start and end of each stretch in which the image was frozen.
        sampled: How many frames were taken from between the freezes, besides those of the freezes.
        gaps: The start and end of each stretch that was lost to damage.
        cut_off: Whether its end is missing.
        declared_s: The length that a file which is cut off states, if it does.
    """

    duration_s: float
    frames: int
    chosen_by: Literal["freeze", "sharpness", "every frame"]
    freezes: tuple[tuple[float, float], ...] = ()
    sampled: int = 0
    gaps: tuple[tuple[float, float], ...] = ()
    cut_off: bool = False
    declared_s: float | None = None

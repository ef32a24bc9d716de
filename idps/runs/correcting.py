"""Apply a person's correction to a frame of a run."""

import numpy as np
from numpy.typing import NDArray

from idps.analysis import Analyzer, failed_frame, rescaled
from idps.core import FrameResult
from idps.corrections import Correction
from idps.errors import InputError
from idps.runs.file_index import Entry


def apply_correction(
    analyzer: Analyzer,
    entry: Entry,
    frame: FrameResult,
    correction: Correction,
    *,
    image: NDArray[np.uint8] | None = None,
) -> FrameResult:
    """Return the corrected frame, at its file's scale unless the correction gives one.

    Raises:
        InputError: The image is needed, was not given, and is gone or has changed.
    """
    after = analyzer.correct_frame(frame, correction, picture=image)
    return rescaled(after, entry.scale) if entry.scale and not correction.um_per_px else after


def failed_correction(frame: FrameResult, correction: Correction, error: InputError) -> FrameResult:
    """Return the frame as failed, since a correction must never be ignored."""
    assert frame.model
    failed = failed_frame(f"its corrections cannot be applied: {error}", frame.model)
    return frame.corrected_to(failed, correction.describe())

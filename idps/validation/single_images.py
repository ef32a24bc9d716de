"""The images that a study's lesions were predicted from, each with its own row of features."""

from collections.abc import Sequence
from typing import NamedTuple

from fitting import Input
from fitting.model import Row
from idps.analysis import pooled_row
from idps.core import FrameResult, Rules
from idps.validation.inclusion import StudyCohort


class ImageRow(NamedTuple):
    """`lesion` is an index into the cohort's cases."""

    lesion: int
    frame: FrameResult
    features: Row


def image_rows(cohort: StudyCohort, inputs: Sequence[Input], rules: Rules) -> list[ImageRow]:
    """Return the frames that a model with these inputs and rules uses. Copies count once."""
    found = {
        (place, frame.digest): ImageRow(place, frame, row)
        for place, case in enumerate(cohort.cases)
        for frame in case.lesion.frames
        if (row := pooled_row([frame], inputs, rules.waived))
    }
    return list(found.values())

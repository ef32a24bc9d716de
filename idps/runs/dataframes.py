"""Results as pandas tables."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from idps.core import FrameResult, LesionResult
from idps.errors import UsageError
from idps.runs import tables

if TYPE_CHECKING:
    import pandas as pd

_NUMBERS = {"time_s", "p_deep", "p_mm_or_deeper", "assessable"}
_NUMBERS |= {"probability", "probability_uncorrected"}


def to_dataframe(
    results: LesionResult | FrameResult | Iterable[LesionResult] | Iterable[FrameResult],
) -> "pd.DataFrame":
    """A row for each lesion, or for each frame, with the columns of lesions.csv or frames.csv.

    What is unknown is missing. The columns that only an output folder can fill are left out.

    Raises:
        UsageError: They are not all lesions or all frames.
    """
    import pandas as pd

    given: list = [results] if isinstance(results, LesionResult | FrameResult) else list(results)
    if all(isinstance(result, LesionResult) for result in given):
        rows = [tables.lesion_row(lesion, report=None) for lesion in given]
        order, unfilled = tables.lesion_columns, {"report"}
    elif all(isinstance(result, FrameResult) for result in given):
        rows = [
            tables.frame_row(f, lesion=None, mask=None, basis=f.model and f.model.fitted_on)
            for f in given
        ]
        order, unfilled = tables.frame_columns, {"lesion", "mask"}
    else:
        raise UsageError("Give lesions or frames, such as run.lesions or lesion.frames.")
    features = list(dict.fromkeys(name for result in given for name in result.features))
    columns = [name for name in order(features) if name not in {*unfilled, *tables.STUDY}]
    numbers = {name: float for name in columns if name in _NUMBERS or name in features}
    return pd.DataFrame(rows, columns=columns).astype(numbers)

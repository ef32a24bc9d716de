"""Find similar lesions among those that a site's model was fitted on."""

import base64
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from idps.base import printable
from idps.core import FrameResult, LesionResult
from idps.errors import UsageError
from idps.review.frame_images import thumbnail_jpeg
from idps.runs import Run, load_run
from idps.validation import find_cases, similar_lesions

_THUMBNAILS_KEPT = 200


class PastCases:
    """Looks in the run under review, and in the one that the user named.

    Raises:
        UsageError: The run's model was not fitted on that one.
    """

    def __init__(self, run: Run, named: str | os.PathLike[str] | None) -> None:
        self._other = None if named is None else load_run(named)
        if self._other and not _has_cases(self._other.out, run):
            raise UsageError(
                f"The model that scored {run.out} was not fitted on {named}. For --past, name "
                "the folder that was given to idps fit."
            )
        self._thumbnail = lru_cache(_THUMBNAILS_KEPT)(_thumbnail)

    def knows(self, run: Run) -> bool:
        return bool(self._sources(run))

    def similar_to(self, lesion: LesionResult, run: Run) -> list[dict[str, Any]]:
        """The nearest lesions of other patients, with their pathology."""
        sources = self._sources(run)
        ids = [entry.subject.get("patient") for entry in run.sources(lesion)]
        found = similar_lesions(lesion, run.model, [each.out for each in sources], patient_ids=ids)
        views = []
        for near in found:
            # A lesion may since have been renamed, or its images moved.
            rows = next(
                (s.groups[near.lesion].rows for s in sources if near.lesion in s.groups), ()
            )
            frame = max((f for _, f in rows), key=lambda f: f.probability or -1, default=None)
            views.append(
                {
                    "title": printable(near.lesion),
                    "pathology": near.pathology,
                    "thumbnail": frame and self._thumbnail(frame.uncorrected or frame),
                }
            )
        return views

    def _sources(self, run: Run) -> list[Run]:
        return [each for each in (self._other, run) if each and _has_cases(each.out, run)]


def _has_cases(out: Path, run: Run) -> bool:
    return find_cases(out, run.model) is not None


def _thumbnail(frame: FrameResult) -> str | None:
    jpeg = thumbnail_jpeg(frame)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" if jpeg else None

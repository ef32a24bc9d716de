"""The one path from a picture to a result."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from classifiers import Refusal
from idps.bundle import NETWORK, WEIGHTS, Bundle
from idps.errors import InputError, UsageError
from idps.inputs import ImageSource, find_field, read_image, take_view
from idps.lesions import describe, judge_lesion
from idps.network import VIEW_SIZE, open_runtime, predict_maps
from idps.reading import read_view
from idps.results import FrameResult, LesionResult, Status
from idps.settings import Settings


class Analyzer:
    """Scores frames and lesions. One can serve many threads.

    Args:
        model: A model folder; by default the shipped model.
        device: "cpu", or "cuda", which needs the torch extra.
        field_width_mm: The width of the field of view on the mucosa, if known.
        um_per_px: Or the size of one pixel, in micrometres.
        zoom: The pictures are about this many times as magnified as usual.
        any_frame: Measure the frames that are turned away. They still get no depth.

    Example:
        >>> from idps.simulator import Scene, simulate
        >>> Analyzer().analyze_frame(simulate(3, Scene(worst="B1")).picture).jes_type
        'B1'
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        device: str = "auto",
        field_width_mm: float | None = None,
        um_per_px: float | None = None,
        zoom: float = 1.0,
        any_frame: bool = False,
    ) -> None:
        self.settings = Settings(
            field_width_mm=field_width_mm, um_per_px=um_per_px, zoom=zoom, any_frame=any_frame
        )
        self.bundle = Bundle.load(model)
        self.model = describe(self.bundle)
        self.runtime = open_runtime(self.bundle.files[NETWORK], self.bundle.files[WEIGHTS], device)

    def analyze_frame(self, image: ImageSource) -> FrameResult:
        """Score one frame: an RGB array, a PIL image, a path, or a file's bytes.

        Raises:
            InputError: The picture cannot be read.
        """
        rgb = read_image(image)
        path = os.fspath(image) if isinstance(image, str | os.PathLike) else None
        # A file can be read again for a report; the caller may reuse an array.
        picture = partial(read_image, image if isinstance(image, bytes) else path or rgb.copy())
        return replace(self._score(rgb), model=self.model, path=path, load_picture=picture)

    def analyze_lesion(
        self,
        source: ImageSource | Iterable[ImageSource | FrameResult],
        *,
        lesion: str | None = None,
    ) -> LesionResult:
        """Score one lesion: a folder, one frame, or several frames or `FrameResult`s.

        A frame that cannot be read is kept as `failed`, and rules out a shallow call.

        Args:
            source: The lesion's frames.
            lesion: Its id, which the report shows; by default the folder's name.
        """
        raise NotImplementedError

    def judge(self, frames: Sequence[FrameResult], *, lesion: str) -> LesionResult:
        return judge_lesion(lesion, frames, self.bundle)

    def _score(self, rgb: NDArray[np.uint8]) -> FrameResult:
        field, rules, settings = find_field(rgb), self.bundle.rules, self.settings
        if field is None:
            return FrameResult(status=Status.UNASSESSABLE, reason=Refusal.BLANK.value)
        view = take_view(rgb, field, size=round(VIEW_SIZE / settings.zoom))
        maps = predict_maps(self.runtime, view.picture, view.inside)
        reading = read_view(view, maps, rules, um_per_px=settings.pixel_size_um(field))
        refusal = reading.refusal
        if view.scale * VIEW_SIZE < rules.acceptance.min_field_px:
            refusal = Refusal.TOO_SMALL
        result = FrameResult(
            status=Status.UNASSESSABLE if refusal else Status.SCORED,
            reason=refusal.value if refusal else None,
            assessable=reading.signs.assessable,
            digest=hashlib.sha256(np.ascontiguousarray(view.picture[::4, ::4])).hexdigest(),
        )
        if refusal not in (None, Refusal.ONLY_TYPE_A) and not settings.any_frame:
            return result
        return replace(
            result,
            jes_type=reading.jes_type,
            features=reading.features,
            p_deep=None if refusal else self.bundle.depth.probability(reading.features),
            load_evidence=partial(_same, reading.evidence),
        )


def _same(value):  # type: ignore
    return value

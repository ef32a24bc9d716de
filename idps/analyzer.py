"""The one path from a picture to a result."""

import io
import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from classifiers import Refusal
from idps.bundle import NETWORK, WEIGHTS, Bundle
from idps.errors import IdpsError, InputError, UsageError
from idps.evidence import Evidence
from idps.inputs import ImageSource, absolute_path, find_field, find_sources, read_image, take_view
from idps.lesions import describe, judge_lesion
from idps.network import VIEW_SIZE, open_runtime, predict_maps
from idps.originals import content_hash, picture_digest, read_again, read_original
from idps.output_layout import is_output
from idps.parallel import map_in_threads
from idps.reading import read_view
from idps.results import FrameResult, LesionResult, Status
from idps.settings import Settings

_UNNAMED = "lesion"


class Analyzer:
    """Scores frames and lesions. One can serve many threads.

    Args:
        model: A model folder; by default the shipped model.
        device: "cpu"; "cuda", which needs the torch extra; or "auto", a GPU if one is usable.
        precision: "auto", the fastest that the device has, or "f32" on the CPU, which varies
            least between machines.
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
        precision: str = "auto",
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
        files = self.bundle.files
        self.runtime = open_runtime(files[NETWORK], files[WEIGHTS], device, precision)

    def analyze_frame(self, image: ImageSource) -> FrameResult:
        """Score one frame: an RGB array, a PIL image, a path, or a file's bytes.

        Raises:
            InputError: The picture cannot be read.
        """
        if isinstance(image, str | os.PathLike):
            path = Path(image).absolute()
            content = read_original(path)
            return replace(
                self.analyze_frame(content),
                path=os.fspath(image),
                load_picture=partial(read_again, path, content_hash(content)),
            )
        rgb = read_image(image)
        # The caller may reuse an array before the report is made.
        picture = partial(read_image, image if isinstance(image, bytes) else rgb.copy())
        return replace(self._score(rgb), model=self.model, load_picture=picture)

    def analyze_lesion(
        self,
        source: ImageSource | FrameResult | Iterable[ImageSource | FrameResult],
        *,
        lesion: str | None = None,
        workers: int | None = None,
    ) -> LesionResult:
        """Score one lesion: a folder, one frame, or several frames or `FrameResult`s.

        A frame that cannot be read is kept as `failed`, and rules out a shallow call.

        Args:
            source: The lesion's frames.
            lesion: Its id, which the report shows; by default the folder's name, or "lesion".
            workers: How many threads; by default one for each core.

        Raises:
            UsageError: The path does not exist, the folder is not one lesion's, or a
                `FrameResult` is from another model.
        """
        frames: Iterable[ImageSource | FrameResult]
        if isinstance(source, str | os.PathLike):
            path = absolute_path(source)
            frames = _frames_at(path)
            if lesion is None and path.is_dir():
                lesion = path.name
        elif isinstance(source, np.ndarray) and source.ndim == 4:
            frames = iter(source)
        elif isinstance(source, bytes | np.ndarray | io.IOBase) or not isinstance(source, Iterable):
            frames = [cast(ImageSource, source)]  # An open file fails, with the reason.
        else:
            frames = source
        results = list(map_in_threads(self._analyze_or_fail, map(_detached, frames), workers))
        return judge_lesion(_UNNAMED if lesion in (None, "") else str(lesion), results, self.bundle)

    def _analyze_or_fail(self, frame: ImageSource | FrameResult) -> FrameResult:
        if isinstance(frame, FrameResult):
            if frame.model and frame.model.digest != self.model.digest:
                raise UsageError("A frame was scored by another model. Score it with this one.")
            return frame
        try:
            return self.analyze_frame(frame)
        except Exception as error:
            path = os.fspath(frame) if isinstance(frame, str | os.PathLike) else None
            return FrameResult(status=Status.FAILED, reason=why_failed(error), path=path)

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
            digest=picture_digest(view),
        )
        if refusal not in (None, Refusal.ONLY_TYPE_A) and not settings.any_frame:
            return result
        return replace(
            result,
            jes_type=reading.jes_type,
            features=reading.features,
            probability=None if refusal else self.bundle.depth.probability(reading.features),
            load_evidence=partial(_held, reading.evidence),
        )


def why_failed(error: Exception) -> str:
    """The reason to give for a file that raised this. What would fail every file is raised again.

    The text of an unforeseen error may hold a path, so it goes only to the "idps" logger.
    """
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, IdpsError):
        raise error
    if isinstance(error, MemoryError):
        return "there was not enough memory; try fewer workers"
    if isinstance(error, ChildProcessError):
        return "the worker process ended while analysing it; if memory is short, try fewer workers"
    logging.getLogger("idps").info("A file could not be analysed", exc_info=error)
    return f"a fault in idps ({type(error).__name__}) stopped the analysis of this file"


def _held(evidence: Evidence) -> Evidence:
    """Unlike a lambda, this lets a result be sent to another process."""
    return evidence


def _detached(frame: ImageSource | FrameResult) -> ImageSource | FrameResult:
    """A frame that stays as it is when a video reader refills its buffer for the next."""
    if not isinstance(frame, np.ndarray | Image.Image):
        return frame
    try:
        return read_image(frame).copy()
    except InputError as error:
        return FrameResult(status=Status.FAILED, reason=str(error))


def _frames_at(path: Path) -> list[Path | FrameResult]:
    sources = find_sources([path], skip=is_output)
    if not sources:
        raise UsageError(f"There are no pictures in {path}.")
    folders = {source.origin for source in sources}
    if len(folders) > 1:
        raise UsageError(
            f"{path} has pictures in {len(folders)} folders, which may be different lesions. Use "
            "idps.score for a cohort, or pass a list of files if they do show one lesion."
        )
    return [
        FrameResult(status=Status.FAILED, reason=source.error, path=str(source.path))
        if source.error
        else source.path
        for source in sources
    ]

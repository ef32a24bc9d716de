"""The one path from an image, a video or a folder to a result."""

import io
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from classifiers import RejectionReason
from idps.analysis.failures import failed_frame, failure_reason, no_images_error
from idps.analysis.frame import correction_applies, score_image, with_scale
from idps.analysis.lesion import model_info, predict_lesion
from idps.analysis.recording import score_recording
from idps.base import (
    code_for,
    is_output,
    map_in_threads,
    may_hold_name,
    native_libraries,
    patient_code,
)
from idps.core import (
    CLASSIFIER,
    CLASSIFIER_WEIGHTS,
    NETWORK,
    UNNAMED,
    WEIGHTS,
    Bundle,
    FrameResult,
    LesionResult,
    Settings,
    Status,
)
from idps.corrections import Correction
from idps.errors import InputError, UsageError
from idps.inputs import (
    Header,
    ImageSource,
    Original,
    absolute_path,
    content_hash,
    find_sources,
    is_dataset,
    open_file,
    probe,
    read_image,
    read_original,
)
from idps.network import Runtime, open_runtime

_SALT = secrets.token_hex(16)
_PAST_IMAGE_TAGS = 0x0029_0000

_Frame = ImageSource | FrameResult


class Analyzer:
    """Scores frames and lesions. One can serve many threads, and be sent to other processes.

    Args:
        model: A model folder; by default the shipped model.
        device: "cpu"; "cuda", which needs the torch extra; or "auto", a GPU if one is usable.
        precision: "auto", the fastest that the device has, or "f32" on the CPU, which varies
            least between machines.
        field_width_mm: The width of the field of view on the mucosa, if known.
        um_per_px: Or the size of one pixel, in micrometres.
        zoom: The images are about this many times as magnified as usual. By default, as
            those that the model was trained on.
        any_frame: Measure the frames that are rejected. They still get no depth.

    Example:
        >>> from idps.simulator import Scene, simulate
        >>> Analyzer().analyze_frame(simulate(0, Scene(artefacts=0)).picture).jes_type
        'B1'
    """

    @native_libraries()
    def __init__(
        self,
        model: str | os.PathLike[str] | Bundle | None = None,
        *,
        device: str = "auto",
        precision: str = "auto",
        field_width_mm: float | None = None,
        um_per_px: float | None = None,
        zoom: float | None = None,
        any_frame: bool = False,
    ) -> None:
        self.bundle = model if isinstance(model, Bundle) else Bundle.load(model)
        self.settings = Settings(
            field_width_mm=field_width_mm,
            um_per_px=um_per_px,
            zoom=self.bundle.rules.zoom if zoom is None else zoom,
            any_frame=any_frame,
        )
        self.model = model_info(self.bundle)
        self._salt = _SALT  # A copy in another process then gives the same patient codes.
        if not self.model.modality.has_vessels and self.settings.zoom != 1:
            raise UsageError("This model reads the whole field, and takes no zoom.")
        files = self.bundle.files
        self.runtime = open_runtime(files[NETWORK], files[WEIGHTS], device, precision)
        self.classifier: Runtime | None = None
        if self.bundle.classifier_files:
            onnx, weights = files[CLASSIFIER], files[CLASSIFIER_WEIGHTS]
            self.classifier = open_runtime(onnx, weights, device, precision)

    def analyze_frame(self, image: ImageSource) -> FrameResult:
        """Score one frame: an RGB array, a PIL image, a pydicom Dataset, a path or a file's bytes.

        Raises:
            InputError: The image cannot be read, or the file holds several.
        """
        if isinstance(image, str | os.PathLike):
            path = Path(image).absolute()
            frame = self.analyze_frame(read_original(path))
            original = Original(str(path), cast(str, frame.sha256))
            return replace(frame, path=os.fspath(image), load_image=original)
        rgb, header = read_image(image), _header(image)
        frame = self.analyze_rgb(rgb, um_per_px=header.um_per_px)
        frame = replace(frame, **_identity(image, header))
        if isinstance(image, bytes):
            sha256 = content_hash(image)
            return replace(frame, sha256=sha256, load_image=partial(read_image, image))
        # The caller may reuse an array before the report is made.
        return replace(frame, load_image=partial(read_image, rgb.copy()))

    def analyze_rgb(self, rgb: NDArray[np.uint8], *, um_per_px: float | None = None) -> FrameResult:
        """Score upright RGB and keep no copy. `um_per_px` counts if the analyzer has no scale."""
        settings = self.settings
        if um_per_px and not settings.scaled:
            settings = replace(settings, um_per_px=um_per_px)
        frame = score_image(rgb, self.runtime, self.bundle, settings, classifier=self.classifier)
        return replace(frame, model=self.model)

    def analyze_lesion(
        self,
        source: _Frame | Iterable[_Frame],
        *,
        lesion: str | None = None,
        every_frame: bool = False,
        workers: int | None = None,
    ) -> LesionResult:
        """Score one lesion: a folder, a video, one frame, or several of them or `FrameResult`s.

        A frame that cannot be read is kept as `failed`, and rules out a negative prediction.

        Args:
            source: The lesion's frames.
            lesion: Its id, which the report shows; by default the folder's name, or "lesion". A
                report has a code in place of a folder's name that may be a patient's.
            every_frame: Score all of a video's frames, not only the frozen or sharpest ones.
            workers: How many threads; by default one for each core.

        Raises:
            UsageError: The path does not exist, the files are not one lesion's, or a
                `FrameResult` is from another model.
        """
        items: Iterable[_Frame]
        hidden = False
        if isinstance(source, str | os.PathLike):
            path = absolute_path(source)
            items = self._files_at(path)
            if lesion is None and path.is_dir():
                lesion, hidden = path.name, may_hold_name(path.name, path.name)
        elif isinstance(source, np.ndarray) and source.ndim == 4:
            items = iter(source)
        elif isinstance(source, bytes | np.ndarray | io.IOBase) or is_dataset(source):
            items = [cast(ImageSource, source)]  # An open file fails, with the reason.
        else:
            items = cast(Iterable[_Frame], source if isinstance(source, Iterable) else [source])
        recordings: list[tuple[Any, Header]] = []
        patients: dict[str, str | None] = {}
        stills = self._stills(items, recordings, patients)
        frames = list(map_in_threads(self._analyze_or_fail, stills, workers))
        for recording, header in recordings:
            frames += self._analyze_recording(recording, header, every_frame, workers)
        result = predict_lesion(
            UNNAMED if lesion in (None, "") else str(lesion), frames, self.bundle
        )
        patient = next(iter(patients.values()), None)
        # The images' hashes are the salt, so the code is the same each time and cannot be guessed.
        salt = "".join(frame.sha256 or "" for frame in frames) or self._salt
        code = code_for(result.lesion, salt) if hidden else None
        return replace(result, patient=patient and patient_code(patient, self._salt), code=code)

    def correct_frame(
        self,
        frame: FrameResult,
        correction: Correction,
        *,
        image: NDArray[np.uint8] | None = None,
    ) -> FrameResult:
        """Return the frame with a person's correction, in place of any earlier one.

        Args:
            frame: A result from this model.
            correction: What to change.
            image: The frame's upright RGB, if at hand; otherwise it is read again.

        Raises:
            InputError: The image is needed, and is gone or has changed.
        """
        before = after = frame.uncorrected or frame
        if not correction_applies(correction, before):
            return before
        if correction.left_out:
            after = FrameResult(
                status=Status.UNASSESSABLE,
                reason_code=RejectionReason.LEFT_OUT,
                features=dict.fromkeys(before.features),
            )
        elif correction.changes_measurements or correction.taken_in:
            if image is None and not before.load_image:
                raise InputError("the image is needed to apply its corrections")
            # A finding that a person drew must be kept even if a later model rejects the frame.
            accepted = before.rejection in (None, RejectionReason.ONLY_TYPE_A)
            after = score_image(
                cast(Any, before.load_image)() if image is None else image,
                self.runtime,
                self.bundle,
                self.settings,
                classifier=self.classifier,
                earlier=before.evidence,
                correction=correction,
                reviewed=accepted or correction.taken_in or correction.marks_a_finding,
            )
        if correction.um_per_px:
            after = with_scale(after, Settings(um_per_px=correction.um_per_px))
        return before.corrected_to(after, correction.describe())

    def _stills(
        self,
        items: Iterable[_Frame],
        recordings: list[tuple[Any, Header]],
        patients: dict[str, str | None],
    ) -> Iterator[_Frame]:
        """Yield the single frames, copied in case a reader refills its buffer.

        The other items go into `recordings`, and each DICOM subject's patient into `patients`.
        """
        for item in items:
            header = _header(item)
            if header.subject:
                patients[header.subject] = header.patient
            if len(patients) > 1:
                raise UsageError(
                    "These DICOM files are of different patients or studies, so they are not one "
                    "lesion. idps.score keeps them apart."
                )
            if isinstance(item, FrameResult):
                yield item
            elif header.kind in ("stills", "video") and not isinstance(item, bytes):
                recordings.append((item, header))
            elif isinstance(item, np.ndarray | Image.Image):
                try:
                    yield read_image(item).copy()
                except InputError as error:
                    yield failed_frame(str(error), self.model)
            elif header.kind not in ("own", "document"):
                yield item

    def _analyze_or_fail(self, frame: _Frame) -> FrameResult:
        if isinstance(frame, FrameResult):
            if frame.model and frame.model.digest != self.model.digest:
                raise UsageError("A frame was scored by another model. Score it with this one.")
            return frame
        try:
            return self.analyze_frame(frame)
        except Exception as error:
            path = os.fspath(frame) if isinstance(frame, str | os.PathLike) else None
            return failed_frame(failure_reason(error), self.model, path)

    def _analyze_recording(
        self, source: Any, header: Header, every_frame: bool, workers: int | None
    ) -> list[FrameResult]:
        path = None if is_dataset(source) else os.fspath(source)
        source = Path(path).absolute() if path else source
        try:
            frames = score_recording(
                source,
                lambda shot, um_per_px: self.analyze_rgb(shot.picture, um_per_px=um_per_px),
                self.model,
                every_frame=every_frame,
                workers=workers,
            )
        except InputError as error:
            frames = [failed_frame(str(error), self.model)]
        identity = _identity(source, header)
        return [replace(frame, path=path, **identity) for frame in frames]

    def _files_at(self, path: Path) -> list[Path | FrameResult]:
        sources = find_sources([path], skip=is_output)
        if not sources:
            raise no_images_error([path])
        places = {source.origin for source in sources}
        if len(places) > 1:
            raise UsageError(
                f"{path} has images in {len(places)} folders or videos, which may be different "
                "lesions. Use idps.score for a cohort, or pass a list of files if they do show "
                "one lesion."
            )
        return [
            failed_frame(source.error, self.model, str(source.path))
            if source.error
            else source.path
            for source in sources
        ]


def _header(item: _Frame) -> Header:
    if isinstance(item, FrameResult):
        return item.header or Header()
    is_file = isinstance(item, str | os.PathLike | bytes) or is_dataset(item)
    return probe(cast(Any, item)) if is_file else Header()


def _identity(source: Any, header: Header) -> dict[str, Any]:
    """The fields of a `FrameResult` that say whose DICOM it is. The caller may change a Dataset."""
    if not header.subject:
        return {}
    from idps.inputs.dicom import open_dicom, reading_dicom

    tags, source = None, io.BytesIO(source) if isinstance(source, bytes) else source
    with (
        suppress(InputError),
        reading_dicom(),
        open_file(source) if isinstance(source, Path) else nullcontext(source) as opened,
    ):
        tags = deepcopy(open_dicom(opened).tags[:_PAST_IMAGE_TAGS])
    return {"header": header, "dicom_tags": tags}

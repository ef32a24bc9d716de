"""Multi-frame DICOM with timing, as a video."""

from collections.abc import Iterator, Sequence

from idps.errors import InputError
from idps.inputs.dicom.dataset import Dicom
from idps.inputs.dicom.pixels import read_frames
from idps.inputs.video.decoded_frame import Frame


class Cine:
    """A `Video` whose frames are each stored by themselves."""

    def __init__(self, dicom: Dicom) -> None:
        times = dicom.times()
        if times is None:
            raise InputError("the DICOM file holds stills, not a video")
        self._dicom, self._times = dicom, times
        self.step_s = dicom.frame_step() or 1 / 25
        self.duration_s: float | None = dicom.frames * self.step_s
        self.origin: float | None = 0.0
        self.comment: str | None = None

    def __iter__(self) -> Iterator[Frame]:
        timed = zip(read_frames(self._dicom), self._times, strict=False)
        for index, (rgb, time_s) in enumerate(timed):
            yield Frame.from_rgb(index, round(time_s, 6), rgb)

    def skim(self, origin: float, marks: Sequence[tuple[int, float]]) -> Iterator[Frame]:
        for index, time_s in marks:
            if index < self._dicom.frames:
                yield Frame.from_rgb(index, time_s, next(read_frames(self._dicom, index)))

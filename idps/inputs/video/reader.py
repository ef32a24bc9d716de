"""Open a video file, DICOM video, device or stream, to be read one frame at a time."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Protocol

import av
import numpy as np
from numpy.typing import NDArray

from idps.errors import InputError
from idps.inputs.dicom.fragments import Joined, find_fragments
from idps.inputs.formats import HEAD_BYTES, sniff
from idps.inputs.raster import TOO_LARGE
from idps.inputs.video.containers import is_cut_off
from idps.inputs.video.decoded_frame import Frame
from idps.inputs.video.decoder import DAMAGED, VideoDecoder, defer_ctrl_c
from idps.inputs.zip_members import open_file

if TYPE_CHECKING:
    from idps.inputs.dicom.dataset import Dicom

# FFmpeg goes by content, and would follow a playlist named clip.mp4 to other files and hosts.
_LISTS = ("concat", "hls", "dash", "imf", "sdp", "vobsub", "mlv", "webm_dash_manifest")
_TEXT_ART = ("tty", "bin", "xbin", "adf", "idf", "svg_pipe")
# These find JPEGs within any file, such as a damaged DICOM file.
_JPEG_STREAMS = ("mjpeg", "jpeg_pipe")
_FILE_FORMATS = {
    name
    for name in av.formats_available
    if not av.ContainerFormat(name).no_file and "," not in name
}.difference(_LISTS, _TEXT_ART, _JPEG_STREAMS)
# What FFmpeg reads to make out a stream is delivered late; by default that is up to 5 s of it.
_WITHOUT_DELAY = {"analyzeduration": "200000", "fpsprobesize": "0"}
_PATIENCE_S = 10.0


class Video(Protocol):
    """Iterates over its undamaged frames once. A damaged file then raises `InputError`.

    Attributes:
        step_s: The nominal time from frame to frame.
        duration_s: The length that it declares. A device or live stream has none.
        origin: The first frame's timestamp in seconds, once that is decoded and if it has one.
        comment: The container's comment.
        other_streams: How many further video streams it has, which are not read.
        is_still: Whether its format is one for single images.
        cut_off: Whether its end is missing, once the iteration is over.
    """

    step_s: float
    duration_s: float | None
    origin: float | None
    comment: str | None
    other_streams: int
    is_still: bool
    cut_off: bool

    def __iter__(self) -> Iterator[Frame]: ...

    def skim(self, origin: float, marks: Sequence[tuple[int, float]]) -> Iterator[Frame]:
        """Seek the frames of these rising indices and times, in place of iterating.

        It stops at the first that seeking does not find. `origin` comes from an earlier opening.
        """


@contextmanager
def open_video(
    source: Path | str, *, format: str | None = None, options: Mapping[str, str] | None = None
) -> Iterator[Video]:
    """Open a file, or a device or stream that the user named.

    Args:
        source: A `Path` is a video or DICOM video file, and never leads to another file or a
            connection. A `str` goes to FFmpeg as it is.
        format: FFmpeg's name for a device's kind, such as "v4l2" or "dshow".
        options: FFmpeg's options for a device or stream.

    Raises:
        InputError: With the cause, and never a path or address.
    """
    with ExitStack() as stack:
        if isinstance(source, str):
            try:
                container = av.open(
                    source,
                    format=format,
                    container_options=_WITHOUT_DELAY | dict(options or {}),
                    timeout=_PATIENCE_S,
                )
            except (av.FFmpegError, ValueError) as error:
                # The error's own text holds the address, and with it any password.
                reason = getattr(error, "strerror", None) or "this kind of device is unknown"
                raise InputError(f"the device or stream cannot be opened: {reason}") from None
            yield VideoDecoder(stack.enter_context(container), is_file=False)
            return
        stream = stack.enter_context(open_file(source))
        if sniff(stream.read(HEAD_BYTES)) == "dicom":
            from idps.inputs.dicom.dataset import open_dicom

            yield stack.enter_context(open_dicom_video(open_dicom(stream)))
        else:
            yield stack.enter_context(open_stream(stream))


@contextmanager
def open_dicom_video(dicom: "Dicom") -> Iterator[Video]:
    from idps.inputs.dicom.pixels import check_image

    check_image(dicom)
    if not dicom.holds_video:
        yield _Cine(dicom)
        return
    assert dicom.start is not None
    joined = Joined(dicom.stream, find_fragments(dicom.stream, dicom.start))
    stream = io.BufferedReader(joined)
    declared = dicom.frame_step(), dicom.frames, dicom.pixel_aspect()
    with open_stream(stream, not joined.whole, *declared) as video:
        yield video


@contextmanager
def open_stream(
    stream: BinaryIO,
    cut_off: bool = False,
    step_s: float | None = None,
    frames: int = 0,
    aspect: float = 1.0,
) -> Iterator[Video]:
    """Open the content of a file with FFmpeg. The other arguments are `VideoDecoder`'s."""
    stream.seek(0)
    head = stream.read(HEAD_BYTES)
    formats = _FILE_FORMATS.union(_JPEG_STREAMS if head.startswith(b"\xff\xd8") else ())
    options = {"format_whitelist": ",".join(formats), "protocol_whitelist": "none"}
    try:
        cut_off |= is_cut_off(stream)
        with defer_ctrl_c():
            container = av.open(stream, "r", container_options=options)
    except (av.FFmpegError, OSError):
        if cut_off or sniff(head) == "video":
            raise InputError(DAMAGED) from None
        raise InputError("the file is not a video that idps reads, or is damaged") from None
    with container:
        yield VideoDecoder(
            container, is_file=True, cut_off=cut_off, step_s=step_s, frames=frames, aspect=aspect
        )


def read_video_still(stream: BinaryIO) -> NDArray[np.uint8]:
    """Decode a still that Pillow cannot read, such as HEIF, DPX or JPEG-LS."""
    stream.seek(0)
    is_video, frames = sniff(stream.read(HEAD_BYTES)) == "video", []
    try:
        with open_stream(stream) as video:
            frames = list(islice(video, 2))
    except InputError as error:
        if str(error) == TOO_LARGE:
            raise
    if is_video or (frames and not video.is_still):
        raise InputError("the file is a video, not one image; score it as a lesion")
    if not frames:
        raise InputError(
            "the format is not supported or the file is damaged; "
            "if it is not an image, move it out of the lesion's folder"
        )
    if len(frames) > 1 or video.other_streams:
        raise InputError("the file holds several images or tiles; export them as JPEG or PNG")
    return frames[0].rgb()


class _Cine:
    """A `Video` of multi-frame DICOM with timing."""

    def __init__(self, dicom: "Dicom") -> None:
        from idps.inputs.dicom.pixels import read_frames

        times = dicom.times()
        if times is None:
            raise InputError("the DICOM file holds stills, not a video")
        self._read, self._count, self._times = partial(read_frames, dicom), dicom.frames, times
        self.step_s = dicom.frame_step() or 1 / 25
        self.duration_s: float | None = dicom.frames * self.step_s
        self.origin: float | None = 0.0
        self.comment: str | None = None
        self.other_streams, self.is_still, self.cut_off = 0, False, True

    def __iter__(self) -> Iterator[Frame]:
        timed = zip(self._read(), self._times, strict=False)
        for index, (rgb, time_s) in enumerate(timed):
            yield Frame.from_rgb(index, round(time_s, 6), rgb)
        self.cut_off = False

    def skim(self, origin: float, marks: Sequence[tuple[int, float]]) -> Iterator[Frame]:
        for index, time_s in marks:
            if index < self._count:
                yield Frame.from_rgb(index, time_s, next(self._read(index)))

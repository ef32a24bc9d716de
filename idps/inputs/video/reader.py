"""Open a video file, DICOM video, device or stream, to be read one frame at a time."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Protocol

import av

from idps.errors import InputError
from idps.inputs.dicom.fragments import Joined, find_fragments
from idps.inputs.signatures import HEAD_BYTES, sniff
from idps.inputs.stills import open_file
from idps.inputs.video.containers import is_cut_off
from idps.inputs.video.decoded_frame import Frame
from idps.inputs.video.decoder import DAMAGED, FILE_FORMATS, VideoDecoder
from idps.inputs.video.interrupts import ctrl_c_waits

if TYPE_CHECKING:
    from idps.inputs.dicom.dataset import Dicom

__all__ = ["Frame", "Video", "open_dicom_video", "open_video"]

# FFmpeg goes by content, and would follow a playlist named clip.mp4 to other files and hosts.
_FILES_ONLY = {"format_whitelist": ",".join(FILE_FORMATS), "protocol_whitelist": "none"}
# What FFmpeg reads to make out a stream is delivered late; by default that is up to 5 s of it.
_WITHOUT_DELAY = {"analyzeduration": "200000", "fpsprobesize": "0"}
_PATIENCE_S = 10.0


class Video(Protocol):
    """Iterates over its sound frames once. A damaged file then raises `InputError`.

    Attributes:
        step_s: The nominal time from frame to frame.
        duration_s: The length that it declares. A device or live stream has none.
        origin: The first frame's timestamp in seconds, once that is decoded and if it has one.
        comment: The container's comment.
    """

    step_s: float
    duration_s: float | None
    origin: float | None
    comment: str | None

    def __iter__(self) -> Iterator[Frame]: ...

    def skim(self, origin: float, marks: Sequence[tuple[int, float]]) -> Iterator[Frame]:
        """In place of iterating: the frames of these rising indices and times, and little else.

        It stops at the first that it cannot find so. `origin` comes from an earlier opening.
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
            yield stack.enter_context(_open_stream(stream))


@contextmanager
def open_dicom_video(dicom: "Dicom") -> Iterator[Video]:
    from idps.inputs.dicom.pixels import check_picture
    from idps.inputs.video.cine import Cine

    check_picture(dicom)
    if not dicom.holds_video:
        yield Cine(dicom)
        return
    assert dicom.start is not None
    joined = Joined(dicom.stream, find_fragments(dicom.stream, dicom.start))
    stream = io.BufferedReader(joined)
    with _open_stream(stream, not joined.whole, dicom.frame_step(), dicom.frames) as video:
        yield video


@contextmanager
def _open_stream(
    stream: BinaryIO, cut_off: bool = False, step_s: float | None = None, frames: int = 0
) -> Iterator[Video]:
    try:
        cut_off |= is_cut_off(stream)
        with ctrl_c_waits():
            container = av.open(stream, "r", container_options=_FILES_ONLY)
    except (av.FFmpegError, OSError):
        stream.seek(0)
        if cut_off or sniff(stream.read(HEAD_BYTES)) == "video":
            raise InputError(DAMAGED) from None
        raise InputError("the file is not a video that idps reads, or is damaged") from None
    with container:
        yield VideoDecoder(container, is_file=True, cut_off=cut_off, step_s=step_s, frames=frames)

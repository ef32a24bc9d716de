"""Decode a video stream's undamaged frames, with their true times."""

import math
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import chain

import av
from av.container import InputContainer
from av.filter import Graph

from idps.errors import InputError
from idps.inputs.raster import MAX_PIXELS, check_size, pixel_aspect
from idps.inputs.video.containers import from_key_frame, on_one_clock
from idps.inputs.video.decoded_frame import Frame

DAMAGED = "the video is cut off or damaged; copy or export it again"

_BARE = ("h264", "hevc", "mpegvideo", "m4v")  # streams without a container have no timestamps
_INDEXED = ("mov", "matroska", "avi")
_RESTARTING = ("mpegts", "mpeg")  # joined end to end, their clocks jump
_TIMED = ("matroska", "asf", "flv", "mxf")  # their declared duration can be trusted
_NOT_VIDEO = av.stream.Disposition.attached_pic | av.stream.Disposition.timed_thumbnails

_SLACK_S = 1
_RUN_UP_S = 1  # frames shown just after a key frame may depend on ones before it
_USUAL_STEP_S = 1 / 25
_MAX_WAITING_PACKETS = 600


@contextmanager
def defer_ctrl_c() -> Iterator[None]:
    """Deliver Ctrl-C after the block. PyAV drops one that is raised while it reads a file object,
    and FFmpeg then takes the empty read for the end of the file."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed: list[int] = []
    signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            handler(signal.SIGINT, None)


class VideoDecoder:
    """A `Video` that FFmpeg decodes.

    Frames that depend on damaged data are left out, up to the next key frame. A file then raises
    `InputError` after its last frame; a device or stream continues. `step_s`, `frames` and
    `aspect` are what a DICOM file declares of the stream in it.
    """

    def __init__(
        self,
        container: InputContainer,
        *,
        is_file: bool,
        cut_off: bool = False,
        step_s: float | None = None,
        frames: int = 0,
        aspect: float = 1.0,
    ) -> None:
        streams = [one for one in container.streams.video if not one.disposition & _NOT_VIDEO]
        self.other_streams, self.cut_off = len(streams) - 1, cut_off
        if not streams:
            raise InputError(DAMAGED if cut_off else "the file holds no video")
        streams = [stream for stream in streams if stream.codec_context is not None]
        if not streams:
            raise InputError("the video's codec is not supported; export it as H.264")
        self._container, self._is_file, self._damaged = container, is_file, cut_off
        self._lost, self._reached_s, self._frames = False, 0.0, frames
        self._stream = stream = max(streams, key=_pixels)
        check_size(stream.codec_context.width or 1, stream.codec_context.height or 1)
        self._format = container.format.name.partition(",")[0]
        brand = container.metadata.get("major_brand", "")
        self.is_still = self._format.endswith("_pipe") or brand in ("heic", "heix", "mif1", "avif")
        # Otherwise the decoder paints over damage with what it has, and says nothing.
        stream.codec_context.options = {"err_detect": "explode", "max_pixels": str(MAX_PIXELS)}
        # In threads, by frame or by slice, a damaged frame can arrive without its flag.
        stream.codec_context.thread_count = 1
        self._tick_s = float(stream.time_base or 1)
        self._coded_aspect, self._aspect_varies = stream.codec_context.sample_aspect_ratio, False
        self._aspect = pixel_aspect(float(stream.sample_aspect_ratio or 1), 1)
        self._aspect = aspect if self._aspect == 1 else self._aspect
        rate = stream.codec_context.framerate if self._format in _BARE else stream.average_rate
        rate = rate or stream.guessed_rate
        self.step_s = step_s or (float(1 / rate) if rate else _USUAL_STEP_S)
        self.duration_s = container.duration / av.time_base if container.duration else None
        self.origin: float | None = None
        self.comment = {k.lower(): v for k, v in container.metadata.items()}.get("comment")

    def __iter__(self) -> Iterator[Frame]:
        time_s, count = -self.step_s, 0
        for decoded in self._decode(self._packets()):
            stamp = self._stamp(decoded)
            if self.origin is None and stamp is not None:
                self.origin = stamp - (time_s + self.step_s)
            stamped = -math.inf if stamp is None or self.origin is None else stamp - self.origin
            time_s = stamped if stamped > time_s else time_s + self.step_s
            yield Frame(
                count, round(time_s, 6) + 0.0, decoded, self._aspect_of(decoded), self._lost
            )
            count, self._lost = count + 1, False
        self.cut_off |= self._lost or self._ends_early(time_s)
        if self._is_file and (self._damaged or self.cut_off or not count):
            check_size(
                self._stream.codec_context.width or 1, self._stream.codec_context.height or 1
            )
            raise InputError(DAMAGED)

    def skim(self, origin: float, marks: Sequence[tuple[int, float]]) -> Iterator[Frame]:
        target = origin + marks[0][1]

        def needed() -> Iterator[av.Packet]:
            """Hold packets back until it is known that no later key frame will do."""
            waiting: list[av.Packet] = []
            for packet in self._packets():
                ticks = packet.dts if self._format == "avi" else packet.pts
                early = ticks is not None and ticks * self._tick_s < target - _RUN_UP_S
                if early and packet.is_keyframe:
                    waiting.clear()
                waiting.append(packet)
                if not early or len(waiting) > _MAX_WAITING_PACKETS:
                    yield from waiting
                    waiting.clear()

        if self._format in _INDEXED and marks[0][1] > _RUN_UP_S:
            with suppress(av.FFmpegError), defer_ctrl_c():
                self._container.seek(int((target - _RUN_UP_S) / self._tick_s), stream=self._stream)
        frames = ((self._stamp(frame), frame) for frame in self._decode(needed()))
        for index, time_s in marks:
            target = origin + time_s
            later = ((at, frame) for at, frame in frames if at is not None and at > target - 1e-5)
            stamp, frame = next(later, (math.inf, None))
            if frame is None or stamp > target + 1e-5:
                return
            yield Frame(index, time_s, frame, self._aspect_of(frame))

    def _aspect_of(self, frame: av.VideoFrame) -> float:
        """The container's aspect holds, except where the stream changes its own.

        The decoder's context changes a few frames early, so from then on each frame is asked.
        """
        if not self._coded_aspect and self._stream.sample_aspect_ratio:
            return self._aspect
        first = float(self._coded_aspect or 1)
        own = _sample_aspect(frame) if self._aspect_varies else first
        return self._aspect if pixel_aspect(own / first, 1) == 1 else pixel_aspect(own, 1)

    def _stamp(self, frame: av.VideoFrame) -> float | None:
        # AVI stores only the order of decoding, from which FFmpeg guesses wrongly at B-frames.
        ticks = frame.dts if self._format == "avi" else frame.pts
        return None if ticks is None or self._format in _BARE else ticks * self._tick_s

    def _packets(self) -> Iterator[av.Packet]:
        packets = self._demux()
        if self._format in _RESTARTING:
            packets = on_one_clock(packets, round(self.step_s / self._tick_s))
        # Only these can start anywhere. Devices do not mark their key frames at all.
        return from_key_frame(packets) if self._format in (*_RESTARTING, *_BARE) else packets

    def _demux(self) -> Iterator[av.Packet]:
        packets = self._container.demux()
        try:
            while True:
                with defer_ctrl_c():
                    packet = next(packets, None)
                if packet is None:
                    return
                if packet.pts is not None:  # sound may well outlast the image
                    end_s = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                    self._reached_s = max(self._reached_s, end_s)
                if packet.size and packet.stream_index == self._stream.index:
                    yield packet
        except (av.FFmpegError, OSError):
            if not self._is_file:
                raise InputError("the video signal was lost") from None
            self._damaged = self.cut_off = True

    def _decode(self, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
        corrupt, failed_pts = False, None
        for packet in chain(packets, [None]):  # None drains the decoder
            try:
                frames = self._stream.decode(packet)
                failed = packet is not None and packet.is_corrupt
            except av.FFmpegError:
                frames, failed = [], True
            if failed:
                self._damaged = self._lost = corrupt = True
                failed_pts = packet.pts if packet is not None else None
                continue
            coded = self._stream.codec_context.sample_aspect_ratio
            self._aspect_varies |= (coded or 1) != (self._coded_aspect or 1)
            for frame in frames:
                self._damaged |= frame.is_corrupt
                # FFmpeg may later return the part of a key frame that it decoded.
                is_part = failed_pts is not None and frame.pts == failed_pts
                corrupt = frame.is_corrupt or is_part or (corrupt and not frame.key_frame)
                if corrupt:
                    self._lost = True
                else:
                    yield frame

    def _ends_early(self, last_s: float) -> bool:
        if self._format in (*_BARE, *_RESTARTING):  # These state no length of their own.
            return (self._frames - 1) * self.step_s > last_s + _SLACK_S
        if self._format == "avi":
            return self._stream.frames * self._tick_s > last_s + self.step_s + _SLACK_S
        return self._format in _TIMED and (self.duration_s or 0) > self._reached_s + _SLACK_S


def _sample_aspect(frame: av.VideoFrame) -> float:
    """PyAV does not expose a frame's sample aspect ratio, but a filter can use it as a width."""
    graph = Graph()
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
    )
    scale = graph.add("scale", "w='clip(4000*sar,2,20000)':h=2:eval=frame:flags=neighbor")
    graph.link_nodes(source, scale, graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull().width / 4000


def _pixels(stream: av.VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height

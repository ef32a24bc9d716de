"""A decoded video frame, which is converted to RGB only on request."""

import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, Interpolation, VideoReformatter
from numpy.typing import NDArray

from idps.errors import InputError
from idps.inputs.field.planes import Plane
from idps.inputs.raster import with_square_pixels
from idps.inputs.video.sketch import Thumbnail

# swscale's default path is quicker, but darkens by over a level and repeats chroma samples.
_EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_UNTAGGED = 2
_HD_HEIGHTS = (720, 1080, 1088, 2160)
_COMBED_IF_FLAGGED, _COMBED = 0.75, 1.15
_scalers = threading.local()  # setting one up costs more than a frame, and threads cannot share it


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame of a video.

    Attributes:
        index: Its number, from 0.
        time_s: Seconds since the first frame.
        decoded: As the decoder gave it.
        pixel_aspect: A pixel's width over its height.
        follows_damage: Whether frames were lost just before it.
    """

    index: int
    time_s: float
    decoded: av.VideoFrame
    pixel_aspect: float = 1.0
    follows_damage: bool = False
    # PyAV rewrites a frame's colour tags while it converts it.
    _converting: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    @classmethod
    def from_rgb(cls, index: int, time_s: float, rgb: NDArray[np.uint8]) -> "Frame":
        return cls(index, time_s, av.VideoFrame.from_ndarray(rgb, format="rgb24"))

    def rgb(self, max_side: int | None = None) -> NDArray[np.uint8]:
        """Upright, with square pixels and without combing.

        Args:
            max_side: Asks for a quick image of at most this size, to show and not to measure.
        """
        width, height = self.decoded.width, self.decoded.height
        if max_side is None:
            rgb = self._convert(interpolation=_EXACT)
            if self._is_combed():
                rgb = _from_one_field(rgb)
            rgb = with_square_pixels(rgb, self.pixel_aspect)
        else:
            across, down = width * max(self.pixel_aspect, 1), height / min(self.pixel_aspect, 1)
            zoom = min(1, max_side / max(across, down))
            size = max(1, round(across * zoom)), max(1, round(down * zoom))
            rgb = self._convert(width=size[0], height=size[1])
        return np.ascontiguousarray(self._upright(rgb))

    @cached_property
    def sketch(self) -> Thumbnail:
        return Thumbnail(*self._brightness())

    def _brightness(self) -> tuple[NDArray[Any], int]:
        """Luma, or green, and its bits. The usual formats are read in place."""
        frame, layout = self.decoded, self.decoded.format
        if layout.name.startswith(("yuv", "nv")) and not layout.is_big_endian:
            plane, bits = frame.planes[0], layout.components[0].bits
            rows = np.frombuffer(memoryview(plane), np.uint8 if bits == 8 else np.uint16)
            return rows.reshape(frame.height, -1)[:, : frame.width], bits
        return cv2.extractChannel(self._convert(), 1), 8

    def _convert(self, **options: Any) -> NDArray[np.uint8]:
        with self._converting:
            return self._to_rgb(options)

    def _to_rgb(self, options: dict[str, Any]) -> NDArray[np.uint8]:
        frame = self.decoded
        if frame.colorspace == _UNTAGGED and not frame.format.is_rgb:
            # Recorders write broadcast sizes. Others come from software, whose default is BT.601.
            is_hd = frame.height in _HD_HEIGHTS and frame.width >= 1280
            options["src_colorspace"] = "ITU709" if is_hd else "ITU601"
        if frame.color_primaries == ColorPrimaries.BT2020 and "width" not in options:
            options |= {"dst_color_primaries": ColorPrimaries.BT709}
            options |= {"dst_color_trc": ColorTrc.BT709}
        scaler = vars(_scalers).setdefault(str(sorted(options)), VideoReformatter())
        try:
            converted = scaler.reformat(frame, format="rgb24", threads=1, **options)
            return np.asarray(converted.to_ndarray(), np.uint8)
        except av.FFmpegError:
            raise InputError("the video's colour format is not supported") from None

    def _is_combed(self) -> bool:
        """Whether neighbouring rows differ more than rows two apart do, in most of the image.

        The two fields of a frozen image show one instant, so both are kept. Capture cards often
        flag nothing, so plain combing counts without the flag.
        """
        luma, bits = self._brightness()
        if min(luma.shape) < 32:
            return False
        rows = luma[:, ::4].astype(np.float32) / 2 ** (bits - 8)
        near, far = (
            cv2.resize((rows[:-2] - other) ** 2, (12, 8), interpolation=cv2.INTER_AREA)
            for other in (rows[1:-1], rows[2:])
        )
        detailed = far > 1
        limit = _COMBED_IF_FLAGGED if self.decoded.interlaced_frame else _COMBED
        return bool(detailed.any() and np.median(near[detailed] / far[detailed]) > limit)

    def _upright(self, rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
        matrix = self.decoded.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return rgb
        # The matrix sends (x, y) to (a x + c y, b x + d y), and may mirror as well as turn.
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            rgb, a, d = rgb.swapaxes(0, 1), c, b
        return rgb[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def _from_one_field(rgb: Plane) -> Plane:
    """Keep the even rows as they are, and fill in between them."""
    even = np.ascontiguousarray(rgb[::2])
    cubic = np.array([[-1], [9], [9], [-1]], np.float32) / 16
    whole = rgb.copy()
    whole[1::2] = cv2.filter2D(even, -1, cubic, anchor=(0, 1))[: len(rgb) // 2]
    return whole

"""The source of a watch: a file, a capture device or a stream.

No message here repeats the name, since even a mistyped address may hold a password.
"""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from idps.errors import UsageError
from idps.inputs import probe
from idps.inputs.video import Video, open_video

_DEVICE = "device:"
_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "udp", "rtp", "tcp")
_ADDRESS = re.compile(r"([a-z][a-z0-9+.-]+)(://.*)", re.IGNORECASE | re.DOTALL)
_STILLS = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff")
_HOW = "Name a video file, a capture device (device:0 or device:NAME) or a stream (rtsp://...)."


@dataclass(frozen=True)
class CaptureSource:
    """A source in the terms of `open_video`, and the pixel size if its DICOM tags give one."""

    name: Path | str = field(repr=False)
    format: str | None = None
    options: Mapping[str, str] = field(default_factory=dict, repr=False)
    um_per_px: float | None = None

    @property
    def live(self) -> bool:
        """Whether it is a device or stream, which sets its own pace and can be lost."""
        return isinstance(self.name, str)

    def open(self) -> AbstractContextManager[Video]:
        return open_video(self.name, format=self.format, options=self.options)


def parse_source(source: str | os.PathLike[str], options: Mapping[str, str]) -> CaptureSource:
    """Identify the kind of source, without opening a device or a connection.

    Raises:
        UsageError: It cannot be watched.
    """
    if isinstance(source, str):
        if address := _ADDRESS.fullmatch(source):
            if address[1].lower() not in _SCHEMES:
                schemes = ", ".join(_SCHEMES)
                raise UsageError(f"A stream's address must start with one of: {schemes}.")
            return CaptureSource(address[1].lower() + address[2], options=options)
        if source.startswith(_DEVICE) and source != _DEVICE:
            return capture_device(source.removeprefix(_DEVICE), options, sys.platform)
        if source.startswith(("/dev/video", "/dev/v4l/")):
            return capture_device(source, options, "linux")
    path = Path(source)
    # Unlike `Path.is_file`, this takes any text, such as a name that is too long.
    if not os.path.isfile(path):  # noqa: PTH113
        fault = "That is a folder." if os.path.isdir(path) else "There is no such file."  # noqa: PTH112
        raise UsageError(f"{fault} {_HOW}")
    if options:
        raise UsageError("Source options are for a device or a stream, not for a file.")
    header = probe(path)
    if header.kind == "own":
        raise UsageError("idps wrote that file itself. Watch the recording that it was made from.")
    if header.kind == "document":
        raise UsageError("That file is a DICOM report or other document, not a video.")
    if header.kind == "stills" or (header.kind == "still" and path.suffix.lower() in _STILLS):
        raise UsageError("That file holds stills, not a video. Use idps score for it.")
    return CaptureSource(path, um_per_px=header.um_per_px)


def capture_device(name: str, options: Mapping[str, str], platform: str) -> CaptureSource:
    """A device by its number or name, as the capture interface of `platform` spells it."""
    if platform == "win32":
        if name.isdecimal():
            raise UsageError('Windows knows a device by its name, such as "device:USB Video".')
        # The default buffer of 3 MB is smaller than one uncompressed 1080p frame.
        return CaptureSource(f"video={name}", "dshow", {"rtbufsize": "64M", **options})
    if platform == "darwin":
        # AVFoundation refuses a rate that the device lacks, as most lack FFmpeg's 29.97.
        return CaptureSource(f"{name}:none", "avfoundation", {"framerate": "30", **options})
    return CaptureSource(f"/dev/video{name}" if name.isdecimal() else name, "v4l2", options)

"""Choose and read the frames to score from a video, or from a file of several stills."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

import numpy as np
from numpy.typing import NDArray

from idps.errors import InputError
from idps.inputs.header import probe
from idps.inputs.images import to_rgb
from idps.inputs.stills import decode_pages
from idps.inputs.video.timeline import Timeline
from idps.inputs.zip_members import open_file

if TYPE_CHECKING:
    from pydicom import Dataset

    from idps.inputs.video.freezes import FreezeInterval
    from idps.inputs.video.reader import Video
    from idps.inputs.video.sharpest import SharpestFrames

_GONE = "the frame is no longer in the file"


@dataclass(frozen=True, eq=False)
class Shot:
    """A frame to score: its number from 0, its time if it has one, and its upright RGB."""

    index: int
    time_s: float | None
    picture: NDArray[np.uint8] = field(repr=False)


class Recording:
    """A file or dataset whose `Header.kind` is "video" or "stills".

    A freeze is an image that stops for 0.3 s, or for longer if it slowed to a halt. A live inset
    may cover up to a third of it. Its third frame from the end is taken. The other frames are up to
    12 from a short clip, one for every 2.5 s of a longer one, and about 120 at most.

    Frames are upright, deinterlaced, full-range 8-bit RGB with square pixels. Without colour tags,
    HD and UHD sizes are read as BT.709 and others as BT.601. Frames that depend on damaged data are
    left out. A bare stream that was cut off can go unnoticed.

    Attributes:
        timeline: Set once `shots` is exhausted, also by damage. Stills have none.
    """

    def __init__(self, source: "str | os.PathLike[str] | Dataset") -> None:
        self._source = Path(source) if isinstance(source, str | os.PathLike) else source
        header = probe(self._source)
        self._is_dicom = header.is_dicom
        self._is_stills = header.kind == "stills" or (header.is_dicom and header.kind != "video")
        self.timeline: Timeline | None = None

    def shots(
        self,
        every_frame: bool = False,
        progress: Callable[[float, float | None], object] | None = None,
    ) -> Iterator[Shot]:
        """Yield one frame of each freeze, and then the sharpest distinct frames of the rest.

        Args:
            every_frame: Take all of a video's frames. Of stills, all are always taken.
            progress: Called once a second of video, with the seconds read and the total if known.

        Raises:
            InputError: After the undamaged frames, if the file is damaged or was not all read.
        """
        self.timeline = None
        if self._is_stills:
            yield from self._stills(0)
            return
        from idps.inputs.video.freezes import FreezeFinder
        from idps.inputs.video.sharpest import SharpestFrames

        finder, gaps = FreezeFinder(), []
        count, end_s, due_s, damage = 0, 0.0, 0, None
        with self._open() as video:
            sharpest = SharpestFrames(video.duration_s)
            kept = _Freezes(sharpest)
            try:
                for frame in video:
                    if progress is not None and frame.time_s >= due_s:
                        due_s = int(frame.time_s) + 1
                        progress(frame.time_s, video.duration_s)
                    if frame.follows_damage and frame.time_s > end_s:
                        gaps.append((end_s, frame.time_s))
                    count, end_s = count + 1, round(frame.time_s + video.step_s, 6)
                    if every_frame:
                        yield Shot(frame.index, frame.time_s, frame.rgb())
                        continue
                    yield from kept.add(finder.feed(frame))
                    if not finder.frozen:
                        sharpest.feed(frame)
            except InputError as error:
                damage = error
        yield from kept.add(finder.finish(end_s))
        samples = sharpest.chosen(end_s, kept.spans)
        yield from self._again(samples)
        cut_off = damage is not None and video.cut_off
        states_more = cut_off and (video.duration_s or 0) > end_s + video.step_s
        self.timeline = Timeline(
            duration_s=end_s,
            frames=count,
            chosen_by="every frame" if every_frame else "freeze" if kept.spans else "sharpness",
            freezes=tuple(kept.spans),
            sampled=len(samples) if kept.spans else 0,
            gaps=tuple(gaps),
            cut_off=cut_off,
            declared_s=video.duration_s if states_more else None,
        )
        if damage is not None:
            raise damage
        if video.other_streams:
            raise InputError(
                f"the file holds {video.other_streams + 1} video streams, and only the largest "
                "was read; export each as its own file"
            )

    def shot(self, index: int, time_s: float | None) -> Shot:
        """Read one of the `shots` again, with exactly the same pixels."""
        found = self._stills(index) if time_s is None else self._again([(index, time_s)])
        for shot in found:
            return shot
        raise InputError(_GONE)

    def _open(self) -> "AbstractContextManager[Video]":
        from idps.inputs.video.reader import open_dicom_video, open_video

        if isinstance(self._source, Path):
            return open_video(self._source)
        from idps.inputs.dicom.dataset import open_dicom

        return open_dicom_video(open_dicom(self._source))

    def _stills(self, first: int) -> Iterator[Shot]:
        source = self._source
        with open_file(source) if isinstance(source, Path) else nullcontext(source) as opened:
            if self._is_dicom:
                from idps.inputs.dicom.dataset import open_dicom
                from idps.inputs.dicom.pixels import read_frames

                images = read_frames(open_dicom(opened), first)
            else:
                images = map(to_rgb, decode_pages(cast(BinaryIO, opened), first))
            for index, rgb in enumerate(images, first):
                yield Shot(index, None, rgb)

    def _again(self, marks: Sequence[tuple[int, float]]) -> Iterator[Shot]:
        """Find frames by timestamp where the file allows it, and otherwise by counting frames."""
        left = dict(marks)
        if left:
            with self._open() as video:
                next(iter(video), None)
                origin = video.origin
            if origin is not None:
                with self._open() as video:
                    for frame in video.skim(origin, marks):
                        yield Shot(frame.index, left.pop(frame.index), frame.rgb())
        if left:
            with self._open() as video:
                for frame in video:
                    if frame.index in left:
                        yield Shot(frame.index, left.pop(frame.index), frame.rgb())
                    if not left:
                        return
            raise InputError(_GONE)


class _Freezes:
    """The freezes that count, and a shot for each new image among them."""

    def __init__(self, sharpest: "SharpestFrames") -> None:
        self._sharpest = sharpest
        self.spans: list[tuple[float, float]] = []
        self._last: FreezeInterval | None = None

    def add(self, freeze: "FreezeInterval | None") -> Iterator[Shot]:
        if freeze is None or freeze.end_s is None:
            return
        if self._last is not None and freeze.resumes(self._last):
            self.spans[-1] = (self.spans[-1][0], freeze.end_s)
        elif freeze.is_long_enough:
            self._sharpest.add_frozen(freeze.frame)
            self.spans.append((freeze.start_s, freeze.end_s))
            yield Shot(freeze.frame.index, freeze.frame.time_s, freeze.frame.rgb())
        else:
            return
        self._last = freeze


def read_shot(
    source: "str | os.PathLike[str] | Dataset", index: int, time_s: float | None
) -> NDArray[np.uint8]:
    """Read the image of a `Shot` again, by seeking.

    Raises:
        InputError: The file cannot be read, or no longer holds that frame.
    """
    return Recording(source).shot(index, time_s).picture

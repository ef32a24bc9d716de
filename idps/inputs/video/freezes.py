"""Find where the endoscopist froze the image."""

from collections import deque
from dataclasses import dataclass

from idps.inputs.video.decoded_frame import Frame

# Distances are in sketch pixels, each about 1/290 of a wide screen's width.
_STILL, _STILL_ONCE_FROZEN, _JUMP = 0.025, 0.06, 0.12
_MOST, _MAX_ONCE_FROZEN = 0.62, 0.52  # of the tissue; the rest may be a live inset
# Frame-rate conversion repeats a frame for up to 0.17 s. A live image that slows to a halt, as
# at the turn of a breath, stays there for longer, but a freeze stops it at once.
_HOLD_S, _HOLD_AFTER_SLOWING_S = 0.18, 0.9
_SETTLING_S = 0.5  # for so long after a jump, an encoder may still be refining the image
_MIN_FRAMES = 3
_LONGEST_GLITCH_S = 1.0
_HELD_FRAME_S = 0.9
_SHORTEST_S, _SHORTEST_FADING_S = 0.3, 1.5


@dataclass(frozen=True)
class FreezeInterval:
    """A stretch in which the image stood still.

    Attributes:
        start_s: The time of its first frame.
        end_s: The time of the first frame after it, or None if it has only just begun.
        frame: The best of its frames to measure, so far.
        faded: It ended by drifting, as a steady live image does, and not with a jump.
    """

    start_s: float
    end_s: float | None
    frame: Frame
    faded: bool = False

    @property
    def is_long_enough(self) -> bool:
        """Whether it has ended, and lasted long enough to be scored."""
        shortest = _SHORTEST_FADING_S if self.faded else _SHORTEST_S
        return self.end_s is not None and self.end_s - self.start_s >= shortest

    def resumes(self, earlier: "FreezeInterval") -> bool:
        """Whether it is the same freeze, after a moment's disturbance."""
        if earlier.end_s is None or self.start_s - earlier.end_s > _LONGEST_GLITCH_S:
            return False
        return _distance(earlier.frame, self.frame) <= _JUMP


class FreezeFinder:
    """Watches a video, one frame at a time, in constant memory.

    Each frame is compared with the first of the stretch and not with the one before it, so the
    slowest drift adds up until it shows.

    Example:
        >>> from idps.inputs.video import open_video
        >>> finder = FreezeFinder()
        >>> with open_video("clip.mp4") as video:
        ...     for frame in video:
        ...         freeze = finder.feed(frame)
        ...         if freeze and freeze.end_s is None:
        ...             print(freeze.frame.rgb().shape)
        (560, 640, 3)

    Attributes:
        frozen: Whether a freeze has begun and not yet ended.
    """

    def __init__(self) -> None:
        self.frozen = False
        self._anchor: Frame | None = None
        self._recent: deque[Frame] = deque(maxlen=_MIN_FRAMES)
        self._stray: Frame | None = None
        self._start_s = 0.0
        self._stopped_at_once = True

    @property
    def candidate(self) -> Frame | None:
        """The first frame of what may turn out to be a freeze, for work that is to start early."""
        waiting = not self.frozen and len(self._recent) > 1 and self._stopped_at_once
        return self._anchor if waiting else None

    def feed(self, frame: Frame) -> FreezeInterval | None:
        """Returns a freeze when it has begun, without `end_s`, and again when it has ended.

        One that a variable-rate file stores as a single long frame is returned only at its end.
        """
        if self._anchor is None:
            self._restart(frame, jumped=True)
            return None
        if self.frozen:
            return self._while_frozen(self._anchor, frame)
        return self._while_live(self._anchor, frame)

    def finish(self, end_s: float) -> FreezeInterval | None:
        """The freeze that the end of the video cuts short, if any."""
        if not self.frozen:
            return self._held(end_s)
        self.frozen = False
        return FreezeInterval(
            self._start_s, self._stray.time_s if self._stray else end_s, self._recent[0]
        )

    def _while_live(self, anchor: Frame, frame: Frame) -> FreezeInterval | None:
        last = self._recent[-1]
        distance = _distance(anchor, frame)
        if distance > _STILL:
            held = None if frame.follows_damage else self._held(frame.time_s)
            step = distance if last is anchor else _distance(last, frame)
            self._restart(frame, jumped=step > _JUMP)
            return held
        self._recent.append(frame)
        hold_s = _HOLD_S if self._stopped_at_once else _HOLD_AFTER_SLOWING_S
        long_enough = frame.time_s - anchor.time_s >= hold_s and len(self._recent) == _MIN_FRAMES
        if not (long_enough and anchor.sketch.shows_tissue):
            return None
        self.frozen, self._anchor = True, frame
        return FreezeInterval(self._start_s, None, frame)

    def _held(self, end_s: float) -> FreezeInterval | None:
        """The freeze of an image that stood until `end_s` in too few frames to be announced."""
        if not self._recent:
            return None
        last = self._recent[-1]
        first = self._recent[0] if len(self._recent) < _MIN_FRAMES else last
        held = end_s - first.time_s >= _HELD_FRAME_S and last.sketch.shows_tissue
        return FreezeInterval(first.time_s, end_s, last) if held else None

    def _while_frozen(self, anchor: Frame, frame: Frame) -> FreezeInterval | None:
        if _distance(anchor, frame, _MAX_ONCE_FROZEN) <= _STILL_ONCE_FROZEN:
            self._stray = None
            self._recent.append(frame)
            return None
        if self._stray is None:  # one odd frame is a glitch
            self._stray = frame
            return None
        stray, self._stray, self.frozen = self._stray, None, False
        jumped = _distance(anchor, frame) > _JUMP
        # Encoders go on refining a still image, but its very last frames may blend with the next.
        freeze = FreezeInterval(self._start_s, stray.time_s, self._recent[0], faded=not jumped)
        self._stopped_at_once = False
        self._restart(stray, jumped=jumped)
        self._while_live(stray, frame)
        return freeze

    def _restart(self, frame: Frame, *, jumped: bool) -> None:
        settling = self._stopped_at_once and frame.time_s - self._start_s < _SETTLING_S
        if jumped or not settling:
            self._start_s, self._stopped_at_once = frame.time_s, jumped
        self._anchor = frame
        self._recent.clear()
        self._recent.append(frame)


def _distance(earlier: Frame, later: Frame, share: float = _MOST) -> float:
    return earlier.sketch.distance_to(later.sketch, share)

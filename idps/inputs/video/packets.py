"""Make the packets of split and joined recordings fit to decode. Neither is damaged."""

from collections import deque
from collections.abc import Iterator

import av

_LONGEST_GAP_S = 10
_ROUND_A_JOIN = 2  # packets


def from_key_frame(packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    """Drop what precedes the first key frame, and what would have leant on it."""
    skipped, start = False, None
    for packet in packets:
        if packet.is_keyframe:
            start = packet.pts if skipped else None
            yield packet
            break
        skipped = True
    for packet in packets:
        if start is None or packet.pts is None or packet.pts >= start:
            start = None
            yield packet


def on_one_clock(packets: Iterator[av.Packet], step: int) -> Iterator[av.Packet]:
    """Where the timestamps jump, carry on `step` ticks later.

    A join also breaks the packets' count, which FFmpeg takes for a loss just before it. So a
    packet that it calls corrupt waits until it is known whether a jump follows.
    """
    shift, last = 0, None
    waiting: deque[av.Packet] = deque()
    for packet in packets:
        waiting.append(packet)
        if packet.dts is not None:
            gap = 0 if last is None else packet.dts + shift - last
            if not 0 <= gap * packet.time_base <= _LONGEST_GAP_S:
                shift += step - gap
                if gap < 0:  # a jump forwards may be a real loss
                    for suspect in waiting:
                        suspect.is_corrupt = False
            last = packet.dts = packet.dts + shift
            packet.pts = None if packet.pts is None else packet.pts + shift
        while waiting and (not waiting[0].is_corrupt or len(waiting) > _ROUND_A_JOIN):
            yield waiting.popleft()
    yield from waiting

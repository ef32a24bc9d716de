"""What is on show at this moment, and the rules for when a result may be."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum

from idps.live.cards import Card

SHOWN_S = 5.0
"""How long a result stays on show."""

_EARLIER = 8


class Signal(Enum):
    """The state of the source, in the words that are shown."""

    WAITING = "Waiting for the source"
    LIVE = "Watching"
    BLANK = "No picture"
    STALLED = "No signal"
    LOST = "Source lost"
    CLOSED = "The stream has ended"
    ENDED = "End of the recording"
    STOPPED = "Stopped"

    @property
    def sound(self) -> bool:
        """Whether a result can stand beside it without passing for that of an unseen picture."""
        return self in (Signal.LIVE, Signal.ENDED)


@dataclass(frozen=True)
class DisplaySnapshot:
    """One state of the display.

    Attributes:
        signal: The state of the source.
        awaited: The number of the freeze that is being analysed for display.
        card: The result on show.
        until: When that is taken down, by the board's clock.
        cards: The latest results, newest first, whether they were shown or not.
        version: Rises with every change.
        last: No other scene will follow.
    """

    signal: Signal = Signal.WAITING
    awaited: int | None = None
    card: Card | None = None
    until: float = 0.0
    cards: tuple[Card, ...] = ()
    version: int = 0
    last: bool = False

    @property
    def notice(self) -> tuple[str, str]:
        """The heading and sentence that stand in the place of a result when there is none."""
        if self.awaited:
            return f"Analysing freeze {self.awaited}", ""
        if self.signal == Signal.LIVE:
            return "Ready", "Freeze the picture to have it analysed."
        if self.signal == Signal.BLANK:
            return self.signal.value, "The source is blank, or shows no tissue to analyse."
        return self.signal.value, "Nothing is being analysed."


class DisplayState:
    """Holds the scene for all threads. A new freeze or a dead signal takes a result down."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.clock = clock
        self._scene = DisplaySnapshot()
        self._changed = threading.Condition()

    def scene(self, *, after: int = -1, timeout: float = 0) -> DisplaySnapshot:
        """The scene, once its version is no longer `after` or `timeout` seconds have passed."""
        with self._changed:
            if self._scene.card:
                timeout = min(timeout, self._scene.until - self.clock())
            self._changed.wait_for(lambda: self._scene.version != after, timeout)
            if self._scene.card and self.clock() >= self._scene.until:
                self._show(replace(self._scene, card=None))
            return self._scene

    def set_signal(self, signal: Signal) -> None:
        with self._changed:
            if signal != self._scene.signal:
                scene = replace(self._scene, signal=signal)
                self._show(scene if signal.sound else replace(scene, awaited=None, card=None))

    def await_freeze(self, number: int) -> None:
        with self._changed:
            if self._scene.signal.sound:
                self._show(replace(self._scene, awaited=number, card=None))

    def post(self, card: Card) -> None:
        """Show a result if it is still the awaited one. In any case it joins the earlier ones."""
        with self._changed:
            scene = replace(self._scene, cards=(card, *self._scene.cards[:_EARLIER]))
            if scene.awaited == card.number:
                scene = replace(scene, awaited=None, card=card, until=self.clock() + SHOWN_S)
            self._show(scene)

    def close(self, signal: Signal) -> None:
        with self._changed:
            self._show(replace(self._scene, signal=signal, awaited=None, card=None, last=True))

    def _show(self, scene: DisplaySnapshot) -> None:
        if not self._scene.last:
            self._scene = replace(scene, version=scene.version + 1)
            self._changed.notify_all()

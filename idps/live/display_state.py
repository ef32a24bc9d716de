"""What the live display shows, and the rules for when it may show a result."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum

from idps.base import N_, tr
from idps.live.cards import Card

SHOWN_S = 5.0
"""How long a result is shown, unless the freeze lasts longer."""

_EARLIER = 8


class Signal(Enum):
    """The state of the source, in the words that are shown."""

    WAITING = N_("Waiting for the source")
    LIVE = N_("Watching")
    BLANK = N_("No image")
    STALLED = N_("No signal")
    LOST = N_("Source lost")
    ENDED = N_("End of the recording")
    STOPPED = N_("Stopped")

    @property
    def allows_result(self) -> bool:
        """Otherwise a result could be mistaken for that of an image that idps did not see."""
        return self in (Signal.LIVE, Signal.ENDED)


@dataclass(frozen=True)
class DisplaySnapshot:
    """One state of the display.

    Attributes:
        signal: The state of the source.
        number: The freeze whose result may be shown.
        frozen: Whether that freeze still lasts.
        card: The result that is shown.
        until: When it is removed, by the display's clock, unless `frozen`.
        cards: The latest results, newest first, whether they were shown or not.
        version: Rises with every change.
        last: No other snapshot will follow.
    """

    signal: Signal = Signal.WAITING
    number: int | None = None
    frozen: bool = False
    card: Card | None = None
    until: float = 0.0
    cards: tuple[Card, ...] = ()
    version: int = 0
    last: bool = False

    def card_of(self, number: int | None) -> Card | None:
        return next((card for card in self.cards if card.number == number), None)

    @property
    def notice(self) -> tuple[str, str]:
        """The heading and sentence that are shown when no result is."""
        if self.number and not self.card_of(self.number):
            return tr("Analysing freeze {number}", number=self.number), ""
        if self.signal == Signal.LIVE:
            return tr("Ready"), tr("Freeze the image to have it analysed.")
        if self.signal == Signal.BLANK:
            return tr(self.signal.value), tr("The source is blank, or shows no tissue to analyse.")
        if self.signal == Signal.STALLED:
            return tr(self.signal.value), tr("Nothing is being analysed until the signal returns.")
        return tr(self.signal.value), tr("Nothing is being analysed.")


class DisplayState:
    """Holds the snapshot for all threads. A new freeze or a lost signal removes the result."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.clock = clock
        self._now = DisplaySnapshot()
        self._changed = threading.Condition()

    def snapshot(self, *, after: int = -1, timeout: float = 0) -> DisplaySnapshot:
        """Return it once its version is no longer `after`, or after `timeout` seconds."""
        with self._changed:
            if self._now.card and not self._now.frozen:
                timeout = min(timeout, self._now.until - self.clock())
            self._changed.wait_for(lambda: self._now.version != after, timeout)
            if self._now.card and not self._now.frozen and self.clock() >= self._now.until:
                self._show(replace(self._now, card=None))
            return self._now

    def set_signal(self, signal: Signal) -> None:
        with self._changed:
            if signal != self._now.signal:
                new = replace(self._now, signal=signal)
                self._show(new if signal.allows_result else replace(new, number=None, card=None))

    def begin_freeze(self, number: int) -> None:
        """A freeze that resumes after an interruption gets its result back."""
        with self._changed:
            if (now := self._now).signal.allows_result:
                self._show(replace(now, number=number, frozen=True, card=now.card_of(number)))

    def end_freeze(self) -> None:
        with self._changed:
            self._show(replace(self._now, frozen=False))

    def post(self, card: Card) -> None:
        """List a result, and show it if its freeze is the latest. A changed one gets a new 5 s."""
        with self._changed:
            now, old = self._now, self._now.card_of(card.number)
            others = tuple(each for each in now.cards if each is not old)
            new = replace(now, cards=(card, *others[:_EARLIER]))
            if now.number == card.number:
                same = old and old.headline == card.headline
                new = replace(new, card=card, until=now.until if same else self.clock() + SHOWN_S)
            self._show(new)

    def close(self, signal: Signal) -> None:
        with self._changed:
            self._show(replace(self._now, signal=signal, number=None, card=None, last=True))

    def _show(self, snapshot: DisplaySnapshot) -> None:
        if not self._now.last:
            self._now = replace(snapshot, version=snapshot.version + 1)
            self._changed.notify_all()

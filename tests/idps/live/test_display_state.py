from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from idps.live.display_state import SHOWN_S, DisplayState, Signal


def live_display():
    now = SimpleNamespace(s=0.0)
    display = DisplayState(lambda: now.s)
    display.set_signal(Signal.LIVE)
    return display, now


def card(number, headline="Shallow"):
    return SimpleNamespace(number=number, headline=headline)


def test_a_result_is_shown_for_five_seconds_or_as_long_as_its_freeze_lasts():
    display, now = live_display()
    for number, held_s in enumerate((1, 60), 1):
        display.begin_freeze(number)
        display.post(card(number))
        start_s, now.s = now.s, now.s + held_s
        assert display.snapshot().card == card(number)
        display.end_freeze()
        now.s = max(now.s, start_s + 4.99)
        assert bool(display.snapshot().card) == (held_s < 5)
        now.s += 0.02
        assert (display.snapshot().card, display.snapshot().notice[0]) == (None, "Ready")
    assert display.snapshot().cards == (card(2), card(1))


def test_a_final_result_replaces_the_preliminary_one_and_is_shown_anew_if_it_differs():
    for headline, shown in (("Shallow", False), ("Deep", True)):
        display, now = live_display()
        display.begin_freeze(1)
        display.post(card(1))
        now.s = 9
        display.end_freeze()
        display.post(card(1, headline))
        assert (bool(display.snapshot().card), display.snapshot().cards) == (
            shown,
            (card(1, headline),),
        )


def test_nothing_follows_the_last_scene():
    display, _ = live_display()
    display.close(Signal.STOPPED)
    display.set_signal(Signal.LIVE)
    assert display.snapshot().signal == Signal.STOPPED


@given(
    st.lists(st.sampled_from(["freeze", "freeze", "result", "result", 2.0, *Signal]), max_size=40)
)
def test_only_the_latest_freeze_s_result_is_shown_and_only_beside_an_unbroken_signal(events):
    display, now = live_display()
    freezes = results = 0
    broken, posted_s = False, 0.0
    for event in events:
        if event == "freeze":
            freezes, broken = freezes + 1, not display.snapshot().signal.allows_result
            display.begin_freeze(freezes)
            display.end_freeze()
        elif event == "result" and results < freezes:
            results, posted_s = results + 1, now.s
            display.post(card(results))
        elif isinstance(event, Signal):
            display.set_signal(event)
            broken |= not event.allows_result
        elif event == 2.0:
            now.s += event
        due = 0 < results == freezes and not broken and now.s < posted_s + SHOWN_S
        assert display.snapshot().card == (card(freezes) if due else None)

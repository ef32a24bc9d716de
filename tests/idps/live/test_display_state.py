from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from idps.live.display_state import SHOWN_S, DisplayState, Signal


def watching_board():
    now = SimpleNamespace(s=0.0)
    board = DisplayState(lambda: now.s)
    board.set_signal(Signal.LIVE)
    return board, now


def card(number):
    return SimpleNamespace(number=number)


def test_a_result_stands_for_five_seconds_and_then_stays_among_the_earlier_ones():
    board, now = watching_board()
    board.await_freeze(1)
    now.s = 1
    board.post(card(1))
    now.s = 5.99
    assert board.scene().card == card(1)
    now.s = 6
    assert (board.scene().card, board.scene().cards) == (None, (card(1),))


def test_nothing_follows_the_last_scene():
    board, _ = watching_board()
    board.close(Signal.STOPPED)
    board.set_signal(Signal.LIVE)
    assert board.scene().signal == Signal.STOPPED


@given(
    st.lists(st.sampled_from(["freeze", "freeze", "result", "result", 2.0, *Signal]), max_size=40)
)
def test_only_the_latest_freeze_s_result_is_shown_and_only_beside_an_unbroken_signal(events):
    board, now = watching_board()
    freezes = results = 0
    broken, posted_s = False, 0.0
    for event in events:
        if event == "freeze":
            freezes, broken = freezes + 1, not board.scene().signal.sound
            board.await_freeze(freezes)
        elif event == "result" and results < freezes:
            results, posted_s = results + 1, now.s
            board.post(card(results))
        elif isinstance(event, Signal):
            board.set_signal(event)
            broken |= not event.sound
        elif event == 2.0:
            now.s += event
        due = 0 < results == freezes and not broken and now.s < posted_s + SHOWN_S
        assert board.scene().card == (card(freezes) if due else None)

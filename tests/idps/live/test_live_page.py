import queue
import threading
from dataclasses import replace

import pytest

from idps.base.web_server import LocalServer, Request
from idps.inputs.video.decoded_frame import Frame
from idps.live.cards import Card, page_pictures
from idps.live.display_state import DisplayState, Signal
from idps.live.live_page import Page
from tests.browser import open_page

BRIGHTNESS = """(selector) => {
  const canvas = new OffscreenCanvas(8, 8).getContext("2d");
  canvas.drawImage(document.querySelector(selector), 0, 0, 8, 8);
  return canvas.getImageData(4, 4, 1, 1).data[0];
}"""


@pytest.fixture(scope="module")
def page():
    with open_page(expected_errors=("net::ERR_",)) as page:
        yield page


@pytest.fixture
def on_page(page):
    """`on_page` for a watch, and a function that opens its page and only then lets it start."""
    addresses, opened = queue.Queue(), threading.Event()

    def announce(url):
        addresses.put(url)
        opened.wait(60)

    def visit():
        page.goto(addresses.get(timeout=60))
        opened.set()

    return announce, visit


def test_a_clip_plays_and_its_freezes_come_and_go_unprompted(clip, watching, page, on_page):
    announce, visit = on_page
    with watching(clip, on_page=announce) as watch:
        visit()
        verdict = page.text_content("#verdict.no-call")
        assert "White light" in verdict
        assert "%" not in verdict
        assert watch.result(60).frames == 85
    page.wait_for_selector("#notice")
    assert page.inner_text("#notice h1") == "End of the recording"
    earlier = page.locator("#earlier b").all_inner_texts()
    assert [headline.split()[0] for headline in earlier] == ["No", "Deep", "Shallow"]
    page.wait_for_selector("canvas[data-frame='84']", state="attached")
    assert page.evaluate(BRIGHTNESS, "canvas") > 30
    text = page.inner_text("body")
    assert "RESEARCH ONLY" in text
    assert "not on patients" in text
    assert "Doe" not in page.content()


def test_a_stalled_stream_takes_the_result_and_the_picture_down(camera, watching, page, on_page):
    announce, visit = on_page
    with watching(camera.address, on_page=announce) as watch:
        visit()
        page.wait_for_selector("#signal.stalled")
        page.wait_for_selector("#earlier .shallow")
        assert not page.is_visible("#verdict")
        assert not page.is_visible("canvas")
        camera.hang_up.set()
        watch.result(60)
    page.wait_for_selector("#signal.closed")
    assert "s3cret" not in page.content()


def test_a_result_is_shown_whole_as_text_and_goes_when_idps_does(
    screens, analyzer, page, monkeypatch
):
    monkeypatch.setattr("idps.live.display_state.SHOWN_S", 600.0)
    result = analyzer.analyze_lesion(screens[1])
    model = replace(result.model, outcome="nodes", positive="<i>N+</i>")
    result = replace(result, model=model, call=model.positive, probability=0.9)
    pictures = page_pictures(result.frames[0], screens[1])
    board = DisplayState(lambda: -1000.0)
    board.set_signal(Signal.LIVE)
    board.await_freeze(1)
    with LocalServer(Page(board, model)) as server:
        page.goto(server.url)
        page.wait_for_selector("text=Analysing freeze 1")
        board.post(Card(number=1, time_s=61, result=result, **pictures))
        assert page.inner_text("#verdict h1") == "Likely: <i>N+</i>"
        assert page.evaluate(BRIGHTNESS, "#evidence img") > 0
        assert page.locator("#features dt").all_inner_texts() == [f.label for f in model.features]
        assert "Freeze 1 · 1:01" in page.inner_text("#evidence")
        assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    page.wait_for_selector("#cut-off")
    assert not page.is_visible("#verdict")
    assert not page.is_visible("#evidence img")


def test_a_slow_browser_gets_the_newest_picture_and_the_rest_are_never_drawn(screens, analyzer):
    display = Page(DisplayState(float), analyzer.model)
    for index in range(99):
        display.put(Frame(index, index / 25, decoded=None))
    display.put(Frame.from_rgb(99, 4.0, screens[0]))
    answer = display(Request("GET", "/picture", {"after": "3"})).body
    assert answer[:6] == b"\0\0\0\x63\xff\xd8"
    assert display(Request("GET", "/elsewhere")).status == 404

import queue
import re
import threading
from dataclasses import replace

import pytest

from idps.base.web_server import LocalServer
from idps.inputs.video.decoded_frame import Frame
from idps.live.cards import Card, page_images
from idps.live.display_state import DisplayState, Signal
from idps.live.live_page import Page
from tests.browser import open_page

BRIGHTNESS = """(selector) => {
  const canvas = new OffscreenCanvas(8, 8).getContext("2d");
  canvas.drawImage(document.querySelector(selector), 0, 0, 8, 8);
  return canvas.getImageData(4, 4, 1, 1).data[0];
}"""
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("main *")]
  .filter((node) => node.innerText).map((node) => parseFloat(getComputedStyle(node).fontSize)))"""

HIDDEN_OF_A_LONG_CAUTION = """() => {
  const verdict = document.querySelector("#verdict");
  verdict.querySelector("p").append("Look at them. ".repeat(18));
  return verdict.scrollHeight - verdict.clientHeight;
}"""


@pytest.fixture(scope="module")
def page():
    with open_page(expected_errors=("net::ERR_", "403")) as page:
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
    assert "Doe" not in re.sub(r"base64,[^\"]*", "", page.content())


def test_a_stalled_stream_takes_the_result_and_the_picture_down(camera, watching, page, on_page):
    announce, visit = on_page
    with watching(camera.address, on_page=announce):
        visit()
        page.wait_for_selector("#signal.stalled")
        page.wait_for_selector("#earlier .shallow")
        assert page.inner_text("#notice h1") == "No signal"
        assert not page.is_visible("#verdict")
        assert not page.is_visible("canvas")
        camera.hang_up.release()
        page.wait_for_function("() => document.querySelector('canvas').dataset.frame > 45")
    page.wait_for_selector("#signal.stopped")
    assert "s3cret" not in page.content()


def test_a_result_is_shown_whole_as_text_and_goes_when_idps_does(screens, analyzer, page):
    result = analyzer.analyze_lesion(screens[1])
    model = replace(result.model, outcome="nodes", positive="<i>N+</i>")
    result = replace(result, model=model, call=model.positive, probability=0.9)
    images = page_images(result.frames[0], screens[1])
    board = DisplayState(lambda: -1000.0)
    board.set_signal(Signal.LIVE)
    board.begin_freeze(1)
    with LocalServer(Page(board, model).app) as server:
        page.set_viewport_size({"width": 1280, "height": 720})
        page.goto(server.url)
        page.wait_for_selector("text=Analysing freeze 1")
        board.post(Card(number=1, time_s=61, result=result, **images))
        assert page.inner_text("#verdict h1") == "Likely: <i>N+</i>"
        assert page.evaluate(BRIGHTNESS, "#evidence img") > 0
        assert page.locator("#features dt").all_inner_texts() == [f.label for f in model.features]
        assert "Freeze 1 · 1:01" in page.inner_text("#evidence")
        assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
        assert page.evaluate(SMALLEST_TEXT) > 17.5
        assert page.evaluate(HIDDEN_OF_A_LONG_CAUTION) == 0
    page.wait_for_selector("#cut-off")
    assert not page.is_visible("#verdict")
    assert not page.is_visible("#evidence img")
    with LocalServer(Page(board, model).app, port=server.port):
        assert "open the new address" in page.inner_text("#cut-off")
        page.reload()
        assert "Open the address that it printed" in page.inner_text("body")


def test_a_slow_browser_gets_the_newest_picture_and_the_rest_are_never_drawn(screens, analyzer):
    display = Page(DisplayState(float), analyzer.model)
    for index in range(99):
        display.put(Frame(index, index / 25, decoded=None))
    display.put(Frame.from_rgb(99, 4.0, screens[0]))
    answer = display.app.test_client().get("/picture/3").data
    assert answer[:6] == b"\0\0\0\x63\xff\xd8"

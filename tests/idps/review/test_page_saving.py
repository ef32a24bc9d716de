"""Saving, with other tabs and a stopping server on the page in Chromium."""

import threading
from urllib.parse import urlsplit

from idps.corrections import Corrections, History
from idps.review import serve
from tests.review_page import expect


def test_undo_takes_back_this_tab_s_step_and_leaves_another_s(user, page, reviewing):
    user.open("mild")
    user.press("l")
    other = reviewing.at(page.url.partition("#")[0])
    other.open("exam")
    other.paint()
    user.press("Control+z")
    expect(page.locator("#toast")).to_contain_text("Undone: leaving out")
    assert list(Corrections.load(user.out).frames) == [other.view["frame"]["id"]]


def test_a_save_that_is_running_when_the_server_stops_is_reported_as_saved(page, out, monkeypatch):
    monkeypatch.setattr("idps.batch.refresher.refresh", lambda _: None)
    saving, add = threading.Event(), History.add

    def slowly(*arguments):
        saving.set()
        threading.Event().wait(0.5)
        return add(*arguments)

    monkeypatch.setattr(History, "add", slowly)
    with serve(out) as review:
        page.goto(review.url)
        page.get_by_role("button", name="Leave out", exact=True).click()
        assert saving.wait(30)
    expect(page.locator("#banner")).to_contain_text("You left this frame out")
    expect(page.locator("#toast")).to_be_hidden()
    with serve(out, port=urlsplit(review.url).port):
        expect(page.locator("#saved")).to_contain_text("Open the new address")
    page.goto("about:blank")


def test_a_tab_that_is_behind_is_told_and_shown_the_others_change(user, page, reviewing):
    user.open("mild")
    page.route("**/api/status*", lambda _: None)
    other = reviewing.at(page.url.partition("#")[0])
    other.open("mild")
    other.paint()
    user.press("l")
    expect(page.locator("#toast")).to_contain_text("Not saved. This lesion was changed in another")
    expect(page.locator(".edits")).to_contain_text("B3 vessel painted")
    assert not user.correction.left_out
    page.unroute_all(behavior="ignoreErrors")

"""Blind review, reader studies and languages on the page in Chromium."""

import re

import pytest

from idps.corrections import History
from idps.review import serve
from idps.validation import HeldStudy
from tests.catalogues import TRANSLATED, english_in
from tests.examinations import score_folders
from tests.review_page import User, at_the_page, expect


def test_frames_are_chosen_blind_with_the_keyboard(page, tmp_path):
    out = score_folders(tmp_path, deep="DDs", shallow="sss").out
    with serve(out, blind=True) as review:
        page.goto(review.url)
        user, tiles = User(page, out), page.locator("#groups .tile")
        tiles.nth(2).click()
        user.press("l")
        expect(page.locator("#groups .left-out")).to_have_count(1)
        user.press("Enter")
        expect(page.locator("#title")).to_have_text("Lesion 2")
        tiles.nth(1).click()
        user.press("s")
        page.get_by_label("The other frame").check()
        user.press("Enter")
        expect(page.locator("#groups h2")).to_have_text(["Lesion 2, part 1", "Lesion 2, part 2"])
        content = re.sub("[0-9a-f]{64}", "", page.content())  # A hash can hold "b3".
        assert not re.search("deep|shallow|B3|png", content, re.IGNORECASE)
        page.goto("about:blank")
    assert [step.blind for step in History.load(out).steps] == [True] * 3


def test_a_reader_answers_both_rounds(page, out):
    calls = out / "predictions.csv"
    calls.write_text(
        "lesion,call,probability,threshold\nexam,EP-SM1,0.11,0.3\nmild,EP-SM1,0.11,0.3"
    )
    for assisted in (False, True):
        with serve(out, reader="Li", experience="expert", assisted_first=False, calls=calls) as at:
            page.goto(at.url)
            for number in (1, 2):
                expect(page.locator("#title")).to_have_text(f"Lesion {number} of 2")
                expect(page.locator(".chance")).to_have_text(["11%"] * assisted)
                expect(page.get_by_role("button", name="Save, next")).to_be_disabled()
                for key in ("s" if assisted else "d", "Enter", "4", "Enter"):
                    page.keyboard.press(key)
            expect(page.locator("body")).to_contain_text("your answers are saved")
            page.goto("about:blank")
    answers = HeldStudy.load(out).readers[0].answers
    assert [(a.call, a.confidence) for a in answers] == [("SM2-3", 4)] * 2 + [("EP-SM1", 4)] * 2


def english_shown(page):
    """Also in hidden parts, tooltips and labels."""
    labels = page.evaluate(
        """[...document.querySelectorAll("body *")].flatMap((node) =>
        ["title", "aria-label", "placeholder"].map((name) => node.getAttribute(name) ?? ""))"""
    )
    text = " ".join([page.text_content("body"), *labels])
    return english_in(re.sub(r"idps[-\w]* \S+|exam|mild|png", "", text))


@pytest.mark.parametrize("language", TRANSLATED)
def test_each_mode_follows_the_browser_and_steps_are_stored_in_english(
    page, out, language, monkeypatch, request
):
    monkeypatch.setattr("idps.batch.refresher.refresh", lambda _: None)
    page.set_extra_http_headers({"Accept-Language": language})
    request.addfinalizer(lambda: page.set_extra_http_headers({}))
    with at_the_page(page, out) as user:
        expect(page.locator("html")).to_have_attribute("lang", re.compile(language))
        user.open("exam", 3)
        user.click(*user.longest_vessels()[0])
        expect(page.locator("#card")).to_be_visible()
        user.press("d")
        expect(page.locator("#close-ups .tile").first).to_be_visible()
        user.press("n")
        assert not english_shown(page)
        user.press("g")
        page.locator("#groups .tile").nth(3).click()
        user.press("l", "Control+z", "s")
        expect(page.locator("dialog fieldset")).to_be_visible()
        assert not english_shown(page)
        user.press("Escape", "?")
        assert not english_shown(page)
    assert History.load(out).steps[-1].what == "leaving out 1 frame"

    calls = out / "predictions.csv"
    calls.write_text("lesion,call,probability,threshold\nexam,EP-SM1,0.11,0.3")
    reader = {"reader": "李", "experience": "expert", "assisted_first": True, "calls": calls}
    for options in ({"blind": True}, reader):
        with serve(out, **options) as review:
            page.goto(review.url)
            expect(page.locator("#task h2")).to_be_visible()
            page.keyboard.press("?")
            assert not english_shown(page)
            page.goto("about:blank")

"""Working through lesions and findings on the page in Chromium."""

import pytest
from PIL import Image

import idps
from idps import Label
from idps.corrections import History
from idps.review import serve
from tests.examinations import score_folders
from tests.review_page import at_the_page, expect


def test_enter_twice_in_a_rush_skips_no_frame(user, page):
    user.open("exam")
    page.evaluate(
        """() => [1, 2].forEach(() => document.body.dispatchEvent(
            new KeyboardEvent("keydown", {key: "Enter", bubbles: true})))"""
    )
    expect(page.locator("#frame h3")).to_contain_text("Frame 2 of 4")
    assert History.load(user.out).done == 1


def test_enter_marks_a_lesion_without_a_prediction_as_seen(page, tmp_path):
    with at_the_page(page, score_folders(tmp_path, none="ww", one="s").out) as user:
        user.open("none")
        expect(page.locator("[data-command=confirm]")).to_have_text("Mark as seen")
        user.press("Enter")
        expect(page.locator("#worklist")).to_contain_text("✓ seen")
        expect(page.locator("#title")).to_have_text("one")


def test_enter_opens_every_usable_frame_and_says_when_all_is_done(user, page, out):
    user.open("mild")
    user.press("Enter")
    expect(page.locator("#title")).to_have_text("exam")
    with at_the_page(page, out):
        expect(page.locator("#title")).to_have_text("exam")
        for number in (3, 1, 2):
            expect(page.locator("#frame h3")).to_contain_text(f"Frame {number} of 4")
            user.press("Enter")
        expect(page.locator("#toast")).to_contain_text("All done")
        expect(page.locator("#tally")).to_contain_text("All done")
    assert History.load(out).done == 4


def test_a_key_that_is_pressed_while_the_next_lesion_loads_changes_nothing(user, page):
    page.evaluate(
        """() => [..."jlc"].forEach((key) => document.body.dispatchEvent(
            new KeyboardEvent("keydown", {key, bubbles: true})))"""
    )
    expect(page.locator("#worklist li").nth(1)).to_have_attribute("aria-current", "true")
    user.settle()
    assert History.load(user.out).done == 0


def test_findings_are_confirmed_and_rejected_with_one_key(user, page):
    user.open("exam", 3)
    user.press("d")
    b3 = page.locator("[data-kind=B3] .tile")
    expect(b3.first).to_be_visible()
    count = b3.count()
    b3.first.click()
    user.press("y")
    expect(b3.locator(".done")).to_have_count(1)
    user.press("Control+z")
    b3.first.click()
    user.press("n")
    expect(b3).to_have_count(count - 1)
    user.press("Control+z")
    page.get_by_role("button", name="None of these is B3").click()
    expect(b3).to_have_count(0)
    assert not (user.frame.evidence.labels == Label.B3).any()
    assert History.load(user.out).done == 1
    areas = page.locator("[data-kind=AVA] .tile")
    count = areas.count()
    areas.first.click()
    user.press("y", "n")
    expect(areas).to_have_count(count - 1)
    expect(areas.locator(".done")).to_have_count(1)
    areas.filter(has=page.locator(".done")).click()
    user.press("y")
    assert History.load(user.out).done == 3


def test_findings_beyond_the_list_are_announced_and_come_next(user, page, monkeypatch):
    monkeypatch.setattr("idps.review.findings.MAX_LISTED", 1)
    user.open("exam", 3)
    user.press("d")
    b3 = page.locator("[data-kind=B3]")
    expect(b3.locator(".waiting")).to_contain_text("They still count")
    first = b3.locator(".tile").get_attribute("data-finding")
    b3.locator(".tile").click()
    user.press("x")
    expect(b3.locator("[aria-current=true]")).not_to_have_attribute("data-finding", first)
    user.press("Control+z")
    b3.locator(".tile").click()
    user.press("y")
    expect(b3.locator(".tile")).to_have_count(2)
    expect(b3.locator("[aria-current=true] .done")).to_have_count(0)


def test_a_lesion_that_one_frame_decides_comes_first_and_opens_at_that_frame(page, tmp_path):
    out = score_folders(tmp_path, agreed="DDD", none="ww", single="wssDsb").out
    with at_the_page(page, out) as user:
        expect(page.locator("#worklist b")).to_have_text(["single", "none", "agreed"])
        expect(page.locator("#strip [aria-current=true]")).to_contain_text("Decides")
        expect(page.locator("#strip .unused")).to_have_text(["Not used", "Spoilt"])
        expect(page.locator("#advice")).to_contain_text("Without frame 4, the other 3 give")
        user.press("l")
        expect(page.locator("#verdict h2")).to_have_text("Shallow invasion likely")
        expect(page.locator(".decides")).to_have_count(0)


def test_a_lesion_is_found_with_an_input_method(user, page):
    user.open("exam")
    page.locator("#find").fill("ｍｉ")
    expect(page.locator("#worklist li:visible b")).to_have_text(["mild"])
    page.dispatch_event("#find", "keydown", {"key": "Enter", "isComposing": True})
    expect(page.locator("#find")).to_be_focused()


def test_hundreds_of_frames_load_only_the_thumbnails_in_sight(page, tmp_path):
    (folder := tmp_path / "whole").mkdir()
    for number in range(310):
        Image.new("RGB", (20 + number, 20)).save(folder / f"{number:03}.png")
    out = idps.score(folder, tmp_path / "out", reports=False, workers=1).out
    with at_the_page(page, out) as user:
        user.push("Split it in the contact sheet")
        images = page.locator("#groups img")
        expect(images).to_have_count(310)
        images.last.scroll_into_view_if_needed()
        expect(images.last).to_have_js_property("naturalWidth", 340)
        assert page.locator("#groups img[src]").count() < 100


def test_a_site_model_shows_similar_past_lesions_on_the_page_only(page, out, tmp_path):
    from idps.runs.folder import write_stored
    from idps.validation.similar_cases import CASES

    past = idps.load_run(out)
    with pytest.raises(idps.UsageError, match="not fitted on"), serve(out, past=out):
        pass
    cases = [
        {"lesion": each.lesion, "patient": each.lesion, "features": each.features, "report": ""}
        | {"pathology": f"pathology of {each.lesion}", "positive": True}
        for each in past.lesions
    ]
    patients = {each.lesion: [frame.key for frame in each.frames] for each in past.lesions}
    stored = {"weights": {"b2_share": 1}, "patients": patients, "cases": cases}
    write_stored(out / CASES / f"{past.model.digest}.json", **stored)
    new = idps.score(past.groups["mild"].rows[0][0].file, tmp_path / "new", workers=1).out
    with at_the_page(page, new, past=out) as user:
        expect(page.locator("#similar figure b")).to_have_text(["pathology of exam"])
        expect(page.locator("#similar img")).to_have_js_property("naturalWidth", 340)
        user.push("Nodular")
    assert not any(b"pathology of" in f.read_bytes() for f in new.rglob("*") if f.is_file())

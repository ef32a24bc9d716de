"""Correcting a frame on the page in Chromium."""

import numpy as np
import pytest

from idps import Label
from idps.corrections import Action, Corrections, History
from tests.review_page import SQUARE, expect


def test_painting_changes_the_call_and_undo_and_redo_outlast_a_reload(user, page):
    user.open("mild")
    expect(page.locator("#verdict h2")).to_have_text("Shallow invasion likely")
    expect(page.locator("#basis")).to_contain_text("not validated")
    user.press("b", "4", "]", "]", "]")
    user.drag(SQUARE)
    expect(page.locator("#verdict h2")).to_contain_text("Deep invasion")
    expect(page.locator(".before")).to_contain_text("The model said: Shallow invasion likely")
    expect(page.locator("#reasons")).to_contain_text("Thick B3 vessels")
    expect(page.locator("[data-feature=b3_share] s").first).to_have_text("0%")
    assert user.frame.evidence.mask()[180, 320] == Label.B3
    user.press("Control+z")
    assert user.correction is None
    page.reload()
    user.wait_for(user.key)
    expect(page.locator("#verdict h2")).to_have_text("Shallow invasion likely")
    user.press("Control+Shift+Z")
    expect(page.locator("#verdict h2")).to_contain_text("Deep invasion")
    user.push("Take back: B3 vessel painted")
    assert user.correction is None


def test_one_vessel_is_measured_retyped_and_erased_while_zoomed_and_panned(user, page):
    user.open("mild")
    first, second, third, fourth = user.longest_vessels()[:4]
    user.point(*first)
    expect(page.locator("#card")).to_contain_text("Diameter")
    before = user.on_screen(*first)
    page.mouse.wheel(0, -200)
    page.wait_for_function("() => document.querySelector('#pointer').dataset.zoom > 1.2")
    assert user.on_screen(*first) == pytest.approx(before, abs=1.5)
    user.drag([first, (first[0] + 10, first[1] + 10)], button="right")
    assert user.on_screen(*first)[0] > before[0] + 10
    user.point(*first)
    user.press("3", "0")
    user.click(*second)
    page.locator("#card").get_by_role("button", name="B3").click()
    user.press("t", "1")
    user.click(*third)
    user.press("e")
    user.click(*fourth)
    mask = user.frame.evidence.mask()
    found = [mask[round(y), round(x)] for x, y in (first, second, third, fourth)]
    assert found == [Label.B2, Label.B3, Label.A, Label.MUCOSA]


def test_a_click_that_slips_still_takes_the_whole_vessel(user, page):
    user.open("mild")
    user.press("t", "4")
    x, y = user.on_screen(*user.longest_vessels()[0])
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 5, y + 2)
    page.mouse.up()
    user.settle()
    assert [(edit.jes_type, edit.whole) for edit in user.correction.edits] == [("B3", True)]


def test_a_double_click_is_one_step_and_erasing_nothing_is_none(user, page):
    user.open("mild")
    user.press("x")
    page.mouse.dblclick(*user.on_screen(*user.longest_vessels()[0]))
    user.settle()
    page.get_by_role("button", name="Leave out", exact=True).dblclick(delay=100)
    user.settle()
    assert (History.load(user.out).done, user.correction.left_out) == (2, True)
    expect(page.locator("#toast")).to_be_hidden()
    user.press("l", "e", *"[[[[[[")
    user.click(*user.bare_mucosa())
    expect(page.locator("#toast")).to_contain_text("no vessel to erase")
    assert History.load(user.out).done == 3


def test_regions_are_retyped_erased_marked_and_outlined(user):
    user.open("mild")
    inside = np.s_[190:370, 210:430]
    user.press("t", "3")
    user.drag(SQUARE)
    assert set(np.unique(user.frame.evidence.mask()[inside])) == {Label.MUCOSA, Label.B2}
    user.press("e")
    user.drag([(200, 280), (440, 280)])
    assert not user.frame.evidence.mask()[270:290, 210:430].any()
    user.press("x")
    user.drag(SQUARE)
    assert (user.frame.evidence.mask()[inside] == Label.UNASSESSABLE).all()
    user.press("Control+z", "o")
    user.drag([(50, 100), (150, 100), (100, 300)])
    user.drag(SQUARE)
    assert [edit.action for edit in user.correction.edits].count(Action.OUTLINE) == 1
    assert user.frame.evidence.vessels["x"].min() > 195


def test_avas_are_removed_and_added(user):
    user.open("exam", 2)
    found = user.frame.evidence.avas
    user.press("a")
    user.click(*np.mean(found[0].outline, axis=0))
    assert user.frame.evidence.avas == found[1:]
    user.drag(SQUARE)
    assert user.frame.evidence.avas[0].area == pytest.approx(240 * 200, rel=0.03)
    user.drag([(x + 60, y) for x, y in SQUARE])
    user.drag([(170, 180), (265, 180), (265, 380), (170, 380)])
    drawn = sorted(area.area for area in user.frame.evidence.avas)[-2:]
    assert drawn == pytest.approx([88 * 200, 240 * 200], rel=0.05)


def test_the_scale_is_drawn_and_a_slip_of_units_is_refused(user, page):
    user.open("exam")
    user.press("s")
    user.drag([(100, 280), (500, 280)])
    page.keyboard.type("2000\n")
    expect(page.locator("dialog .problem")).to_contain_text("must be from")
    page.get_by_label("Length").fill("1,500")  # It may be 1.5 or 1500.
    page.keyboard.press("Enter")
    expect(page.locator("dialog .problem")).to_contain_text("Give a number")
    page.get_by_label("Length").fill("２,０")
    page.get_by_label("Every frame").check()
    page.locator("dialog .primary").click()
    user.settle()
    scales = [each.um_per_px for each in Corrections.load(user.out).frames.values()]
    assert scales == pytest.approx([5] * 4, rel=0.01)
    expect(page.locator("dialog")).to_be_hidden()
    user.press("v")
    user.point(*user.longest_vessels()[0])
    expect(page.locator("#card")).to_contain_text("µm")


def test_whole_frames_are_overruled_left_out_taken_in_and_confirmed(user, page):
    user.open("exam")
    user.push("Nodular")
    user.push("Brownish")
    assert [user.frame.features[name] for name in ("flatness", "background_color")] == [0, 1]
    user.press("Enter")
    assert user.correction.checked
    expect(page.locator("#frame h3")).to_contain_text("Frame 2 of 4")
    user.open("exam", 3)
    user.press("l")
    assert user.frame.status == "unassessable"
    expect(page.locator("#reasons")).not_to_contain_text("Thick B3")
    user.press("ArrowRight")
    expect(page.locator("#banner")).to_contain_text("Not used")
    user.wait_for(page.locator("#strip [aria-current=true]").get_attribute("data-frame"))
    user.push("Take it in")
    assert user.frame.status == "scored"


def test_overlays_switch_and_the_keys_are_listed(user, page):
    def drawn():
        user.settle()
        return page.locator("#picture").evaluate("(canvas) => canvas.toDataURL()")

    user.open("mild")
    seen = [drawn()]
    for key in "wh":
        user.press(key)
        seen.append(drawn())
    user.press("w")
    user.push("B1")
    assert len({*seen, drawn()}) >= 3
    assert drawn() != seen[0]
    user.push("B1")
    user.press("b")
    user.drag(SQUARE)
    assert drawn() != seen[0]
    with page.expect_response("**/uncorrected*"):
        user.press("m")
    page.wait_for_function(
        "(was) => document.querySelector('#picture').toDataURL() === was", arg=seen[0]
    )
    user.press("?")
    expect(page.locator("dialog")).to_contain_text("Mark an artefact")

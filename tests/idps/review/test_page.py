"""The page in Chromium, worked with the mouse and the keyboard."""

import re
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from PIL import Image

import idps
from idps import Label
from idps.corrections import Action, Corrections, History
from idps.review import serve
from idps.validation import HeldStudy
from tests.browser import open_page
from tests.catalogues import TRANSLATED, english_in
from tests.examinations import score_folders

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

SQUARE = [(200, 180), (440, 180), (440, 380), (200, 380)]


class User:
    """Points are in source pixels, wherever the zoom has put those."""

    def __init__(self, page, out):
        self.page, self.out = page, out

    def open(self, lesion, number=1):
        self.page.locator("#worklist").get_by_text(lesion, exact=True).click()
        expect(self.page.locator("#title")).to_have_text(lesion)
        tile = self.page.locator("#strip .tile").nth(number - 1)
        tile.click()
        self.wait_for(tile.get_attribute("data-frame"))

    def wait_for(self, key):
        self.key = key
        expect(self.page.locator("#pointer")).to_have_attribute("data-frame", key)

    def settle(self):
        expect(self.page.locator("#saved")).not_to_have_class("busy")
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def on_screen(self, x, y):
        self.settle()
        canvas = self.page.locator("#pointer")
        box, view = canvas.bounding_box(), canvas.evaluate("(node) => ({...node.dataset})")
        zoom = float(view["zoom"])
        return box["x"] + float(view["x"]) + zoom * x, box["y"] + float(view["y"]) + zoom * y

    def point(self, x, y):
        self.page.mouse.move(*self.on_screen(x, y))

    def click(self, x, y):
        self.page.mouse.click(*self.on_screen(x, y))
        self.settle()

    def drag(self, points, button="left"):
        first, *rest = (self.on_screen(*point) for point in points)
        self.page.mouse.move(*first)
        self.page.mouse.down(button=button)
        for point in rest:
            self.page.mouse.move(*point, steps=2)
        self.page.mouse.up(button=button)
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def push(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.settle()

    @property
    def correction(self):
        return Corrections.load(self.out).frames.get(self.key)

    @property
    def frame(self):
        return next(frame for frame in idps.load_run(self.out).frames if frame.key == self.key)

    def longest_vessels(self):
        vessels = self.frame.evidence.vessels
        return [(vessels["x"][n], vessels["y"][n]) for n in np.argsort(-vessels["length_px"])]

    def bare_mucosa(self):
        evidence = self.frame.evidence
        room = cv2.distanceTransform((evidence.labels == 0).view(np.uint8), cv2.DIST_L2, 3)
        return evidence.transform.points_to_source(cv2.minMaxLoc(room)[3])

    def lesions(self):
        return {each.lesion: len(each.frames) for each in idps.load_run(self.out).lesions}


@pytest.fixture(scope="module")
def page():
    with open_page(
        width=1366, height=768, expected_errors=("409", "422", "403", "net::ERR_")
    ) as page:
        yield page


@contextmanager
def at_the_page(page, out, **options):
    with serve(out, **options) as review:
        page.goto(review.url)
        expect(page.locator("#verdict h2")).to_be_visible()
        yield User(page, out)
        page.goto("about:blank")


@pytest.fixture
def user(page, out, monkeypatch):
    monkeypatch.setattr("idps.batch.refresher.refresh", lambda _: None)  # It has its own tests.
    with at_the_page(page, out) as user:
        yield user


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


def test_undo_takes_back_this_tab_s_step_and_leaves_another_s(user, page, reviewing):
    user.open("mild")
    user.press("l")
    other = reviewing.at(page.url.partition("#")[0])
    other.open("exam")
    other.paint()
    user.press("Control+z")
    expect(page.locator("#toast")).to_contain_text("Undone: leaving out")
    assert list(Corrections.load(user.out).frames) == [other.view["frame"]["id"]]


def test_the_side_panel_leaves_out_the_frames_chosen_in_the_sheet(user, page):
    user.open("exam", 3)
    user.press("g")
    for place in (0, 1):
        page.locator("#groups .tile").nth(place).click(modifiers=["Control"])
    page.locator("aside").get_by_role("button", name="Leave out").click()
    expect(page.locator("#groups .left-out .caption b")).to_have_text(["1", "2"])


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


def test_the_contact_sheet_splits_drops_and_merges_and_ids_stay_text(user, page):
    name = "<img src=x onerror=alert(1)> 病変"
    user.open("exam")
    user.press("g")
    tiles = page.locator("#groups .tile")
    tiles.nth(2).click()
    user.press("s")
    page.keyboard.type(name + "\n")
    page.get_by_label("The 2 other frames").check()
    user.press("Enter")
    expect(page.locator("#groups h2")).to_have_text(["exam", name])
    expect(page.locator("#worklist")).to_contain_text(name)
    assert user.lesions() == {"exam": 2, name: 2, "mild": 1}
    tiles.nth(1).click()
    tiles.nth(3).click(modifiers=["Shift"])
    user.press("l")
    expect(page.locator("#groups .left-out")).to_have_count(3)
    page.get_by_role("button", name="Merge into…").first.click()
    page.keyboard.type("mil\n")
    expect(page.locator("#worklist li")).to_have_count(2)
    assert user.lesions() == {name: 2, "mild": 3}
    user.press("Control+a")
    user.push("Back to its folder")
    assert user.lesions() == {"exam": 4, "mild": 1}
    tiles.nth(1).dblclick()
    expect(page.locator("#banner")).to_contain_text("You left this frame out")


def test_a_split_keeps_the_earlier_result_and_merging_back_takes_it_back(page, tmp_path):
    with at_the_page(page, score_folders(tmp_path, exam="ssDD").out) as user:
        user.press("g")
        page.locator("#groups .tile").nth(2).click()
        user.press("s")
        page.get_by_label("The 2 chosen frames").check()
        user.press("Enter")
        expect(page.locator("#groups section.shallow h2")).to_have_text("exam-2")
        page.locator("#groups section.shallow .tile").first.click()
        expect(page.locator("#verdict h2")).to_have_text("Shallow invasion likely")
        expect(page.locator(".before")).to_contain_text("regrouping, the model said: Deep")
        page.locator("section.shallow").get_by_role("button", name="Merge into…").click()
        user.press("Enter")
        expect(page.locator(".before")).to_contain_text("the model’s own result")
        expect(page.locator("#worklist")).not_to_contain_text("corrected")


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


def test_separate_runs_become_lesions_with_one_key_and_one_undo(page, tmp_path):
    with at_the_page(page, score_folders(tmp_path, exam="wsswwnnwDDww").out) as user:
        expect(page.locator("#advice")).to_contain_text("2 separate runs: 2–3; 9–10.")
        user.press("p")
        page.get_by_label("Run 2: frames 9–10").check()
        user.press("Enter")
        expect(page.locator("#worklist b")).to_have_text(["exam", "exam-2"])
        expect(page.locator(".proposal")).to_have_count(0)
        assert user.lesions() == {"exam": 7, "exam-2": 5}
        user.press("Control+z", "g")
        expect(page.locator("#groups .run")).to_have_text(["Run 1", "Run 1", "Run 2", "Run 2"])
        assert user.lesions() == {"exam": 12}
        page.locator("#groups").get_by_role("button", name="Make 2 lesions").click()
        page.get_by_label("I do not know").check()
        user.press("Enter")
        expect(page.locator("#groups h2")).to_have_text(["exam-2", "exam-3"])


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
        assert not re.search("deep|shallow|B3|png", page.content(), re.IGNORECASE)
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


def test_a_lesion_is_found_with_an_input_method(user, page):
    user.open("exam")
    page.locator("#find").fill("ｍｉ")
    expect(page.locator("#worklist li:visible b")).to_have_text(["mild"])
    page.dispatch_event("#find", "keydown", {"key": "Enter", "isComposing": True})
    expect(page.locator("#find")).to_be_focused()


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

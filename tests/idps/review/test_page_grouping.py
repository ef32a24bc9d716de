"""Choosing and grouping frames on the page in Chromium."""

from tests.examinations import score_folders
from tests.review_page import at_the_page, expect


def test_the_side_panel_leaves_out_the_frames_chosen_in_the_sheet(user, page):
    user.open("exam", 3)
    user.press("g")
    for place in (0, 1):
        page.locator("#groups .tile").nth(place).click(modifiers=["Control"])
    page.locator("aside").get_by_role("button", name="Leave out").click()
    expect(page.locator("#groups .left-out .caption b")).to_have_text(["1", "2"])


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

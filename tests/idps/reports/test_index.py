import io
from urllib.parse import unquote, urlsplit

import pytest
from pypdf import PdfReader

from idps.core.results import Status
from idps.reports import render_index
from tests.browser import open_page


def test_counts_rows_and_basis(make_lesion, make_frame, model, parse):
    def never():
        raise AssertionError("this must not be read")

    frames = [make_frame(load_evidence=never, load_image=never)]
    lesions = [make_lesion(p, frames, lesion=f"id{p}") for p in (0.9, 0.8, 0.2, 0.02, None)]
    lesions.append(make_lesion(None, [], status=Status.FAILED))
    text = parse(render_index(iter(lesions), {}, model)).text
    assert (
        "2 Deep invasion likely 1 Deep invasion not excluded 1 Shallow invasion likely "
        "2 No call What"
    ) in text
    assert "id0.2 Deep invasion not excluded SM2-3 20% 60% B2 1 of 1 1 0 0" in text
    assert "idNone No call too little was seen B2 1 of 1 1 0 0" in text
    assert model.fitted_on in text
    assert "For research only" in text


def test_an_empty_cohort(model, parse):
    assert "Cohort of 0 lesions" in parse(render_index([], {}, model)).text


@pytest.mark.parametrize("link", ["reports/病例 #1?50%.html", "javascript:alert(1)", 'a"b.html'])
def test_a_link_is_a_path_and_nothing_else(make_lesion, model, parse, link):
    lesions = [make_lesion(lesion=name, frames=[]) for name in ("linked", "without")]
    page = parse(render_index(lesions, {"linked": link}, model))
    (href,) = (attrs["href"] for tag, attrs in page.tags if tag == "a")
    assert unquote(urlsplit(href).path) == link


def test_filtering_going_back_and_printing_in_a_browser(make_lesion, model, tmp_path):
    chances = {"c10": 0.9, "c9": None, "c100": 1e-7, "c2": 0.11}
    lesions = [make_lesion(p, [], lesion=name) for name, p in chances.items()]
    lesions.append(make_lesion(None, [], lesion="c7", status=Status.FAILED, reason="x" * 70))
    lesions += [make_lesion(0.3, [], lesion=f"x{number}") for number in range(500)]
    (tmp_path / "c10.html").write_text("<p>A report</p>")
    index = tmp_path / "index.html"
    index.write_text(render_index(lesions, {"c10": "c10.html"}, model), encoding="utf-8")
    with open_page(width=768) as page:
        page.goto(index.as_uri())
        ids = page.locator("tbody th").all_text_contents
        last = page.locator("thead th").last.bounding_box()
        assert last["x"] + last["width"] <= 768
        assert len(ids()) == 500
        page.click("#more")
        assert len(ids()) == 505

        page.fill("input", "x1")
        printed = [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf())).pages]
        assert len(printed) > 1 and all("Result" in text and "Failed" in text for text in printed)

        page.fill("input", "")
        for name in ("deep", "shallow", "no-call"):
            page.click(f"button.{name}")
        orders = []
        for column in (0, 3, 3):
            page.locator("thead button").nth(column).click()
            orders.append(" ".join(ids()))
        assert orders == ["c2 c7 c9 c10 c100", "c10 c2 c100 c7 c9", "c100 c2 c10 c7 c9"]
        page.fill("input", "C10")
        page.click("tbody a")
        page.wait_for_url("**/c10.html")
        page.go_back()
        assert ids() == ["c100", "c10"]
        assert (page.input_value("input"), page.inner_text("#showing")) == ("C10", "2 of 505")
        page.fill("input", "")
        assert " ".join(ids()) == orders[-1]

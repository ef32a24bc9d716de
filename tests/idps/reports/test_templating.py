import io
from dataclasses import replace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pypdf import PdfReader

from idps.reports import render_index, render_report
from idps.reports.templating import render_page
from tests.browser import open_page


def index_of(lesion):
    return render_index([lesion], {}, lesion.model)


@pytest.mark.parametrize("render", [render_report, index_of])
@given(text=st.text(st.characters(categories=("L", "N", "P", "S")), min_size=1))
@example(text="</title></style><script>alert(1)</script><img/src=x>")
@example(text="O'Brien\"&amp;{{7*7}}\\")
@example(text="食管/病例〇〇七")
def test_text_stays_text(make_lesion, model, parse, render, text):
    def page(words):
        fitted = replace(model, fitted_on=words, name=words)
        return parse(render(make_lesion(None, [], lesion=words, reason=f"1{words}", model=fitted)))

    assert page(text).tags == page("plain").tags
    assert page(text).text.count(text) >= 4


@pytest.mark.parametrize("render", [render_report, index_of])
def test_a_page_reaches_nothing_outside_itself(make_lesion, parse, render):
    html = render(make_lesion())
    page = parse(html)
    assert page.values("content")[0].startswith("default-src 'none'; img-src data:;")
    assert all(to.startswith(("data:", "#")) for to in page.values("src") + page.values("href"))
    assert not any(sign in html for sign in ("://", "url(", "@import"))


@pytest.mark.parametrize("render", [render_report, index_of])
def test_an_id_that_is_not_valid_unicode_can_be_saved(make_lesion, render):
    assert b"caf?" in render(make_lesion(frames=[], lesion="caf\udce9")).encode()


def test_another_folder_can_extend_the_page(tmp_path, model, parse):
    page = '{% extends "page.html" %}{% block body %}{{ share | percent }} {{ note }}{% endblock %}'
    (tmp_path / "mine.html").write_text(page)
    text = parse(render_page("mine", templates=tmp_path, model=model, share=0.5, note="<b>")).text
    assert "50% <b>" in text
    assert model.fitted_on in text


def test_a_folded_list_is_printed(tmp_path, model):
    folded = "<details><summary>False alarms</summary>case-26</details>"
    (tmp_path / "mine.html").write_text(
        '{% extends "page.html" %}{% block body %}' + folded + "{% endblock %}"
    )
    with open_page() as page:
        page.set_content(render_page("mine", templates=tmp_path, model=model))
        assert "case-26" in PdfReader(io.BytesIO(page.pdf())).pages[0].extract_text()
        assert "case-26" not in page.inner_text("main")

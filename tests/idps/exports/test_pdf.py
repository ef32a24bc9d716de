import io
import subprocess
from dataclasses import replace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pypdf import PdfReader

import idps
from idps.exports import fonts
from idps.exports.character_sets import plain
from idps.exports.rendering import Renderer
from idps.exports.secondary_capture import render_capture
from idps.reports import render_report
from idps.reports.contributions import reasons
from idps.reports.counterfactual_text import change_sentence
from idps.reports.prediction_text import headline, meaning


@pytest.fixture(scope="module")
def no_call():
    return idps.LesionResult(
        lesion="x",
        frames=(idps.FrameResult(status=idps.Status.FAILED, reason="it is cut off"),),
        model=idps.Analyzer().model,
        status=idps.Status.FAILED,
        reason="no file could be read",
    )


def test_it_says_what_the_page_says_and_names_no_file(hospital, pdf_text):
    for number in range(3):
        hospital.jpeg(f"a/smith{number}.jpg", number)
    hospital.jpeg("a/smith3.jpg", cut_off=True)
    (lesion,) = hospital.score().lesions
    (path,) = hospital.export("pdf").files
    text, page = pdf_text(path), render_report(lesion)
    said = [headline(lesion), meaning(lesion), change_sentence(lesion), lesion.model.fitted_on]
    said += [reason.finding for reason in reasons(lesion)]
    said += [feature.label for feature in lesion.model.features]
    said += ["For research only", "3 of 4", "The vessels behind the call", "Missing evidence"]
    assert [words for words in said if words not in text or words not in page] == []
    assert [len(page.images) > 1 for page in PdfReader(path).pages] == [True, True]
    assert "smith" not in text and b"smith" not in path.read_bytes()


def test_an_overfull_report_still_takes_two_pages(hospital, pdf_text):
    lesion = idps.Analyzer().analyze_lesion([hospital.jpeg("a/1.jpg")])
    refused = [idps.FrameResult(status=idps.Status.FAILED, reason=f"{n} " * 90) for n in range(40)]
    model = replace(lesion.model, fitted_on="Many words. " * 200 + "The end.")
    lesion = replace(lesion, frames=(*lesion.frames, *refused), model=model)
    pdf = Renderer(replace(lesion, lesion="long/" * 100, code=None)).pdf
    assert len(PdfReader(io.BytesIO(pdf)).pages) == 2
    assert "The end." in pdf_text(pdf) and "And 32 more" in pdf_text(pdf)


def test_no_call_is_one_page_that_never_reads_as_shallow(no_call, pdf_text):
    pdf = Renderer(no_call).pdf
    text = pdf_text(pdf)
    assert "No call" in text and "not a negative result" in text and "1 / 1" in text
    assert not [word for word in ("hallow", "EP-SM1", "Probability") if word in text]


@settings(max_examples=15)
@given(name=st.text(min_size=1, max_size=30))
@example(name='<img src="absent.png"/> &amp; <b>')
@example(name="a\udc80\x00b")
def test_any_id_is_set_as_text_in_the_same_bytes_each_time(no_call, pdf_text, name):
    renderer = Renderer(replace(no_call, lesion=name, code=None))
    pdf = renderer.pdf
    assert pdf == Renderer(replace(no_call, lesion=name, code=None)).pdf
    if plain(name).isascii():
        assert " ".join(f"Lesion {plain(name)}".split()) in pdf_text(pdf)
    assert render_capture(renderer.report).any()


@pytest.mark.parametrize("installed", [True, False])
@pytest.mark.parametrize("name", ["食管病变-7", "食道がん", "病變", "Zoë Müller", "Re\u0301my"])
def test_ids_in_other_scripts_are_shown(no_call, program, monkeypatch, name, installed):
    if not installed:
        monkeypatch.setattr(fonts, "_installed", lambda: ())
    pdf = Renderer(replace(no_call, lesion=name, code=None)).pdf
    shown = name.replace("e\u0301", "é")
    assert "".join(stretch for _, stretch in fonts.for_pdf(name)) == shown
    assert PdfReader(io.BytesIO(pdf)).metadata.title == f"Lesion {name}"
    read = subprocess.run([program("pdftotext"), "-", "-"], input=pdf, capture_output=True)
    if b"Missing language pack" in read.stderr:
        pytest.skip("poppler-data is not installed")
    assert shown in read.stdout.decode()


def test_what_no_font_has_is_spelt_out(monkeypatch):
    monkeypatch.setattr(fonts, "_installed", lambda: ())
    assert "".join(stretch for _, stretch in fonts.for_pdf("a😀א")) == "a[U+1F600][U+05D0]"
    assert "".join(stretch for _, stretch in fonts.for_image("é食")) == "é[U+98DF]"

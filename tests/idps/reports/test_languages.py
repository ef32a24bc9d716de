"""No English is left in a translated page, and no result changes with the language."""

import io
from dataclasses import replace

import pytest
from pypdf import PdfReader

from fitting.prior import FITTED_ON
from idps.base import using_language
from idps.core import FrameResult, OutcomeWording, Status
from idps.exports.pdf import render_pdf
from idps.inputs.video import Timeline
from idps.live.cards import Card
from idps.live.display_state import DisplayState, Signal
from idps.live.live_page import Page as LivePage
from idps.reports import lesion_summary, render_index, render_report, report_content
from tests.catalogues import TRANSLATED, english_in


@pytest.fixture(scope="module")
def lesions(model, make_frame, make_lesion):
    model = replace(model, name="idps", fitted_on=FITTED_ON, digest="123")
    timeline = Timeline(
        duration_s=9, frames=200, freezes=((1, 2),), chosen_by="freeze", gaps=((4, 5),)
    )
    frames = [
        make_frame(cut=True, time_s=1.0, timeline=timeline, corrections=("vessels erased",)),
        make_frame(um_per_px=3),
        FrameResult(status=Status.UNASSESSABLE, reason_code="dark", time_s=3, timeline=timeline),
        FrameResult(status=Status.UNASSESSABLE, reason_code="not_narrow_band"),
        FrameResult(status=Status.FAILED, reason="the file is empty"),
    ]
    pushes = {"b2_share": 1.2, "b3_share": 0.4, "flatness": -0.2, "ava_area": 0.1}
    other = replace(model, outcome="転移", negative="無", positive="有")
    no_call = make_lesion(None, frames, reason=OutcomeWording.of(model).mostly_spoilt, model=model)
    return [
        replace(lesion, lesion=str(number))
        for number, lesion in enumerate(
            [
                make_lesion(0.8, frames, model=model, contributions=pushes, uncorrected=no_call),
                make_lesion(0.1, model=model, contributions=pushes),
                make_lesion(0.3, model=other, call="有"),
                no_call,
            ]
        )
    ]


@pytest.mark.parametrize("language", TRANSLATED)
def test_no_english_is_left_in_a_report_the_index_or_a_pdf(language, lesions, parse):
    with using_language(language):
        pages = [*map(render_report, lesions), render_index(lesions, {}, lesions[0].model)]
        pdf = PdfReader(io.BytesIO(render_pdf(report_content(lesion_summary(lesions[0])))))
    for page in map(parse, pages):
        labels = [
            v for name in ("alt", "title", "aria-label", "placeholder") for v in page.values(name)
        ]
        assert not english_in(" ".join([page.text, *labels]))
        assert page.values("lang")[0].startswith(language)
    text = "".join(page.extract_text() for page in pdf.pages)
    assert {"zh": "深层浸润可能性大", "ja": "深部浸潤の可能性が高い"}[language] in text
    assert not english_in(text) and "[U+" not in text


@pytest.mark.parametrize("language", TRANSLATED)
def test_no_english_is_left_in_the_live_page(language, lesions, parse):
    display = DisplayState(lambda: 0)
    client = LivePage(display, lesions[0].model).app.test_client()
    headers = {"Accept-Language": language}
    pages = [client.get("/", headers=headers).text]
    display.set_signal(Signal.LIVE)
    for number, lesion in enumerate(lesions, 1):
        display.begin_freeze(number)
        pages.append(client.get("/scene/-1", headers=headers).json["html"])
        display.post(Card(number=number, time_s=1, result=lesion, final=False))
        pages.append(client.get("/scene/-1", headers=headers).json["html"])
    assert not english_in(" ".join(parse(page).text for page in pages))


def test_a_saved_report_has_the_language_asked_for_and_reasons_are_stored_in_english(
    lesions, tmp_path
):
    lesions[3].save_report(tmp_path / "report.html", language="ja")
    assert "画質不良の拡大像が多すぎる" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with using_language("ja"):
        assert OutcomeWording.of(lesions[3].model).mostly_spoilt == lesions[3].reason

import io
from dataclasses import replace
from unittest import mock

import pytest
from pypdf import PdfReader

from idps.analysis.lesion import pooled_row
from idps.exports.lesion_summary import summarise
from idps.exports.pdf import render_pdf
from idps.reports import render_report
from idps.reports.frame_choice import deciding_frame
from tests.examinations import frames_of, lesion_of


@pytest.mark.parametrize(
    ("letters", "number"),
    [
        ("sDs", 2),
        ("wsswwDbx", 6),
        ("sD", None),
        ("sDbaw", None),
        ("sDsD", None),
        ("sss", None),
        ("DDD", None),
    ],
)
def test_one_frame_against_at_least_two(letters, number):
    found = deciding_frame(lesion_of(letters))
    assert (found and found.number) == number


def test_copies_count_once():
    shallow, other, deep = frames_of("ssD")
    assert deciding_frame(lesion_of([shallow, shallow, deep])) is None
    assert deciding_frame(lesion_of([shallow, deep, other, deep])).number == 2


def test_it_is_found_among_many_with_few_trials_whatever_its_own_probability():
    frames = [replace(frame, probability=0.5) for frame in frames_of("s" * 150 + "D" + "s" * 50)]
    lesion = lesion_of(frames)
    with mock.patch("idps.reports.frame_choice.pooled_row", wraps=pooled_row) as pooling:
        assert deciding_frame(lesion).number == 151
    assert pooling.call_count < 20


def test_reports_say_so_and_show_that_frame_first(make_frame, parse):
    frames = [make_frame(features=frame.features) for frame in frames_of("ssD")]
    lesion = lesion_of(frames)
    page = parse(render_report(lesion))
    first = PdfReader(io.BytesIO(render_pdf(summarise(lesion, "case")))).pages[0]
    for text in (page.text, " ".join(first.extract_text().split())):
        assert "One frame decides this call. Without frame 3, the other 2 give SM2-3" in text
        assert "Frame 3 · decides the call" in text
    assert next(id_ for id_ in page.values("id") if id_.startswith("frame-")) == "frame-3"
    assert "decides" not in parse(render_report(lesion_of(frames[1:]))).text

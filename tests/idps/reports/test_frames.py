import io
from dataclasses import replace
from unittest import mock

import pytest
from pypdf import PdfReader

from classifiers import RejectionReason
from idps.analysis import pooled_row
from idps.cli import terminal
from idps.exports.rendering import Renderer
from idps.reports import render_index, render_report
from idps.reports.frames import FrameCounts, count_frames, deciding_frame, is_other_view
from tests.examinations import frames_of, lesion_of, score_folders

EXAMINATION = "wn" * 20 + "DbDab" + "w" * 14 + "x"


def test_counts(model):
    frames = frames_of(EXAMINATION)
    assert count_frames(frames, model) == FrameCounts(total=60, me_nbi=5, spoilt=2, failed=1)
    assert count_frames(frames, replace(model, outcome="malignant")).me_nbi is None


def test_leaving_a_frame_out_does_not_change_its_kind():
    frames = frames_of("wnsabx")
    left_out = replace(frames[0], reason=None, reason_code=RejectionReason.LEFT_OUT)
    for each in (frames, [frame.corrected_to(left_out, ()) for frame in frames]):
        assert [is_other_view(frame) for frame in each] == [True, True] + [False] * 4


def test_reports_list_missing_evidence_and_sum_up_the_rest(parse):
    lesion = lesion_of(EXAMINATION)
    pdf = PdfReader(io.BytesIO(Renderer(lesion).pdf))
    printed = " ".join(" ".join(page.extract_text() for page in pdf.pages).split())
    for text in (parse(render_report(lesion)).text, printed):
        text = text.replace(":", "").replace(" ·", "").lower()
        assert (
            "me-nbi frames 5 of 60 frames used 2 of 60 spoilt views 2 could not be read 1" in text
        )
        missing, _, rest = text.partition("missing evidence")[2].partition("frames left out")
        assert "frames 42, 45 blurred" in missing and "frame 60 it is cut off" in missing
        assert "34 frames white light" in rest and "20 frames no ipcls" in rest
        assert "frame 44 only type a" in rest


def test_a_few_frames_of_another_kind_keep_their_numbers(parse):
    text = parse(render_report(lesion_of("wsw"))).text
    assert "Frames 1, 3 White light" in text and "Missing evidence" not in text


def test_the_index_counts_me_nbi_frames(parse):
    lesion = lesion_of(EXAMINATION)
    text = parse(render_index([lesion], {}, lesion.model)).text
    assert "ME-NBI frames Frames used Spoilt views Failed" in text
    assert "B3 5 of 60 2 2 1" in text


def test_the_terminal_counts_me_nbi_frames(tmp_path, capsys):
    terminal.print_run(score_folders(tmp_path, exam="wwsbsnw", plain="ss"))
    exam, plain, *rest = capsys.readouterr().out.splitlines()
    assert exam.endswith("(ME-NBI: 3 of 7 frames; 1 spoilt view)")
    assert "ME-NBI" not in plain
    assert "ME-NBI: 5 of 9 frames; 1 spoilt view." in rest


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
    with mock.patch("idps.reports.frames.pooled_row", wraps=pooled_row) as pooling:
        assert deciding_frame(lesion).number == 151
    assert pooling.call_count < 20


def test_reports_say_so_and_show_that_frame_first(make_frame, parse):
    frames = [make_frame(features=frame.features) for frame in frames_of("ssD")]
    lesion = lesion_of(frames)
    page = parse(render_report(lesion))
    first = PdfReader(io.BytesIO(Renderer(lesion).pdf)).pages[0]
    for text in (page.text, " ".join(first.extract_text().split())):
        assert "One frame decides this call. Without frame 3, the other 2 give SM2-3" in text
        assert "Frame 3 · decides the call" in text
    assert next(id_ for id_ in page.values("id") if id_.startswith("frame-")) == "frame-3"
    assert "decides" not in parse(render_report(lesion_of(frames[1:]))).text

import re
from dataclasses import replace

import numpy as np
import pytest

from idps.core.results import FrameResult, Status
from idps.inputs.video.timeline import Timeline
from idps.reports import render_report
from idps.reports.numbers import clock
from idps.reports.timeline_chart import COLUMNS, charts

CLIP = Timeline(
    duration_s=40, frames=1000, chosen_by="freeze", freezes=((4, 6), (10, 14), (30, 31))
)


@pytest.fixture
def frozen(make_frame):
    video = {"timeline": CLIP, "path": "/data/Ada Smith.mp4"}
    return [
        make_frame(time_s=4.2, probability=0.03, **video),
        FrameResult(status=Status.UNASSESSABLE, reason="too dark", time_s=10, **video),
        make_frame(time_s=30, probability=0.9, **video),
    ]


def test_freezes_frames_and_links(make_lesion, frozen, parse):
    lesion = make_lesion(frames=frozen)
    (chart,) = charts(lesion, [3, 1])
    assert chart.freezes[1] == (0.25, 0.1, "Frozen 0:10.0–0:14.0")
    assert [(mark.at, mark.high) for mark in chart.marks["scored"]][1] == (0.75, 0.9)

    html = render_report(lesion)
    page = parse(html)
    assert "Ada" not in html
    assert "A frame was taken from each freeze" in page.text
    assert "Frame 3 at 0:30.0" in page.text
    assert "Frame 2 Too dark At 0:10.0" in page.text
    assert "Frame 2 at 0:10.0: too dark" in page.values("title")
    links = {a["title"]: a["href"] for tag, a in page.tags if tag == "a" and "title" in a}
    assert links == {
        "Frame 1 at 0:04.2: SM2-3 3%": "#frame-1",
        "Frame 3 at 0:30.0: SM2-3 90%": "#frame-3",
    }


@pytest.mark.parametrize(
    ("damage", "length", "lost", "place"),
    [
        ({"cut_off": True, "declared_s": 12}, "0:12 long, but is cut off", "0:06.0–0:12.0", 0.5),
        ({"cut_off": True}, "cut off at 0:06. Its full length is unknown", "", 1),
        ({"gaps": ((3, 4),)}, "0:06 long, but the parts marked", "0:03.0–0:04.0", 0.5),
    ],
)  # fmt: skip
def test_what_a_video_lost_is_marked_and_is_not_a_frame(
    make_lesion, make_frame, parse, damage, length, lost, place
):
    timeline = Timeline(duration_s=6, frames=150, chosen_by="sharpness", **damage)
    rest = FrameResult(status=Status.FAILED, reason="damaged", index=150, timeline=timeline)
    lesion = make_lesion(frames=[make_frame(time_s=1, timeline=timeline), rest])
    assert [at for at, *_ in charts(lesion, [])[0].unread] == [place]
    page = parse(render_report(lesion))
    assert f"The video is {length}" in page.text and "strip bands lost" in page.values("class")
    assert "Part of a video Damaged" in page.text and lost in page.text
    assert "Frames used 1 of 1 Could not be read 1" in page.text and "Frame 2" not in page.text


def test_no_call_shows_no_probability(make_lesion, frozen, parse):
    page = parse(render_report(make_lesion(None, frozen)))
    assert "Frame 1 at 0:04.2" in page.values("title")
    assert not re.search("%|robability", page.text.split("The 13")[0] + str(page.values("title")))


def test_stills_have_no_timeline_and_each_video_has_its_own(make_lesion, make_frame, frozen, parse):
    assert "Along" not in parse(render_report(make_lesion())).text
    still = Timeline(duration_s=0, frames=1, chosen_by="sharpness")
    frames = [*frozen, make_frame(), make_frame(time_s=0, timeline=still)]
    text = parse(render_report(make_lesion(frames=frames))).text
    assert "Along video 2" in text
    assert "No freeze was found" in text
    assert "Frame 5 at 0:00.0 in video 2" in text


def test_every_frame_is_summarised_and_those_shown_keep_apart(make_lesion, make_frame, parse):
    timeline = Timeline(duration_s=280, frames=7000, chosen_by="every frame")
    scored = make_frame(timeline=timeline, load_image=None)
    dark = FrameResult(status=Status.UNASSESSABLE, reason="too dark", timeline=timeline)
    frames = [
        replace(scored, time_s=n / 25, digest=str(n), probability=0.9 - abs(n - 4001) / 5000)
        if n % 2
        else replace(dark, time_s=n / 25)
        for n in range(7000)
    ]
    frames[1001] = replace(frames[1001], probability=0.98)
    lesion = make_lesion(frames=frames)
    page = parse(render_report(lesion))
    shown = [int(name[6:]) for name in page.values("id") if name.startswith("frame-")]
    assert (len(shown), shown[0]) == (20, 1002)
    assert np.diff(sorted(shown)).min() > 150
    assert len(page.tags) < 1600
    assert len(page.text) < 8000
    marks = charts(lesion, [])[0].marks["scored"]
    assert len(marks) == COLUMNS
    assert max(mark.high for mark in marks) == 0.98


@pytest.mark.parametrize("count", [20, 21, 39, 60, 61, 100])
def test_a_short_video_still_fills_the_gallery(make_lesion, make_frame, monkeypatch, count):
    asked = []
    monkeypatch.setattr("idps.reports.report.frame_overlay", lambda number, _: asked.append(number))
    frame = make_frame(timeline=CLIP)
    frames = [
        replace(frame, time_s=n / 25, digest=str(n), probability=0.5 * (n % 3 == 1))
        for n in range(count)
    ]
    render_report(make_lesion(frames=frames))
    assert len(asked) == 20


@pytest.mark.parametrize(
    ("seconds", "decimals", "text"),
    [(0, 0, "0:00"), (59.96, 1, "0:59.9"), (8.2, 1, "0:08.2"), (3723.4, 1, "1:02:03.4")],
)
def test_times_read_as_a_player_shows_them(seconds, decimals, text):
    assert clock(seconds, decimals) == text

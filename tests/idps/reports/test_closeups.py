from dataclasses import replace

import numpy as np
import pytest

from idps.core.evidence import PALETTE, Label
from idps.reports import render_report
from idps.reports.closeups import close_ups
from idps.reports.overlays import frame_overlay


def of(lesion):
    return close_ups(lesion, [frame_overlay(*pair) for pair in enumerate(lesion.frames, 1)])


def kinds(lesion):
    return [item.title.split(" typed ")[-1].split()[0] for item in of(lesion)]


def test_what_raised_a_deep_call_comes_first(make_lesion):
    lesion = make_lesion(0.8, contributions={"ava_area": 2.0, "b2_share": 1.0, "b3_share": 0.5})
    assert kinds(lesion) == ["Avascular", "B2", "B3"]


def test_a_shallow_call_still_shows_the_worst_vessels_first(make_lesion):
    lesion = make_lesion(0.02, contributions={"b3_share": -2.0})
    assert kinds(lesion) == ["B3", "B2", "Avascular", "B1"]


def test_a_close_up_is_centred_on_its_vessel(make_lesion, parse):
    lesion = make_lesion(0.8)
    left, top, width, height = of(lesion)[0].window
    assert (left + width / 2, top + height / 2) == pytest.approx((100 / 576, 366 / 480), abs=0.005)
    plain, marked = (np.array(i, int) for i in parse(render_report(lesion)).images("Close-up a"))
    assert abs(plain[200, 200] - (70, 40, 30)).max() < 8
    assert (
        abs(marked[200, 200] - 0.6 * plain[200, 200] - 0.4 * np.array(PALETTE[Label.B3])).max() < 8
    )
    assert abs(marked[50, 200] - plain[50, 200]).max() < 8


def test_b3_shows_the_largest_thick_stretch_and_not_its_net(make_lesion, make_frame, parse):
    frame = make_frame(um_per_px=5)
    labels = frame.evidence.labels
    labels[364:368, 140:420] = Label.B2
    labels[330:345, 90:110] = Label.B3
    frame.evidence.maps.vessel[(labels == Label.B2) | (labels == Label.B3)] = 255
    frame.evidence.vessels["right"][-1] += 280
    frame.evidence.vessels["diameter_px"][-1] = 5
    lesion = make_lesion(0.8, [frame])
    first = of(lesion)[0]
    left, top, width, height = first.window
    assert (left + width / 2, top + height / 2) == pytest.approx((100 / 576, 366 / 480), abs=0.005)
    assert first.sizes == "The marked part is up to 60 µm wide"
    plain, marked = (np.array(i, int) for i in parse(render_report(lesion)).images("Close-up a"))
    assert abs(marked[100, 200] - plain[100, 200]).max() < 8  # the smaller, wider piece


@pytest.mark.parametrize(
    ("options", "vessel", "ava"),
    [
        ({}, "0.01 field widths, length 0.14 field widths", "0.25 field widths ·"),
        ({"um_per_px": 5}, "30 µm, length 400 µm", "707 µm · AVA-middle"),
        ({"um_per_px": 25}, "150 µm, length 2 mm", "3.54 mm · AVA-large"),
        (
            {"um_per_px": 2, "cut": True},
            "12 µm, length at least 160 µm",
            "at least 283 µm · at least AVA-small",
        ),
    ],
)
def test_sizes(make_lesion, make_frame, options, vessel, ava):
    _, second, third = of(make_lesion(0.8, [make_frame(**options)]))
    assert second.sizes == f"Mean width {vessel}"
    assert third.sizes.startswith(f"Major axis {ava}")


def test_an_area_that_a_person_drew_may_have_no_ring(make_lesion, make_frame):
    frame = make_frame()
    drawn = replace(frame.evidence, avas=(replace(frame.evidence.avas[0], ring_type=0),))
    frame = replace(frame, load_evidence=lambda: drawn)
    found = close_ups(make_lesion(frames=[frame]), [frame_overlay(1, frame)])
    assert any(item.title == "Avascular area" for item in found)
    assert not any("ringed" in item.sizes for item in found)


def test_an_area_among_b1_loops_is_not_shown_as_a_reason(make_lesion, make_frame):
    frame = make_frame(cut=True)
    looped = replace(frame.evidence, avas=(replace(frame.evidence.avas[0], ring_type=Label.B1),))
    lesion = make_lesion(frames=[replace(frame, load_evidence=lambda: looped)])
    assert kinds(lesion) == ["B3", "B2"]
    assert "leaves the field" not in render_report(lesion)


def test_only_the_measured_vessel_is_marked(make_lesion, make_frame):
    frame = make_frame((Label.B2,))
    labels = frame.evidence.labels
    labels[76:80, 400:480], labels[44:48, 400:480] = Label.B2, Label.B1
    frame.evidence.maps.vessel[(labels == Label.B1) | (labels == Label.B2)] = 255
    item = of(make_lesion(0.8, [frame]))[0]
    rows = np.flatnonzero((item.marked != item.plain).any((1, 2)))
    top, height = 480 * item.window[1], 480 * item.window[3]
    assert top + height * rows[[0, -1]] / 400 == pytest.approx([60, 66], abs=1.5)


def test_a_speck_gets_no_close_up(make_lesion, make_frame):
    frame = make_frame((Label.B2,))
    frame.evidence.labels[360:366, 60:66] = Label.B3
    frame.evidence.maps.vessel[360:366, 60:66] = 255
    assert kinds(make_lesion(0.8, [frame])) == ["B2", "Avascular"]


def test_a_b3_stretch_is_shown_though_a_b2_vessel_lies_beside_it(make_lesion, make_frame):
    frame = make_frame((Label.B2,))
    frame.evidence.labels[75:87, 400:480] = Label.B3
    frame.evidence.maps.vessel[75:87, 400:480] = 255
    assert kinds(make_lesion(0.8, [frame], contributions={"b2_share": 1.0}))[:2] == ["B2", "B3"]

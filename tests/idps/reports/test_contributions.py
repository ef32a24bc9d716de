from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from idps.core.features import FEATURES
from idps.reports import render_report
from idps.reports.contributions import reasons


def test_reasons_for_the_call_come_before_the_strongest_against_it(make_lesion):
    lesion = make_lesion(
        0.8,
        jes_type="B3",
        features={"b3_share": 0.12, "b2_share": 0.04, "flatness": 0.3},
        contributions={"b3_share": 1.4, "b2_share": -2.0, "flatness": 0.1, "ava_area": 0.01},
    )
    assert [(reason.finding, reason.effect[5:-26]) for reason in reasons(lesion)] == [
        ("Thick B3 vessels make up 12% of the type B length.", "strongly raises"),
        ("70% of the surface looks nodular.", "slightly raises"),
        ("Non-loop B2 vessels make up only 4% of the type B length.", "strongly lowers"),
    ]


def test_an_absence_is_told_once_and_unknown_is_not_absent(make_lesion):
    lesion = make_lesion(
        0.02,
        features={"ava_area": 0.0, "ava_major_axis": 0.0, "b3_share": None},
        contributions={"ava_area": -0.2, "ava_major_axis": -0.2, "b3_share": -0.1},
    )
    assert [reason.text for reason in reasons(lesion)] == [
        "No avascular area was found among B2 or B3 vessels. This lowers the probability of SM2-3.",
        "B3 vessels: unknown. This slightly lowers the probability of SM2-3.",
    ]


def test_a_finding_that_pooling_brought_to_zero_is_not_called_absent(make_lesion, make_frame):
    frames = [make_frame(features={"b2_share": share, "b3_share": 0.0}) for share in (0, 0, 0.03)]
    lesion = make_lesion(
        0.02,
        frames,
        features={"b2_share": 0.0, "b3_share": 0.0},
        contributions={"b2_share": -0.4, "b3_share": -0.2},
    )
    assert [reason.finding for reason in reasons(lesion)] == [
        "B2 vessels are too scarce across the frames to count.",
        "No B3 vessels were found.",
    ]


@given(st.sampled_from(FEATURES), st.floats(-3, 3), st.booleans(), st.floats(0, 1))
def test_a_reason_follows_its_contribution(make_lesion, model, feature, push, weighted, p_deep):
    lesion = make_lesion(
        p_deep,
        frames=[],
        contributions={feature.name: push},
        model=replace(model, weighted=(feature.name,) * weighted),
    )
    found = reasons(lesion)
    assert len(found) == (weighted and abs(push) >= 0.05)
    for reason in found:
        assert ("raises" if push > 0 else "lowers") in reason.effect
        nodular = feature.name == "flatness" and push > 0
        assert ("75" if nodular else "25") in reason.finding


def test_b2_that_does_not_set_the_type_is_called_a_trace(make_lesion, parse):
    contributions = {"b2_share": 0.5}
    text = parse(render_report(make_lesion(jes_type="B1", contributions=contributions))).text
    assert "Worst JES type B1, with traces of B2" in text
    assert "Traces of B2, too short to set the type, make up 25%" in text
    assert "typed B2" not in text and "Non-loop B2 vessels" not in text
    assert "race" not in parse(render_report(make_lesion(contributions=contributions))).text


def test_a_known_scale_gives_physical_sizes_everywhere(make_lesion, make_frame, parse):
    sizes = dict.fromkeys(("ava_area", "ava_major_axis", "diameter", "nonloop_extent"), 0.25)
    smaller = make_frame(um_per_px=2, features=dict.fromkeys(sizes, 0.01))
    frames = [smaller, make_frame(um_per_px=5, features=sizes)]  # 576 px, so 2.88 mm wide
    lesion = make_lesion(0.8, frames, contributions={"ava_area": 2.0, "ava_major_axis": 1.0})
    text = parse(render_report(lesion)).text
    assert "covers 2.1 mm²." in text and "spans 720 µm." in text
    assert "do not ring. 2.1 mm²" in text
    assert "field widths" not in text

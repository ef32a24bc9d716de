from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from idps.core.features import FEATURES
from idps.reports.contributions import reasons


def test_reasons_for_the_call_come_before_the_strongest_against_it(make_lesion):
    lesion = make_lesion(
        0.8,
        features={"b3_share": 0.12, "b2_share": 0.04, "flatness": 0.3},
        contributions={"b3_share": 1.4, "b2_share": -2.0, "flatness": 0.1, "ava_area": 0.01},
    )
    assert [(reason.finding, reason.effect) for reason in reasons(lesion)] == [
        ("Thick B3 vessels make up 12% of the type B length", "strongly raises"),
        ("70% of the surface looks nodular", "slightly raises"),
        ("Non-loop B2 vessels make up only 4% of the type B length", "strongly lowers"),
    ]


def test_an_absence_is_told_once_and_unknown_is_not_absent(make_lesion):
    lesion = make_lesion(
        0.02,
        features={"ava_area": 0.0, "ava_major_axis": 0.0, "b3_share": None},
        contributions={"ava_area": -0.2, "ava_major_axis": -0.2, "b3_share": -0.1},
    )
    found = [(reason.finding, reason.effect) for reason in reasons(lesion)]
    assert found == [
        ("No avascular area was found", "lowers"),
        ("B3 vessels: unknown", "slightly lowers"),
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
        "B2 vessels are too scarce across the frames to count",
        "No B3 vessels were found",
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
        assert reason.effect.endswith("raises" if push > 0 else "lowers")
        assert "25" in reason.finding

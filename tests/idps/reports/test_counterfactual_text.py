import math
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idps.analysis.lesion import model_info
from idps.core.bundle import Bundle
from idps.core.features import FEATURES
from idps.core.gastric_findings import FINDINGS
from idps.reports import change_sentence, render_report, smallest_change
from idps.reports.counterfactual_text import _clause

PLAIN = {"flatness": 1.0, "diameter": 0.005} | dict.fromkeys(
    ("b2_share", "b3_share", "nonloop_extent", "ava_area", "ava_major_axis"), 0.0
)


@pytest.fixture(scope="module")
def judged(make_lesion):
    """A lesion with these features, as the shipped trees call it."""
    bundle = Bundle.load()

    def judge(**features):
        row = make_lesion(frames=[]).features | PLAIN | features
        said = bundle.depth.predict(row)
        return make_lesion(
            said.probability,
            [],
            features=row,
            model=model_info(bundle),
            predictor=bundle.depth,
            call="SM2-3" if said.positive else "EP-SM1",
        )

    return judge


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.floats(0, 1), st.floats(0, 0.6), st.floats(0, 0.4), st.floats(0.01, 1), st.floats(0.03, 1)
)
def test_the_change_is_possible_and_turns_the_model(judged, flatness, b2, b3, extent, axis):
    lesion = judged(
        flatness=flatness,
        b2_share=b2,
        b3_share=b3,
        nonloop_extent=extent * (b2 + b3 > 0),
        ava_major_axis=axis * (axis < 0.5),
        ava_area=0.5 * axis**2 * (axis < 0.5),
    )
    if change := smallest_change(lesion):
        new = lesion.features | change.values
        assert judged(**new).call != lesion.call
        assert judged(**new).probability == change.probability
        assert min(new.values()) >= 0
        assert max(new["flatness"], new["b2_share"] + new["b3_share"]) <= 1 + 1e-9
        assert (new["b2_share"] + new["b3_share"] > 0) == (new["nonloop_extent"] > 0)
        assert new["ava_area"] <= math.pi / 4 * new["ava_major_axis"] ** 2 + 1e-9
    else:
        assert lesion.probability > 0.5


def test_a_finding_s_probability_is_given_as_it_was_tested():
    bleeding = FINDINGS[0].features[0]
    assert _clause(bleeding, 0.002, 0.0084) == "spontaneous bleeding at 0.84% (now 0.2%)"


def test_a_size_is_physical_if_the_scale_is_known():
    (axis,) = (feature for feature in FEATURES if feature.name == "ava_major_axis")
    assert _clause(axis, 0.5, 0.2, 4000) == "AVA major axis at 800 µm (now 2 mm)"


def test_a_report_gives_its_threshold_in_one_form(judged, parse):
    lesion = judged(b2_share=0.05, b3_share=0.012, nonloop_extent=0.1)
    text = parse(render_report(lesion)).text
    shown = re.findall(r"threshold (?:is set low, at|is|of) ([\d.]+)%", text)
    assert len(shown) >= 2 and set(shown) == {f"{100 * lesion.model.threshold:.1f}"}


def test_the_sentence_is_in_the_report(judged, parse):
    lesion = judged(b2_share=0.05, b3_share=0.012, nonloop_extent=0.1)
    said = change_sentence(lesion)
    assert said.startswith("With B3 vessels at 0% (now 1.2%), the model would give SM2-3 a")
    assert "is under its threshold" in said
    assert f"{said} This shows how the model responds" in parse(render_report(lesion)).text
    assert "reaches its threshold" in change_sentence(judged())


def test_it_says_when_there_is_none(judged):
    lesion = judged()
    strict = replace(lesion.predictor.specification, threshold=0.99999)
    lesion = replace(lesion, predictor=replace(lesion.predictor, specification=strict))
    assert smallest_change(lesion) is None
    assert change_sentence(lesion).startswith("No change of up to 4 features was found")


def test_no_call_has_nothing_to_change(judged, make_lesion):
    lesion = make_lesion(None, [], predictor=judged().predictor)
    assert smallest_change(lesion) is change_sentence(lesion) is None

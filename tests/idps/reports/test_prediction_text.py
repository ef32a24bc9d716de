import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from idps.core import OutcomeWording
from idps.core.features import Feature
from idps.reports import render_index, render_report
from idps.reports.prediction_text import headline, meaning, probability_text

OF_DEPTH = re.compile("depth|deep|shallow|invasi|esophag|submucosa|SM[12]|\\bMM\\b|NBI", re.I)


@pytest.fixture
def of_outcome(make_lesion, model):
    def make(probability, threshold=0.12, names=("histology", "benign", "malignant")):
        outcome, negative, positive = names
        other = replace(
            model, outcome=outcome, negative=negative, positive=positive, threshold=threshold
        )
        call = None if probability is None else positive if probability >= threshold else negative
        contributions = {"b3_share": -1.0, "flatness": 1.0} if call else {}
        return make_lesion(
            probability, model=other, call=call, jes_type="B3", contributions=contributions
        )

    return make


@pytest.mark.parametrize(
    ("probability", "threshold", "words"),
    [
        (0.9, 0.12, "Likely: malignant"),
        (0.2, 0.12, "Not excluded: malignant"),
        (0.02, 0.12, "Likely: benign"),
        (0.6, 0.7, "Under the threshold for malignant"),
        (None, 0.12, "No call: result unknown"),
    ],
)
def test_another_outcome_never_speaks_of_depth(of_outcome, parse, probability, threshold, words):
    lesion = of_outcome(probability, threshold)
    assert headline(lesion) == words
    assert ("not a negative result" in meaning(lesion)) == (probability is None)
    report, index = render_report(lesion), render_index([lesion], {}, lesion.model)
    assert meaning(lesion) in parse(report).text
    for page in map(parse, (report, index)):
        assert words.removesuffix(": result unknown") in page.text
        assert "histology" in page.text
        assert not OF_DEPTH.search(" ".join([page.text, *page.values("alt")]))


def test_the_names_of_an_outcome_stay_text(of_outcome, parse):
    names = ("<u>grade", '"><u>low', "<u>{{ 7 * 7 }} %s")
    lesion = of_outcome(0.2, names=names)
    for page in map(parse, (render_report(lesion), render_index([lesion], {}, lesion.model))):
        assert all(name in page.text for name in names)
        assert "u" not in dict(page.tags)


def test_a_depth_model_with_a_high_threshold_and_one_probability(make_lesion, model, parse):
    high = replace(model, threshold=0.7)
    lesion = make_lesion(0.6, [], model=high, call="EP-SM1", p_mm_or_deeper=None)
    assert "SM2-3 is at least as likely" in meaning(lesion)
    for page in map(parse, (render_report(lesion), render_index([lesion], {}, high))):
        assert "Under the threshold for deep invasion" in page.text
        assert not re.search("Shallow invasion likely|not excluded|MM or deeper", page.text)


def test_a_model_without_vessels_shows_none(of_outcome, parse, monkeypatch):
    features = (Feature("bleeding", "Bleeding", "share", 0, "Whether it bleeds."),)
    monkeypatch.setattr("idps.core.results.ModelInfo.features", features)
    lesion = of_outcome(0.9)
    frames = tuple(replace(frame, jes_type=None) for frame in lesion.frames)
    lesion = replace(lesion, frames=frames, jes_type=None, features={"bleeding": 0.8})
    lesion = replace(lesion, model=replace(lesion.model, kind="gastric"))
    report, index = render_report(lesion), render_index([lesion], {}, lesion.model)
    assert "Whether it bleeds. 80 %" in parse(report).text
    assert not re.search("essel|AVA|JES", parse(report).text + parse(index).text)


@given(st.floats(0.02, 0.95), st.floats(-0.015, 0.015))
def test_a_probability_reads_on_its_own_side_of_the_threshold(model, threshold, gap):
    model, probability = replace(model, threshold=threshold), threshold + gap
    shown, mark = probability_text(probability, model), OutcomeWording.of(model).threshold
    value, limit = float(shown.strip("<%")), float(mark.strip("%"))
    reads_under = value <= limit if shown.startswith("<") else value < limit
    assert reads_under == (probability < threshold)
    assert abs(value - 100 * probability) <= 0.51

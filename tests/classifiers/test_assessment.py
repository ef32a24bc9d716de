from dataclasses import fields, replace
from itertools import product

import numpy as np
import pytest

from classifiers import (
    Assessment,
    KindProbabilities,
    QualityMetrics,
    QualityThresholds,
    rejection_reason,
)

GOOD = QualityMetrics(
    dark=0.05,
    glare=0.02,
    assessable=0.9,
    sharpness=0.5,
    squamous=0.8,
    ipcl_length=8,
    red=0.15,
    blue=-0.2,
    spread=0.1,
    blue_spread=0.04,
)
METRICS = {
    "good": {},
    "dark": {"dark": 0.9},
    "glare": {"glare": 0.6},
    "hidden": {"assessable": 0.05},
    "blurred": {"sharpness": 0.2},
    "not squamous": {"squamous": 0.02},
    "few IPCLs": {"ipcl_length": 0.1},
    "bloody": {"red": 1.1, "ipcl_length": 0},
    "pink": {"red": 0.4, "blue": 0.0},
    "pink and bare": {"red": 0.4, "blue": 0.0, "ipcl_length": 0},
    "orange": {"red": 0.7, "blue": -0.9},
    "grey": {"red": 0.0, "blue": 0.0, "spread": 0.0},
    "dyed": {"blue_spread": 0.3},
}


def code(metrics="good", kinds=None, waived=(), reviewed=False, **known):
    frame = Assessment(metrics=replace(GOOD, **METRICS[metrics]), kinds=kinds, **known)
    return rejection_reason(frame, QualityThresholds(), waived=waived, reviewed=reviewed)


@pytest.mark.parametrize(
    ("metrics", "no_classifier", "usable", "spoilt", "swapped"),
    [
        ("good", None, None, "obscured", "swapped"),
        ("dark", "dark", "dark", "dark", "dark"),
        ("glare", "glare", "glare", "glare", "glare"),
        ("hidden", "obscured", "obscured", "obscured", "swapped"),
        ("blurred", "obscured", "obscured", "obscured", "swapped"),
        ("not squamous", "no_ipcls", "unclear_ipcls", "obscured", "swapped"),
        ("few IPCLs", "no_ipcls", "unclear_ipcls", "obscured", "swapped"),
        ("bloody", "obscured", "unclear_ipcls", "obscured", "swapped"),
        ("pink", "discoloured", None, "obscured", "swapped"),
        ("pink and bare", "not_narrow_band", "unclear_ipcls", "obscured", "swapped"),
        ("orange", "discoloured", None, "obscured", "swapped"),
        ("grey", "discoloured", "obscured", "obscured", "swapped"),
        ("dyed", "discoloured", None, "obscured", "swapped"),
    ],
)
def test_the_reason_for_each_kind_and_fault(metrics, no_classifier, usable, spoilt, swapped):
    assert code(metrics) == no_classifier
    for kind, expected in {"usable": usable, "spoilt": spoilt, "swapped": swapped}.items():
        assert code(metrics, KindProbabilities(**{kind: 1})) == expected
        assert code(metrics, KindProbabilities(**{kind: 1}), field_px=249) == "too_small"
    for kind, expected in {"white_light": "not_narrow_band", "other": "no_ipcls"}.items():
        assert code(metrics, KindProbabilities(**{kind: 1})) == expected
        assert code(metrics, KindProbabilities(**{kind: 1}), field_px=249) == expected


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        ({"usable": 0.5, "other": 0.5}, None),
        ({"usable": 0.49, "spoilt": 0.51}, "obscured"),
        ({"spoilt": 0.11, "swapped": 0.1, "white_light": 0.79}, "obscured"),
        ({"usable": 0.1, "spoilt": 0.09, "white_light": 0.41, "other": 0.4}, "not_narrow_band"),
        ({"usable": 0.1, "spoilt": 0.09, "white_light": 0.4, "other": 0.41}, "no_ipcls"),
        ({"usable": 0.3, "spoilt": 0.3, "swapped": 0.4}, "swapped"),
        ({"usable": np.nan}, "obscured"),
    ],
)
def test_the_classifier_decides_before_anything_is_measured(kinds, expected):
    frame = Assessment(kinds=KindProbabilities(**kinds))
    assert rejection_reason(frame, QualityThresholds()) == expected


@pytest.mark.parametrize(
    ("kinds", "before_segmenting", "with_ipcls", "without_ipcls"),
    [
        ({"usable": 0.3, "other": 0.7}, None, "no_ipcls", "no_ipcls"),
        ({"usable": 0.3, "white_light": 0.7}, None, "not_narrow_band", "not_narrow_band"),
        ({"usable": 0.49, "spoilt": 0.19, "other": 0.32}, None, "obscured", "no_ipcls"),
        ({"usable": 0.7, "spoilt": 0.1, "other": 0.2}, None, None, "no_ipcls"),
        ({"usable": 0.5, "spoilt": 0.2, "other": 0.3}, None, None, "unclear_ipcls"),
        ({"usable": 0.9, "other": 0.1}, None, None, "unclear_ipcls"),
        ({"usable": 0.1, "spoilt": 0.2, "other": 0.7}, "obscured", "obscured", "obscured"),
    ],
)
def test_ipcls_decide_a_clear_frame_of_doubtful_kind(
    kinds, before_segmenting, with_ipcls, without_ipcls
):
    kinds = KindProbabilities(**kinds)
    assert rejection_reason(Assessment(kinds=kinds), QualityThresholds()) == before_segmenting
    assert (code("good", kinds), code("few IPCLs", kinds)) == (with_ipcls, without_ipcls)


@pytest.mark.parametrize(
    ("metrics", "accepted_by", "with_type_b", "only_type_a", "incomplete"),
    [
        ("good", {}, None, "only_type_a", "obscured"),
        ("good", {"waived": ["ONLY_TYPE_A"]}, None, None, "obscured"),
        ("good", {"reviewed": True}, None, "only_type_a", "obscured"),
        ("dark", {}, "dark", "dark", "dark"),
        ("dark", {"waived": ["GLARE", "ONLY_TYPE_A"]}, "dark", "dark", "dark"),
        ("dark", {"waived": ["DARK", "ONLY_TYPE_A"]}, None, None, "dark"),
        ("dark", {"reviewed": True}, None, "dark", "dark"),
        ("few IPCLs", {}, "no_ipcls", "no_ipcls", "no_ipcls"),
        ("few IPCLs", {"waived": ["NO_IPCLS", "ONLY_TYPE_A"]}, None, None, "no_ipcls"),
        ("few IPCLs", {"reviewed": True}, None, "only_type_a", "obscured"),
    ],
)
def test_waivers_and_review(metrics, accepted_by, with_type_b, only_type_a, incomplete):
    assert code(metrics, **accepted_by) == with_type_b
    assert code(metrics, **accepted_by, only_type_a=True) == only_type_a
    assert code(metrics, **accepted_by, complete=False) == incomplete


def test_damage_to_a_magnified_view_is_always_missing_evidence():
    for metrics, usable, only_type_a in product(METRICS, (1, 0.6, 0.3, 0), (False, True)):
        kinds = KindProbabilities(usable=usable, spoilt=1 - usable)
        reason = code(metrics, kinds, only_type_a=only_type_a)
        assert reason in (None, "only_type_a") or reason.is_missing_evidence


@pytest.mark.parametrize("name", [field.name for field in fields(QualityMetrics)])
def test_an_unknown_metric_rejects(name):
    frame = Assessment(metrics=replace(GOOD, **{name: np.nan}))
    assert rejection_reason(frame, QualityThresholds()) is not None


def test_colours_decide_a_magnified_view_that_may_be_white_light():
    kinds = KindProbabilities(usable=0.4, white_light=0.6)
    thresholds = QualityThresholds(min_usable=0.3, min_squamous=0.3)
    frames = (
        Assessment(kinds=kinds, metrics=replace(GOOD, **METRICS[n])) for n in ("good", "pink")
    )
    assert [rejection_reason(frame, thresholds) for frame in frames] == [None, "discoloured"]


@pytest.mark.parametrize("damage", ["dark", "glare", "blurred"])
def test_damage_that_hides_the_ipcls_of_a_doubtful_frame_is_missing_evidence(damage):
    metrics = replace(GOOD, ipcl_length=0, **METRICS[damage])
    frame = Assessment(kinds=KindProbabilities(usable=0.7, other=0.3), metrics=metrics)
    assert rejection_reason(frame, QualityThresholds()).is_missing_evidence

import json
from dataclasses import replace

import pytest

from idps import Analyzer
from idps.core import GASTRIC, RULES, VESSELS, Bundle, Rules
from tests.golden.results import FOLDER


@pytest.mark.parametrize("kind", [VESSELS, GASTRIC])
def test_rules_are_stored_whole_and_each_group_has_a_source(kind):
    rules = Rules(kind=kind, view_size=768, waived=("DARK",))
    assert Rules.from_json(rules.to_json()) == rules
    groups = [value for value in json.loads(rules.to_json()).values() if isinstance(value, dict)]
    assert len(groups) >= 4
    assert all(group["source"] for group in groups)


def test_what_a_model_of_release_0_2_0_does_not_state_has_the_default():
    rules = Rules.from_json('{"typing": {"neighbours": 0.4}, "acceptance": {"max_dark": 0.7}}')
    assert rules == Rules()
    assert (rules.view_size, rules.feature_version, rules.kind) == (576, 1, VESSELS)


@pytest.mark.parametrize(
    ("group", "change", "feature"),
    [
        ("masks", {"min_vessel_px": 200}, "vessel_density"),
        ("avas", {"min_support": 9}, "ava_area"),
        ("features", {"min_brown_ratio": 0}, "background_color"),
    ],
)
def test_the_stored_thresholds_are_the_ones_applied(group, change, feature):
    shipped = Bundle.load()
    stored = json.loads(shipped.files[RULES])
    stored[group] |= change
    changed = replace(shipped, files={**shipped.files, RULES: json.dumps(stored).encode()})
    before, after = (
        Analyzer(bundle, any_frame=True).analyze_frame(FOLDER / "simulated-B2.jpg").features
        for bundle in (shipped, changed)
    )
    assert before[feature] != after[feature]

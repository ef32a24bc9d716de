import os
from dataclasses import replace

import pytest

from classifiers import jes
from idps.analysis import measurement
from idps.core.features import FeatureParameters
from tests.golden import results

EXPECTED = results.read_expected()


@pytest.fixture(scope="module")
def analyzer():
    return results.open_analyzer()


def test_the_record_is_of_this_model_and_analysis_version(analyzer):
    assert results.versions(analyzer) == EXPECTED["versions"], f"Run {results.COMMAND}"


@pytest.mark.parametrize("name", [*results.SIMULATED, *results.REAL])
def test_results_are_as_recorded(analyzer, name, request):
    data = request.getfixturevalue("data") if name in results.REAL else None
    found = results.measure(analyzer, results.frame_files(data)[name])
    assert not results.differences(found, EXPECTED["frames"][name]), (
        f"If this change is intended, raise ANALYSIS_VERSION and run {results.COMMAND}"
    )


def no_calibre_weight(monkeypatch):
    monkeypatch.setattr(jes.TypingThresholds, "calibre_weight", property(lambda _: 0.0))


def smaller_cluster_gap(monkeypatch):
    monkeypatch.setattr(FeatureParameters, "cluster_gap_cells", property(lambda _: 1))


def shifted_hue(monkeypatch):
    def shifted(*, colours, **rest):
        return features(colours=replace(colours, hue=colours.hue + 40), **rest)

    features = measurement.frame_features
    monkeypatch.setattr(measurement, "frame_features", shifted)


@pytest.mark.parametrize("change", [no_calibre_weight, smaller_cluster_gap, shifted_hue])
def test_the_frames_are_sensitive_to_a_change(analyzer, change, monkeypatch):
    change(monkeypatch)
    assert any(
        results.differences(results.measure(analyzer, path), EXPECTED["frames"][name])
        for name, path in results.frame_files(os.environ.get("IDPS_DATA")).items()
    )


def test_a_changed_result_is_recorded_only_with_a_new_version_or_input():
    def record(model="a", analysis="1", frame="x", diameter=1.0):
        frames = {"1.jpg": {"input": frame, "diameter": diameter}}
        return {"versions": {"model": model, "analysis": analysis}, "frames": frames}

    assert results.unversioned_changes(record(diameter=2.0), record())
    assert results.unversioned_changes(record(diameter=None), record())
    for excuse in ({"model": "b"}, {"analysis": "2"}, {"frame": "y"}):
        assert not results.unversioned_changes(record(diameter=2.0, **excuse), record())

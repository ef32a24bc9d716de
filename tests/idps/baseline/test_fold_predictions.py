import json
from dataclasses import replace
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest

from fitting import Outcome
from idps import FrameResult, InputError, ModelError, Status, UsageError, baseline
from idps.base import write_atomically
from idps.baseline.resnet import prepare
from idps.baseline.saved_model import BaselineModel
from idps.inputs import find_field, take_view

PATIENTS = np.arange(12)
TRUTH, FOLDS = PATIENTS % 3 == 0, PATIENTS // 6
out_of_fold = partial(baseline.out_of_fold, outcome=Outcome("benign", "malignant", "outcome"))


def picture(seed, striped):
    rgb = np.random.default_rng(seed).normal((130, 110, 90), 6, (280, 320, 3))
    rgb[np.arange(280) % 24 < 8] *= 1 - 0.5 * striped
    return np.pad(rgb.astype(np.uint8), ((8, 8), (8, 8), (0, 0)))  # or a stripe is a margin


def lesions():
    return [
        [FrameResult(status=Status.SCORED, load_image=picture(seed, striped).copy)]
        for seed, striped in enumerate(TRUTH)
    ]


def test_it_learns_and_the_saved_network_knows_new_pictures(weights, tmp_path):
    folder, told = tmp_path / "blackbox", []
    calls, network = out_of_fold(
        lesions(), TRUTH, PATIENTS, FOLDS, weights=weights, progress=lambda *step: told.append(step)
    )
    assert calls.called.tolist() == TRUTH.tolist() == (calls.probability >= 0.5).tolist()
    assert told[-1] == ("Training", 3, 3)
    for name, content in network.files().items():
        write_atomically(tmp_path / name, content)
    saved = BaselineModel.load(tmp_path)
    assert (saved.positive, "12 lesions" in saved.trained_on) == ("malignant", True)
    for striped in (False, True):
        rgb = picture(99, striped)
        assert (saved.network(prepare(take_view(rgb, find_field(rgb)))).item() > 0) == striped

    about = json.loads((folder / "comparison.json").read_text())
    (folder / "comparison.json").write_text(json.dumps(about | {"format": 2}))
    with pytest.raises(ModelError, match="newer idps"):
        BaselineModel.load(tmp_path)
    (folder / "comparison.json").write_text(json.dumps(about | {"sha256": ""}))
    with pytest.raises(ModelError, match="damaged"):
        BaselineModel.load(tmp_path)


def test_its_threshold_follows_the_same_rule_as_the_models(weights, monkeypatch):
    rule = Mock(return_value=1e-9)
    monkeypatch.setattr("idps.baseline.head_training.threshold_for", rule)
    calls, _ = out_of_fold(lesions(), TRUTH, PATIENTS, FOLDS, weights=weights, sensitivity=0.95)
    assert calls.called.all()
    asked = [(call.args[0], len(call.args[1])) for call in rule.call_args_list]
    assert asked == [(0.95, 6), (0.95, 6), (0.95, 12)]


def test_a_folds_own_labels_do_not_reach_its_calls(weights):
    before = out_of_fold(lesions(), TRUTH, PATIENTS, FOLDS, weights=weights)[0].score
    after = out_of_fold(lesions(), TRUTH ^ (FOLDS == 0), PATIENTS, FOLDS, weights=weights)[0].score
    assert after[FOLDS == 0].tolist() == before[FOLDS == 0].tolist()
    assert not np.allclose(after[FOLDS == 1], before[FOLDS == 1])


@pytest.mark.parametrize(
    ("truth", "patients", "message"),
    [
        (TRUTH, PATIENTS % 6, "one fold"),
        (PATIENTS < 2, PATIENTS, "two patients with each outcome"),
        (TRUTH[1:], PATIENTS, "Each lesion needs"),
    ],
)
def test_unsound_folds_are_refused(weights, truth, patients, message):
    with pytest.raises(UsageError, match=message):
        out_of_fold(lesions(), truth, patients, FOLDS, weights=weights)


def test_a_missing_picture_is_named(weights):
    frames = lesions()
    frames[0] = [replace(frames[0][0], path="a.png", load_image=None)]
    with pytest.raises(InputError, match=r"a\.png"):
        out_of_fold(frames, TRUTH, PATIENTS, FOLDS, weights=weights)

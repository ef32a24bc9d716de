import os
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets that data_cards/ describes."""
    folder = os.environ.get("IDPS_DATA")
    if not folder:
        pytest.skip("IDPS_DATA is not set")
    return Path(folder)


@pytest.fixture
def unexported(monkeypatch):
    """Training keeps the shipped network.onnx, for tests that do not need what it has learnt.

    Exporting a network takes longer than all the rest of such a test.
    """
    from idps.core.bundle import NETWORK, Bundle
    from idps.training import onnx_export

    shipped, export = Bundle.load().files[NETWORK], onnx_export._as_onnx

    def as_onnx(weights, outputs, shapes):
        return shipped if "vessel" in outputs else export(weights, outputs, shapes)

    monkeypatch.setattr(onnx_export, "_as_onnx", as_onnx)


@pytest.fixture
def quick_fit(monkeypatch):
    """`idps.fit` with one baseline and one assignment to folds. The rest takes most of its time."""
    from fitting.baselines import FITTERS
    from idps.validation import site_model

    one_baseline = partial(site_model.cross_validate, fitters=list(FITTERS)[:1])
    monkeypatch.setattr(site_model, "cross_validate", one_baseline)
    monkeypatch.setattr("fitting.crossvalidation.REPEATS", 1)

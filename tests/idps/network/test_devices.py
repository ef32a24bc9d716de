import sys

import pytest

import idps
from idps.network import devices


@pytest.fixture
def driver(monkeypatch):
    """A machine with NVIDIA's driver."""
    monkeypatch.setattr(devices, "has_nvidia_driver", lambda: True)


def test_a_torch_without_cuda_is_named_and_never_imported(driver, monkeypatch, tmp_path):
    (torch := tmp_path / "torch").mkdir()
    (torch / "__init__.py").touch()
    (torch / "version.py").write_text("__version__ = '2.11.0+cpu'\ncuda = hip = None")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    with pytest.raises(idps.DeviceError, match=r"2\.11\.0\+cpu was built without CUDA"):
        idps.Analyzer(device="cuda")
    assert idps.Analyzer().runtime.device == "cpu" and "torch" not in sys.modules


def test_cuda_without_a_gpu_is_an_error_and_auto_falls_back(driver, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("torch").cuda, "is_available", lambda: False)
    monkeypatch.setattr("runpy.run_path", lambda _: {"cuda": "13.0"})
    with pytest.raises(idps.DeviceError, match="no usable GPU"):
        idps.Analyzer(device="cuda")
    assert idps.Analyzer().runtime.device == "cpu"


def test_cuda_without_torch_names_the_extra_and_auto_falls_back(driver, monkeypatch):
    monkeypatch.delitem(sys.modules, "idps.network.torch_runtime", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(idps.MissingExtraError, match="torch extra"):
        idps.Analyzer(device="cuda")
    assert idps.Analyzer().runtime.device == "cpu"


def test_auto_takes_a_usable_gpu_unless_f32_is_asked_for(driver, monkeypatch):
    gpu = object()
    monkeypatch.setattr(devices, "_open_gpu", lambda _: gpu)
    assert idps.Analyzer().runtime is gpu
    assert idps.Analyzer(device="cpu").runtime is not gpu
    assert idps.Analyzer(precision="f32").runtime.description == "OpenVINO on the CPU, f32"


@pytest.mark.parametrize("options", [{"precision": "int4"}, {"precision": "f32", "device": "cuda"}])
def test_a_precision_that_cannot_be_had_is_refused(options):
    with pytest.raises(idps.UsageError, match="precision"):
        idps.Analyzer(**options)

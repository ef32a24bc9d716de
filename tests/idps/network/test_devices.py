import sys

import pytest

import idps
from idps.network import devices


@pytest.fixture
def driver(monkeypatch):
    """A machine with NVIDIA's driver, on which torch finds no GPU."""
    monkeypatch.setattr(devices, "has_nvidia_driver", lambda: True)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)


def test_cuda_without_a_gpu_is_an_error_and_auto_falls_back(driver):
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

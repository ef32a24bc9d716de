"""One contract for every runtime, held against torch in f32.

The CUDA cases need a GPU. They need no OpenVINO, which a machine with one may lack.
"""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
import torch

from idps import DeviceError, network
from idps.core.bundle import CLASSIFIER_WEIGHTS, NETWORK, WEIGHTS, Bundle
from idps.network import classify_frame, predict_maps, torch_runtime
from idps.network.torch_runtime import TorchRuntime
from idps.simulator import Scene, simulate

FILES = Bundle.load().files
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
needs_openvino = pytest.mark.skipif(not find_spec("openvino"), reason="needs OpenVINO")
RUNTIMES = {
    "exact": lambda: network.OpenVinoRuntime(FILES[NETWORK], exact=True),
    "openvino": lambda: network.OpenVinoRuntime(FILES[NETWORK]),
    "torch": lambda: TorchRuntime(FILES[WEIGHTS], "cpu"),
    "torch-half": lambda: TorchRuntime(FILES[WEIGHTS], "cpu", half=True),
    "cuda": lambda: TorchRuntime(FILES[WEIGHTS], "cuda"),
}
CUDA = pytest.param("cuda", marks=needs_gpu)
EXACT, OPENVINO = (pytest.param(name, marks=needs_openvino) for name in ("exact", "openvino"))


@cache
def opened(name):
    return RUNTIMES[name]()


@cache
def crops():
    image = simulate(1, Scene(worst="B2", artefacts=0), size=(576, 504)).picture
    return [image[170:266, left : left + 128 - left % 3 * 32].copy() for left in range(99, 340, 20)]


def maps_of(runtime, picture):
    return predict_maps(runtime, picture, np.ones(picture.shape[:2], bool))


@cache
def reference_maps():
    return [maps_of(opened("torch"), crop) for crop in crops()]


def assert_agrees(runtime):
    """Every crop at once, in three shapes, so that batches form and pad."""
    with ThreadPoolExecutor(13 if runtime.batches else 4) as threads:
        maps = list(threads.map(lambda crop: maps_of(runtime, crop), crops()))
    wanted = reference_maps()
    ours, theirs = (np.hstack([m.vessel >= 128 for m in side]) for side in (maps, wanted))
    gaps = [abs(a.regions.astype(int) - b.regions).max() for a, b in zip(maps, wanted, strict=True)]
    dice, gap = (0.999, 1) if runtime.precision == "f32" else (0.96, 40)
    assert theirs.sum() > 1000
    assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) >= dice
    assert max(gaps) <= gap


@pytest.mark.parametrize("name", [EXACT, OPENVINO, "torch", "torch-half", CUDA])
def test_runtimes_agree(name):
    assert_agrees(opened(name))
    assert_agrees(opened(name))  # now through the buffers and graphs that were kept


@pytest.mark.parametrize("name", [OPENVINO, "torch", CUDA])
@pytest.mark.parametrize("shape", [(1, 72), (1, 576), (1440, 3), (72, 63)])
def test_any_shape_gives_maps_of_that_shape(name, shape):
    maps = maps_of(opened(name), np.full((*shape, 3), 90, np.uint8))
    assert maps.vessel.shape == maps.fine("ava").shape == shape


@needs_openvino
def test_other_shapes_neither_compile_again_nor_change_a_result(monkeypatch):
    runtime = opened("openvino")
    before = maps_of(runtime, crops()[0])
    monkeypatch.setattr(runtime, "_compile", None)
    for height in range(32, 320, 32):
        maps_of(runtime, np.zeros((height, 64, 3), np.uint8))
    assert np.array_equal(maps_of(runtime, crops()[0]).vessel, before.vessel)


@needs_openvino
def test_a_copy_keeps_its_precision():
    for name in ("exact", "openvino"):
        assert pickle.loads(pickle.dumps(opened(name))).precision == opened(name).precision


def test_an_overflow_is_not_read_as_bare_mucosa():
    def overflowing(levelled):
        vessel, regions = opened("torch")(levelled)
        return vessel * np.nan, regions

    with pytest.raises(FloatingPointError):
        maps_of(overflowing, crops()[0])


@pytest.mark.parametrize("name", ["torch", CUDA])
def test_little_memory_and_few_graphs_change_no_result(name, monkeypatch):
    monkeypatch.setattr(torch_runtime, "_PASSES_KEPT", 2)
    runtime = RUNTIMES[name]()

    def refuse_batches(_, inputs):
        if len(inputs[0]) > 1:
            raise torch.OutOfMemoryError("CUDA out of memory")

    runtime._network.register_forward_pre_hook(refuse_batches)
    assert_agrees(runtime)
    assert runtime._batcher.limit == 1 and len(runtime._passes) <= 2


def test_the_trial_passes_a_sound_device_and_refuses_a_wrong_or_broken_one(monkeypatch):
    opened("torch-half")._move_and_check()
    runtime = RUNTIMES["torch"]()
    forward = runtime._forward
    monkeypatch.setattr(runtime, "_forward", lambda batch: [-out for out in forward(batch)])
    with pytest.raises(DeviceError, match="differ"):
        runtime._move_and_check()
    monkeypatch.setattr(runtime, "_forward", lambda batch: batch.view(7))
    with pytest.raises(DeviceError, match="--device cpu"):
        maps_of(runtime, crops()[0])


def test_a_copy_of_a_torch_runtime_keeps_its_precision_and_agrees():
    copy = pickle.loads(pickle.dumps(opened("torch-half")))
    assert copy.precision == "f16"
    assert_agrees(copy)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_the_classifier_in_half_precision_takes_turns_with_the_network(device):
    classifier = TorchRuntime(FILES[CLASSIFIER_WEIGHTS], device, half=True)
    classifier._move_and_check()
    segmenter, running, overlaps = TorchRuntime(FILES[WEIGHTS], device), [], []

    def enter(module, _):
        overlaps.extend(running)
        running.append(module)

    for module in (classifier._network, segmenter._network):
        module.register_forward_pre_hook(enter)
        module.register_forward_hook(lambda *_: running.clear())
    image, box = crops()[0], (0, 0, 96, 96)
    with ThreadPoolExecutor(1) as thread:
        kinds = thread.submit(classify_frame, classifier, image, box)
        assert_agrees(segmenter)
    wanted = classify_frame(TorchRuntime(FILES[CLASSIFIER_WEIGHTS], "cpu"), image, box)
    assert kinds.result() == pytest.approx(wanted, abs=0.05)
    assert not overlaps

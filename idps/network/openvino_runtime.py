"""The exported network on the CPU. This is the only module that may import OpenVINO."""

import sys
import threading
from queue import Empty, SimpleQueue
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _import_without_telemetry() -> ModuleType:
    """OpenVINO reports its import to Google Analytics unless `openvino_telemetry` is missing."""
    name = "openvino_telemetry"
    loaded = sys.modules.get(name)
    sys.modules[name] = None  # type: ignore[assignment]
    try:
        import openvino
    finally:
        del sys.modules[name]
        if loaded is not None:
            sys.modules[name] = loaded
    return openvino


openvino = _import_without_telemetry()

_SHAPES_KEPT = 3


class OpenVinoRuntime:
    """Runs each picture on one core, so that calls from several threads fill the machine.

    It computes in bfloat16 where the processor has it natively and in float32 elsewhere, or
    always in float32 if `exact`.
    """

    def __init__(self, onnx: bytes, *, exact: bool = False) -> None:
        self._core, self._onnx = openvino.Core(), onnx
        halved = not exact and "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self._precision = "bf16" if halved else "f32"
        self.description = f"OpenVINO on the CPU, {self._precision}"
        self._lock = threading.Lock()
        self._idle: dict[tuple[int, ...], SimpleQueue] = {}

    def __call__(self, levelled: NDArray[np.uint8]) -> tuple[NDArray, NDArray]:
        with self._lock:
            idle = self._idle.pop(levelled.shape, None) or SimpleQueue()
            self._idle[levelled.shape] = idle
            if len(self._idle) > _SHAPES_KEPT:
                del self._idle[next(iter(self._idle))]
        try:
            request = idle.get_nowait()
        except Empty:
            request = self._compile(levelled.shape)
        vessel, regions = request.infer([levelled[None]]).to_tuple()
        idle.put(request)
        return vessel[0, 0], regions[0]

    def _compile(self, shape: tuple[int, ...]) -> Any:
        model = self._core.read_model(self._onnx)
        model.reshape([1, *shape])
        options = {
            "INFERENCE_PRECISION_HINT": self._precision,
            "INFERENCE_NUM_THREADS": 1,
            "NUM_STREAMS": 1,
            "ENABLE_CPU_PINNING": False,
        }
        return self._core.compile_model(model, "CPU", options).create_infer_request()

"""The exported network on the CPU. This is the only module that may import OpenVINO."""

import threading
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idps.base import hidden_modules
from idps.network.maps import unbatched

# OpenVINO reports its import to Google Analytics unless `openvino_telemetry` is missing.
with hidden_modules("openvino_telemetry"):
    import openvino

# The bindings deadlock on the GIL if a process's first two inferences start together.
_FIRST_PASS, _PASSED = threading.Lock(), threading.Event()


class OpenVinoRuntime:
    """Runs each image on one core, so that calls from several threads fill the machine.

    It computes in bfloat16 where the processor has it natively and in float32 elsewhere, or
    always in float32 if `exact`.

    The network is compiled once for each thread that is in it at the same time, for images of
    any shape. A fixed shape is 0.7 ms faster, but each new one costs 150 ms and 30 MB a thread.
    """

    device = "cpu"
    batches = False

    def __init__(self, onnx: bytes, *, exact: bool = False) -> None:
        self._core, self._onnx = openvino.Core(), onnx
        halved = not exact and "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self.precision = "bf16" if halved else "f32"
        self.description = f"OpenVINO on the CPU, {self.precision}"
        self._idle: list[Any] = []

    def __call__(self, image: NDArray[np.uint8]) -> tuple[NDArray, ...]:
        try:
            request = self._idle.pop()
        except IndexError:
            request = self._compile()
        with nullcontext() if _PASSED.is_set() else _FIRST_PASS:
            outputs = request.infer([image[None]]).to_tuple()
            _PASSED.set()
        self._idle.append(request)
        return tuple(unbatched(output[0]) for output in outputs)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, as for a worker process, compiles for itself at the same precision."""
        return partial(OpenVinoRuntime, exact=self.precision == "f32"), (self._onnx,)

    def _compile(self) -> Any:
        options = {
            "INFERENCE_PRECISION_HINT": self.precision,
            "INFERENCE_NUM_THREADS": 1,
            "NUM_STREAMS": 1,
            "ENABLE_CPU_PINNING": False,
        }
        model = self._core.read_model(self._onnx)
        return self._core.compile_model(model, "CPU", options).create_infer_request()

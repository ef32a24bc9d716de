"""The network through torch, for GPUs."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load
from torch import Tensor, nn

from idps.errors import DeviceError
from idps.network.batching import Batcher, padded_size
from idps.network.devices import check_cuda_build
from idps.network.layout import MID_GREY
from idps.network.maps import unbatched

if TYPE_CHECKING:
    from idps.network.architecture import Network

_Forward = Callable[[Tensor], tuple[Tensor, ...]]

_LARGEST_BATCH = 8
_PASSES_KEPT = 24  # Further shapes run without a graph: evicting could mean a capture every frame.
_WARM_UPS = 3
_CHECK_TOLERANCE = 0.1  # of a probability
# A process may capture one graph at a time, and a model has two runtimes with a thread each.
_DEVICE_LOCK = threading.Lock()


def load_network(weights: bytes) -> "Network":
    """Build the network from the bytes of a safetensors file."""
    from idps.network.architecture import Network  # Takes seconds, so not before a GPU is found.
    from idps.network.gastric import GastricNetwork

    state = load(weights)
    kind = GastricNetwork if any(name.startswith("locator.") for name in state) else Network
    network = kind(regions=len(state["region_head.0.bias"]))
    network.load_state_dict(state)
    return network.eval()


def load_module(weights: bytes) -> nn.Module:
    """Build the segmentation network or the frame classifier, whichever the weights are of."""
    from idps.network.architecture import FrameClassifier

    state = load(weights)
    if "kind_head.mean" not in state:
        return load_network(weights)
    classifier = FrameClassifier()
    classifier.load_state_dict(state)
    return classifier.eval()


def require_device(device: str) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        check_cuda_build()
        raise DeviceError("CUDA was asked for, but torch finds no usable GPU. Use --device cpu.")


class TorchRuntime:
    """Runs the images of all calling threads in batches, on a torch device.

    On a GPU each batch size and shape is a CUDA graph between pinned buffers. All runtimes take
    turns at the device, so captures and replays never overlap.

    Args:
        weights: A safetensors file.
        device: "cuda" or "cpu".
        half: Compute in float16; by default only on a GPU.

    Raises:
        DeviceError: There is no GPU, or it fails a self-test.
    """

    batches = True

    def __init__(self, weights: bytes, device: str, *, half: bool | None = None) -> None:
        require_device(device)
        self.device, on_gpu = device, device == "cuda"
        self.precision = "f16" if (on_gpu if half is None else half) else "f32"
        self._weights = weights
        self._network = load_module(weights).to(memory_format=torch.channels_last)
        self._passes: dict[tuple[int, ...], _Pass] = {}
        self._batcher = Batcher(self._run_in_turn, _LARGEST_BATCH)
        try:
            if on_gpu:
                self._move_and_check()
            name = torch.cuda.get_device_name() if on_gpu else "the CPU"
        except RuntimeError as error:
            raise _failed(error) from error
        self.description = f"torch on {name}, {self.precision}"

    def __call__(self, image: NDArray[np.uint8]) -> tuple[NDArray, ...]:
        return self._batcher(image)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, as for another process, builds its own network from the weights."""
        return partial(TorchRuntime, half=self.precision == "f16"), (self._weights, self.device)

    def _move_and_check(self) -> None:
        """Refuse a device whose maps are not the CPU's. The second image tests a replay."""
        noise = np.random.default_rng(0).normal(MID_GREY, 12, (2, 16, 16, 3))
        images = noise.astype(np.uint8).repeat(4, 1).repeat(4, 2)
        with torch.inference_mode():
            expected = self._network(torch.from_numpy(images))
        with _DEVICE_LOCK:
            self._network.to(self.device)
        for image, *outputs in zip(images, *expected, strict=True):
            for got, wanted in zip(self(image), outputs, strict=True):
                gap = (torch.from_numpy(got).float().sigmoid() - wanted.sigmoid()).abs().max()
                if not gap < _CHECK_TOLERANCE:
                    raise _failed("its maps of a test image differ from the CPU's")

    def _run_in_turn(self, images: Sequence[NDArray]) -> list[tuple[NDArray, ...]]:
        with _DEVICE_LOCK:
            return self._run(images)

    def _run(self, images: Sequence[NDArray]) -> list[tuple[NDArray, ...]]:
        # The graphs that are kept may be what fills the memory, so try once more without them.
        for _ in range(2 if self._passes else 1):
            try:
                with torch.inference_mode():
                    return self._pass_for(images)(images)
            except RuntimeError as error:
                if not (isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)):
                    raise _failed(error) from error
            self._passes.clear()
            torch.cuda.empty_cache()
        raise MemoryError

    def _pass_for(self, images: Sequence[NDArray]) -> "_Pass":
        shape = (padded_size(len(images)), *images[0].shape)
        if shape in self._passes:
            return self._passes[shape]
        new = _Pass(self._forward, shape, self.device)
        if len(self._passes) < _PASSES_KEPT:
            if self.device == "cuda":
                new.capture(beside=next(iter(self._passes.values()), None))
            self._passes[shape] = new
        return new

    def _forward(self, images: Tensor) -> tuple[Tensor, ...]:
        # Autocast's cache would free, at the end of the block, weights that a graph still reads.
        half = self.precision == "f16"
        with torch.autocast(self.device, torch.float16, enabled=half, cache_enabled=False):
            return tuple(output.contiguous() for output in self._network(images))


class _Pass:
    """The buffers for batches of one size and shape, and their graph once it is captured."""

    def __init__(self, forward: _Forward, shape: tuple[int, ...], device: str) -> None:
        self._forward, self._on_gpu = forward, device == "cuda"
        self._staged = torch.zeros(shape, dtype=torch.uint8, pin_memory=self._on_gpu)
        self._input = torch.zeros(shape, dtype=torch.uint8, device=device)
        self._graph: torch.cuda.CUDAGraph | None = None

    def capture(self, *, beside: "_Pass | None") -> None:
        """Graphs may share their memory, since each one's outputs are copied before the next."""
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UPS):
                self._forward(self._input)
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        pool = beside._graph.pool() if beside and beside._graph else None
        # "thread_local" lets the other threads of a host program go on using the GPU.
        with torch.cuda.graph(graph, pool=pool, capture_error_mode="thread_local"):
            self._outputs = self._forward(self._input)
        self._graph = graph

    def __call__(self, images: Sequence[NDArray]) -> list[tuple[NDArray, ...]]:
        count = len(images)
        np.stack(images, out=self._staged.numpy()[:count])
        self._input.copy_(self._staged, non_blocking=True)
        if self._graph:
            self._graph.replay()
        outputs = self._outputs if self._graph else self._forward(self._input)
        # From a GPU, a copy that does not block lands in new pinned memory.
        copies = [output[:count].to("cpu", non_blocking=True) for output in outputs]
        if self._on_gpu:
            torch.cuda.current_stream().synchronize()
        return list(zip(*(map(unbatched, copy.numpy().copy()) for copy in copies), strict=True))


def _failed(cause: object) -> DeviceError:
    return DeviceError(f"The GPU cannot run the network: {cause}\nUse --device cpu.")

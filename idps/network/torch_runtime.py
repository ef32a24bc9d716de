"""The network through torch, for GPUs."""

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load

from idps.errors import DeviceError
from idps.network.architecture import Network


def load_network(weights: bytes) -> Network:
    """Build the network from the bytes of a safetensors file."""
    network = Network()
    network.load_state_dict(load(weights))
    return network.eval()


def require_device(device: str) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise DeviceError("CUDA was asked for, but torch finds no usable GPU. Use --device cpu.")


class TorchRuntime:
    """Runs one picture at a time on a torch device."""

    def __init__(self, weights: bytes, device: str) -> None:
        require_device(device)
        self._device = torch.device(device)
        self._network = load_network(weights).to(self._device, memory_format=torch.channels_last)
        name = torch.cuda.get_device_name() if device == "cuda" else "the CPU"
        self.description = f"torch on {name}, f32"

    def __call__(self, levelled: NDArray[np.uint8]) -> tuple[NDArray, NDArray]:
        with torch.inference_mode():
            vessel, regions = self._network(torch.from_numpy(levelled[None]).to(self._device))
        return vessel[0, 0].cpu().numpy(), regions[0].cpu().numpy()

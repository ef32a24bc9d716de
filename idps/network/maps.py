"""One pass of the network, whichever runtime makes it."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.errors import UsageError
from idps.extras import needs_torch
from idps.network.layout import REGION_STRIDE, REGIONS, STRIDE, level

DEVICES = ("auto", "cpu", "cuda")
_FAINTEST = 50  # of 255; lower vessel probabilities become 0, which makes the map cheap to store


class Runtime(Protocol):
    """Runs the network. Any number of threads may call one at once."""

    description: str

    def __call__(self, levelled: NDArray[np.uint8]) -> tuple[NDArray, NDArray]:
        """The vessel logits (height, width) and region logits (regions, height/8, width/8)."""


@dataclass(frozen=True, eq=False)
class Maps:
    """What the network saw in one view. Probabilities are scaled to 255.

    Attributes:
        vessel: For each pixel, that an IPCL covers it.
        regions: One plane for each of `REGIONS`, with a cell for each 8 by 8 pixels.
    """

    vessel: NDArray[np.uint8]
    regions: NDArray[np.uint8]

    def coarse(self, name: str) -> NDArray[np.float32]:
        """One region's probabilities, cell by cell."""
        return self.regions[REGIONS.index(name)] / np.float32(255)

    def fine(self, name: str) -> NDArray[np.float32]:
        """One region's probabilities, pixel by pixel."""
        height, width = self.vessel.shape
        return cv2.resize(self.coarse(name), None, fx=REGION_STRIDE, fy=REGION_STRIDE)[
            :height, :width
        ]


def open_runtime(onnx: bytes, weights: bytes, device: str) -> Runtime:
    """The exported network on the CPU, or the torch one on a GPU."""
    if device not in DEVICES:
        raise UsageError(f"device must be one of {', '.join(DEVICES)}, not {device!r}")
    if device == "cuda":
        with needs_torch("A GPU"):
            from idps.network.torch_runtime import TorchRuntime
        return TorchRuntime(weights, device)
    from idps.network.openvino_runtime import OpenVinoRuntime

    return OpenVinoRuntime(onnx)


def predict_maps(runtime: Runtime, picture: NDArray[np.uint8], inside: NDArray[np.bool_]) -> Maps:
    """Run the network on an RGB picture of any size."""
    height, width = inside.shape
    margins = (0, -height % STRIDE, 0, -width % STRIDE)
    padded = cv2.copyMakeBorder(level(picture, inside), *margins, cv2.BORDER_REPLICATE)
    vessel, regions = runtime(padded)
    vessel = cv2.divide(255.0, 1 + cv2.exp(-vessel[:height, :width]), dtype=cv2.CV_8U)
    regions = regions[:, : -(-height // REGION_STRIDE), : -(-width // REGION_STRIDE)]
    odds = np.exp(regions.clip(-30, 30))
    odds[:4] /= odds[:4].sum(0)
    odds[4:] /= 1 + odds[4:]
    return Maps(vessel * (inside & (vessel >= _FAINTEST)), (odds * 255 + 0.5).astype(np.uint8))

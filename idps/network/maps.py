"""One pass of the network, whichever runtime makes it."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.network.layout import REGION_STRIDE, REGIONS, STRIDE, normalize_illumination
from idps.network.orientation import Pose

_FAINTEST = 50  # of 255; lower vessel probabilities become 0, which makes the map cheap to store


class Runtime(Protocol):
    """Runs the network. Any number of threads may call one at once.

    Attributes:
        device: "cpu" or "cuda".
        precision: "f32", "bf16" or "f16".
        description: Both, in words.
        batches: Whether it runs many callers' images together, so that one serves all processes.
    """

    device: str
    precision: str
    description: str
    batches: bool

    def __call__(self, image: NDArray[np.uint8], /) -> tuple[NDArray, ...]:
        """The network's outputs for one image.

        The segmentation network gives vessel logits (height, width) and region logits
        (regions, height/8, width/8). The frame classifier gives the logits of `FRAME_KINDS`.
        """


def unbatched(output: NDArray) -> NDArray:
    """One image's output, without the channel axis if there is only one channel."""
    return output[0] if len(output) == 1 else output


@dataclass(frozen=True, eq=False)
class Maps:
    """The network's output for one view. Probabilities are scaled to 255.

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


def predict_maps(
    runtime: Runtime,
    image: NDArray[np.uint8],
    inside: NDArray[np.bool_],
    pose: Pose | None = None,
) -> Maps:
    """Run the network on an RGB image of any size, by default in its standard pose."""
    vessel, regions = predict_logits(runtime, image, inside, pose)
    probability = cv2.divide(255.0, 1 + cv2.exp(-vessel), dtype=cv2.CV_8U)
    odds = np.exp(regions.clip(-30, 30))
    odds[:4] /= odds[:4].sum(0)
    odds[4:] /= 1 + odds[4:]
    return Maps(
        probability * (inside & (probability >= _FAINTEST)), (odds * 255 + 0.5).astype(np.uint8)
    )


def predict_logits(
    runtime: Runtime,
    image: NDArray[np.uint8],
    inside: NDArray[np.bool_],
    pose: Pose | None = None,
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The network's fine map and its coarse ones, turned back to lie on the image."""
    pose = pose or Pose.of(image)
    image, inside = pose.apply(image), pose.apply(inside.view(np.uint8)).view(np.bool_)
    height, width = inside.shape
    margins = (0, -height % STRIDE, 0, -width % STRIDE)
    padded = cv2.copyMakeBorder(
        normalize_illumination(image, inside), *margins, cv2.BORDER_REPLICATE
    )
    fine, coarse = (np.asarray(logits, np.float32) for logits in runtime(padded))
    if not (np.isfinite(fine).all() and np.isfinite(coarse).all()):
        raise FloatingPointError("the network overflowed, so its maps are not valid")
    coarse = coarse[:, : -(-height // REGION_STRIDE), : -(-width // REGION_STRIDE)]
    return pose.undo(fine[:height, :width]), pose.undo_coarse(coarse, inside.shape, REGION_STRIDE)

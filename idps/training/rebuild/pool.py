"""Batches of crops from a pool of frames that lives on the training device.

Making a frame takes as long as a GPU needs to learn from hundreds of crops. So worker processes
replace the pool's frames one by one, and the device cuts, flips and recolours the crops itself.

Errors that change a lesion's depth are rare. So the network looks at each new frame once, and every
fourth crop of a batch is drawn where it found such an error (hard example mining).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from idps.base import count_workers
from idps.network import REGION_STRIDE
from idps.training.loop import Batch, Schedule

Maker = Callable[[np.random.Generator], dict[str, NDArray]]
"""Makes a frame's arrays. "corners" holds the rows and columns of cells where crops may start."""

_COARSE = ("regions", "region_weight", "labels", "thick")
_JITTER = 0.1
_MINED_EVERY = 4
_ERROR_CAP = 2.5  # No crop is drawn more often than one with this sum of errors.
_DECAY = 0.6  # What is left of a crop's errors after it was drawn.


@dataclass(frozen=True, kw_only=True)
class Pool:
    """The batches of a training run.

    Attributes:
        make: Gives a new frame.
        errors: Gives the network's error in each cell of a batch of whole frames.
        held: How many frames the pool holds.
        renewal: How many of them are replaced in each step.
        crops: How many crops make a batch.
        crop_px: The side of a crop.
    """

    make: Maker
    errors: Callable[[Batch], Tensor]
    held: int
    renewal: float
    crops: int
    crop_px: int

    def __call__(self, schedule: Schedule, start: int) -> Iterator[Batch]:
        steps, on_gpu = schedule.steps - start, schedule.device == "cuda"
        first = min(self.held // 6, 4 * steps)
        workers = max(count_workers(None) - 1, 1) if on_gpu else 0
        made = _Made(self.make, (schedule.seed, start), first + int(steps * self.renewal))
        new = _in_workers(made, workers, pin_memory=on_gpu)
        random = torch.Generator(schedule.device).manual_seed(schedule.seed + start)
        pool: Batch = {}
        taken = 0
        for step in range(1, steps + 1):
            while taken < first + int(step * self.renewal):
                frame = {
                    name: array.to(schedule.device, non_blocking=True)
                    for name, array in next(new).items()
                }
                for name, frames in (frame | {"errors": self._crop_errors(frame)}).items():
                    if name not in pool:
                        shape = (min(self.held, len(made)), *frames.shape)
                        pool[name] = frames.new_empty(shape)
                    pool[name][taken % self.held] = frames
                taken += 1
            yield self._batch({name: all_[:taken] for name, all_ in pool.items()}, random)

    def _crop_errors(self, frame: Batch) -> Tensor:
        """The sum of the errors in each crop that the frame offers."""
        if self.crops < _MINED_EVERY:
            return torch.zeros_like(frame["corners"][:, 0], dtype=torch.float32)
        errors = self.errors({name: array[None].float() for name, array in frame.items()})[0]
        side = self.crop_px // REGION_STRIDE
        crops = errors.unfold(0, side, 1).unfold(1, side, 1)[*frame["corners"].T]
        return crops.sum((1, 2)).clamp(1e-6, _ERROR_CAP)

    def _batch(self, pool: Batch, random: torch.Generator) -> Batch:
        pick = partial(torch.randint, generator=random, device=random.device)
        corners, errors = pool.pop("corners"), pool.pop("errors").view(-1)
        drawn = pick(len(errors), (self.crops,))
        mined = drawn[_MINED_EVERY - 1 :: _MINED_EVERY]
        if len(mined):
            mined[:] = errors.multinomial(len(mined), replacement=True, generator=random)
        errors[drawn] *= _DECAY
        chosen, corner = drawn // corners.shape[1], corners.flatten(0, 1)[drawn, :, None]
        flipped = pick(2, (self.crops, 2, 1)).bool()

        def window(scale: int) -> tuple[Tensor, Tensor]:
            along = torch.arange(self.crop_px // REGION_STRIDE * scale, device=random.device)
            rows, columns = (corner * scale + torch.where(flipped, along.flip(0), along)).unbind(1)
            return rows[:, :, None], columns[:, None]

        frame, fine, coarse = chosen[:, None, None], window(REGION_STRIDE), window(1)
        batch = {}
        for name, frames in pool.items():
            if name in _COARSE:
                batch[name] = frames[frame, :, *coarse].permute(0, 3, 1, 2).float()
            else:
                batch[name] = frames[frame, *fine].float()
        return batch | {"image": self._recoloured(batch["image"], random)}

    def _recoloured(self, images: Tensor, random: torch.Generator) -> Tensor:
        """Another saturation, contrast and colour cast for each crop."""
        change = torch.randn((self.crops, 1, 1, 5), generator=random, device=random.device)
        saturation, contrast, cast = (change * _JITTER).split([1, 1, 3], -1)
        grey, mean = images.mean(-1, keepdim=True), images.mean((1, 2, 3), keepdim=True)
        images = grey.lerp(images, saturation.exp())
        return (mean.lerp(images, contrast.exp()) * (1 + cast / 4)).clamp_(0, 255)


class _Made(Dataset):
    """The results of a maker, each from its own seed, so the number of workers changes none."""

    def __init__(self, make: Maker, seed: tuple[int, int], count: int) -> None:
        self._make, self._seed, self._count = make, seed, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> dict[str, NDArray]:
        arrays = self._make(np.random.default_rng([*self._seed, index]))
        return {
            name: array.astype(np.float16) if array.dtype.kind == "f" else array
            for name, array in arrays.items()
        }


def _in_workers(made: _Made, workers: int, *, pin_memory: bool = False) -> Iterator[Batch]:
    """The frames in order, from processes of one OpenCV thread each, or with none from this one."""
    if workers:
        cv2.setNumThreads(0)  # Python 3.13 forks, and a fork cannot use its parent's threads.
    loader = DataLoader(
        made, None, num_workers=workers, pin_memory=pin_memory, worker_init_fn=_start_worker
    )
    return iter(loader)


def _start_worker(_: int) -> None:
    """A worker that is not forked inherits no setting, and would start a thread for each core."""
    cv2.setNumThreads(0)

"""What the segmentation network is trained on: simulation alone, then real frames beside it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from idps.core import Label
from idps.network import REGION_STRIDE, Network, load_network
from idps.simulator import Canvas, Scene, camera, simulate
from idps.training import augmentation
from idps.training.boxes import TRAINING_VIEW, BoxedFrame
from idps.training.example_pools import frame_size, out_of_distribution_example, training_seed
from idps.training.examples import (
    MAPS,
    Example,
    as_bytes,
    from_simulation,
    topology_weight,
    with_background_labels,
)
from idps.training.loop import Schedule, StepReport, optimise
from idps.training.loss import false_findings, supervised_loss
from idps.training.rebuild import negatives
from idps.training.rebuild.other_frames import OtherFrame
from idps.training.rebuild.pasting import paste
from idps.training.rebuild.pool import Pool
from idps.training.weak_labels import bare_background

_SIZE = frame_size(TRAINING_VIEW)
_CORNERS, _BAND_CORNERS = 16, 6
_BATCHES = {"cpu": (8, 256, 0.4), "cuda": (32, 320, 0.5)}  # crops, their side, new frames
_WIDE_BATCHES = {"cpu": (2, 512, 0.35), "cuda": (12, 512, 0.5)}
# Each share is of the frames that the ones before it leave.
_NEGATIVE_SHARE, _PLAIN_SHARE, _REAL_SHARE = 0.13, 0.11, 0.6
_BLURRED_SHARE = 0.04
_B3_FRAME_WEIGHT = 2.2
_SHADING_CHANCE, _GRAFT_CHANCE, _DENOISED_CHANCE = 0.55, 0.5, 0.3
_GRAFT_SHARES = np.array([0.0, 0.2, 0.27, 0.38, 0.12])
_THICK_CHANCES = (0.0, 0.0, 0.14, 0.45, 0.2)  # of drawn B3 vessels, by the worst type


class Mixture:
    """Makes training frames: real, simulated and negative, each through another processor.

    Args:
        frames: The boxed frames. Nothing real but these and `others` reaches the network.
        examples: The example of each, in true colour.
        others: Real frames that are not ME-NBI.
    """

    def __init__(
        self,
        frames: Sequence[BoxedFrame] = (),
        examples: Sequence[Example] = (),
        others: Sequence[OtherFrame] = (),
    ) -> None:
        self._frames, self._examples, self._others = frames, examples, others
        self._backgrounds = [bare_background(frame.view) for frame in frames]
        # On a nodule a B3 box holds shadows too, which must not count as B3 anywhere else.
        self._donors = [
            (n, box)
            for n, frame in enumerate(frames)
            for box, code in enumerate(frame.types)
            if not (frame.nodular and code == Label.B3)
        ]
        # A group of similar frames, or a frame with many boxes, must not outweigh the rest.
        groups = [frame.group for frame in frames]
        self._chances = np.array([groups.count(group) ** -0.5 for group in groups])
        self._chances *= [_B3_FRAME_WEIGHT if Label.B3 in f.types else 1 for f in frames]
        odds = [
            self._chances[n] / np.sum(frames[n].types == frames[n].types[box]) ** 0.7
            for n, box in self._donors
        ]
        types = np.array([frames[n].types[box] for n, box in self._donors], int)
        self._donor_chances = odds * _GRAFT_SHARES[types] / np.bincount(types, odds)[types]

    def __call__(self, rng: np.random.Generator, *, crop_px: int) -> dict[str, NDArray]:
        canvas = Canvas(rng, *_SIZE)
        if canvas.chance(_NEGATIVE_SHARE):
            example, worst = self._negative(canvas), 0
        elif canvas.chance(_PLAIN_SHARE):
            example, worst = _plain(canvas)
        else:
            real = self._frames and canvas.chance(_REAL_SHARE)
            example, worst = self._real(canvas) if real else self._simulated(canvas)
            if self._others and canvas.chance(_SHADING_CHANCE):
                example = augmentation.with_shading(canvas, example, self._others)
            if canvas.chance(_DENOISED_CHANCE):
                example = replace(example, image=augmentation.denoised(canvas, example.image))
            if canvas.chance(_BLURRED_SHARE):
                example = _blurred(canvas, example)
        example = replace(example, image=augmentation.reprocessed(canvas, example.image))
        arrays = with_background_labels(example, worst).normalized().arrays()
        arrays["vessel_weight"] *= topology_weight(arrays["vessel"])
        arrays["corners"] = _corners(example, _dark_bands(arrays), rng, crop_px)
        return arrays

    def _real(self, canvas: Canvas) -> tuple[Example, int]:
        rng = canvas.rng
        chosen = rng.choice(len(self._frames), p=self._chances / self._chances.sum())
        example, worst = self._examples[chosen], int(self._frames[chosen].types.max())
        zoom = np.exp(canvas.between(-0.35, 0.45))
        example = example.warped(
            augmentation.random_view(canvas, example.labels.shape, zoom), _SIZE
        )
        for _ in range(rng.integers(1, 5) * canvas.chance(_GRAFT_CHANCE)):
            chances = self._donor_chances / self._donor_chances.sum()
            donor, box = self._donors[rng.choice(len(chances), p=chances)]
            example = paste(example, self._examples[donor], self._frames[donor].boxes[box], rng)
            worst = max(worst, int(self._frames[donor].types[box]))
        if canvas.chance(_THICK_CHANCES[worst]):
            example, worst = augmentation.with_thick_vessels(canvas, example), int(Label.B3)
        example = replace(example, image=augmentation.recoloured(canvas, example.image))
        return augmentation.with_artefacts(canvas, example, veins=worst <= 2), worst

    def _simulated(self, canvas: Canvas) -> tuple[Example, int]:
        background = None
        if self._backgrounds and canvas.chance(0.35):
            background = canvas.pick(self._backgrounds)
            background = np.ascontiguousarray(np.rot90(background, canvas.pick(range(4))))
        frame = simulate(training_seed(canvas.rng), size=_SIZE, background=background)
        return from_simulation(frame, relief_known=background is None), int(frame.types.max())

    def _negative(self, canvas: Canvas) -> Example:
        if not self._others or canvas.chance(0.15):
            return out_of_distribution_example(canvas.rng, _SIZE)
        if canvas.chance(0.12):
            image = negatives.white_light(canvas, self._others)
        else:
            magnified = canvas.pick(self._frames).view.image
            image = negatives.other_narrow_band(canvas, self._others, magnified)
        if canvas.chance(0.85):
            # These frames are enlarged, and smoothness alone must not give them away.
            image = _with_camera_noise(canvas, image)
        inside = as_bytes(camera.octagon(canvas))
        nothing = np.zeros_like(inside)
        # The squamous map says what tissue it is. If the vessel map had to as well, it would leave
        # out the vessels of any lesion that looks unfamiliar.
        loss_weight = {
            "vessel": inside // 16,
            "unassessable": inside // 4,
            "ava": inside,
            "squamous": inside,
        }
        return Example(
            image=image,
            inside=inside,
            targets=dict.fromkeys(MAPS, nothing),
            loss_weight=dict.fromkeys(MAPS, nothing) | loss_weight,
            labels=nothing,
            label_weight=canvas.zeros(),
        )


def train_network(
    start: bytes | None,
    mixture: Mixture,
    schedule: Schedule,
    checkpoint: Path,
    progress: StepReport,
) -> Network:
    """Go on from these weights, or with None from an ImageNet encoder, which this downloads.

    With `schedule.keep_statistics` the crops are few and wide. Training must end so, because a
    small crop hides part of the network's receptive field, which a whole frame fills.
    """
    torch.manual_seed(schedule.seed)
    network = load_network(start) if start else Network(pretrained=True)
    if schedule.keep_stem:
        encoder = network.encoder.model
        for early in (encoder.conv_stem, encoder.bn1, encoder.blocks[0]):
            early.requires_grad_(False)
    crops, side, renewal = (_WIDE_BATCHES if schedule.keep_statistics else _BATCHES)[
        schedule.device
    ]
    make, errors = partial(mixture, crop_px=side), partial(false_findings, network)
    pool = Pool(make=make, errors=errors, held=480, renewal=renewal, crops=crops, crop_px=side)
    return optimise(network, supervised_loss, pool, schedule, checkpoint, progress)


def _plain(canvas: Canvas) -> tuple[Example, int]:
    """Vessels with little else, or the network would take smooth mucosa for a blurred image."""
    worst = "B1" if canvas.chance(0.7) else str(canvas.rng.choice(["B2", "B3"]))
    zoom, mottling = canvas.between(0.8, 1.9), canvas.between(0, 1) ** 4
    scene = Scene(worst=worst, zoom=zoom, artefacts=0, mottling=mottling)
    frame = simulate(training_seed(canvas.rng), scene, size=_SIZE)
    example = from_simulation(frame)
    if canvas.chance(0.8):
        smooth = augmentation.denoised(canvas, augmentation.denoised(canvas, frame.picture))
        example = replace(example, image=smooth)
    return example, int(frame.types.max())


def _blurred(canvas: Canvas, example: Example) -> Example:
    """The example blurred past reading. Otherwise "real" would mean "assessable"."""
    nothing = np.zeros_like(example.labels)
    image = augmentation.blurred(canvas, example.image, canvas.between(3, 7))
    return replace(
        example,
        image=_with_camera_noise(canvas, image) if canvas.chance(0.7) else image,
        targets=dict.fromkeys(MAPS, nothing) | {"unassessable": nothing + 255},
        loss_weight=dict.fromkeys(MAPS, nothing + 255) | {"relief": nothing, "squamous": nothing},
        labels=nothing,
        label_weight=canvas.zeros(),
    )


def _with_camera_noise(canvas: Canvas, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return camera.record(canvas, image.astype(np.float32) / np.float32(255))


def _dark_bands(arrays: dict[str, NDArray]) -> NDArray[np.float64]:
    """Points (x, y) on what is most easily taken for B3: thick dark bands that are no vessel."""
    grey = cv2.cvtColor(arrays["image"], cv2.COLOR_RGB2GRAY)
    small, vessel = (
        cv2.resize(plane, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        for plane in (grey, arrays["vessel"])
    )
    depth = cv2.morphologyEx(small, cv2.MORPH_BLACKHAT, np.ones((7, 7), np.uint8))
    depth = cv2.blur(depth * (cv2.dilate(vessel, np.ones((3, 3), np.uint8)) < 0.2), (7, 7))
    return np.argwhere(depth >= np.quantile(depth, 0.99))[:, ::-1].astype(float) * 4


def _corners(
    example: Example, bands: NDArray[np.float64], rng: np.random.Generator, crop_px: int
) -> NDArray[np.int64]:
    """Where crops may start, in cells. Some hold the example's rare findings, and some `bands`."""
    centres = rng.uniform(0.12, 0.88, (_CORNERS, 2)) * _SIZE
    scatter = rng.uniform(-0.3, 0.3, (_BAND_CORNERS, 2)) * crop_px
    centres[-_BAND_CORNERS:] = rng.choice(bands, _BAND_CORNERS) + scatter
    if len(example.highlights):
        focused = round(example.focus * _CORNERS)
        scatter = rng.uniform(-0.3, 0.3, (focused, 2)) * crop_px
        centres[:focused] = rng.choice(example.highlights, focused) + scatter
    corners = np.clip(centres - crop_px / 2, 0, np.subtract(_SIZE, crop_px))
    return (corners[:, ::-1] // REGION_STRIDE).astype(np.int64)

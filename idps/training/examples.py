"""Training examples: an image with whatever is known about it, and random crops of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.morphology import skeletonize

from idps.network import MID_GREY, REGION_STRIDE, normalize_illumination
from idps.simulator import SimulatedFrame, smoothstep

TYPE_LABELS = ((0,), (1,), (2,), (3,), (0, 1), (0, 1, 2))
"""The JES types that each label, from 1, allows. The last two mean B1, or B2, at worst."""

_AT_WORST = (0, 1, 5, 6, 6)  # by a frame's worst type; nobody overlooks a B3 vessel

MAPS = ("vessel", "ava", "unassessable", "relief", "squamous")

_VESSEL_WEIGHT = (
    np.array([1, 1, 1, 1, 2.5, 1, 1], np.float32) / 255
)  # by label: B3 is rare, and decisive
_SPOILT_SHARE = 0.07
_TOPOLOGY_WEIGHT = 2.0
_BACKGROUND_TYPE_WEIGHT = 0.015
SIMULATED_TYPE_WEIGHT = np.array([0, 1.6, 1, 0.7, 1.3], np.float32)


@dataclass(frozen=True, kw_only=True)
class Example:
    """One frame to learn from.

    Attributes:
        image: The normalized image, or with `inside` the image in true colour.
        inside: The field of view, until the image is normalized.
        targets: For each of `MAPS`, the wanted probability times 255.
        loss_weight: For each of `MAPS`, how much each pixel counts, from 0 (unknown) to 255.
        labels: For each pixel 0, or the number from 1 of one of `TYPE_LABELS`.
        label_weight: How much each pixel's label counts.
        highlights: Points (x, y) with rare findings, which crops should often hold.
        focus: The share of crops that hold one.
    """

    image: NDArray[np.uint8]
    inside: NDArray[np.uint8] | None = None
    targets: dict[str, NDArray[np.uint8]]
    loss_weight: dict[str, NDArray[np.uint8]]
    labels: NDArray[np.uint8]
    label_weight: NDArray[np.float32]
    highlights: NDArray[np.floating] = field(default_factory=lambda: np.zeros((0, 2)))
    focus: float = 0.4

    def normalized(self) -> "Example":
        """The example as the network sees it."""
        if self.inside is None:
            return self
        return replace(
            self, image=normalize_illumination(self.image, self.inside > 127), inside=None
        )

    def warped(self, matrix: NDArray, size: tuple[int, int]) -> "Example":
        """The example through a matrix that takes new pixels to old ones, mirrored at its edges."""

        def warp(plane: NDArray, method: int = cv2.INTER_LINEAR) -> NDArray:
            flags = cv2.WARP_INVERSE_MAP | method
            return cv2.warpAffine(plane, matrix, size, None, flags, cv2.BORDER_REFLECT)

        forward = cv2.invertAffineTransform(matrix)
        points = self.highlights @ forward[:, :2].T + forward[:, 2]
        return replace(
            self,
            image=warp(self.image, cv2.INTER_CUBIC),
            inside=None if self.inside is None else warp(self.inside) // 255 * np.uint8(255),
            targets={name: warp(plane) for name, plane in self.targets.items()},
            loss_weight={name: warp(plane) for name, plane in self.loss_weight.items()},
            labels=warp(self.labels, cv2.INTER_NEAREST),
            label_weight=warp(self.label_weight, cv2.INTER_NEAREST),
            highlights=points[((points >= 0) & (points < size)).all(1)],
        )

    def arrays(self) -> dict[str, NDArray]:
        """What the loss takes. The sides must be multiples of `REGION_STRIDE`."""
        cells = [side // REGION_STRIDE for side in self.labels.shape[::-1]]

        def coarse(planes: Iterable[NDArray]) -> NDArray[np.float32]:
            shrunk = [cv2.resize(plane, cells, interpolation=cv2.INTER_AREA) for plane in planes]
            return np.stack(shrunk, dtype=np.float32)

        labelled = (self.labels == n + 1 for n in range(len(TYPE_LABELS)))
        return {
            "image": self.image,
            "vessel": self.targets["vessel"] / np.float32(255),
            "vessel_weight": self.loss_weight["vessel"] * _VESSEL_WEIGHT[self.labels],
            "regions": coarse(self.targets[name] for name in MAPS[1:]) / 255,
            "region_weight": coarse(self.loss_weight[name] for name in MAPS[1:]) / 255,
            "labels": coarse(self.label_weight * where for where in labelled),
            "thick": coarse([self.targets["vessel"] * (self.labels == 4)]) / 255,
        }


def as_bytes(share: NDArray) -> NDArray[np.uint8]:
    return (np.asarray(share, np.float32) * 255 + 0.5).astype(np.uint8)


def visibility(image: NDArray[np.uint8]) -> NDArray[np.float32]:
    """From 0 to 1, how plainly something darker than its surroundings shows near each pixel.

    A network that is trained to find vessels too faint to see learns to find them in noise.
    """
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 1)
    darkness = 1 - grey / (cv2.GaussianBlur(grey, (0, 0), 7) + 1)
    return smoothstep(cv2.dilate(darkness, np.ones((5, 5), np.uint8)), 0.03, 0.085)


def topology_weight(vessel: NDArray[np.float32]) -> NDArray[np.float32]:
    """A weight for each pixel that is higher on centrelines and in narrow gaps between vessels.

    Like clDice, it makes a break or a fused loop cost more than its few pixels. It is computed
    once for each frame, and costs nothing in the training step.
    """
    mask = (vessel > 0.5).view(np.uint8)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc)
    decisive = skeletonize(mask.view(np.bool_)) | (closed > mask)
    return 1 + np.float32(_TOPOLOGY_WEIGHT) * decisive


def limit_types(worst: int) -> int:
    """The label of whatever has none of its own, in a frame with this worst type."""
    return _AT_WORST[worst]


def with_background_labels(example: Example, worst: int) -> Example:
    """Label a shadow, stain or deep vein as no worse than the frame's vessels, and not B3.

    Then it does little harm where the network mistakes one for a vessel.
    """
    near_b3 = cv2.dilate((example.labels == 4).view(np.uint8), np.ones((41, 41), np.uint8))
    free = (example.label_weight < _BACKGROUND_TYPE_WEIGHT) & (near_b3 == 0)
    return replace(
        example,
        labels=np.where(free, np.uint8(limit_types(max(worst, 2))), example.labels),
        label_weight=np.where(free, np.float32(_BACKGROUND_TYPE_WEIGHT), example.label_weight),
    )


def from_simulation(frame: SimulatedFrame, *, relief_known: bool = True) -> Example:
    """Everything is known in a simulated frame, except the relief of a real background."""
    everywhere, inside = np.full(frame.inside.shape, 255, np.uint8), as_bytes(frame.inside)
    squamous = inside * frame.squamous
    rare = np.argwhere((frame.types[::8, ::8] == 4) | (frame.avas[::8, ::8] > 0))[:, ::-1] * 8.0
    vessel = frame.vessel * np.maximum(visibility(frame.picture), frame.types == 4)
    # Bare mucosa is no evidence of what it is, and could be told only by the simulator's noise.
    evident = cv2.blur(vessel, (65, 65)) > 0.004 if frame.squamous else frame.inside
    # A network that must never outline a twig also breaks up B2 nets, so it may call one type A.
    twigs = frame.branching & (frame.types == 0)
    return Example(
        image=frame.picture,
        inside=inside,
        targets={
            "vessel": as_bytes(vessel),
            "ava": as_bytes(frame.avas > 0),
            "unassessable": as_bytes(frame.unassessable),
            "relief": as_bytes(frame.relief),
            "squamous": squamous,
        },
        loss_weight={
            # Other tissues have vessels too, but their images come without masks.
            "vessel": np.where(twigs, everywhere // 20, everywhere) * frame.types.any(),
            # Deep inside a large AVA no ring is in sight, and bare mucosa must not mean AVA.
            "ava": inside * (cv2.erode(frame.avas, np.ones((45, 45), np.uint8)) == 0),
            "unassessable": squamous,
            "relief": squamous * (frame.relief | relief_known),
            "squamous": inside * (evident & ~frame.unassessable),
        },
        labels=frame.types + twigs,
        label_weight=vessel * SIMULATED_TYPE_WEIGHT[frame.types] + np.float32(0.3) * twigs,
        highlights=rare,
    )


def crop(
    example: Example, size: int, rng: np.random.Generator, *, real: bool, spoil: bool = True
) -> dict[str, NDArray]:
    """A random square of the example, turned and recoloured, as the arrays that the loss takes.

    Real frames are few, so they are also zoomed, turned by any angle and degraded. With `spoil`,
    a few crops become examples of what must be refused.
    """
    height, width = example.labels.shape
    zoom = np.exp(rng.uniform(-0.3, 0.3)) if real else 1.0
    turn = rng.uniform(0, 2 * np.pi) if real else rng.integers(4) * np.pi / 2
    sides = np.array([width, height], float)
    reach = np.minimum(size / 2 / zoom * (0.8 if real else 1), sides / 2)
    centre = rng.uniform(reach, sides - reach)
    if len(example.highlights) and rng.random() < example.focus:
        centre = rng.choice(example.highlights) + rng.uniform(-0.3, 0.3, 2) * size
    centre = np.clip(centre, reach, sides - reach).round() - 0.5
    axes = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) / zoom
    axes = axes * [rng.choice([-1, 1]), np.exp(rng.normal(0, 0.08)) if real else 1]
    matrix = np.column_stack([axes, centre - axes @ np.full(2, (size - 1) / 2)])
    arrays = example.warped(matrix, (size, size)).arrays()
    arrays["image"] = _recolour(arrays["image"], rng, degrade=real)
    return _spoil(arrays, rng) if spoil and rng.random() < _SPOILT_SHARE else arrays


def _spoil(arrays: dict[str, NDArray], rng: np.random.Generator) -> dict[str, NDArray]:
    """Blur a crop past reading, or make it something other than squamous mucosa.

    Otherwise every real image in training would be a good one, and "real" would mean "accept".
    """
    spoilt = {name: np.zeros_like(plane) for name, plane in arrays.items()}
    image, regions = arrays["image"], MAPS[1:]
    spoilt["region_weight"][[regions.index("ava"), regions.index("squamous")]] = 1
    if rng.random() < 0.6:
        spoilt["image"] = cv2.GaussianBlur(image, (0, 0), rng.uniform(4, 8.5))
        spoilt["vessel_weight"][:] = 1
        for name in ("regions", "region_weight"):
            spoilt[name][regions.index("unassessable")] = 1
    elif rng.random() < 0.5:
        spoilt["image"] = cv2.transform(image, np.column_stack([np.eye(3) - 2 / 3, [250] * 3]))
    else:
        shrink = rng.uniform(0.2, 0.3)
        far = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        rest = len(image) - len(far)
        spoilt["image"] = cv2.copyMakeBorder(far, 0, rest, 0, rest, cv2.BORDER_REFLECT)
    return spoilt


def _recolour(
    image: NDArray[np.uint8], rng: np.random.Generator, *, degrade: bool
) -> NDArray[np.uint8]:
    """Another processor's colours, contrast, sharpness and compression."""
    spread = 1.0 if degrade else 0.5
    saturation, contrast = np.exp(rng.normal(0, 0.18 * spread, 2))
    mix = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    cast = rng.normal(0, [7 * spread, 2, 4 * spread])
    recoloured = cv2.transform(image, np.column_stack([mix, MID_GREY * (1 - contrast) + cast]))
    if degrade:
        soft, amount = cv2.GaussianBlur(recoloured, (0, 0), 1.0), rng.uniform(-0.6, 0.7)
        recoloured = cv2.addWeighted(recoloured, 1 + amount, soft, -amount, 0)
    if rng.random() < 0.3 * spread:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(75, 98))]
        recoloured = cv2.imdecode(cv2.imencode(".jpg", recoloured, quality)[1], cv2.IMREAD_COLOR)
    return recoloured

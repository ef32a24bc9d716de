"""Changes to whole frames in true colour: other processors, real shadows, artefacts and damage."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.simulator import Canvas, Plane, artefacts, smoothstep, thick_vessels, tint, tissue
from idps.training.examples import SIMULATED_TYPE_WEIGHT, Example, as_bytes, visibility
from idps.training.rebuild.other_frames import OtherFrame

Rgb = NDArray[np.uint8]


def random_view(canvas: Canvas, shape: tuple[int, ...], zoom: float) -> NDArray[np.float64]:
    """A matrix from the canvas to an image of this shape, turned, flipped and a little stretched.

    At a zoom of 1 the image is as wide as the canvas.
    """
    turn, sides = canvas.between(0, 2 * np.pi), np.array(shape[1::-1])
    axes = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    axes = axes * [canvas.rng.choice([-1, 1]), np.exp(canvas.rng.normal(0, 0.1))]
    axes = axes * sides.max() / canvas.width / zoom
    centre = sides * (0.5 + canvas.rng.uniform(-1, 1, 2) * max(0.5 - 0.4 / zoom, 0.1))
    return np.column_stack([axes, centre - axes @ (canvas.width, canvas.height) / 2])


def warp(canvas: Canvas, image: NDArray, matrix: NDArray) -> NDArray:
    flags, size = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR, (canvas.width, canvas.height)
    return cv2.warpAffine(image, matrix, size, None, flags, cv2.BORDER_REFLECT)


def real_shading(canvas: Canvas, other: OtherFrame, zoom: float) -> tuple[Plane, Plane]:
    """The folds, shadows and lumen of a real frame as optical density, and where it has a polyp."""
    # Red shows the shape alone, unless it is burnt out. Green shows some blood too.
    red = canvas.between(0.3, 1)
    grey = cv2.transform(other.image, np.array([[red, 1 - red, 0]])).astype(np.float32) + 3
    grey = cv2.GaussianBlur(grey, (0, 0), canvas.between(0.8, 2.5))
    reach = (int(canvas.between(25, 55)) | 1,) * 2
    light = cv2.blur(cv2.blur(grey, reach), reach) if canvas.chance(0.7) else np.median(grey)
    density = -np.log(np.clip(grey / light, 0.12, 1.25)) * np.float32(canvas.between(0.7, 1.7))
    matrix = random_view(canvas, grey.shape, zoom)
    return warp(canvas, density, matrix), warp(canvas, other.polyps, matrix) / np.float32(255)


def darkened(image: Rgb, density: Plane) -> Rgb:
    return cv2.multiply(image, cv2.exp(-density), dtype=cv2.CV_8U)


def with_shading(canvas: Canvas, example: Example, others: Sequence[OtherFrame]) -> Example:
    """Lay real folds and shadows over an example. A shadow darkens all colours nearly alike."""
    other = canvas.pick(others)
    density, polyps = real_shading(canvas, other, np.exp(canvas.between(-0.1, 0.8)))
    image = darkened(example.image, tint(density, canvas.between(0.88, 1.06), 1, 1))
    # A polyp's box is loose, and its shading may be too faint to see.
    doubtful = as_bytes(1 - cv2.dilate(polyps, np.ones((61, 61), np.uint8)))
    example = replace(
        example,
        image=image,
        targets=example.targets | {"relief": cv2.max(example.targets["relief"], as_bytes(polyps))},
        loss_weight=example.loss_weight
        | {
            "relief": cv2.max(
                cv2.min(example.loss_weight["relief"], doubtful), as_bytes(polyps * 0.3)
            )
        },
    )
    return _hidden(example, smoothstep(density, 0.9, 1.4))


def with_thick_vessels(canvas: Canvas, example: Example) -> Example:
    """Draw B3 vessels on a real frame, among its B2 vessels if it has any.

    Real B3 vessels are few. Without these, real texture would be a sign that there is none.
    """
    assert example.inside is not None, "draw before levelling"
    non_loop = cv2.dilate((example.labels == 3).view(np.uint8), np.ones((41, 41), np.uint8)) > 0
    density, coverage, types = thick_vessels(canvas, non_loop)
    thick = coverage * (types == 4)
    # The fine vessels above a thick one show only faintly.
    above = 0.7 * canvas.blur(thick, 1)
    smooth = cv2.blur(example.image, (15, 15))
    image = darkened(cv2.blendLinear(example.image, smooth, 1 - above, above), density)
    visible = (example.inside == 255) & (example.targets["unassessable"] < 128)
    vessel = np.maximum(coverage * visibility(image), thick) * visible
    own, drawn = vessel > 0.3, as_bytes(vessel)
    return replace(
        example,
        image=image,
        targets=example.targets | {"vessel": cv2.max(example.targets["vessel"], drawn)},
        loss_weight=example.loss_weight | {"vessel": cv2.max(example.loss_weight["vessel"], drawn)},
        labels=np.where(own, types, example.labels),
        label_weight=np.where(own, vessel * SIMULATED_TYPE_WEIGHT[types], example.label_weight),
        highlights=np.vstack(
            [example.highlights[::4], np.argwhere((own & (types == 4))[::8, ::8])[:, ::-1] * 8.0]
        ),
    )


def with_artefacts(canvas: Canvas, example: Example, *, veins: bool) -> Example:
    """Lay blood, stains, folds, a cap's rim, glare and normal `veins` over a real frame."""
    density, hidden = tint(canvas.zeros(), 0, 0, 0), canvas.zeros()
    for chance, draw in ((0.3, artefacts.blood), (0.15, artefacts.cap)):
        if canvas.chance(chance):
            stain, hides = draw(canvas)
            density, hidden = density + stain, np.maximum(hidden, hides)
    if canvas.chance(0.25):
        density += artefacts.blotches(canvas)
    if canvas.chance(0.15):
        density += tissue.deep_vessels(canvas, canvas.between(0.7, 1.5), canvas.zeros())
    if canvas.chance(0.2):
        density += tint(tissue.folds(canvas), 1, 1, 1)
    if veins and canvas.chance(0.15):
        network = tissue.arborising(canvas, canvas.between(0.7, 1.5))
        density, example = density + network, _with_twigs(example, tissue.twigs(canvas, network))
    # What lies under blood does not show.
    smooth = cv2.blur(example.image, (15, 15))
    image = darkened(cv2.blendLinear(example.image, smooth, 1 - hidden, hidden), density)
    if canvas.chance(0.25):
        shine = artefacts.glare(canvas, 1)
        rim = (canvas.blur(shine, 2) - shine).clip(0) * canvas.between(0, 1.5)
        image = cv2.add(darkened(image, tint(rim, 1, 1, 1)), tint(shine, 235, 255, 235), dtype=0)
        hidden = np.maximum(hidden, canvas.blur(shine, 1) > 0.2)
    return _hidden(replace(example, image=image), hidden)


def _with_twigs(example: Example, twigs: NDArray[np.bool_]) -> Example:
    """The example where these normal vessels may be outlined, but only as type A."""
    twigs = twigs & (example.targets["vessel"] < 64)
    loss_weight = np.where(
        twigs, example.loss_weight["vessel"] // 20, example.loss_weight["vessel"]
    )
    return replace(
        example,
        loss_weight=example.loss_weight | {"vessel": loss_weight},
        labels=np.where(twigs, np.uint8(1), example.labels),
        label_weight=np.where(twigs, np.float32(0.3), example.label_weight),
    )


def _hidden(example: Example, hidden: Plane) -> Example:
    """The example with no vessel, and no evidence, where something now hides the mucosa."""
    covered, clear = as_bytes(hidden), as_bytes(1 - hidden)
    targets, loss_weight = dict(example.targets), dict(example.loss_weight)
    for name in ("vessel", "ava"):
        targets[name] = cv2.multiply(targets[name], clear, scale=1 / 255)
    targets["unassessable"] = cv2.max(targets["unassessable"], covered)
    loss_weight["squamous"] = cv2.min(loss_weight["squamous"], clear)
    weight = example.label_weight * (1 - hidden)
    return replace(example, targets=targets, loss_weight=loss_weight, label_weight=weight)


def recoloured(canvas: Canvas, rgb: Rgb) -> Rgb:
    """The same vessels on other mucosa: more or less contrast, and patches of another colour."""
    image = cv2.log(rgb.astype(np.float32) + 4)
    smooth = canvas.blur(image, 12)
    contrast = np.exp(canvas.rng.normal(0, 0.17)) * np.array(
        [np.exp(canvas.rng.normal(0, 0.15)), 1, 1]
    )
    detail = cv2.transform(image - smooth, np.diag(contrast))
    warm = canvas.noise(canvas.between(120, 400)) * canvas.between(0, 0.14)
    warm += canvas.rng.normal(0, 0.1)
    shade = canvas.slope() * canvas.between(0, 0.3)
    lit = smooth + detail + tint(warm, 0.4, -0.6, -0.6) + tint(shade, 1, 1, 1)
    return cv2.subtract(cv2.exp(lit), (4.0, 4.0, 4.0, 0.0), dtype=cv2.CV_8U)


def reprocessed(canvas: Canvas, image: Rgb) -> Rgb:
    """Another processor's resolution, colour cast, gamma, noise, sharpening and compression."""
    rng, size = canvas.rng, (canvas.width, canvas.height)
    width = canvas.between(400, 1300)
    if width < canvas.width:
        scale = width / canvas.width
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    middle = image[::8, ::8].mean() / 255 + 0.01
    gamma = np.exp(rng.normal(0, 0.2)) if canvas.chance(0.7) else 1
    gains = np.exp(rng.normal(0, 0.16) + rng.normal(0, 0.09 if canvas.chance(0.5) else 0.03, 3))
    curves = 255 * middle * (np.arange(256)[:, None] / 255 / middle) ** gamma * gains
    image = cv2.LUT(image, curves.clip(0, 255).round().astype(np.uint8)[None])
    if canvas.chance(0.5):
        noise = rng.standard_normal(image.shape[:2], np.float32)
        noise = cv2.GaussianBlur(noise, (3, 3), canvas.between(0.3, 0.9))
        noise *= canvas.between(0, 4.5) * canvas.width / 768 / noise.std()
        image = cv2.add(image, tint(noise, 1, 1, 1), dtype=cv2.CV_8U)
    if canvas.chance(0.6):
        soft = cv2.GaussianBlur(image, (0, 0), canvas.between(0.6, 1.8) * canvas.width / 768)
        amount = canvas.between(-0.9, 0.3) if canvas.chance(0.5) else canvas.between(0, 1.6)
        image = cv2.addWeighted(image, 1 + amount, soft, -amount, 0)
    if canvas.chance(0.5):
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 98))]
        image = cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR)
    return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)


def denoised(canvas: Canvas, image: Rgb) -> Rgb:
    """The image as noise reduction or video compression leaves it: smooth, with its edges kept."""
    return cv2.bilateralFilter(image, 7, canvas.between(10, 30), 3)


def blurred(canvas: Canvas, image: Rgb, sigma: float) -> Rgb:
    """Out of focus, or moved by a like amount. `sigma` is in the canvas's reference pixels."""
    if canvas.chance(0.55):
        return canvas.blur(image, sigma)
    reach, turn = 3 * sigma * canvas.scale, np.exp(1j * canvas.between(0, np.pi))
    side = 2 * int(reach) + 3
    ends = [
        (round(side // 2 + z.real), round(side // 2 + z.imag))
        for z in (turn * reach, -turn * reach)
    ]
    line = cv2.line(np.zeros((side, side), np.float32), *ends, 1)
    return canvas.blur(
        cv2.filter2D(image, -1, line / line.sum()), 0.1 + sigma * canvas.between(0, 0.4)
    )

"""Images that must never get a depth, so that the network learns what squamous mucosa is not."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from idps.simulator import artefacts, camera, tissue
from idps.simulator.canvas import Canvas, Plane, smoothstep, tint
from idps.simulator.oesophagus import simulate
from idps.simulator.scene import Scene, SimulatedFrame


def _distant_wall(canvas: Canvas, *, white_light: bool) -> Plane:
    """The oesophagus without magnification: folds, the lumen, and a fine branching network."""
    density = tissue.mucosa(canvas, white_light=white_light)
    for _ in range(3):
        density += tissue.deep_vessels(canvas, canvas.between(0.25, 0.6), canvas.zeros())
    shade = tissue.folds(canvas) + 2 * tissue.lumen(canvas) + tissue.texture(canvas)
    if canvas.chance(0.4):
        shade += tissue.nodules(canvas)[0]
    dots = smoothstep(canvas.noise(canvas.between(1.5, 2.5)), 0.9, 2) * canvas.between(0, 0.2)
    spot = artefacts.patch(canvas, canvas.between(30, 160), softness=0.2)
    stain = spot * (dots + canvas.between(0, 0.35))
    return density + tint(shade, 0.7 if white_light else 1, 1, 1) + tint(stain, 0.3, 1, 1)


def _iodine(canvas: Canvas) -> Plane:
    """Lugol's iodine: dark brown mucosa with yellow or pink unstained patches."""
    stained = smoothstep(
        canvas.noise(canvas.between(40, 200)) + 0.25 * canvas.noise(12), -0.8, -0.4
    )
    stain = (0.25 + stained) * np.exp(0.2 * canvas.noise(canvas.between(3, 9), stretch=3))
    colour = (0.5, canvas.between(0.6, 0.9), canvas.between(1.3, 2))
    return 0.6 * _distant_wall(canvas, white_light=True) + tint(stain, *colour)


def pit_pattern(canvas: Canvas, size: float) -> Plane:
    """Columnar mucosa as optical density: capillaries round pits, or ridges with pale rims."""
    if canvas.chance(0.4):
        seeds = np.ones((canvas.height, canvas.width), np.uint8)
        x, y = np.meshgrid(np.arange(0, 600, size), np.arange(0, 600, size * 0.87))
        points = (x + size / 2 * (np.arange(len(x)) % 2)[:, None] + 1j * y).ravel()
        points += canvas.rng.normal(0, size / canvas.between(4, 8), (x.size, 2)) @ [1, 1j]
        rows, columns = ((part * canvas.scale).astype(int) for part in (points.imag, points.real))
        seeds[rows % canvas.height, columns % canvas.width] = 0
        away = cv2.distanceTransform(seeds, cv2.DIST_L2, 5) / (size * canvas.scale)
        blood = smoothstep(away, 0.3, 0.6) + canvas.between(0, 1) * smoothstep(-away, -0.18, -0.05)
        pale = 1 - blood
    else:
        noise = canvas.noise(size / 4, stretch=canvas.between(1, 3))
        # A bias breaks the ridges up into villi, or into round pits.
        bias = canvas.between(-0.5, 0.5) + canvas.between(0, 0.4) * canvas.noise(150)
        for _ in range(4):
            noise = canvas.blur(noise, size / 5) - canvas.blur(noise, size / 3)
            noise = np.tanh(2 * noise / noise.std() + 2 * bias)
        coils = 1 + canvas.between(0.1, 0.7) * canvas.noise(canvas.between(2, 5))
        blood = smoothstep(noise, canvas.between(-0.6, 0.4), 0.9) * coils
        pale = smoothstep(-noise, 0, 0.7) - canvas.between(0, 1) * smoothstep(-noise, 0.85, 1)
    strength = canvas.between(0.12, 0.6) * np.exp(0.25 * canvas.noise(100))
    density = tint(blood * strength, canvas.between(0.35, 0.8), 1, 1)
    return density - tint(pale * canvas.between(0.05, 0.3), 0.8, 1, 1)


def _pits(canvas: Canvas) -> Plane:
    pattern = pit_pattern(canvas, canvas.between(7, 34))
    return tissue.mucosa(canvas, white_light=False) + tissue.mottle(canvas) + pattern


def _clutter(canvas: Canvas) -> Plane:
    """No endoscopy at all: overlapping shapes, print and textures in any colours."""
    rng = canvas.rng
    spread = canvas.between(0, 1) ** 2
    image = tint(canvas.zeros() + 1, *(1 - spread * rng.uniform(0, 0.8, 3)))
    for centre in canvas.points(int(np.exp(canvas.between(0, 6)))):
        colour = np.clip(rng.uniform(0.05, 1) * (1 + spread * rng.uniform(-1, 1, 3)), 0.02, 1)
        radius = np.exp(canvas.between(1, 5.3))
        if canvas.chance(0.3):
            text = "".join(map(chr, rng.integers(48, 123, 24)))
            corner = (int(centre.real * canvas.scale) - 100, int(centre.imag * canvas.scale))
            ink = np.zeros(image.shape[:2], np.uint8)
            cv2.putText(ink, text, corner, 0, canvas.between(0.3, 1.2) * canvas.scale, 255)
            image[ink > 127] = colour
        else:
            outline = canvas.outline(centre, radius, rough=0.4, flat=canvas.between(0.03, 1))
            canvas.fill(image, outline[:: rng.choice([1, 16])], colour.tolist())
    grain, stretch, roughness = canvas.zeros(), canvas.between(1, 2) ** 2, canvas.between(0, 0.3)
    for size in (2, 4, 9, 20):
        noise = canvas.noise(size, stretch=stretch)
        noise = np.exp(-4 * noise**2) if canvas.chance(0.3) else noise
        grain += noise * roughness * canvas.between(0, 1)
    return tint(grain, *rng.uniform(0.7, 1, 3)) - np.log(image)


_PAINTERS: dict[str, Callable[[Canvas], Plane]] = {
    "white light": lambda canvas: _distant_wall(canvas, white_light=True),
    "unmagnified NBI": lambda canvas: _distant_wall(canvas, white_light=False),
    "iodine": _iodine,
    "pit pattern": _pits,
    "not endoscopy": _clutter,
}
OUT_OF_DISTRIBUTION_KINDS = ("magnified white light", *_PAINTERS)


def simulate_impostor(
    seed: int, kind: str, *, size: tuple[int, int] = (1156, 1006)
) -> SimulatedFrame:
    """Draw an image of one of the `OUT_OF_DISTRIBUTION_KINDS`."""
    canvas = Canvas(np.random.default_rng(seed), *size)
    if kind == "magnified white light":
        return simulate(seed, replace(Scene.random(canvas.rng), white_light=True), size=size)
    shine = artefacts.glare(canvas, 0.5)
    light = camera.expose(canvas, _PAINTERS[kind](canvas)) + tint(shine, 1, 1, 1)
    light = camera.defocus(canvas, light, abs(canvas.noise(250)) * canvas.between(0, 1.5))
    inside, nothing = camera.octagon(canvas), np.zeros(shine.shape, np.uint8)
    return SimulatedFrame(
        picture=camera.record(canvas, light) * inside[..., None],
        inside=inside,
        vessel=canvas.zeros(),
        types=nothing,
        branching=nothing > 0,
        avas=nothing,
        unassessable=shine > 0.25,
        relief=nothing > 0,
        brownish=canvas.zeros(),
        squamous=False,
        um_per_px=float("nan"),
    )

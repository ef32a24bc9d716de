"""The mucosa that vessels lie in: its colour, its deeper veins and its shape.

Colours are optical densities (Beer-Lambert). Narrow-band processors show 540 nm as red and 415 nm
as green and blue, so shallow blood looks brown and deep blood, which only 540 nm reaches, cyan.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.simulator.canvas import Canvas, Plane, Tubes, smoothstep, tint


def mucosa(canvas: Canvas, *, white_light: bool) -> Plane:
    """The optical density of bare mucosa, mottled at every scale."""
    if white_light:
        green = canvas.between(0.2, 0.8)
        orange = canvas.between(0.4, 0.9) if canvas.chance(0.35) else canvas.between(-0.2, 0.1)
        base = (0.0, green, green + orange)
    else:
        red = canvas.between(-0.12, 0.22)
        base = (-red / 2, red / 2, red / 2 + canvas.between(0.1, 0.28))
    grey = sum(
        canvas.noise(size, stretch=canvas.between(1, 3)) * canvas.between(0.15, 1) * strength
        for size, strength in ((70, 0.07), (22, 0.045), (7, 0.03))
    )
    warm = canvas.noise(130) * canvas.between(0.02, 0.075) + canvas.noise(25) * canvas.between(
        0, 0.03
    )
    return tint(np.asarray(grey), 1, 1, 1) + tint(warm, -0.4, 0.7, 0.7) + np.array(base, np.float32)


def deep_vessels(canvas: Canvas, zoom: float, lesion: Plane) -> Plane:
    """The branching network under the epithelium and the wide veins under that."""
    density = tint(canvas.zeros(), 0, 0, 0)
    seen = 1 - canvas.between(0.3, 1) * lesion
    for chance, count, width, sigma, darkness, colour in (
        (0.5, 5, (9, 30), (4, 9), (0.08, 0.35), (1, 0.25, 0.25)),
        (0.35, 12, (3, 9), (1.5, 3.5), (0.08, 0.35), (canvas.between(0.35, 0.9), 1, 1)),
        (0.3, 40, (1, 2.5), (0.9, 1.6), (0.05, 0.16), (0.4, 1, 1)),
    ):
        if not canvas.chance(chance):
            continue
        tubes, calibre = Tubes(canvas), canvas.between(*width) * zoom
        starts, heading = canvas.points(count), canvas.rng.uniform(0, 2 * np.pi, count)
        length = canvas.between(200, 450) * zoom
        for _ in range(3):
            paths = canvas.meander(starts, heading, length, bend=0.45)[:, ::2]
            tubes.draw(paths, calibre * np.linspace(1, 0.6, 24), 1.0)
            starts = paths[np.arange(count), canvas.rng.integers(2, 20, count)]
            heading = heading + canvas.rng.choice([-0.8, 0.8], count)
            calibre, length = calibre * 0.65, length * 0.6
        plane = canvas.blur(tubes.darkness, canvas.between(*sigma) * zoom)
        density += tint(plane * seen * canvas.between(*darkness), *colour)
    return density


def arborising(canvas: Canvas, zoom: float) -> Plane:
    """The network as it shows through thin epithelium: green veins that branch into brown twigs."""
    density, count = tint(canvas.zeros(), 0, 0, 0), int(canvas.rng.integers(4, 10))
    starts, heading = canvas.points(count), canvas.rng.uniform(0, 2 * np.pi, count)
    calibre, length = canvas.between(8, 26) * zoom, canvas.between(280, 460) * zoom
    starts = starts - 0.6 * length * np.exp(1j * heading)
    strength, softness = canvas.between(0.18, 0.6), canvas.between(0.04, 0.22)
    for red, others, bend in ((1.1, 0.4, 0.3), (0.8, 0.7, 0.4), (0.5, 1, 0.5), (0.5, 0.9, 0.6)):
        tubes, paths = Tubes(canvas), canvas.meander(starts, heading, length, bend=bend)[:, ::2]
        darkness = canvas.rng.uniform(0.4, 1.2, (len(paths), 1))
        tubes.draw(paths, calibre * np.linspace(1, 0.6, 24), darkness)
        plane = canvas.blur(tubes.darkness, 0.3 + softness * calibre) * strength
        density += tint(plane, red, others, others)
        parents = np.repeat(np.arange(len(paths)), canvas.rng.integers(2, 5))
        starts = paths[parents, canvas.rng.integers(2, 24, len(parents))]
        heading = heading[parents] + canvas.rng.normal(0, 1, len(parents))
        calibre, length = calibre * 0.5, length * 0.58
    return np.minimum(density, 0.7)


def twigs(canvas: Canvas, veins: Plane) -> NDArray[np.bool_]:
    """Where the optical density of normal veins has lines as fine as IPCLs."""
    return veins[..., 1] - canvas.blur(veins[..., 1], 4) > 0.03


def erosion(canvas: Canvas) -> Plane:
    """A raw, blotchy surface with strands of fibrin, as optical density."""
    raw = smoothstep(canvas.noise(160), canvas.between(-1.5, 0.5), 1)
    blotches = sum(
        canvas.noise(size, stretch=1.5) * canvas.between(0.02, 0.08) for size in (4, 9, 22)
    )
    fibrin = np.exp(-canvas.between(15, 60) * canvas.noise(canvas.between(15, 40), stretch=2) ** 2)
    fibrin *= smoothstep(canvas.noise(40), -0.3, 1) * canvas.between(0.05, 0.3)
    blood = raw * (blotches + canvas.between(0, 0.4))
    return tint(blood, canvas.between(0.3, 0.7), 1, 1) - tint(raw * fibrin, 0.8, 1, 1)


def texture(canvas: Canvas) -> Plane:
    """Patches of fine grain and wrinkles, which darken all colours alike."""
    grain = canvas.noise(canvas.between(1.5, 4), stretch=canvas.between(1, 7) ** 1.2)
    patches = 0.25 + smoothstep(canvas.noise(140), 0.2, 1.2)
    return (grain * patches * canvas.between(0.005, 0.06)).astype(np.float32)


def mottle(canvas: Canvas) -> Plane:
    """Blood too fine or too deep to make out as vessels, as optical density."""
    density = tint(canvas.zeros(), 0, 0, 0)
    patches = 0.3 + smoothstep(canvas.noise(120), -0.5, 1) * canvas.between(0, 1) ** 1.5 * 1.2
    for size, strength in ((2.2, 0.04), (4.5, 0.045), (10, 0.04)):
        specks = canvas.noise(size * canvas.between(0.8, 1.3), stretch=canvas.between(1, 1.6))
        density += tint(
            specks * patches * canvas.between(0.2, 1) * strength, canvas.between(0.2, 1), 1, 1
        )
    return density


def nodules(canvas: Canvas) -> tuple[Plane, NDArray[np.bool_]]:
    """The shading of overlapping nodules, as optical density, and where they are."""
    shade, covered = canvas.zeros(), canvas.zeros()
    size = canvas.between(40, 130)
    for centre in canvas.points(int(canvas.rng.integers(3, 6 + int(500 / size))), margin=0.05):
        outline = canvas.outline(
            centre, size * canvas.between(0.5, 1.6), rough=0.2, flat=canvas.between(0.4, 1)
        )
        body = canvas.fill(canvas.zeros(), outline)
        sharp = canvas.blur(body, canvas.between(0.8, 3.5))
        dome = canvas.blur(body, size * canvas.between(0.1, 0.3))
        offset = complex(*canvas.rng.normal(0, 7, 2))
        shadow = canvas.blur(canvas.fill(canvas.zeros(), outline + offset), canvas.between(4, 16))
        shade += shadow * canvas.between(0.15, 0.9)
        lit = (1 - dome) * canvas.between(0.2, 0.9) - canvas.between(0, 0.3)
        shade += (lit - shade) * sharp
        covered = np.maximum(covered, body)
    return shade, canvas.blur(covered, 18) > 0.15


def folds(canvas: Canvas) -> Plane:
    """Creases and the shadows beside them: long and dark, but not vessels."""
    count = int(canvas.rng.integers(1, 5))
    heading = canvas.between(0, 7) + canvas.rng.normal(0, 0.4, count)
    paths = canvas.meander(canvas.points(count), heading, canvas.between(150, 450), bend=0.13)
    crease, shadow, swell = Tubes(canvas), Tubes(canvas), np.sin(np.linspace(0, np.pi, 48))
    width = canvas.between(8, 30)
    crease.draw(paths, canvas.between(1.2, 4.5), swell)
    shadow.draw(paths + 0.5j * width * np.exp(1j * heading)[:, None], width, swell)
    line = canvas.blur(crease.darkness, canvas.between(0.5, 2.5)) * canvas.between(0, 0.5)
    return line + canvas.blur(shadow.darkness, width / 3) * canvas.between(0.1, 0.5)


def lumen(canvas: Canvas) -> Plane:
    """Where the wall falls away into the dark, from 0 to 1."""
    if canvas.chance(0.5):
        beyond = canvas.slope() + 0.15 * canvas.noise(180) > canvas.between(0.35, 0.9)
        body = beyond.astype(np.float32)
    else:
        outline = canvas.outline(canvas.points(1)[0], canvas.between(60, 190), rough=0.4, flat=0.55)
        body = canvas.fill(canvas.zeros(), outline)
    return 0.6 * canvas.blur(body, canvas.between(1.5, 14)) + 0.4 * canvas.blur(body, 28)


def from_photograph(canvas: Canvas, image: NDArray[np.uint8]) -> Plane:
    """The optical density of a real picture that has been cleared of vessels."""
    fitted = cv2.resize(image, (canvas.width, canvas.height)).astype(np.float32) + 2
    return -np.log(fitted / fitted.mean())

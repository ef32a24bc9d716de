"""Images that must get no depth, made from real white-light frames.

No real unmagnified NBI, Barrett's mucosa or dye may be trained on. So the shapes are real, and the
colours and fine patterns are laid over them.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from idps.simulator import Canvas, Plane, artefacts, pit_pattern, smoothstep, tint, tissue
from idps.training.augmentation import Rgb, darkened, random_view, warp
from idps.training.rebuild.other_frames import OtherFrame


def white_light(canvas: Canvas, others: Sequence[OtherFrame]) -> Rgb:
    """A real frame as it is, in other colours, or with iodine or a blue dye."""
    image = _real(canvas, others)
    if canvas.chance(0.6):
        saturation, pink = canvas.between(0.55, 1.4), canvas.between(0, 0.9)
        image = cv2.transform(image, np.array([[1, 0, 0], [0, 1, 0], [0, pink, 1 - pink]]))
        image = cv2.transform(image, saturation * np.eye(3) + (1 - saturation) / 3)
    if canvas.chance(0.2):
        image = darkened(image, _lumen(canvas))
    if canvas.chance(0.2):
        veins = tissue.deep_vessels(canvas, canvas.between(0.25, 0.7), canvas.zeros())[..., 1]
        image = darkened(image, tint(veins, 0.25, 1, 0.9))
    if canvas.chance(0.7):
        return image
    spread = smoothstep(canvas.noise(canvas.between(40, 250)) + 0.3 * canvas.noise(12), -1, -0.3)
    if canvas.chance(0.5):
        stain = spread * np.exp(0.2 * canvas.noise(canvas.between(3, 9), stretch=3))
        return darkened(image, tint(stain, *canvas.rng.uniform((0.3, 0.4, 0.9), (0.8, 0.9, 1.7))))
    grooves = pit_pattern(canvas, canvas.between(6, 30))[..., 1].clip(0)
    pooled = spread * (canvas.between(0.1, 0.7) + 1.5 * grooves)
    return darkened(image, tint(pooled, 1.3, canvas.between(0.2, 0.7), -0.1))


def other_narrow_band(canvas: Canvas, others: Sequence[OtherFrame], magnified: Rgb) -> Rgb:
    """A real frame in the colours of NBI, often with columnar or distant squamous mucosa on it.

    `magnified` lends its colours, and its vessels at a size too small to be read.
    """
    source = cv2.log(_real(canvas, others).astype(np.float32) + 3)
    red, green, blue = cv2.split(source)
    shape, blood = (red + green) / 2, red - (green + blue) / 2
    blood = (blood - canvas.blur(blood, 80)) * np.float32(canvas.between(0.3, 2))
    if canvas.chance(0.3):
        density = -cv2.merge([green, blue, blue])
        density -= density.mean((0, 1))
    else:
        density = tint(shape.mean() - shape, 1, 1, 1) + tint(blood, 0.1, 1, 1)
    if canvas.chance(0.6):
        density = density * canvas.between(0.5, 1) + _bare(canvas, magnified)
    else:
        density += tissue.mucosa(canvas, white_light=False)

    # Columnar mucosa is browner than the squamous mucosa beside it.
    columnar = smoothstep(
        canvas.noise(canvas.between(130, 400))
        + 0.15 * canvas.noise(30)
        + canvas.between(-0.5, 2.5),
        0,
        canvas.between(0.03, 0.4),
    ) * canvas.chance(0.6)
    if columnar.any():
        density += tint(columnar * canvas.between(0.05, 0.55), canvas.between(0.1, 0.6), 1, 1)
        if canvas.chance(0.85):
            density += _pits(canvas) * columnar[..., None]
    if canvas.chance(0.4):
        density += tissue.deep_vessels(canvas, canvas.between(0.2, 0.6), columnar)
    if canvas.chance(0.15):
        density += tissue.arborising(canvas, canvas.between(0.25, 0.5)) * 0.7
    if canvas.chance(0.4):
        density += _distant(canvas, magnified) * (1 - columnar[..., None])
    for chance, draw in (
        (0.25, tissue.erosion),
        (0.4, tissue.mottle),
        (0.1, artefacts.blotches),
        (0.4, _lumen),
    ):
        if canvas.chance(chance):
            density += draw(canvas)
    if canvas.chance(0.15):
        density += artefacts.blood(canvas)[0]
    light = cv2.exp(-density)
    light *= np.float32(canvas.between(55, 150) / light[::8, ::8].mean())
    if canvas.chance(0.4):
        light += tint(artefacts.glare(canvas, 0.6), 235, 255, 235)
    return cv2.convertScaleAbs(light)


def _real(canvas: Canvas, others: Sequence[OtherFrame]) -> Rgb:
    image = canvas.pick(others).image
    zoom = np.exp(canvas.between(-0.15, 0.15 if canvas.chance(0.55) else 0.9))
    if canvas.chance(0.4):  # Squamous mucosa is smoother than the stomach's.
        image = cv2.medianBlur(image, 5)
    return warp(canvas, image, random_view(canvas, image.shape, zoom))


def _lumen(canvas: Canvas) -> Plane:
    """A dark opening, with the wall falling away towards it, as optical density."""
    if canvas.chance(0.3):
        return tint(tissue.lumen(canvas) * canvas.between(1, 2), 1, 1, 1)
    centre, radius = canvas.points(1, margin=0.15)[0], canvas.between(30, 150)
    outline = canvas.outline(centre, radius, rough=canvas.between(0.05, 0.4), flat=0.75)
    hole = canvas.fill(canvas.zeros(), outline)
    edge = canvas.blur(hole, canvas.between(1, 14)) * canvas.between(0.6, 1.8)
    return tint(edge + canvas.blur(hole, radius / 2) * canvas.between(0.2, 1.2), 1, 1, 1)


def _bare(canvas: Canvas, magnified: Rgb) -> Plane:
    """The colours of a magnified view without its vessels, as optical density."""
    small = cv2.resize(_middle(magnified), (144, 128), interpolation=cv2.INTER_AREA)
    closed = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    density = -np.log(cv2.GaussianBlur(cv2.medianBlur(closed, 7), (0, 0), 2) + np.float32(6))
    density -= density.mean()
    return warp(canvas, density, random_view(canvas, small.shape, canvas.between(0.8, 1.3)))


def _middle(image: Rgb) -> Rgb:
    height, width = image.shape[:2]
    return image[height // 8 : -height // 8, width // 8 : -width // 8]


def _pits(canvas: Canvas) -> Plane:
    """A pit pattern on a curved wall, so that its size and direction vary."""
    pattern = pit_pattern(canvas, np.exp(canvas.between(1.5, 3.5)))
    down, across = np.indices(pattern.shape[:2], np.float32)
    bend = canvas.between(5, 40) * canvas.scale
    x, y = across + bend * canvas.noise(160), down + bend * canvas.noise(160)
    return cv2.remap(pattern, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _distant(canvas: Canvas, magnified: Rgb) -> Plane:
    """The fine detail of a magnified view from much further off, as optical density."""
    scale = canvas.between(0.1, 0.24) * canvas.width / magnified.shape[1]
    small = cv2.resize(_middle(magnified), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    logs = np.log(small + np.float32(8))
    detail = (cv2.GaussianBlur(logs, (0, 0), 4) - logs).clip(-0.1, 0.5)
    return warp(canvas, detail, random_view(canvas, small.shape, max(small.shape) / canvas.width))

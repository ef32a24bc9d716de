"""From light on the mucosa to the picture that a processor saves."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.simulator.canvas import Canvas, Plane, tint

_BLUR_STEPS = (0.0, 1.2, 2.5, 6.0)


def expose(canvas: Canvas, density: Plane) -> Plane:
    """Light the tissue unevenly and let the processor set the brightness; 1 is white."""
    uneven = canvas.between(0, 0.55) * canvas.slope() + canvas.between(0.03, 0.2) * canvas.noise(
        260
    )
    light = np.exp(tint(uneven, 1, 1, 1) - density)
    return light * np.float32(canvas.between(0.33, 0.64) / light[::8, ::8].mean((0, 1)).max())


def defocus(canvas: Canvas, light: Plane, sigma: Plane) -> Plane:
    """Blur each pixel by its own `sigma`, in reference pixels."""
    result = light
    for low, high in pairwise(_BLUR_STEPS):
        share = np.clip((sigma - low) / (high - low), 0, 1)
        if share.any():
            result = cv2.blendLinear(result, canvas.blur(light, high), 1 - share, share)
    return result


def record(canvas: Canvas, light: Plane) -> NDArray[np.uint8]:
    """Shift the colour planes, add noise, sharpen, clip and compress."""
    rng, size = canvas.rng, (canvas.width, canvas.height)
    planes = list(cv2.split(light))
    # The two bands are lit one after the other, so red moves against green and blue.
    shift = rng.normal(0, 1.1 if canvas.chance(0.25) else 0.3, 2) * canvas.scale
    move = np.column_stack([np.eye(2), shift])
    planes[0] = cv2.warpAffine(planes[0], move, size, borderMode=cv2.BORDER_REFLECT)
    light = canvas.blur(cv2.merge(planes), canvas.between(0.3, 0.75))
    noise = rng.standard_normal(light.shape[:2], np.float32) * canvas.between(0.003, 0.015)
    light += tint(noise, 1, 1, 1) + tint(canvas.noise(2.5), 1, -0.5, 0.3) * canvas.between(0, 0.005)
    light = np.minimum(
        light, np.array([canvas.between(0.85, 1), 1, canvas.between(0.85, 1)], np.float32)
    )
    grey = cv2.cvtColor(light, cv2.COLOR_RGB2GRAY)
    edges = (grey - canvas.blur(grey, canvas.between(0.8, 2.2))) * canvas.between(0.1, 1.4)
    image = cv2.convertScaleAbs(np.maximum(light + tint(edges, 1, 1, 1), 0), alpha=255)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(78, 100))]
    _, saved = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), quality)
    return cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB)


def octagon(canvas: Canvas) -> NDArray[np.bool_]:
    """The field of view: the frame less its corners and a narrow rim."""
    x = np.minimum(np.arange(canvas.width), np.arange(canvas.width)[::-1])
    y = np.minimum(np.arange(canvas.height), np.arange(canvas.height)[::-1])
    rim = np.minimum(x, y[:, None]) < canvas.between(0, 6) * canvas.scale
    return (x + y[:, None] >= canvas.between(0.11, 0.16) * canvas.width) & ~rim

"""Seeded white-light images of a gastric lesion with known findings.

They are caricatures, for showing that training, fitting and scoring work. They are no model of
what a neoplasm looks like.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.core.gastric_findings import FINDINGS
from idps.simulator import artefacts, camera
from idps.simulator.canvas import Canvas, Plane, Tubes, smoothstep, tint

_SHARES = {
    "bleeding": (0.75, 0.25),
    "protrusion": (0.6, 0.4),
    "depression": (0.6, 0.4),
    "boundary": (0.5, 0.5),
    "surface": (0.55, 0.45),
    "tone": (0.3, 0.45, 0.25),
    "location": (0.25, 0.4, 0.35),
}
# Made up, in the order of the weights that the paper's forest gave.
_LOG_ODDS = {
    ("surface", "rough"): 3.5,
    ("protrusion", "yes"): 2.0,
    ("tone", "red"): 2.0,
    ("location", "upper"): 0.8,
}
_BASELINE = -4.2


@dataclass(frozen=True, eq=False)
class GastricFrame:
    """An image, and its lesion's left, top, right and bottom if it has one."""

    picture: NDArray[np.uint8]
    box: tuple[int, int, int, int] | None


def draw_case(seed: int) -> tuple[dict[str, str], float, bool]:
    """A lesion's findings, the risk that they carry, and whether it is neoplastic."""
    rng = np.random.default_rng([seed, 1])
    findings = {f.name: str(rng.choice(f.classes, p=_SHARES[f.name])) for f in FINDINGS}
    log_odds = _BASELINE + sum(_LOG_ODDS.get(pair, 0) for pair in findings.items())
    risk = float(1 / (1 + np.exp(-log_odds)))
    return findings, risk, bool(rng.random() < risk)


def simulate_gastric(
    seed: int, findings: Mapping[str, str] | None, *, size: tuple[int, int] = (576, 512)
) -> GastricFrame:
    """One view of a lesion with these findings, or with None of plain mucosa.

    Example:
        >>> findings, risk, neoplastic = draw_case(7)
        >>> simulate_gastric(7, findings).picture.shape
        (512, 576, 3)
    """
    canvas = Canvas(np.random.default_rng([seed, 2]), *size)
    place = findings["location"] if findings else canvas.rng.choice(FINDINGS[-1].classes)
    centre = canvas.points(1, margin=0.3)[0]
    outline = canvas.outline(
        centre, canvas.between(55, 115), rough=0.22, flat=canvas.between(0.6, 1)
    )
    body = canvas.fill(canvas.zeros(), outline)
    density = _mucosa(canvas)
    height, hole = _landmarks(canvas, place, centre)
    if findings:
        height *= 1 - smoothstep(canvas.blur(body, 14), 0.05, 0.6)
        raised, colour = _lesion(canvas, body, findings)
        height, density = height + raised, density + colour
    light = camera.expose(canvas, density + tint(_shading(canvas, height) + hole, 0.8, 1, 1))
    light = light * np.float32(1.3) + tint(artefacts.glare(canvas, 0.25) * 0.6, 1, 1, 1)
    field = camera.octagon(canvas)
    left, top, width, tall = cv2.boundingRect((body * field).astype(np.uint8))
    box = (left, top, left + width, top + tall) if findings else None
    return GastricFrame(camera.record(canvas, light) * field[..., None], box)


def _mucosa(canvas: Canvas) -> Plane:
    green = canvas.between(0.45, 0.8)
    base = np.array([0, green, green + canvas.between(0, 0.35)], np.float32)
    mottle = sum(canvas.noise(size) * canvas.between(0.008, 0.03) for size in (3, 9, 30, 120))
    return tint(np.asarray(mottle), 0.4, 1, 1) + base


def _landmarks(canvas: Canvas, place: str, lesion: complex) -> tuple[Plane, Plane]:
    """The wall's height, with the body's folds, and the darkness of the pylorus."""
    height, hole = 5 * canvas.noise(200), canvas.zeros()
    if place == "upper":
        folds, heading = Tubes(canvas), canvas.between(0, np.pi)
        across = np.arange(-380, 380, canvas.between(70, 120)) * 1j
        starts = complex(*canvas.extent) / 2 + (across - 400) * np.exp(1j * heading)
        folds.draw(canvas.meander(starts, heading, 850, bend=0.3), canvas.between(18, 36), 1.0)
        height += canvas.blur(folds.coverage, 7) * canvas.between(5, 14)
    if place == "lower":
        spots = canvas.points(6, margin=0.15)
        ring = canvas.outline(
            spots[abs(spots - lesion).argmax()], canvas.between(16, 38), rough=0.1
        )
        opening = canvas.fill(canvas.zeros(), ring)
        hole = canvas.blur(opening, 2.5) * canvas.between(0.8, 2) + canvas.blur(opening, 35)
    return height, hole


def _lesion(canvas: Canvas, body: Plane, findings: Mapping[str, str]) -> tuple[Plane, Plane]:
    """Its height and optical density. Each finding has a strength, down to barely visible."""
    clear = findings["boundary"] == "clear"
    patch = canvas.blur(body, canvas.between(0.8, 3) if clear else canvas.between(8, 16))
    depth = cv2.distanceTransform(body.astype(np.uint8), cv2.DIST_L2, 5)
    depth /= depth.max()
    height = canvas.zeros()
    if findings["protrusion"] == "yes":
        height += canvas.blur(patch * (0.4 + 0.6 * np.sqrt(depth)), 3) * canvas.between(9, 26)
    pit = canvas.zeros()
    if findings["depression"] == "yes":
        pit = canvas.blur(smoothstep(depth, 0.35, 0.5), 2)
        height -= pit * canvas.between(4, 10)
    if findings["surface"] == "rough":
        height += patch * canvas.noise(canvas.between(6, 12)) * canvas.between(0.35, 1.1)
    red = {"unaltered": 0, "red": 1, "pale": -1}[findings["tone"]] * canvas.between(0.12, 0.38)
    rim = 4 * patch * (1 - patch) * canvas.between(0.08, 0.16)
    density = tint(patch * red, 0.15, 1, 1) + tint(rim + 0.1 * pit, 0.7, 1, 1)
    if findings["bleeding"] == "yes":
        spots = smoothstep(canvas.noise(canvas.between(10, 22)) * body * (depth > 0.15), 0.9, 1.3)
        density += tint(spots * canvas.between(0.5, 1.3), 0.25, 1, 1)
    return height, density


def _shading(canvas: Canvas, height: Plane) -> Plane:
    """Slopes that face the light are bright, steep ones dark, and what is nearer is brighter."""
    down, across = np.gradient(height * np.float32(canvas.scale))
    turn = canvas.between(0, 2 * np.pi)
    facing = across * np.float32(np.cos(turn)) + down * np.float32(np.sin(turn))
    steep = np.log1p(across**2 + down**2)
    return (0.35 * np.tanh(facing) + 0.3 * steep - 0.008 * height).astype(np.float32)

"""Masks of tubes round analytic curves, whose length, width and loops are known exactly."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

KINDS = ("line", "arc", "wave", "hairpin", "ring")
_SAMPLES = 800


@dataclass(frozen=True)
class Phantom:
    """One round-ended tube. Its length is its centreline's, between the centres of the ends."""

    kind: str
    mask: NDArray[np.bool_]
    length: float
    diameter: float
    tortuosity: float  # NaN for a ring
    loops: int


def tube(curve: NDArray[np.float64], diameter: float, shape: tuple[int, int]) -> NDArray[np.bool_]:
    """The pixels whose centres lie within half a diameter of densely sampled x, y points."""
    centres = np.indices(shape)[::-1].reshape(2, -1).T
    distance, _ = KDTree(curve).query(centres, distance_upper_bound=diameter / 2)
    return np.isfinite(distance).reshape(shape)


def phantom(kind: str, length: float, diameter: float, rng: np.random.Generator) -> Phantom:
    """A tube of about this length, with a random shape, angle and offset from the pixel grid."""
    z = _curve(kind, length, diameter, rng) * np.exp(1j * rng.uniform(0, 2 * np.pi))
    curve = np.column_stack([z.real, z.imag])
    margin = diameter / 2 + 3
    curve += margin + rng.random(2) - curve.min(axis=0)
    width, height = np.ceil(curve.max(axis=0) + margin).astype(int)
    arc = float(np.abs(np.diff(z)).sum())
    tortuosity = np.nan if kind == "ring" else arc / abs(z[-1] - z[0])
    mask = tube(curve, diameter, (height, width))
    return Phantom(kind, mask, arc, diameter, tortuosity, int(kind == "ring"))


def phantoms(
    count: int,
    *,
    seed: int,
    lengths: tuple[float, float] = (50, 200),
    diameters: tuple[float, float] = (3, 11),
) -> Iterator[Phantom]:
    """Each kind in turn, with sizes drawn evenly from the ranges."""
    rng = np.random.default_rng(seed)
    for i in range(count):
        yield phantom(KINDS[i % len(KINDS)], rng.uniform(*lengths), rng.uniform(*diameters), rng)


def crowd(seed: int, *, shape: tuple[int, int] = (512, 576)) -> NDArray[np.bool_]:
    """A mask like the network's: hundreds of thin dots, commas and tangles, a few thick ones."""
    rng = np.random.default_rng(seed)
    scale = 4
    canvas = np.zeros((shape[0] * scale, shape[1] * scale), np.uint8)
    for i in range(shape[0] * shape[1] // 600):
        thick = i % 200 == 0
        diameter = rng.uniform(10, 25) if thick else rng.uniform(1.5, 4.5)
        steps = 100 if thick else 2 + int(rng.exponential(15))
        bend = 0.02 if thick else 0.2
        curvature = rng.normal(0, bend) + np.cumsum(rng.normal(0, bend / 5, steps))
        z = np.cumsum(np.exp(1j * (rng.uniform(0, 2 * np.pi) + np.cumsum(curvature))))
        points = (np.column_stack([z.real, z.imag]) + rng.random(2) * shape[::-1]) * scale
        cv2.polylines(canvas, [points.astype(np.int32)], False, 255, round(diameter * scale) - 1)
    return cv2.resize(canvas, shape[::-1], interpolation=cv2.INTER_AREA) > 127


def _curve(
    kind: str, length: float, diameter: float, rng: np.random.Generator
) -> NDArray[np.complex128]:
    """Points x + iy of a curve that never bends so tightly that its tube would touch itself."""
    t = np.linspace(0, 1, _SAMPLES)
    tightest = diameter / 2 + 1.5
    if kind == "line":
        return length * t + 0j
    if kind == "arc":
        angle = rng.uniform(0.5, np.pi)
        return max(length / angle, tightest) * np.exp(1j * angle * t)
    if kind == "ring":
        return max(length / (2 * np.pi), tightest) * np.exp(2j * np.pi * t)
    if kind == "wave":
        span, phase = 0.8 * length, 2 * np.pi * rng.uniform(1, 3)
        wavenumber = phase / span
        amplitude = min(rng.uniform(0.5, 1.5) / wavenumber, 1 / (tightest * wavenumber**2))
        return span * t + 1j * amplitude * np.sin(phase * t)
    radius = tightest + rng.uniform(0, diameter)
    leg = max((length - np.pi * radius) / 2, diameter)
    along = (t - 0.5) * (2 * leg + np.pi * radius)
    angle = np.clip(along / radius, -np.pi / 2, np.pi / 2)
    return np.exp(1j * angle) * (radius + 1j * (along - angle * radius))

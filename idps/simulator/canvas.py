"""Drawing tools: seeded noise, soft shapes, and tubes with exact coverage."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.simulator.scene import REFERENCE_WIDTH
from vessel.compiling import kernel

Plane = NDArray[np.float32]
Path = NDArray[np.complex128]
"""Points as x + iy, in reference pixels. Leading axes hold separate strokes."""


@dataclass(frozen=True)
class Canvas:
    """A frame's size and source of chance. Its methods take lengths in reference pixels."""

    rng: np.random.Generator
    width: int
    height: int

    @property
    def scale(self) -> float:
        """Real pixels in one reference pixel."""
        return self.width / REFERENCE_WIDTH

    @property
    def extent(self) -> tuple[float, float]:
        """Width and height in reference pixels."""
        return REFERENCE_WIDTH, self.height / self.scale

    def zeros(self) -> Plane:
        return np.zeros((self.height, self.width), np.float32)

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def pick[Item](self, items: Sequence[Item]) -> Item:
        return items[int(self.rng.integers(len(items)))]

    def points(self, count: int, *, margin: float = 0.0) -> Path:
        """Points anywhere on the canvas, `margin` (a share) away from its edges."""
        x, y = self.rng.uniform(margin, 1 - margin, (2, count))
        return x * self.extent[0] + 1j * y * self.extent[1]

    def at(self, plane: NDArray, points: Path) -> NDArray:
        """The plane's values at the points, or at the nearest edge."""
        rows = np.clip((points.imag * self.scale).astype(int), 0, self.height - 1)
        columns = np.clip((points.real * self.scale).astype(int), 0, self.width - 1)
        return plane[rows, columns]

    def noise(self, size: float, *, stretch: float = 1.0) -> Plane:
        """Smooth noise with blobs about `size` wide and a deviation near 1."""
        cells = int(1.5 * max(self.extent) / size) + 4
        grid = self.rng.standard_normal((cells, cells), np.float32)
        turn = self.between(0, np.pi)
        step = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        shrink = max(int(size * self.scale / 10), 1)
        step *= np.array([[1 / stretch], [1.0]]) * shrink / (size * self.scale)
        small = (self.width // shrink + 1, self.height // shrink + 1)
        shift = cells / 2 - step @ np.array(small) / 2
        flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_CUBIC if size > 4 else cv2.INTER_LINEAR)
        plane = cv2.warpAffine(grid, np.column_stack([step, shift]), small, flags=flags)
        return cv2.resize(plane, (self.width, self.height))

    def slope(self) -> Plane:
        """A ramp in a random direction, from about -1 to 1."""
        turn = self.between(0, 2 * np.pi)
        x = np.linspace(-1, 1, self.width, dtype=np.float32) * np.float32(np.cos(turn))
        y = np.linspace(-1, 1, self.height, dtype=np.float32) * np.float32(np.sin(turn))
        return x + y[:, None]

    def blur(self, plane: NDArray, sigma: float) -> NDArray:
        sigma *= self.scale
        shrink = int(sigma / 2)
        if shrink < 2:
            return cv2.GaussianBlur(plane, (0, 0), sigma)
        small = cv2.resize(plane, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        small = cv2.GaussianBlur(small, (0, 0), sigma / shrink)
        return cv2.resize(small, (self.width, self.height))

    def outline(self, centre: complex, radius: float, *, rough: float, flat: float = 1.0) -> Path:
        """A closed, irregular ellipse whose minor axis is `flat` times its major."""
        angle = np.linspace(0, 2 * np.pi, 65)
        order = np.arange(2, 8)[:, None]
        phase = self.rng.uniform(0, 2 * np.pi, (6, 1))
        waves = (self.rng.normal(0, rough, (6, 1)) / order * np.cos(order * angle + phase)).sum(0)
        ring = radius * np.exp(waves) * (np.cos(angle) + 1j * flat * np.sin(angle))
        return centre + ring * np.exp(1j * self.between(0, np.pi))

    def fill(self, plane: NDArray, outline: Path, value: float = 1.0) -> NDArray:
        corners = np.column_stack([outline.real, outline.imag]) * self.scale * 16
        return cv2.fillPoly(plane, [corners.round().astype(np.int32)], value, shift=4)

    def wobble(self, shape: tuple[int, ...], span: float) -> NDArray[np.float64]:
        """Noise with a deviation near 1 that changes over `span` steps of the last axis."""
        rough = self.rng.standard_normal(shape).reshape(-1, shape[-1])
        smooth = cv2.GaussianBlur(rough, (int(6 * span) | 1, 1), span)
        return smooth.reshape(shape) * np.sqrt(3.5 * span)

    def meander(
        self, starts: Path, heading: NDArray | float, length: NDArray | float, *, bend: float
    ) -> Path:
        """Winding paths that keep roughly to their heading; `bend` is in radians."""
        shape = (len(starts), 48)
        angle = np.reshape(heading, (-1, 1)) + bend * (
            0.75 * self.wobble(shape, 1.3) + 0.6 * self.wobble(shape, 5)
        )
        return starts[:, None] + np.cumsum(np.exp(1j * angle), 1) * np.reshape(length, (-1, 1)) / 48


class Tubes:
    """A layer of round-ended tubes: how dark each pixel is, and what covers it."""

    def __init__(self, canvas: Canvas) -> None:
        self.scale = canvas.scale
        self.darkness, self.coverage = canvas.zeros(), canvas.zeros()
        self.codes = np.zeros(self.coverage.shape, np.uint8)

    def draw(
        self, paths: Path, widths: NDArray | float, darkness: NDArray | float, code: int = 0
    ) -> None:
        """Add strokes, (count, points); `widths` and `darkness` broadcast against them."""
        columns = (paths.real, paths.imag, np.divide(widths, 2))
        strokes = np.stack(np.broadcast_arrays(*(c * self.scale for c in columns), darkness), -1)
        _draw(strokes.astype(np.float32), code, self.darkness, self.coverage, self.codes)


@partial(kernel, fastmath=True, error_model="python")
def _draw(
    strokes: Plane, code: int, darkness: Plane, coverage: Plane, codes: NDArray[np.uint8]
) -> None:
    height, width = darkness.shape
    for stroke in strokes:
        for index in range(len(stroke) - 1):
            x0, y0, r0, dark0 = stroke[index]
            x1, y1, r1, dark1 = stroke[index + 1]
            dx, dy, reach = x1 - x0, y1 - y0, max(r0, r1) + 1.5
            top, bottom = int(min(y0, y1) - reach), int(max(y0, y1) + reach) + 1
            left, right = int(min(x0, x1) - reach), int(max(x0, x1) + reach) + 1
            for y in range(max(top, 0), min(bottom, height)):
                for x in range(max(left, 0), min(right, width)):
                    along = ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy + 1e-6)
                    along = min(max(along, 0.0), 1.0)
                    away = np.sqrt((x - x0 - along * dx) ** 2 + (y - y0 - along * dy) ** 2)
                    radius = r0 + along * (r1 - r0)
                    # A tube narrower than the grid can hold is drawn wider and fainter.
                    drawn = max(radius, 0.75)
                    cover = min(drawn + 0.5 - away, 1.0)
                    if cover <= 0:
                        continue
                    chord = 1 - 0.35 * min(away / drawn, 1.0) ** 2
                    dark = cover * chord * (dark0 + along * (dark1 - dark0)) * radius / drawn
                    darkness[y, x] = max(darkness[y, x], dark)
                    if cover >= coverage[y, x]:
                        coverage[y, x] = cover
                        codes[y, x] = code


def smoothstep(plane: NDArray, low: float, high: float) -> Plane:
    """0 below `low`, 1 above `high`, and an S-curve between."""
    ramp = np.clip((plane - np.float32(low)) / np.float32(high - low), 0, 1)
    return ramp * ramp * (3 - 2 * ramp)


def tint(plane: NDArray[np.floating], red: float, green: float, blue: float) -> Plane:
    """The plane times a colour."""
    return cv2.merge([plane * np.float32(part) for part in (red, green, blue)])

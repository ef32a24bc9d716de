"""The shapes of the four JES types, and where they grow."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.simulator.canvas import Canvas, Path, Plane, Tubes, smoothstep
from idps.simulator.scene import FIELD_WIDTH_MM, REFERENCE_WIDTH, Scene

A, B1, B2, B3 = 1, 2, 3, 4


@dataclass(frozen=True)
class Vasculature:
    """Everything that holds blood near the surface.

    Attributes:
        fine: Types A, B1 and B2.
        thick: Type B3, which is deep enough to absorb red too.
        haze: The sunken legs of loops. They darken the picture but are not IPCLs.
        lesion: Where the cancer is, from 0 to 1.
        avas: Avascular areas, numbered from 1.
        sunken: Whether the B3 vessels lie under an eroded surface, as soft green bands.
    """

    fine: Tubes
    thick: Tubes
    haze: Tubes
    lesion: Plane
    avas: NDArray[np.uint8]
    sunken: bool


def grow(canvas: Canvas, scene: Scene) -> Vasculature:
    """Lay out a lesion in normal mucosa, with its worse types towards the middle."""
    severity = canvas.noise(220) + 0.25 * canvas.noise(60) + 0.6 * canvas.slope()
    sample = severity[::8, ::8]
    lesion_share = canvas.between(0.35, 1.0) if canvas.chance(0.75) else 1.0
    edge = float(np.quantile(sample, 1 - lesion_share))
    core = float(np.quantile(sample, 1 - lesion_share * canvas.between(0.08, 0.95)))
    codes = np.full(severity.shape, A, np.uint8)
    if scene.worst != "A":
        codes[severity > edge] = B1
    sunken = scene.worst == "B3" and scene.nodular and canvas.chance(0.6)
    if scene.worst in ("B2", "B3") and not (sunken and canvas.chance(0.6)):
        codes[severity > core] = B2
    lesion = smoothstep(severity, edge - canvas.between(0.3, 1.2), edge + 0.4)
    bed = _bare(canvas, lesion * (scene.worst != "A"), sunken=sunken)
    painter = _VesselPainter(canvas, scene, bed, codes)
    painter.ring_avas()
    if scene.worst == "B3":
        painter.thick_vessels(sunken=sunken)
    painter.loops(A)
    painter.loops(B1)
    painter.non_loops()
    return bed


def grow_thick(canvas: Canvas, scene: Scene, non_loop: NDArray[np.bool_]) -> Vasculature:
    """Lay out B3 vessels and their twigs alone, where `non_loop` is true if it is anywhere."""
    bed = _bare(canvas, canvas.zeros(), sunken=False)
    _VesselPainter(canvas, scene, bed, non_loop * np.uint8(B2)).thick_vessels(sunken=False)
    return bed


def _bare(canvas: Canvas, lesion: Plane, *, sunken: bool) -> Vasculature:
    avas = np.zeros(lesion.shape, np.uint8)
    return Vasculature(Tubes(canvas), Tubes(canvas), Tubes(canvas), lesion, avas, sunken)


class _VesselPainter:
    """Draws one frame's vessels in one style."""

    def __init__(
        self, canvas: Canvas, scene: Scene, bed: Vasculature, codes: NDArray[np.uint8]
    ) -> None:
        self.canvas, self.rng, self.scene, self.bed = canvas, canvas.rng, scene, bed
        self.codes, self.worst = codes, int(codes.max())
        self.zoom = scene.zoom * np.exp(canvas.between(0, 0.3) * canvas.slope())
        self.contrast = canvas.between(0.35, 1.1) * np.exp(0.3 * canvas.noise(110))
        self.heading = canvas.between(0, 2 * np.pi) + canvas.between(0.2, 0.9) * canvas.noise(260)
        self.lean = np.clip(canvas.between(-1, 1.2) + 0.55 * canvas.noise(240), 0, 1.9)
        self.calibre = 1.3 + 2.0 * canvas.between(0, 1) ** 1.4
        self.cleared = np.zeros_like(codes)
        # Mucosa that merely shows no vessels, which is no avascular area.
        self.bare = canvas.noise(200) + canvas.slope() > canvas.between(0.7, 5)

    def sites(self, code: int, spacing: float) -> Path:
        """Evenly scattered points in the territory of one type, with natural gaps."""
        step = spacing * self.scene.zoom
        x, y = np.meshgrid(*(np.arange(-side, side, step) for side in (400, 400)))
        points = (x + step / 2 * (np.arange(len(x)) % 2)[:, None] + 1j * y).ravel()
        points = points * np.exp(1j * self.canvas.between(0, np.pi))
        width, height = self.canvas.extent
        points += complex(width, height) / 2 + self.jitter(len(points)) * 0.22 * step
        points = points[(abs(points.real - width / 2) < width / 2 + 10)]
        points = points[(abs(points.imag - height / 2) < height / 2 + 10)]
        rich = self.canvas.at(self.canvas.noise(90), points) + self.rng.normal(0, 0.6, len(points))
        points = points[(self.canvas.at(self.codes, points) == code) & (rich > -1.2)]
        return points[~self.canvas.at(self.bare, points)]

    def jitter(self, count: int) -> Path:
        return self.rng.normal(size=count) + 1j * self.rng.normal(size=count)

    def each(self, paths: Path, spread: float) -> NDArray[np.float64]:
        """One factor near 1 for each stroke."""
        return np.exp(self.rng.normal(0, spread, (len(paths), 1)))

    def draw(self, paths: Path, width: float, darkness: float, code: int) -> Path:
        """Draw the strokes that stay out of the avascular areas, and return those."""
        paths = paths[~self.canvas.at(self.cleared, paths).any(1)]
        if len(paths):
            uneven = 0.08 if code == A else 0.18
            widths = width * self.canvas.at(self.zoom, paths[:, :1]) * self.each(paths, uneven)
            widths = widths * np.exp(uneven * self.canvas.wobble(paths.shape, 2.5))
            dark = darkness * self.canvas.at(self.contrast, paths) * self.each(paths, 0.25)
            dark = dark * np.exp(0.22 * self.canvas.wobble(paths.shape, 2.5))
            self.bed.fine.draw(paths, widths, dark, code)
        return paths

    def loops(self, code: int) -> None:
        """Hairpins: knots when seen from above, long loops when they lean."""
        canvas, normal = self.canvas, code == A
        sites = self.sites(code, canvas.between(22, 50))
        if not len(sites):
            return
        count, along = len(sites), np.linspace(0, 1, 40)
        width = canvas.between(0.7, 1.15) if normal else self.calibre
        darkness = canvas.between(0.3, 0.6) if normal else canvas.between(0.4, 0.85)
        knots = self.knots(count, canvas.between(16, 46))
        direction = np.exp(1j * (canvas.at(self.heading, sites) + self.rng.normal(0, 0.25, count)))
        lean = canvas.at(self.lean, sites)[:, None] * self.each(knots, 0.35)
        # The legs of a real loop are about two of their widths apart, centre to centre.
        apart = max(width, 1.3) * canvas.between(0.8, 1.4) * self.each(knots, 0.15)
        pins = (0.5 - abs(2 * along - 1) ** 1.5) * canvas.between(14, 28) * lean
        pins = pins + 1j * apart * np.tanh(8 * along - 4) * np.minimum(2 * lean, 1)
        crinkle = canvas.between(0, 1) ** 1.5 * (canvas.wobble((2, *knots.shape), 1.1).T @ [1, 1j])
        shapes = (knots / (1 + canvas.between(1.5, 9) * lean) + pins + 0.8 * crinkle.T) * direction[
            :, None
        ]
        zoom = canvas.at(self.zoom, sites)[:, None]
        paths = sites[:, None] + shapes * zoom
        if not normal and canvas.chance(0.4):
            tufted = self.rng.random(count) < canvas.between(0.1, 0.9)
            tufts = self.knots(count, canvas.between(20, 42)) + 2.5 * self.jitter(count)[:, None]
            self.draw((paths[:, 20:21] + tufts * zoom)[tufted], width * 0.9, darkness * 0.8, code)
        self.draw(paths, width, darkness, code)
        if not normal and canvas.chance(0.3):
            engorged = self.rng.random(count) < canvas.between(0.02, 0.2)
            self.draw(paths[engorged], width * canvas.between(1.5, 2.2), 0.9, code)
        legs = canvas.meander(sites, np.angle(-direction), zoom * (6 + 28 * lean), bend=0.4)[:, ::6]
        legs = legs[~canvas.at(self.cleared, legs).any(1)]
        fading = np.linspace(1, 0.1, 8) * canvas.between(0.02, 0.1 if normal else 0.3)
        self.bed.haze.draw(legs, 6 * self.scene.zoom, fading * self.each(legs, 0.4))

    def knots(self, count: int, length: float) -> Path:
        """Coils round the origin, each about this long."""
        canvas, along = self.canvas, np.linspace(0, 1, 40)
        winding = self.rng.uniform(2.8, canvas.between(6, 13), (count, 1))
        angle = winding * along * self.rng.choice([-1, 1], (count, 1))
        angle += canvas.between(0.5, 1.5) * canvas.wobble(angle.shape, 1.8)
        steps: NDArray = np.exp(1j * (angle + self.rng.uniform(0, 7, (count, 1))))
        knots: NDArray = np.cumsum(steps, 1) / 40
        knots -= knots.mean(1, keepdims=True)
        return knots * length * self.each(knots, 0.3) * (winding / 6) ** 0.6

    def non_loops(self) -> None:
        """Stretched, branching or net-like vessels that never turn back."""
        canvas = self.canvas
        netted = canvas.chance(0.33)
        spacing = canvas.between(16, 30) if netted else canvas.between(36, 72)
        sites = self.sites(B2, spacing)
        if not len(sites):
            return
        zoom = canvas.at(self.zoom, sites)
        disorder = 3 if netted else canvas.between(0.15, 1.5)
        heading = canvas.at(self.heading, sites) + self.rng.normal(0, disorder, len(sites))
        length = spacing * canvas.between(1.2, 2.0) * zoom * self.rng.uniform(0.6, 1.5, len(sites))
        bend = canvas.between(0.4, 1.15)
        trunks = canvas.meander(
            sites - np.exp(1j * heading) * length / 3, heading, length, bend=bend
        )
        width, darkness = self.calibre * canvas.between(0.85, 1.25), canvas.between(0.5, 1.0)
        if netted and canvas.chance(0.4):
            self.labyrinth(width, darkness * canvas.between(0.4, 0.9))
            return
        trunks = self.draw(trunks, width, darkness, B2)
        for _ in range(self.rng.integers(0, 4)):
            self.twigs(trunks[self.rng.random(len(trunks)) < 0.6], width * 0.8, darkness, bend)

    def labyrinth(self, width: float, darkness: float) -> None:
        """A crowded net whose strands keep apart: the level lines of band-passed noise."""
        canvas = self.canvas
        pitch = width * self.scene.zoom * canvas.between(1.0, 2.2)
        noise = canvas.noise(pitch * 1.6, stretch=canvas.between(1, 1.8))
        above = (noise > canvas.blur(noise, pitch)).view(np.uint8)
        lines, _ = cv2.findContours(above, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        points = np.concatenate([line.reshape(-1, 2) for line in lines]) @ [1, 1j] / canvas.scale
        step = max(round(2 * canvas.scale), 1)
        strands = points[::step][: len(points) // step // 12 * 12].reshape(-1, 12)
        whole = abs(np.diff(strands)).max(1) < 4
        within = (canvas.at(self.codes, strands) == B2).all(1)
        kept = whole & within & (self.rng.random(len(strands)) < 0.85)
        self.draw(strands[kept], width, darkness, B2)

    def twigs(self, trunks: Path, width: float, darkness: float, bend: float) -> None:
        if not len(trunks):
            return
        rows, where = np.arange(len(trunks)), self.rng.integers(4, 40, len(trunks))
        forward = trunks[rows, where + 4] - trunks[rows, where]
        heading = np.angle(forward) + self.rng.choice([-0.9, 0.9], len(trunks))
        length = self.scene.zoom * self.rng.uniform(14, 50, len(trunks))
        twigs = self.canvas.meander(trunks[rows, where], heading, length, bend=bend)
        self.draw(twigs[:, ::2], width, darkness, B2)

    def thick_vessels(self, *, sunken: bool) -> None:
        """A few vessels at least three times as wide as their B2 neighbours."""
        canvas, zoom = self.canvas, self.scene.zoom
        sites = canvas.points(600, margin=0.15)
        sites = sites[np.argsort(canvas.at(self.codes, sites) != B2, kind="stable")][:40]
        length = self.rng.uniform(55, 300 if sunken else 220, 40) * zoom
        heading = self.rng.uniform(0, 2 * np.pi, 40)
        starts = sites - np.exp(1j * heading) * length / 2.5
        trunks = canvas.meander(
            starts, heading, length, bend=canvas.between(0.2, 0.45 if sunken else 1.15)
        )
        trunks = trunks[~canvas.at(self.cleared, trunks).any(1)][: self.rng.integers(1, 7)]
        if not len(trunks):
            return
        taper = np.sin(np.linspace(canvas.between(0.3, 1.2), 2.85, 48)) ** 0.6
        calibre = max(self.calibre, 1.9) * zoom * (canvas.between(1, 1.7) if sunken else 1)
        # A short vessel that is also wide would look like a clot.
        most = np.clip(abs(np.diff(trunks)).sum(1, keepdims=True) / 8 / calibre, 3.3, 7.5)
        widths = calibre * self.rng.uniform(3.3, most) * taper
        widths = widths * np.exp(0.16 * canvas.wobble(trunks.shape, 2.5))
        darkness = canvas.between(0.35, 1.2) * np.exp(0.2 * canvas.wobble(trunks.shape, 3))
        self.bed.thick.draw(trunks, widths, darkness, B3)
        if canvas.chance(0.1 if sunken else 0.4):
            lumps = trunks + widths * 0.4 * (canvas.wobble(trunks.shape, 1) * (1 + 1j))
            self.bed.thick.draw(lumps, widths * 0.7, darkness * 0.8, B3)
        if sunken:
            self.bare |= canvas.blur(self.bed.thick.coverage, 25) > canvas.between(0.02, 0.15)
            return
        for _ in range(self.rng.integers(0, 4)):
            self.twigs(trunks, self.calibre * 1.3, 0.8, 0.6)

    def ring_avas(self) -> None:
        """Clear some areas and ring each with type B vessels, often with gaps."""
        canvas, scene = self.canvas, self.scene
        typical = scene.ava_mm / FIELD_WIDTH_MM * REFERENCE_WIDTH * scene.zoom / 2
        centres = canvas.points(300, margin=min(0.05 + typical / 500, 0.45))
        centres = centres[np.argsort(canvas.at(self.codes, centres) != self.worst, kind="stable")]
        placed: list[tuple[complex, float]] = []
        rings, crowding = [], canvas.between(0.75, 1.3)
        for centre in centres[:150]:
            radius = min(typical * canvas.between(0.7, 1.3), 230)
            if len(placed) == scene.avas:
                break
            if any(abs(centre - other) < crowding * (radius + size) + 3 for other, size in placed):
                continue
            placed.append((centre, radius))
            rings.append(canvas.outline(centre, radius, rough=0.2, flat=canvas.between(0.5, 1)))
            canvas.fill(self.bed.avas, rings[-1], len(placed))
        code = min(self.worst, B2)
        for ring, (centre, radius) in zip(rings, placed, strict=True):
            self.ring(ring, centre, radius, code)
        if placed:
            self.cleared = cv2.dilate(self.bed.avas, np.ones((3, 3), np.uint8))
            self.bed.avas[self.bed.fine.coverage > 0.5] = 0

    def ring(self, outline: Path, centre: complex, radius: float, code: int) -> None:
        canvas, zoom = self.canvas, self.scene.zoom
        circuit = 2 * np.pi * radius / zoom
        pieces = max(int(circuit / (14 if code == B1 else canvas.between(45, 110))), 1)
        gappy = canvas.between(0.55, 0.95)
        stout = canvas.between(0.9, 1.4)
        for layer in range(self.rng.choice([1, 1, 2, 3])):
            starts = (np.arange(pieces) + self.rng.random()) / pieces
            spans = self.rng.uniform(gappy, 1.1, (pieces, 1)) / pieces / (1 + 0.4 * layer)
            where = (starts[:, None] + spans * np.linspace(0, 1, 48)) % 1
            arcs = np.interp(where, np.linspace(0, 1, len(outline)), outline)
            outward = (arcs - centre) / abs(arcs - centre)
            ripple = abs(canvas.wobble(arcs.shape, 1.3)) * canvas.between(0.5, 3 + radius / 25)
            if code == B1:
                ripple = ripple + 6 * np.sin(np.linspace(0, np.pi, 48)) * self.each(arcs, 0.5)
            arcs = arcs + outward * zoom * (1 + ripple + layer * canvas.between(2, 6))
            self.draw(arcs, self.calibre * (stout - 0.25 * layer), canvas.between(0.5, 1.0), code)
        if code == B2 and radius > 40:
            roots = self.rng.choice(outline, int(circuit / canvas.between(15, 60)))
            heading = np.angle(roots - centre) + self.rng.normal(0, 0.6, len(roots))
            spokes = canvas.meander(roots, heading, canvas.between(20, 60) * zoom, bend=0.7)
            self.draw(spokes, self.calibre, 0.7, B2)

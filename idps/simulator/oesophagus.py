"""Put tissue, vessels, artefacts and camera together into one frame."""

import numpy as np
from numpy.typing import NDArray

from idps.simulator import artefacts, camera, tissue
from idps.simulator.canvas import Canvas, Plane, smoothstep, tint
from idps.simulator.scene import FIELD_WIDTH_MM, Scene, SimulatedFrame
from idps.simulator.vasculature import B3, Vasculature, grow, grow_thick

_TOO_BLURRED = 3.6


def simulate(
    seed: int,
    scene: Scene | None = None,
    *,
    size: tuple[int, int] = (1156, 1006),
    background: NDArray[np.uint8] | None = None,
) -> SimulatedFrame:
    """Draw one frame of magnified oesophageal mucosa. The same arguments give the same frame.

    Args:
        seed: Decides everything that `scene` leaves open.
        scene: The findings; by default a random scene.
        size: Width and height in pixels.
        background: A real RGB picture without vessels or borders, to draw on.

    Example:
        >>> frame = simulate(1, Scene(worst="B2", avas=5), size=(576, 512))
        >>> int(frame.types.max())
        3
    """
    canvas = Canvas(np.random.default_rng(seed), *size)
    scene = scene or Scene.random(canvas.rng)
    bed = grow(canvas, scene)
    brownish = bed.lesion * np.float32(scene.brownish)
    relief = np.zeros(bed.avas.shape, bool)
    bloodshot = canvas.zeros()
    if background is None:
        density = tissue.mucosa(canvas, white_light=scene.white_light)
        stain = brownish * canvas.between(0.12, 0.35) * np.exp(0.3 * canvas.noise(90))
        if canvas.chance(0.25 if scene.worst == "B3" else 0.15):
            bloodshot = bed.lesion * canvas.between(0.2, 0.7)
            specks = sum(canvas.noise(size) * canvas.between(0.04, 0.16) for size in (3, 7, 18))
            density += tint(bloodshot * (1 + specks), 0, 1, 1)
        density += tint(stain, 0.3, 1, 1)
    else:
        density = tissue.from_photograph(canvas, background)
    if scene.nodular:
        shade, relief = tissue.nodules(canvas)
        density += tint(shade, 1, 0.95, 0.95)
    veins = tissue.deep_vessels(canvas, scene.zoom, bed.lesion)
    if scene.worst in ("A", "B1") and canvas.chance(0.55 if scene.worst == "A" else 0.22):
        showing = 1 - bed.lesion * canvas.between(0, 0.9)
        veins += tissue.arborising(canvas, scene.zoom) * showing[..., None]
    elif canvas.chance(0.7 if bloodshot.any() or bed.sunken else 0.12):
        density += tissue.erosion(canvas)
    grey = tissue.texture(canvas) + (tissue.folds(canvas) if canvas.chance(0.4) else 0)
    density += veins + tint(grey, 1, 1, 1) + tissue.mottle(canvas)
    if scene.mottling < 1:
        density += (density.mean((0, 1)) - density) * np.float32(1 - scene.mottling)
        veins *= np.float32(scene.mottling)
    # Blood on the surface has taken the 415 nm light already, so vessels under it show in red.
    under_blood = 1 + tint(
        bloodshot * canvas.between(0.3, 1.1) * (not scene.white_light), 0.5, -1, -1
    )
    light, hidden = _photograph(canvas, scene, density, _blood_in(canvas, scene, bed) * under_blood)

    inside = camera.octagon(canvas)
    seen = inside & ~hidden
    vessel, types = _truth(bed, seen)
    return SimulatedFrame(
        picture=camera.record(canvas, light) * inside[..., None],
        inside=inside,
        vessel=vessel,
        types=types,
        branching=tissue.twigs(canvas, veins) & seen,
        avas=bed.avas * (seen & (vessel < 0.5)),
        unassessable=hidden & inside,
        relief=relief,
        brownish=brownish,
        squamous=not scene.white_light,
        um_per_px=1000 * FIELD_WIDTH_MM / scene.zoom / canvas.width,
    )


def thick_vessels(
    canvas: Canvas, non_loop: NDArray[np.bool_]
) -> tuple[Plane, Plane, NDArray[np.uint8]]:
    """B3 vessels to lay over a real frame: their optical density, coverage and types.

    They lie where `non_loop` is true, if it is anywhere.
    """
    scene = Scene(worst="B3", zoom=canvas.between(0.7, 1.25))
    bed = grow_thick(canvas, scene, non_loop)
    density = _blood_in(canvas, scene, bed) * np.float32(canvas.between(0.55, 1))
    return density, *_truth(bed, np.ones_like(non_loop))


def _truth(bed: Vasculature, seen: NDArray[np.bool_]) -> tuple[Plane, NDArray[np.uint8]]:
    vessel = np.maximum(bed.fine.coverage, bed.thick.coverage) * seen
    return vessel, np.where(bed.thick.coverage > 0, np.uint8(B3), bed.fine.codes) * (vessel > 0)


def _blood_in(canvas: Canvas, scene: Scene, bed: Vasculature) -> Plane:
    """The optical density of the vessels."""
    sunken = smoothstep(canvas.noise(14) + canvas.between(-1.5, 0.7), -0.5, 1)
    fine = bed.fine.darkness
    fine = fine + (canvas.blur(fine, canvas.between(0.9, 1.8)) - fine) * sunken
    glow = canvas.blur(fine, 3) * canvas.between(0, 0.7) + canvas.blur(bed.haze.darkness, 2.2)
    red = canvas.between(0.05, 0.25) if scene.white_light else canvas.between(0.4, 0.95)
    density = tint(fine, red, 1, 0.97) + tint(glow, red * 0.7, 1, 1)
    if scene.worst == "B3":
        blotches = np.exp(canvas.between(0, 0.4) * canvas.noise(canvas.between(4, 12)))
        softness = (2.5, 7) if bed.sunken else (0.6, 3.2)
        thick = canvas.blur(bed.thick.darkness * blotches, canvas.between(*softness) * scene.zoom)
        shallow = canvas.between(0.35, 0.7) if bed.sunken else canvas.between(0.5, 1.25)
        density += tint(
            thick, red if scene.white_light else canvas.between(0.7, 1.1), *[shallow] * 2
        )
        density += tint(canvas.blur(thick, 9) * canvas.between(0, 0.6), 0.1, 1, 1)
    return density


def _photograph(
    canvas: Canvas, scene: Scene, density: Plane, vessels: Plane
) -> tuple[Plane, NDArray[np.bool_]]:
    """Add artefacts and optics. Returns the light, and where the mucosa cannot be read."""
    amount = scene.artefacts
    veil, shine, covered = canvas.zeros(), artefacts.glare(canvas, amount), canvas.zeros()
    sigma = (
        amount
        * canvas.between(0.5, 5)
        * smoothstep(
            abs(canvas.slope() + 0.4 * canvas.noise(200) + canvas.between(-0.4, 0.4)), 0.15, 1.3
        )
        + amount * canvas.between(0, 1) ** 3 * 2
    )
    if canvas.chance(0.4 * amount):
        stain, hides = artefacts.blood(canvas)
        density, veil = density + stain, np.maximum(veil, hides)
    if canvas.chance(0.4 * amount):
        density = density + artefacts.blotches(canvas)
    if canvas.chance(0.3 * amount):
        rim, beyond = artefacts.cap(canvas)
        density, veil = density + rim, np.maximum(veil, beyond)
    if canvas.chance(0.35 * amount):
        mucus = artefacts.patch(canvas, canvas.between(20, 90), softness=canvas.between(0.1, 0.5))
        density = density * tint(1 - 0.7 * mucus, 1, 1, 1) - tint(mucus * 0.25, 0.9, 1, 1)
        veil = np.maximum(veil, mucus)
    if canvas.chance(0.35 * amount):
        rims, highlights, covered = artefacts.bubbles(canvas)
        density, shine = density + tint(rims, 0.9, 1, 1), shine + highlights
    if canvas.chance((0.9 if scene.nodular else 0.35) * amount):
        dark = tissue.lumen(canvas)
        density = density + tint(dark * canvas.between(1, 2.4), 1, 1, 1)
        veil, sigma = np.maximum(veil, smoothstep(dark, 0.3, 0.7)), sigma + 3 * dark
    light = camera.expose(canvas, density + vessels * tint(1 - veil, 1, 1, 1))
    light = camera.defocus(canvas, light + tint(shine, 1, 1, 1), sigma.astype(np.float32))
    dazzled = canvas.blur(((shine > 0.25) | (light[..., 1] > 1.05)).astype(np.float32), 1.2) > 0.2
    return light, dazzled | (veil > 0.65) | (covered > 0) | (sigma > _TOO_BLURRED)

"""What lies between the mucosa and the lens: blood, mucus, bubbles, the cap and glare."""

import numpy as np

from idps.simulator.canvas import Canvas, Plane, Tubes, smoothstep, tint


def patch(canvas: Canvas, radius: float, *, softness: float) -> Plane:
    """One ragged patch, from 0 to 1."""
    outline = canvas.outline(canvas.points(1)[0], radius, rough=0.4, flat=canvas.between(0.5, 1))
    spread = canvas.blur(canvas.fill(canvas.zeros(), outline), radius / 5)
    ragged = spread * (1 + 0.25 * canvas.noise(radius / 3 + 2))
    return smoothstep(ragged, 0.5 - softness, 0.5 + softness)


def blood(canvas: Canvas) -> tuple[Plane, Plane]:
    """Smears, spots, trickles and clots, as optical density, and how much they hide."""
    depth = canvas.zeros()
    for _ in range(canvas.rng.integers(1, 4)):
        if canvas.chance(0.25):
            trickle, start = Tubes(canvas), canvas.points(1)
            path = canvas.meander(start, canvas.between(0, 7), canvas.between(50, 220), bend=0.25)
            width = canvas.between(6, 26)
            trickle.draw(path, width * np.exp(0.5 * canvas.wobble(path.shape, 4)), 1.0)
            pool = canvas.blur(trickle.darkness, width * canvas.between(0.1, 0.4)) * 0.6
        else:
            pool = patch(
                canvas, np.exp(canvas.between(1.5, 4.4)), softness=canvas.between(0.1, 0.5)
            )
        depth += pool * canvas.between(0.4, 2.2)
    depth *= np.exp(canvas.between(0.05, 0.3) * canvas.noise(canvas.between(5, 25)))
    # Blood that is thick, or has clotted, takes the red too.
    red = depth * canvas.between(0.08, 0.4) + np.maximum(depth - 1, 0) * canvas.between(0, 0.7)
    return tint(depth, 0, 1, 1) + tint(red, 1, 0, 0), smoothstep(depth, 0.3, 0.8)


def blotches(canvas: Canvas) -> Plane:
    """Brown or grey stains with no shape of a vessel, as optical density."""
    size = np.exp(canvas.between(2.3, 3.9))
    noise = canvas.noise(size, stretch=canvas.between(1, 1.8)) + 0.3 * canvas.noise(size / 3)
    stain = smoothstep(noise, canvas.between(0, 0.9), 2) * smoothstep(canvas.noise(200), -0.6, 0.6)
    return tint(stain * canvas.between(0.15, 0.7), canvas.between(0.3, 0.95), 1, 1)


def cap(canvas: Canvas) -> tuple[Plane, Plane]:
    """The rim of a distal cap or the dark edge of the field: its density, and what it hides."""
    width, height = canvas.extent
    centre = complex(width, height) / 2 + complex(*canvas.rng.normal(0, 35, 2))
    outline = canvas.outline(centre, canvas.between(255, 340), rough=0.02)
    beyond = 1 - canvas.blur(canvas.fill(canvas.zeros(), outline), canvas.between(1, 10))
    rim = Tubes(canvas)
    rim.draw(outline[None], canvas.between(3, 22), canvas.between(0, 0.9))
    dark = canvas.between(-0.3, 1.8)
    density = canvas.blur(rim.darkness, canvas.between(1, 5)) + beyond * dark
    return tint(density, canvas.between(0.75, 1.1), 1, 1), beyond * (dark > 0.7)


def bubbles(canvas: Canvas) -> tuple[Plane, Plane, Plane]:
    """A cluster of bubbles: their dark rims, their highlights, and what they cover."""
    rims, shine, covered = Tubes(canvas), Tubes(canvas), canvas.zeros()
    middle = canvas.points(1)[0]
    for _ in range(canvas.rng.integers(1, 7)):
        centre, radius = middle + complex(*canvas.rng.normal(0, 40, 2)), canvas.between(4, 28)
        outline = canvas.outline(centre, radius, rough=0.02)
        canvas.fill(covered, centre + (outline - centre) * (1 + 3 / radius))
        rims.draw(outline[None], canvas.between(1.5, 4), canvas.between(0.1, 0.5))
        inner = (centre + (outline - centre) * canvas.between(0.4, 0.85))[None]
        shine.draw(inner[:, : canvas.rng.integers(3, 30)], canvas.between(1.5, 4), 1.0)
    return canvas.blur(rims.darkness, 1), shine.darkness * canvas.between(0.2, 2), covered


def glare(canvas: Canvas, amount: float) -> Plane:
    """Light reflected by the wet surface: pools, sparkle and streaks. 1 saturates."""
    shine = canvas.zeros()
    for centre in canvas.points(int(canvas.rng.poisson(2.5 * amount))):
        radius, flat = np.exp(canvas.between(1.3, 4.1)), canvas.between(0.2, 0.9)
        canvas.fill(shine, canvas.outline(centre, radius, rough=0.3, flat=flat), 2.0)
    if canvas.chance(amount):
        wet = smoothstep(canvas.noise(70), canvas.between(0.6, 1.6), 2.4)
        sparkle = canvas.noise(canvas.between(2.5, 7), stretch=canvas.between(1, 2.5))
        shine += 2 * smoothstep(sparkle + 2.2 * wet, 2.4, 3.2) * (wet > 0)
    if canvas.chance(0.4 * amount):
        streaks, starts = Tubes(canvas), canvas.points(1) + canvas.rng.normal(0, 30, 4) * (1 + 1j)
        paths = canvas.meander(starts, canvas.between(0, 7), canvas.between(25, 90), bend=0.25)
        streaks.draw(paths, canvas.between(1.5, 5), np.sin(np.linspace(0, np.pi, 48)))
        shine += streaks.darkness * canvas.between(0.3, 2)
    return canvas.blur(shine, canvas.between(0.5, 1.3))

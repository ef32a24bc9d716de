"""The frame classifier's examples. All kinds go through the same processors and field shapes."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.network import CLASSIFIER_SIZE, FRAME_KINDS
from idps.simulator import (
    Canvas,
    Scene,
    artefacts,
    simulate,
    simulate_impostor,
    smoothstep,
    tint,
    tissue,
)
from idps.training.augmentation import (
    Rgb,
    blurred,
    darkened,
    random_view,
    real_shading,
    recoloured,
    reprocessed,
    warp,
)
from idps.training.boxes import BoxedFrame
from idps.training.example_pools import training_seed
from idps.training.rebuild import negatives
from idps.training.rebuild.other_frames import OtherFrame, filled

_KindExample = tuple[Rgb, tuple[str, ...]]
"""An image, and the kinds that are right for it. There are two where either would do."""

_SIZE = (480, 416)
_RIM_PX = 16
_STORED_PX = CLASSIFIER_SIZE + 2 * _RIM_PX
_REAL_SHARE = 0.62


class KindMixture:
    """Makes a few thumbnails of each kind at once, since they share their costliest parts."""

    def __init__(self, frames: Sequence[BoxedFrame], others: Sequence[OtherFrame]) -> None:
        self._others = others
        self._real = [
            cv2.resize(filled(frame.view), None, fx=0.8, fy=0.8, interpolation=cv2.INTER_AREA)
            for frame in frames
        ]

    def __call__(self, rng: np.random.Generator) -> tuple[Rgb, NDArray[np.bool_]]:
        """Thumbnails, and for each of them which of `FRAME_KINDS` are right."""
        canvas = Canvas(rng, *_SIZE)
        first, second = self._magnified(canvas), self._real_view(canvas)
        made = [
            self._varied(canvas, first),
            self._varied(canvas, second),
            _spoilt(canvas, self._varied(canvas, first)[0]),
            _spoilt(canvas, second[0]) if canvas.chance(0.6) else _swapped(first[0]),
            *(self._negative(canvas, second[0]) for _ in range(5)),
            canvas.pick([_under_white_light, _under_blood])(canvas, first[0]),
        ]
        thumbnails = [
            _stored(canvas, image)[_RIM_PX:-_RIM_PX, _RIM_PX:-_RIM_PX] for image, _ in made
        ]
        allowed = [[kind in kinds for kind in FRAME_KINDS] for _, kinds in made]
        return np.stack(thumbnails), np.array(allowed)

    def _real_view(self, canvas: Canvas) -> _KindExample:
        image = canvas.pick(self._real)
        matrix = random_view(canvas, image.shape, np.exp(canvas.between(-0.25, 0.55)))
        return warp(canvas, image, matrix), ("usable",)

    def _magnified(self, canvas: Canvas) -> _KindExample:
        if canvas.chance(2 * _REAL_SHARE - 1):
            return self._real_view(canvas)
        scene = replace(Scene.random(canvas.rng), artefacts=canvas.between(0, 0.7))
        frame = simulate(training_seed(canvas.rng), scene, size=(_SIZE[0] + 64, _SIZE[1] + 64))
        plain = frame.vessel.mean() > 0.012 and frame.unassessable.mean() < 0.3
        return frame.picture[32:-32, 32:-32], ("usable",) if plain else ("usable", "spoilt")

    def _varied(self, canvas: Canvas, labelled: _KindExample) -> _KindExample:
        """A magnified view with the folds and blood that a usable one may have."""
        image, kinds = labelled
        if canvas.chance(0.6):
            image = recoloured(canvas, image)
        if canvas.chance(0.4):
            other = canvas.pick(self._others)
            shading = real_shading(canvas, other, np.exp(canvas.between(0.1, 0.9)))[0]
            image = darkened(image, tint(shading, 1, 1, 1))
        if canvas.chance(0.07):
            image = darkened(image, tint(tissue.lumen(canvas) * canvas.between(1, 2), 1, 1, 1))
        if canvas.chance(0.1):
            image = darkened(image, artefacts.blood(canvas)[0])
        if canvas.chance(0.1):
            bloodshot = (canvas.noise(200) * 0.15 + canvas.between(0.2, 0.7)).clip(0)
            image = darkened(image, tint(bloodshot, 0, 1, 1) + tissue.erosion(canvas))
        return image, kinds

    def _negative(self, canvas: Canvas, magnified: Rgb) -> _KindExample:
        share, seed = canvas.rng.random(), training_seed(canvas.rng)
        kinds: tuple[str, ...] = ("other",)
        if share < 0.3:
            image, kinds = negatives.white_light(canvas, self._others), ("white_light",)
        elif share < 0.92:
            image = negatives.other_narrow_band(canvas, self._others, magnified)
        else:
            drawn = ("magnified white light", "unmagnified NBI", "pit pattern", "not endoscopy")
            kind = str(canvas.rng.choice(drawn))
            size = (_SIZE[0] + 64, _SIZE[1] + 64)
            image = simulate_impostor(seed, kind, size=size).picture[32:-32, 32:-32]
            kinds = ("white_light",) if "white" in kind else kinds
        if canvas.chance(0.05):
            return image[..., ::-1].copy(), ("white_light", "other")
        if canvas.chance(0.15):
            # In doubt a spoilt narrow-band view is missing evidence, so that answer is no error.
            doubt = ("spoilt",) if kinds == ("other",) else ()
            return _spoilt(canvas, image, colourless=False)[0], (*kinds, *doubt)
        return image, kinds


def _swapped(image: Rgb) -> _KindExample:
    return image[..., ::-1].copy(), ("swapped",)


def _under_white_light(canvas: Canvas, image: Rgb) -> _KindExample:
    """A magnified view before NBI is switched on. Blood then hardly darkens the red."""
    green = np.log(image[..., 1].astype(np.float32) + 4)
    light = canvas.blur(green, 25)
    blood = (light - green) * np.float32(canvas.between(0.6, 1.3))
    density = tissue.mucosa(canvas, white_light=True) + tint(light.mean() - light, 1, 1, 1)
    density += np.array([0, 0.25, 0.2], np.float32)  # Paler ones look like some real NBI.
    lit = np.exp(-density - tint(blood, canvas.between(0.03, 0.2), 1, 0.97))
    brightness = canvas.between(130, 220) / lit[..., 0].mean()
    return cv2.convertScaleAbs(lit, alpha=brightness), ("white_light",)


def _under_blood(canvas: Canvas, image: Rgb) -> _KindExample:
    """A magnified view through a film of blood, which is as red as white light."""
    colour = canvas.between(60, 180) * np.array(
        [1, *canvas.between(0.1, 0.38) * np.array([1, 0.85])]
    )
    share = canvas.between(0.55, 0.95)
    return cv2.convertScaleAbs(image * (1 - share) + colour * share), ("spoilt",)


def _spoilt(canvas: Canvas, image: Rgb, *, colourless: bool = True) -> _KindExample:
    """A view that is blurred, dark, burnt out, covered or grey."""
    share = canvas.rng.random() * (1 if colourless else 0.93)
    if share < 0.5:
        sigma = np.exp(canvas.between(0.15, 2.5))
        kinds = ("spoilt",) if sigma > 1.7 else ("usable", "spoilt")
        return blurred(canvas, image, sigma), kinds
    if share < 0.62:
        gain = canvas.between(4, 24) / (image.mean() + 1)
    elif share < 0.74:
        gain = 255 / (np.quantile(image[::4, ::4, 1], canvas.between(0.1, 0.55)) + 1)
    elif share < 0.93:
        noise = canvas.noise(canvas.between(80, 300)) + 0.2 * canvas.noise(25)
        edge = np.quantile(noise[::8, ::8], canvas.between(0, 0.2))
        cover = smoothstep(noise, edge - canvas.between(0.05, 0.5), edge)
        depth = np.exp(0.25 * canvas.noise(canvas.between(20, 120))) * canvas.between(0.6, 2.2)
        blood, mucus, shine = (canvas.between(0.05, 0.4), 1, 1), (-0.2, -0.25, -0.22), (-2, -2, -2)
        colour = (blood, blood, mucus, shine)[canvas.rng.integers(4)]
        layer = darkened(canvas.blur(image, canvas.between(5, 30)), tint(depth, *colour))
        return cv2.blendLinear(image, layer, 1 - cover, cover), ("spoilt",)
    else:
        return cv2.merge([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)] * 3), ("spoilt",)
    return cv2.convertScaleAbs(image, alpha=gain), ("spoilt",)


def _stored(canvas: Canvas, image: Rgb) -> Rgb:
    """The image through some processor, with a field's edge, text or an inset now and then."""
    rng, grey = canvas.rng, (image[..., 0] == image[..., 2]).all()
    image = reprocessed(canvas, image)
    if grey:
        image = cv2.merge([image[..., 1]] * 3)
    image = cv2.resize(image[16:-16, 20:-20], (_STORED_PX,) * 2, interpolation=cv2.INTER_AREA)
    if canvas.chance(0.3):
        disc = np.zeros(image.shape[:2], np.uint8)
        cv2.circle(
            disc, (_STORED_PX // 2,) * 2, int(_STORED_PX * canvas.between(0.52, 0.68)), 1, -1
        )
        image = cv2.copyTo(image, disc)
    if canvas.chance(0.08):
        corner = rng.choice([0, _STORED_PX], 2)
        colour = rng.integers(200, size=3) * canvas.chance(0.5)
        inner = abs(corner - rng.integers(30, 110, 2))
        cv2.rectangle(image, corner.tolist(), inner.tolist(), colour.tolist(), cv2.FILLED)
    for _ in range(rng.integers(1, 5) * canvas.chance(0.12)):
        text, place = "".join(map(chr, rng.integers(48, 91, 8))), rng.integers(_STORED_PX, size=2)
        cv2.putText(image, text, place.tolist(), 0, canvas.between(0.25, 0.5), (255, 255, 255))
    return image

"""Draw the pictures of the features in docs/method.md, from simulated frames."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import idps
from idps.core.evidence import PALETTE
from idps.simulator import Scene, simulate

FOLDER = Path(__file__).with_name("pictures")
SIZE, TILE = (576, 512), (234, 208)
PLAIN = ("flatness", "background_color", "dominant_color")
CLOSE = ("diameter", "tortuosity", "cyclization")


def tile(frame: idps.FrameResult, name: str) -> Image.Image:
    picture = frame.load_image()
    if name not in PLAIN:
        labels = frame.evidence.mask()
        opacity = np.array([0, 0.8, 0.8, 0.8, 0.8, 0.5, 0])[labels, None]
        picture = picture * (1 - opacity) + np.array(list(PALETTE.values()))[labels] * opacity
    box = (188, 167, 388, 345) if name in CLOSE else None
    image = Image.fromarray(picture.astype(np.uint8)).resize(TILE, Image.Resampling.LANCZOS, box)
    text = f"{frame.features[name]:.3g}"
    ImageDraw.Draw(image).text((5, 3), text, "white", font_size=16, stroke_width=2, stroke_fill=0)
    return image


def draw_features() -> None:
    analyzer, frames = idps.Analyzer(), []
    for seed in range(80):
        scene = replace(Scene.random(np.random.default_rng(seed)), artefacts=0.05, zoom=1.1)
        frames.append(analyzer.analyze_frame(simulate(seed, scene, size=SIZE).picture))
    frames = [frame for frame in frames if frame.status == idps.Status.SCORED]
    for feature in idps.FEATURES:
        frames.sort(key=lambda frame, name=feature.name: frame.features[name])
        pair = Image.new("RGB", (2 * TILE[0] + 4, TILE[1]), "white")
        pair.paste(tile(frames[1], feature.name), (0, 0))
        pair.paste(tile(frames[-2], feature.name), (TILE[0] + 4, 0))
        pair.save(FOLDER / f"{feature.name}.jpg", quality=82)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    draw_features()

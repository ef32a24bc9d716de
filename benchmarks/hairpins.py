"""From image to number, on drawn hairpins as tight as real B1 loops. The simulator has no part.

python -m benchmarks.hairpins [MODEL]
"""

import argparse

import cv2
import numpy as np
from numpy.typing import NDArray

import idps
from benchmarks.held_out import print_table

SIZE = (1156, 1006)
_FINER = 4


def draw_hairpins(
    width: float, apart: float, depth: float, seed: int
) -> tuple[NDArray[np.uint8], float]:
    """A frame of hairpins with this leg width, distance and optical density, and their length."""
    rng, total = np.random.default_rng(seed), 0.0
    cover = np.zeros((SIZE[1] * _FINER, SIZE[0] * _FINER), np.uint8)
    bend = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 17))
    for x in range(100, SIZE[0] - 80, 80):
        for y in range(100, SIZE[1] - 80, 80):
            leg, turn = rng.uniform(22, 44), np.exp(2j * np.pi * rng.random())
            # A polygon, since OpenCV's thick lines are not exactly as wide as asked.
            outer, inner = bend * (apart + width) / 2, bend * (apart - width) / 2
            ends = [-leg + side * apart / 2 * 1j - bend[::-1] * width / 2 for side in (1, -1)]
            outline = np.concatenate([outer, ends[0][::-1], inner[::-1], ends[1][::-1]])
            points = ((outline + leg / 2) * turn + complex(x, y) + rng.normal(0, 5)) * _FINER
            corners = np.rint(16 * np.column_stack([points.real, points.imag])).astype(np.int32)
            cv2.polylines(
                cv2.fillPoly(cover, [corners], 255, shift=4), [corners], True, 128, shift=4
            )
            total += 2 * leg + np.pi * apart / 2
    blood = cv2.resize(cover, SIZE, interpolation=cv2.INTER_AREA) / np.float32(255)
    light = np.array([135, 112, 96]) * np.exp(-depth * blood[..., None] * [0.6, 1, 1])
    light = cv2.GaussianBlur(light, (0, 0), 0.8) + rng.normal(0, 2, (*blood.shape, 1))
    return light.clip(0, 255).astype(np.uint8), total


def errors(analyzer: idps.Analyzer, width: float, apart: float, depth: float) -> list[float]:
    """The relative errors of the total length and the mean diameter."""
    image, length = draw_hairpins(width, apart, depth, seed=0)
    vessels = analyzer.analyze_frame(image).evidence.vessels
    found = vessels["length_px"]
    return [found.sum() / length - 1, found @ vessels["diameter_px"] / found.sum() / width - 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?")
    analyzer = idps.Analyzer(parser.parse_args().model, any_frame=True)
    print_table(
        ("Legs", "Apart", "Optical density", "Length", "Diameter"),
        (
            [f"{width} px", f"{apart} px", depth]
            + [f"{error:+.0%}" for error in errors(analyzer, width, apart, depth)]
            for width, apart in ((3, 6), (4, 8), (6, 14))
            for depth in (0.4, 0.8)
        ),
    )


if __name__ == "__main__":
    main()

"""Which pictures get a depth. Real ME-NBI is scored out of fold, the rest by the shipped model.

python -m benchmarks.refusals FOLDS [DATA]
"""

from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from numpy.typing import NDArray

import idps
from benchmarks.held_out import load_cases, print_table
from idps.inputs import ImageSource, find_field
from idps.simulator import OUT_OF_DISTRIBUTION_KINDS, Scene, simulate, simulate_impostor

Rgb = NDArray[np.uint8]


def blurred(rgb: Rgb) -> Rgb:
    """The field blurred by 0.7% of its width, which is 8 px in most frames."""
    left, top, right, bottom = find_field(rgb).box
    return cv2.GaussianBlur(rgb, (0, 0), 0.007 * max(right - left, bottom - top))


SPOILT: dict[str, Callable[[Rgb], Rgb]] = {
    "as they are": lambda rgb: rgb,
    "blurred by 0.7% of the field's width": blurred,
    "at 12% of their brightness": lambda rgb: cv2.convertScaleAbs(rgb, alpha=0.12),
    "at 3 times their brightness": lambda rgb: cv2.convertScaleAbs(rgb, alpha=3),
    "in grey": lambda rgb: cv2.merge([cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)] * 3),
}


def tally(name: str, pairs: Iterable[tuple[idps.Analyzer, ImageSource]]) -> list[object]:
    scored = [model.analyze_frame(image).p_deep is not None for model, image in pairs]
    return [name, len(scored), sum(scored)]


def main() -> None:
    cases, data = load_cases(__doc__)
    rows = [
        tally(f"Real ME-NBI frames {how}", ((case.analyzer, spoil(case.rgb)) for case in cases))
        for how, spoil in SPOILT.items()
    ]
    others: dict[str, Iterable[ImageSource]] = {
        "Real white light": sorted(data.glob("white-light/*/*")),
        "Real contact NBI of the larynx": sorted(data.glob("larynx/frames/*/*")),
        "Real fundus photographs": sorted(data.glob("retina/images/*")),
        "scikit-image's sample pictures": sorted(Path(skimage.data.data_dir).glob("*.[pj][np]g")),
    }
    for kind in OUT_OF_DISTRIBUTION_KINDS:
        others[f"Simulated: {kind}"] = [
            simulate_impostor(s, kind).picture for s in range(1000, 1040)
        ]
    normal = Scene(worst="A", brownish=0)
    others["Simulated: normal mucosa"] = [simulate(s, normal).picture for s in range(1000, 1040)]
    shipped = idps.Analyzer()
    rows += [tally(name, ((shipped, p) for p in images)) for name, images in others.items()]
    print_table(("Pictures", "Count", "Given a probability"), rows)


if __name__ == "__main__":
    main()

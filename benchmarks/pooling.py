"""Whether calls drift with the number of frames, and notice one deep frame, out of fold.

python -m benchmarks.pooling FOLDS [DATA]
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from benchmarks.held_out import Case, load_cases, print_table
from idps import Analyzer, FrameResult
from idps.inputs import find_field, take_view
from idps.simulator import Scene, simulate

SIZES = (1, 3, 10, 30)


def other_views(case: Case, rng: np.random.Generator) -> list[FrameResult]:
    """The frame as the endoscope might have taken it again: turned, nearer, moved and relit."""
    image, results = take_view(case.rgb, find_field(case.rgb), size=1152).image, []
    size = np.array(image.shape[1::-1])
    for _ in range(max(SIZES)):
        matrix = cv2.getRotationMatrix2D(
            tuple(size / 2), rng.uniform(-3, 3), rng.uniform(1.1, 1.25)
        )
        matrix[:, 2] += rng.uniform(-20, 20, 2)
        moved = cv2.warpAffine(image, matrix, tuple(size)) * image.any(2, keepdims=True)
        results.append(
            case.analyzer.analyze_frame(cv2.convertScaleAbs(moved, alpha=rng.uniform(0.85, 1.15)))
        )
    return results


def unrelated_calls() -> Callable[[int], list[bool]]:
    """For a number of frames, whether each of 300 lesions of simulated B1 frames is called deep."""
    shipped, rng = Analyzer(), np.random.default_rng(0)
    drawn = (simulate(seed, Scene(worst="B1"), size=(576, 512)) for seed in range(6000, 6120))
    frames = np.array([shipped.analyze_frame(frame.picture) for frame in drawn])
    return lambda size: [
        shipped.analyze_lesion(list(rng.choice(frames, size, replace=False))).depth == "SM2-3"
        for _ in range(300)
    ]


def main() -> None:
    (cases, _), rng = load_cases(__doc__), np.random.default_rng(0)

    def deep(case: Case, frames: Sequence[FrameResult], size: int, *extra: FrameResult) -> float:
        draws = (rng.choice(np.array(frames), size - len(extra), replace=False) for _ in range(30))
        return np.mean([case.analyzer.analyze_lesion([*d, *extra]).depth == "SM2-3" for d in draws])

    plain = [(case, other_views(case, rng)) for case in cases if case.worst == "B1"]
    found = [(case, case.analyzer.analyze_frame(case.rgb)) for case in cases if case.worst == "B3"]
    pairs = [
        (case, views, frame)
        for case, views in plain
        for other, frame in found
        if other.analyzer is case.analyzer and frame.jes_type == "B3"
    ]
    rows = {
        "Views of one real B1 frame": lambda n: [deep(c, views, n) for c, views in plain],
        "The same, one replaced by a real frame typed B3": lambda n: [
            deep(c, views, n, frame) for c, views, frame in pairs
        ],
        "Unrelated simulated B1 frames, by the shipped model": unrelated_calls(),
    }
    print_table(
        ("Called SM2-3, by number of frames", *map(str, SIZES)),
        ([name, *(f"{np.mean(shares(n)):.0%}" for n in SIZES)] for name, shares in rows.items()),
    )


if __name__ == "__main__":
    main()

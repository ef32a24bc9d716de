"""How much results move when a real frame is changed in ways that should not matter, out of fold.

python -m benchmarks.stability FOLDS [DATA]
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.held_out import Case, load_cases, print_table, with_interval

Rgb = NDArray[np.uint8]
MEASURES = ("diameter", "tortuosity", "vessel_density")


def as_jpeg(rgb: Rgb) -> Rgb:
    _, saved = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 75])
    return cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB)


def on_screen(rgb: Rgb) -> Rgb:
    screen = np.zeros((1080, 1920, 3), np.uint8)
    height, width = rgb.shape[:2]
    top, left = (1080 - height) // 2, min(600, 1920 - width)
    screen[top : top + height, left : left + width] = rgb
    for line, text in enumerate(("ID: 0123456", "Name: TEST", "01/02/1960", "10:05:59")):
        cv2.putText(screen, text, (30, 200 + 60 * line), 0, 1.2, (255, 255, 255), 2)
    return screen


CHANGES = {
    "Flip": np.fliplr,
    "Quarter turn": np.rot90,
    "JPEG quality 75": as_jpeg,
    "70% size": lambda rgb: cv2.resize(rgb, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA),
    "Exposure +15%": lambda rgb: cv2.convertScaleAbs(rgb, alpha=1.15),
    "Exposure −15%": lambda rgb: cv2.convertScaleAbs(rgb, alpha=0.85),
    "In a screen with text": on_screen,
}


def trials(case: Case) -> list[list[float]]:
    """For each change: whether type and call held (a refusal is a change), and relative moves."""
    before = case.analyzer.analyze_lesion(case.rgb)
    rows = []
    for change in CHANGES.values():
        after = case.analyzer.analyze_lesion(np.ascontiguousarray(change(case.rgb)))
        same_call = after.depth is not None and after.depth == before.depth
        old, new = (np.array([r.features[m] for m in MEASURES], float) for r in (before, after))
        rows.append(
            [same_call and after.jes_type == before.jes_type, same_call, *abs(new / old - 1)]
        )
    return rows


def main() -> None:
    cases, _ = load_cases(__doc__)
    table = np.array([trials(case) for case in cases])

    def moves(part: NDArray) -> list[str]:
        return [f"{move:.1%}" for move in np.nanmedian(part.reshape(-1, 5)[:, 2:], axis=0)]

    rows = [
        [name, *(f"{held:.0%}" for held in table[:, i, :2].mean(0)), *moves(table[:, i])]
        for i, name in enumerate(CHANGES)
    ]
    overall = [with_interval(cases, lambda c, i=i: table[c, :, i].mean(), ".0%") for i in (0, 1)]
    print_table(
        ("Change", "Same type and call", "Same call", "Diameter", "Tortuosity", "Density"),
        [*rows, ["All", *overall, *moves(table)]],
    )


if __name__ == "__main__":
    main()

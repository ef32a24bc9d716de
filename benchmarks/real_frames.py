"""Finding and typing vessels on real frames, out of fold, beside IPCLs-Net's published output.

python -m benchmarks.real_frames FOLDS [DATA]
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.held_out import Case, load_cases, print_table, with_interval
from classifiers import JES_TYPES
from idps import FrameResult
from idps.sheets import read_sheet
from idps.training.data_sheets import read_findings

Box = tuple[int, ...]  # type from 1, left, top, right, bottom
Counts = dict[str, NDArray]
SURFACE = Path(__file__).parents[1] / "data_cards" / "ipcl-surface.csv"


def read_boxes(path: Path) -> dict[str, list[Box]]:
    boxes = defaultdict(list)
    columns = {name: (name,) for name in ("file", "label", "x1", "y1", "x2", "y2")}
    for row in read_sheet(path, columns, required=tuple(columns)).rows:
        corners = (max(int(row[name]), 0) for name in ("x1", "y1", "x2", "y2"))
        boxes[row["file"]].append((JES_TYPES.index(row["label"]) + 1, *corners))
    return boxes


def painted(boxes: list[Box], shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """A detector's boxes as a map of types, with the smaller ones on top."""
    types = np.zeros(shape, np.uint8)
    for code, left, top, right, bottom in sorted(
        boxes, key=lambda b: -(b[3] - b[1]) * (b[4] - b[2])
    ):
        types[top:bottom, left:right] = code
    return types


def count(types: NDArray[np.uint8], worst: str | None, truth: list[Box]) -> Counts:
    """What one frame adds to each figure."""
    confusion, middle, whole = np.zeros((4, 5)), np.zeros(2), np.zeros(2)
    for code, left, top, right, bottom in truth:
        patch = types[top:bottom, left:right]
        votes = np.bincount(patch.ravel(), minlength=5)[1:]
        confusion[code - 1, votes.argmax() if votes.sum() >= 0.02 * patch.size else 4] += 1
        down, across = (side // 4 for side in patch.shape)
        core = patch[down : patch.shape[0] - down, across : patch.shape[1] - across]
        middle += np.count_nonzero(core), core.size
        whole += np.count_nonzero(patch), patch.size
    true_worst = max(truth)[0]
    return {
        "confusion": confusion,
        "middle": middle,
        "margin": whole - middle,
        "worst": np.array([worst == JES_TYPES[true_worst - 1], 1]),
        "coverage": np.array([np.mean(types > 0), 1]),
        "alarms": np.array([np.sum(types > 2), np.sum(types > 0)]) * (true_worst <= 2),
    }


def f1(total: Counts) -> NDArray[np.float64]:
    confusion = total["confusion"]
    return 2 * confusion.diagonal() / (confusion.sum(1) + confusion.sum(0)[:4])


FIGURES: dict[str, Callable[[Counts], float]] = {
    "Found": lambda total: total["confusion"][:, :4].sum() / total["confusion"].sum(),
    "Macro-F1": lambda total: f1(total).mean(),
    **{f"F1, {name}": lambda total, i=i: f1(total)[i] for i, name in enumerate(JES_TYPES)},
    "Frame's worst type": lambda total: np.divide(*total["worst"]),
    "Alarms": lambda total: np.divide(*total["alarms"]),
    "Centring": lambda total: np.divide(*total["middle"]) / np.divide(*total["margin"]),
    "Coverage": lambda total: np.divide(*total["coverage"]),
}


def typing_table(cases: list[Case], results: list[FrameResult], folder: Path) -> None:
    truth, published = read_boxes(folder / "boxes.csv"), read_boxes(folder / "ipcls_net_boxes.csv")
    ours, theirs = [], []
    for case, result in zip(cases, results, strict=True):
        shape, boxes = case.rgb.shape[:2], published[case.name]
        mask = result.evidence.mask() if result.evidence else np.zeros(shape, np.uint8)
        ours.append(count(mask * (mask <= 4), result.jes_type, truth[case.name]))
        theirs.append(count(painted(boxes, shape), JES_TYPES[max(boxes)[0] - 1], truth[case.name]))
    stacks = [{key: np.array([c[key] for c in side]) for key in side[0]} for side in (ours, theirs)]

    def mixed(name: str, signs: tuple[int, int], chosen: NDArray[np.int64]) -> float:
        return sum(
            sign * FIGURES[name]({key: parts[chosen].sum(0) for key, parts in stack.items()})
            for sign, stack in zip(signs, stacks, strict=True)
            if sign
        )

    def cell(name: str, signs: tuple[int, int]) -> str:
        return with_interval(
            cases, partial(mixed, name, signs), ".3f" if name == "Alarms" else ".2f"
        )

    print_table(
        ("", "idps", "IPCLs-Net", "Paired difference"),
        ([name, *(cell(name, s) for s in ((1, 0), (0, 1), (1, -1)))] for name in FIGURES),
    )


def calls_table(cases: list[Case], results: list[FrameResult]) -> None:
    calls = defaultdict(list)
    for case, result in zip(cases, results, strict=True):
        calls[case.worst].append(case.analyzer.analyze_lesion(result).depth)
    print_table(
        ("People's worst type", "SM2-3", "EP-SM1", "No call"),
        ([worst, *map(calls[worst].count, ("SM2-3", "EP-SM1", None))] for worst in sorted(calls)),
    )


def surface_table(cases: list[Case], results: list[FrameResult]) -> None:
    rows = []
    for feature, finding, sign in (
        ("flatness", "nodular", -1),
        ("background_color", "brownish", 1),
    ):
        labels = read_findings(SURFACE, finding)
        present = np.array([labels.get(case.name, np.nan) for case in cases], float)
        values = sign * np.array([result.features[feature] for result in results], float)
        present[np.isnan(values)] = np.nan

        def auc(chosen: NDArray, present: NDArray = present, values: NDArray = values) -> float:
            yes, no = (values[chosen][present[chosen] == kind] for kind in (1, 0))
            return np.greater.outer(yes, no).sum() / np.float64(len(yes) * len(no))

        rows.append(
            [f"`{feature}`", np.sum(present == 1), np.sum(present == 0), with_interval(cases, auc)]
        )
    print_table(("Feature", "Frames with the finding", "Without", "AUC"), rows)


def main() -> None:
    cases, data = load_cases(__doc__)
    results = [case.analyzer.analyze_frame(case.rgb) for case in cases]
    typing_table(cases, results, data / "ipcl")
    calls_table(cases, results)
    surface_table(cases, results)
    print_table(
        ("Frame", "People's worst type", "AVAs"),
        (
            [case.name, case.worst, len(result.evidence.avas)]
            for case, result in zip(cases, results, strict=True)
            if result.evidence and result.evidence.avas
        ),
    )


if __name__ == "__main__":
    main()

"""What the real-frame benchmarks share: each frame with the model that never saw it."""

import argparse
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import idps
from idps.inputs import read_image
from idps.sheets import read_sheet


@dataclass(frozen=True)
class Case:
    """A real frame, people's worst type for it, and its fold's model."""

    name: str
    group: str
    worst: str
    rgb: NDArray[np.uint8]
    analyzer: idps.Analyzer


def load_cases(description: str | None) -> tuple[list[Case], Path]:
    """Parse the command line. Returns the cases and the data folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folds", type=Path, help="the folder that `idps train --folds` wrote")
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("IDPS_DATA") or None)
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("give the data folder, or set IDPS_DATA")
    folder = arguments.data / "ipcl"
    columns = {name: (name,) for name in ("file", "fold", "group", "worst_type")}
    rows = read_sheet(folder / "frames.csv", columns, required=("file", "fold")).rows
    models = {k: idps.Analyzer(arguments.folds / f"fold-{k}") for k in {r["fold"] for r in rows}}
    cases = [
        Case(
            row["file"],
            row["group"],
            row["worst_type"],
            read_image(folder / "frames" / row["file"]),
            models[row["fold"]],
        )
        for row in rows
    ]
    return cases, arguments.data


def with_interval(
    cases: Sequence[Case], figure: Callable[[NDArray[np.int64]], float], form: str = ".2f"
) -> str:
    """A figure of the cases at some indices, with its 95% interval from resampling groups."""
    groups = np.array([case.group for case in cases])
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    draws = np.random.default_rng(0).integers(len(members), size=(2000, len(members)))
    with np.errstate(invalid="ignore", divide="ignore"):
        values = [figure(np.concatenate([members[i] for i in draw])) for draw in draws]
    low, high = np.nanquantile(values, [0.025, 0.975])
    return f"{figure(np.arange(len(cases))):{form}} ({low:{form}} to {high:{form}})"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for line in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(map(str, line))} |")
    print()

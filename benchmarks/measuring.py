"""How exact, how steady and how fast `vessel.trace` is.

    python -m benchmarks.measuring [DATA]

DATA, or else IDPS_DATA, is the folder that holds retina/. Without it those rows are left out.
"""

import argparse
import os
import timeit
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import skan
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage.morphology import skeletonize

import vessel
from tests.phantoms import KINDS, crowd, phantoms

Mask = NDArray[np.bool_]
SEED = 1000  # the constants in vessel/ were chosen on seed 0
MEASURES = ("length", "tortuosity", "diameter")
HEADINGS = ("Length", "Arc over chord", "Diameter")


def with_skan(mask: Mask) -> pd.DataFrame:
    """The usual recipe, a row for each vessel: scikit-image, a distance transform and skan."""
    widths = 2 * ndimage.distance_transform_edt(mask) * skeletonize(mask)
    paths = skan.summarize(skan.Skeleton(widths), separator="_")
    length = paths["branch_distance"]
    ratio = length / paths["euclidean_distance"].replace(0, np.nan)
    columns = {
        "length": length,
        "open": length * ratio.notna(),
        "tortuosity": length * ratio,
        "diameter": length * paths["mean_pixel_value"],
    }
    sums = pd.DataFrame(columns).groupby(paths["skeleton_id"]).sum()
    return sums.assign(
        tortuosity=sums["tortuosity"] / sums["open"], diameter=sums["diameter"] / sums["length"]
    )


def with_idps(mask: Mask) -> pd.DataFrame:
    """The same table from `vessel.trace`."""
    return pd.DataFrame(vars(vessel.trace(mask).vessels))


def pooled(vessels: pd.DataFrame) -> NDArray[np.float64]:
    """A whole mask's length, and its tortuosity and diameter weighted by length."""
    means = [
        (vessels[name] * vessels["length"]).sum() / vessels["length"][vessels[name].notna()].sum()
        if vessels[name].notna().any()
        else np.nan
        for name in MEASURES[1:]
    ]
    return np.array([vessels["length"].sum(), *means])


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")


def accuracy() -> None:
    """Mean absolute error on phantoms of three sizes."""
    sets = {
        "3–11 px wide, 50–200 long": phantoms(500, seed=SEED),
        "3–11 px wide, 30–70 long": phantoms(250, seed=SEED + 1, lengths=(30, 70)),
        "1.5–4 px wide, 10–40 long": phantoms(
            250, seed=SEED + 2, lengths=(10, 40), diameters=(1.5, 4)
        ),
    }
    rows = []
    for number, (name, tubes) in enumerate(sets.items()):
        records = []
        for tube in tubes:
            truth = np.array([getattr(tube, measure) for measure in MEASURES])
            ours = with_idps(tube.mask)
            errors = np.abs(np.array([pooled(ours), pooled(with_skan(tube.mask))]) / truth - 1)
            records.append([tube.kind, ours["loops"].sum() == tube.loops, *errors.T.ravel()])
        table = pd.DataFrame(records)
        parts = {f"**{name}**": table}
        if number == 0:
            parts |= {f"{kind}s": table[table[0] == kind] for kind in KINDS}
        for label, part in parts.items():
            means = part.iloc[:, 2:].mean().to_numpy().reshape(-1, 2)
            cells = ["–" if np.isnan(a) else f"{a:.2%} ({b:.1%})" for a, b in means]
            rows.append([label, *cells, f"{part[1].sum()} of {len(part)}"])
    title = "Mean absolute error, with skan's in brackets"
    print_table(title, ["Phantoms", *HEADINGS, "Loops right"], rows)


def steadiness() -> None:
    """Change under the seven flips and quarter turns, for each vessel and for the whole mask."""
    each, whole = [], []
    for seed in range(SEED, SEED + 5):
        mask = crowd(seed)
        labels, _ = ndimage.label(mask, np.ones((3, 3)))
        tables = []
        for turns in range(8):
            view = np.rot90(labels.T if turns > 3 else labels, turns)
            table = with_idps(view > 0)
            tables.append(table.set_index(view[table["y"].astype(int), table["x"].astype(int)]))
        upright = tables[0].loc[tables[0]["length"] >= 5, list(MEASURES)]
        each += [table.loc[upright.index, list(MEASURES)] / upright - 1 for table in tables[1:]]
        whole += [pooled(table) / pooled(tables[0]) - 1 for table in tables[1:]]
    changes = {
        "One vessel of 5 px or more, median": pd.concat(each).abs().median(),
        "One vessel of 5 px or more, 90th percentile": pd.concat(each).abs().quantile(0.9),
        "Whole mask, largest": np.abs(whole).max(axis=0),
    }
    rows = [[name, *(f"{value:.1%}" for value in values)] for name, values in changes.items()]
    print_table("Flips and quarter turns", ["Change", *HEADINGS], rows)


def observers(first: list[Mask], second: list[Mask]) -> None:
    """Agreement between two people's masks of the same retinas, with an interval over children."""
    rng = np.random.default_rng(SEED)
    draws = rng.integers(len(first) // 2, size=(2000, len(first) // 2))
    rows = []
    for tool, measure in (("idps", with_idps), ("skan", with_skan)):
        a, b = (np.array([pooled(measure(mask)) for mask in masks]) for masks in (first, second))
        for name, x, y in zip(HEADINGS, a.T, b.T, strict=True):
            difference = 2 * (y - x) / (x + y)
            children = np.abs(difference).reshape(-1, 2).mean(axis=1)  # left and right eye
            low, high = np.quantile(children[draws].mean(axis=1), [0.025, 0.975])
            spread = f"{children.mean():.1%} ({low:.1%}–{high:.1%})"
            correlation = f"{np.corrcoef(x, y)[0, 1]:.2f}"
            rows.append([f"{name}, {tool}", spread, f"{difference.mean():+.1%}", correlation])
    header = ["Whole mask", "Mean absolute difference (95% interval)", "Second − first", "r"]
    print_table(f"Two observers, {len(first)} images", header, rows)


def milliseconds(mask: Mask) -> NDArray[np.float64]:
    """Our time and skan's: the best of seven, in turns, so that other work slows both alike."""
    calls = (lambda: vessel.trace(mask), lambda: with_skan(mask))
    return 1000 * np.min([[timeit.timeit(f, number=1) for f in calls] for _ in range(7)], axis=0)


def speed(retina: list[Mask]) -> None:
    """Time beside the usual recipe, on ordinary masks and on those that could be cliffs."""
    noise = np.random.default_rng(SEED).standard_normal((512, 576))
    full = np.ones(noise.shape, bool)
    full[0, 0] = False  # SciPy's distance transform needs some background
    masks = {
        "Small vessels": crowd(SEED),
        **({"Retina": retina[0]} if retina else {}),
        "Dense net": np.abs(ndimage.gaussian_filter(noise, 3)) < 0.06,
        "Noise": noise > 0,
        "Full": full,
        "Small vessels, 4K": np.tile(crowd(SEED), (5, 7))[:2160, :3840],
    }
    rows = []
    for name, mask in masks.items():
        ours, theirs = milliseconds(mask)
        size = f"{mask.shape[1]}×{mask.shape[0]}"
        times = [f"{ours:.1f}", f"{theirs:.0f}", f"{theirs / ours:.1f}"]
        rows.append([name, size, f"{mask.mean():.0%}", *times])
    print_table("Speed", ["Mask", "Size", "Vessel", "idps, ms", "skan, ms", "Ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("IDPS_DATA") or None)
    data = parser.parse_args().data
    first, second = (
        [np.asarray(Image.open(path)) > 0 for path in sorted(data.glob(f"retina/{who}/*.png"))]
        if data
        else []
        for who in ("obs1", "obs2")
    )
    if data and not first:
        parser.error(f"{data} has no masks in retina/obs1")
    cv2.setNumThreads(1)
    accuracy()
    steadiness()
    if first:
        observers(first, second)
    speed(first)


if __name__ == "__main__":
    main()

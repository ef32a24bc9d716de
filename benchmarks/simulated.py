"""From picture to number on simulated frames that no model was trained on.

python -m benchmarks.simulated [MODEL]
"""

import argparse
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

import idps
import vessel
from ava import size_class
from ava.areas import longest_span
from benchmarks.held_out import print_table
from idps.simulator import Scene, SimulatedFrame, simulate

FIRST_SEED = 5000  # thresholds were chosen on seeds below 1000
FRAMES = 160


def summary(columns: dict[str, NDArray]) -> list[float]:
    length, ratio = columns["length"], columns["tortuosity"]
    return [length.sum(), length @ columns["diameter"] / length.sum(), np.nanmedian(ratio)]


def vessel_errors(frame: SimulatedFrame, evidence: idps.Evidence) -> list[float]:
    """For type B vessels: Dice, then each summary's error against that of the true mask."""
    truth, mask = (frame.vessel > 0.5) & (frame.types >= idps.Label.B1), evidence.mask()
    found, kept = (mask >= idps.Label.B1) & (mask <= idps.Label.B3), evidence.vessels["type"] > 1
    if not (truth.any() and kept.any()):
        return [0.0 if truth.any() else np.nan, *[np.nan] * 3]
    ours = summary({name.removesuffix("_px"): v[kept] for name, v in evidence.vessels.items()})
    errors = np.divide(ours, summary(vars(vessel.trace(truth).vessels))) - 1
    return [2 * np.sum(truth & found) / (truth.sum() + found.sum()), *errors]


def ava_pairs(frame: SimulatedFrame, evidence: idps.Evidence) -> tuple[list[list[float]], int]:
    """True and measured major axes in mm (NaN if missed), and how many AVAs were invented.

    True AVAs whose outline touches the field's edge or something unassessable are left out.
    """
    spoilt = cv2.dilate((frame.unassessable | ~frame.inside).view(np.uint8), np.ones((9, 9)))
    measured: dict[int, float] = {}
    invented = 0
    for area in evidence.avas:
        shape = cv2.fillPoly(np.zeros_like(spoilt), [np.int32(area.outline)], 1)
        number = int(np.bincount(frame.avas[shape > 0]).argmax())
        measured.setdefault(number, area.major_axis)
        invented += number == 0
    pairs = []
    for number in np.unique(frame.avas)[1:]:
        hull = cv2.convexHull(cv2.findNonZero((frame.avas == number).view(np.uint8)))
        if (cv2.polylines(np.zeros_like(spoilt), [hull], True, 1) & spoilt).any():
            continue
        axes = longest_span(hull.reshape(-1, 2)), measured.get(number, np.nan)
        pairs.append([axis * frame.um_per_px / 1000 for axis in axes])
    return pairs, invented


def main(first_seed: int = FIRST_SEED, frames: int = FRAMES) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?")
    analyzer = idps.Analyzer(parser.parse_args().model, any_frame=True)
    errors, pairs, invented = [], [], 0
    for seed in range(first_seed, first_seed + frames):
        scene = Scene.random(np.random.default_rng(seed))
        if seed % 2 and not scene.avas:
            size = float(np.geomspace(0.3, 5, 12)[seed // 2 % 12])
            scene = replace(
                scene, worst="B2", avas=3, ava_mm=size, zoom=min(scene.zoom, 2.6 / size)
            )
        frame = simulate(seed, scene)
        evidence = analyzer.analyze_frame(frame.picture).evidence
        errors.append(vessel_errors(frame, evidence))
        new_pairs, extra = ava_pairs(frame, evidence)
        pairs, invented = pairs + new_pairs, invented + extra

    dice, *rest = np.transpose(errors)
    print(f"Median Dice of the type B vessels over {frames} frames: {np.nanmedian(dice):.2f}\n")
    names = ("Total length", "Mean diameter", "Median arc over chord")
    print_table(
        ("Of a frame", "Median error", "Median absolute error"),
        (
            [n, f"{np.nanmedian(e):+.1%}", f"{np.nanmedian(abs(e)):.1%}"]
            for n, e in zip(names, rest, strict=True)
        ),
    )
    true, found = np.transpose(pairs)
    classes = np.array([size_class(axis) for axis in true])
    right = classes == [size_class(axis) for axis in found]
    miss, rows = abs(found / true - 1), []
    for name in ("small", "middle", "large", "all"):
        chosen = (classes == name) | (name == "all")
        hit = chosen & ~np.isnan(found)
        shares = (
            hit[chosen].mean(),
            np.median(miss[hit]),
            np.mean(miss[hit] <= 0.1),
            right[hit].mean(),
        )
        rows.append([name, chosen.sum(), *(f"{share:.0%}" for share in shares)])
    print_table(("True class", "AVAs", "Found", "Median error", "Within 10%", "Class right"), rows)
    print(f"AVAs reported where there is none: {invented}")


if __name__ == "__main__":
    main()

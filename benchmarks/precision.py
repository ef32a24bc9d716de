"""How far the default precision and device stray from f32, on the real frames.

python -m benchmarks.precision [DATA]
"""

import argparse
import os
from pathlib import Path

import numpy as np

import idps
from benchmarks.measuring import print_table
from benchmarks.real_frames import count, f1, read_boxes
from idps.core.evidence import VESSEL_FROM


def agreement(data: Path, device: str = "auto") -> None:
    truth = read_boxes(data / "ipcl" / "boxes.csv")
    analyzers = [
        idps.Analyzer(device=device, any_frame=True),
        idps.Analyzer(precision="f32", any_frame=True),
    ]
    sides = [[a.analyze_frame(data / "ipcl" / "frames" / n) for n in truth] for a in analyzers]
    pairs = list(zip(*sides, strict=True))

    dice, alike, shared = [], 0, 0
    for pair in pairs:
        a, b = (frame.evidence.maps.vessel >= VESSEL_FROM for frame in pair)
        dice.append(2 * (a & b).sum() / (a.sum() + b.sum()))
        alike += (pair[0].evidence.labels == pair[1].evidence.labels)[a & b].sum()
        shared += (a & b).sum()

    def macro_f1(frames: list[idps.FrameResult]) -> float:
        masks = (frame.evidence.mask() for frame in frames)
        counts = (
            count(mask * (mask <= idps.Label.B3), None, boxes)["confusion"]
            for mask, boxes in zip(masks, truth.values(), strict=True)
        )
        return f1({"confusion": sum(counts)}).mean()

    def same(name: str, results: list) -> str:
        return f"{sum(getattr(a, name) == getattr(b, name) for a, b in results)} of {len(results)}"

    calls = [[analyzers[0].analyze_lesion(frame) for frame in pair] for pair in pairs]
    risks = [abs(a.p_deep - b.p_deep) for a, b in pairs if None not in (a.p_deep, b.p_deep)]
    print_table(
        f"{analyzers[0].runtime.description}, against f32, on {len(pairs)} real frames",
        ["Agreement", "Result"],
        [
            ["Dice of the vessel masks", f"median {np.median(dice):.3f}, least {min(dice):.3f}"],
            ["Vessel pixels of the same type", f"{alike / shared:.1%}"],
            ["Change in macro-F1", f"{macro_f1(sides[0]) - macro_f1(sides[1]):+.3f}"],
            ["Same status", same("status", pairs)],
            ["Same worst type", same("jes_type", pairs)],
            ["Same call, each frame as a lesion", same("depth", calls)],
            ["Change in `p_deep`", f"median {np.median(risks):.3f}, most {max(risks):.3f}"],
        ],
    )
    rows = []
    for feature in idps.FEATURES:
        a, b = np.array([[frame.features[feature.name] for frame in s] for s in sides], float)
        change = np.abs(a - b) / (np.nanstd(b) or 1)
        rows.append(
            [f"`{feature.name}`", f"{np.nanmedian(change):.1%}", f"{np.nanmax(change):.1%}"]
        )
    title = "Change in each feature, as a share of its standard deviation between frames"
    print_table(title, ["Feature", "Median", "Most"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("IDPS_DATA") or None)
    agreement(parser.parse_args().data or parser.error("give the data folder, or set IDPS_DATA"))

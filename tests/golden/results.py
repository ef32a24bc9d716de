"""The shipped model's results on a few fixed frames, and the command that records them.

    python -m tests.golden.results [--redraw]

The simulated frames are stored as files, so a change to the simulator does not change them.
`--redraw` draws them again. The real frames are read from IDPS_DATA.
"""

import argparse
import json
import math
import os
import sys
from collections import Counter
from pathlib import Path

from PIL import Image

import idps
from idps.inputs import file_hash
from idps.runs import ScoringRecipe
from idps.simulator import Scene, simulate

FOLDER = Path(__file__).parent
EXPECTED = FOLDER / "expected.json"
COMMAND = "python -m tests.golden.results"

SIMULATED = {
    "simulated-B1.jpg": Scene(worst="B1", artefacts=0.1),
    "simulated-B2.jpg": Scene(worst="B2", avas=3, artefacts=0.1),
    "simulated-B3.jpg": Scene(worst="B3", nodular=True, artefacts=0.1),
}
REAL = tuple(f"ipcl/frames/{number:02}.jpg" for number in (0, 1, 13, 27, 29))

# Processors round differently, which can move an outline by a pixel or retype a short vessel.
_RELATIVE = 0.02
_ABSOLUTE = {"_share": 0.005, "_vessels": 2, "avas": 1, "dominant_color": 0.5, "p_deep": 0.01}


def open_analyzer():
    return idps.Analyzer(device="cpu", precision="f32", any_frame=True)


def versions(analyzer):
    """What tells a run that its stored results are out of date."""
    recipe = ScoringRecipe.of(analyzer)
    return {"model": recipe.model, "analysis": recipe.analysis}


def frame_files(data=None):
    simulated = {name: FOLDER / name for name in SIMULATED}
    return simulated | {name: Path(data, name) for name in REAL if data}


def measure(analyzer, path):
    """The types, features and prediction of a lesion that has this one frame."""
    lesion = analyzer.analyze_lesion([path], workers=1)
    (frame,) = lesion.frames
    evidence = frame.evidence
    types = Counter(evidence.vessels["type"].tolist() if evidence else ())
    return {
        "input": file_hash(path)[:16],
        "status": str(frame.status),
        "reason_code": frame.reason_code,
        "jes_type": frame.jes_type,
        **{f"{name}_vessels": types[idps.Label[name]] for name in ("A", "B1", "B2", "B3")},
        "avas": len(evidence.avas) if evidence else 0,
        **frame.features,
        "p_deep": lesion.p_deep,
        "depth": lesion.depth,
    }


def differences(found, expected):
    """A line for each value that differs by more than processors do."""
    lines = []
    for key in dict.fromkeys([*expected, *found]):
        absolute = next((limit for end, limit in _ABSOLUTE.items() if key.endswith(end)), 0)
        old, new = expected.get(key, "absent"), found.get(key, "absent")
        if isinstance(old, int | float) and isinstance(new, int | float):
            same = math.isclose(old, new, rel_tol=_RELATIVE, abs_tol=absolute)
        else:
            same = old == new
        if not same:
            lines.append(f"{key}: {old} -> {new}")
    return lines


def unversioned_changes(new, old):
    """Changed results of unchanged frames, unless the model or the analysis version changed too."""
    if new["versions"] != old["versions"]:
        return []
    return [
        f"{name} {line}"
        for name, found in new["frames"].items()
        if (expected := old["frames"].get(name)) and expected["input"] == found["input"]
        for line in differences(found, expected)
    ]


def read_expected():
    return json.loads(EXPECTED.read_text("utf-8"))


def draw(analyzer, scene, path):
    """Save a frame of this scene that the model accepts."""
    for seed in range(2, 20):
        Image.fromarray(simulate(seed, scene, size=(768, 672)).picture).save(path, quality=88)
        if analyzer.analyze_frame(path).status == idps.Status.SCORED:
            return


def main():
    parser = argparse.ArgumentParser(COMMAND, description="Record the golden results.")
    parser.add_argument("--redraw", action="store_true", help="draw the simulated frames again")
    redraw = parser.parse_args().redraw
    if not (data := os.environ.get("IDPS_DATA")):
        sys.exit("Set IDPS_DATA to the folder that holds ipcl/. See data_cards/ipcl.md.")
    analyzer = open_analyzer()
    if redraw:
        for name, scene in SIMULATED.items():
            draw(analyzer, scene, FOLDER / name)
    frames = {name: measure(analyzer, path) for name, path in frame_files(data).items()}
    new = {"versions": versions(analyzer), "frames": frames}
    if EXPECTED.exists() and (changes := unversioned_changes(new, read_expected())):
        print(*changes, sep="\n", file=sys.stderr)
        sys.exit(
            "Results changed, but users' runs would keep the old ones, so nothing was recorded.\n"
            "If the change is intended, raise ANALYSIS_VERSION in idps/runs/scoring_recipe.py."
        )
    rounded = json.loads(json.dumps(new), parse_float=lambda text: float(f"{float(text):.5g}"))
    EXPECTED.write_text(json.dumps(rounded, indent=1) + "\n", "utf-8")
    print(f"Recorded {len(frames)} frames in {EXPECTED}")


if __name__ == "__main__":
    main()

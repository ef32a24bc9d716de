"""Train, fit, score and evaluate a gastric model on simulated lesions with known findings.

Two networks train for the same steps on the same few labels, and one also sees unlabelled images.
Each is then fitted on a second cohort and evaluated on a third. It takes about half an hour on
one core, and resumes in the same folder.
"""

import argparse
import csv
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from held_out import print_table
from PIL import Image
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import idps
from idps.analysis.gastric.locator import iou
from idps.core.gastric_findings import FINDINGS
from idps.simulator.stomach import draw_case, simulate_gastric

LABELLED, PLAIN, UNLABELLED, FITTED, OUTSIDE = 60, 10, 600, 200, 300
COHORTS = {"fitted": range(30_000, 30_000 + FITTED), "outside": range(40_000, 40_000 + OUTSIDE)}


def write_sheet(path: Path, rows: list[dict]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)


def draw(folder: Path, seeds: Iterable[int], *, lesions: bool = True) -> list[dict]:
    """A folder for each patient with one frame in it, and the truth."""
    rows = []
    for seed in seeds:
        findings, risk, neoplastic = draw_case(seed)
        frame = simulate_gastric(seed, findings if lesions else None)
        (folder / f"p{seed}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(frame.picture).save(folder / f"p{seed}/1.jpg", quality=95)
        truth = {"visible": "no"}
        if frame.box:
            truth = dict(zip(("x1", "y1", "x2", "y2"), frame.box, strict=True)) | findings
            truth |= {"risk": risk, "pathology": "neoplastic" if neoplastic else "non-neoplastic"}
        rows.append({"file": f"p{seed}/1.jpg", "patient": f"p{seed}", **truth})
    return rows


def prepare(work: Path) -> None:
    if (work / "outside.csv").exists():
        return
    data = work / "training"
    rows = draw(data, range(LABELLED)) + draw(data, range(500, 500 + PLAIN), lesions=False)
    others = draw(data, range(1000, 1000 + UNLABELLED))
    rows += [{key: row[key] for key in ("file", "patient")} for row in others]
    write_sheet(data / "findings.csv", rows)
    for name, seeds in COHORTS.items():
        write_sheet(work / f"{name}.csv", draw(work / name, seeds))


def study(work: Path, semi: bool, seed: int, steps: int | None) -> dict[str, str]:
    home = work / f"{'semi' if semi else 'supervised'}-{seed}"
    if not (home / "network" / "training.json").exists():
        options = {"semi_supervised": semi, "hold_out_patients": [], "seed": seed, "steps": steps}
        idps.train(work / "training", home / "network", **options)
    asked = {"outcome": "pathology", "positive": "neoplastic"}
    run = idps.score(work / "fitted", home / "fitted", model=home / "network", reports=False)
    idps.fit(run, work / "fitted.csv", home / "model", **asked)
    run = idps.score(work / "outside", home / "outside", model=home / "model", reports=False)
    idps.evaluate(run.out, work / "outside.csv", home / "evaluation", **asked)
    with (work / "outside.csv").open(encoding="utf-8") as file:
        truths = {row["patient"]: row for row in csv.DictReader(file)}
    pairs = [(truths[x.lesion], x.frames[0]) for x in run.lesions if x.frames[0].evidence]
    boxes = [
        iou(
            np.array(frame.evidence.lesion),
            np.array([t[k] for k in ("x1", "y1", "x2", "y2")], float),
        )
        for t, frame in pairs
    ]
    figures = {"Scored": len(pairs) / OUTSIDE, "Located": sum(b >= 0.5 for b in boxes) / OUTSIDE}
    for finding in FINDINGS:
        chances = np.array([[f.features[x.name] for x in finding.features] for _, f in pairs])
        said = np.column_stack([1 - chances.sum(1), chances]).argmax(1)
        true = [finding.classes.index(truth[finding.name]) for truth, _ in pairs]
        figures[finding.name.capitalize()] = balanced_accuracy_score(true, said)
    figures["Mean of the seven"] = np.mean(list(figures.values())[2:])
    auc = json.loads((home / "evaluation" / "metrics.json").read_bytes())["auc"]
    neoplastic = [truth["pathology"] == "neoplastic" for truth, _ in pairs]
    best = roc_auc_score(neoplastic, [float(truth["risk"]) for truth, _ in pairs])
    return {name: f"{value:.2f}" for name, value in figures.items()} | {
        "AUC for neoplasia": "{value:.2f} ({low:.2f} to {high:.2f})".format(**auc),
        "AUC of the true risk": f"{best:.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the images, models and runs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int)
    arguments = parser.parse_args()
    prepare(arguments.work)
    both = [study(arguments.work, semi, arguments.seed, arguments.steps) for semi in (False, True)]
    rows = [(name, *(figures[name] for figures in both)) for name in both[0]]
    print_table(("", "Supervised", "Semi-supervised"), rows)


if __name__ == "__main__":
    main()

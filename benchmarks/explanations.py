"""Score every attribution method on real frames, with networks that never saw them.

The vessel network is the one trained on simulation alone. The comparison network is trained here,
out of fold, to tell B1 frames from B2 and B3. Each is asked to explain the people's label. It takes
about a quarter of an hour on one core; `--keep DIR` saves each frame's scores, and resumes.
"""

import argparse
import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
from held_out import print_table, with_interval

import idps
from classifiers import JES_TYPES
from fitting.performance import Calls, measure
from idps.blackbox import find_weights
from idps.blackbox.learning import Encoded, Learner, encode
from idps.blackbox.resnet import from_imagenet, prepare
from idps.explanations import METHODS, Checks
from idps.explanations.catalogue import NETWORK, WORST, choose_methods
from idps.explanations.checking import Checker
from idps.explanations.methods import attribute
from idps.explanations.subjects import Subject, call_subject, region_subject
from idps.network.torch_runtime import load_network
from idps.training.boxes import BoxedFrame, read_boxed_frames

B1 = JES_TYPES.index("B1") + 1
PEAK = 0.01  # the share of the field that a map is taken to point at
SLOW = ("occlusion", "lime", "shap")
SLOW_EVERY = 4  # Their randomisation check doubles the time, so only every fourth frame has it.
BASELINES = {"edges": "*Edge filter*", "random": "*Random map*"}

Case = tuple[BoxedFrame, Subject, np.ndarray]


def one_of_each_group(frames: list[BoxedFrame]) -> list[BoxedFrame]:
    """Frames of a group look alike, so the one with the worst type stands for it."""
    ranked = sorted(frames, key=lambda frame: frame.types.max())
    return sorted({frame.group: frame for frame in ranked}.values(), key=lambda frame: frame.path)


def vessel_cases(frames: list[BoxedFrame]) -> Iterator[Case]:
    weights = Path(idps.__file__).parent / "training" / "pretrained.safetensors"
    network = load_network(weights.read_bytes())
    for frame in one_of_each_group(frames):
        worst = frame.types.max()
        yield frame, region_subject(network, frame.view, JES_TYPES[worst - 1]), frame.types == worst


def comparison_cases(frames: list[BoxedFrame]) -> Iterator[Case]:
    network = from_imagenet(find_weights())
    features, pooled = zip(*(encode(network, prepare(f.view), "cpu") for f in frames), strict=True)
    truth = np.array([frame.types.max() > B1 for frame in frames])
    groups, folds = np.array([f.group for f in frames]), np.array([f.fold for f in frames])
    encoded = Encoded(features, np.array(pooled), np.arange(len(frames)))
    learner = Learner(network.top, encoded, truth, groups, "cpu")
    tops = {fold: learner.train(np.flatnonzero(folds != fold)) for fold in set(folds)}
    logits = np.array([learner.score(tops[k], np.array([i]))[0] for i, k in enumerate(folds)])
    auc = measure(truth, Calls(logits, logits >= 0), groups).auc
    print(f"Comparison network, out of fold: AUC {auc.value:.2f} ({auc.low:.2f} to {auc.high:.2f})")
    for frame in one_of_each_group(frames):
        network.top, positive = tops[frame.fold], frame.types.max() > B1
        wanted = frame.types > B1 if positive else frame.types == B1
        yield frame, call_subject(network, frame.view, positive=positive), wanted


def score(case: Case, methods: list[str], *, thorough: bool) -> dict[str, dict]:
    frame, subject, wanted = case
    boxed, inside = np.zeros_like(frame.view.inside), frame.view.inside
    for left, top, right, bottom in frame.boxes[wanted]:
        boxed[top:bottom, left:right] = True
    checker = Checker(subject)
    baselines = {"edges": checker.edge_map(), "random": checker.random_map(len(frame.boxes))}
    scores = {}
    for name in methods:
        plane = baselines[name] if name in baselines else attribute(subject, name)
        shuffle = name in METHODS and (thorough or name not in SLOW)
        values = subject.to_view(plane, inside.shape)[inside]
        order = np.lexsort((np.random.default_rng(0).random(len(values)), -values))
        scores[name] = {
            "checks": asdict(checker.check(plane, name if shuffle else None)),
            "in_boxes": boxed[inside][order[: round(PEAK * len(order))]].mean(),
        }
    return scores


def report(frames: list[BoxedFrame], scores: list[dict[str, dict]]) -> None:
    def mean(values: list[float | None], form: str = ".2f") -> str:
        known = np.flatnonzero([value is not None for value in values])
        kept = np.array(values, float)[known]
        if not len(kept):
            return ""
        return with_interval([frames[i] for i in known], lambda i: kept[i].mean(), form)

    rows = {}
    for name in scores[0]:
        checks = [Checks(**score[name]["checks"]) for score in scores]
        title = {"edges": "*Edge filter*", "random": "*Random map*"}.get(name) or METHODS[
            name
        ].title
        row = (
            title,
            f"{np.mean([check.deletion_area for check in checks]):.2f}",
            f"{np.mean([check.insertion_area for check in checks]):.2f}",
            mean([check.faithfulness for check in checks]),
            mean([check.randomised for check in checks]),
            mean([score[name]["in_boxes"] for score in scores], ".0%"),
        )
        rows[row] = np.mean([check.faithfulness for check in checks])
    print_table(
        ("Map", "Deletion", "Insertion", "Difference", "Likeness", "In boxes"),
        sorted(rows, key=rows.__getitem__, reverse=True),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("IDPS_DATA") or None)
    parser.add_argument("--keep", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("give the data folder, or set IDPS_DATA")
    frames = read_boxed_frames(arguments.data / "ipcl")
    for target, cases in ((WORST, vessel_cases), (NETWORK, comparison_cases)):
        scores = []
        for index, case in enumerate(cases(frames)):
            kept = arguments.keep and arguments.keep / f"{target}-{case[0].path.stem}.json"
            if kept and kept.exists():
                scores.append(json.loads(kept.read_bytes()))
                continue
            methods, _ = choose_methods("all", target)
            scores.append(score(case, [*methods, *BASELINES], thorough=not index % SLOW_EVERY))
            if kept:
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_text(json.dumps(scores[-1]))
        print(f"--target {target}, {len(scores)} frames")
        report(one_of_each_group(frames), scores)


if __name__ == "__main__":
    main()

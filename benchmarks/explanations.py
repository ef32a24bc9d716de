"""Score every attribution method on real frames, with networks that never saw them.

The vessel network is the one trained on simulation alone. The comparison network is trained here,
out of fold, to tell B1 frames from B2 and B3; its ImageNet weights must be in Hugging Face's cache.
Each is asked to explain the people's label. A frame takes over a minute on one core.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property, partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

import idps
from benchmarks.held_out import print_table, with_interval
from classifiers import JES_TYPES
from fitting.performance import Calls, performance_of
from idps.baseline import find_weights
from idps.baseline.head_training import Encoded, HeadTrainer, trunk_features
from idps.baseline.resnet import ResNet, Top, from_imagenet, prepare
from idps.explanations import METHODS, Checks
from idps.explanations.catalogue import (
    FAILS_FROM,
    FLATNESS,
    NETWORK,
    WORST,
    choose_methods,
    default_method,
)
from idps.explanations.methods import attribute
from idps.explanations.network_outputs import NetworkOutput, call_subject, region_subject
from idps.explanations.sanity_checks import Checker
from idps.network.torch_runtime import load_network
from idps.training.boxes import BoxedFrame, read_boxed_frames

B1 = JES_TYPES.index("B1") + 1
PEAK = 0.01  # the share of the field that a map is taken to point at
SLOW = ("occlusion", "lime", "shap")
SLOW_EVERY = 4  # Their randomisation check doubles the time, so only every fourth frame has it.
UNEVEN = 5  # how many frames flatness is scored on
BASELINES = {"edges": "*Edge filter*", "random": "*Random map*"}

Scores = dict[str, dict]


def one_of_each_group(frames: list[BoxedFrame]) -> list[BoxedFrame]:
    """Frames of a group look alike, so the one with the worst type stands for it.

    The types take turns, so that the first few frames are mixed too.
    """
    chosen = {f.group: f for f in sorted(frames, key=lambda f: (f.types.max(), f.path))}.values()
    by_type = ([f for f in chosen if f.types.max() == kind] for kind in (B1, B1 + 1, B1 + 2))
    return [frame for turn in zip_longest(*by_type) for frame in turn if frame]


class Networks:
    """What is explained. Nothing is trained until it is needed."""

    def __init__(self, frames: list[BoxedFrame]) -> None:
        self._frames, self._truth = frames, np.array([f.types.max() > B1 for f in frames])
        self._groups = np.array([frame.group for frame in frames])
        self._folds = np.array([frame.fold for frame in frames])
        weights = Path(idps.__file__).parent / "training" / "pretrained.safetensors"
        self._vessels = load_network(weights.read_bytes())

    def subject(self, target: str, frame: BoxedFrame) -> tuple[NetworkOutput, np.ndarray | None]:
        """With which of the frame's boxes its maps should point into."""
        worst = frame.types.max()
        if target == FLATNESS:
            return region_subject(self._vessels, frame.view, "relief"), None
        if target == WORST:
            kind = JES_TYPES[worst - 1]
            return region_subject(self._vessels, frame.view, kind), frame.types == worst
        network, tops, _ = self._comparison
        network.top = tops[frame.fold]
        wanted = frame.types > B1 if worst > B1 else frame.types == B1
        return call_subject(network, frame.view, positive=worst > B1), wanted

    def auc(self) -> str:
        _, tops, learner = self._comparison
        scores = [learner.score(tops[fold], np.array([i])) for i, fold in enumerate(self._folds)]
        logits = np.concatenate(scores)
        auc = performance_of(self._truth, Calls(logits, logits >= 0), self._groups).auc
        return f"{auc.value:.2f} ({auc.low:.2f} to {auc.high:.2f})"

    @cached_property
    def _comparison(self) -> tuple[ResNet, dict[int, Top], HeadTrainer]:
        network = from_imagenet(find_weights())
        encodings = (trunk_features(network, prepare(frame.view), "cpu") for frame in self._frames)
        features, pooled = zip(*encodings, strict=True)
        encoded = Encoded(features, np.array(pooled), np.arange(len(self._frames)))
        learner = HeadTrainer(network.top, encoded, self._truth, self._groups, "cpu")
        tops = {k: learner.train(np.flatnonzero(self._folds != k)) for k in set(self._folds)}
        return network, tops, learner


def score(networks: Networks, target: str, frame: BoxedFrame, index: int) -> Scores:
    subject, wanted = networks.subject(target, frame)
    checker = Checker(subject, seed=index)
    baselines = {"edges": checker.edge_map, "random": checker.random_map}
    scores = {}
    for name in (*choose_methods("all", target)[0], *baselines):
        start = time.process_time()
        plane = baselines[name]() if name in baselines else attribute(subject, name)
        seconds = time.process_time() - start
        shuffle = name in METHODS and not (name in SLOW and index % SLOW_EVERY)
        upright = subject.to_view(plane, frame.view.inside.shape)
        scores[name] = {
            "checks": asdict(checker.check(plane, name if shuffle else None)),
            "in_boxes": None if wanted is None else in_boxes(upright, frame, wanted),
            "seconds": seconds,
        }
    return scores


def in_boxes(plane: np.ndarray, frame: BoxedFrame, wanted: np.ndarray) -> float:
    """The share of a map's highest pixels that lie in the wanted boxes."""
    boxed, inside = np.zeros_like(frame.view.inside), frame.view.inside
    for left, top, right, bottom in frame.boxes[wanted]:
        boxed[top:bottom, left:right] = True
    order = np.lexsort((np.random.default_rng(0).random(inside.sum()), -plane[inside]))
    return boxed[inside][order[: round(PEAK * len(order))]].mean()


def report(target: str, frames: list[BoxedFrame], scores: list[Scores]) -> None:
    def mean(values: np.ndarray, form: str = ".2f") -> str:
        known = np.flatnonzero(np.isfinite(values))
        if not len(known):
            return ""
        return with_interval([frames[i] for i in known], lambda i: values[known][i].mean(), form)

    rows, differences, passed = {}, {}, []
    for name in scores[0]:
        checks = [Checks(**score[name]["checks"]) for score in scores]
        likeness = np.array([check.randomised for check in checks], float)
        differences[name] = np.array([check.faithfulness for check in checks])
        if name in METHODS and np.nanmean(likeness) < FAILS_FROM:
            passed.append(name)
        rows[name] = (
            BASELINES.get(name) or METHODS[name].title,
            f"{np.mean([check.deletion_area for check in checks]):.2f}",
            f"{np.mean([check.insertion_area for check in checks]):.2f}",
            mean(differences[name]),
            mean(likeness),
            mean(np.array([score[name]["in_boxes"] for score in scores], float), ".0%"),
            f"{np.median([score[name]['seconds'] for score in scores]):.1f}",
        )
    ranked = sorted(rows, key=lambda name: -differences[name].mean().round(6))
    print(f"--target {target}, frames {', '.join(frame.path.stem for frame in frames)}\n")
    print_table(
        ("Map", "Deletion", "Insertion", "Difference", "Likeness", "In boxes", "CPU s"),
        [rows[name] for name in ranked],
    )
    best, *others = (name for name in ranked if name in passed)
    print(f"Best of those that pass: {best}. The default is {default_method(target)}.")
    for name in (*others[:2], *BASELINES):
        print(f"Its lead over {name}: {mean(differences[best] - differences[name])}")
    print()


def remembered(folder: Path | None, name: str, work: Callable[[], Any]) -> Any:
    if folder is None:
        return work()
    if not (file := folder / f"{name}.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(work()))
    return json.loads(file.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("IDPS_DATA") or None)
    parser.add_argument("--frames", type=int, metavar="N", help="stop after this many")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save scores here, and resume")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("give the data folder, or set IDPS_DATA")
    frames = read_boxed_frames(arguments.data / "ipcl")
    networks, chosen = Networks(frames), one_of_each_group(frames)
    auc = remembered(arguments.keep, "auc", networks.auc)
    print(f"The comparison network's AUC, out of fold: {auc}\n", flush=True)
    uneven = sorted(chosen, key=lambda frame: -networks.subject(FLATNESS, frame)[0].output)
    plan = {WORST: chosen, NETWORK: chosen, FLATNESS: uneven[:UNEVEN]}
    scores: dict[str, list[Scores]] = {target: [] for target in plan}
    for index in range(arguments.frames or len(chosen)):
        for target, its_frames in plan.items():
            for frame in its_frames[index : index + 1]:
                work = partial(score, networks, target, frame, index)
                name = f"{target}-{frame.path.stem}"
                scores[target].append(remembered(arguments.keep, name, work))
    for target, its_frames in plan.items():
        report(target, its_frames[: len(scores[target])], scores[target])


if __name__ == "__main__":
    main()

"""Train the gastric locator on real polyp boxes, and report the share located out of fold.

    python -m benchmarks.polyps WORK

It compares all boxes with a quarter of them, supervised and semi-supervised. Frames with several
polyps are left out, as the model takes one lesion. WORK gets a table and overlays for each arm.

The locator shares no weights with the findings, and its encoder is frozen. So only its head is
trained here, on the stored features of a few distorted copies of each frame, where `idps train`
makes a new copy for every step.
"""

import argparse
import os
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch

from fitting.intervals import proportion
from idps.analysis.gastric import detect, iou
from idps.base import map_in_threads
from idps.core.gastric_findings import PLANE_COUNT
from idps.network import load_network
from idps.training.gastric.label_sheet import LabelledImage
from idps.training.gastric.optimisation import initial_weights, locator_loss
from idps.training.gastric.targets import GastricExample
from idps.training.loop import Schedule, optimise, stacked

CORNERS = ["x1", "y1", "x2", "y2"]
ARMS = ("all", "quarter", "quarter-semi")
COPIES, BATCH, RATE = 6, 8, 2e-3

LOCATOR = load_network(initial_weights(0)).locator


def read_frames(data: Path) -> pd.DataFrame:
    """Return the frames with one polyp. `kept` marks a quarter of each fold's examinations."""
    boxes = pd.read_csv(data / "boxes.csv").drop_duplicates("file", keep=False)
    frames = pd.read_csv(data / "frames.csv").merge(boxes)
    frames["kept"] = frames.groupby("fold").group.transform(lambda x: x.factorize()[0] % 4 == 0)
    return frames


@cache
def features(pixels: bytes, shape: tuple[int, ...]) -> torch.Tensor:
    image = torch.frombuffer(bytearray(pixels), dtype=torch.uint8).view(1, *shape)
    return LOCATOR.features(image).half()


@cache
def copies(example: GastricExample) -> list[dict[str, np.ndarray]]:
    crops = (
        example.crop(np.random.default_rng([*example.packed[0].shape, n])) for n in range(COPIES)
    )
    return [
        {
            "features": features(crop["image"].tobytes(), crop["image"].shape)[0].numpy(),
            "box": crop["box"],
            "known": crop["loss_weight"].astype(np.uint8),
        }
        for crop in crops
    ]


def train(
    head: torch.nn.Module, pools: list[list[GastricExample]], steps: int, file: Path
) -> torch.nn.Module:
    def batch(rng: np.random.Generator) -> list[dict[str, np.ndarray]]:
        drawn = (rng.choice(pool) for pool in pools for _ in range(BATCH // len(pools)))
        return [copies(example)[rng.integers(COPIES)] for example in drawn]

    def objective(head: torch.nn.Module, batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        planes = head(batch["features"].float())
        return {"locator": locator_loss(planes, batch["box"], batch["known"].float())}

    file.unlink(missing_ok=True)
    head = deepcopy(head).requires_grad_()
    return optimise(
        head, objective, stacked(batch), Schedule(steps=steps, rate=RATE), file, lambda *_: None
    )


def runtime_of(head: torch.nn.Module) -> Callable:
    def run(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        planes = head(features(image.tobytes(), image.shape).float())[0].numpy()
        return np.zeros(image.shape[:2]), np.pad(planes, ((PLANE_COUNT, 0), (0, 0), (0, 0)))

    return run


def run_fold(frames: pd.DataFrame, arm: str, steps: int, home: Path, fold: int) -> pd.DataFrame:
    """Return each held-out frame's result. The true box is drawn green, the found one blue."""
    training, file = frames[frames.fold != fold], home / f"{fold}.safetensors"
    pools = [[*training.example[training.kept | (arm == "all")]]]
    head = train(LOCATOR.head, pools, steps // 2 if arm == "quarter-semi" else steps, file)
    if arm == "quarter-semi":
        bare = (replace(x, box=None, visible=None) for x in training.example[~training.kept])
        boxed = [x for x in (x.pseudo_labelled(runtime_of(head), ()) for x in bare) if x.located]
        head = train(head, [*pools, boxed or pools[0]], steps // 2, file)
    rows = {}
    for index, row in frames[frames.fold == fold].iterrows():
        image, inside = row.example.unpack()
        found = detect(runtime_of(head), image, inside)
        overlap = 0.0 if found.box is None else iou(found.box, row.example.box)
        rows[index] = {"overlap": overlap, "confidence": found.confidence, "several": found.several}
        for box, colour in ((row.example.box, (0, 255, 0)), (found.box, (0, 128, 255))):
            if box is not None:
                cv2.rectangle(image, *box.round().astype(int).reshape(2, 2).tolist(), colour)
        cv2.imwrite(str(home / row.file), image[..., ::-1])
    return pd.DataFrame.from_dict(rows, "index")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--data", type=Path, default=os.environ.get("IDPS_DATA"))
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS)
    parser.add_argument("--steps", type=int, default=600)
    arguments = parser.parse_args()
    frames = read_frames(data := arguments.data / "stomach")
    entries = (
        LabelledImage(data / "frames" / row.file, row.file, box=tuple(row[CORNERS]))
        for _, row in frames.iterrows()
    )
    frames["example"] = [*map_in_threads(GastricExample.of, entries, 4)]
    [*map_in_threads(copies, frames.example, 4)]
    for arm in arguments.arms:
        (home := arguments.work / arm).mkdir(parents=True, exist_ok=True)
        folds = map_in_threads(partial(run_fold, frames, arm, arguments.steps, home), range(4), 4)
        table = frames.drop(columns="example").join(pd.concat(folds))
        table.to_csv(arguments.work / f"{arm}.csv", index=False)
        for least in (0.5, 0.25):
            share = proportion((table.overlap >= least).to_numpy(), table.group.to_numpy())
            print(
                f"{arm}: {share.value:.2f} ({share.low:.2f} to {share.high:.2f}) of "
                f"{len(table)} frames overlap by {least}",
                flush=True,
            )


if __name__ == "__main__":
    main()

"""Train the gastric locator on real polyp boxes, and report the share located out of fold.

    python -m benchmarks.polyps WORK

It compares all boxes with a quarter of them, supervised and semi-supervised. Frames with several
polyps are left out, as the model takes one lesion. It resumes in the same folder.
"""

import argparse
import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import cv2
import pandas as pd
import torch

import idps
from fitting.intervals import proportion
from idps.analysis.gastric import locator
from idps.core import NETWORK, Bundle
from idps.core.gastric_findings import PLANE_COUNT
from idps.network import Network, OpenVinoRuntime
from idps.training.gastric import pipeline, targets
from idps.training.gastric.label_sheet import LabelledImage
from idps.training.onnx_export import weights_of

CORNERS = ["x1", "y1", "x2", "y2"]
# Whether only a quarter of the boxes are used, and whether training is semi-supervised.
ARMS = {"all": (False, False), "quarter": (True, False), "quarter-semi": (True, True)}


def read_frames(data: Path, folds: int) -> pd.DataFrame:
    """Return the frames with one polyp. `kept` marks a quarter of each fold's examinations."""
    boxes = pd.read_csv(data / "boxes.csv").drop_duplicates("file", keep=False)
    frames = pd.read_csv(data / "frames.csv").merge(boxes).rename(columns={"group": "patient"})
    frames["fold"] %= folds
    frames["kept"] = frames.groupby("fold").patient.transform(lambda x: x.factorize()[0] % 4 == 0)
    return frames


def imagenet_weights(seed: int) -> bytes:
    torch.manual_seed(seed)
    return weights_of(Network(pretrained=True, regions=PLANE_COUNT))


def train(home: Path, data: Path, frames: pd.DataFrame, arm: str, steps: int | None) -> None:
    quarter, semi = ARMS[arm]
    (home / "data").mkdir(parents=True, exist_ok=True)
    for name in frames.file:
        shutil.copyfile(data / "frames" / name, home / "data" / name)
    boxes = frames[CORNERS][frames.kept | (not quarter)]
    frames[["file", "patient"]].join(boxes).to_csv(home / "data/findings.csv", index=False)
    idps.train(
        home / "data", home / "model", semi_supervised=semi, hold_out_patients=[], steps=steps
    )


def locate(home: Path, data: Path, frames: pd.DataFrame) -> pd.Series:
    """Return each frame's overlap, 0 without a box. The true box is drawn green, the found blue."""
    runtime, overlaps = OpenVinoRuntime(Bundle.load(home / "model").files[NETWORK]), {}
    (home / "overlays").mkdir(exist_ok=True)
    for index, row in frames.iterrows():
        entry = LabelledImage(data / "frames" / row.file, row.file, box=tuple(row[CORNERS]))
        example = targets.GastricExample.of(entry)
        image, inside = example.unpack()
        found = locator.detect(runtime, image, inside).box
        overlaps[index] = 0.0 if found is None else locator.iou(found, example.box)
        for box, colour in ((example.box, (0, 255, 0)), (found, (0, 128, 255))):
            if box is not None:
                cv2.rectangle(image, *box.round().astype(int).reshape(2, 2).tolist(), colour)
        cv2.imwrite(str(home / "overlays" / f"{row.file}.png"), image[..., ::-1])
    return pd.Series(overlaps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the models and overlays")
    parser.add_argument("--data", type=Path, default=os.environ.get("IDPS_DATA"))
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=[*ARMS])
    parser.add_argument("--folds", type=int, choices=(2, 4), default=4)
    parser.add_argument("--fold", type=int, help="hold out only this fold, counted from 0")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--size", type=int, default=locator.SIZE, help="a multiple of 32 pixels")
    parser.add_argument("--imagenet", action="store_true", help="start from ImageNet alone")
    arguments = parser.parse_args()
    data = arguments.data / "stomach"
    frames = read_frames(data, arguments.folds)
    tested = frames if arguments.fold is None else frames[frames.fold == arguments.fold]
    with ExitStack() as patches:
        for module in (locator, targets):
            patches.enter_context(patch.object(module, "SIZE", arguments.size))
        if arguments.imagenet:
            patches.enter_context(patch.object(pipeline, "initial_weights", imagenet_weights))
        for arm in arguments.arms:
            parts = []
            for fold, held_out in tested.groupby("fold"):
                home = arguments.work / f"{arm}-{fold}"
                if not (home / "model/training.json").exists():
                    train(home, data, frames[frames.fold != fold], arm, arguments.steps)
                parts.append(locate(home, data, held_out))
            overlaps = pd.concat(parts)[tested.index].to_numpy()
            for least in (0.5, 0.25):
                share = proportion(overlaps >= least, tested.patient.to_numpy())
                print(
                    f"{arm}: {share.value:.2f} ({share.low:.2f} to {share.high:.2f}) of "
                    f"{len(tested)} frames overlap by {least}",
                    flush=True,
                )
            tested.assign(overlap=overlaps).to_csv(arguments.work / f"{arm}.csv", index=False)


if __name__ == "__main__":
    main()

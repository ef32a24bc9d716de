"""The speed baseline: the system as it would first be written, with a network for each job.

    python -m benchmarks.plain FOLDER

Two U-Nets (ResNet-34, 512 px) and five ResNet-50s (224 px) in eager PyTorch on every core, then
scikit-image and skan. The weights are random, which costs the same time but finds no vessels, so
skan measures the PNG mask that lies beside each JPEG in FOLDER. The first frame is not timed.
It prints a frame's mean seconds of CPU and of elapsed time, as JSON.
"""

import argparse
import csv
import io
import json
import time
from pathlib import Path

import numpy as np
import segmentation_models_pytorch as smp
import torch
import torchvision
from PIL import Image
from torchvision.transforms.functional import to_tensor

from benchmarks.measuring import pooled, with_skan


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    segmenters = [smp.Unet("resnet34", encoder_weights=None).eval() for _ in range(2)]
    classifiers = [torchvision.models.resnet50(num_classes=2).eval() for _ in range(5)]
    table, seconds = csv.writer(io.StringIO()), []
    for path in sorted(parser.parse_args().folder.glob("*.jpg")):
        mask = np.asarray(Image.open(path.with_suffix(".png"))) > 0
        start = time.process_time(), time.perf_counter()
        image = Image.open(path).convert("RGB")
        large, small = (to_tensor(image.resize((side, side)))[None] for side in (512, 224))
        areas = [(network(large) > 0).sum().item() for network in segmenters]
        votes = [network(small).softmax(1)[0, 1].item() for network in classifiers]
        table.writerow([path.name, *areas, *votes, *pooled(with_skan(mask))])
        seconds.append(np.subtract((time.process_time(), time.perf_counter()), start))
    print(json.dumps(np.mean(seconds[1:], axis=0).tolist()))


if __name__ == "__main__":
    main()

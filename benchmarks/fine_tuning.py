"""What fine-tuning gains, and what it forgets. Each demonstration trains for a few minutes.

scope   Corrects part of a few simulated frames from an unfamiliar scope, as a reviewer would,
        trains on the run, and scores other frames against the simulator's truth.
retina  Trains on ten children of data/retina, and scores the masks of the other four.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

import idps
from classifiers import JES_TYPES
from idps.batch.morphometry import read_vessel_mask
from idps.corrections import Action, Change, Edit, History, Shape, Step
from idps.inputs import View, read_mask, take_view
from idps.simulator import (
    OUT_OF_DISTRIBUTION_KINDS,
    Scene,
    SimulatedFrame,
    simulate,
    simulate_impostor,
)
from idps.training import train
from idps.training.fine_tuning.mask_metrics import ConfusionCounts, compare
from idps.training.labels import Mark, Truth

SIZE = (864, 752)
CORRECTED, OTHERS = range(100, 105), range(400, 418)
WINDOW = np.s_[100:400, 140:440]  # of the view: about a third of the field
HELD_OUT_CHILDREN = ("11", "12", "13", "14")


def usual(seed: int) -> SimulatedFrame:
    worst = JES_TYPES[1 + seed % 3]
    return simulate(seed, Scene(worst=worst, avas=8 * (worst == "B2"), artefacts=0.3), size=SIZE)


def unfamiliar(seed: int) -> SimulatedFrame:
    return through_fibres(usual(seed), seed)


def through_fibres(frame: SimulatedFrame, seed: int) -> SimulatedFrame:
    """Soft and veiled, under the dark mesh between a bundle's fibres."""
    y, x = np.indices(frame.inside.shape)
    angles = np.random.default_rng(seed).uniform(0, np.pi) + np.arange(3) * 2 * np.pi / 3
    waves = sum(np.cos(0.42 * (x * np.cos(a) + y * np.sin(a))) for a in angles)
    soft = cv2.GaussianBlur(frame.picture.astype(np.float32), (0, 0), 1.0)
    veiled = 0.7 * soft + 0.3 * frame.picture[frame.inside].mean(0)
    image = veiled * ((1 - 0.16 * np.clip(-waves, 0, 1)) * frame.inside)[..., None]
    return replace(frame, picture=image.astype(np.uint8))


def truth_of(frame: SimulatedFrame) -> Truth:
    marks = np.where(frame.vessel > 0.5, frame.types, (frame.avas > 0) * Mark.AVA)
    return Truth(np.where(frame.unassessable, Mark.UNLABELLED, marks).astype(np.uint8))


def edits_for(frame: SimulatedFrame, result: idps.FrameResult) -> tuple[Edit, ...]:
    """Within `WINDOW`, erase what is no vessel, paint what was missed and retype what is wrong."""
    evidence = result.evidence
    view = take_view(frame.picture, evidence.field)
    left, top, right, bottom = view.field.box
    true = cv2.resize(
        truth_of(frame).marks[top:bottom, left:right],
        view.inside.shape[::-1],
        interpolation=cv2.INTER_NEAREST_EXACT,
    )
    within = np.zeros_like(view.inside)
    within[WINDOW] = True
    is_vessel, found = ((plane >= Mark.A) & (plane <= Mark.B3) for plane in (true, evidence.labels))
    false = found & ~_grown(is_vessel) & within
    edits = _edit(Action.ERASE, _grown(false) & ~_grown(is_vessel), view)
    for code, name in enumerate(JES_TYPES, 1):
        own = (true == code) & within
        edits += _edit(Action.RETYPE, _grown(own) & found & (evidence.labels != code), view, name)
        edits += _edit(Action.PAINT, own & ~_grown(found), view, name)
    return edits


def _grown(plane: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return cv2.dilate(plane.view(np.uint8), np.ones((5, 5), np.uint8)) > 0


def _edit(
    action: Action, pixels: NDArray[np.bool_], view: View, jes_type: str | None = None
) -> tuple[Edit, ...]:
    return (Edit(action, Shape.around(pixels, view), jes_type),) if pixels.sum() > 20 else ()


def reviewed_run(folder: Path, seeds: Iterable[int]) -> Path:
    """Score a frame for each of a few patients, take in any that is refused, and correct it."""
    frames = {f"patient-{seed}": unfamiliar(seed) for seed in seeds}
    for name, frame in frames.items():
        (folder / "frames" / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(frame.picture).save(folder / "frames" / name / "1.png")
    out, analyzer = folder / "run", idps.Analyzer(any_frame=True)
    run = idps.score(folder / "frames", out, reports=False, workers=1)
    if not (history := History.load(out)).steps:
        for lesion in run.lesions:
            (result,) = lesion.frames
            edits = edits_for(frames[lesion.lesion], analyzer.analyze_frame(result.path))
            change = Change(result.key, add=edits, switches={"taken_in": result.status != "scored"})
            history = history.add(Step("corrected", (change,)))
    return out


def show(title: str, frames: Iterable[SimulatedFrame], models: list[idps.Analyzer]) -> None:
    counts = ConfusionCounts(), ConfusionCounts()
    for frame in frames:
        for count, model in zip(counts, models, strict=True):
            result = model.analyze_frame(frame.picture)
            count.add(truth_of(frame), result.evidence.mask(), accepted=result.status == "scored")
    print(f"\n{title}")
    for measure in compare(*counts):
        print(f"  {measure.meaning:40} {measure.before:.3f} → {measure.after:.3f}")


def scope(work: Path, data: Path | None, steps: int | None) -> None:
    train(reviewed_run(work, CORRECTED), work / "scope", hold_out_patients=[], steps=steps)
    models = [idps.Analyzer(folder, any_frame=True) for folder in (None, work / "scope")]
    show(f"{len(OTHERS)} other simulated frames of that scope", map(unfamiliar, OTHERS), models)
    show("The same scenes through the usual scope", map(usual, OTHERS), models)
    impostors = [
        simulate_impostor(seed, kind) for seed in range(4) for kind in OUT_OF_DISTRIBUTION_KINDS
    ]
    refusable = {
        "Simulated impostors": [frame.picture for frame in impostors],
        "Those through that scope": [through_fibres(f, n).picture for n, f in enumerate(impostors)],
    }
    if data:
        refusable["White-light frames"] = sorted((data / "white-light").rglob("*.jpg"))
    print()
    for title, images in refusable.items():
        refused = (sum(m.analyze_frame(p).status != "scored" for p in images) for m in models)
        print(f"{title} refused, of {len(images)}: {' → '.join(map(str, refused))}")
    if data:
        paths = sorted((data / "ipcl/frames").glob("*.jpg"))
        pairs = [[model.analyze_frame(path) for model in models] for path in paths]
        threshold = models[0].model.threshold
        for title, said in (
            ("worst type", lambda frame: frame.jes_type),
            ("call", lambda frame: frame.probability and frame.probability >= threshold),
        ):
            same = sum(said(old) == said(new) for old, new in pairs)
            print(f"Real frames that keep their {title}: {same} of {len(pairs)}")


def retina(work: Path, data: Path, steps: int | None) -> None:
    folder, model = data / "retina", work / "retina"
    trained = train(folder, model, masks="obs1", hold_out_patients=HELD_OUT_CHILDREN, steps=steps)
    print(*trained.summary.lines(), sep="\n")
    images = [p for child in HELD_OUT_CHILDREN for p in (folder / "images").glob(f"*_{child}*")]
    analyzer = idps.Analyzer(model, any_frame=True)
    idps.score(images, work / "masks", analyzer=analyzer, save_masks=True, reports=False)
    stems = sorted(path.stem for path in images)
    ours = np.stack([read_vessel_mask(next(work.glob(f"masks/masks/*{s}.png"))) for s in stems])
    first, second = (
        np.stack([read_mask(next(folder.glob(f"{name}/{s}*"))) > 0 for s in stems])
        for name in ("obs1", "obs2")
    )
    print("\nDice of the saved masks, pooled and for the worst picture")
    for title, one, other in (
        ("idps, first observer", ours, first),
        ("idps, second observer", ours, second),
        ("The two observers", first, second),
    ):
        both, either = (one & other).sum((1, 2)), one.sum((1, 2)) + other.sum((1, 2))
        print(f"  {title:24} {2 * both.sum() / either.sum():.3f}  {(2 * both / either).min():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=("scope", "retina"))
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("IDPS_DATA") or None)
    parser.add_argument("--keep", type=Path, help="a folder to work in, which is kept")
    parser.add_argument("--steps", type=int)
    arguments = parser.parse_args()
    if arguments.what == "retina" and arguments.data is None:
        parser.error("give the data folder, or set IDPS_DATA")
    with tempfile.TemporaryDirectory() as scratch:
        demonstration = {"scope": scope, "retina": retina}[arguments.what]
        demonstration(arguments.keep or Path(scratch), arguments.data, arguments.steps)
    print(f"\nCPU time: {time.process_time():.0f} s")


if __name__ == "__main__":
    main()

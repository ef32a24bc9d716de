"""Rebuild a model from boxed frames, starting from weights that have seen no real frame."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from idps.core import CARD, DEPTH, NETWORK, RULES, SEEN, Bundle, Provenance, Rules
from idps.errors import InputError, UsageError
from idps.network import OpenVinoRuntime
from idps.training.boxes import BoxedFrame, read_boxed_frames
from idps.training.calibration import Calibration, calibrate, sight
from idps.training.card import write_card
from idps.training.checkpoints import CheckpointStore
from idps.training.export import export
from idps.training.loop import Schedule
from idps.training.options import Options
from idps.training.recipe import adapt, pretrain
from idps.training.summary import Trained
from idps.version import __version__

PRETRAINED = Path(__file__).with_name("pretrained.safetensors")
"""The network after simulation alone. It has seen no real frame, so any fold can start from it."""

_STEPS = 2200


def rebuild(
    options: Options,
    *,
    hold_out: int | None = None,
    folds: Path | None = None,
    surface: Path | None = None,
    pretrain_steps: int = 0,
) -> Trained:
    """Train from `PRETRAINED`, or with `pretrain_steps` from ImageNet, and save the model.

    With `folds`, each fold also gets a model there, whose network and prior were fitted
    without that fold's frames, and the model gets a prior fitted on all of their output.
    Without it, the shipped prior is carried over, and every output says so.
    """
    data, seed = options.data, options.seed
    frames = _without(read_boxed_frames(data, surface=surface, encoding=options.encoding), hold_out)
    numbers = sorted({frame.fold for frame in frames if frame.fold is not None})
    if folds and len(numbers) < 3:
        raise InputError(f"--folds needs at least three folds in {data / 'frames.csv'}")
    checkpoints = CheckpointStore(folds or options.out, options.progress)
    plan = Schedule(steps=options.steps or _STEPS, rate=1.2e-3, seed=seed, device=options.device)
    if pretrain_steps:
        first = replace(plan, steps=pretrain_steps, rate=3e-3)
        start = checkpoints.once("Simulation", b"", first, pretrain)
    else:
        start = PRETRAINED.read_bytes()

    def train(used: Sequence[BoxedFrame], stage: str) -> dict[str, bytes]:
        parts = (array.tobytes() for f in used for array in (f.view.picture, f.boxes, f.types))
        surfaces = repr([frame.nodular for frame in used]).encode()
        inputs = hashlib.sha256(start + b"".join(parts) + surfaces).digest()
        return export(checkpoints.once(stage, inputs, plan, partial(adapt, start, used)))

    calibration = None
    if folds:
        networks = {n: train(_without(frames, n), f"Fold {n}") for n in numbers}
        runtimes = {n: OpenVinoRuntime(files[NETWORK], exact=True) for n, files in networks.items()}
        sightings = [sight(f, runtimes[f.fold]) for f in frames if f.fold is not None]
        for number, files in networks.items():
            others = calibrate([s for s in sightings if s.frame.fold != number], seed)
            name, used = f"fold-{number}", _without(frames, number)
            _assemble(name, files, used, plan, others).save(folds / name)
        calibration = calibrate(sightings, seed)
    name = "idps-oesophagus" if hold_out is None else f"fold-{hold_out}"
    bundle = _assemble(name, train(frames, "Training"), frames, plan, calibration)
    trained = Trained(options.out, bundle).save()
    if not folds:
        checkpoints.tidy()
    return trained


def _without(frames: Sequence[BoxedFrame], fold: int | None) -> list[BoxedFrame]:
    """The frames outside one fold, checked to share no group with it."""
    if fold is None:
        return list(frames)
    held = {frame.group for frame in frames if frame.fold == fold}
    rest = [frame for frame in frames if frame.fold != fold]
    if not held or not rest:
        raise UsageError(f"frames.csv must have frames both in fold {fold} and outside it.")
    if shared := sorted(held & {frame.group for frame in rest}):
        raise InputError(f"Group {shared[0]} is in fold {fold} and in another; keep groups whole.")
    return rest


def _assemble(
    name: str,
    network: dict[str, bytes],
    frames: Sequence[BoxedFrame],
    plan: Schedule,
    calibration: Calibration | None,
) -> Bundle:
    marks = [mark for frame in frames for mark in frame.marks]
    if calibration:
        depth, seen = calibration.depth, Provenance().fitted_on(marks)
    else:
        shipped = Bundle.load()
        seen = replace(shipped.seen, trained=frozenset())
        basis = shipped.depth.specification
        note = " It was fitted for the shipped network, not for this model's."
        depth = replace(
            shipped.depth, specification=replace(basis, fitted_on=basis.fitted_on + note)
        )
    files = {**network, RULES: Rules().to_json().encode(), DEPTH: depth.to_json().encode()}
    version = f"{__version__}+{Bundle(name, '', files).digest[:8]}"
    card = write_card(name, version, frames, plan.steps, plan.seed, depth, calibration)
    record = seen.also_trained_on(marks).to_json()
    return Bundle(name, version, {**files, CARD: card.encode(), SEEN: record.encode()})

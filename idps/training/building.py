"""Rebuild a model from boxed frames, starting from weights that have seen no real frame."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from numpy.typing import NDArray
from torch import nn

from idps.core import CARD, DEPTH, NETWORK, RULES, SEEN, WEIGHTS, Bundle, Provenance
from idps.errors import InputError, UsageError
from idps.network import TorchRuntime, open_runtime
from idps.training.boxes import BoxedFrame, read_boxed_frames
from idps.training.calibration import REBUILT_RULES, Calibration, calibrate, measure_views
from idps.training.card import write_card
from idps.training.checkpoints import CheckpointStore
from idps.training.classifier import KindMixture, train_classifier
from idps.training.examples import Example
from idps.training.export import export, export_classifier
from idps.training.loop import Progress, Schedule
from idps.training.options import Options
from idps.training.other_frames import OtherFrame, read_other_frames
from idps.training.recipe import Mixture, train_network
from idps.training.summary import Trained
from idps.training.weak_labels import from_boxes
from idps.version import __version__

PRETRAINED = Path(__file__).with_name("pretrained.safetensors")
"""The network after simulation alone. It has seen no real frame, so any fold can start from it."""

_STEPS = 8000
_CLASSIFIER_SHARE = 0.25  # of the steps
_PRETRAINING_RATE, _RATE, _CLASSIFIER_RATE = 2.5e-3, 1.5e-3, 6e-4

Frame = TypeVar("Frame", BoxedFrame, OtherFrame)


@dataclass(frozen=True)
class TrainingSet:
    """Boxed ME-NBI frames, and real frames that are not ME-NBI."""

    frames: Sequence[BoxedFrame]
    others: Sequence[OtherFrame] = ()

    def without(self, fold: int | None) -> "TrainingSet":
        """The frames outside one fold, checked to share no group with it."""
        if fold is None:
            return self
        rest = TrainingSet(_outside(self.frames, fold), _outside(self.others, fold))
        if len(rest.frames) in (0, len(self.frames)):
            raise UsageError(f"frames.csv must have frames both in fold {fold} and outside it.")
        if self.others and not rest.others:
            raise UsageError(f"The other frames are all in fold {fold}. Give them several folds.")
        return rest

    def digest(self) -> bytes:
        arrays: Iterable[NDArray] = (
            *(array for f in self.frames for array in (f.view.picture, f.boxes, f.types)),
            *(array for f in self.others for array in (f.picture, f.polyps)),
        )
        digest = hashlib.sha256(repr([(f.nodular, f.group) for f in self.frames]).encode())
        for array in arrays:
            digest.update(array.tobytes())
        return digest.digest()


def rebuild(
    options: Options,
    *,
    hold_out: int | None = None,
    folds: Path | None = None,
    surface: Path | None = None,
    other_frames: Path | None = None,
    pretrain_steps: int = 0,
) -> Trained:
    """Train from `PRETRAINED`, or with `pretrain_steps` from ImageNet, and save the model.

    With `folds`, each fold also gets a model there, which was trained and fitted without that
    fold's frames, and the model gets a prior fitted on all of their output. Without it, the
    shipped prior is carried over, and every output says so. Without `other_frames`, so is the
    shipped frame classifier.
    """
    data = TrainingSet(
        read_boxed_frames(options.data, surface=surface, encoding=options.encoding),
        read_other_frames(other_frames, options.encoding) if other_frames else (),
    ).without(hold_out)
    numbers = sorted({frame.fold for frame in data.frames if frame.fold is not None})
    if folds and len(numbers) < 3:
        raise InputError(f"--folds needs at least three folds in {options.data / 'frames.csv'}")
    sets = {fold: data.without(fold) for fold in (*(numbers if folds else ()), None)}
    checkpoints = CheckpointStore(folds or options.out, options.progress)
    plan = Schedule(
        steps=options.steps or _STEPS,
        rate=_RATE,
        seed=options.seed,
        device=options.device,
        graph=True,
    )
    start = PRETRAINED.read_bytes()
    if pretrain_steps:
        first = replace(plan, steps=pretrain_steps, rate=_PRETRAINING_RATE)
        start = checkpoints.once("Simulation", b"", first, partial(train_network, None, Mixture()))
    teacher = TorchRuntime(start, plan.device)

    @cache
    def example(frame: BoxedFrame) -> Example:
        return from_boxes(frame, teacher)

    def network(used: TrainingSet, schedule: Schedule, path: Path, report: Progress) -> nn.Module:
        mixture = Mixture(used.frames, [example(frame) for frame in used.frames], used.others)
        return train_network(start, mixture, schedule, path, report)

    def train(stage: str, used: TrainingSet) -> dict[str, bytes]:
        inputs = used.digest()
        files = export(checkpoints.once(stage, start + inputs, plan, partial(network, used)))
        if not used.others:
            return files | Bundle.load().classifier_files
        steps = max(round(plan.steps * _CLASSIFIER_SHARE), 1)
        short = replace(plan, steps=steps, rate=_CLASSIFIER_RATE)
        job = partial(train_classifier, KindMixture(used.frames, used.others))
        return files | export_classifier(
            checkpoints.once(f"{stage}, classifier", inputs, short, job)
        )

    networks = {n: train("Training" if n is None else f"Fold {n}", s) for n, s in sets.items()}
    name = "idps-oesophagus" if hold_out is None else f"fold-{hold_out}"
    bundles = assemble(name, networks, data, plan)
    for fold, bundle in bundles.items():
        if folds and fold is not None:
            bundle.save(folds / bundle.name)
    trained = Trained(options.out, bundles[None]).save()
    if not folds:
        checkpoints.tidy()
    return trained


def assemble(
    name: str, networks: Mapping[int | None, dict[str, bytes]], data: TrainingSet, plan: Schedule
) -> dict[int | None, Bundle]:
    """Give the networks of each fold, and under None those of all frames, a prior and a card."""
    views = {}
    for fold, files in networks.items():
        if fold is not None:
            runtime = open_runtime(files[NETWORK], files[WEIGHTS], "cpu", "f32")
            frames = [frame for frame in data.frames if frame.fold == fold]
            others = [frame for frame in data.others if frame.fold == fold]
            views[fold] = measure_views(frames, others, runtime, plan.seed)
    bundles = {}
    for fold, files in networks.items():
        measured = [view for other, some in views.items() if other != fold for view in some]
        calibration = calibrate(measured, plan.seed) if views else None
        own_name = name if fold is None else f"fold-{fold}"
        bundles[fold] = _bundle(own_name, files, data.without(fold), plan, calibration)
    return bundles


def _outside(frames: Sequence[Frame], fold: int) -> list[Frame]:
    held = {frame.group for frame in frames if frame.fold == fold}
    rest = [frame for frame in frames if frame.fold != fold]
    if shared := sorted(held & {frame.group for frame in rest}):
        raise InputError(f"Group {shared[0]} is in fold {fold} and in another; keep groups whole.")
    return rest


def _bundle(
    name: str,
    networks: dict[str, bytes],
    data: TrainingSet,
    plan: Schedule,
    calibration: Calibration | None,
) -> Bundle:
    marks = [mark for frame in data.frames for mark in frame.marks]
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
    files = {**networks, RULES: REBUILT_RULES.to_json().encode(), DEPTH: depth.to_json().encode()}
    version = f"{__version__}+{Bundle(name, '', files).digest[:8]}"
    card = write_card(name, version, data.frames, len(data.others), plan, depth, calibration)
    record = seen.also_trained_on(marks).to_json()
    return Bundle(name, version, {**files, CARD: card.encode(), SEEN: record.encode()})

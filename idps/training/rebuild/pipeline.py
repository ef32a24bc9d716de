"""Rebuild a model from boxed frames, starting from weights that have seen no real frame."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from numpy.typing import NDArray
from torch import nn

from idps.core import CARD, DEPTH, NETWORK, PROVENANCE, RULES, WEIGHTS, Bundle, Provenance
from idps.errors import InputError, UsageError
from idps.network import FrameClassifier, TorchRuntime, open_runtime
from idps.training.boxes import BoxedFrame, read_boxed_frames
from idps.training.checkpoints import CheckpointStore
from idps.training.examples import Example
from idps.training.held_out_summary import Trained
from idps.training.loop import Schedule, StepReport
from idps.training.onnx_export import mean_weights, to_classifier_files, to_onnx_files
from idps.training.options import Options, with_progress
from idps.training.rebuild.calibration import REBUILT_RULES, Calibration, calibrate, measure_views
from idps.training.rebuild.card import write_card
from idps.training.rebuild.classifier_head import Embedded, embed, fit_head
from idps.training.rebuild.data_mixture import Mixture, train_network
from idps.training.rebuild.other_frames import OtherFrame, read_other_frames
from idps.training.rebuild.thumbnails import KindMixture
from idps.training.weak_labels import from_boxes
from idps.version import __version__

PRETRAINED = Path(__file__).parents[1] / "pretrained.safetensors"
"""The network after simulation alone. It has seen no real frame, so any fold can start from it."""

_STEPS = 5200
_PRETRAINING_RATE = 2.5e-3
_THUMBNAIL_SEEDS = 900
HEAD_SCHEDULE = Schedule(steps=1000, rate=2e-3)


class _Stage(NamedTuple):
    title: str
    share: float  # of the steps
    rate: float
    keep_stem: bool = True
    keep_statistics: bool = False


_STAGES: Sequence[_Stage] = (
    _Stage("", 0.5, 1.3e-3, keep_stem=False),
    _Stage(", later layers", 0.4, 1.2e-3),
    _Stage(", wide crops", 0.1, 2e-4, keep_statistics=True),
)
_STAGES_AFTER_FOLDS = (
    _Stage(", later layers", 1.1, 1.3e-3),
    _Stage(", wide crops", 0.2, 2.5e-4, keep_statistics=True),
)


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

    def only(self, fold: int) -> "TrainingSet":
        """The frames of one fold."""
        others = [frame for frame in self.others if frame.fold == fold]
        if not others:
            raise InputError(f"None of the other frames is in fold {fold}. Use the same folds.")
        return TrainingSet([frame for frame in self.frames if frame.fold == fold], others)

    def digest(self) -> bytes:
        arrays: Iterable[NDArray] = (
            *(array for f in self.frames for array in (f.view.image, f.boxes, f.types)),
            *(array for f in self.others for array in (f.image, f.polyps)),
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
    shipped frame classifier, which may have seen the held-out frames.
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
        rate=_PRETRAINING_RATE,
        seed=options.seed,
        device=options.device,
        graph=True,
    )
    start = PRETRAINED.read_bytes()
    if pretrain_steps:
        first = replace(plan, steps=pretrain_steps)
        start = checkpoints.run_stage(
            "Simulation", b"", first, partial(train_network, None, Mixture())
        )
    teacher = TorchRuntime(start, plan.device)

    @cache
    def example(frame: BoxedFrame) -> Example:
        return from_boxes(frame, teacher)

    def network(
        first: bytes, used: TrainingSet, schedule: Schedule, path: Path, report: StepReport
    ) -> nn.Module:
        mixture = Mixture(used.frames, [example(frame) for frame in used.frames], used.others)
        return train_network(first, mixture, schedule, path, report)

    encoder = cache(lambda: FrameClassifier(pretrained=True).eval())
    # Each thumbnail is made from the frames of one fold, so that every other fold can use it.
    parts: dict[int | None, TrainingSet] = {None: data}
    if folds and data.others:
        parts = {n: data.only(n) for n in numbers}

    @cache
    def embedded(part: int | None) -> Embedded:
        first = list(parts).index(part) + len(parts) * _THUMBNAIL_SEEDS * plan.seed
        count = math.ceil(min(_THUMBNAIL_SEEDS, plan.steps) / len(parts))
        seeds = with_progress(
            options.progress, "Thumbnails", range(first, first + count * len(parts), len(parts))
        )
        return embed(encoder(), KindMixture(parts[part].frames, parts[part].others), seeds)

    def head(fold: int | None, schedule: Schedule, path: Path, report: StepReport) -> nn.Module:
        used = [embedded(part) for part in parts if fold is None or part != fold]
        return fit_head(encoder(), used, schedule, path, report)

    def train(fold: int | None) -> dict[str, bytes]:
        stage, inputs = "Training" if fold is None else f"Fold {fold}", sets[fold].digest()
        weights, stages = start, _STAGES
        if fold is None and networks:
            # The mean of the folds' weights keeps what each has learnt.
            weights = mean_weights([files[WEIGHTS] for files in networks.values()])
            stages = _STAGES_AFTER_FOLDS
        for title, schedule in stage_schedules(plan, stages).items():
            job = partial(network, weights, sets[fold])
            weights = checkpoints.run_stage(stage + title, start + weights + inputs, schedule, job)
        files = to_onnx_files(weights)
        if not data.others:
            return files | Bundle.load().classifier_files
        short = replace(HEAD_SCHEDULE, steps=min(HEAD_SCHEDULE.steps, plan.steps), seed=plan.seed)
        return files | to_classifier_files(
            checkpoints.run_stage(f"{stage}, frame classifier", inputs, short, partial(head, fold))
        )

    networks: dict[int | None, dict[str, bytes]] = {}
    for fold in sets:
        networks[fold] = train(fold)
    name = "idps-oesophagus" if hold_out is None else f"fold-{hold_out}"
    bundles = build_bundles(name, networks, data, plan)
    for fold, bundle in bundles.items():
        if folds and fold is not None:
            bundle.save(folds / bundle.name)
    trained = Trained(options.out, bundles[None]).save()
    if not folds:
        checkpoints.clear()
    return trained


def stage_schedules(plan: Schedule, stages: Sequence[_Stage]) -> dict[str, Schedule]:
    """Each stage's schedule, by its title. Each has its own seed, or it would repeat old frames."""
    every = (*_STAGES, *_STAGES_AFTER_FOLDS)
    return {
        stage.title: replace(
            plan,
            steps=math.ceil(plan.steps * stage.share),
            rate=stage.rate,
            seed=plan.seed * len(every) + every.index(stage) + 1,  # Pretraining has plan.seed.
            keep_stem=stage.keep_stem,
            keep_statistics=stage.keep_statistics,
        )
        for stage in stages
    }


def build_bundles(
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


def _outside[Frame: (BoxedFrame, OtherFrame)](frames: Sequence[Frame], fold: int) -> list[Frame]:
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
    identifiers = [mark for frame in data.frames for mark in frame.identifiers]
    if calibration:
        depth, seen = calibration.depth, Provenance().fitted_on(identifiers)
    else:
        shipped = Bundle.load()
        seen = replace(shipped.provenance, trained=frozenset())
        basis = shipped.depth.specification
        note = " It was fitted for the shipped network, not for this model's."
        depth = replace(
            shipped.depth, specification=replace(basis, fitted_on=basis.fitted_on + note)
        )
    files = {**networks, RULES: REBUILT_RULES.to_json().encode(), DEPTH: depth.to_json().encode()}
    version = f"{__version__}+{Bundle(name, '', files).digest[:8]}"
    card = write_card(name, version, data.frames, len(data.others), plan, depth, calibration)
    record = seen.also_trained_on(identifiers).to_json()
    return Bundle(name, version, {**files, CARD: card.encode(), PROVENANCE: record.encode()})

"""From a folder of boxed frames to a model folder."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from idps.bundle import CARD, DEPTH, NETWORK, RULES, SEEN, Bundle, Rules, check_destination
from idps.errors import InputError, UsageError
from idps.files import write_atomically
from idps.network.architecture import Network
from idps.network.openvino_runtime import OpenVinoRuntime
from idps.network.torch_runtime import require_device
from idps.seen import Seen
from idps.training.boxes import BoxedFrame, read_boxed_frames
from idps.training.calibration import Calibration, calibrate, sight
from idps.training.card import write_card
from idps.training.export import export, weights_of
from idps.training.loop import Progress, Schedule
from idps.training.recipe import adapt, pretrain
from idps.version import __version__

PRETRAINED = Path(__file__).with_name("pretrained.safetensors")
"""The network after simulation alone. It has seen no real frame, so any fold can start from it."""

Reporter = Callable[[str, int, int], None]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How to train. With `pretrain_steps` at 0, training starts from `PRETRAINED`."""

    steps: int
    pretrain_steps: int = 0
    seed: int = 0
    device: str = "cpu"


def build_model(
    data: Path,
    out: Path,
    plan: Plan,
    *,
    hold_out: int | None = None,
    folds: Path | None = None,
    surface: Path | None = None,
    progress: Reporter = lambda stage, done, total: None,
) -> Bundle:
    """Train, export and save a model. A call that was stopped resumes when it is repeated.

    With `folds`, each fold also gets a model there, whose network and prior were fitted
    without that fold's frames, and `out` gets a prior fitted on all of their output.
    Without it, the shipped prior is carried over, and every output says so.
    """
    if plan.device not in ("cpu", "cuda"):
        raise UsageError(f"device must be cpu or cuda, not {plan.device!r}")
    require_device(plan.device)
    check_destination(out)
    frames = _without(read_boxed_frames(data, surface=surface), hold_out)
    workshop = Workshop((folds or out) / "checkpoints", plan, progress)
    calibration = None
    if folds:
        numbers = sorted({frame.fold for frame in frames if frame.fold is not None})
        if len(numbers) < 3:
            raise InputError(f"--folds needs at least three folds in {data / 'frames.csv'}")
        networks = {n: export(workshop.train(_without(frames, n), f"Fold {n}")) for n in numbers}
        runtimes = {n: OpenVinoRuntime(files[NETWORK], exact=True) for n, files in networks.items()}
        sightings = [sight(f, runtimes[f.fold]) for f in frames if f.fold is not None]
        for number, files in networks.items():
            others = calibrate([s for s in sightings if s.frame.fold != number], plan.seed)
            name, used = f"fold-{number}", _without(frames, number)
            _assemble(name, files, used, plan, others).save(folds / name)
        calibration = calibrate(sightings, plan.seed)
    name = "idps-oesophagus" if hold_out is None else f"fold-{hold_out}"
    bundle = _assemble(name, export(workshop.train(frames, "Training")), frames, plan, calibration)
    bundle.save(out)
    if not folds:
        workshop.tidy()
    return bundle


class Workshop:
    """Trains networks, keeping each one and its checkpoint under a hash of all that it rests on."""

    def __init__(self, folder: Path, plan: Plan, report: Reporter) -> None:
        self._folder, self._plan, self._report = folder, plan, report
        self._kept: set[Path] = set()

    def train(self, frames: Sequence[BoxedFrame], stage: str) -> bytes:
        """The weights after training on these frames."""
        plan = self._plan
        schedule = Schedule(steps=plan.steps, rate=1.2e-3, seed=plan.seed, device=plan.device)
        if plan.pretrain_steps:
            first = replace(schedule, steps=plan.pretrain_steps, rate=3e-3)
            start = self._once("Simulation", b"", first, pretrain)
        else:
            start = PRETRAINED.read_bytes()
        parts = (array.tobytes() for f in frames for array in (f.view.picture, f.boxes, f.types))
        surfaces = repr([frame.nodular for frame in frames]).encode()
        inputs = hashlib.sha256(start + b"".join(parts) + surfaces).digest()
        return self._once(stage, inputs, schedule, lambda *rest: adapt(start, frames, *rest))

    def tidy(self) -> None:
        for path in self._kept:
            path.unlink()
        with suppress(OSError):
            self._folder.rmdir()

    def _once(
        self,
        stage: str,
        inputs: bytes,
        schedule: Schedule,
        run: Callable[[Schedule, Path, Progress], Network],
    ) -> bytes:
        key = hashlib.sha256(inputs + f"{schedule}{__version__}".encode()).hexdigest()[:16]
        finished, checkpoint = (self._folder / f"{key}.{end}" for end in ("safetensors", "partial"))
        if not finished.exists():
            network = run(
                schedule, checkpoint, lambda step, _: self._report(stage, step, schedule.steps)
            )
            write_atomically(finished, weights_of(network))
            checkpoint.unlink(missing_ok=True)
        self._kept.add(finished)
        return finished.read_bytes()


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
    plan: Plan,
    calibration: Calibration | None,
) -> Bundle:
    marks = [mark for frame in frames for mark in frame.marks]
    if calibration:
        depth, seen = calibration.depth, Seen().fitted_on(marks)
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

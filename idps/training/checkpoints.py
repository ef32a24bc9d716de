"""Store checkpoints and finished stages, so that a repeated job resumes."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from torch import nn

from idps.base import Progress, write_atomically
from idps.training.loop import Schedule, StepReport
from idps.training.onnx_export import weights_of
from idps.version import __version__

_KEY_LENGTH = 16


class CheckpointStore:
    """Trains networks, keeping each one and its checkpoint under a hash of its inputs."""

    def __init__(self, home: Path, report: Progress) -> None:
        self._folder, self._report = home / "checkpoints", report

    def run_stage(
        self,
        stage: str,
        inputs: bytes,
        schedule: Schedule,
        run: Callable[[Schedule, Path, StepReport], nn.Module],
    ) -> bytes:
        """The weights that `run` gives. It is not called if it has finished on these inputs."""
        key = hashlib.sha256(inputs + f"{schedule}{__version__}".encode()).hexdigest()[:_KEY_LENGTH]
        finished, checkpoint = (self._folder / f"{key}.{end}" for end in ("safetensors", "partial"))
        if not finished.exists():
            self._report(stage, 0, schedule.steps)
            network = run(
                schedule, checkpoint, lambda step, _: self._report(stage, step, schedule.steps)
            )
            write_atomically(finished, weights_of(network))
            checkpoint.unlink(missing_ok=True)
        return finished.read_bytes()

    def clear(self) -> None:
        """Remove the checkpoints, with those of abandoned jobs."""
        for end in ("safetensors", "partial"):
            for path in self._folder.glob(f"{'[0-9a-f]' * _KEY_LENGTH}.{end}"):
                path.unlink()
        with suppress(OSError):
            self._folder.rmdir()

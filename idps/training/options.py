"""The options that every kind of training takes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from idps.base import Progress
from idps.core import SHIPPED, Settings
from idps.errors import UsageError

OESOPHAGUS, STOMACH, OTHER = "oesophagus", "stomach", "other"


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `idps.train`, checked."""

    data: Path
    out: Path
    progress: Progress
    model: Path | None = None
    masks: Path | None = None
    labels: Mapping[str, str] | None = None
    partial: bool | None = None
    manifest: Path | None = None
    encoding: str | None = None
    hold_out_patients: Collection[str] | None = None
    organ: str | None = None
    semi_supervised: bool = False
    zoom: float | None = None
    steps: int | None = None
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.device not in ("cpu", "cuda"):
            raise UsageError(f"device must be cpu or cuda, not {self.device!r}")
        if self.organ not in (None, OESOPHAGUS, STOMACH, OTHER):
            raise UsageError(
                f"organ must be {OESOPHAGUS}, {STOMACH} or {OTHER}, not {self.organ!r}"
            )
        if self.steps is not None and self.steps < 1:
            raise UsageError(f"steps must be at least 1, not {self.steps}")
        if self.seed < 0:
            raise UsageError(f"seed must be at least 0, not {self.seed}")
        if self.zoom is not None:
            Settings(zoom=self.zoom)

    def check_output_folder(self) -> None:
        if self.out.resolve() in (SHIPPED.resolve(), (self.model or SHIPPED).resolve()):
            raise UsageError(
                "That would replace the starting model. Name a new folder for the new one."
            )


def with_progress[Item](report: Progress, stage: str, items: Sequence[Item]) -> Iterator[Item]:
    """Yield the items, and report progress before and after each."""
    for done, item in enumerate(items):
        report(stage, done, len(items))
        yield item
        report(stage, done + 1, len(items))

"""Before and after on the held-out frames: for the terminal, the card and `training.json`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from idps.base import plural, write_atomically
from idps.core import Bundle
from idps.errors import OutputError
from idps.reports import sentence

SUMMARY = "training.json"
FORMAT = 1

_KIND = "idps training summary"
_NOISE = 0.01


@dataclass(frozen=True)
class Measure:
    """A figure from 0 to 1, where higher is better."""

    name: str
    meaning: str
    before: float
    after: float


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The training data and the held-out results. It names no file and no patient.

    Attributes:
        labels: The kind of labels.
        started_from: The name and version of the starting model.
        frames, patients: How many were trained on, and how many held out.
        patients_from: The source of the patient ids; None if there is none.
        already_seen: How many held-out frames the starting model was trained on; None if it
            keeps no record.
        measures: The starting model's and the new one's, on the held-out frames.
        notes: Further notes for the reader.
        patients_option: The option that gives the patient of each frame.
    """

    labels: str
    started_from: str
    frames: tuple[int, int]
    patients: tuple[int, int]
    patients_from: str | None
    already_seen: int | None
    measures: tuple[Measure, ...]
    notes: tuple[str, ...] = ()
    patients_option: str = "--manifest"

    def __getitem__(self, name: str) -> Measure:
        return {measure.name: measure for measure in self.measures}[name]

    @property
    def worse(self) -> tuple[str, ...]:
        """The measures that fell by more than 0.01."""
        return tuple(m.name for m in self.measures if m.after < m.before - _NOISE)

    @property
    def better(self) -> tuple[str, ...]:
        return tuple(m.name for m in self.measures if m.after > m.before + _NOISE)

    def split_in_words(self) -> list[str]:
        trained, held = (
            f"{plural(frames, 'frame')} of {plural(patients, 'patient')}"
            for frames, patients in zip(self.frames, self.patients, strict=True)
        )
        remedy = f"{self.patients_option} gives patients."
        if sum(self.patients) == 1:
            whose = f"All frames count as one patient's. If they are not, {remedy}"
        elif self.patients_from:
            whose = f"Patients were identified by {self.patients_from}."
        else:
            whose = (
                "No patient ids were found, so each file counts as a patient. The figures are "
                f"too high if files share a patient. {sentence(remedy)}"
            )
        return [
            f"Fine-tuned {self.started_from} with {self.labels}, on {trained}.",
            f"Held out: {held}." if self.frames[1] else "Nothing was held out.",
            whose,
        ]

    def verdict(self) -> list[str]:
        """Say whether the model improved, with cautions on the figures."""
        if not self.measures:
            return ["There is no before and after, so nothing shows that the new model is better."]
        fell = ", ".join(self[name].meaning for name in self.worse)
        if not self.worse:
            lines = ["It got better." if self.better else "It made no clear difference."]
        elif self.better:
            lines = [f"It got better in part, and WORSE at: {fell}."]
        else:
            lines = [f"It got WORSE at: {fell}. Keep the starting model, or label more frames."]
        if self.already_seen is None:
            lines.append(
                "The starting model keeps no record of its frames, and may have seen these."
            )
        elif self.already_seen:
            lines.append(
                f"The starting model was already trained on {self.already_seen} of the "
                f"{plural(self.frames[1], 'held-out frame')}, so both columns are too high."
            )
        return lines

    def lines(self) -> list[str]:
        """As plain text."""
        width = max((len(measure.meaning) for measure in self.measures), default=0)
        rows = [f"{m.meaning:{width}}  {m.before:6.3f}  {m.after:6.3f}" for m in self.measures]
        table = ["", f"{'':{width}}  Before   After", *rows, ""] if rows else []
        return [*self.split_in_words(), *table, *self.verdict(), *self.notes]

    def markdown(self) -> str:
        rows = [f"| {m.meaning} | {m.before:.3f} | {m.after:.3f} |" for m in self.measures]
        table = ["| On the held-out frames | Before | After |", "| --- | --- | --- |", *rows]
        parts = [self.split_in_words(), table if rows else [], self.verdict(), self.notes]
        return "\n\n".join("\n".join(part) for part in parts if part)


@dataclass(frozen=True)
class Trained:
    """The result of `idps.train`.

    Attributes:
        out: The model folder, for `--model`.
        bundle: The model.
        summary: Before and after; None for a network that was rebuilt.
        held_out: The ids of the held-out patients, which are written nowhere.
    """

    out: Path
    bundle: Bundle
    summary: Summary | None = None
    held_out: tuple[str, ...] = ()

    def save(self) -> "Trained":
        # First, so that an old summary never stays beside a new model.
        (self.out / SUMMARY).unlink(missing_ok=True)
        self.bundle.save(self.out)
        if summary := self.summary:
            stored = {"kind": _KIND, "format": FORMAT, "model": self.bundle.digest}
            stored |= asdict(summary) | {"worse": summary.worse, "verdict": summary.verdict()}
            for name in ("frames", "patients"):
                stored[name] = dict(
                    zip(("training", "held_out"), getattr(summary, name), strict=True)
                )
            write_atomically(self.out / SUMMARY, json.dumps(stored, indent=1).encode() + b"\n")
        return self


def check_summary_place(out: Path) -> None:
    """Refuse to write over a file of that name that idps did not write."""
    try:
        ours = json.loads((out / SUMMARY).read_bytes())["kind"] == _KIND
    except FileNotFoundError:
        return
    except (OSError, ValueError, KeyError, TypeError):
        ours = False
    if not ours:
        raise OutputError(f"{out} holds {SUMMARY}, which idps did not write. Name a new folder.")

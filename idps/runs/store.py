"""Each frame's record, under its content hash and frame index, for one recipe.

No record and no model is ever deleted, since the image that it was made from may be gone.
"""

import json
import shutil
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary
from zipfile import BadZipFile

from idps.analysis import failed_frame, model_info
from idps.base import MODELS, RECORDS, write_atomically
from idps.core import Bundle, Evidence, FrameResult, Settings, Status
from idps.errors import ModelError, OutputError
from idps.inputs import Original
from idps.inputs.video import Timeline
from idps.runs import records
from idps.runs.entry import Entry
from idps.runs.scoring_recipe import ScoringRecipe, fingerprint

_NOT_STORED = "its stored result is gone or damaged; score the run again"

Encoded = tuple[bytes, dict[str, Any]]
"""A frame's record and its summary."""


@dataclass(frozen=True, slots=True)
class Record:
    """Loads a measured frame's evidence. A run holds one for every frame, so it is kept small.

    Attributes:
        scaled: Whether its pixel size is known.
        scale: Replaces the pixel size that it was stored with.
    """

    folder: Path
    name: str
    scaled: bool
    scale: Settings | None = None

    def __call__(self) -> Evidence:
        return self.read(records.read_evidence)

    def read[Part](self, reader: Callable[[Path, Settings | None], Part]) -> Part:
        try:
            return reader(self.folder / self.name, self.scale)
        except (OSError, BadZipFile) as error:
            raise OutputError(
                f"The stored frame {self.folder / self.name} is gone or damaged. Score the run "
                "again."
            ) from error


class _Position(NamedTuple):
    """Where a frame is in its file, and why it could not be analysed, if so."""

    number: int = 0
    time_s: float | None = None
    failure: str | None = None


class Store:
    """Analyses each content once. Threads may use it at once.

    A `variant` names a frame's corrected form, which is kept beside the model's own.

    Attributes:
        fresh: How many frames this object has had to analyse.
    """

    def __init__(self, out: Path, recipe: ScoringRecipe, bundle: Bundle) -> None:
        self.out, self.recipe, self.bundle, self.model = out, recipe, bundle, model_info(bundle)
        self.fresh = 0
        self._folder, self._mark = out / RECORDS, recipe.digest
        self._lock = threading.Lock()
        self._in_progress: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._summaries: dict[str, dict[str, Any]] = {}

    def has(self, entry: Entry, *, unfailed: bool = False) -> bool:
        """Whether the file's result is stored and, if `unfailed`, has no failed frame."""
        positions, _ = self._positions(entry)
        return bool(positions) and all(
            not unfailed if each.failure else self._summary(self._name(entry, each.number))
            for each in positions
        )

    def frames(self, entry: Entry) -> list[FrameResult]:
        """Return a file's frames, or one failed frame. Their evidence is read when asked for."""
        if not self.has(entry):
            return [self._frame(entry, _Position(failure=entry.failure_reason or _NOT_STORED))]
        positions, timeline = self._positions(entry)
        return [self._frame(entry, position, timeline) for position in positions]

    def frame(
        self, entry: Entry, index: int, make: Callable[[], Encoded] | None, variant: str = ""
    ) -> FrameResult | None:
        """Return one stored frame. If there is none, `make` makes it."""
        name = self._name(entry, index, variant)
        # Copies take turns: Windows cannot replace a record while another thread reads it.
        with self._lock:
            turn = self._in_progress.setdefault(name, threading.Lock())
        with turn:
            if not self._summary(name):
                if not make:
                    return None
                record, summary = make()
                write_atomically(self._folder / name, record)
                with self._lock:
                    self._summaries[name] = summary
                    self.fresh += not variant
        return self._frame(entry, _Position(index), variant=variant)

    def save_scan(self, entry: Entry, frames: Sequence[FrameResult]) -> None:
        """Note which of a recording's frames were taken, so that it need not be decoded again."""
        timeline = frames[0].timeline
        scan = {
            "format": records.FORMAT,
            "timeline": timeline and asdict(timeline),
            "frames": [
                (frame.index, frame.time_s, frame.reason if frame.status == Status.FAILED else None)
                for frame in frames
            ],
        }
        write_atomically(self._scan_path(entry), json.dumps(scan).encode())

    def save_model(self) -> None:
        """Keep a copy of the model, so that the run opens whatever becomes of the original."""
        folder = self.out / MODELS / self.recipe.model
        with suppress(ModelError):
            if Bundle.load(folder, as_stored=True).checksums == self.bundle.checksums:
                return
        shutil.rmtree(folder, ignore_errors=True)
        self.bundle.save(folder)

    def _name(self, entry: Entry, frame: int | str, variant: str = "", suffix: str = "zip") -> str:
        tail = f"-{fingerprint(variant)[:12]}" if variant else ""
        return f"{(entry.sha256 or '')[:32]}-{frame}-{self._mark}{tail}.{suffix}"

    def _scan_path(self, entry: Entry) -> Path:
        return self._folder / self._name(
            entry, "all" if entry.every_frame else "chosen", "", "json"
        )

    def _positions(self, entry: Entry) -> tuple[list[_Position], Timeline | None]:
        if not entry.is_multi_frame:
            return [_Position()], None
        try:
            scan = json.loads(self._scan_path(entry).read_bytes())
            timeline = scan["timeline"] and Timeline(**records.with_tuples(scan["timeline"]))
            return [_Position(*position) for position in scan["frames"]], timeline
        except (OSError, ValueError, KeyError, TypeError):
            return [], None

    def _summary(self, name: str) -> dict[str, Any] | None:
        if name not in self._summaries and (summary := records.read_summary(self._folder / name)):
            # A run holds the features of every frame, so they share their names.
            summary["features"] = {sys.intern(k): v for k, v in summary["features"].items()}
            self._summaries[name] = summary
        return self._summaries.get(name)

    def _frame(
        self, entry: Entry, at: _Position, timeline: Timeline | None = None, variant: str = ""
    ) -> FrameResult:
        source: dict[str, Any] = {"path": entry.file, "sha256": entry.sha256, "index": at.number}
        source |= {"time_s": at.time_s, "timeline": timeline}
        if at.failure:
            return replace(failed_frame(at.failure, self.model), **source)
        name = self._name(entry, at.number, variant)
        summary, scale = self._summaries[name], None if variant else entry.scale
        scaled = bool(scale) or summary.get("scaled", self.recipe.settings.scaled)
        place = (at.number, at.time_s) if entry.is_multi_frame else None
        return FrameResult(
            status=Status(summary["status"]),
            probability=summary["p_deep"],
            **{key: summary[key] for key in records.FINDINGS},
            **source,
            model=self.model,
            load_evidence=Record(self._folder, name, scaled, scale)
            if summary["measured"]
            else None,
            load_image=Original(entry.file, entry.sha256 or "", place),
        )

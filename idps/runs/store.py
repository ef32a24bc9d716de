"""Each frame's record, under its content hash and frame index, for one recipe."""

import json
import re
import shutil
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary
from zipfile import BadZipFile

from idps.analysis import describe, failed_frame
from idps.base import MODELS, RECORDS, write_atomically
from idps.core import Bundle, Evidence, FrameResult, Settings, Status
from idps.errors import ModelError, OutputError
from idps.inputs.video import Timeline
from idps.runs import records
from idps.runs.scoring_recipe import Recipe, fingerprint

_Part = TypeVar("_Part")
_STORED = re.compile(r"([0-9a-f]{32}-(?:[0-9]+|all|chosen))-[0-9a-f]{12}(-[0-9a-f]+)?\.(zip|json)")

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

    def read(self, reader: Callable[[Path, Settings | None], _Part]) -> _Part:
        try:
            return reader(self.folder / self.name, self.scale)
        except (OSError, BadZipFile) as error:
            raise OutputError(
                f"The stored frame {self.folder / self.name} is gone or damaged. Score the run "
                "again."
            ) from error


class Store:
    """Scores each content once. Threads may use it at once.

    A `variant` names a frame's corrected form, which is kept beside the model's own.

    Attributes:
        fresh: How many frames this object has had to score.
    """

    def __init__(self, out: Path, recipe: Recipe, bundle: Bundle) -> None:
        self.out, self.recipe, self.bundle, self.model = out, recipe, bundle, describe(bundle)
        self.fresh = 0
        self._folder, self._mark = out / RECORDS, recipe.mark
        self._lock = threading.Lock()
        self._in_hand: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._used: set[str] = set()

    def find(self, sha256: str, index: int = 0, variant: str = "") -> FrameResult | None:
        """The stored result, whose evidence stays on disk until asked for."""
        name = self._name(sha256, index, variant)
        summary = records.read_summary(self._folder / name)
        return None if summary is None else self._result(summary, name, sha256, index)

    def score(
        self, make: Callable[[], Encoded], sha256: str, index: int = 0, variant: str = ""
    ) -> FrameResult:
        """The stored result, which is made first if there is none."""
        name = self._name(sha256, index, variant)
        # Copies take turns: Windows cannot replace a record while another thread reads it.
        with self._lock:
            turn = self._in_hand.setdefault(name, threading.Lock())
        with turn:
            if found := self.find(sha256, index, variant):
                return found
            record, summary = make()
            write_atomically(self._folder / name, record)
            with self._lock:
                self.fresh += not variant
            return self._result(summary, name, sha256, index)

    def save_scan(self, sha256: str, every_frame: bool, frames: Sequence[FrameResult]) -> None:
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
        write_atomically(self._scan_path(sha256, every_frame), json.dumps(scan).encode())

    def find_scan(self, sha256: str, every_frame: bool) -> list[FrameResult] | None:
        """A recording's results, if they are all there."""
        try:
            scan = json.loads(self._scan_path(sha256, every_frame).read_bytes())
            timeline = scan["timeline"] and Timeline(**records.with_tuples(scan["timeline"]))
            listed = [(index, time_s, failure) for index, time_s, failure in scan["frames"]]
        except (OSError, ValueError, KeyError, TypeError):
            return None
        frames = []
        for index, time_s, failure in listed:
            frame = failed_frame(failure, self.model) if failure else self.find(sha256, index)
            if frame is None:
                return None
            frames.append(replace(frame, index=index, time_s=time_s, timeline=timeline))
        return frames

    def save_model(self) -> None:
        """Keep a copy of the model, so that the run opens whatever becomes of the original."""
        folder = self.out / MODELS / self.recipe.model
        with suppress(ModelError):
            if Bundle.load(folder, as_stored=True).checksums == self.bundle.checksums:
                return
        shutil.rmtree(folder, ignore_errors=True)
        self.bundle.save(folder)

    def tidy(self, hashes: Iterable[str]) -> None:
        """Delete what this object has not been asked for, and the copies of earlier models.

        A file among `hashes` that is gone keeps its records from other settings, which are the
        only way back to its result.
        """
        stored = {path.name for path in self._folder.glob("*")}
        lost = {sha256[:32] for sha256 in hashes} - {name[:32] for name in stored & self._used}
        for name in stored - self._used:
            if _STORED.fullmatch(name) and name[:32] not in lost:
                with suppress(OSError):  # It is never read, and the next run tries again.
                    (self._folder / name).unlink()
        for folder in (self.out / MODELS).glob("[0-9a-f]" * len(self.recipe.model)):
            if folder.name != self.recipe.model:
                shutil.rmtree(folder, ignore_errors=True)

    def _name(self, sha256: str, frame: int | str, variant: str = "", suffix: str = "zip") -> str:
        tail = f"-{fingerprint(variant)[:12]}" if variant else ""
        name = f"{sha256[:32]}-{frame}-{self._mark}{tail}.{suffix}"
        self._used.add(name)
        return name

    def _scan_path(self, sha256: str, every_frame: bool) -> Path:
        return self._folder / self._name(sha256, "all" if every_frame else "chosen", suffix="json")

    def _result(self, summary: dict[str, Any], name: str, sha256: str, index: int) -> FrameResult:
        """A run holds one of these for every frame, so it shares all the text that it can."""
        scaled = summary.pop("scaled", self.recipe.settings.scaled)
        return FrameResult(
            status=Status(summary.pop("status")),
            features={sys.intern(key): value for key, value in summary.pop("features").items()},
            probability=summary.pop("p_deep"),
            model=self.model,
            sha256=sha256,
            index=index,
            load_evidence=Record(self._folder, name, scaled) if summary.pop("measured") else None,
            **summary,
        )

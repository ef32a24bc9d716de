"""Each frame's record, under its content hash and frame index, for one model and its settings."""

import json
import re
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary
from zipfile import BadZipFile

from idps.analyzer import Analyzer
from idps.errors import OutputError
from idps.evidence import Evidence
from idps.files import write_atomically
from idps.originals import content_hash
from idps.output_layout import RECORDS
from idps.results import FrameResult, Status
from idps.runs import records
from idps.runs.crew import Crew
from idps.version import __version__

_Part = TypeVar("_Part")
_RECORD = re.compile(r"([0-9a-f]{32})-([0-9]+)-[0-9a-f]{12}\.zip")


def fingerprint(*values: object) -> str:
    """Changes whenever any of these plain values does."""
    return content_hash(json.dumps(values).encode())[:24]


class Store:
    """Scores each content once. Threads may use it at once.

    Attributes:
        recipe: Stands for the software, the model, the settings, the device and the precision.
            It is part of each record's name, so a record made any other way is never found.
        fresh: How many frames this object has had to score.
    """

    def __init__(self, out: Path, crew: Crew) -> None:
        analyzer, runtime = crew.analyzer, crew.analyzer.runtime
        settings = {
            name: value and float(value) for name, value in asdict(analyzer.settings).items()
        }
        made_with = (__version__, analyzer.model.digest, runtime.device, runtime.precision)
        self.recipe = fingerprint(records.FORMAT, *made_with, settings)[:12]
        self.fresh = 0
        self._folder, self._crew = out / RECORDS, crew
        self._lock = threading.Lock()
        self._in_hand: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()

    def find(self, sha256: str, frame: int = 0) -> FrameResult | None:
        """The stored result, whose evidence stays on disk until asked for."""
        summary = records.read_summary(self._path(sha256, frame))
        return None if summary is None else self._result(summary, sha256, frame)

    def score(self, content: bytes, sha256: str) -> FrameResult:
        """The stored result for a still, scoring it first if there is none."""
        # Copies take turns: Windows cannot replace a record while another thread reads it.
        with self._lock:
            turn = self._in_hand.setdefault(sha256, threading.Lock())
        with turn:
            if found := self.find(sha256):
                return found
            record, summary = self._crew(_analyze, content)
            write_atomically(self._path(sha256, 0), record)
            with self._lock:
                self.fresh += 1
            return self._result(summary, sha256, 0)

    def read(self, reader: Callable[[Path], _Part], sha256: str, frame: int = 0) -> _Part:
        """What a function makes of a measured frame's record. It may run in a worker process."""
        return self._crew(_read_as_job, reader, self._path(sha256, frame))

    def keep_only(self, frames: Iterable[tuple[str, int]]) -> None:
        """Delete the records of all other frames, and those that a new record has replaced.

        Where a file is gone, its record from other settings is the only way back to its result.
        """
        wanted = {self._path(*frame).name for frame in frames}
        stored = {path.name for path in self._folder.glob("*.zip")}
        for name in stored - wanted:
            if record := _RECORD.fullmatch(name):
                current = self._path(record[1], int(record[2])).name
                if current in stored or current not in wanted:
                    with suppress(OSError):  # It is never read, and the next run tries again.
                        (self._folder / name).unlink()

    def _path(self, sha256: str, frame: int) -> Path:
        return _record_path(self._folder, self.recipe, sha256, frame)

    def _result(self, summary: dict[str, Any], sha256: str, frame: int) -> FrameResult:
        """A run holds one of these for every frame, so it shares all the text that it can."""
        measured, status = summary.pop("measured"), Status(summary.pop("status"))
        features = {sys.intern(name): value for name, value in summary.pop("features").items()}
        evidence = _StoredEvidence(self._folder, self.recipe, sha256, frame)
        return FrameResult(
            status=status,
            features=features,
            probability=summary.pop("p_deep"),
            model=self._crew.analyzer.model,
            load_evidence=evidence if measured else None,
            **summary,
        )


@dataclass(frozen=True, slots=True)
class _StoredEvidence:
    """Several times smaller than a `partial` that holds a `Path` of its own."""

    folder: Path
    recipe: str
    sha256: str
    frame: int

    def __call__(self) -> Evidence:
        path = _record_path(self.folder, self.recipe, self.sha256, self.frame)
        return _read(records.read_evidence, path)


def _record_path(folder: Path, recipe: str, sha256: str, frame: int) -> Path:
    return folder / f"{sha256[:32]}-{frame}-{recipe}.zip"


def _analyze(analyzer: Analyzer, content: bytes) -> tuple[bytes, dict[str, Any]]:
    frame = analyzer.analyze_frame(content)
    return records.encode(frame), records.summarise(frame)


def _read_as_job(_: Analyzer, reader: Callable[[Path], _Part], path: Path) -> _Part:
    return _read(reader, path)


def _read(reader: Callable[[Path], _Part], path: Path) -> _Part:
    try:
        return reader(path)
    except (OSError, BadZipFile) as error:
        raise OutputError(
            f"The stored frame {path} is gone or damaged. Score the run again."
        ) from error

"""Each frame's record, under its content hash and frame index, for one model and its settings."""

import json
import re
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary
from zipfile import BadZipFile

from idps.analyzer import Analyzer
from idps.errors import OutputError
from idps.files import write_atomically
from idps.originals import content_hash
from idps.output_layout import RECORDS
from idps.results import FrameResult, Status
from idps.runs import records
from idps.version import __version__

_Part = TypeVar("_Part")
_RECORD = re.compile(r"[0-9a-f]{32}-[0-9]+-[0-9a-f]{12}\.zip")


def fingerprint(*values: object) -> str:
    """Changes whenever any of these plain values does."""
    return content_hash(json.dumps(values).encode())[:24]


class Store:
    """Scores each content once. Threads may use it at once.

    Attributes:
        recipe: Stands for the software, the model and the settings. It is part of each record's
            name, so a record made any other way is never found.
        fresh: How many frames this object has had to score.
    """

    def __init__(self, out: Path, analyzer: Analyzer) -> None:
        settings = {
            name: value and float(value) for name, value in asdict(analyzer.settings).items()
        }
        self.recipe = fingerprint(records.FORMAT, __version__, analyzer.model.digest, settings)[:12]
        self.fresh = 0
        self._folder, self._analyzer = out / RECORDS, analyzer
        self._lock = threading.Lock()
        self._in_hand: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()

    def find(self, sha256: str, frame: int = 0) -> FrameResult | None:
        """The stored result, whose evidence stays on disk until asked for."""
        path = self._path(sha256, frame)
        summary = records.read_summary(path)
        if summary is None:
            return None
        measured, status = summary.pop("measured"), Status(summary.pop("status"))
        return FrameResult(
            status=status,
            model=self._analyzer.model,
            load_evidence=partial(_read, records.read_evidence, path) if measured else None,
            **summary,
        )

    def score(self, content: bytes, sha256: str) -> FrameResult:
        """The stored result for a still, scoring it first if there is none."""
        # Copies take turns: Windows cannot replace a record while another thread reads it.
        with self._lock:
            turn = self._in_hand.setdefault(sha256, threading.Lock())
        with turn:
            if found := self.find(sha256):
                return found
            path = self._path(sha256, 0)
            write_atomically(path, records.encode(self._analyzer.analyze_frame(content)))
            with self._lock:
                self.fresh += 1
            if found := self.find(sha256):
                return found
            raise _lost(path)

    def read(self, reader: Callable[[Path], _Part], sha256: str, frame: int = 0) -> _Part:
        """Part of a measured frame's record, by one of the readers in `records`."""
        return _read(reader, self._path(sha256, frame))

    def keep_only(self, frames: Iterable[tuple[str, int]]) -> None:
        """Delete the records of all other frames, models and settings."""
        wanted = {self._path(*frame).name for frame in frames}
        for path in self._folder.glob("*.zip"):
            if path.name not in wanted and _RECORD.fullmatch(path.name):
                with suppress(OSError):  # It is never read, and the next run tries again.
                    path.unlink()

    def _path(self, sha256: str, frame: int) -> Path:
        return self._folder / f"{sha256[:32]}-{frame}-{self.recipe}.zip"


def _read(reader: Callable[[Path], _Part], path: Path) -> _Part:
    try:
        return reader(path)
    except (OSError, BadZipFile) as error:
        raise _lost(path) from error


def _lost(path: Path) -> OutputError:
    return OutputError(f"The stored frame {path} is gone or damaged. Score the run again.")

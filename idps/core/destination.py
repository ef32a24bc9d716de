"""A folder for a study's or a model's files. It may be shared, so it holds no secret."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from idps.base import Ledger, Written, write_atomically
from idps.core.bundle import check_no_model
from idps.errors import OutputError

LEDGER = ".idps-written.json"
FORMAT = 1


class Destination:
    """The folder is checked at once, so that a long job does not fail at its end.

    Raises:
        OutputError: The folder is another job's or cannot be written, or a file is in the way.
    """

    def __init__(self, path: Path, job: str, names: Iterable[str]) -> None:
        nearest = next(above for above in (path, *path.parents) if os.path.lexists(above))
        if not nearest.is_dir():
            raise OutputError(f"{nearest} is a file. Name a folder.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise OutputError(f"Cannot write to {nearest}: permission denied.")
        self.path, self._ledger = path, _Checksums(path, job)
        if job != "fit" and not any(self._ledger):
            check_no_model(path)
        for name in names:
            self._ledger.check(name)

    def write(self, files: Mapping[str, bytes]) -> None:
        """Write these files, and remove those of an earlier study that they do not replace."""
        for name in files:
            self._ledger.check(name)
        for name, content in files.items():
            self._ledger.write(name, content)
        self._ledger.delete(line.name for line in self._ledger if line.name not in files)
        self._ledger.compact()


class _Checksums(Ledger):
    """A ledger that is stored as one JSON object, with the job's name."""

    def __init__(self, path: Path, job: str) -> None:
        self._job = job
        super().__init__(path, LEDGER)

    def _read(self) -> Iterator[Written]:
        try:
            stored = json.loads(self._file.read_bytes())
            job, files = stored["job"], dict(stored["files"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise OutputError(f"{self._file} is damaged. Name a new folder.") from error
        if job != self._job:
            raise OutputError(f"{self.path} holds the results of idps {job}. Name a new folder.")
        return (Written(name, sha256) for name in files for sha256 in files[name])

    def _append(self, line: Written) -> None:
        self._save(line for lines in self._by_name.values() for line in lines)

    def _save(self, lines: Iterable[Written]) -> None:
        files: dict[str, list[str]] = {}
        for line in lines:
            files.setdefault(line.name, []).append(line.sha256)
        ledger = {"format": FORMAT, "job": self._job, "files": files}
        write_atomically(self._file, json.dumps(ledger, indent=1).encode())

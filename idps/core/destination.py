"""A folder for a study's files, in which only what idps wrote, unchanged, is ever replaced.

A run's folder keeps its ledger in a store with a secret. A model's folder gets handed on, so this
ledger holds checksums and nothing else.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from idps.base import write_atomically
from idps.core.bundle import check_no_model
from idps.errors import OutputError

LEDGER = ".idps-written.json"
FORMAT = 1


class Destination:
    """Checked when it is made, so that no long job ends in a refusal.

    Raises:
        OutputError: The folder is another job's or cannot be written, or a file is in the way.
    """

    def __init__(self, path: Path, job: str, names: Iterable[str]) -> None:
        self.path, self._job = path, job
        nearest = next(above for above in (path, *path.parents) if os.path.lexists(above))
        if not nearest.is_dir():
            raise OutputError(f"{nearest} is a file. Name a folder.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise OutputError(f"Cannot write to {nearest}: permission denied.")
        self._written = self._read_ledger()
        if job != "fit" and not self._written:
            check_no_model(path)
        self._check(names)

    def write(self, files: Mapping[str, bytes]) -> None:
        """Write these files, and remove those of an earlier study that they do not replace."""
        self._check(files)
        fresh = {name: [hashlib.sha256(content).hexdigest()] for name, content in files.items()}
        # Old and new are both claimed first, so that a stop at any moment can be mended.
        both = {name: self._written.get(name, []) + new for name, new in fresh.items()}
        self._write_ledger(self._written | both)
        for name, content in files.items():
            write_atomically(self.path / name, content)
        for name in self._written.keys() - files.keys():
            if self._own(name):
                (self.path / name).unlink()
        self._write_ledger(fresh)
        self._written = fresh

    def _check(self, names: Iterable[str]) -> None:
        for name in names:
            if os.path.lexists(self.path / name) and not self._own(name):
                cause = "has been changed" if name in self._written else "is not from this command"
                raise OutputError(
                    f"{self.path / name} {cause}, so it will not be overwritten. Move it, or name "
                    "a new folder."
                )

    def _own(self, name: str) -> bool:
        file = self.path / name
        if file.is_symlink() or not file.resolve().is_relative_to(self.path.resolve()):
            return False
        try:
            return hashlib.sha256(file.read_bytes()).hexdigest() in self._written.get(name, ())
        except OSError:
            return False

    def _read_ledger(self) -> dict[str, list[str]]:
        if not os.path.lexists(self.path / LEDGER):
            return {}
        try:
            stored = json.loads((self.path / LEDGER).read_bytes())
            job, files = stored["job"], dict(stored["files"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise OutputError(f"{self.path / LEDGER} is damaged. Name a new folder.") from error
        if job != self._job:
            raise OutputError(f"{self.path} holds the results of idps {job}. Name a new folder.")
        return files

    def _write_ledger(self, files: Mapping[str, list[str]]) -> None:
        ledger = {"format": FORMAT, "job": self._job, "files": files}
        write_atomically(self.path / LEDGER, json.dumps(ledger, indent=1).encode())

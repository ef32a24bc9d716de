"""An output folder, in which idps replaces and deletes only what it can prove that it wrote.

The proof is a ledger of checksums. Each is appended just before its file is moved into place, so
it holds after a kill at any moment, and a file that the user has edited becomes the user's.
"""

import hashlib
import json
import math
import os
import re
import secrets
import threading
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from idps.base import RECORDS, STORE, folded, safe_stem, write_atomically
from idps.core import check_no_model
from idps.errors import OutputError

FORMAT = 3

HEADER, _LEDGER, _LOCK = f"{STORE}/store.json", f"{STORE}/written.jsonl", f"{STORE}/lock"
_DRAFT = re.compile(r"\.[0-9a-f]{12}\.tmp")  # what a killed `write_atomically` leaves
_BELOW = re.compile(r"([^./\\:][^/\\:]*/)*[^./\\:][^/\\:]*")


@dataclass(frozen=True)
class _Written:
    name: str
    sha256: str
    subject: str
    stamp: str
    shows: str = ""


@contextmanager
def open_folder(
    path: Path, *, job: str, tables: Collection[str], below: Collection[str] = ()
) -> Iterator["Folder"]:
    """Take an output folder for one job, which writes `tables`, and files in the folders `below`.

    Raises:
        OutputError: It is in use, is another job's, or has someone else's file in the way.
    """
    with ExitStack() as stack:
        try:
            if not (path / HEADER).exists():
                check_no_model(path)
                _check_unused(path, tables)
            (path / STORE).mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path / _LOCK, blocking=False))
            folder = Folder(path, job, below)
        except Timeout:
            raise OutputError(
                f"Another idps is writing to {path}. Wait for it, or choose another folder."
            ) from None
        except OSError as error:
            raise OutputError(f"Cannot write to {path}: {error.strerror}.") from error
        for name in tables:
            folder.check(name)
        yield folder


def read_stored(path: Path, *keys: str, optional: Collection[str] = ()) -> dict[str, Any]:
    """One of the store's JSON files, which must have these keys and a format that is known."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise OutputError(f"{path} is from a newer idps. Upgrade, or choose another folder.")
        return {key: stored[key] for key in keys} | {key: stored.get(key) for key in optional}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(path) from error


def write_stored(path: Path, **values: Any) -> None:
    """A dataclass among the values is written as its fields. Nothing can make these files again."""
    chunks = json.JSONEncoder(default=_given).iterencode({"format": FORMAT, **values})
    write_atomically(path, map(str.encode, chunks), durable=True)


def read_salt(path: Path) -> str:
    """An output folder's secret, without taking the folder."""
    return str(read_stored(path / HEADER, "salt")["salt"])


def names_by_subject(path: Path) -> dict[str, str]:
    """The file that idps last wrote for each subject, without taking the folder."""
    return {entry.subject: entry.name for entry in _read_ledger(path / _LEDGER)}


def damaged(path: Path) -> OutputError:
    return OutputError(f"{path} is damaged or unreadable. Choose another output folder.")


class Folder:
    """The files of one output folder, by their names below it. Threads may write at once.

    Attributes:
        path: The folder.
        salt: A secret of this folder, from which codes are made.
    """

    def __init__(self, path: Path, job: str, below_it: Collection[str]) -> None:
        if not (path / HEADER).exists():
            write_stored(path / HEADER, job=job, salt=secrets.token_hex(32))
        header = read_stored(path / HEADER, "job", "salt")
        if header["job"] != job:
            raise OutputError(
                f"{path} holds the results of idps {header['job']}. Choose another folder."
            )
        self.path, self.salt = path, str(header["salt"])
        self._lock = threading.Lock()
        self._ledger: dict[str, list[_Written]] = {}
        for entry in _read_ledger(path / _LEDGER):
            self._ledger.setdefault(entry.name, []).append(entry)
        self._names = {e.subject: e.name for entries in self._ledger.values() for e in entries}
        self._taken = set(map(folded, self._ledger))
        self._uses: Counter[str] = Counter()
        for below in ("", STORE, RECORDS, *below_it):
            for draft in (path / below).glob(".*.tmp"):
                if _DRAFT.fullmatch(draft.name):
                    draft.unlink()

    def check(self, name: str) -> None:
        """Raise `OutputError` if writing `name` would destroy something that is not idps's."""
        path = self.path / name
        # A power cut can leave a file that was just written empty.
        emptied = name in self._ledger and path.is_file() and not path.stat().st_size
        if os.path.lexists(path) and not (emptied or self._own(name)):
            raise _in_the_way(path, edited=name in self._ledger)

    def name_for(self, subject: str, below: str, text: str, suffix: str) -> str:
        """The file for `subject`: the one that it had before, or a free one named after `text`."""
        name = self._names.get(subject)
        if name and (not os.path.lexists(self.path / name) or self._own(name)):
            return name
        stem = f"{below}/{safe_stem(text)}"
        while True:
            self._uses[folded(stem)] += 1
            count = self._uses[folded(stem)]
            name = f"{stem}{f'-{count}' * (count > 1)}{suffix}"
            if folded(name) not in self._taken and not os.path.lexists(self.path / name):
                self._taken.add(folded(name))
                return name

    def kept(self, subject: str, *results: str) -> str | None:
        """The file that `subject` had before, if it is unedited and is of one of `results`."""
        name = self._names.get(subject)
        own = self._own(name) if name else ()
        return name if any(entry.stamp.partition(" ")[0] in results for entry in own) else None

    def copy_to(self, other: "Folder", subjects: Iterable[str]) -> None:
        """Give another folder the unedited files of these subjects as its own."""
        for name in filter(None, map(self._names.get, subjects)):
            for entry in self._own(name)[-1:]:
                file = Path(name)
                copy = other.name_for(entry.subject, file.parent.name, file.stem, file.suffix)
                content = (self.path / name).read_bytes()
                other.write(copy, content, subject=entry.subject, stamp=entry.stamp)

    def last_written(self) -> float:
        """When idps last wrote or swept here, as a timestamp; infinity if it never has."""
        ledger = self.path / _LEDGER
        return ledger.stat().st_mtime if ledger.exists() else math.inf

    def has_any(self, below: str) -> bool:
        """Whether idps has written a file into the folder `below`."""
        return any(name.startswith(f"{below}/") for name in self._ledger)

    def holds(self, name: str, stamp: str = "") -> bool:
        """Whether `name` is there as idps wrote it, from what `stamp` stands for."""
        return any(entry.stamp == stamp for entry in self._own(name))

    def write(
        self,
        name: str,
        content: bytes | Iterable[bytes],
        *,
        subject: str = "",
        stamp: str = "",
        shows: str = "",
    ) -> None:
        """Write a file atomically.

        `stamp` identifies all that its content depends on. Its first word stands for the result
        that it shows, and any others for the way it shows it.
        """

        def recorded() -> Iterator[bytes]:
            checksum = hashlib.sha256()
            for chunk in [content] if isinstance(content, bytes) else content:
                checksum.update(chunk)
                yield chunk
            self.check(name)
            entry = _Written(name, checksum.hexdigest(), subject, stamp, shows)
            with self._lock, (self.path / _LEDGER).open("ab") as ledger:
                ledger.write(_line(entry))
                self._ledger.setdefault(name, []).append(entry)
                self._names[subject] = name

        write_atomically(self.path / name, recorded())

    def sweep(self, below: tuple[str, ...], keep: Collection[str]) -> None:
        """Delete idps's files in the folders `below`, except `keep`, and shorten the ledger."""
        for name in list(self._ledger):
            if name.partition("/")[0] in below and name not in keep:
                if self._own(name):
                    _delete(self.path / name)
                del self._ledger[name]
            elif len(self._ledger[name]) > 1:
                self._ledger[name] = (self._own(name) or self._ledger[name])[-1:]
        lines = (_line(entry) for entries in self._ledger.values() for entry in entries)
        write_atomically(self.path / _LEDGER, lines)

    def _own(self, name: str) -> list[_Written]:
        """The entries of the ledger that describe the file as it is now."""
        path = self.path / name
        try:
            if name not in self._ledger or path.is_symlink() or not path.is_file():
                return []
            with path.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise _stuck("read", path, error) from error
        return [entry for entry in self._ledger[name] if entry.sha256 == sha256]


def _given(item: Any) -> dict[str, Any]:
    """A dataclass's fields, less those that are None by default, as most are in a long list."""
    pairs = ((field, getattr(item, field.name)) for field in fields(item))
    return {field.name: value for field, value in pairs if (field.default, value) != (None, None)}


def _check_unused(path: Path, tables: Collection[str]) -> None:
    """Refuse before leaving anything in a folder that idps has never written to."""
    if path.is_file():
        raise OutputError(f"{path} is a file. Name a folder for the results.")
    stored = (file for file in (path / STORE).glob("*") if file != path / _LOCK)
    for file in (*(path / name for name in tables), *stored):
        if os.path.lexists(file) and not _DRAFT.fullmatch(file.name):
            raise _in_the_way(file, edited=False)


def _in_the_way(path: Path, *, edited: bool) -> OutputError:
    cause = "has been edited since idps wrote it" if edited else "was not written by idps"
    return OutputError(
        f"{path} {cause}, so it will not be overwritten. Move or rename it, or choose another "
        "output folder."
    )


def _stuck(action: str, path: Path, error: OSError) -> OutputError:
    return OutputError(
        f"Cannot {action} {path}: {error.strerror}. If it is open in Excel or another program, "
        "close it and run again."
    )


def _delete(path: Path) -> None:
    try:
        path.unlink()
    except OSError as error:
        raise _stuck("delete the outdated", path, error) from error


def _line(entry: _Written) -> bytes:
    # The line break comes first, so that a line cut short by a full disk cannot spoil the next.
    return b"\n" + json.dumps(astuple(entry)).encode()


def _read_ledger(path: Path) -> Iterator[_Written]:
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError, TypeError):
            entry = _Written(*json.loads(line))
            if _BELOW.fullmatch(entry.name):
                yield entry

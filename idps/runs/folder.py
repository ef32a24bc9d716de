"""An output folder: its locks, its secret, its ledger and the JSON files of its store.

Two locks let a service add lesions while another process writes the tables. The job lock is held
for a whole job, and the commit lock while the file index, the ledger or a lesion's files change.
"""

import json
import math
import os
import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from idps.base import (
    HEADER,
    RECORDS,
    STORE,
    TEMPORARY_FILE,
    WRITTEN,
    Ledger,
    retrying,
    write_atomically,
)
from idps.core import check_no_model
from idps.errors import BusyError, OutputError

FORMAT = 3

Writes = Literal["all", "lesions", "tables"]

_JOB_LOCK, _COMMIT_LOCK = f"{STORE}/lock", f"{STORE}/commit.lock"
_WAIT_S = 10


class Folder(Ledger):
    """The files of one output folder. `salt` is its secret, from which codes are made."""

    def __init__(
        self, path: Path, lock: Callable[[], AbstractContextManager] = nullcontext
    ) -> None:
        super().__init__(path, WRITTEN, lock)
        self.salt = read_salt(path)

    def last_written(self) -> float:
        """Return when idps last wrote or swept here, or infinity if it never has."""
        return self._file.stat().st_mtime if self._file.exists() else math.inf


@contextmanager
def open_folder(
    path: Path,
    *,
    job: str | None,
    tables: Collection[str] = (),
    below: Collection[str] = (),
    writes: Writes = "all",
) -> Iterator[Folder]:
    """Lock an output folder, and make it if it is new.

    Args:
        path: The folder.
        job: The command that owns it. None accepts any.
        tables: Files that will be written, so that one in the way is refused before any work.
        below: The sub-folders that will be written to.
        writes: Which locks to hold: both, the commit lock for "lesions", or the job lock for
            "tables".

    Raises:
        BusyError: Another idps holds a lock.
        OutputError: It is another job's, or someone else's file is in the way.
    """
    commit = partial(_locked, path, _COMMIT_LOCK, _WAIT_S)
    with ExitStack() as stack:
        if not os.path.lexists(path / HEADER):
            _check_unused(path, tables)
        if writes != "lesions":
            stack.enter_context(_locked(path, _JOB_LOCK, 0 if writes == "all" else _WAIT_S))
        if writes != "tables":
            stack.enter_context(commit())
        if not (path / HEADER).exists():
            write_stored(path / HEADER, job=job, salt=secrets.token_hex(32))
        owner = read_stored(path / HEADER, "job")["job"]
        if job not in (None, owner):
            raise OutputError(f"{path} holds the results of idps {owner}. Choose another folder.")
        folder = Folder(path, commit if writes == "tables" else nullcontext)
        for name in tables:
            if (path / name).exists() and not (path / WRITTEN).exists():
                raise damaged(path / WRITTEN)
            folder.check(name)
        for name in ("", STORE, RECORDS, *below) if writes == "all" else ():
            for draft in (path / name).glob(".*.tmp"):
                if TEMPORARY_FILE.fullmatch(draft.name):
                    draft.unlink(missing_ok=True)
        yield folder


def read_stored(path: Path, *keys: str, optional: Collection[str] = ()) -> dict[str, Any]:
    """Read one of the store's JSON files, which must have these keys and a known format."""
    try:
        stored = json.loads(retrying(path.read_bytes))
        if stored["format"] > FORMAT:
            raise OutputError(f"{path} is from a newer idps. Upgrade, or choose another folder.")
        return {key: stored[key] for key in keys} | {key: stored.get(key) for key in optional}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(path) from error


def write_stored(path: Path, **values: Any) -> None:
    """Write one of the store's JSON files, safe from a power cut. Values may be dataclasses."""
    write_atomically(path, as_json({"format": FORMAT, **values}).encode(), durable=True)


def as_json(value: object) -> str:
    """Encode dataclasses as their fields, without those that are None by default."""

    def given(item: Any) -> dict[str, Any]:
        pairs = ((field, getattr(item, field.name)) for field in fields(item))
        return {f.name: each for f, each in pairs if each is not None or f.default is not None}

    return json.dumps(value, default=given)


def read_salt(path: Path) -> str:
    """Return an output folder's secret, without locking the folder."""
    return str(read_stored(path / HEADER, "salt")["salt"])


def names_by_subject(path: Path) -> dict[str, str]:
    """Return the file that idps last wrote for each subject, without locking the folder."""
    return {line.subject: line.name for line in Ledger(path, WRITTEN)}


def damaged(path: Path) -> OutputError:
    return OutputError(
        f"{path} is missing or damaged. Nothing was changed. Restore it from a backup, or choose "
        "another output folder."
    )


@contextmanager
def _locked(path: Path, name: str, wait_s: float) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            (path / STORE).mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path / name, timeout=wait_s))
        except Timeout:
            raise BusyError(
                f"Another idps is writing to {path}. Wait for it, or choose another folder."
            ) from None
        except OSError as error:
            raise OutputError(f"Cannot write to {path}: {error.strerror}.") from error
        yield


def _check_unused(path: Path, tables: Collection[str]) -> None:
    """Refuse before leaving anything in a folder that idps has never written to."""
    if path.is_file():
        raise OutputError(f"{path} is a file. Name a folder for the results.")
    check_no_model(path)
    if os.path.lexists(path / WRITTEN):
        raise damaged(path / HEADER)
    stored = (f"{STORE}/{file.name}" for file in (path / STORE).glob("[!.]*"))
    for name in (*tables, *stored):
        if name not in (_JOB_LOCK, _COMMIT_LOCK, HEADER):
            Ledger(path, WRITTEN).check(name)

"""Write a file so that a reader finds the old one or the new one, never a part."""

import errno
import os
import re
import secrets
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from idps.errors import OutputError

TEMPORARY_FILE = re.compile(r"\.[0-9a-f]{12}\.tmp")
"""The name of the file that a killed `write_atomically` leaves."""

_RETRY_AFTER_S = (0.02, 0.05, 0.1, 0.3, 0.5, 1.0)


def write_atomically(
    path: Path, content: bytes | Iterable[bytes], *, durable: bool = False
) -> None:
    """Write `content` to `path`, creating its folder. On any failure `path` is as it was.

    That holds for a power cut only if it is `durable`: flushing to the disk costs more than
    scoring a frame.

    Raises:
        OutputError: The file cannot be written.
    """
    # Not `tempfile`, whose files only their owner can read. The short name fits where `path` does.
    draft = path.parent / f".{secrets.token_hex(6)}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        retrying(lambda: draft.replace(path))
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError):
            raise file_error("write", path, error) from error
        raise
    for folder in path.parents[:2] if durable else ():
        _flush_folder(folder)


def retrying[Value](action: Callable[[], Value]) -> Value:
    """Rename, delete or read a file, trying again for 2 s if Windows refuses.

    Antivirus and OneDrive hold new files briefly, and so does a process that replaces one.
    """
    for pause in _RETRY_AFTER_S:
        try:
            return action()
        except PermissionError:
            time.sleep(pause)
    return action()


def file_error(verb: str, path: Path, error: OSError) -> OutputError:
    """Return the error for a file that cannot be read, written or deleted, with advice."""
    cause = error.strerror or str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        cause = "the disk is full. Free some space and run again"
    elif isinstance(error, FileExistsError | NotADirectoryError):
        cause = "a file stands where its folder should be"
    # Windows reports a folder in the way as a refused permission.
    elif os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises when access is denied)
        cause = "a folder has that name"
    elif isinstance(error, PermissionError):
        holder = "Excel or another program" if path.suffix in (".csv", ".xlsx") else "a program"
        cause = (
            f"permission denied. If it is open in {holder}, close it and run again; otherwise "
            "choose a folder that you may write to"
        )
    return OutputError(f"cannot {verb} {path}: {cause}")


def _flush_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows, and some network drives, cannot flush a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

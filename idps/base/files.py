"""Writing a file so that a reader finds the old one or the new one, never a part."""

import errno
import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from idps.errors import OutputError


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
        draft.replace(path)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError):
            raise OutputError(f"cannot write {path}: {_cause(error, path)}") from error
        raise


def _cause(error: OSError, path: Path) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the disk is full. Free some space and run again"
    if isinstance(error, FileExistsError | NotADirectoryError):
        return "a file stands where its folder should be"
    # Windows reports a folder in the way as a refused permission.
    with suppress(OSError):
        if path.is_dir():
            return "a folder has that name"
    if isinstance(error, PermissionError):
        return (
            "permission denied. If it is open in Excel or another program, close it and run "
            "again; otherwise choose a folder that you may write to"
        )
    return error.strerror or str(error)

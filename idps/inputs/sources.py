"""Find the files to read, and say which lesion each belongs to."""

import errno
import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from idps.errors import UsageError
from idps.inputs.header import VIDEO_SUFFIXES, Header, probe
from idps.inputs.signatures import HEAD_BYTES, sniff

# Formats that read_image refuses are here too: a lesion must not lose a file without a word.
_PICTURES = VIDEO_SUFFIXES | frozenset(
    f".{suffix}"
    for kind in (
        "jpg jpeg jpe jfif png bmp dib tif tiff",
        "webp heic heif avif gif jp2 j2k jxl ppm dcm dicom dic ima",
    )
    for suffix in kind.split()
)
_CLUTTER = frozenset(
    {"__macosx", "$recycle.bin", "system volume information", "@eadir", "lost+found"}
    | {".appledouble", ".git", ".ipynb_checkpoints", ".thumbnails", ".trashes", ".fseventsd"}
    | {".spotlight-v100", ".temporaryitems", ".ds_store", "thumbs.db", "dicomdir"}
)
_SIDE_FILES = ("._", "~$")  # Office lets nothing read the second kind while a document is open.
# Windows gives EINVAL for a wildcard that matched nothing, or a stray quotation mark.
_NO_SUCH_NAME = (errno.ENOENT, errno.ENOTDIR, errno.EINVAL, errno.ENAMETOOLONG)
_THUMBNAILS = (".thu", ".thm")
_DIGITS = re.compile(r"([0-9]+)")


@dataclass(frozen=True)
class Source:
    """One file to read.

    Attributes:
        path: Absolute, with links left as they were found.
        lesion: The lesion's id, unique within one call of `find_sources`.
        origin: The absolute folder or file that the lesion stands for, with folder links resolved.
        error: Why the path could not be listed or followed. Such a source counts as failed.
        header: What kind of file it is, and whose.
    """

    path: Path
    lesion: str
    origin: Path
    error: str | None = None
    header: Header = field(default_factory=Header)


@dataclass(frozen=True)
class _Found:
    path: Path
    folder: Path  # resolved
    below: tuple[str, ...]  # the folder's path below the input
    error: str | None = None
    is_folder: bool = False


def find_sources(
    inputs: Sequence[Path],
    *,
    group_by: Literal["folder", "file"] = "folder",
    skip: Callable[[Path], bool] | None = None,
    documents: bool = False,
) -> list[Source]:
    """List the pictures in files and folders, input by input and in natural order within each.

    Each video is a lesion of its own. DICOM and video that idps made are passed over.

    Args:
        inputs: Folders to search, and files, which are taken whatever their names.
        group_by: Whether a lesion is the frames directly in one folder, or each file.
        skip: Asked about every folder below an input; True leaves it and all below it out.
        documents: Also list DICOM reports and the like, which have no picture.

    Raises:
        UsageError: An input does not exist, or `group_by` is unknown.
    """
    if group_by not in ("folder", "file"):
        raise UsageError(f"group_by must be 'folder' or 'file', not {group_by!r}")
    found: list[_Found] = []
    visited: set[Path] = set()
    for given in inputs:
        path = absolute_path(given)
        try:
            path.lstat()
        except OSError as error:
            # After any other error it may well exist; reading it will say what is wrong.
            if error.errno in _NO_SUCH_NAME:
                raise UsageError(f"{given} does not exist{_unquoted(path)}") from None
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises when access is denied)
            found += _walk(path, visited, skip)
        else:
            found.append(_Found(path, _real(path.parent), ()))

    found = _once_each(found)
    headers = {item.path: probe(item.path) for item in found}
    passed_over = ("own",) if documents else ("own", "document")
    found = [item for item in found if headers[item.path].kind not in passed_over]
    origins = [
        item.folder
        if item.is_folder or (group_by == "folder" and headers[item.path].kind != "video")
        else item.folder / item.path.name
        for item in found
    ]
    names: dict[Path, list[str]] = {}
    for item, origin in zip(found, origins, strict=True):
        if origin not in names:
            names[origin] = _possible_ids(item, origin)
    ids = _unique_ids(names)
    return [
        Source(item.path, ids[origin], origin, item.error, headers[item.path])
        for item, origin in zip(found, origins, strict=True)
    ]


def absolute_path(given: str | os.PathLike[str]) -> Path:
    """Without "..", and with links left as they are.

    Raises:
        UsageError: It is empty, as from a blank cell, and would stand for the working folder.
    """
    if not os.fspath(given):
        raise UsageError('A path is empty. For the working folder, write ".".')
    return Path(os.path.abspath(given))  # noqa: PTH100 (Path.absolute keeps "..")


def _unquoted(path: Path) -> str:
    """Advice, if the shell may have split a name at a space."""
    with suppress(OSError):
        for other in sorted(path.parent.iterdir()):
            if other.name.startswith(f"{path.name} "):
                return f'. If you meant "{other.name}", put its path in quotes.'
    return ""


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links


def _natural(name: str) -> tuple[list[int | str], str]:
    parts = _DIGITS.split(name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _walk(root: Path, visited: set[Path], skip: Callable[[Path], bool] | None) -> list[_Found]:
    """Linked folders go last, so that a folder reached both ways keeps its own name."""
    found: list[_Found] = []
    pending, linked = [root], list[Path]()
    while pending or linked:
        folder = pending.pop() if pending else linked.pop()
        real, below = _real(folder), folder.relative_to(root).parts
        # A link back to a folder above the input would pull in every other patient.
        if real in visited or (below and _real(root).is_relative_to(real)):
            continue
        try:
            if below and skip is not None and skip(folder):
                continue
            visited.add(real)
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: _natural(entry.name), reverse=True)
        except OSError as error:
            reason = f"the folder cannot be read: {error.strerror}"
            found.append(_Found(folder, real, below, reason, is_folder=True))
            continue
        for entry in entries:
            name = entry.name.lower()
            if name in _CLUTTER or name.startswith(_SIDE_FILES) or name.endswith(_THUMBNAILS):
                continue
            path = folder / entry.name
            try:
                if entry.is_symlink():
                    entry.stat()
                if entry.is_dir():
                    (linked if entry.is_symlink() else pending).append(path)
                elif path.suffix.lower() in _PICTURES or (entry.is_file() and _is_picture(path)):
                    found.append(_Found(path, real, below))
            except OSError as error:
                what = "link cannot be followed" if entry.is_symlink() else "file cannot be read"
                found.append(_Found(path, real, below, f"the {what}: {error.strerror}"))
    return sorted(found, key=lambda item: [_natural(part) for part in item.path.parts])


def _is_picture(path: Path) -> bool:
    """Judge by content: DICOM files are often named by a bare number or UID."""
    with path.open("rb") as stream:
        return sniff(stream.read(HEAD_BYTES)) is not None


def _once_each(found: list[_Found]) -> list[_Found]:
    """Drop repeats within a folder. A frame linked into two lesions' folders belongs to both."""
    first: dict[tuple[Path, str], _Found] = {}
    for item in found:
        linked = os.path.islink(item.path)  # noqa: PTH114 (Path.is_symlink raises if denied)
        target = _real(item.path) if linked else item.folder / item.path.name
        first.setdefault((item.folder, os.path.normcase(target)), item)
    return list(first.values())


def _possible_ids(item: _Found, origin: Path) -> list[str]:
    """Ids from the shortest to one with a hash of the path, which no other lesion can have."""
    if origin == item.folder:
        shown = item.path if item.is_folder else item.path.parent
        lasts, depth = [shown.name], max(1, len(item.below))
    else:
        shown, lasts, depth = item.path, [item.path.stem, item.path.name], len(item.below) + 1
    above = shown.parent.parts[1:]
    ids = [
        "/".join((*above[start:], last))
        for start in range(len(above) - depth + 1, -1, -1)
        for last in lasts
    ]
    # A report shows the id, so the last resort is not the path itself.
    unique = f"{lasts[0]}-{hashlib.sha256(os.fsencode(origin)).hexdigest()[:8]}"
    return [*filter(None, ids), unique]


def _unique_ids(names: dict[Path, list[str]]) -> dict[Path, str]:
    """Lengthen every id that clashes until none does."""
    while True:
        uses = Counter(ids[0] for ids in names.values())
        clashing = [ids for ids in names.values() if uses[ids[0]] > 1 and len(ids) > 1]
        if not clashing:
            return {origin: ids[0] for origin, ids in names.items()}
        for ids in clashing:
            del ids[0]

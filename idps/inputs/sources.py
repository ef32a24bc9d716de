"""Find the files to read, and assign each to a lesion."""

import errno
import hashlib
import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from idps.errors import UsageError
from idps.inputs.header import Header
from idps.inputs.listing import FileLister, Found
from idps.inputs.zip_members import exists

# Windows gives EINVAL for a wildcard that matched nothing, or a stray quotation mark.
_NO_SUCH_NAME = (errno.ENOENT, errno.ENOTDIR, errno.EINVAL, errno.ENAMETOOLONG)


@dataclass(frozen=True)
class Source:
    """One file to read.

    Attributes:
        path: Absolute, with links left as they were found. A ZIP member's path continues below
            the archive's; the readers of `idps.inputs` open it.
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


def find_sources(
    inputs: Sequence[Path],
    *,
    group_by: Literal["folder", "file"] = "folder",
    skip: Callable[[Path], bool] | None = None,
    documents: bool = False,
    other_files: bool = True,
) -> list[Source]:
    """List the images in files and folders, input by input and in natural order within each.

    Each video is a lesion of its own. DICOM and video that idps made are passed over.

    Folders are searched 100 levels deep. Lesions with one id gain their parent folders. The top
    level of a ZIP file joins the stills beside it, but several ZIP files are a lesion each. A PDF,
    Office or mail file that holds an image of 250 px or more counts as unreadable, and so does an
    image that a DICOMDIR lists and that is missing.

    Args:
        inputs: Folders, ZIP files and DICOMDIRs to search, and files to read whatever their names.
        group_by: Whether a lesion is the frames directly in one folder, or each file.
        skip: Asked about every file and folder below an input; True leaves it out.
        documents: Also list DICOM reports and the like, which have no image.
        other_files: Also list the files that may hold images that idps cannot read, so that
            they count as failed.

    Raises:
        UsageError: An input does not exist, or `group_by` is unknown.
    """
    if group_by not in ("folder", "file"):
        raise UsageError(f"group_by must be 'folder' or 'file', not {group_by!r}")
    lister = FileLister(skip)
    for given in inputs:
        path = absolute_path(given)
        try:
            path.lstat()
        except OSError as error:
            # After any other error it may well exist; reading it will say what is wrong.
            if error.errno in _NO_SUCH_NAME and not exists(path):
                raise UsageError(f"{given} does not exist{_unquoted(path)}") from None
        lister.add(path)

    passed_over = ("own",) if documents else ("own", "document")
    found = [item for item in lister.files(other_files) if item.header.kind not in passed_over]
    names: dict[Path, list[str]] = {}
    origins = []
    for item in found:
        alone = not item.is_folder and (group_by == "file" or item.header.kind == "video")
        origin = item.folder.real / item.path.name if alone else item.lesion_folder.real
        origins.append(origin)
        if origin not in names:
            names[origin] = _possible_ids(item, origin, alone=alone)
    ids = _unique_ids(names)
    return [
        Source(item.path, ids[origin], origin, item.error, item.header)
        for item, origin in zip(found, origins, strict=True)
    ]


def absolute_path(given: str | os.PathLike[str]) -> Path:
    """Return the path without "..", and with links left as they are.

    Raises:
        UsageError: It is empty, as from a blank cell, and would stand for the working folder.
    """
    if not os.fspath(given):
        raise UsageError('A path is empty. For the working folder, write ".".')
    return Path(os.path.abspath(given))  # noqa: PTH100 (Path.absolute keeps "..")


def _unquoted(path: Path) -> str:
    """Return advice if the shell may have split a name at a space."""
    with suppress(OSError):
        for other in sorted(path.parent.iterdir()):
            if other.name.startswith(f"{path.name} "):
                return f'. If you meant "{other.name}", put its path in quotes.'
    return ""


def _possible_ids(item: Found, origin: Path, *, alone: bool) -> list[str]:
    """Return ids from the shortest to one with a hash of the path, which no other lesion has."""
    if alone:
        parent, lasts = item.folder.shown, [item.path.stem, item.path.name]
        depth = item.folder.depth + 1
    else:
        folder = item.lesion_folder
        parent, lasts, depth = folder.shown.parent, [folder.shown.name], max(1, folder.depth)
    above = parent.parts[1:]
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

"""List the files in folders, ZIP files and DICOM discs.

Every file in a lesion's folder is listed, to be read or to fail, unless it is a known side file.
"""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from idps.errors import InputError
from idps.inputs.formats import (
    ARCHIVE_SUFFIXES,
    HEAD_BYTES,
    IMAGE_SUFFIXES,
    is_archive,
    is_zip,
    sniff,
)
from idps.inputs.header import Header, identify_format
from idps.inputs.side_files import DOCUMENT_SUFFIXES, has_side_name, holds_images, is_system_file
from idps.inputs.zip_members import MAX_DEPTH, exists, open_file, unreadable, zip_members

_DISC_DEPTH = 8  # DICOM allows no more levels below a DICOMDIR
_DIGITS = re.compile(r"([0-9]+)")
_DISC_SUFFIX = re.compile(r"(\.dcm|\.)?(;1)?$")  # what ISO 9660 and copying tools add to a name
_SEVERAL_ZIPS = (
    "several ZIP files lie beside images, so each was read as a lesion of its own; "
    "if they belong to those images, unpack them there"
)
_NOT_ON_DISC = "the DICOMDIR lists this file, but it is not there; copy the disc again"


@dataclass(frozen=True)
class InputFolder:
    """A folder on disk or in a ZIP file.

    Attributes:
        real: Its path with links resolved, which identifies it.
        shown: The path from which a lesion's id is made.
        depth: How many parts of `shown` lie below the input.
    """

    real: Path
    shown: Path
    depth: int = 0

    @classmethod
    def at(cls, path: Path, depth: int = 0) -> "InputFolder":
        return cls(Path(os.path.realpath(path)), path, depth)  # Path.resolve raises on a loop

    def below(self, *parts: str) -> "InputFolder":
        real, shown = self.real.joinpath(*parts), self.shown.joinpath(*parts)
        return InputFolder(real, shown, self.depth + len(parts))


@dataclass(frozen=True)
class Found:
    """A file, or a folder that could not be listed.

    Attributes:
        is_image: Whether its content or name says that it is an image, or the user named it.
        stands_alone: Whether it is worth listing in a folder that has no image.
        joins: The folder that holds its ZIP file, if it is to join that folder's lesion.
        archive: That ZIP file.
    """

    path: Path
    folder: InputFolder
    error: str | None = None
    header: Header = field(default_factory=Header)
    is_folder: bool = False
    is_image: bool = True
    stands_alone: bool = True
    joins: InputFolder | None = None
    archive: Path | None = None

    @property
    def lesion_folder(self) -> InputFolder:
        return self.joins or self.folder


class FileLister:
    """Collects the files of several inputs.

    Args:
        skip: Asked about every file and folder below an input; True leaves it out.
    """

    def __init__(self, skip: Callable[[Path], bool] | None) -> None:
        self._skip = skip
        self._found: list[Found] = []
        self._visited: set[Path] = set()
        self._dicomdirs: list[Found] = []
        self._listings: dict[Path, list[tuple[str, ...]]] = {}

    def add(self, path: Path) -> None:
        """List one input, given as an absolute path."""
        self._dicomdirs = []
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises when access is denied)
            found = [*self._walk(path)]
            found += self._missing_below(path, found)
        elif _is_dicomdir(path) and (listed := self._listed(path)):
            folders = {_disc_key(path.parent.joinpath(*parts[:-1])) for parts in listed}
            found = [*self._walk(path.parent, folders)]
        else:
            found = [*self._file(path, InputFolder.at(path.parent), given=True)]
        for dicomdir in self._dicomdirs:
            listed = self._listed(dicomdir.path)
            found += _missing(dicomdir.path.parent, dicomdir.folder, listed, found)
        self._found += sorted(found, key=lambda item: [_natural(part) for part in item.path.parts])

    def files(self, other_files: bool) -> list[Found]:
        """Return each file once. A frame linked into two lesions' folders belongs to both."""
        first: dict[tuple[Path, str], Found] = {}
        for item in self._found:
            linked = os.path.islink(item.path)  # noqa: PTH114 (Path.is_symlink raises if denied)
            target = os.path.realpath(item.path) if linked else item.folder.real / item.path.name
            first.setdefault((item.folder.real, os.path.normcase(target)), item)
        lesions = {
            item.folder.real
            for item in first.values()
            if item.is_image and item.header.kind in ("still", "stills")
        }
        joined = _join_archives(list(first.values()), lesions)
        return [
            item for item in joined if item.is_image or (other_files and _counts(item, lesions))
        ]

    def _walk(self, root: Path, only: set[tuple[str, ...]] | None = None) -> Iterator[Found]:
        """Linked folders go last, so that a folder reached both ways keeps its own name."""
        pending, linked, real_root = [root], list[Path](), InputFolder.at(root).real
        wanted = only and {key[:end] for key in only for end in range(len(key) + 1)}
        while pending or linked:
            path = pending.pop() if pending else linked.pop()
            folder = InputFolder.at(path, len(path.relative_to(root).parts))
            # A link back to a folder above the input would pull in every other patient.
            leads_up = folder.depth and real_root.is_relative_to(folder.real)
            if folder.real in self._visited or leads_up:
                continue
            if wanted and _disc_key(path) not in wanted:
                continue
            if folder.depth > MAX_DEPTH:
                reason = f"folders are nested over {MAX_DEPTH} deep, which is the limit"
                yield Found(path, folder, reason, is_folder=True)
                continue
            try:
                if folder.depth and self._skip is not None and self._skip(path):
                    continue
                if not only:
                    self._visited.add(folder.real)
                with os.scandir(path) as listing:
                    entries = sorted(listing, key=lambda entry: _natural(entry.name), reverse=True)
            except OSError as error:
                reason = f"the folder cannot be read: {error.strerror}"
                yield Found(path, folder, reason, is_folder=True)
                continue
            for entry in entries:
                child = path / entry.name
                if is_system_file(entry.name):
                    continue
                try:
                    if entry.is_symlink():
                        entry.stat()
                    if entry.is_dir():
                        (linked if entry.is_symlink() else pending).append(child)
                    elif (self._skip is not None and self._skip(child)) or (
                        only and _disc_key(path) not in only and not _is_dicomdir(child)
                    ):
                        continue
                    elif entry.is_file() or child.suffix.lower() in IMAGE_SUFFIXES:
                        yield from self._file(child, folder)
                except OSError as error:
                    if not has_side_name(child):
                        yield Found(child, folder, f"the link cannot be followed: {error.strerror}")

    def _file(
        self, path: Path, folder: InputFolder, *, given: bool = False, in_zip: bool = False
    ) -> Iterator[Found]:
        suffix, is_side = path.suffix.lower(), not given and has_side_name(path)
        if _is_dicomdir(path) and not given:
            self._dicomdirs.append(Found(path, folder))
            return
        named_image, is_document = given or suffix in IMAGE_SUFFIXES, suffix in DOCUMENT_SUFFIXES
        try:
            with open_file(path) as stream:
                head = stream.read(HEAD_BYTES)
                is_other = (is_side or is_document) and not (sniff(head) or head[:2] == b"BM")
                header = None if is_other else identify_format(stream, suffix)
        except (InputError, OSError):  # Reading it will give the reason.
            head, header = b"", None
        if header:
            yield Found(path, folder, header=header)
        elif is_side:
            return
        elif not (in_zip or is_document) and (is_zip(head) or suffix == ".zip"):
            yield from self._zip(path, folder, given=given)
        else:
            # DICOM files are named by a number or a UID, so such a file may be a damaged one.
            unnamed = not suffix.strip(".0123456789") and (not head or b"\0" in head)
            alone = unnamed or suffix in ARCHIVE_SUFFIXES or (is_archive(head) and not is_document)
            yield Found(path, folder, is_image=named_image, stands_alone=alone)

    def _zip(self, path: Path, parent: InputFolder, *, given: bool) -> Iterator[Found]:
        """List a ZIP file as a folder. Its top level may join the images that lie beside it."""
        try:
            members = [parts for parts in zip_members(path) if not any(map(is_system_file, parts))]
        except (InputError, OSError) as error:
            reason = unreadable(error) if isinstance(error, OSError) else error
            yield Found(path, parent, str(reason), is_image=given)
            return
        root = InputFolder(
            parent.real / path.name, parent.shown / path.stem, parent.depth + (not given)
        )
        if len({parts[0] for parts in members if len(parts) > 1}) == 1 and all(
            parts[0] == path.stem for parts in members
        ):  # Its one folder repeats its name.
            root = InputFolder(root.real, parent.shown, root.depth - 1)
        found = [
            item
            for parts in members
            if len(parts) <= MAX_DEPTH
            for item in self._file(path.joinpath(*parts), root.below(*parts[:-1]), in_zip=True)
        ]
        if any(len(parts) > MAX_DEPTH for parts in members):
            yield Found(path, parent, f"folders are nested over {MAX_DEPTH} deep in the ZIP file")
        folders = [item.folder.real for item in found if item.stands_alone]
        top = Path(os.path.commonpath(folders)) if folders else root.real
        for item in found:
            yield replace(item, joins=parent, archive=path) if item.folder.real == top else item

    def _listed(self, dicomdir: Path) -> list[tuple[str, ...]]:
        """A DICOMDIR holds no image itself, so a damaged one only lists nothing."""
        from idps.inputs.dicom.dataset import listed_images

        if dicomdir not in self._listings:
            try:
                with open_file(dicomdir) as stream:
                    self._listings[dicomdir] = listed_images(stream)
            except InputError:
                self._listings[dicomdir] = []
        return self._listings[dicomdir]

    def _missing_below(self, root: Path, found: list[Found]) -> Iterator[Found]:
        """The input may be one folder of a disc, whose DICOMDIR lies above it."""
        if not any(item.header.is_dicom for item in found):
            return
        for disc in root.parents[:_DISC_DEPTH]:
            if dicomdir := next(filter(exists, (disc / "DICOMDIR", disc / "dicomdir")), None):
                start = _disc_key(root.relative_to(disc))
                listed = [
                    parts[len(start) :]
                    for parts in self._listed(dicomdir)
                    if _disc_key(Path(*parts[:-1]))[: len(start)] == start
                ]
                yield from _missing(root, InputFolder.at(root), listed, found)


def _missing(
    path: Path, folder: InputFolder, listed: list[tuple[str, ...]], found: list[Found]
) -> list[Found]:
    """Return a failed file for each listed one that is not in the folder at `path`."""
    present = {_disc_key(item.path) for item in found}
    neighbours = {_disc_key(item.path.parent): item for item in found if not item.is_folder}
    missing = []
    for parts in listed:
        file = path.joinpath(*parts)
        if _disc_key(file) in present or exists(file):
            continue
        if beside := neighbours.get(_disc_key(file.parent)):
            file = beside.path.with_name(file.name)
            gone = Found(file, beside.folder, _NOT_ON_DISC)
            missing.append(replace(gone, joins=beside.joins, archive=beside.archive))
        else:
            missing.append(Found(file, folder.below(*parts[:-1]), _NOT_ON_DISC))
    return missing


def _join_archives(found: list[Found], lesions: set[Path]) -> Iterator[Found]:
    """Let a ZIP file join the stills beside it. Several may be a lesion each, so they do not."""
    archives: dict[Path, set[Path | None]] = {}
    for item in found:
        if item.joins and item.is_image and item.header.kind in ("still", "stills"):
            archives.setdefault(item.joins.real, set()).add(item.archive)
    failed = set()
    for item in found:
        host = item.joins if item.joins and item.joins.real in lesions else None
        beside = archives.get(host.real, ()) if host else ()
        if host and item.archive and len(beside) > 1 and item.archive in beside:
            if item.archive not in failed:
                failed.add(item.archive)
                yield Found(item.archive, host, _SEVERAL_ZIPS)
            host = None
        yield replace(item, joins=host) if item.joins else item


def _counts(item: Found, lesions: set[Path]) -> bool:
    """Whether a file that is in no image format is listed, and so counts as failed."""
    if item.lesion_folder.real not in lesions:
        return item.stands_alone
    if item.path.suffix.lower() not in DOCUMENT_SUFFIXES:
        return True
    try:
        with open_file(item.path) as document:
            return holds_images(document)
    except (InputError, OSError):
        return True


def _is_dicomdir(path: Path) -> bool:
    return _disc_key(Path(path.name)) == ("dicomdir",)


def _disc_key(path: Path) -> tuple[str, ...]:
    return tuple(_DISC_SUFFIX.sub("", part.lower()) for part in path.parts)


def _natural(name: str) -> tuple[list[int | str], str]:
    parts = _DIGITS.split(name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name

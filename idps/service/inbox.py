"""Watch a folder by listing it, which works on a network share. Nothing in it is changed."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from idps.base import is_output, printable
from idps.errors import InputError
from idps.inputs import Source, file_hash, files_below, find_sources
from idps.runs import FileIndex, home_key
from idps.service.intake import Intake, LimitError, Transfer

_RETRY_S = 60
_TURN_S = 5  # After this long the listing is renewed, and the service can stop.
_TAKEN, _FOLDERS = "inbox files", "inbox folders"

_Files = dict[str, Path]
"""By a code of the path, size and time, which changes whenever the file does."""


class Inbox:
    """Takes each *unit* once it has been unchanged for the settling time.

    A unit is a sub-folder with all below it or, directly in the inbox, a video, a ZIP file or the
    files of one DICOM study. Times are this machine's, since a share's clock may be wrong.
    """

    def __init__(self, path: Path, intake: Intake) -> None:
        self._path, self._intake, self._queues = path.resolve(), intake, intake.queues
        self._taken = set(self._queues.notes(_TAKEN))
        # For each folder's name: its unit, how many lesions have had the name, and if it was gone.
        self._folders = {name: json.loads(v) for name, v in self._queues.notes(_FOLDERS).items()}
        self._first_seen: dict[str, float] = {}
        self._loose: dict[str, str | None] = {}
        self._retry_at: dict[str, float] = {}
        self._offered: set[str] = set()

    def poll(self) -> bool:
        """List the inbox once, take what has settled, and return whether more is left to take."""
        now, (units, strays) = time.monotonic(), self._list()
        present = {
            code: path for files in (*units.values(), strays) for code, path in files.items()
        }
        # A file that has not changed since the last listing can be analysed already.
        steady = (present.keys() & self._first_seen.keys()) - self._taken
        self._intake.fresh.extend(present[code] for code in steady - self._offered)
        self._offered = steady
        self._first_seen = {code: self._first_seen.get(code, now) for code in present}
        self._retry_at = {unit: at for unit, at in self._retry_at.items() if at > now}
        self._forget(self._taken - present.keys(), units)
        for unit, files in units.items():
            if files.keys() <= self._taken or unit in self._retry_at:
                continue
            # A damaged or half-written file beside a DICOM study may be of that study.
            beside = strays if unit.startswith("/") else {}
            changed = max(self._first_seen[code] for code in (*files, *beside))
            if now - changed < self._intake.options.settle:
                continue
            self._retry_at[unit] = now + _RETRY_S
            unfinished = self._take(unit, files, whole=not beside)
            again = {code for code, path in files.items() if path in unfinished}
            added = files.keys() - self._taken - again
            self._queues.change_notes(_TAKEN, [(code, "") for code in added], again)
            self._taken |= added
            self._taken -= again
            if not again:
                del self._retry_at[unit]
            if time.monotonic() - now > _TURN_S:
                return True
        return False

    def _list(self) -> tuple[dict[str, _Files], _Files]:
        """Return the units, and the loose files that may be DICOM but name no study."""
        units: dict[str, _Files] = {}
        loose: dict[str, str | None] = {}
        for path in sorted(self._path.iterdir()):
            if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises when access is denied)
                units[path.name] = {self._code(file): file for file in files_below(path)}
                continue
            code = self._code(path)
            loose[code] = unit = self._loose[code] if code in self._loose else self._unit_of(path)
            if unit is not None:
                units.setdefault(unit, {})[code] = path
        self._loose = loose
        return units, units.pop("", {})

    def _code(self, path: Path) -> str:
        state = None
        with suppress(OSError):
            found = path.stat()
            state = found.st_size, found.st_mtime_ns
        return self._intake.code(f"{path} {state}", "I")

    def _unit_of(self, path: Path) -> str | None:
        """Return a loose file's unit: "/" and its study, its name, "" if in doubt, or None."""
        sources = find_sources([path]) if os.path.lexists(path) else []
        if not sources:
            return None
        header = sources[0].header
        if sources[0].path != path or (header.kind == "video" and not header.is_dicom):
            return path.name
        if study := self._intake.lesion_of(header):
            return f"/{study}"
        if header.is_dicom or _has_dicom_name(path):
            return None if path.name.startswith(".") else ""
        self._intake.monitor.warning(
            "file_ignored", reason="it is not DICOM or video, and in no sub-folder"
        )
        return None

    def _forget(self, gone: set[str], units: dict[str, _Files]) -> None:
        self._queues.change_notes(_TAKEN, drop=gone)
        self._taken -= gone
        for name, (unit, count, was_gone) in list(self._folders.items()):
            if not was_gone and unit not in units:
                self._note_folder(name, unit, count, gone=True)

    def _note_folder(self, name: str, unit: str, count: int, *, gone: bool) -> None:
        self._folders[name] = [unit, count, gone]
        self._queues.change_notes(_FOLDERS, add=[(name, json.dumps(self._folders[name]))])

    def _take(self, unit: str, files: _Files, *, whole: bool) -> set[Path]:
        """Copy the lesions that have a new file, and return the paths to try again."""
        inputs = [*files.values()] if unit.startswith("/") else [self._path / unit]
        found = find_sources(inputs, skip=is_output)
        old = {path for code, path in files.items() if code in self._taken}
        new = {source.path for source in found if old.isdisjoint(_with_parents(source))}
        lesions, failed, doubtful = self._group(unit, found, new)
        transfer, done = Transfer(self._intake, "inbox"), False
        try:
            for lesion, sources in lesions.items():
                for source in sources if any(each.path in new for each in sources) else ():
                    try:
                        if source.error:
                            raise InputError(source.error)
                        transfer.add(lesion, self._name(source), source.path)
                    except InputError:
                        failed.add(lesion)
            for lesion in failed | doubtful:
                transfer.mark_incomplete(lesion)
            done = True
        except LimitError as error:
            self._intake.monitor.warning("file_refused", reason=str(error))
        finally:
            transfer.end(whole=whole and done, wait_s=0)
        if not (whole and done):
            return set(files.values())
        return {path for each in failed for s in lesions[each] for path in _with_parents(s)}

    def _group(
        self, unit: str, found: list[Source], new: set[Path]
    ) -> tuple[dict[str, list[Source]], set[str], set[str]]:
        """Return each lesion's files, those near a damaged file, and others that may lack one.

        Files that name no study join their folder's only one, or else are their own lesion.
        """
        study_of = {source.path: self._intake.lesion_of(source.header) for source in found}
        studies = [(path, study) for path, study in study_of.items() if study]
        damaged = {source.path for source in found if studies and _may_be_damaged_dicom(source)}
        folders: dict[Path, list[Source]] = {}
        for source in found:
            folders.setdefault(source.origin, []).append(source)
        lesions: dict[str, list[Source]] = {}
        doubtful: set[str] = set()
        for origin, sources in folders.items():
            named = {study for source in sources if (study := study_of[source.path])}
            if named or all(source.path in damaged for source in sources):
                # A study must not keep a copy, which the mended file could not replace.
                sources = [source for source in sources if source.path not in damaged]
            elif not any(source.path in new for source in sources):
                continue
            rest = ""
            if not all(study_of[source.path] for source in sources):
                name = printable(
                    origin.relative_to(self._path).as_posix()
                    if origin.is_relative_to(self._path)
                    else f"{unit}/{sources[0].lesion}"
                )
                if len(named) != 1:
                    rest, doubtful = self._folder_lesion(unit, name, sources), doubtful | named
                else:
                    (rest,) = named
                    if name in self._folders and not self._folders[name][2]:
                        doubtful.add(_numbered(name, self._folders[name][1]))  # It has only a part.
            for source in sources:
                lesions.setdefault(study_of[source.path] or rest, []).append(source)
        # A damaged file cannot say which study it is of, even in a series' own folder.
        near = {s for at in {path.parent for path in damaged} for s in _nearest(at, studies)}
        return lesions, near, doubtful

    def _name(self, source: Source) -> str:
        return self._intake.name_of(source.header, os.path.relpath(source.path, self._path))

    def _folder_lesion(self, unit: str, name: str, sources: list[Source]) -> str:
        """A folder's name may be used again for another patient, who then gets "name (use 2)"."""
        _, count, was_gone = self._folders.get(name, (unit, 1, False))
        intake, lesion = self._intake, _numbered(name, count)
        scored = FileIndex.load(intake.options.out, [home_key(lesion)]).entries
        earlier = {Path(entry.file).name: entry.sha256 for entry in scored if entry.sha256}
        earlier |= {file.name: file_hash(file) for file in intake.files(intake.key_of(lesion))}
        if was_gone or earlier.keys() & set(map(self._name, sources)):
            count += not any(_hash_of(source) in earlier.values() for source in sources)
        self._note_folder(name, unit, count, gone=False)
        return _numbered(name, count)


def _with_parents(source: Source) -> tuple[Path, ...]:
    """The listing has a ZIP file in place of its members."""
    return source.path, *source.path.parents


def _has_dicom_name(path: Path) -> bool:
    return path.suffix.lower().strip(".0123456789") in ("", "dcm")


def _may_be_damaged_dicom(source: Source) -> bool:
    header = source.header
    may_be_dicom = source.error or header.is_dicom or _has_dicom_name(source.path)
    return bool(may_be_dicom) and header.kind == "still" and not header.subject


def _nearest(folder: Path, studies: list[tuple[Path, str]]) -> set[str]:
    """Return the studies with a file below this folder, or else below the next one up."""
    for above in (folder, *folder.parents):
        if found := {study for path, study in studies if path.is_relative_to(above)}:
            return found
    return set()


def _numbered(name: str, count: int) -> str:
    return f"{name} (use {count})" if count > 1 else name


def _hash_of(source: Source) -> str | None:
    with suppress(InputError):
        return file_hash(source.path)
    return None

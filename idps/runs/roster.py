"""Which files a run holds and which lesion each is of, across all the commands that added to it."""

import hmac
import os
import sys
from base64 import b32encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path

from idps.errors import UsageError
from idps.inputs import Source
from idps.output_layout import ROSTER
from idps.runs.folder import damaged, read_stored, write_stored
from idps.runs.names import printable


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    """One file of a run.

    Attributes:
        file: Its absolute path, as it was found.
        place: The same with the links to its folder resolved, which identifies it.
        lesion: The lesion's id.
        origin: The folder or file that the lesion stands for.
        by_file: Whether the lesion is this file alone, so that its id is a file name.
        sha256: The hash of the content that was scored; None if it is yet to be read.
        error: Why it could not be listed, if so.
    """

    file: str
    place: str
    lesion: str
    origin: str
    by_file: bool
    sha256: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class Roster:
    """A run's files in the order of its tables, and whether its ids are replaced by codes."""

    entries: tuple[Entry, ...] = ()
    anonymized: bool = False

    @classmethod
    def load(cls, out: Path) -> "Roster":
        if not (out / ROSTER).exists():
            return cls()
        stored = read_stored(out / ROSTER, "entries", "anonymized")
        try:
            return cls(tuple(Entry(**entry) for entry in stored["entries"]), stored["anonymized"])
        except TypeError as error:
            raise damaged(out / ROSTER) from error

    def save(self, out: Path) -> None:
        write_stored(out / ROSTER, entries=self.entries, anonymized=self.anonymized)

    def hashes(self) -> set[str]:
        return {entry.sha256 for entry in self.entries if entry.sha256}

    def updated(
        self, inputs: Sequence[Path], sources: Sequence[Source], *, by_file: bool
    ) -> "Roster":
        """Replace all that lay in `inputs` by `sources`. A lesion keeps its id and its place.

        Raises:
            UsageError: Part of a folder would be grouped one way and part the other.
        """
        real = cache(os.path.realpath)
        found = [
            Entry(
                file=sys.intern(str(source.path)),  # Mostly the same text as `place`.
                place=sys.intern(str(Path(real(source.path.parent), source.path.name))),
                lesion=printable(source.lesion),
                origin=str(source.origin),
                by_file=by_file,
                error=source.error,
            )
            for source in sources
        ]
        given, places = within(inputs), {os.path.normcase(entry.place) for entry in found}
        kept = [
            entry
            for entry in self.entries
            if not (given(entry.file) or given(entry.place))
            and os.path.normcase(entry.place) not in places
        ]
        regrouped = {Path(entry.place).parent for entry in kept if entry.by_file != by_file}
        if split := regrouped & {Path(entry.place).parent for entry in found}:
            raise UsageError(
                f"This run groups the other files in {min(split)} by "
                f"{'folder' if by_file else 'file'}. Give the whole folder to regroup it."
            )

        entries = kept + found
        origins = {entry.origin for entry in entries}
        ids = {entry.origin: entry.lesion for entry in self.entries if entry.origin in origins}
        taken = set(ids.values())
        for entry in found:
            if entry.origin not in ids:
                ids[entry.origin] = next(name for name in _longer_ids(entry) if name not in taken)
                taken.add(ids[entry.origin])
        rank = {origin: index for index, origin in enumerate(ids)}
        entries.sort(key=lambda entry: rank[entry.origin])
        return replace(self, entries=tuple(replace(e, lesion=ids[e.origin]) for e in entries))


def within(inputs: Sequence[Path]) -> Callable[[str], bool]:
    """A test of whether a path is one of the inputs or lies below one."""
    roots = {*inputs, *(Path(os.path.realpath(path)) for path in inputs if path.is_dir())}
    return lambda path: Path(path) in roots or not roots.isdisjoint(Path(path).parents)


def code_for(lesion: str, salt: str) -> str:
    """A stand-in for an id, of 60 bits, that cannot be traced to it without the salt."""
    digest = hmac.digest(salt.encode(), lesion.encode(), "sha256")
    return "L-" + b32encode(digest).decode()[:12]


def _longer_ids(entry: Entry) -> Iterator[str]:
    """The id, then with each folder above it in turn, and at last with a number."""
    name = entry.lesion
    yield name
    for folder in reversed(Path(entry.origin).parts[1 : -name.count("/") - 1]):
        name = f"{printable(folder)}/{name}"
        yield name
    for number in count(2):
        yield f"{entry.lesion} ({number})"

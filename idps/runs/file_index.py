"""Which files a run holds and which lesion each is of, across all the commands that added to it."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from pathlib import Path

from classifiers import RejectionReason
from idps.base import FILE_INDEX, printable
from idps.core import Settings
from idps.errors import InputError, OutputError, UsageError
from idps.inputs import Source, file_hash
from idps.runs.folder import damaged, read_stored, write_stored
from idps.runs.migration import code_for_sentence
from idps.runs.pseudonyms import code_for, patient_code
from idps.runs.scoring_recipe import Recipe

NOT_FOUND = RejectionReason.NOT_FOUND.value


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
        error: Why it could not be listed, if so: the code `NOT_FOUND`, or an error's text.
        failure: Why it could not be analysed last time.
        kind: Whether it is a still, several "stills" in one file, or a "video".
        every_frame: Whether all of a video's frames are wanted.
        is_dicom: Whether its header can say whose it is.
        patient, study: Salted codes, from the manifest or that header. No tag itself is kept.
        listed_as: The lesion's id in the manifest, which overrides `lesion`.
        um_per_px, field_width_mm: Its scale in the manifest.
        subject: What the manifest says of the patient and the study.
        sheet: The `Manifest.mark` of the last one that listed it.
    """

    file: str
    place: str
    lesion: str
    origin: str
    by_file: bool
    sha256: str | None = None
    error: str | None = None
    failure: str | None = None
    kind: str = "still"
    every_frame: bool = False
    is_dicom: bool = False
    patient: str | None = None
    study: str | None = None
    listed_as: str | None = None
    um_per_px: float | None = None
    field_width_mm: float | None = None
    subject: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    sheet: str | None = None

    @property
    def several(self) -> bool:
        """Whether it may hold more than one frame."""
        return self.kind != "still" and not self.error

    @property
    def alone(self) -> bool:
        """Whether `lesion` is named after this file."""
        return self.by_file or self.kind == "video"

    @property
    def why(self) -> str | None:
        """Why it has no result, if that is known."""
        return self.error or self.failure

    def is_intact(self) -> bool:
        """Whether its path still holds what was scored."""
        try:
            return self.sha256 is not None and file_hash(Path(self.file)) == self.sha256
        except InputError:
            return False

    @property
    def scale(self) -> Settings | None:
        """Its own scale, which overrides the run's."""
        if self.um_per_px or self.field_width_mm:
            return Settings(um_per_px=self.um_per_px, field_width_mm=self.field_width_mm)
        return None


@dataclass(frozen=True)
class FileIndex:
    """A run's files, and what else it takes to make its tables from its records.

    Attributes:
        entries: The files, lesion by lesion.
        anonymized: Whether its ids are replaced by codes.
        aliases: See `Aliases`.
        recipe: How it was last scored.
    """

    entries: tuple[Entry, ...] = ()
    anonymized: bool = False
    aliases: dict[str, str] = field(default_factory=dict)
    recipe: Recipe | None = None

    @classmethod
    def load(cls, out: Path) -> "FileIndex":
        path = out / FILE_INDEX
        if not path.exists():
            return cls()
        stored = read_stored(
            path, "format", "entries", "anonymized", optional=("aliases", "recipe")
        )
        if stored["format"] == 1:
            raise OutputError(
                f"{out} is a run of format 1, which idps no longer reads. Score its pictures into "
                "a new folder, or first repeat its idps score command with idps 0.2.0."
            )
        try:
            entries = tuple(Entry(**entry) for entry in stored["entries"])
            if stored["format"] == 2:
                entries = tuple(
                    replace(entry, error=code_for_sentence(entry.error) or entry.error)
                    for entry in entries
                )
            recipe = stored["recipe"] and Recipe.from_dict(stored["recipe"])
            return cls(entries, stored["anonymized"], dict(stored["aliases"]), recipe)
        except (TypeError, KeyError, ValueError) as error:
            raise damaged(path) from error

    def save(self, out: Path) -> None:
        write_stored(out / FILE_INDEX, **vars(self))

    def hashes(self, *, read: bool = False) -> set[str]:
        """Of all the files, or of those that were `read` and so have a result."""
        return {e.sha256 for e in self.entries if e.sha256 and not (read and e.why)}

    def updated(
        self,
        inputs: Sequence[Path],
        sources: Sequence[Source],
        salt: str,
        *,
        by_file: bool,
        every_frame: bool = False,
    ) -> "FileIndex":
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
                kind=header.kind,
                every_frame=every_frame and header.kind == "video",
                is_dicom=header.is_dicom,
                patient=header.patient and patient_code(header.patient, salt),
                study=header.subject and code_for(header.subject, salt, "S"),
            )
            for source in sources
            for header in [source.header]
        ]
        given, places = within(inputs), {os.path.normcase(entry.place) for entry in found}
        kept = [
            entry
            for entry in self.entries
            if not (given(entry.file) or given(entry.place))
            and os.path.normcase(entry.place) not in places
        ]
        # `card/*.jpg` must not add this card's pictures to the lesion that the last one had there.
        joined = {entry.origin for entry in found}
        kept = [
            entry
            for entry in kept
            if entry.origin not in joined
            or entry.listed_as
            or entry.is_intact()
            or (entry.why and os.path.lexists(entry.file))
            or entry.error == NOT_FOUND
        ]
        held = {entry.listed_as or entry.origin for entry in kept if entry.error != NOT_FOUND}
        kept = [e for e in kept if e.error != NOT_FOUND or (e.listed_as or e.origin) in held]
        regrouped = {
            Path(entry.place).parent
            for entry in kept
            if entry.by_file != by_file and entry.error != NOT_FOUND and entry.kind != "video"
        }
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
        # A file given again by itself keeps its place: the order of frames is part of a result.
        partly = {entry.origin for entry in kept}
        was = {e.place: index for index, e in enumerate(self.entries) if e.origin in partly}
        entries.sort(
            key=lambda entry: (rank[entry.origin], was.get(entry.place, len(self.entries)))
        )
        return replace(self, entries=tuple(replace(e, lesion=ids[e.origin]) for e in entries))


def within(inputs: Sequence[Path]) -> Callable[[str], bool]:
    """A test of whether a path is one of the inputs or lies below one."""
    roots = {*inputs, *(Path(os.path.realpath(path)) for path in inputs if path.is_dir())}
    return lambda path: Path(path) in roots or not roots.isdisjoint(Path(path).parents)


def _longer_ids(entry: Entry) -> Iterator[str]:
    """The id, then with each folder above it in turn, and at last with a number."""
    name = entry.lesion
    yield name
    for folder in reversed(Path(entry.origin).parts[1 : -name.count("/") - 1]):
        name = f"{printable(folder)}/{name}"
        yield name
    for number in count(2):
        yield f"{entry.lesion} ({number})"

"""Merge a command's files into a run's."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

from idps.base import code_for, patient_code, printable
from idps.errors import UsageError
from idps.inputs import Source, exists
from idps.runs.entry import NOT_FOUND, Entry

_INCOMPLETE = "not all of the lesion's files arrived; send them again"


def entries_for(
    sources: Sequence[Source], salt: str, *, by_file: bool = False, every_frame: bool = False
) -> list[Entry]:
    real = cache(os.path.realpath)
    return [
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
            instance=header.instance_uid and code_for(header.instance_uid, salt, "I"),
            study_uid=header.study_uid,
            accession=header.accession,
        )
        for source in sources
        for header in [source.header]
    ]


def merge_inputs(
    before: Sequence[Entry], found: Sequence[Entry], inputs: Sequence[Path], *, drop_missing: bool
) -> tuple[Entry, ...]:
    """Replace the files below `inputs` by those `found` there. A lesion keeps its id and place.

    A DICOM file belongs to its study and not to its path. So it stays when it is gone, unless it
    was found again or `drop_missing` is set.

    Raises:
        UsageError: Part of a folder would be grouped by file, and part by folder.
    """
    given, places = within(inputs), {os.path.normcase(entry.place) for entry in found}
    joined = {entry.origin for entry in found}

    def is_outside(entry: Entry) -> bool:
        if given(entry.file) or given(entry.place) or os.path.normcase(entry.place) in places:
            return False
        if entry.origin not in joined or entry.listed_as or entry.error == NOT_FOUND:
            return True
        # `card/*.jpg` must not add this card's images to the lesion of the last card.
        return entry.is_intact() or bool(entry.failure_reason and exists(Path(entry.file)))

    outside = dict.fromkeys(filter(is_outside, before))
    _check_grouping(list(outside), found)
    sent_again = _sent_again(found)
    kept = [
        entry
        for entry in before
        if entry in outside
        or (entry.study and not (drop_missing or entry.failure_reason or sent_again(entry)))
    ]
    held = {entry.listed_as or entry.origin for entry in kept if entry.error != NOT_FOUND}
    kept = [e for e in kept if e.error != NOT_FOUND or (e.listed_as or e.origin) in held]

    entries = [*kept, *found]
    origins = {entry.origin for entry in entries}
    ids = {entry.origin: entry.lesion for entry in before if entry.origin in origins}
    taken = set(ids.values())
    for entry in found:
        if entry.origin not in ids:
            ids[entry.origin] = next(name for name in _longer_ids(entry) if name not in taken)
            taken.add(ids[entry.origin])
    rank = {origin: number for number, origin in enumerate(ids)}
    # A file given again by itself keeps its place: the order of frames is part of a result.
    partly = {entry.origin for entry in kept}
    was = {(e.place, e.study): number for number, e in enumerate(before) if e.origin in partly}
    entries.sort(key=lambda e: (rank[e.origin], was.get((e.place, e.study), len(before))))
    return tuple(replace(entry, lesion=ids[entry.origin]) for entry in entries)


def merge_lesion(
    before: Sequence[Entry],
    found: Sequence[Entry],
    lesion: str,
    *,
    incomplete: bool = False,
    from_path: bool = False,
) -> tuple[Entry, ...]:
    """Add analysed files to a lesion. Each takes the place of its own earlier form, if any.

    While it is `incomplete`, one failed entry stands for the files that are missing. An id
    `from_path` is shown as that of any other folder or video, and a caller's own id as it is.
    """

    def identities(entry: Entry) -> list[tuple[str | None, ...]]:
        content = [(entry.sha256,)] if entry.sha256 else []
        if entry.instance and not entry.failure:
            return [*content, (entry.study, entry.instance)]
        return [*content, (entry.place,)]

    entries = [entry for entry in before if (entry.lesion, entry.error) != (lesion, _INCOMPLETE)]
    if incomplete:
        gap = str(Path(found[0].file).with_name("(missing)"))
        missing = Entry(file=gap, place=gap, lesion="", origin="", by_file=False, error=_INCOMPLETE)
        found = [*found, missing]
    own = [at for at, entry in enumerate(entries) if lesion == (entry.listed_as or entry.lesion)]
    known = {identity: at for at in own for identity in identities(entries[at])}
    first = entries[own[0]] if own else None
    for entry in found:
        entry = replace(
            entry, lesion=lesion, origin=f"added {'from' if from_path else 'as'} {lesion}"
        )
        if first:
            entry = replace(
                entry, lesion=first.lesion, origin=first.origin, listed_as=first.listed_as
            )
        earlier = (known[each] for each in (*identities(entry), (entry.place,)) if each in known)
        at = next(earlier, len(entries))
        entries[at : at + 1] = [entry]
        known |= dict.fromkeys(identities(entry), at)
    return tuple(entries)


def within(inputs: Sequence[Path]) -> Callable[[str], bool]:
    """Return a test of whether a path is one of the inputs or lies below one."""
    roots = {*inputs, *(Path(os.path.realpath(path)) for path in inputs if path.is_dir())}
    return lambda path: Path(path) in roots or not roots.isdisjoint(Path(path).parents)


def _sent_again(found: Sequence[Entry]) -> Callable[[Entry], bool]:
    """Return a test of whether a DICOM file is among these, perhaps moved or with mended tags."""
    known = {(e.instance, where) for e in found for where in (e.study, e.place)}
    known |= {(None, entry.study) for entry in found}  # Release 0.2.0 stored no instance.
    return lambda e: (
        (e.instance, e.study) in known or bool(e.instance and (e.instance, e.place) in known)
    )


def _check_grouping(kept: Sequence[Entry], found: Sequence[Entry]) -> None:
    by_file = any(entry.by_file for entry in found)
    otherwise = {
        Path(entry.place).parent
        for entry in kept
        if entry.by_file != by_file and entry.error != NOT_FOUND and entry.kind != "video"
    }
    if split := otherwise & {Path(entry.place).parent for entry in found}:
        raise UsageError(
            f"This run groups the other files in {min(split)} by "
            f"{'folder' if by_file else 'file'}. Give the whole folder to regroup it."
        )


def _longer_ids(entry: Entry) -> Iterator[str]:
    """Yield the id, then with each folder above it in turn, and at last with a number."""
    name = entry.lesion
    yield name
    for folder in reversed(Path(entry.origin).parts[1 : -name.count("/") - 1]):
        name = f"{printable(folder)}/{name}"
        yield name
    for number in count(2):
        yield f"{entry.lesion} ({number})"

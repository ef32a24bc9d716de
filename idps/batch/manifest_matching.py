"""Match manifest rows to input files."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from idps.base import patient_code
from idps.batch.manifest import Manifest, ManifestRow
from idps.errors import InputError
from idps.runs import NOT_FOUND, Entry
from idps.sheets import path_parts

_ITEMS_NAMED = 10

_Parts = tuple[str, ...]


class ManifestMatch:
    """Applies a manifest to the files of one command, and to those that the run already had.

    Args:
        manifest: The sheet.
        given: Whether a file is among this command's inputs.
        salt: The output folder's secret.
        whole: Whether the sheet stands for the inputs, so that every row has to be there.
    """

    def __init__(
        self, manifest: Manifest, given: Callable[[str], bool], salt: str, *, whole: bool
    ) -> None:
        self._manifest, self._given, self._salt, self._whole = manifest, given, salt, whole

    def apply(
        self, entries: Sequence[Entry], before: Sequence[Entry]
    ) -> tuple[tuple[Entry, ...], tuple[str, ...]]:
        """Return the entries with the manifest's values, and notes on what did not match.

        A row for a file overrides one for its folder. A listed file that is missing from a lesion
        of the run becomes an entry that fails, since it may show the deepest part.

        Args:
            entries: The run's files, with this command's inputs.
            before: The same without them.

        Raises:
            InputError: A row could mean several files, two rows disagree, or none matches.
        """
        lines, mark = self._manifest.lines, self._manifest.digest
        lesions, paths = {line.lesion for line in lines} - {None}, {line.path for line in lines}
        entries = [
            entry
            for entry in entries
            if entry.error != NOT_FOUND
            or not (entry.listed_as in lesions or Path(entry.file) in paths)
        ]
        named, unmatched = self._match([entry for entry in entries if entry.error != NOT_FOUND])
        if not named:
            raise InputError(
                f"No row of the manifest names one of the inputs ({lines[0].place} has "
                f"{lines[0].file}). Give each file's name with its ending, or its path."
            )
        listed: dict[str, Entry] = {}
        for entry in entries:
            rows = [named[at] for at in _path_to(entry) if at in named]
            for line in [line for line in rows if self._applies_to(line, entry)]:
                entry = listed[entry.file] = replace(self._with_row_values(entry, line), sheet=mark)
        # The file that each row names, unless it names a folder.
        files = {line.place: listed.get(str(at)) for at, line in named.items()}
        self._check_no_gaps(files)

        # What an earlier form of this sheet put into a lesion, and this one does not, leaves it.
        present = {entry.listed_as for entry in listed.values()} - {None}
        forms = {entry.sheet for entry in before if entry.file in listed} - {None}
        others = [entry for entry in entries if entry.file not in listed]
        removed = {e.file for e in others if e.listed_as in present and e.sheet in forms}
        joined = (e.listed_as for e in others if e.listed_as in present and e.file not in removed)
        notes = notes_on(
            ("Manifest rows that match no input", (line.place for line in unmatched)),
            (
                "Files that the manifest does not list, grouped as usual",
                (
                    entry.file
                    for entry in others
                    if self._given(entry.file) and entry.kind != "document"
                ),
            ),
            (
                "Files that the manifest no longer lists, taken out of their lesions",
                sorted(removed),
            ),
            ("Lesions that also hold files from an earlier manifest", filter(None, joined)),
        )
        kept = (listed.get(entry.file, entry) for entry in entries if entry.file not in removed)
        return (*kept, *self._missing(unmatched, files, present)), notes

    def _match(self, entries: Sequence[Entry]) -> tuple[dict[Path, ManifestRow], list[ManifestRow]]:
        """Match each row by its path from the sheet's folder, or else by the end of a path."""
        below: dict[Path, list[Entry]] = defaultdict(list)
        for entry in entries:
            for place in _path_to(entry):
                below[place].append(entry)
        depths = {len(path_parts(line.file)) for line in self._manifest.lines}
        by_end: dict[_Parts, list[Path]] = defaultdict(list)
        for place in sorted(below):
            parts = path_parts(str(place))
            for end in {parts[-depth:] for depth in depths}:
                by_end[end].append(place)
        named: dict[Path, ManifestRow] = {}
        unmatched = []
        for line in self._manifest.lines:
            # A file that is there but is no input must not be taken for another of the same name.
            places = [line.path] if os.path.lexists(line.path) else by_end[path_parts(line.file)]
            found = [at for at in places if any(self._applies_to(line, e) for e in below[at])]
            if len(found) > 1:
                raise InputError(
                    f"{line.place}: {line.file} could be {found[0]} or {found[1]}. Give more of "
                    "its path."
                )
            if not found:
                unmatched.append(line)
            elif (first := named.setdefault(found[0], line)).values != line.values:
                raise InputError(f"{first.place} and {line.place} disagree about {line.file}.")
        return named, unmatched

    def _applies_to(self, line: ManifestRow, entry: Entry) -> bool:
        """File names recur between batches. So a row changes a file from an earlier command only
        if its path from the sheet's folder is that file's, and the file is unchanged.
        """
        if self._given(entry.file) or self._with_row_values(entry, line) == entry:
            return True
        return line.path in _path_to(entry) and entry.is_intact()

    def _check_no_gaps(self, files: dict[str, Entry | None]) -> None:
        """Cells that were merged in a workbook are, in a CSV file, filled on the first row only."""
        for above, line in pairwise(self._manifest.lines):
            first, second = files.get(above.place), files.get(line.place)
            if (
                first
                and second
                and above.lesion
                and not second.listed_as
                and first.origin == second.origin
                and second.patient in (None, first.patient)
            ):
                raise InputError(
                    f"{line.place} names no lesion, and {line.file} may or may not be of "
                    f"{above.lesion} in the row above. Fill in its lesion, or delete the row."
                )

    def _missing(
        self,
        unmatched: Sequence[ManifestRow],
        files: dict[str, Entry | None],
        present: set[str | None],
    ) -> Iterator[Entry]:
        """A row without a lesion is of the same one as the other rows for files in its folder."""
        siblings: dict[_Parts, dict[tuple[str | None, str], Entry]] = defaultdict(dict)
        for line in self._manifest.lines:
            if (entry := files.get(line.place)) and not (line.lesion or entry.is_named_after_file):
                siblings[path_parts(line.file)[:-1]][entry.listed_as, entry.origin] = entry
        for line in unmatched:
            if not (line.lesion or line.subject or line.path.suffix):
                continue  # A total, or a remark below the table.
            file = str(line.path)
            entry = Entry(
                file=file,
                place=file,
                lesion=line.lesion or line.file,
                origin=file,
                by_file=not line.lesion,
                error=NOT_FOUND,
            )
            if not line.lesion and len(near := siblings[path_parts(line.file)[:-1]].values()) == 1:
                (sibling,) = near
                where = {"lesion": sibling.lesion, "origin": sibling.origin}
                entry = replace(entry, **where, by_file=False, listed_as=sibling.listed_as)  # type: ignore[arg-type]
            elif not (self._whole or line.lesion in present):
                continue
            yield self._with_row_values(entry, line)

    def _with_row_values(self, entry: Entry, line: ManifestRow) -> Entry:
        if any(line.scale):
            entry = replace(entry, um_per_px=line.scale[0], field_width_mm=line.scale[1])
        patient = entry.subject.get("patient")
        if "patient" in line.subject:
            entry = replace(entry, patient=patient_code(line.subject["patient"], self._salt))
        # Another patient's details must not be carried over.
        same = patient == line.subject.get("patient", patient)
        subject = {**entry.subject, **line.subject} if same else line.subject
        return replace(entry, listed_as=line.lesion or entry.listed_as, subject=subject)


def _path_to(entry: Entry) -> tuple[Path, ...]:
    """Each folder from the top, and then the file."""
    path = Path(entry.file)
    return (*reversed(path.parents), path)


def notes_on(*kinds: tuple[str, Iterable[str]]) -> tuple[str, ...]:
    """For each title that has any items, a line that names the first few."""
    notes = []
    for what, given in kinds:
        if items := list(dict.fromkeys(given)):
            more = f"; and {len(items) - _ITEMS_NAMED:,} more" * (len(items) > _ITEMS_NAMED)
            notes.append(f"{what}: {'; '.join(items[:_ITEMS_NAMED])}{more}")
    return tuple(notes)

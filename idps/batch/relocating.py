"""Follow images that moved together with the output folder beside them."""

import os
from dataclasses import replace
from pathlib import Path

from idps.batch.cohort_tables import open_run
from idps.inputs import exists
from idps.runs import Entry, FileIndex


def follow_move(out: Path) -> None:
    """Give a run's files their new paths, as when a USB drive gets another letter.

    Nothing changes if the run knows a file below the folder that holds `out`, or if its first
    file is not there with the content that was scored.
    """
    entries, new = FileIndex.load(out).entries, out.parent
    first = next((entry for entry in entries if entry.sha256), None)
    if not first or any(Path(entry.file).is_relative_to(new) for entry in entries):
        return
    for old in reversed(Path(first.file).parents):
        if (there := _moved(first, old, new)) != first and there.is_intact():
            with open_run(out):
                before = FileIndex.load(out)
                moved = tuple(_moved(entry, old, new) for entry in before.entries)
                return replace(before, entries=moved).save(out, before)


def _moved(entry: Entry, old: Path, new: Path) -> Entry:
    """Return the entry as it would be found below `new`, if its lesion is there."""
    file, place, origin = Path(entry.file), Path(entry.place), Path(entry.origin)
    if not (file.is_relative_to(old) and place.is_relative_to(origin)):
        return entry
    # A mapped network drive is a link, so a file's place may begin otherwise than its path.
    levels = len(place.relative_to(origin).parts)
    file = new / file.relative_to(old)
    place = Path(os.path.realpath(file.parent), file.name)
    origin = (place, *place.parents)[levels]
    moved = replace(entry, file=str(file), place=str(place), origin=str(origin))
    return moved if exists(origin) else entry

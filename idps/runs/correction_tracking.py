"""Record which corrections a run's results include, so that none is lost unnoticed.

A lesion whose correction is lost has no prediction, until it is back or the user drops it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from idps.core import FrameResult, Status
from idps.corrections import Correction, History, home_of
from idps.runs.entry import Entry
from idps.runs.file_index import Corrected, FileIndex, home_key, homes_with
from idps.runs.scoring_recipe import fingerprint
from idps.runs.store import Store

_MISSING = "missing"


def track_corrections(index: FileIndex, store: Store, history: History) -> FileIndex:
    """Bring `corrected` up to date for the files that the index holds."""
    moved, homes = history.corrections.lesions_among(index.entries), index.homes()
    keys, tracked = sorted(index.corrected.keys() | history.known), {}
    holders = _frames_by_key(index.entries, store, keys)
    for key in keys:
        state, old = _state(key, history), index.corrected.get(key)
        lesions = [source_name(entry) for entry, _ in holders.get(key, ())]
        if key in moved and lesions:
            lesions.append(moved[key])
        elif old and (state == _MISSING or not lesions):
            lesions += old.lesions
        if old and index.part is not None and index.part.isdisjoint(map(home_key, lesions)):
            tracked[key] = old
        elif state and not homes.isdisjoint(map(home_key, lesions)):
            lost = state == _MISSING or key not in holders
            place = holders[key][0][0].place if key in holders else old.place if old else ""
            tracked[key] = Corrected(state, sorted(set(lesions)), place, lost)
    return replace(index, corrected=tracked)


def follow_corrections(
    before: FileIndex, old_store: Store, index: FileIndex, store: Store, history: History
) -> tuple[FileIndex, History]:
    """Copy the corrections of images that are gone to new files with the same pixels."""
    corrected = track_corrections(before, old_store, history).corrected
    gone = (corrected.keys() & history.known) - _frames_by_key(
        index.entries, store, corrected
    ).keys()
    earlier = before.hashes()
    new = [entry for entry in index.entries if entry.sha256 not in earlier] if gone else []
    twins = {frame.digest: frame for entry in new for frame in store.frames(entry) if frame.digest}
    copies, places = {}, {entry.place for entry in new}
    for key, ((entry, frame), *_) in _frames_by_key(before.entries, old_store, gone).items():
        correction = history.corrections.frames.get(key, Correction())
        twin = twins.get(frame.digest or "")
        if twin and twin.key and _field(twin) == _field(frame):
            copies[twin.key] = key
            del corrected[key]
        elif correction.left_out and entry.place not in places:
            del corrected[key]  # It was deleted, which leaves it out too.
    for step in history.corrections.copying(copies, "following images that were saved again"):
        history = history.add(step)
    return replace(index, corrected=corrected), history


def without_lost(index: FileIndex, store: Store, history: History) -> FileIndex:
    corrected = track_corrections(index, store, history).corrected
    return replace(index, corrected={k: each for k, each in corrected.items() if not each.lost})


def load_related(out: Path, history: History, lesions: Iterable[str] | None) -> FileIndex:
    """Load these lesions' files, and those of all lesions that a correction joins to them.

    Without `lesions`, load those whose outputs are behind their corrections.
    """
    index = FileIndex.load(out, ())
    if not index.in_database:
        return index
    stored = {key: each.state for key, each in index.corrected.items()}
    corrections = history.corrections
    changed = [k for k in stored.keys() | history.known if _state(k, history) != stored.get(k)]
    files = {key: {key[:64]} for key in changed}
    for key in files.keys() & corrections.namesakes.keys():
        files[key].add(corrections.namesakes[key].file)
    homes: dict[str, set[str]] = {}
    for sha256, home in homes_with(out, set().union(*files.values())):
        homes.setdefault(sha256, set()).add(home)
    links = {key: set(map(home_key, each.lesions)) for key, each in index.corrected.items()}
    for key in changed:
        links.setdefault(key, set()).update(*(homes.get(sha256, ()) for sha256 in files[key]))
        if links[key] and key in corrections.lesions:
            links[key].add(home_key(corrections.lesions[key]))
    start = index.behind.union(*map(links.__getitem__, changed))
    start = start if lesions is None else frozenset(map(home_key, lesions))
    return FileIndex.load(out, related_homes(start, links.values()))


def related_homes(start: Iterable[str], links: Iterable[set[str]]) -> set[str]:
    """Return `start` and all the homes that a chain of links leads to."""
    neighbours: dict[str, list[set[str]]] = {}
    for link in links:
        for home in link:
            neighbours.setdefault(home, []).append(link)
    found, due = set(), list(start)
    while due:
        found.add(home := due.pop())
        due += [other for link in neighbours.pop(home, ()) for other in link - found]
    return found


def source_name(entry: Entry) -> str:
    """Return the name by which `Corrected.lesions` knows a file's lesion before review."""
    return f"{home_of(entry)}/{entry.study}" if entry.study else home_of(entry)


def _state(key: str, history: History) -> str | None:
    """Return `Corrected.state`, or None if nothing that applies to the frame changes a result."""
    if key not in history.known:
        return _MISSING
    correction = history.corrections.frames.get(key, Correction())
    lesion = history.corrections.lesions.get(key)
    matters = lesion or replace(correction, checked=False)
    return fingerprint(correction.fingerprint, lesion) if matters else None


def _frames_by_key(
    entries: Iterable[Entry], store: Store, keys: Iterable[str]
) -> dict[str, list[tuple[Entry, FrameResult]]]:
    wanted: dict[str | None, list[str]] = {}
    for key in keys:
        wanted.setdefault(key[:64], []).append(key)
    found: dict[str, list[tuple[Entry, FrameResult]]] = {}
    for entry in entries:
        for key, frame in _matches(wanted.get(entry.sha256, ()), entry, store):
            found.setdefault(key, []).append((entry, frame))
    return found


def _matches(keys: Iterable[str], entry: Entry, store: Store) -> Iterator[tuple[str, FrameResult]]:
    """A file that failed as a whole stands for all its frames."""
    frames: dict[str | None, FrameResult] = {}
    for key in keys:
        frames = frames or {frame.key: frame for frame in store.frames(entry)}
        first = next(iter(frames.values()))
        if key in frames or (len(frames) == 1 and first.status == Status.FAILED):
            yield key, frames.get(key, first)


def _field(frame: FrameResult) -> object:
    return frame.evidence.field if frame.evidence else None

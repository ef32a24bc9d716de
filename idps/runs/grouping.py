"""Which frames make up each lesion: by folder, manifest and review, and never across patients."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from idps.base import as_code, code_for, may_hold_name
from idps.core import FrameResult, Status
from idps.runs.entry import Entry
from idps.runs.file_index import home_key

Row = tuple[Entry, FrameResult]


@dataclass(frozen=True, kw_only=True, slots=True)
class Group:
    """One lesion's frames, and its names.

    Attributes:
        real_id: From its folder, its file, the manifest or review.
        id: What tables call it: a code, if the run is anonymized.
        shown_id: What may be shared: also a code if `real_id` may hold a patient's name.
        patient: A code, if the patient is known.
        rows: Its frames, with the file of each.
        unread: How many further files could not be read and may be of it.
        before_regrouping: If review moved frames in or out, those that its source lesion had.
    """

    real_id: str
    id: str
    shown_id: str
    patient: str | None
    rows: tuple[Row, ...]
    unread: int
    before_regrouping: tuple[FrameResult, ...] = ()


class Aliases:
    """The codes that tables show for patients, studies and lesions whose ids are not to be shown.

    A salted code differs from one output folder to the next, and an unsalted one could be guessed.
    So each is made from the content of the first file that needed it, and then kept: the same job
    gives the same tables anywhere, and a code says nothing about what it stands for.

    Attributes:
        known: The alias for each `code_for`.
    """

    def __init__(self, known: dict[str, str]) -> None:
        self.known = dict(known)
        self._taken = set(known.values())

    def of(self, code: str, *first_file: str | None) -> str:
        """The alias of a salted code. `first_file` is a hash, and what tells its copies apart."""
        if code not in self.known:
            seed = json.dumps([code[0], *first_file]).encode()
            alias = as_code(code[0], hashlib.sha256(seed).digest())
            # Without a hash the seed could be guessed; and a file may pass to another patient.
            self.known[code] = code if not first_file[0] or alias in self._taken else alias
            self._taken.add(self.known[code])
        return self.known[code]


def group_rows(
    rows: Iterable[Row],
    moved: Mapping[str, str],
    aliases: Aliases,
    salt: str,
    *,
    anonymized: bool,
    show_ids: bool = False,
) -> list[Group]:
    """Return the lesions, in the order of their first frames.

    Args:
        rows: Every frame of the run.
        moved: The lesion that review gave a frame, by its key.
        aliases: The codes so far; new ones are added.
        salt: The output folder's secret.
        anonymized: Whether all ids are replaced by codes.
        show_ids: Whether, if not, even an id that may be a name is shown.
    """
    rows = list(rows)
    listed = {(entry.listed_as, entry.origin) for entry, _ in rows if entry.listed_as}
    taken = {name for name, _ in listed}
    wanted: dict[str, list[Row]] = {}

    def home(entry: Entry) -> str:
        name = entry.listed_as or entry.lesion
        # A folder may happen to share a listed lesion's id.
        return name + " (unlisted)" * (name in taken and (name, entry.origin) not in listed)

    left = {home(e) for e, frame in rows if moved.get(frame.key or "") not in (None, home(e))}
    unplaced = Counter[str]()
    for entry, frame in rows:
        name = home(entry)
        if chosen := moved.get(frame.key or ""):
            before = frame.uncorrected and replace(frame.uncorrected, grouped=True)
            frame = replace(frame, grouped=True, uncorrected=before)
        else:
            unplaced[name] += frame.status == Status.FAILED
        if chosen or name in left:
            change = "put into this lesion" if chosen else "split from other frames of its source"
            frame = replace(frame, corrections=(*frame.corrections, change))
        wanted.setdefault(chosen or name, []).append((entry, frame))

    def alias(code: str, entry: Entry) -> str:
        return aliases.of(code, entry.sha256, entry.place)

    # A file that cannot be read may be of any lesion that review made from its folder.
    parts = [
        (name, rows, sum(unplaced[other] for other in {home(e) for e, _ in rows} - {name}))
        for name, rows in wanted.items()
    ]
    plain = {(home(entry), entry.study): entry.plain_id for entry, _ in rows}
    for whose in (lambda entry: entry.study, lambda entry: entry.patient):
        parts = [part for whole in parts for part in _split(*whole, whose, alias, plain)]
    # Review may have given some frames the very id that a split gives to the rest.
    merged: dict[str, tuple[list[Row], int]] = {}
    for name, part, unread in parts:
        while name in merged and not _same_people(merged[name][0], part):
            name += "+"
        held, missed = merged.get(name, ([], 0))
        merged[name] = held + part, max(missed, unread)

    sources: dict[tuple[str | None, ...], list[FrameResult]] = {}
    for entry, frame in rows if moved else ():
        sources.setdefault((home(entry), entry.study, entry.patient), []).append(frame)

    def before_regrouping(part: list[Row]) -> tuple[FrameResult, ...]:
        if not any(frame.grouped or home(entry) in left for entry, frame in part):
            return ()
        entry = min(part, key=lambda row: row[1].grouped)[0]
        source = sources.get((home(entry), entry.study, entry.patient), ())
        return tuple(replace(frame.uncorrected or frame, grouped=False) for frame in source)

    # Review may have moved all of a folder's frames out of the lesion that bears its name.
    namesakes = {home_key(entry): entry for entry, _ in rows} if moved else {}
    groups = []
    for name, (part, unread) in merged.items():
        known = next((entry for entry, _ in part if entry.patient), None)
        id_ = shown = code_for(name, salt) if anonymized else name
        entries = filter(None, [namesakes.get(home_key(name)), *(entry for entry, _ in part)])
        paths = {(e.lesion, e.is_named_after_file) for e in entries if not _is_listed(name, e)}
        if not (anonymized or show_ids) and any(_is_private(name, *path) for path in paths):
            first = part[0][0]
            shown = aliases.of(code_for(name, salt), first.sha256, name)
        groups.append(
            Group(
                real_id=name,
                id=id_,
                shown_id=shown,
                patient=alias(known.patient, known) if known and known.patient else None,
                rows=tuple(part),
                unread=unread,
                before_regrouping=before_regrouping(part) if moved else (),
            )
        )
    return groups


def _split(
    name: str,
    rows: list[Row],
    unread: int,
    whose: Callable[[Entry], str | None],
    alias: Callable[[str, Entry], str],
    plain: Mapping[tuple[str, str | None], bool | None],
) -> Iterator[tuple[str, list[Row], int]]:
    """Split by study or patient. `plain` says which studies keep a lesion's id without a code.

    Files that name nobody go with the rest, unless the rest are of several.
    """
    parts: dict[str | None, list[Row]] = {}
    for row in rows:
        parts.setdefault(whose(row[0]), []).append(row)
    codes = parts.keys() - {None}
    if len(codes) < 2 and all(plain.get((name, code)) is not False for code in codes):
        yield name, rows, unread
        return
    stray = sum(frame.status == Status.FAILED for _, frame in parts.get(None, ()))
    for code, part in parts.items():
        if not code:
            is_taken = any(plain.get((name, other)) for other in codes)
            yield f"{name} (no study)" if is_taken else name, part, unread
        elif plain.get((name, code)):
            yield name, part, unread + stray
        else:
            yield f"{name}/{alias(code, part[0][0])}", part, unread + stray


def _same_people(*parts: list[Row]) -> bool:
    entries = [entry for part in parts for entry, _ in part]
    studies, patients = {e.study for e in entries}, {e.patient for e in entries}
    return len(studies - {None}) < 2 and len(patients - {None}) < 2


def _is_listed(name: str, entry: Entry) -> bool:
    """Whether a manifest or `add_lesion` gave the id. A study's code may follow it."""
    given = entry.listed_as or (entry.origin == f"added as {entry.lesion}" and entry.lesion)
    return bool(given) and f"{name}/".startswith(f"{given}/")


def _is_private(name: str, path: str, is_file: bool) -> bool:
    """Whether an id holds a file's name, or a word of its path that may be a patient's name."""
    return (is_file and path.rpartition("/")[2] in name) or may_hold_name(name, path)

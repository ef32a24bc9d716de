"""The run's list of files, in SQLite, so that one lesion is read and saved without the rest.

A file's *home* is its lesion's id before review and before any split by patient or study. It is
the unit that is loaded.
"""

import json
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from idps.base import FILE_INDEX, HEADER, SIMULATED, STORE, WRITTEN, Ledger, file_name_key
from idps.corrections import home_of
from idps.errors import OutputError
from idps.runs import migration
from idps.runs.entry import Entry
from idps.runs.folder import FORMAT, as_json, damaged, read_stored, write_stored
from idps.runs.scoring_recipe import ScoringRecipe

DATABASE = f"{STORE}/index.sqlite"

_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS run (id INTEGER PRIMARY KEY, state TEXT)",
    "CREATE TABLE IF NOT EXISTS aliases (code TEXT PRIMARY KEY, alias TEXT)",
    "CREATE TABLE IF NOT EXISTS files (rank INTEGER, home TEXT, sha256 TEXT, entry TEXT)",
    "CREATE INDEX IF NOT EXISTS by_rank ON files (rank)",
    "CREATE INDEX IF NOT EXISTS by_home ON files (home)",
    "CREATE INDEX IF NOT EXISTS by_hash ON files (sha256)",
    f"PRAGMA user_version = {FORMAT}",
)
_AMONG = "IN (SELECT value FROM json_each(?))"
_SPLIT = re.compile(r"(/[SP]-[A-Z2-7]{12}| \(no study\)| \(unlisted\))+\+*$")
_WAIT_S = 60


class Corrected(NamedTuple):
    """A frame whose correction the run's results include.

    Attributes:
        state: Changes whenever the correction does.
        lesions: The lesions that it affects.
        place: That of its file.
        lost: Whether the correction is gone, or the frame is.
    """

    state: str
    lesions: list[str]
    place: str = ""
    lost: bool = False


@dataclass(frozen=True, kw_only=True)
class FileIndex:
    """A run's files, and what else it takes to make its tables from its records.

    Attributes:
        entries: The files, lesion by lesion.
        part: The `homes` that were loaded, unless all were.
        anonymized: Whether its ids are replaced by codes.
        show_ids: Whether reports and exports show even the ids that may be names.
        language: That of its reports.
        aliases: See `Aliases`.
        recipe: How it was last scored.
        shipped_model: Whether the model is the one that the release shipped.
        corrected: By `FrameResult.key`.
        behind: The `homes` whose reports and masks are yet to be written.
        in_database: False for a run that is new, or as release 0.2.0 left it.
    """

    entries: tuple[Entry, ...] = ()
    part: frozenset[str] | None = None
    anonymized: bool = False
    show_ids: bool = False
    language: str = "en"
    aliases: dict[str, str] = field(default_factory=dict)
    recipe: ScoringRecipe | None = None
    shipped_model: bool = False
    corrected: dict[str, Corrected] = field(default_factory=dict)
    behind: frozenset[str] = frozenset()
    in_database: bool = False

    @classmethod
    def load(cls, out: Path, part: Collection[str] | None = None) -> "FileIndex":
        """Read the files of the homes in `part`, or all. A run of release 0.2.0 is read whole.

        Raises:
            OutputError: The index is missing from a run, damaged, or from a newer release.
        """
        try:
            if (out / FILE_INDEX).exists():
                stored = read_stored(
                    out / FILE_INDEX,
                    "format",
                    optional=("entries", "anonymized", "aliases", "recipe"),
                )
                if stored["entries"] is not None:
                    return cls._of_json(out, stored)
            elif not _has_tables(out):
                if _has_results(out):
                    raise damaged(out / FILE_INDEX)
                return cls()
            return cls._of_database(out, part)
        except (TypeError, KeyError, ValueError) as error:
            raise damaged(out / FILE_INDEX) from error

    def save(self, out: Path, before: "FileIndex") -> None:
        """Store what differs from `before`, whole or not at all."""
        state = {
            "anonymized": self.anonymized,
            "show_ids": self.show_ids,
            "language": self.language,
            "recipe": self.recipe,
            "shipped_model": self.shipped_model,
            "corrected": self.corrected,
            "behind": sorted(self.behind),
        }
        stored = before if before.in_database else FileIndex()
        changed = self.entries != stored.entries or not stored.in_database
        with _transaction(out, write=True) as database:
            for statement in _SCHEMA:
                database.execute(statement)
            database.execute("REPLACE INTO run VALUES (0, ?)", [as_json(state)])
            new_aliases = self.aliases.items() - stored.aliases.items()
            database.executemany("REPLACE INTO aliases VALUES (?, ?)", new_aliases)
            if changed:
                self._save_files(database)
        # Readers watch this file's time. It also keeps release 0.2.0 from taking the run for new.
        watched = attrgetter("recipe", "anonymized", "show_ids", "language")
        changed |= watched(self) != watched(stored)
        if changed or not (out / FILE_INDEX).exists():
            write_stored(out / FILE_INDEX)

    def hashes(self, *, read: bool = False) -> set[str]:
        """Return the hashes of all the files, or of those that were `read` and have a result."""
        return {e.sha256 for e in self.entries if e.sha256 and not (read and e.failure_reason)}

    def homes(self) -> frozenset[str]:
        return frozenset(map(home_key, self.entries))

    def _save_files(self, database: sqlite3.Connection) -> None:
        ranks: dict[str, int] = {}
        if self.part is None:
            database.execute("DELETE FROM files")
        else:
            part = [json.dumps(list(self.part))]
            query = f"SELECT home, min(rank) FROM files WHERE home {_AMONG} GROUP BY home"
            ranks = dict(database.execute(query, part))
            database.execute(f"DELETE FROM files WHERE home {_AMONG}", part)
        (last,) = database.execute("SELECT max(rank) FROM files").fetchone()
        start = max([last or 0, *ranks.values()]) + 1
        rows = (
            (ranks.get(home_key(entry), rank), home_key(entry), entry.sha256, as_json(entry))
            for rank, entry in enumerate(self.entries, start)
        )
        database.executemany("INSERT INTO files VALUES (?, ?, ?, ?)", rows)

    @classmethod
    def _of_database(cls, out: Path, part: Collection[str] | None) -> "FileIndex":
        where, values = ("", []) if part is None else (f"WHERE home {_AMONG}", [as_json([*part])])
        with _transaction(out) as database:
            state = json.loads(database.execute("SELECT state FROM run").fetchone()[0])
            rows = database.execute(f"SELECT entry FROM files {where} ORDER BY rank, rowid", values)
            return cls(
                entries=tuple(Entry(**json.loads(text)) for (text,) in rows),
                part=None if part is None else frozenset(part),
                anonymized=state["anonymized"],
                show_ids=state["show_ids"],
                language=state["language"],
                aliases=dict(database.execute("SELECT code, alias FROM aliases")),
                recipe=state["recipe"] and ScoringRecipe.from_dict(state["recipe"]),
                shipped_model=state["shipped_model"],
                corrected={key: Corrected(*each) for key, each in state["corrected"].items()},
                behind=frozenset(state["behind"]),
                in_database=True,
            )

    @classmethod
    def _of_json(cls, out: Path, stored: dict) -> "FileIndex":
        entries = migration.entries_of(out, stored)
        recipe = stored["recipe"] and ScoringRecipe.from_dict(stored["recipe"])
        return cls(
            entries=with_plain_ids(entries, ()),
            anonymized=stored["anonymized"],
            aliases=dict(stored["aliases"]),
            recipe=recipe,
            shipped_model=bool(recipe) and recipe.model == migration.SHIPPED_MODEL,
            corrected={key: Corrected("", []) for key in migration.corrected_frames(out, entries)},
        )


def home_key(of: Entry | str) -> str:
    """Return the home of a file or of a lesion's id, in the form that the index stores."""
    return file_name_key(_SPLIT.sub("", of if isinstance(of, str) else home_of(of)))


def homes_with(out: Path, hashes: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the hash and the home of each stored file that has one of these hashes."""
    with _transaction(out) as database:
        query = f"SELECT DISTINCT sha256, home FROM files WHERE sha256 {_AMONG}"
        yield from database.execute(query, [as_json([*hashes])])


def with_plain_ids(entries: Collection[Entry], before: Collection[Entry]) -> tuple[Entry, ...]:
    """Decide once for each study whether its id needs a code: it does if it did not come alone.

    A study that has just been dropped counts too, so that its id does not pass to another.
    """
    decided = {(home_of(entry), entry.study): entry.plain_id for entry in before if entry.study}
    studies: dict[str, set[str | None]] = {}
    instances = {entry.instance for entry in entries}
    dropped = (e for e in before if not (e.listed_as or e.instance in instances))
    for entry in (*entries, *dropped):
        studies.setdefault(home_of(entry), {None}).add(entry.study)
    return tuple(
        replace(entry, plain_id=decided.get((home, entry.study), len(studies[home]) == 2))
        if entry.study
        else entry
        for entry in entries
        for home in [home_of(entry)]
    )


def _has_results(out: Path) -> bool:
    written = any(not line.name.startswith(SIMULATED) for line in Ledger(out, WRITTEN))
    return written and read_stored(out / HEADER, "job")["job"] == "score"


def _has_tables(out: Path) -> bool:
    """A first save that was killed leaves a database without them."""
    if not (out / DATABASE).exists():
        return False
    with _transaction(out) as database:
        return bool(database.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def _transaction(out: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    path = out / DATABASE
    if not (write or path.exists()):
        raise damaged(path)
    try:
        with (
            closing(sqlite3.connect(path, timeout=_WAIT_S, isolation_level=None)) as database,
            database,
        ):
            database.execute("PRAGMA secure_delete = ON")  # Anonymizing must leave no tag behind.
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise OutputError(
                    f"{path} is from a newer idps. Upgrade, or choose another folder."
                )
            yield database
    except sqlite3.Error as error:
        if write:
            raise OutputError(f"cannot write {path}: {error}") from error
        raise damaged(path) from error

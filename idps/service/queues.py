"""The service's durable state: the studies to score and the results to send.

A *study* here is whatever is scored as one: a DICOM study, a sub-folder or an upload. Its *key* is
a code, which names its folder of received files and may be logged.
"""

import sqlite3
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from idps.base import STORE
from idps.errors import OutputError

_FILE, _FORMAT = f"{STORE}/service.sqlite", 1
_SCHEMA = f"""
BEGIN;
-- `due` is NULL once done. `arrived` is NULL once the received files are deleted.
CREATE TABLE studies (key TEXT PRIMARY KEY, lesion TEXT, revision INTEGER, arrived REAL,
                      due REAL, tries INTEGER, problem TEXT);
-- A transfer that is open (`ended` is NULL) or broke off, or a refused file (`ended` is infinite).
CREATE TABLE gaps (key TEXT, name TEXT, ended REAL, PRIMARY KEY (key, name));
CREATE TABLE sends (lesion TEXT PRIMARY KEY, key TEXT, shows TEXT,
                    due REAL, tries INTEGER, problem TEXT);
CREATE TABLE notes (topic TEXT, name TEXT, value TEXT, PRIMARY KEY (topic, name));
CREATE INDEX studies_due ON studies (due);
CREATE INDEX sends_due ON sends (due);
CREATE INDEX sends_key ON sends (key);
PRAGMA user_version = {_FORMAT};
COMMIT;
"""
_IS_OPEN = "EXISTS (SELECT 1 FROM gaps WHERE gaps.key = studies.key AND ended IS NULL)"
_HAS_GAP = "EXISTS (SELECT 1 FROM gaps WHERE gaps.key = studies.key)"
_STUDY = f"SELECT key, lesion, revision, due IS NOT NULL, {_HAS_GAP}, tries, problem FROM studies"
_MAX_DELAY_S = 900


class QueuedStudy(NamedTuple):
    key: str
    lesion: str
    revision: int
    is_waiting: bool
    is_incomplete: bool
    tries: int
    problem: str | None


class QueuedSend(NamedTuple):
    lesion: str
    key: str
    shows: str
    tries: int


def back_off(tries: int, limit_s: float = _MAX_DELAY_S) -> float:
    """Return the seconds to wait after `tries` earlier failures: 1, 2, 4 and so on."""
    return min(2 ** min(tries, 20), limit_s)


class Queues:
    """Every change is on the disk when its method returns. Threads may call at once."""

    def __init__(self, out: Path, settle_s: float) -> None:
        self._path, self._lock = out / _FILE, threading.RLock()
        self._database = sqlite3.connect(self._path, check_same_thread=False)
        with self._transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > _FORMAT:
                raise OutputError(f"{self._path} is from a newer idps. Upgrade.")
            if not version:
                database.executescript(_SCHEMA)
            # Senders get time to resume what the last stop cut off. Sends are tried at once.
            now = time.time()
            database.execute("UPDATE gaps SET ended = ? WHERE ended IS NULL", [now])
            database.execute("UPDATE studies SET due = ? WHERE due NOT NULL", [now + settle_s])
            database.execute("UPDATE sends SET due = ? WHERE due NOT NULL", [now])

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def begin_transfer(self, key: str, lesion: str, transfer: str) -> None:
        """Hold a study back from scoring and sending, before any of its files changes."""
        with self._transaction() as database:
            database.execute("REPLACE INTO gaps VALUES (?, ?, NULL)", [key, transfer])
            database.execute(
                "INSERT INTO studies VALUES (:key, :lesion, 0, :now, :now, 0, NULL) "
                "ON CONFLICT (key) DO UPDATE "
                "SET revision = revision + 1, arrived = :now, due = :now, tries = 0",
                {"key": key, "lesion": lesion, "now": time.time()},
            )

    def end_transfer(
        self, transfer: str, began: float, whole: Collection[str], wait_s: float
    ) -> None:
        """For the studies that arrived `whole`, it makes up for transfers that broke before it."""
        now = time.time()
        with self._transaction() as database:
            database.execute(
                "UPDATE studies SET due = ? WHERE key IN (SELECT key FROM gaps WHERE name = ?)",
                [now + wait_s, transfer],
            )
            database.execute("UPDATE gaps SET ended = ? WHERE name = ?", [now, transfer])
            database.executemany(
                "DELETE FROM gaps WHERE key = ? AND (name = ? OR ended <= ?)",
                [(key, transfer, began) for key in whole],
            )

    def note_file(self, key: str, name: str, *, refused: bool) -> None:
        """A file that was refused leaves its study incomplete until that very file is stored."""
        if refused:
            self._run("REPLACE INTO gaps VALUES (?, ?, 9e999)", key, name)
        else:
            self._run("DELETE FROM gaps WHERE key = ? AND name = ?", key, name)

    def study(self, key: str) -> QueuedStudy | None:
        return next((QueuedStudy(*row) for row in self._run(f"{_STUDY} WHERE key = ?", key)), None)

    def next_study(self) -> QueuedStudy | None:
        """Return a settled study. One that crashes the process then waits behind the others."""
        with self._lock:
            query = f"{_STUDY} WHERE due <= ? AND NOT {_IS_OPEN} ORDER BY tries, due LIMIT 1"
            study = next((QueuedStudy(*row) for row in self._run(query, time.time())), None)
            if study:
                self._run("UPDATE studies SET tries = tries + 1 WHERE key = ?", study.key)
        return study

    def finish_study(self, study: QueuedStudy, problem: str | None = None) -> None:
        """With a `problem` it is tried again later. If more has arrived, it stays in the queue."""
        due = time.time() + back_off(study.tries) if problem else None
        query = "UPDATE studies SET due = ?, problem = ? WHERE key = ? AND revision = ?"
        self._run(query, due, problem, study.key, study.revision)

    def add_send(self, lesion: str, key: str, shows: str) -> None:
        """Queue a lesion's result, unless this very result is the last that was queued."""
        self._run(
            "INSERT INTO sends VALUES (?, ?, ?, ?, 0, NULL) ON CONFLICT (lesion) DO UPDATE SET "
            "key = excluded.key, shows = excluded.shows, due = excluded.due, tries = 0, "
            "problem = NULL WHERE shows != excluded.shows",
            *(lesion, key, shows, time.time()),
        )

    def next_send(self) -> QueuedSend | None:
        """Return a result to send, but none of a study for which more files have come."""
        query = (
            "SELECT sends.lesion, key, shows, sends.tries FROM sends JOIN studies USING (key) "
            "WHERE sends.due <= ? AND studies.due IS NULL ORDER BY sends.due LIMIT 1"
        )
        return next((QueuedSend(*row) for row in self._run(query, time.time())), None)

    def finish_send(self, send: QueuedSend, problem: str | None = None) -> None:
        due = time.time() + back_off(send.tries) if problem else None
        query = "UPDATE sends SET due = ?, problem = ?, tries = ? WHERE lesion = ? AND shows = ?"
        self._run(query, due, problem, send.tries + 1, send.lesion, send.shows)

    def counts(self) -> dict[str, int]:
        """Count what is in each queue, and what of it has failed."""
        query = "SELECT count(*), count(problem) FROM {} WHERE due >= 0"
        (waiting, failed), (unsent, refused) = (
            self._run(query.format(table))[0] for table in ("studies", "sends")
        )
        return {
            "studies_waiting": waiting,
            "studies_failing": failed,
            "results_waiting": unsent,
            "results_failing": refused,
        }

    @contextmanager
    def expiring(self, before: float) -> Iterator[str | None]:
        """Yield a study that is scored, sent and old, if any. Nothing arrives in the block."""
        with self._lock:
            rows = self._run(
                "SELECT key FROM studies WHERE arrived < ? AND due IS NULL AND NOT EXISTS "
                "(SELECT 1 FROM sends WHERE sends.key = studies.key AND due NOT NULL) LIMIT 1",
                before,
            )
            yield rows[0][0] if rows else None
            for (key,) in rows:
                self._run("UPDATE studies SET arrived = NULL WHERE key = ?", key)

    def notes(self, topic: str) -> dict[str, str]:
        """Return what a part of the service must remember across a restart."""
        return dict(self._run("SELECT name, value FROM notes WHERE topic = ?", topic))

    def change_notes(
        self, topic: str, add: Iterable[tuple[str, str]] = (), drop: Iterable[str] = ()
    ) -> None:
        with self._transaction() as database:
            database.executemany(
                "DELETE FROM notes WHERE topic = ? AND name = ?", [(topic, name) for name in drop]
            )
            database.executemany(
                "REPLACE INTO notes VALUES (?, ?, ?)", [(topic, *pair) for pair in add]
            )

    def _run(self, statement: str, *values: object) -> list[tuple]:
        with self._transaction() as database:
            return database.execute(statement, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database:
                yield self._database
        except sqlite3.Error as error:
            raise OutputError(
                f"cannot use the service's queues in {self._path}: {error}"
            ) from error

"""UIDs, and the versions of each report that were issued, so that no UID means two things.

A version is recorded before any file bears its UIDs. After a kill, the next export finds the
record and writes the same files. The reports are spread over 256 files, so that issuing one
does not rewrite the rest. Release 0.2.0 had one file, which is still read and never changed.
"""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from uuid import UUID, uuid5

from filelock import FileLock, Timeout

from idps.base import STORE, VERSIONS
from idps.errors import OutputError
from idps.runs import damaged, read_stored, write_stored

_OLD_FILE, _LOCK = f"{STORE}/exports.json", f"{STORE}/exports.lock"
_WAIT_S = 30

NAMESPACE = UUID("6f0c5b0e-93d1-4b57-8a0c-2f4e7d1a9c36")
"""Identifies idps. Changing it would change every UID that users have already sent."""


def uuid_of(*words: str) -> UUID:
    """Return a UUID that is the same whenever it is made from the same words."""
    return uuid5(NAMESPACE, json.dumps(words))


def uid_of(*words: str) -> str:
    """Return that UUID as a DICOM UID. The root 2.25 needs no registration."""
    return f"2.25.{uuid_of(*words).int}"


@dataclass(frozen=True, kw_only=True)
class Version:
    """One issue of a report. It holds no detail of the patient.

    Attributes:
        stamp: A hash of the result, a space and the release.
        subject: A hash of the patient and study.
        seed: Random, so that a result that is changed back is a new version too.
        issued: When, in ISO 8601 with the local offset.
    """

    stamp: str
    subject: str
    seed: str
    issued: str

    def uid(self, part: str) -> str:
        return uid_of(self.seed, part)


@dataclass(frozen=True)
class Issue:
    """A version, and the earlier ones for the same patient and study, newest first.

    `moved` says that the one just before it was for another patient or study.
    """

    version: Version
    replaces: tuple[Version, ...] = ()
    moved: bool = False

    @property
    def number(self) -> int:
        return len(self.replaces) + 1


class ReportVersions:
    """The versions of each report in a run, oldest first. Reading takes no lock."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._files: dict[Path, dict[str, list[Version]]] = {}
        self._changed: set[Path] = set()

    def current(self, report: str, stamp: str) -> Version | None:
        """Return the latest version, if it is of this result."""
        return next((v for v in self._versions(report)[-1:] if v.stamp == stamp), None)

    def seeds_of(self, report: str, result: str) -> list[str]:
        """Return the seeds of the latest versions of this result, which differ only in release."""
        versions = self._versions(report)[::-1]
        alike = takewhile(
            lambda v: v.stamp.partition(" ")[0] == result and v.subject == versions[0].subject,
            versions,
        )
        return [version.seed for version in alike]

    def issue(self, report: str, stamp: str, subject: str) -> Issue:
        """Return the latest version if nothing has changed, or else a new one."""
        versions = self._versions(report)
        latest = self.current(report, stamp)
        new = latest is None or latest.subject != subject
        if new:
            now = datetime.now().astimezone().isoformat(timespec="seconds")
            seed = secrets.token_hex(16)
            versions = [*versions, Version(stamp=stamp, subject=subject, seed=seed, issued=now)]
            self._files[path := self._file_of(report)][report] = versions
            self._changed.add(path)
        *earlier, version = versions
        return Issue(
            version,
            tuple(old for old in reversed(earlier) if old.subject == subject),
            moved=new and bool(earlier) and earlier[-1].subject != subject,
        )

    def save(self) -> None:
        for path in self._changed:
            write_stored(path, reports=self._files[path])

    def _file_of(self, report: str) -> Path:
        return self._out / VERSIONS / f"{hashlib.sha256(report.encode()).hexdigest()[:2]}.json"

    def _versions(self, report: str) -> list[Version]:
        if (path := self._file_of(report)) not in self._files:
            self._files[path] = _read(path)
        return self._files[path].get(report) or self._old.get(report, [])

    @cached_property
    def _old(self) -> dict[str, list[Version]]:
        return _read(self._out / _OLD_FILE)


def _read(path: Path) -> dict[str, list[Version]]:
    stored = read_stored(path, "reports")["reports"] if path.exists() else {}
    try:
        return {key: [Version(**v) for v in stored[key]] for key in stored}
    except TypeError as error:
        raise damaged(path) from error


@contextmanager
def open_history(out: Path) -> Iterator[ReportVersions]:
    """Lock a run's history in order to add to it. It is saved at the end.

    Raises:
        OutputError: It is damaged, in use or cannot be written.
    """
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(out / _LOCK, timeout=_WAIT_S))
        except Timeout:
            raise OutputError(f"Another idps is exporting from {out}. Wait for it.") from None
        except OSError as error:
            raise OutputError(
                f"Cannot record the reports' UIDs in {out / STORE}: {error.strerror}."
            ) from error
        history = ReportVersions(out)
        yield history
        history.save()

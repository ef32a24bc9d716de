"""A run's corrections on disk: every step in order, and how many of them stand."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from idps.base import write_atomically
from idps.corrections.correction import Correction
from idps.corrections.steps import Namesake, Step
from idps.errors import OutputError

FORMAT = 1
FILE = "corrections/corrections.json"

_LOCK_WAIT_S = 10


class FileOfRun(Protocol):
    """What corrections need to know of a file: its content, and the lesion that it came with."""

    @property
    def sha256(self) -> str | None: ...
    @property
    def lesion(self) -> str: ...
    @property
    def listed_as(self) -> str | None: ...


class StaleError(OutputError):
    """The corrections have changed since they were read, so nothing was saved."""


@dataclass(frozen=True)
class Corrections:
    """The corrections that stand, by `FrameResult.key`.

    Attributes:
        frames: Each corrected frame's.
        lesions: The lesion of each frame that the user moved, by its id at the time.
        namesakes: For those of them whose lesion is named after a folder or video, that one.
    """

    frames: Mapping[str, Correction] = field(default_factory=dict)
    lesions: Mapping[str, str] = field(default_factory=dict)
    namesakes: Mapping[str, Namesake] = field(default_factory=dict)

    @classmethod
    def load(cls, out: str | os.PathLike[str]) -> "Corrections":
        """Read an output folder's corrections, if it has any. It takes no lock.

        Raises:
            OutputError: They are damaged, or from a newer release.
        """
        return History.load(out).corrections

    def __bool__(self) -> bool:
        return bool(self.frames or self.lesions)

    def unmatched(self, keys: Iterable[str | None]) -> set[str]:
        """The corrected frames that are not among these. They are kept for when they return."""
        return {*self.frames, *self.lesions}.difference(keys)

    def lesions_among(self, entries: Iterable[FileOfRun]) -> dict[str, str]:
        """`lesions`, by the ids that they have now that the run holds these files."""
        homes: dict[str | None, list[str]] = {}
        for entry in entries:
            homes.setdefault(entry.sha256, []).append(home_of(entry))
        lesions = dict(self.lesions)
        for key, namesake in self.namesakes.items():
            if (now := homes.get(namesake.file)) and namesake.id not in now:
                lesions[key] = now[0] + lesions[key].removeprefix(namesake.id)
        return lesions

    def after(self, steps: Iterable[Step]) -> "Corrections":
        frames, lesions, namesakes = dict(self.frames), dict(self.lesions), dict(self.namesakes)
        for change in (change for step in steps for change in step.changes):
            if correction := change.apply(frames.pop(change.frame, Correction())):
                frames[change.frame] = correction
            if change.lesion is not None:
                lesions.pop(change.frame, None)
                namesakes.pop(change.frame, None)
            if change.lesion:
                lesions[change.frame] = change.lesion
            if change.named_after:
                namesakes[change.frame] = change.named_after
        return Corrections(frames, lesions, namesakes)


def home_of(entry: FileOfRun) -> str:
    """The id of a file's lesion, but for review."""
    return entry.listed_as or entry.lesion


@dataclass(frozen=True, eq=False)
class History:
    """The file as it was read or last written. Each change returns the next `History`.

    A change is on the disk, safe from a power cut, when its method returns.

    Attributes:
        path: The file.
        revision: Rises with every change.
        steps: Those that stand, and then those that were undone and can be redone.
        done: How many stand.
        corrections: What they add up to.
    """

    path: Path
    revision: int = 0
    steps: tuple[Step, ...] = ()
    done: int = 0
    corrections: Corrections = field(default_factory=Corrections)
    _content: bytes | None = field(default=None, repr=False)

    @classmethod
    def load(cls, out: str | os.PathLike[str]) -> "History":
        """See `Corrections.load`."""
        path = Path(out) / FILE
        return cls._parse(path, _read(path))

    def latest(self) -> "History":
        """This very object, unless someone else has written since."""
        content = _read(self.path)
        return self if content == self._content else self._parse(self.path, content)

    def add(self, step: Step) -> "History":
        """Take a step. Those that were undone can no longer be redone.

        Raises:
            StaleError: Someone else has written since.
            OutputError: The file cannot be written.
        """
        steps = (*self.steps[: self.done], step)
        return self._save(steps, len(steps), self.corrections.after([step]))

    def undo(self) -> "History":
        if not self.done:
            return self
        *earlier, last = self.steps[: self.done]
        keys, now = {change.frame for change in last.changes}, self.corrections
        rest = Corrections(
            {key: value for key, value in now.frames.items() if key not in keys},
            {key: value for key, value in now.lesions.items() if key not in keys},
            {key: value for key, value in now.namesakes.items() if key not in keys},
        )
        theirs = tuple(each for step in earlier for each in step.changes if each.frame in keys)
        return self._save(self.steps, self.done - 1, rest.after([Step("", theirs)]))

    def redo(self) -> "History":
        if self.done == len(self.steps):
            return self
        corrections = self.corrections.after([self.steps[self.done]])
        return self._save(self.steps, self.done + 1, corrections)

    @classmethod
    def _parse(cls, path: Path, content: bytes | None) -> "History":
        if content is None:
            return cls(path)
        try:
            stored = json.loads(content)
            if stored["format"] > FORMAT:
                raise OutputError(f"The corrections in {path} are from a newer idps. Upgrade idps.")
            steps, done = tuple(map(Step.from_dict, stored["steps"])), stored["done"]
            if not 0 <= done <= len(steps):
                raise ValueError("steps are missing")
            corrections = Corrections().after(steps[:done])
            corrections.after(steps[done:])
            return cls(path, int(stored["revision"]), steps, done, corrections, content)
        except (ValueError, KeyError, TypeError) as error:
            raise OutputError(
                f"The corrections in {path} are damaged ({error}). Restore the file from a "
                "backup, or move it away to go on without them."
            ) from error

    def _save(self, steps: Sequence[Step], done: int, corrections: Corrections) -> "History":
        from filelock import FileLock

        revision = self.revision + 1
        head = f'{{"format":{FORMAT},"revision":{revision},"done":{done},"steps":[\n'
        content = head.encode() + b",\n".join(step.line for step in steps) + b"\n]}\n"
        try:
            self.path.parent.mkdir(exist_ok=True)
            with FileLock(self.path.with_suffix(".lock"), timeout=_LOCK_WAIT_S):
                if _read(self.path) != self._content:
                    raise StaleError("The corrections were changed in another window.")
                _write_durably(self.path, content)
        except OSError as error:
            raise OutputError(f"cannot write {self.path}: {error.strerror or error}") from error
        return History(self.path, revision, tuple(steps), done, corrections, content)


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise OutputError(f"The corrections in {path} cannot be read: {error.strerror}") from error


def _write_durably(path: Path, content: bytes) -> None:
    """The content reaches the disk before it takes the file's name, and then the name does."""
    draft = path.with_suffix(".draft")
    write_atomically(draft, content)
    _flush(draft, os.O_RDWR)
    draft.replace(path)
    for folder in path.parents[:2]:
        with suppress(OSError):  # Windows, and some network drives, cannot flush a folder.
            _flush(folder, os.O_RDONLY)


def _flush(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

"""A run's corrections on disk: every step in order, and how many of them apply."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Protocol

from idps.base import file_error, file_name_key, retrying, write_atomically
from idps.corrections.correction import Correction
from idps.corrections.steps import Change, NameSource, Step
from idps.errors import OutputError

FORMAT = 2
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
    """The corrections that apply, by `FrameResult.key`.

    Attributes:
        frames: Each corrected frame's.
        lesions: The lesion of each frame that the user moved, by its id at the time.
        namesakes: For those of them whose lesion is named after a folder or video, that one.
        blind: What the blind steps alone set: `left_out`, and `checked` for a finished choice.
        moves: For each of `lesions`, the step that moved it.
    """

    frames: Mapping[str, Correction] = field(default_factory=dict)
    lesions: Mapping[str, str] = field(default_factory=dict)
    namesakes: Mapping[str, NameSource] = field(default_factory=dict)
    blind: Mapping[str, Correction] = field(default_factory=dict)
    moves: Mapping[str, Step] = field(default_factory=dict, compare=False, repr=False)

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
        """Return `lesions` with the ids that they have in a run of these files."""
        homes: dict[str | None, list[str]] = {}
        for entry in entries:
            homes.setdefault(entry.sha256, []).append(home_of(entry))
        lesions = dict(self.lesions)
        for key, namesake in self.namesakes.items():
            if (now := homes.get(namesake.file)) and namesake.id not in now:
                lesions[key] = now[0] + lesions[key].removeprefix(namesake.id)
        # A folder that was added later may have the id that the user typed for another lesion.
        typed = {key: id_ for key, id_ in lesions.items() if key not in self.namesakes}
        taken = {file_name_key(home) for sha256, own in homes.items() if sha256 for home in own}
        joined = {file_name_key(id_) for key, id_ in lesions.items() if key in self.namesakes} | {
            file_name_key(home)
            for key, id_ in typed.items()
            for home in homes.get(key[:64], ())
            if file_name_key(home) == file_name_key(id_)
        }
        clashes = taken - joined
        return lesions | {
            key: f"{id_} (made in review)"
            for key, id_ in typed.items()
            if file_name_key(id_) in clashes
        }

    def after(self, steps: Iterable[Step]) -> "Corrections":
        frames, lesions, namesakes = dict(self.frames), dict(self.lesions), dict(self.namesakes)
        blind, moves = dict(self.blind), dict(self.moves)
        for step, change in ((each, change) for each in steps for change in each.changes):
            key = change.frame
            if step.blind and (choice := change.apply(blind.pop(key, Correction()))):
                blind[key] = choice
            effect = _effect_of_blind(change) if step.blind else change
            if correction := effect.apply(frames.pop(key, Correction())):
                frames[key] = correction
            if change.lesion is not None:
                for moved in (lesions, namesakes, moves):
                    moved.pop(key, None)
            if change.lesion:
                lesions[key], moves[key] = change.lesion, step
            if change.named_after:
                namesakes[key] = change.named_after
        return Corrections(frames, lesions, namesakes, blind, moves)

    def copying(self, sources: Mapping[str, str], what: str) -> list[Step]:
        """Return the steps that give each frame the corrections of its source, blind or not."""
        choices, corrections, moves = [], [], defaultdict[tuple[bool, bool], list[Change]](list)
        for key, source in sources.items():
            if choice := self.blind.get(source):
                choices.append(Change(key, switches=choice.switches))
            new, old = (self.frames.get(each, Correction()) for each in (source, key))
            replaced = tuple(range(len(old.edits)))
            corrections.append(Change(key, replaced, new.edits, new.switches, lesion=""))
            if move := self.moves.get(source):
                lesion, namesake = self.lesions[source], self.namesakes.get(source)
                change = Change(key, lesion=lesion, named_after=namesake)
                moves[move.blind, move.pathology_asked].append(change)
        steps = [Step(what, tuple(choices), blind=True), Step(what, tuple(corrections))]
        steps += [Step(what, tuple(own), None, *flags) for flags, own in moves.items()]
        return [step for step in steps if step.changes]

    def without(self, keys: frozenset[str]) -> "Corrections":
        """Return the corrections of all other frames."""
        parts = {name: dict(part) for name, part in vars(self).items()}
        for part, key in product(parts.values(), keys):
            part.pop(key, None)
        return Corrections(**parts)


def _effect_of_blind(change: Change) -> Change:
    """A blind step shows no vessels, so it can withdraw a confirmation but never give one."""
    left_out = change.switches.get("left_out")
    switches = {} if left_out is None else {"left_out": left_out, "checked": False}
    return Change(change.frame, switches=switches)


def home_of(entry: FileOfRun) -> str:
    """Return the id of a file's lesion before review."""
    return entry.listed_as or entry.lesion


@dataclass(frozen=True, eq=False)
class History:
    """The file as it was read or last written. Each change returns the next `History`.

    A change is on the disk, safe from a power cut, when its method returns.

    Attributes:
        path: The file.
        revision: Rises with every change.
        steps: Those that apply, and then those that were undone and can be redone.
        done: How many apply.
        corrections: What they add up to.
        known: The key of every frame that a step ever changed. A run tells by this whether a
            correction was undone or lost.
    """

    path: Path
    revision: int = 0
    steps: tuple[Step, ...] = ()
    done: int = 0
    corrections: Corrections = field(default_factory=Corrections)
    known: frozenset[str] = frozenset()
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
        """Apply a step. Its author's undone steps, and any on its frames, cannot be redone.

        Raises:
            StaleError: Someone else has written since.
            OutputError: The file cannot be written.
        """
        blocked, kept = set(step.frames), []
        for undone in self.steps[self.done :]:
            if undone.author == step.author or blocked & undone.frames:
                blocked |= undone.frames
            else:
                kept.append(undone)
        steps = (*self.steps[: self.done], step, *kept)
        return self._save(steps, self.done + 1, self.corrections.after([step]))

    def undo(self, position: int | None = None) -> "History":
        """Undo `steps[position]`, by default the last that applies."""
        if not self.done:
            return self
        steps = self._moved(self.done - 1 if position is None else position, self.done - 1)
        keys = steps[self.done - 1].frames
        again = (
            replace(step, changes=tuple(each for each in step.changes if each.frame in keys))
            for step in steps[: self.done - 1]
            if step.frames & keys
        )
        return self._save(steps, self.done - 1, self.corrections.without(keys).after(again))

    def redo(self, position: int | None = None) -> "History":
        """Redo `steps[position]`, by default the last that was undone."""
        if self.done == len(self.steps):
            return self
        steps = self._moved(self.done if position is None else position, self.done)
        return self._save(steps, self.done + 1, self.corrections.after([steps[self.done]]))

    def _moved(self, start: int, end: int) -> list[Step]:
        """Return the steps with one moved, which must share no frame with those that it passes."""
        steps = list(self.steps)
        step = steps.pop(start)
        if any(step.frames & other.frames for other in steps[min(start, end) : max(start, end)]):
            raise StaleError("That frame has since been changed in another window.")
        steps.insert(end, step)
        return steps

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
            known = _frames_of(steps).union(stored.get("undone", ()))
            return cls(path, int(stored["revision"]), steps, done, corrections, known, content)
        except (ValueError, KeyError, TypeError) as error:
            raise OutputError(
                f"The corrections in {path} are damaged ({error}). Restore the file from a "
                "backup, or move it away and run idps score with --drop-corrections."
            ) from error

    def _save(self, steps: Sequence[Step], done: int, corrections: Corrections) -> "History":
        from filelock import FileLock

        revision, named = self.revision + 1, _frames_of(steps)
        head = f'{{"format":{FORMAT},"revision":{revision},"done":{done},'
        head += f'"undone":{json.dumps(sorted(self.known - named))},"steps":[\n'
        content = head.encode() + b",\n".join(step.line for step in steps) + b"\n]}\n"
        try:
            self.path.parent.mkdir(exist_ok=True)
            with FileLock(self.path.with_suffix(".lock"), timeout=_LOCK_WAIT_S):
                if _read(self.path) != self._content:
                    raise StaleError("The corrections were changed in another window.")
                write_atomically(self.path, content, durable=True)
        except OSError as error:
            raise file_error("write", self.path, error) from error
        known = self.known | named
        return History(self.path, revision, tuple(steps), done, corrections, known, content)


def _read(path: Path) -> bytes | None:
    try:
        return retrying(path.read_bytes)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise OutputError(f"The corrections in {path} cannot be read: {error.strerror}") from error


def _frames_of(steps: Iterable[Step]) -> frozenset[str]:
    return frozenset(key for step in steps for key in step.frames)

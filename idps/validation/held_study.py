"""A reader study that is held in the review page: its lesions, readers and answers on disk."""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from fitting.readers import Readings
from idps.base import file_error, write_atomically
from idps.core import Status
from idps.errors import InputError, OutputError, UsageError
from idps.runs import Run
from idps.sheets import read_sheet
from idps.validation.inclusion import StudyCohort
from idps.validation.matching import Lesion
from idps.validation.pathology import as_name
from idps.validation.study_lesions import run_lesions

FORMAT = 1
FILE = "readers/readers.json"
CONFIDENCE = range(1, 6)

_PREDICTIONS = "predictions.csv"
_COLUMNS = ("lesion", "call", "probability", "threshold")
_LOCK_WAIT_S = 10
_UNUSED = (
    "Answers of the reader study that were passed over, because their lesion is not in this study "
    "with the same frames and outcome: {count:,}."
)


@dataclass(frozen=True)
class ReadLesion:
    """The keys of a lesion's frames, and the prediction that assisted readers see."""

    frames: list[str]
    call: str
    probability: float
    threshold: float


@dataclass(frozen=True)
class Answer:
    """One reading. `lesion` is a position in the study's lesions, and `at` is in UTC."""

    lesion: int
    assisted: bool
    call: str
    confidence: int
    seconds: float
    at: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))


@dataclass(frozen=True)
class Participant:
    """A reader. `rounds` says, in order, whether each round is assisted."""

    name: str
    experience: str
    rounds: list[bool]
    answers: list[Answer]


@dataclass(frozen=True)
class HeldStudy:
    """What the file holds. The lesions are fixed when the first reader starts."""

    seed: str
    lesions: list[ReadLesion]
    readers: list[Participant]

    @classmethod
    def load(cls, out: Path) -> "HeldStudy | None":
        """Read the study of a run, if it has one.

        Raises:
            OutputError: The file is damaged, or from a newer release.
        """
        path = out / FILE
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise OutputError(f"The reader study in {path} is from a newer idps. Upgrade idps.")
            readers = [
                Participant(**each | {"answers": [Answer(**a) for a in each["answers"]]})
                for each in stored["readers"]
            ]
            return cls(stored["seed"], [ReadLesion(**each) for each in stored["lesions"]], readers)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise file_error("read", path, error) from error
        except (ValueError, KeyError, TypeError) as error:
            raise OutputError(
                f"The reader study in {path} is damaged ({error}). Restore the file from a backup."
            ) from error

    def reader(self, name: str) -> Participant | None:
        return next((each for each in self.readers if as_name(each.name) == as_name(name)), None)

    def unread(self, reader: Participant, assisted: bool) -> list[int]:
        """The lesions that are left of a round, in a random order for this reader and round."""
        done = {answer.lesion for answer in reader.answers if answer.assisted == assisted}
        return sorted(
            set(range(len(self.lesions))) - done,
            key=lambda at: hashlib.sha256(
                json.dumps([self.seed, reader.name, assisted, at]).encode()
            ).digest(),
        )

    def readings(self, cohort: StudyCohort) -> tuple[Readings | None, list[str]]:
        """Return the answers on the cohort's cases, and notes on what is missing."""
        places = {frozenset(shown_frames(c.lesion)): at for at, c in enumerate(cohort.cases)}
        found = [places.get(frozenset(lesion.frames)) for lesion in self.lesions]
        calls = {cohort.outcome.negative: False, cohort.outcome.positive: True}
        rows = [
            (place, r.name, calls[a.call], a.assisted, r.experience, a.confidence, a.seconds)
            for r in self.readers
            for a in r.answers
            if (place := found[a.lesion]) is not None and a.call in calls
        ]
        notes = [
            f"{reader.name} has given {len(reader.answers):,} of {2 * len(self.lesions):,} answers."
            for reader in self.readers
            if len(reader.answers) < 2 * len(self.lesions)
        ]
        if unused := sum(len(reader.answers) for reader in self.readers) - len(rows):
            notes.append(_UNUSED.format(count=unused))
        return Readings(*map(np.array, zip(*rows, strict=True))) if rows else None, notes


def shown_frames(lesion: Lesion) -> list[str]:
    """The keys of the frames that readers see, whether or not the model could use them."""
    usable = (f for f in lesion.frames if not f.is_left_out and f.status != Status.FAILED)
    return list(dict.fromkeys(frame.key for frame in usable if frame.key))


def enrol(
    run: Run, name: str, *, experience: str | None, assisted_first: bool | None, calls: Path | None
) -> tuple[HeldStudy, Participant]:
    """Find a reader or add a new one, and start the study if this is the first.

    Raises:
        UsageError: An option is missing, or contradicts what is stored.
        InputError: The predictions are not of this run.
    """
    name, experience = " ".join(name.split()), " ".join((experience or "").split()).casefold()
    if not as_name(name):
        raise UsageError("Give the reader's name after --reader.")
    with _locked(run.out):
        study = HeldStudy.load(run.out)
        if study is None:
            study = HeldStudy(secrets.token_hex(16), _read_lesions(run, calls), [])
        elif calls and _read_lesions(run, calls) != study.lesions:
            raise UsageError(
                "The reader study has started with other lesions or predictions. Leave out "
                f"--calls, or move {run.out / FILE} away to start a new study."
            )
        if reader := study.reader(name):
            if experience not in ("", reader.experience):
                raise UsageError(f"{reader.name} was entered as {reader.experience!r}.")
            if assisted_first not in (None, reader.rounds[0]):
                raise UsageError(f"{reader.name} already has the other order of rounds.")
            return study, reader
        if not experience:
            known = ", ".join(each.name for each in study.readers) or "none"
            raise UsageError(
                f"{name} is a new reader, so give --experience, such as junior, senior or expert. "
                f"Readers so far: {known}."
            )
        first = _allocate(study, experience) if assisted_first is None else assisted_first
        study.readers.append(reader := Participant(name, experience, [first, not first], []))
        _save(run.out, study)
    return study, reader


def add_answer(out: Path, name: str, answer: Answer) -> None:
    """Save an answer, unless the lesion has one in this round. Others may be reading meanwhile."""
    with _locked(out):
        study = HeldStudy.load(out)
        if not (study and (reader := study.reader(name))):
            raise OutputError(f"The reader study is no longer in {out / FILE}. Put the file back.")
        if answer.lesion in study.unread(reader, answer.assisted):
            reader.answers.append(answer)
            _save(out, study)


def _allocate(study: HeldStudy, experience: str) -> bool:
    """Randomise in blocks of two within each level of experience."""
    firsts = [each.rounds[0] for each in study.readers if each.experience == experience]
    excess = 2 * sum(firsts) - len(firsts)
    return excess < 0 if excess else bool(secrets.randbelow(2))


def _read_lesions(run: Run, folder: Path | None) -> list[ReadLesion]:
    if folder is None:
        found = sorted(path.parent for path in run.out.glob(f"validation/*/{_PREDICTIONS}"))
        if len(found) != 1:
            raise UsageError(
                f"Choose the predictions that readers see with --calls, such as {found[0]}."
                if found
                else "A reader study shows out-of-fold predictions. Run idps fit on this run "
                "first, or give --calls with the folder that idps evaluate wrote."
            )
        (folder,) = found
    path = folder / _PREDICTIONS if folder.is_dir() else folder
    sheet = read_sheet(path, {name: (name,) for name in _COLUMNS}, required=_COLUMNS)
    frames = {lesion.id: shown_frames(lesion) for lesion in run_lesions(run)}
    lesions = []
    for row in sheet.rows:
        probability, threshold = row.number("probability"), row.number("threshold")
        is_call = row["call"] in (run.model.negative, run.model.positive)
        if not (is_call and frames.get(row["lesion"])) or probability is None or not threshold:
            raise InputError(
                f"{row.place} is not a prediction for a lesion of this run. Run idps fit or idps "
                "evaluate again."
            )
        lesions.append(ReadLesion(frames[row["lesion"]], row["call"], probability, threshold))
    # Answers are tied to frames, so a lesion that is filed twice is read once.
    return list({frozenset(lesion.frames): lesion for lesion in lesions}.values())


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    from filelock import FileLock

    path = out / FILE
    try:
        with FileLock(path.with_suffix(".lock"), timeout=_LOCK_WAIT_S):
            yield
    except OSError as error:
        raise file_error("write", path, error) from error


def _save(out: Path, study: HeldStudy) -> None:
    content = json.dumps({"format": FORMAT, **asdict(study)}, ensure_ascii=False)
    write_atomically(out / FILE, content.encode(), durable=True)

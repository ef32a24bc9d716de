"""Keep the files that arrive, whichever way they come, and queue their studies."""

import re
import secrets
import shutil
import time
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path

from idps.base import STORE, TEMPORARY_FILE, code_for, write_atomically
from idps.errors import IdpsError
from idps.inputs import Header, file_hash, open_file
from idps.runs import read_salt
from idps.service.monitoring import Monitor
from idps.service.options import ServiceOptions
from idps.service.queues import Queues

RECEIVED, INCOMING = "received", f"{STORE}/incoming"
KEY = "[SUF]-[A-Z2-7]{12}"

_DAY_S = 86_400
_CHUNK_BYTES = 2**20
_AHEAD = 10_000


class LimitError(IdpsError):
    """A stated limit refuses a file. The message names no patient.

    Attributes:
        status: The HTTP status that says so.
    """

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Intake:
    """The folder of received files, with one sub-folder for each study.

    Attributes:
        incoming: Holds files while they are on their way in.
        fresh: Files that may be analysed ahead, while their study settles.
    """

    def __init__(self, options: ServiceOptions, queues: Queues, monitor: Monitor) -> None:
        self.options, self.queues, self.monitor = options, queues, monitor
        self.folder, self.incoming = options.out / RECEIVED, options.out / INCOMING
        self.fresh: deque[Path] = deque(maxlen=_AHEAD)
        self._salt = read_salt(options.out)
        shutil.rmtree(self.incoming, ignore_errors=True)
        self.incoming.mkdir(exist_ok=True)

    def code(self, text: str, prefix: str) -> str:
        return code_for(ascii(text), self._salt, prefix)

    def key_of(self, lesion: str) -> str:
        return lesion if re.fullmatch(KEY, lesion) else self.code(lesion, "F")

    def lesion_of(self, header: Header) -> str | None:
        """Return the id of a DICOM file's lesion, which follows its study alone."""
        return header.study_uid and self.code(header.study_uid, "S")

    def name_of(self, header: Header, otherwise: str) -> str:
        """Name a file after its SOP instance, or else a path, so that a later form replaces it.

        The number that the name ends in, such as 12 in IMG_12.jpg, keeps the files in order.
        """
        if header.instance_uid:
            stem, suffix, otherwise = header.instance_uid, ".dcm", header.instance_uid
        else:
            stem, suffix = Path(otherwise).stem, Path(otherwise).suffix.lower()
        number = "".join(re.findall(r"[0-9]{1,4}\Z", stem))
        suffix = suffix if re.fullmatch(r"\.[a-z0-9]{1,5}", suffix) else ""
        return f"{number or 0}-{self.code(otherwise, 'I')[2:]}{suffix}"

    def files(self, key: str) -> list[Path]:
        """Return a study's files by the numbers in their names. A disk lists them in any order."""
        found = (f for f in (self.folder / key).glob("*") if not TEMPORARY_FILE.fullmatch(f.name))
        return sorted(found, key=lambda file: (file.name.partition("-")[0].zfill(4), file.name))

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.options.out).free

    def check_room(self, size: int = 0, key: str | None = None) -> None:
        """Raise `LimitError` unless `size` more bytes can be taken. `key` is their study's."""
        options = self.options
        if self.free_bytes() - size < options.min_free_gb * 2**30:
            raise LimitError(f"Less than {options.min_free_gb:g} GB of disk is free.", 507)
        study = self.queues.study(key) if key else None
        is_queued = study and study.is_waiting
        if not is_queued and self.queues.counts()["studies_waiting"] >= options.max_waiting:
            raise LimitError(f"The queue is full, at {options.max_waiting} studies.", 503)

    def delete_expired(self) -> None:
        """Delete received files past their time, and what broken transfers left a day ago."""
        for file in self.incoming.iterdir():
            with suppress(OSError):
                if file.stat().st_mtime < time.time() - _DAY_S:
                    file.unlink()
        while self.options.keep_days is not None:
            with self.queues.expiring(time.time() - self.options.keep_days * _DAY_S) as key:
                if not key:
                    return
                with suppress(FileNotFoundError):
                    shutil.rmtree(self.folder / key)
            self.monitor.event("images_deleted", study=key)


class Transfer:
    """One association, upload or pass over a folder. Its studies are not scored until it ends.

    Unless it ends whole, they are incomplete, and cannot be called shallow until a later one does.
    That holds after a kill too.
    """

    def __init__(self, intake: Intake, via: str) -> None:
        self._intake, self._via = intake, via
        self._name, self._began = secrets.token_hex(8), time.time()
        self._files: dict[str, int] = {}
        self._broken: set[str] = set()

    def add(self, lesion: str, name: str, source: Path) -> Path:
        """Copy a file into its study, safe from a power cut, and return the copy.

        Raises:
            LimitError, OutputError: It was not taken, and the study is incomplete without it.
            InputError: It cannot be read.
        """
        intake, key = self._intake, self._intake.key_of(lesion)
        copy = intake.folder / key / name
        with open_file(source) as file:
            try:
                intake.check_room(file.seek(0, 2), key)
                self._begin(lesion)
                if not (copy.exists() and file_hash(copy) == file_hash(source)):
                    file.seek(0)
                    write_atomically(
                        copy, iter(partial(file.read, _CHUNK_BYTES), b""), durable=True
                    )
            except (IdpsError, OSError):
                self.refuse(lesion, name)
                raise
        intake.queues.note_file(key, name, refused=False)
        self._files[key] += 1
        return copy

    def refuse(self, lesion: str, name: str) -> None:
        """Leave the study incomplete until this file has been added."""
        key = self._intake.key_of(lesion)
        self._intake.queues.note_file(key, name, refused=True)
        if self._intake.queues.study(key):
            self._begin(lesion)

    def mark_incomplete(self, lesion: str) -> None:
        self._broken.add(self._begin(lesion))

    def end(self, *, whole: bool, wait_s: float) -> None:
        """Let the studies be scored in `wait_s`, unless more comes for them."""
        if not self._files:
            return
        complete = self._files.keys() - self._broken if whole else set()
        self._intake.queues.end_transfer(self._name, self._began, complete, wait_s)
        files, self._files = self._files, {}
        for key, count in files.items():
            self._intake.monitor.event(
                "received", study=key, via=self._via, files=count, whole=key in complete
            )

    def _begin(self, lesion: str) -> str:
        key = self._intake.key_of(lesion)
        if key not in self._files:
            self._intake.queues.begin_transfer(key, lesion, self._name)
            self._files[key] = 0
        return key

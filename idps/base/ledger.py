"""A folder in which idps replaces and deletes only the files that it wrote.

A ledger lists their checksums. Each is added just before its file is moved into place, so the
ledger is right after a kill at any moment, and a file that the user has edited becomes the user's.
"""

import hashlib
import json
import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from idps.base.file_names import file_name_key, safe_stem
from idps.base.files import file_error, retrying, write_atomically
from idps.errors import OutputError

_INSIDE = re.compile(r"([^./\\:][^/\\:]*/)*[^./\\:][^/\\:]*")


class Written(NamedTuple):
    """One line of a ledger.

    Attributes:
        name: The file's path below the folder.
        sha256: Its checksum.
        subject: Identifies what it is about, so that it keeps its name.
        stamp: Identifies what it was made from: the result, and after a space anything else.
        result_label: `Run.result_label` of its lesion.
    """

    name: str
    sha256: str
    subject: str = ""
    stamp: str = ""
    result_label: str = ""

    @property
    def result(self) -> str:
        return self.stamp.partition(" ")[0]


class Ledger:
    """The files that idps wrote below `path`, as listed in `file`. Threads may write at once.

    `lock` is held while the list changes, if other processes may change it too.
    """

    def __init__(
        self, path: Path, file: str, lock: Callable[[], AbstractContextManager] = nullcontext
    ) -> None:
        self.path, self._file = path, path / file
        self._threads, self._processes = threading.Lock(), lock
        self._uses: Counter[str] = Counter()
        self._taken: set[str] = set()
        self._load()

    def __iter__(self) -> Iterator[Written]:
        """Yield the last line for each file."""
        return (lines[-1] for lines in list(self._by_name.values()))

    def check(self, name: str) -> None:
        """Raise `OutputError` if writing `name` would destroy a file that is not idps's."""
        path, known = self.path / name, name in self._by_name
        # A power cut can leave a file that was just written empty.
        emptied = known and path.is_file() and not path.stat().st_size
        if os.path.lexists(path) and not (emptied or self._own(name)):
            cause = "has been edited since idps wrote it" if known else "was not written by idps"
            raise OutputError(
                f"{path} {cause}, so it will not be overwritten. Move or rename it, or choose "
                "another output folder."
            )

    def name_for(self, subject: str, below: str, text: str, suffix: str) -> str:
        """Return the subject's earlier file name, or else a free one made from `text`."""
        name = self.last_name(subject)
        if name and (not os.path.lexists(self.path / name) or self._own(name)):
            return name
        self._taken = self._taken or set(map(file_name_key, self._by_name))
        stem = f"{below}/{safe_stem(text)}"
        while True:
            self._uses[file_name_key(stem)] += 1
            count = self._uses[file_name_key(stem)]
            name = f"{stem}-{count}{suffix}" if count > 1 else f"{stem}{suffix}"
            if file_name_key(name) not in self._taken and not os.path.lexists(self.path / name):
                self._taken.add(file_name_key(name))
                return name

    def last_name(self, subject: str, result: str | None = None) -> str | None:
        """Return the subject's last file, if it is of `result`. The file is not read."""
        line = self._by_subject.get(subject)
        return line.name if line and result in (None, line.result) else None

    def kept(self, subject: str, *results: str) -> str | None:
        """Return the subject's last file, if it is unedited and of one of `results`."""
        name = self.last_name(subject)
        return name if name and any(line.result in results for line in self._own(name)) else None

    def holds(self, name: str, stamp: str = "") -> bool:
        """Whether the file is unedited and was made from `stamp`."""
        return any(line.stamp == stamp for line in self._own(name))

    def has_any(self, below: str) -> bool:
        """Whether idps has written a file into the folder `below`."""
        return any(name.startswith(f"{below}/") for name in self._by_name)

    def write(
        self,
        name: str,
        content: bytes | Iterable[bytes],
        *,
        subject: str = "",
        stamp: str = "",
        result_label: str = "",
    ) -> None:
        """Write a file atomically. See `Written` for the options."""

        def recorded() -> Iterator[bytes]:
            checksum = hashlib.sha256()
            for chunk in [content] if isinstance(content, bytes) else content:
                checksum.update(chunk)
                yield chunk
            self.check(name)
            self.add(Written(name, checksum.hexdigest(), subject, stamp, result_label))

        write_atomically(self.path / name, recorded())

    def add(self, line: Written) -> None:
        with self._threads, self._processes():
            self._note(line)
            self._append(line)

    def copy_to(self, other: "Ledger", subjects: Iterable[str]) -> None:
        """Copy the unedited files of these subjects into another folder, as its own."""
        for name in filter(None, map(self.last_name, subjects)):
            for line in self._own(name)[-1:]:
                file = Path(name)
                copy = other.name_for(line.subject, file.parent.name, file.stem, file.suffix)
                content = (self.path / name).read_bytes()
                _, _, subject, stamp, label = line
                other.write(copy, content, subject=subject, stamp=stamp, result_label=label)

    def keep_copies(self, names: Iterable[str], folder: Path) -> None:
        """Copy the unedited files into `folder`, under names that other content cannot take."""
        for name in names:
            for line in self._own(name)[-1:]:
                copy = Path(name).with_stem(f"{Path(name).stem}-{line.sha256[:8]}")
                write_atomically(folder / copy, (self.path / name).read_bytes(), durable=True)

    def delete(self, names: Iterable[str]) -> None:
        """Delete those of the files that are unedited."""
        for name in filter(self._own, names):
            try:
                retrying((self.path / name).unlink)
            except OSError as error:
                raise file_error("delete", self.path / name, error) from error

    def sweep(self, below: Collection[str], keep: Collection[str]) -> None:
        """Delete idps's files in the folders `below`, except `keep`, and `compact`."""
        outdated = {n for n in self._by_name if n.partition("/")[0] in below and n not in keep}
        self.delete(outdated)
        self.compact(outdated)

    def compact(self, outdated: Collection[str] = ()) -> None:
        """Keep one line for each file that exists. Of an `outdated` one, keep only the name."""
        with self._processes():
            self._load()
            self._save(
                Written(name, "") if name in outdated else (own or lines)[-1]
                for name, lines in self._by_name.items()
                if os.path.lexists(self.path / name)
                for own in [self._own(name) if len(lines) > 1 else lines]
            )
            self._load()

    def _own(self, name: str) -> list[Written]:
        """Return the lines that describe the file as it is now."""
        path = self.path / name
        try:
            if name not in self._by_name or path.is_symlink() or not path.is_file():
                return []
            with retrying(lambda: path.open("rb")) as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise file_error("read", path, error) from error
        return [line for line in self._by_name[name] if line.sha256 == sha256]

    def _load(self) -> None:
        self._by_name: dict[str, list[Written]] = {}
        self._by_subject: dict[str, Written] = {}
        for line in self._read() if os.path.lexists(self._file) else ():
            if _INSIDE.fullmatch(str(line.name)):
                self._note(line)

    def _note(self, line: Written) -> None:
        self._by_name.setdefault(line.name, []).append(line)
        self._by_subject[line.subject] = line

    def _read(self) -> Iterator[Written]:
        for text in retrying(self._file.read_bytes).decode("ascii", errors="replace").splitlines():
            with suppress(ValueError, TypeError):
                yield Written(*json.loads(text))

    def _append(self, line: Written) -> None:
        with self._file.open("ab") as file:
            file.write(_encoded(line))

    def _save(self, lines: Iterable[Written]) -> None:
        write_atomically(self._file, map(_encoded, lines))


def _encoded(line: Written) -> bytes:
    # The line break comes first, so that a line cut short by a full disk cannot spoil the next.
    return b"\n" + json.dumps(line).encode()

"""One action in review, and its stored form."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from idps.corrections.correction import Correction, Edit

_KEY = re.compile(r"[0-9a-f]{64}-[0-9]+")
_FLAGS = ("blind", "pathology_asked")


@dataclass(frozen=True)
class NameSource:
    """The folder or video after which a lesion is named, so that the lesion follows its renaming.

    Attributes:
        id: Its id at the time, with which the lesion's begins.
        file: The hash of one of its files.
    """

    id: str
    file: str


@dataclass(frozen=True)
class Change:
    """A change to one frame.

    Attributes:
        frame: Its `FrameResult.key`.
        remove: The places, from 0, of the edits that go.
        add: The edits that then follow the rest.
        switches: New values for the other attributes of its `Correction`.
        lesion: The id of the lesion that it moves to, or "" to go back to its folder's.
        named_after: Where that id comes from, unless the user typed it.
    """

    frame: str
    remove: tuple[int, ...] = ()
    add: tuple[Edit, ...] = ()
    switches: Mapping[str, Any] = field(default_factory=dict)
    lesion: str | None = None
    named_after: NameSource | None = None

    def __post_init__(self) -> None:
        if not _KEY.fullmatch(self.frame) or not isinstance(self.lesion, str | None):
            raise ValueError("a change names no frame, or its lesion's id is not text")
        if self.named_after and not (self.lesion or "").startswith(self.named_after.id):
            raise ValueError("a lesion's id is not that of its folder")

    def apply(self, correction: Correction) -> Correction:
        kept = [edit for place, edit in enumerate(correction.edits) if place not in self.remove]
        if len(kept) + len(self.remove) != len(correction.edits):
            raise ValueError("a change removes an edit that is not there")
        return replace(correction, edits=(*kept, *self.add), **self.switches)

    def to_dict(self) -> dict[str, Any]:
        added = [edit.to_dict() for edit in self.add]
        parts = {"frame": self.frame, "remove": self.remove, "add": added, "set": self.switches}
        moved: dict[str, Any] = {} if self.lesion is None else {"lesion": self.lesion}
        if self.named_after:
            moved["named_after"] = asdict(self.named_after)
        return {name: part for name, part in parts.items() if part} | moved

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Change":
        if unknown := set(stored) - {"frame", "remove", "add", "set", "lesion", "named_after"}:
            raise ValueError(f"a change has the unknown part {min(unknown)!r}")
        return cls(
            stored["frame"],
            tuple(stored.get("remove", ())),
            tuple(map(Edit.from_dict, stored.get("add", ()))),
            dict(stored.get("set", {})),
            stored.get("lesion"),
            NameSource(**stored["named_after"]) if "named_after" in stored else None,
        )


@dataclass(frozen=True)
class Step:
    """Changes that are undone together.

    Attributes:
        what: Their description.
        author: The browser tab that made them.
        blind: They were made in a page that showed no result.
        pathology_asked: They split a lesion, and the user said which part keeps its id.
    """

    what: str
    changes: tuple[Change, ...]
    author: str | None = None
    blind: bool = False
    pathology_asked: bool = False

    @cached_property
    def frames(self) -> frozenset[str]:
        return frozenset(change.frame for change in self.changes)

    @cached_property
    def line(self) -> bytes:
        """As JSON. Every save writes all steps, so each is encoded only once."""
        stored = {"what": self.what, "changes": [change.to_dict() for change in self.changes]}
        notes = {name: getattr(self, name) for name in ("author", *_FLAGS) if getattr(self, name)}
        return json.dumps(stored | notes, separators=(",", ":")).encode()

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Step":
        changes = tuple(map(Change.from_dict, stored["changes"]))
        flags = {name: stored.get(name) is True for name in _FLAGS}
        return cls(str(stored["what"]), changes, stored.get("author"), **flags)

"""A person's corrections to one frame."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifiers import JES_TYPES
from idps.core import NETWORK, Bundle, Settings
from idps.corrections.shapes import Shape
from idps.inputs import View


class Action(StrEnum):
    """What an edit does to the pixels under its shape. The values are stored."""

    RETYPE = "retype"
    PAINT = "paint"
    ERASE = "erase"
    ARTEFACT = "artefact"
    ADD_AVA = "add_ava"
    REMOVE_AVA = "remove_ava"
    OUTLINE = "outline"


_WORDS = {
    Action.RETYPE: "vessels set to {}",
    Action.PAINT: "{} vessel painted",
    Action.ERASE: "vessels erased",
    Action.ARTEFACT: "artefact marked",
    Action.ADD_AVA: "avascular area added",
    Action.REMOVE_AVA: "avascular area removed",
    Action.OUTLINE: "lesion outlined",
}


@dataclass(frozen=True)
class Edit:
    """One thing drawn on a frame.

    Attributes:
        action: What it does.
        shape: Where.
        jes_type: The type that it gives, if it retypes or paints.
        whole: The shape is that of one vessel. Where another model draws that vessel a little
            differently, the edit takes in the difference.
    """

    action: Action
    shape: Shape
    jes_type: str | None = None
    whole: bool = False

    def __post_init__(self) -> None:
        typed = self.action in (Action.RETYPE, Action.PAINT)
        if self.jes_type not in (JES_TYPES if typed else (None,)):
            raise ValueError(f"an edit of kind {self.action} has the wrong vessel type")

    def describe(self) -> str:
        return _WORDS[self.action].format(self.jes_type)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that JSON can hold."""
        optional = {"radius": self.shape.radius, "type": self.jes_type, "whole": self.whole}
        given = {name: value for name, value in optional.items() if value}
        return {"action": self.action.value, **given, "paths": self.shape.paths}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Edit":
        shape = Shape(stored["paths"], stored.get("radius", 0))
        return cls(Action(stored["action"]), shape, stored.get("type"), bool(stored.get("whole")))

    @cached_property
    def fingerprint(self) -> str:
        return _fingerprint(self.to_dict())


@dataclass(frozen=True, kw_only=True)
class Correction:
    """One frame's corrections. It is false when there are none.

    Attributes:
        edits: What was drawn, in order. Where two disagree the later wins; outlines add up.
        left_out: The frame is not to be used.
        taken_in: It is to be used, although the model rejected it.
        checked: All of it, as corrected, was confirmed as right. This changes no result.
        checked_with: The `sight` of the model whose vessels were confirmed.
        flatness, background_color: These features, from 0 to 1, where they were overruled.
        um_per_px: The size of a source pixel.
    """

    edits: tuple[Edit, ...] = ()
    left_out: bool = False
    taken_in: bool = False
    checked: bool = False
    checked_with: str | None = None
    flatness: float | None = None
    background_color: float | None = None
    um_per_px: float | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(flag, bool) for flag in (self.left_out, self.taken_in, self.checked)):
            raise ValueError("left_out, taken_in and checked are true or false")
        if not all(0 <= share <= 1 for share in self.overruled.values()):
            raise ValueError("flatness and background colour are shares, from 0 to 1")
        Settings(um_per_px=self.um_per_px)

    def __bool__(self) -> bool:
        """`checked_with` only qualifies `checked`."""
        return self != Correction(checked_with=self.checked_with)

    def confirms(self, sight: str) -> bool:
        """Whether the user confirmed the vessels that a model with this `sight` shows."""
        return self.checked and self.checked_with in (None, sight)

    @property
    def marks_a_finding(self) -> bool:
        """Whether the user pointed out a vessel or an AVA, and so could read the frame."""
        return any(e.action in (Action.PAINT, Action.RETYPE, Action.ADD_AVA) for e in self.edits)

    @property
    def overruled(self) -> dict[str, float]:
        """The features that the user set directly."""
        given = {"flatness": self.flatness, "background_color": self.background_color}
        return {name: float(share) for name, share in given.items() if share is not None}

    @property
    def changes_measurements(self) -> bool:
        """Whether it changes what is measured in the image."""
        return bool(self.edits or self.overruled)

    @property
    def switches(self) -> dict[str, Any]:
        """Everything but the edits, by name."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "edits"}

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the correction does."""
        return _fingerprint([[edit.fingerprint for edit in self.edits], self.switches])

    def describe(self) -> tuple[str, ...]:
        """What was changed, in phrases that hold nothing that the user typed."""
        counts = Counter(edit.describe() for edit in self.edits)
        flat, brown = self.flatness, self.background_color
        phrases = (
            self.left_out and "frame left out",
            self.taken_in and "frame taken in",
            *(words + f" ({count} times)" * (count > 1) for words, count in counts.items()),
            flat is not None and "surface set to " + _share(flat, "flat", "nodular"),
            brown is not None and "background set to " + _share(brown, "brownish", "not brownish"),
            self.um_per_px is not None and f"scale set to {self.um_per_px:.3g} µm a pixel",
        )
        return tuple(phrase for phrase in phrases if phrase)

    def touched(self, view: View, actions: Collection[Action] = tuple(Action)) -> NDArray[np.bool_]:
        """Return the lesion's pixels that the user edited by any of these actions."""
        return self._under(view, set(actions) - {Action.OUTLINE}) & self.lesion(view)

    def lesion(self, view: View) -> NDArray[np.bool_]:
        """The field of view, or the part of it that the user outlined."""
        if any(edit.action == Action.OUTLINE for edit in self.edits):
            return self._under(view, {Action.OUTLINE}) & view.inside
        return view.inside

    def _under(self, view: View, actions: Collection[Action]) -> NDArray[np.bool_]:
        plane = np.zeros_like(view.inside)
        for edit in self.edits:
            if edit.action in actions:
                window, covered = edit.shape.cover(view)
                plane[window] |= covered
        return plane


def segmentation_id(bundle: Bundle, settings: Settings) -> str:
    """Changes whenever other vessels may be shown in a frame, and so not with `idps fit`."""
    return _fingerprint([bundle.checksums[NETWORK], float(settings.zoom)])


def _share(share: float, all_of_it: str, none_of_it: str) -> str:
    return {1.0: all_of_it, 0.0: none_of_it}.get(share, f"{share:.0%} {all_of_it}")


def _fingerprint(values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:24]

"""A run under review, with its latest corrections applied."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import cast

import numpy as np
from numpy.typing import NDArray

from idps.analysis import correction_applies
from idps.base import FILE_INDEX, code_for, current_language, tr, tr_stored
from idps.core import Evidence, FrameResult, LesionResult
from idps.corrections import Correction, Corrections, History, Step, segmentation_id
from idps.errors import InputError, UsageError
from idps.inputs import Field, View, take_view
from idps.reports import DecidingFrame, deciding_frame
from idps.review.frame_images import field_box
from idps.runs import (
    Aliases,
    Entry,
    FileIndex,
    Group,
    Run,
    apply_correction,
    failed_correction,
    group_rows,
    load_run,
)

_IMAGES_KEPT, _RESULTS_KEPT = 6, 24
_Prediction = tuple[str, LesionResult, DecidingFrame | None]


@dataclass(frozen=True, eq=False)
class Slot:
    """A frame's place in the run, whichever lesion it is in.

    Attributes:
        id: The frame's key. Copies, and files that could not be opened, are told apart by a number.
        entry: Its file.
        frame: The model's own result.
    """

    id: str
    entry: Entry
    frame: FrameResult


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The run at one revision of its corrections. `results` are the corrected frames."""

    run: Run
    history: History
    results: Mapping[Slot, FrameResult]
    members: Mapping[str, tuple[Slot, ...]]
    loaded: int

    @property
    def revision(self) -> str:
        return f"{self.loaded}.{self.history.revision}"

    @cached_property
    def unmatched(self) -> int:
        return len(self.run.corrections.unmatched(slot.frame.key for slot in self.results))

    @cached_property
    def shared_keys(self) -> set[str | None]:
        """The keys of frames that have copies in more than one lesion."""
        keys = ({slot.frame.key for slot in slots} for slots in self.members.values())
        return {key for key, lesions in Counter(chain(*keys)).items() if lesions > 1}

    def group_of(self, slot: Slot) -> Group:
        return self._groups[slot]

    def correction(self, slot: Slot) -> Correction:
        return self.run.corrections.frames.get(slot.frame.key or "") or Correction()

    def confirmed(self, slot: Slot) -> bool:
        return self.correction(slot).confirms(self.sight)

    @cached_property
    def sight(self) -> str:
        return segmentation_id(self.run.bundle, self.run.settings)

    def version(self, lesion: str) -> str:
        """Changes when a lesion's frames or their corrections do."""
        state = [(slot.id, self.correction(slot).fingerprint) for slot in self.members[lesion]]
        return hashlib.sha256(repr((self.loaded, state)).encode()).hexdigest()[:16]

    def moved(self, slot: Slot) -> bool:
        return slot.frame.key in self.run.corrections.lesions

    @cached_property
    def _groups(self) -> dict[Slot, Group]:
        groups = self.run.groups
        return {slot: groups[id_] for id_, slots in self.members.items() for slot in slots}


class ReviewSession:
    """Holds the latest `Snapshot`, as `now`. Only one thread at a time may change it.

    Attributes:
        blind: Only the blind steps' corrections apply, since the others may betray a result.
        shows_ids: Whether a blind page shows the lesions' ids.
    """

    now: Snapshot
    _modified: int | None

    def __init__(self, run: Run, *, blind: bool = False, shows_ids: bool = False) -> None:
        self.blind, self.shows_ids = blind, shows_ids
        self.image = lru_cache(_IMAGES_KEPT)(_load_image)
        self.field_box = lru_cache(_IMAGES_KEPT)(lambda slot: field_box(self.image(slot)))
        self._view = lru_cache(_IMAGES_KEPT)(self._take_view)
        self._correct = lru_cache(_RESULTS_KEPT)(self._apply)
        self._open(run, loaded=0)

    def slot(self, id_: str) -> Slot:
        if id_ not in self.slots:
            raise UsageError(tr("That frame is not in this run."))
        return self.slots[id_]

    def id_of(self, group: Group) -> str:
        """The id by which the page knows a lesion."""
        return code_for(group.real_id, self.now.run.salt + "blind") if self.blind else group.id

    def view(self, slot: Slot, evidence: Evidence) -> View:
        """Return the view in which this evidence of the frame was found."""
        return self._view(slot, evidence.field, max(evidence.labels.shape))

    def lesion(self, group: Group) -> LesionResult:
        return self._predict(group)[1]

    def deciding(self, group: Group) -> DecidingFrame | None:
        return self._predict(group)[2]

    def _take_view(self, slot: Slot, field: Field, size: int) -> View:
        return take_view(self.image(slot), field, size=size)

    def _predict(self, group: Group) -> _Prediction:
        run = self.now.run
        stamp = run.stamp(group.id) + current_language()  # The deciding frame holds a sentence.
        if self._predictions.get(group.id, (None,))[0] != stamp:
            lesion = run.predict(group)
            self._predictions[group.id] = stamp, lesion, deciding_frame(lesion)
        return self._predictions[group.id]

    def reload(self) -> None:
        """Load what another review, or `score`, has changed in the folder."""
        run = self.now.run
        if (modified := _modified(run)) != self._modified:
            if _inputs(FileIndex.load(run.out)) != _inputs(run.file_index):
                self._open(load_run(run.out), self.now.loaded + 1)
            self._modified = modified
        if (history := self.now.history.latest()) is not self.now.history:
            self.move_to(history)

    def save(self, step: Step) -> None:
        """Save a step, unless it cannot be applied."""
        corrections = self._visible(self.now.history.corrections.after([step]))
        results = self._results(corrections, strict=True)
        self._publish(self.now.history.add(step), results)

    def move_to(self, history: History) -> None:
        self._publish(history, self._results(self._visible(history.corrections), strict=False))

    def _visible(self, corrections: Corrections) -> Corrections:
        return replace(corrections, frames=corrections.blind) if self.blind else corrections

    def _open(self, run: Run, loaded: int) -> None:
        if not run.model.modality.has_vessels:
            raise UsageError(
                f"{run.out} was scored with a model that finds no vessels, and review corrects "
                "only vessels. Open its index.html instead."
            )
        self._modified, self._analyzer = _modified(run), run.analyzer()
        self._predictions: dict[str, _Prediction] = {}
        order = {entry.place: number for number, entry in enumerate(run.file_index.entries)}
        rows = [row for group in run.groups.values() for row in group.rows]
        results, copies = {}, Counter[str]()
        for entry, frame in sorted(rows, key=lambda row: (order[row[0].place], row[1].index)):
            key = frame.key or "unread"
            before = replace(frame.uncorrected or frame, grouped=False, corrections=())
            copies[key] += 1
            slot = Slot(key if copies[key] == 1 else f"{key}.{copies[key]}", entry, before)
            correction = run.corrections.frames.get(key) if frame.uncorrected else None
            results[slot] = (
                before.corrected_to(frame, correction.describe()) if correction else before
            )
        self.slots = {slot.id: slot for slot in results}
        self.now = Snapshot(run, History.load(run.out), results, {}, loaded)
        self.move_to(self.now.history)

    def _results(self, corrections: Corrections, *, strict: bool) -> dict[Slot, FrameResult]:
        """Every frame under these corrections. Only those whose correction changed are redone."""
        results, old = dict(self.now.results), self.now.run.corrections.frames
        for slot in results:
            new, was = (frames.get(slot.frame.key or "") for frames in (corrections.frames, old))
            if new is was or new == was:
                continue
            try:
                results[slot] = (
                    self._corrected(slot, new)
                    if new and correction_applies(new, slot.frame)
                    else slot.frame
                )
            except InputError as error:
                if strict:
                    message = tr("The image is needed for that, and {error}.")
                    raise InputError(message.format(error=tr_stored(str(error)))) from error
                results[slot] = failed_correction(slot.frame, cast(Correction, new), error)
        return results

    def _corrected(self, slot: Slot, correction: Correction) -> FrameResult:
        """The corrected frame, whose evidence is made again if it has left the cache."""
        frame = self._correct(slot, correction)
        again = partial(self._evidence, slot, correction)
        return replace(frame, load_evidence=again) if frame.load_evidence else frame

    def _evidence(self, slot: Slot, correction: Correction) -> Evidence:
        return cast(Evidence, self._correct(slot, correction).evidence)

    def _apply(self, slot: Slot, correction: Correction) -> FrameResult:
        needed = (
            correction.changes_measurements or correction.taken_in
        ) and not correction.left_out
        image = self.image(slot) if needed else None
        return apply_correction(self._analyzer, slot.entry, slot.frame, correction, image=image)

    def _publish(self, history: History, results: dict[Slot, FrameResult]) -> None:
        run, corrections = self.now.run, self._visible(history.corrections)
        groups = group_rows(
            ((slot.entry, frame) for slot, frame in results.items()),
            corrections.lesions_among(run.file_index.entries),
            Aliases(run.file_index.aliases),
            run.salt,
            anonymized=run.anonymized,
            show_ids=run.file_index.show_ids,
        )
        slots = {_address(slot.entry, frame): slot for slot, frame in results.items()}
        members = {g.id: tuple(slots[_address(*row)] for row in g.rows) for g in groups}
        run = replace(run, groups={group.id: group for group in groups}, corrections=corrections)
        self.now = Snapshot(run, history, results, members, self.now.loaded)


def _load_image(slot: Slot) -> NDArray[np.uint8]:
    if slot.frame.load_image is None:
        raise InputError(slot.frame.reason or "the file cannot be read")
    return slot.frame.load_image()


def _address(entry: Entry, frame: FrameResult) -> tuple[str, int, str | None]:
    return entry.place, frame.index, frame.key


def _modified(run: Run) -> int | None:
    try:
        return (run.out / FILE_INDEX).stat().st_mtime_ns
    except OSError:
        return None


def _inputs(file_index: FileIndex) -> object:
    """What only `score` changes. A refresh writes the file index too."""
    entries = [replace(entry, failure=None) for entry in file_index.entries]
    return entries, file_index.anonymized, file_index.recipe and file_index.recipe.digest

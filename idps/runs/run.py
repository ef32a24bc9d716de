"""A run as the library hands it out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from idps.analysis import Analyzer, describe, judge_lesion
from idps.base import REPORTS
from idps.core import Bundle, FrameResult, LesionResult, ModelInfo, Settings, Status
from idps.corrections import Corrections, home_of
from idps.runs.file_index import Entry, FileIndex
from idps.runs.folder import names_by_subject
from idps.runs.grouping import Group
from idps.runs.pseudonyms import patient_code
from idps.runs.scoring_recipe import Recipe, fingerprint


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """All that an output folder holds, from this call and earlier ones.

    Attributes:
        out: The folder.
        bundle: The files of the model that scored it.
        fresh: How many frames this call had to analyse.
        dropped: How many files lost their results in this call, being gone or changed.
        earlier: If any did, the run below `out` that holds their lesions as they were.
        notes: Which of this call's inputs were passed over, and where its manifest did not match.
    """

    out: Path
    bundle: Bundle = field(repr=False)
    recipe: Recipe = field(repr=False)
    file_index: FileIndex = field(repr=False)
    groups: Mapping[str, Group] = field(repr=False)
    corrections: Corrections = field(repr=False)
    secret: str = field(repr=False)
    fresh: int = 0
    dropped: int = 0
    earlier: Path | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def lesions(self) -> tuple[LesionResult, ...]:
        """The results, whose evidence is read from the folder when asked for."""
        return tuple(map(self.predict, self.groups.values()))

    @cached_property
    def model(self) -> ModelInfo:
        """The model, and what it was fitted on."""
        return describe(self.bundle)

    @property
    def settings(self) -> Settings:
        """The scale, zoom and `any_frame` with which it was scored."""
        return self.recipe.settings

    @property
    def anonymized(self) -> bool:
        """Whether codes stand for the lesions' ids."""
        return self.file_index.anonymized

    @property
    def frames(self) -> list[FrameResult]:
        """Every frame, in the order of frames.csv."""
        return [frame for group in self.groups.values() for _, frame in group.rows]

    @property
    def failures(self) -> dict[str, str]:
        """The reason for each file that could not be read, by its path."""
        return {f.path or "": f.reason or "" for f in self.frames if f.status == Status.FAILED}

    @cached_property
    def reports(self) -> dict[str, str]:
        """The path below `out` of each lesion's report, if it has one."""
        names = names_by_subject(self.out)
        found = {id_: names.get(report_subject(group)) for id_, group in self.groups.items()}
        return {id_: name for id_, name in found.items() if name and (self.out / name).is_file()}

    def analyzer(self) -> Analyzer:
        """One with the run's model and settings, on the CPU."""
        return self.recipe.analyzer(self.bundle)

    def stamp(self, lesion: LesionResult | str) -> str:
        """Changes whenever the lesion's result or evidence may, but not with its files' paths."""
        group, frames = self._group(lesion), []
        for entry, frame in group.rows:
            said = self.corrections.frames.get(frame.key or "") if frame.uncorrected else None
            how = frame.timeline and frame.timeline.chosen_by
            scale = (entry.um_per_px, entry.field_width_mm)
            changes = (said and said.fingerprint, *frame.corrections)
            frames.append((frame.key, frame.reason, how, scale, *changes))
        grouped = [frame.grouped for _, frame in group.rows if frame.timeline]
        model = (self.model.name, self.model.version, self.model.fitted_on)
        return fingerprint(self.recipe.mark, model, frames, grouped, group.unread)

    def shown_id(self, lesion: LesionResult | str) -> str:
        """The id that may be handed on: a code, if the lesion is named after a file."""
        return self._group(lesion).shown_id

    def real_id(self, lesion: LesionResult | str) -> str:
        """The id before `anonymize` replaced it."""
        return self._group(lesion).real_id

    def sources(self, lesion: LesionResult | str) -> list[Entry]:
        """The files that the lesion's frames came from."""
        return list({entry.place: entry for entry, _ in self._group(lesion).rows}.values())

    def patient_code(self, patient: str) -> str:
        """What `LesionResult.patient` is for a patient's id in a sheet or a DICOM file."""
        code = patient_code(patient, self.secret)
        return self.file_index.aliases.get(code, code)

    def _group(self, lesion: LesionResult | str) -> Group:
        return self.groups[lesion if isinstance(lesion, str) else lesion.lesion]

    def shows(self, lesion: LesionResult | str) -> str:
        """Return the ledger's label for a file that shows this result, with the patient."""
        subjects = [sorted(entry.subject.items()) for entry in self.sources(lesion)]
        result = fingerprint(self.secret, self.shown_id(lesion), self.stamp(lesion), subjects)
        return f"{fingerprint(self.secret, home_of(self.sources(lesion)[0]))} {result}"

    def predict(self, group: Group) -> LesionResult:
        frames = [frame for _, frame in group.rows]
        lesion = judge_lesion(group.id, frames, self.bundle, unread=group.unread)
        before = lesion.uncorrected and replace(lesion.uncorrected, patient=group.patient)
        return replace(lesion, patient=group.patient, uncorrected=before)


def report_subject(group: Group) -> str:
    """What the output folder knows a lesion's report by."""
    return fingerprint(REPORTS, group.shown_id)

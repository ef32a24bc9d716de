"""A run's results, as the library returns them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from idps.analysis import Analyzer, NoCallReason, model_info, predict_lesion
from idps.base import REPORTS, code_for, patient_code
from idps.core import Bundle, FrameResult, LesionResult, ModelInfo, Settings, Status
from idps.corrections import Corrections
from idps.runs.correction_tracking import source_name
from idps.runs.entry import Entry
from idps.runs.file_index import FileIndex, home_key
from idps.runs.folder import names_by_subject
from idps.runs.grouping import Group
from idps.runs.scoring_recipe import ScoringRecipe, fingerprint

_LOST_CODE = NoCallReason.CORRECTIONS_LOST.value
_LOST = (
    "corrections made in review are missing, or their image has changed: restore them, or run "
    "idps score with --drop-corrections"
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """All that an output folder holds, from this call and earlier ones.

    Attributes:
        out: The folder.
        lesions: The results, whose evidence is read from the folder when asked for.
        bundle: The files of the model that scored it.
        fresh: How many frames this call had to analyse.
        dropped: How many files lost their results in this call, being gone or changed.
        earlier: If any did, the run below `out` that holds their lesions as they were.
        notes: What the user should know of this call, such as inputs that were passed over.
    """

    out: Path
    lesions: tuple[LesionResult, ...] = field(default=(), repr=False)
    bundle: Bundle = field(repr=False)
    recipe: ScoringRecipe = field(repr=False)
    file_index: FileIndex = field(repr=False)
    groups: Mapping[str, Group] = field(repr=False)
    corrections: Corrections = field(repr=False)
    salt: str = field(repr=False)
    fresh: int = 0
    dropped: int = 0
    earlier: Path | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def model(self) -> ModelInfo:
        """The model, and what it was fitted on."""
        return model_info(self.bundle)

    @property
    def settings(self) -> Settings:
        """The scale, zoom and `any_frame` with which it was scored."""
        return self.recipe.settings

    @property
    def anonymized(self) -> bool:
        """Whether codes stand for the lesions' ids."""
        return self.file_index.anonymized

    @property
    def language(self) -> str:
        """That of its reports and index, and by default of its exports: "en", "zh" or "ja"."""
        return self.file_index.language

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
        found = {
            id_: next(filter(None, map(names.get, self.report_subjects(id_))), None)
            for id_ in self.groups
        }
        return {id_: name for id_, name in found.items() if name and (self.out / name).is_file()}

    def analyzer(self) -> Analyzer:
        """Return one with the run's model and settings, on the CPU."""
        return self.recipe.analyzer(self.bundle)

    def stamp(self, lesion: LesionResult | str) -> str:
        """Changes whenever the lesion's result or evidence may, but not with its files' paths."""
        group, frames = self._group(lesion), []
        for entry, frame in group.rows:
            correction = self.corrections.frames.get(frame.key or "") if frame.uncorrected else None
            how = frame.timeline and frame.timeline.chosen_by
            scale = (entry.um_per_px, entry.field_width_mm)
            changes = (correction and correction.fingerprint, *frame.corrections)
            frames.append((frame.key, frame.reason, how, scale, *changes))
        grouped = [frame.grouped for _, frame in group.rows if frame.timeline]
        model = (self.model.name, self.model.version, self.model.fitted_on)
        source = [frame.key for frame in group.before_regrouping]
        lost = [_LOST_CODE] if self._lost_corrections(group) else []
        return fingerprint(self.recipe.digest, model, frames, grouped, group.unread, *lost, *source)

    def shown_id(self, lesion: LesionResult | str) -> str:
        """The id that may be shared: a code, if the lesion's own may be a patient's name."""
        return self._group(lesion).shown_id

    def report_subjects(self, lesion: LesionResult | str) -> list[str]:
        """The ledger's subjects for its report: the present one, then any under its other id."""
        return [
            fingerprint(REPORTS, id_) for id_ in (self.shown_id(lesion), *self.other_ids(lesion))
        ]

    def other_ids(self, lesion: LesionResult | str) -> list[str]:
        """What `shown_id` may have been before: the id instead of a code, or the reverse."""
        group = self._group(lesion)
        code = self.file_index.aliases.get(code_for(group.real_id, self.salt))
        ids = (group.id, None if self.anonymized else code)
        return [id_ for id_ in ids if id_ and id_ != group.shown_id]

    def real_id(self, lesion: LesionResult | str) -> str:
        """The id before `anonymize` replaced it."""
        return self._group(lesion).real_id

    def sources(self, lesion: LesionResult | str) -> list[Entry]:
        """The files that the lesion's frames came from."""
        return list({(e.place, e.sha256): e for e, _ in self._group(lesion).rows}.values())

    def patient_code(self, patient: str) -> str:
        """What `LesionResult.patient` is for a patient's id in a sheet or a DICOM file."""
        code = patient_code(patient, self.salt)
        return self.file_index.aliases.get(code, code)

    def study_of(self, lesion: LesionResult | str) -> dict[str, str | None]:
        """Return the lesion's `study_uid` and `accession`. They are None in an anonymized run."""
        entries = [] if self.anonymized else self.sources(lesion)
        return {
            tag: "; ".join(filter(None, dict.fromkeys(values))) or None
            for tag in ("study_uid", "accession")
            for values in [(getattr(entry, tag) or entry.subject.get(tag) for entry in entries)]
        }

    def label_prefix(self, home: str | None) -> str:
        """Return how `result_label` begins for the lesions of one home, or of the whole run."""
        return fingerprint(self.salt)[:8] + (fingerprint(self.salt, home)[:16] if home else "")

    def result_label(self, lesion: LesionResult | str, shown_id: str | None = None) -> str:
        """Return two words for a ledger: the lesion's `label`, and its result with its patient."""
        entries = self.sources(lesion)
        subjects = [sorted(entry.subject.items()) for entry in entries]
        result = fingerprint(
            self.salt, shown_id or self.shown_id(lesion), self.stamp(lesion), subjects
        )
        return f"{self.label_prefix(home_key(entries[0]))} {result}"

    def predict(self, group: Group) -> LesionResult:
        """Pool a lesion's frames and predict it."""
        frames = tuple(frame for _, frame in group.rows)
        lesion = predict_lesion(group.id, frames, self.bundle, unread=group.unread)
        if group.before_regrouping:
            source = predict_lesion(group.id, group.before_regrouping, self.bundle)
            lesion = replace(lesion, before_regrouping=source)
        if self._lost_corrections(group):
            lesion = LesionResult(
                lesion=group.id,
                frames=frames,
                model=lesion.model,
                status=Status.UNASSESSABLE,
                reason=_LOST,
                reason_code=_LOST_CODE,
                features=dict.fromkeys(lesion.features),
            )
        code = None if group.shown_id == group.id else group.shown_id
        before = lesion.uncorrected and replace(
            lesion.uncorrected, patient=group.patient, code=code
        )
        return replace(lesion, patient=group.patient, code=code, uncorrected=before)

    def _group(self, lesion: LesionResult | str) -> Group:
        return self.groups[lesion if isinstance(lesion, str) else lesion.lesion]

    def _lost_corrections(self, group: Group) -> bool:
        names = (group.real_id, *(source_name(entry) for entry, _ in group.rows))
        return not self._lost.isdisjoint(names)

    @cached_property
    def _lost(self) -> set[str]:
        """The lesions with lost corrections. Leaving out the file that replaced one settles it."""
        lost = [each for each in self.file_index.corrected.values() if each.lost]
        rows = (row for group in self.groups.values() for row in group.rows) if lost else ()
        left_out = {
            entry.place for entry, frame in rows if frame.is_left_out and not entry.is_multi_frame
        }
        return {lesion for each in lost if each.place not in left_out for lesion in each.lesions}


def report_subject(group: Group) -> str:
    """Return the ledger's subject for a lesion's report."""
    return fingerprint(REPORTS, group.shown_id)

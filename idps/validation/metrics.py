"""All the figures of a study, and their form in metrics.json."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitting.cases import MIN_PATIENTS, Cases, Floats, Indices
from fitting.crossvalidation import Baseline
from fitting.curves import CalibrationCurve, DecisionCurve, Roc, calibration, decision_curve, roc
from fitting.performance import Calls, Performance, by_group, performance_of
from fitting.readers import ReaderStudy, Readings, reader_study
from fitting.single_features import FeatureAlone, Importance, each_feature, global_shap
from idps.base import N_, pluralize, sentences, tr
from idps.core import ModelInfo
from idps.validation.characteristics import CENTRE, Characteristic, Codes, characteristics_of
from idps.validation.inclusion import ZEROS_HINT, StudyCohort
from idps.validation.matching import LOST_ZEROS
from idps.validation.translatable import Translatable
from idps.version import __version__

FORMAT = 1
JES_RULE = N_("JES rule")

_FEW_EVENTS = 4 * MIN_PATIENTS
_NO_PATIENT_KNOWN = N_("No patient is known, so each lesion was taken as one patient.")
_UNDONE = N_(
    "The main figures undo the corrections that were made with the predictions in sight, and put "
    "back the frames left out then (lesions: {count}). To choose frames, use idps review --blind."
)
_REGROUPED = N_(
    "Frames were regrouped with the predictions in sight, which may flatter the model (lesions: "
    "{count}). To group frames, use idps review --blind."
)
_ADD_PATIENTS = N_(
    "If a patient has several, the figures are too optimistic and the intervals too narrow: add a "
    "patient column to the sheet."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictions:
    """A model's predictions for a cohort's cases, in their order.

    Attributes:
        calls: Its calls and probabilities.
        thresholds: The threshold that was applied to each.
        contributions: SHAP values, if they are known.
        folds: In cross-validation.
        baselines: Other methods on the same lesions.
        pooled_auc: In cross-validation, the AUC of the probabilities as they stand.
        reassigned_aucs: The AUCs with other fold assignments.
        wider: The probabilities of MM or deeper, if the model gives them.
        images: The prediction for each image that was used, on its own.
        image_lesions: The index of each such image's lesion.
        corrected: If the study undoes corrections, the predictions with them.
        corrected_lesions: The index of each lesion that then has a prediction.
    """

    calls: Calls
    thresholds: Floats
    contributions: Sequence[Mapping[str, float]] = ()
    folds: Indices | None = None
    baselines: Sequence[Baseline] = ()
    pooled_auc: float | None = None
    reassigned_aucs: Sequence[float] = ()
    wider: Floats | None = None
    images: Calls | None = None
    image_lesions: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    corrected: Calls | None = None
    corrected_lesions: Sequence[int] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Validation:
    """A study's results.

    Attributes:
        cautions: What a reader must know before the figures. They hold no lesion's id.
        methods: How the model and its threshold came about, in sentences.
        notes: Remarks on the user's sheets. They may name people, so they are never shared.
        codes: What each code for a centre, a reader or a value stands for. Never shared either.
        internal: For a frozen model, the `summary` of the cohort that it was fitted on.
    """

    model: ModelInfo
    cohort: StudyCohort
    predictions: Predictions
    performance: Performance
    roc: Roc
    calibration: CalibrationCurve
    decision_curve: DecisionCurve
    features: tuple[FeatureAlone, ...]
    importance: tuple[Importance, ...]
    by_image: Performance | None
    centres: dict[str, Performance]
    characteristics: tuple[Characteristic, ...]
    subgroups: dict[str, dict[str, Performance]]
    readers: ReaderStudy | None
    cautions: tuple[str, ...]
    methods: tuple[str, ...]
    notes: tuple[str, ...]
    codes: dict[str, str]
    internal: dict[str, Any] | None

    @property
    def is_cross_validated(self) -> bool:
        return self.predictions.folds is not None

    @cached_property
    def with_corrections(self) -> Performance | None:
        """The same models' figures with the corrections that were not blind, if there are any."""
        calls, own = self.predictions.corrected, list(self.predictions.corrected_lesions)
        return (
            performance_of(self.cohort.truth[own], calls, self.cohort.patients[own])
            if calls
            else None
        )

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What a model keeps of its cohort, for a later study to show beside its own."""
        everyone = np.ones(len(self.cohort.cases), bool)
        return {
            "format": FORMAT,
            "model": self.model.digest,
            "by_lesion": asdict(self.performance),
            "by_image": asdict(self.by_image) if self.by_image else None,
            "roc": asdict(self.roc),
            "centres": len(self.centres),
            "characteristics": {item.name: item.summary(everyone) for item in self.characteristics},
        }

    @property
    def aucs(self) -> list[float]:
        """The out-of-fold AUC, and then the same for other fold assignments."""
        others = self.predictions.reassigned_aucs
        return [self.performance.auc.value or 0.0, *others] if others else []

    def metrics(self) -> dict[str, Any]:
        """Plain values that JSON can hold, with nothing about any one lesion."""
        predictions, cohort = self.predictions, self.cohort
        return {
            "format": FORMAT,
            "idps": __version__,
            "design": "frozen model" if predictions.folds is None else "nested cross-validation",
            "outcome": asdict(cohort.outcome),
            "threshold": self.model.threshold,
            **asdict(self.performance),
            "pooled_auc": predictions.pooled_auc,
            "auc_by_deal": self.aucs,
            "cautions": self.cautions,
            "model": self.model.to_dict(),
            "flow": {
                "lesions": len(cohort.everyone),
                "analysed": len(cohort.cases),
                "left_out": [line._asdict() for line in cohort.exclusions],
                "rows": cohort.rows,
                "unmatched_rows": len(cohort.unmatched),
                "review": cohort.review._asdict(),
            },
            "comparisons": {
                baseline.name: asdict(baseline.performance)
                | {"difference": asdict(baseline.difference)}
                for baseline in predictions.baselines
            },
            "features": [asdict(feature) for feature in self.features],
            "shap": [asdict(feature) for feature in self.importance],
            "centres": {name: asdict(figures) for name, figures in self.centres.items()},
            "by_image": self.summary["by_image"],
            "with_corrections": asdict(self.with_corrections) if self.with_corrections else None,
            "characteristics": self.summary["characteristics"],
            "subgroups": {
                name: {group: asdict(figures) for group, figures in groups.items()}
                for name, groups in self.subgroups.items()
            },
            "readers": asdict(self.readers) if self.readers else None,
            "calibration": asdict(self.calibration),
            "roc": asdict(self.roc),
            "decision_curve": asdict(self.decision_curve),
        }


def cases_of(cohort: StudyCohort, names: Sequence[str]) -> Cases:
    rows = [case.lesion.features for case in cohort.cases]
    wider = [case.finding.wider for case in cohort.cases]
    return Cases.of(rows, names, cohort.truth, cohort.patients, wider)


def validate(
    model: ModelInfo,
    cohort: StudyCohort,
    predictions: Predictions,
    *,
    readings: Readings | None,
    cautions: Sequence[str],
    methods: Sequence[str],
    notes: Sequence[str],
    assigned: Mapping[str, str],
    internal: dict[str, Any] | None = None,
) -> Validation:
    truth, patients, calls = cohort.truth, cohort.patients, predictions.calls
    assert calls.probability is not None
    performance = performance_of(truth, calls, patients)
    known = [
        feature
        for feature in model.features
        if any(case.lesion.features[feature.name] is not None for case in cohort.cases)
    ]
    directions = None if cohort.outcome.name else {f.name: f.direction for f in known}
    alone = each_feature(cases_of(cohort, [f.name for f in known]), directions) if known else ()
    codes, images, lesions = Codes(), predictions.images, predictions.image_lesions
    # Side by side with the internal cohort, one code must not stand for two centres.
    described = characteristics_of(cohort, assigned, codes, internal["centres"] if internal else 0)
    subgroups = {
        item.name: by_group(truth[own], calls[own], patients[own], item.groups[own])
        for item in described
        if item.has_subgroups and (own := item.groups != "").any()
    }
    if readings:
        readings = replace(readings, reader=np.array(codes.add("R", readings.reader.tolist())))
    return Validation(
        model=model,
        cohort=cohort,
        predictions=predictions,
        performance=performance,
        roc=roc(truth, calls.score),
        calibration=calibration(truth, calls.probability, patients),
        decision_curve=decision_curve(truth, calls.probability),
        features=alone,
        importance=global_shap(predictions.contributions) if predictions.contributions else (),
        by_image=performance_of(truth[lesions], images, patients[lesions]) if images else None,
        centres=subgroups.get(CENTRE, {}),
        characteristics=described,
        subgroups=subgroups,
        readers=reader_study(truth, calls, patients, readings) if readings else None,
        cautions=(*_cautions(cohort), *cautions),
        methods=tuple(methods),
        notes=tuple(notes),
        codes=codes.meanings,
        internal=internal,
    )


def _cautions(cohort: StudyCohort) -> list[str]:
    cases, outcome = cohort.cases, cohort.outcome
    cautions: list[str] = []
    if unnamed := sum(not (case.patient_ids or case.lesion.patient) for case in cases):
        cautions.append(Translatable(_patients_unknown, unnamed, len(cases)))
    named = {case.patient for case in cases if case.patient_ids}
    if len(named) < len({case.patient_ids[0].casefold() for case in cases if case.patient_ids}):
        cautions.append(
            N_(
                "Some lesions have different patients in the sheet but the same one in the run. "
                "They were taken as one patient's."
            )
        )
    truth = cohort.truth
    fewest, name = min(
        (len(np.unique(cohort.patients[side])), name)
        for side, name in ((truth, outcome.positive), (~truth, outcome.negative))
    )
    if fewest < _FEW_EVENTS:
        cautions.append(Translatable(_few_events, name, fewest))
    if corrected := cohort.review.corrected:
        cautions.append(Translatable(tr, _UNDONE, count=corrected))
    if regrouped := cohort.review.regrouped:
        cautions.append(Translatable(tr, _REGROUPED, count=regrouped))
    if cohort.unmatched:
        cautions.append(Translatable(_rows_unmatched, len(cohort.unmatched)))
    return cautions + [ZEROS_HINT] * any(why == LOST_ZEROS for _, why in cohort.unmatched)


def _patients_unknown(count: int, total: int) -> str:
    some = pluralize(
        "The patient is unknown for {count} lesion, so it was taken as one patient.",
        "The patient is unknown for {count} lesions, so each such lesion was taken as one patient.",
        count,
    )
    return sentences(some if count < total else tr(_NO_PATIENT_KNOWN), tr(_ADD_PATIENTS))


def _few_events(name: str, patients: int) -> str:
    if not patients:
        return tr("No lesion is {name}, so some figures cannot be given.", name=name)
    return pluralize(
        "'{name}' was found in only {count} patient. Read the intervals, not the figures alone.",
        "'{name}' was found in only {count} patients. Read the intervals, not the figures alone.",
        patients,
        name=name,
    )


def _rows_unmatched(count: int) -> str:
    return pluralize(
        "{count} row of the sheet matched no lesion.",
        "{count} rows of the sheet matched no lesion.",
        count,
    )

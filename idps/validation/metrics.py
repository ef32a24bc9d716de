"""All the figures of a study, and their form in metrics.json."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fitting.cases import MIN_PATIENTS, Cases, Floats, Indices
from fitting.crossvalidation import Baseline
from fitting.curves import CalibrationCurve, DecisionCurve, Roc, calibration, decision_curve, roc
from fitting.performance import Calls, Performance, by_group, measure
from fitting.readers import ReaderStudy, Readings, reader_study
from fitting.single_features import FeatureAlone, Importance, each_feature, global_shap
from idps.core import ModelInfo
from idps.reports import plural
from idps.validation.inclusion import ZEROS_HINT, StudyCohort
from idps.validation.matching import LOST_ZEROS
from idps.version import __version__

FORMAT = 1
NO_CENTRE, JES_RULE = "Not given", "JES rule"

_FEW_EVENTS = 4 * MIN_PATIENTS
_NO_PATIENT_KNOWN = "No patient is known, so each lesion was taken as one patient."
_SOME_PATIENTS_UNKNOWN = (
    "The patient is unknown for {lesions}, so each such lesion was taken as one patient."
)
_ADD_PATIENTS = (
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
        rivals: Other methods on the same lesions.
        pooled_auc: In cross-validation, the AUC of the probabilities as they stand.
        reassigned_aucs: The AUCs with other fold assignments.
    """

    calls: Calls
    thresholds: Floats
    contributions: Sequence[Mapping[str, float]] = ()
    folds: Indices | None = None
    rivals: Sequence[Baseline] = ()
    pooled_auc: float | None = None
    reassigned_aucs: Sequence[float] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Validation:
    """A study's results.

    Attributes:
        cautions: What a reader must know before the figures. They hold no lesion's id.
        methods: How the model and its threshold came about, in sentences.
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
    centres: dict[str, Performance]
    readers: ReaderStudy | None
    cautions: tuple[str, ...]
    methods: tuple[str, ...]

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
            },
            "comparisons": {
                rival.name: asdict(rival.performance) | {"difference": asdict(rival.difference)}
                for rival in predictions.rivals
            },
            "features": [asdict(feature) for feature in self.features],
            "shap": [asdict(feature) for feature in self.importance],
            "centres": {name: asdict(figures) for name, figures in self.centres.items()},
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
) -> Validation:
    truth, patients, calls = cohort.truth, cohort.patients, predictions.calls
    assert calls.probability is not None
    performance = measure(truth, calls, patients)
    known = [
        feature
        for feature in model.features
        if any(case.lesion.features[feature.name] is not None for case in cohort.cases)
    ]
    directions = None if cohort.outcome.name else {f.name: f.direction for f in known}
    alone = each_feature(cases_of(cohort, [f.name for f in known]), directions) if known else ()
    centres = [case.centre or NO_CENTRE for case in cohort.cases]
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
        centres=by_group(truth, calls, patients, centres) if set(centres) != {NO_CENTRE} else {},
        readers=reader_study(truth, calls, patients, readings) if readings else None,
        cautions=(*_cautions(cohort), *cautions),
        methods=tuple(methods),
    )


def _cautions(cohort: StudyCohort) -> list[str]:
    cases, outcome, cautions = cohort.cases, cohort.outcome, []
    if unnamed := sum(not (case.patient_ids or case.lesion.patient) for case in cases):
        first = _SOME_PATIENTS_UNKNOWN if unnamed < len(cases) else _NO_PATIENT_KNOWN
        cautions.append(f"{first.format(lesions=plural(unnamed, 'lesion'))} {_ADD_PATIENTS}")
    named = {case.patient for case in cases if case.patient_ids}
    if len(named) < len({case.patient_ids[0].casefold() for case in cases if case.patient_ids}):
        cautions.append(
            "Some lesions have different patients in the sheet but the same one in the run. They "
            "were taken as one patient's."
        )
    truth = cohort.truth
    fewest, name = min(
        (len(np.unique(cohort.patients[side])), name)
        for side, name in ((truth, outcome.positive), (~truth, outcome.negative))
    )
    if not fewest:
        cautions.append(f"No lesion is {name}, so some figures cannot be given.")
    elif fewest < _FEW_EVENTS:
        cautions.append(
            f"{name!r} was found in only {plural(fewest, 'patient')}. Read the intervals, not the "
            "figures alone."
        )
    if cohort.unmatched:
        cautions.append(f"{plural(len(cohort.unmatched), 'row')} of the sheet matched no lesion.")
    return cautions + [ZEROS_HINT] * any(why == LOST_ZEROS for _, why in cohort.unmatched)

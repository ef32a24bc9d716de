"""Past lesions that look like this one, with their pathology.

`fit` leaves its cases in the run's store, under the model's digest, and never in the model.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import pstdev
from typing import TYPE_CHECKING, Any

from idps.base import STORE, code_for, patient_code
from idps.core import LesionResult, ModelInfo
from idps.runs import (
    FileIndex,
    Run,
    names_by_subject,
    read_salt,
    read_stored,
    report_subject,
    write_stored,
)

if TYPE_CHECKING:
    from idps.validation.metrics import Validation

CASES = f"{STORE}/cases"


@dataclass(frozen=True)
class Similar:
    """A lesion that the model was fitted on.

    Attributes:
        lesion: Its id in its own run.
        pathology: What was found.
        positive: Whether that is the model's positive call.
        features: Its pooled row.
        distance: In standard deviations, with each feature weighted as the model weighs it.
        report: Its page, if there is one.
    """

    lesion: str
    pathology: str
    positive: bool
    features: dict[str, float | None]
    distance: float
    report: Path | None


def save_cases(run: Run, validation: "Validation") -> None:
    cohort = validation.cohort
    keys: dict[int, set[str]] = {}
    for case in cohort.everyone:
        lesion = case.lesion
        identifiers = [
            mark for frame in lesion.frames if frame.load_evidence for mark in frame.identifiers
        ]
        known = _patient_keys(
            run.salt, lesion.real_id, lesion.patient, case.patient_ids, identifiers
        )
        known |= {entry.patient for entry in run.sources(lesion.id) if entry.patient}
        keys.setdefault(case.patient, set()).update(known)
    weights = {}
    for feature in validation.importance:
        values = [case.lesion.features[feature.name] for case in cohort.cases]
        spread = pstdev([value or 0.0 for value in values])
        if spread and feature.name in validation.model.weighted:
            weights[feature.name] = feature.share / spread**2
    cases = [
        {
            "lesion": case.lesion.real_id,
            "patient": str(case.patient),
            "pathology": case.finding.name,
            "positive": case.finding.positive,
            "features": dict(case.lesion.features),
            "report": report_subject(run.groups[case.lesion.id]),
        }
        for case in cohort.cases
    ]
    patients = {patient: sorted(known) for patient, known in keys.items()}
    write_stored(_file(run.out, validation.model), weights=weights, patients=patients, cases=cases)


def similar_lesions(
    lesion: LesionResult,
    model: ModelInfo,
    places: Sequence[Path],
    *,
    count: int = 3,
    patient_ids: Iterable[str | None] = (),
) -> list[Similar]:
    """The nearest of the lesions that `model` was fitted on, and none of this patient's own.

    Args:
        lesion: The lesion to compare.
        model: The model that scored it.
        places: The folders of runs on which that model may have been fitted.
        count: How many at most.
        patient_ids: Its patient's own ids, if known, since each run has its own codes.

    Raises:
        OutputError: A run's cases are damaged or from a newer release.
    """
    ids = [id_ for id_ in patient_ids if id_]
    found: dict[tuple[str, float], Similar] = {}
    for place in dict.fromkeys(Path(place).resolve() for place in places):
        if lesion.call and (file := find_cases(place, model)):
            found |= {
                (near.lesion, near.distance): near
                for near in _similar_in_run(place, file, lesion, ids)
            }
    return sorted(found.values(), key=lambda near: near.distance)[:count]


def _similar_in_run(place: Path, file: Path, lesion: LesionResult, ids: list[str]) -> list[Similar]:
    stored, salt = (
        read_stored(file, "weights", "patients", "cases"),
        read_salt(place),
    )
    identifiers = [mark for frame in lesion.frames for mark in frame.identifiers]
    # In an anonymized run the lesion's id is already the code.
    own = _patient_keys(salt, lesion.lesion, lesion.patient, ids, identifiers) | {lesion.lesion}
    others = {patient for patient, keys in stored["patients"].items() if own.isdisjoint(keys)}
    reports, anonymized = names_by_subject(place), FileIndex.load(place, ()).anonymized

    def similar(case: dict[str, Any]) -> Similar:
        squares = (
            weight * ((lesion.features[name] or 0) - (case["features"][name] or 0)) ** 2
            for name, weight in stored["weights"].items()
        )
        report = place / reports[case["report"]] if case["report"] in reports else None
        return Similar(
            code_for(case["lesion"], salt) if anonymized else case["lesion"],
            case["pathology"],
            case["positive"],
            case["features"],
            math.sqrt(sum(squares)),
            report if report and report.is_file() else None,
        )

    return [similar(case) for case in stored["cases"] if case["patient"] in others]


def _patient_keys(
    salt: str, lesion: str, patient: str | None, ids: Iterable[str], identifiers: Iterable[str]
) -> set[str]:
    """Two lesions that share any of these may be one patient's."""
    codes = (patient_code(id_, salt) for id_ in ids)
    return {code_for(lesion, salt), *filter(None, [patient]), *codes, *identifiers}


def _file(out: Path, model: ModelInfo) -> Path:
    return out / CASES / f"{model.digest}.json"


def find_cases(out: Path, model: ModelInfo) -> Path | None:
    """The file of the cases in a run that this model was fitted on, if any."""
    if _file(out, model).is_file():
        return _file(out, model)
    # A model that has since got the frame classifier has its first digest in its version.
    start = model.version.partition("+")[2]
    files = (out / CASES).glob("*.json")
    return next((file for file in files if start and file.name.startswith(start)), None)

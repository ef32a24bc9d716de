"""`evaluate`: a frozen model, or any table of probabilities, against pathology."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from classifiers import JES_TYPES
from fitting.baselines import jes_rule
from fitting.crossvalidation import Baseline
from fitting.performance import Calls, compare_methods, performance_of
from idps.analysis import model_info
from idps.base import FILE_INDEX, N_, language_code, tr, using_language
from idps.core import COHORT, PROVENANCE, Bundle, Destination, ModelInfo, OutcomeWording
from idps.errors import UsageError
from idps.runs import Run, absolute, load_run
from idps.sheets import comparable_text
from idps.validation.inclusion import StudyCohort
from idps.validation.manuscript import MANUSCRIPT_FILES, Manuscript
from idps.validation.matching import Lesion
from idps.validation.metrics import FORMAT, JES_RULE, Predictions, validate
from idps.validation.pathology import EITHER, OutcomeColumn, as_value
from idps.validation.single_images import image_rows
from idps.validation.study import CASE_FILES, METRICS, Study, case_files, metrics_file
from idps.validation.study_lesions import (
    corrected_results,
    of_this_run,
    read_table,
    run_lesions,
    table_lesions,
)
from idps.validation.study_sheets import StudySheets
from idps.validation.translatable import Translatable

_UNKNOWN_MODEL = N_("Not known here: the probabilities were read from a table.")
_NO_FRAMES = N_(
    "It could not be checked whether the model has seen any of these patients: a table holds no "
    "frames. Name the run's folder to check it."
)
_NO_RECORD = N_(
    "It could not be checked whether the model has seen any of these patients: it keeps no record "
    "of its frames."
)
_SHIPPED_THRESHOLD = N_(
    "The threshold, {threshold}, is the shipped model's. If another model gave these "
    "probabilities, give its own with --threshold."
)
_FROZEN = {
    "given": N_("The model was frozen. Its threshold, {threshold}, was given by the user."),
    "shipped": N_("The model was frozen. Its threshold, {threshold}, is the shipped model's own."),
    "own": N_("The model was frozen. Its threshold, {threshold}, is the model's own."),
}
_NOTHING_CHOSEN = N_("idps chose nothing on these lesions.")


@dataclass(frozen=True)
class _Source:
    """Where the probabilities come from. `bundle` gives the threshold."""

    lesions: list[Lesion]
    bundle: Bundle
    model: ModelInfo
    run: Run | None = None


def evaluate(
    table: str | os.PathLike[str],
    labels: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | None = None,
    threshold: float | None = None,
    outcome: str | None = None,
    positive: str | Sequence[str] = (),
    negative: str | Sequence[str] = (),
    readers: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str] | None = None,
    folder_pattern: str | None = None,
    language: str | None = None,
) -> Study:
    """Validate a model on an outside cohort, at a threshold that was fixed beforehand.

    Args:
        table: A run's folder, its lesions.csv, or any table of `lesion` and `p_deep`.
        labels: The pathology sheet.
        out: The folder for metrics.json, report.html, the tables of cases and `manuscript`.
        model: The model that gave a table's probabilities; by default the run's, or the shipped.
        threshold: One that was fixed beforehand, instead of the model's.
        outcome: As for `fit`; by default the model's.
        positive: As for `fit`; by default the model's.
        negative: As for `fit`; by default the model's.
        readers: A sheet of endoscopists' calls.
        encoding: As for `fit`.
        columns: As for `fit`.
        folder_pattern: As for `fit`.
        language: As for `fit`.

    Raises:
        InputError: A sheet would be misread, or no lesion is left to evaluate.
        UsageError: The options do not go with the table.
        OutputError: `out` holds a file that idps did not write.
    """
    (table,), (out,) = absolute(table), absolute(out)
    if threshold is not None and not 0 < threshold < 1:
        raise UsageError(f"The threshold must lie between 0 and 1, such as 0.5, not {threshold:g}.")
    destination = Destination(out, "evaluate", (METRICS, *CASE_FILES, *MANUSCRIPT_FILES))
    source = _open(table, model, encoding, threshold_given=threshold is not None)
    run, info = source.run, source.model
    language = language_code(language or (run.language if run else "en"))
    question = _question(info, outcome, positive, negative)
    sheets = StudySheets.read(labels, question, readers, encoding, columns, folder_pattern)
    code = run.patient_code if run else str
    cohort = sheets.cohort(source.lesions, code, source.bundle.provenance, ("trained", "fitted"))
    if not cohort.cases:
        raise cohort.error("No lesion is left to evaluate.")
    readings, notes = sheets.readings(cohort, run)
    cautions = []
    if not run:
        cautions.append(_NO_FRAMES)
    elif PROVENANCE not in source.bundle.files:
        cautions.append(_NO_RECORD)
    is_own_outcome = comparable_text(question.column or "") == comparable_text(info.outcome or "")
    if run and not is_own_outcome:
        cautions.append(N_("The model was not fitted for this column of the sheet."))

    shipped = source.bundle.digest == Bundle.load().digest
    method = _FROZEN["given" if threshold else "shipped" if shipped else "own"]
    info = replace(
        info,
        threshold=threshold or info.threshold,
        outcome=cohort.outcome.name,
        negative=cohort.outcome.negative,
        positive=cohort.outcome.positive,
    )
    shown = OutcomeWording.of(info).threshold
    methods = [Translatable(tr, method, threshold=shown), _NOTHING_CHOSEN]
    if shipped and threshold is None and info.fitted_on == _UNKNOWN_MODEL:
        cautions.append(Translatable(tr, _SHIPPED_THRESHOLD, threshold=shown))
    predictions = _predictions(cohort, info)
    if run and cohort.review.corrected:
        results = enumerate(corrected_results(run, cohort))
        risks = {at: each.probability for at, each in results if each.probability is not None}
        calls = Calls.at([*risks.values()], info.threshold) if risks else None
        predictions = replace(predictions, corrected=calls, corrected_lesions=[*risks])
    validation = validate(
        info,
        cohort,
        _with_images(predictions, cohort, source.bundle, info) if run else predictions,
        readings=readings,
        cautions=cautions,
        methods=methods,
        notes=notes,
        assigned=sheets.assigned,
        internal=_internal_cohort(source) if is_own_outcome else None,
    )
    with using_language(language):
        manuscript = Manuscript.of(validation)
        files = case_files(manuscript, out, anonymized=bool(run and run.anonymized))
        files |= manuscript.files()
    destination.write(files | {METRICS: metrics_file(validation)})
    return Study.of(validation, out, out)


def _open(
    table: Path,
    model: str | os.PathLike[str] | None,
    encoding: str | None,
    *,
    threshold_given: bool,
) -> _Source:
    folder = table if table.is_dir() else table.parent
    run = load_run(folder) if table.is_dir() or (folder / FILE_INDEX).is_file() else None
    bundle = run.bundle if run and model is None else Bundle.load(model)
    if run and table.is_dir():
        return _of_run(run_lesions(run), run, bundle)
    features = model_info(bundle).features
    sheet = read_table(table, features, encoding)
    lesions = table_lesions(sheet, features)
    if run and (same := of_this_run(sheet, run)):
        return _of_run(same, run, bundle)

    said = {row["model"] for row in sheet.rows} - {""}
    if model is None and said != {model_info(bundle).fitted_on}:
        bundle = Bundle.load()
    info = model_info(bundle)
    if "status" in sheet.columns and said - {info.fitted_on} and not threshold_given:
        raise UsageError(
            f"{sheet.name} was scored by another model, which has its own threshold. Name that "
            "model with --model, or name the run's folder instead of the table."
        )
    if said != {info.fitted_on} and (said or model is None):
        info = replace(
            info, name="unknown", version="", digest="from a table", fitted_on=_UNKNOWN_MODEL
        )
    return _Source(lesions, bundle, info)


def _of_run(lesions: list[Lesion], run: Run, bundle: Bundle) -> _Source:
    if bundle.digest not in (run.bundle.digest, run.bundle.with_shipped_classifier().digest):
        raise UsageError(
            f"{run.out} was scored by another model than --model. Run idps score --model on it "
            "first, or leave --model out."
        )
    return _Source(lesions, run.bundle, run.model, run)


def _question(
    model: ModelInfo,
    column: str | None,
    positive: str | Sequence[str],
    negative: str | Sequence[str],
) -> OutcomeColumn:
    """Return the outcome to read; by default the one that the model predicts."""
    if OutcomeWording.of(model).is_depth:
        return OutcomeColumn.of(column, positive, negative)
    if not positive:
        positive, negative = model.positive.split(EITHER), negative or model.negative.split(EITHER)
    question = OutcomeColumn.of(column or model.outcome, positive, negative)
    theirs = set(map(as_value, model.negative.split(EITHER)))
    if not theirs.isdisjoint(map(as_value, question.positive)):
        raise UsageError(
            f"The model's probabilities are of {model.positive!r}, so {model.negative!r} cannot be "
            "--positive."
        )
    if not question.column:
        raise UsageError(
            f"The model predicts {model.outcome!r}. Leave out --outcome and --positive."
        )
    return question


def _internal_cohort(source: _Source) -> dict[str, Any] | None:
    """Return what the model that gave the probabilities keeps of its own cohort, if anything."""
    stored = json.loads(source.bundle.files.get(COHORT, b"{}"))
    is_current = stored.get("format") == FORMAT and stored["model"] == source.model.digest
    return stored if is_current else None


def _with_images(
    predictions: Predictions, cohort: StudyCohort, bundle: Bundle, info: ModelInfo
) -> Predictions:
    """Add what only a run can give: predictions by image, and of the wider outcome."""
    model = bundle.depth
    images = image_rows(cohort, model.specification.inputs, bundle.rules)
    risks = [model.probability(image.features) for image in images]
    wider = None
    if model.wider_trees:
        rows = (case.lesion.features for case in cohort.cases)
        wider = np.array([model.predict(row).wider_probability for row in rows], float)
    return replace(
        predictions,
        wider=wider,
        images=Calls.at(risks, info.threshold) if images else None,
        image_lesions=np.array([image.lesion for image in images], np.int64),
    )


def _predictions(cohort: StudyCohort, model: ModelInfo) -> Predictions:
    lesions, truth, patients = [c.lesion for c in cohort.cases], cohort.truth, cohort.patients
    calls = Calls.at(np.array([lesion.probability for lesion in lesions], float), model.threshold)
    baselines = []
    if OutcomeWording.of(model).is_depth and all(
        lesion.jes_type in JES_TYPES for lesion in lesions
    ):
        rule = jes_rule([lesion.jes_type for lesion in lesions])
        figures = (
            performance_of(truth, rule, patients),
            compare_methods(truth, calls, rule, patients),
        )
        baselines.append(Baseline(JES_RULE, rule, *figures))
    return Predictions(
        calls=calls,
        thresholds=np.full(len(lesions), model.threshold),
        contributions=[lesion.contributions for lesion in lesions if lesion.contributions],
        baselines=baselines,
    )

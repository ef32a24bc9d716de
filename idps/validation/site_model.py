"""`fit`: a hospital's own model from a run and its pathology, with cross-validation."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fitting import Input, OutcomeModel
from fitting.baselines import jes_rule
from fitting.cases import FittingError, assign_folds
from fitting.crossvalidation import cross_validate, repeated_aucs, wider_out_of_fold
from fitting.logistic import SENSITIVITY
from fitting.site import ONLY_RECALIBRATED, SiteFit, fit_site
from idps import baseline
from idps.analysis import model_info, pooled_row
from idps.base import N_, Progress, language_code, safe_stem, tr, using_language
from idps.core import CARD, COHORT, DEPTH, NETWORK, PROVENANCE, SHIPPED, Bundle, Destination, Rules
from idps.errors import OutputError, UsageError
from idps.reports import percent
from idps.runs import Run, absolute, load_run
from idps.validation.inclusion import StudyCohort
from idps.validation.initial_model import depth_prior, pooled, rules_for
from idps.validation.manuscript import MANUSCRIPT_FILES, Manuscript
from idps.validation.metrics import JES_RULE, Predictions, cases_of, validate
from idps.validation.pathology import OutcomeColumn
from idps.validation.similar_cases import save_cases
from idps.validation.single_images import image_rows
from idps.validation.site_bundle import fitted_bundle, fitted_on, with_card
from idps.validation.study import (
    CASE_FILES,
    METRICS,
    REPORT,
    SUMMARY_FILES,
    Study,
    case_files,
    metrics_file,
)
from idps.validation.study_lesions import corrected_results, run_lesions
from idps.validation.study_sheets import StudySheets
from idps.validation.translatable import Translatable
from idps.validation.validation_report import render_validation

VALIDATION = "validation"

_POOLINGS = 3
_FITTER = N_(
    "The model is a ridge trend in each feature and LightGBM stumps, blended and calibrated on "
    "inner folds of whole patients."
)
_ON_PRIOR = N_(
    "These were added to a prior model, in its directions. The prior's weight is {weight}."
)
_NOT_KEPT = N_(
    "These gained too little on the prior model to be kept, so that was only recalibrated."
)
_FOLDS = N_(
    "Validation is by {folds} outer folds of whole patients (seed {seed}). Tuning, calibration "
    "and the threshold were chosen inside the training folds."
)
_SAVED = N_(
    "The model that was saved is fitted on all the lesions. Its threshold, {threshold}, is set "
    "for a sensitivity of {sensitivity} in inner folds. The figures are of the fitting method; "
    "the model has not been tested on an outside cohort."
)


def fit(
    run: Run | str | os.PathLike[str],
    labels: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    outcome: str | None = None,
    positive: str | Sequence[str] = (),
    negative: str | Sequence[str] = (),
    readers: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str] | None = None,
    folder_pattern: str | None = None,
    language: str | None = None,
    compare_network: bool = False,
    network_weights: str | os.PathLike[str] | None = None,
    download_weights: bool = False,
    device: str = "auto",
    sensitivity: float = SENSITIVITY,
    seed: int = 0,
    progress: Progress | None = None,
) -> Study:
    """Fit a model on a run's lesions, and validate the fitting by nested cross-validation.

    The model's folder names no lesion and may be shared. The report that lists the errors and
    the table of predictions stay in the run's folder, under `validation`.

    Args:
        run: What `score` returned, or its folder.
        labels: The pathology sheet, as CSV or xlsx.
        out: The folder for the model, metrics.json, a report and `manuscript`.
        outcome: A column to predict instead of the depth.
        positive: Its positive value, or several.
        negative: Its negative values, if there are more than one.
        readers: A sheet of endoscopists' calls.
        encoding: Of your CSV sheets, if they are not UTF-8.
        columns: What columns mean, by header, as in {"院区": "centre"}.
        folder_pattern: What the folders' names hold, as in "{name}_{patient}_{date}".
        language: That of the report and the manuscript: "en", "zh" or "ja"; by default the run's.
        compare_network: Also train an end-to-end network on the same folds. Needs torch.
        network_weights: Its ImageNet weights, if they are not in Hugging Face's cache.
        download_weights: Fetch them from huggingface.co if need be.
        device: Where that network is trained.
        sensitivity: The sensitivity that the threshold is set for, from 0 to 1.
        seed: For the folds and the fitters.
        progress: Called with the stage, the items done and their total.

    Raises:
        InputError: A sheet would be misread, two patients have the same image, or events are few.
        OutputError: `out` is the model in use, or holds a file that `fit` did not write.
    """
    if not 0 < sensitivity < 1:
        raise UsageError(
            f"The sensitivity must lie between 0 and 1, such as 0.9, not {sensitivity:g}."
        )
    question = OutcomeColumn.of(outcome, positive, negative)
    run, (out,) = run if isinstance(run, Run) else load_run(run), absolute(out)
    language = language_code(language or run.language)
    model_folder, case_folder = _destinations(run, out)
    if not compare_network and (network_weights or download_weights):
        raise UsageError("--network-weights and --download-weights go with --compare-network.")
    # Found first, so that no long job ends for want of them or of torch.
    weights = compare_network and baseline.find_weights(network_weights, download=download_weights)
    prior = None if question.column else depth_prior(run)
    # The new model's rules decide which lesions can be assessed.
    lesions = [replace(lesion, no_call=None) for lesion in run_lesions(run)]
    sheets = StudySheets.read(labels, question, readers, encoding, columns, folder_pattern)
    cohort = sheets.cohort(lesions, run.patient_code, run.bundle.provenance, ["trained"])
    rules = rules_for(run, cohort)
    cohort, site = _fit(run, cohort, rules, prior, sensitivity, seed)
    readings, notes = sheets.readings(cohort, run)

    cases = cases_of(cohort, [feature.name for feature in run.model.features])
    folds, others = assign_folds(cases, seed=seed), {}
    network_files: dict[str, bytes] = {}
    if prior:
        others[JES_RULE] = jes_rule([case.lesion.jes_type for case in cohort.cases])
    methods = _methods(run, site, prior, int(folds.max()) + 1, sensitivity, seed)
    images = image_rows(cohort, site.model.specification.inputs, rules)
    image_lesions = np.array([image.lesion for image in images], np.int64)
    if weights:
        others[baseline.NAME], network = baseline.out_of_fold(
            [[each.frame for each in images if each.lesion == at] for at in range(len(cases))],
            cohort.truth,
            cohort.patients,
            folds,
            weights=weights,
            outcome=cohort.outcome,
            sensitivity=sensitivity,
            device=device,
            progress=progress,
        )
        network_files = network.files()
        methods.append(baseline.METHOD)
    if progress:
        progress("Folds", 0, int(folds.max()) + 1)
    on_fold = partial(progress, "Folds") if progress else None
    try:
        tested = cross_validate(
            cases,
            prior=prior,
            folds=folds,
            others=others,
            sensitivity=sensitivity,
            seed=seed,
            progress=on_fold,
        )
    except FittingError as error:
        raise cohort.error(str(error)) from error
    predictions = Predictions(
        calls=tested.calls,
        thresholds=tested.thresholds,
        contributions=tested.contributions,
        folds=folds,
        baselines=tested.baselines,
        pooled_auc=tested.pooled_auc,
        reassigned_aucs=repeated_aucs(cases, prior=prior, seed=seed),
        wider=wider_out_of_fold(cases, tested, prior=prior, seed=seed),
        images=tested.by_image([image.features for image in images], image_lesions),
        image_lesions=image_lesions,
    )
    if cohort.review.corrected:
        inputs = site.model.specification.inputs
        rows = {
            at: row
            for at, result in enumerate(corrected_results(run, cohort))
            if (row := pooled_row(result.frames, inputs, rules.waived))
        }
        calls = tested.by_image([*rows.values()], np.array([*rows])) if rows else None
        predictions = replace(predictions, corrected=calls, corrected_lesions=[*rows])

    bundle = fitted_bundle(run.bundle, site.model, rules, cohort)
    validation = validate(
        model_info(bundle),
        cohort,
        predictions,
        readings=readings,
        cautions=_cautions(run, site),
        notes=notes,
        assigned=sheets.assigned,
        methods=methods,
    )
    summary = {METRICS: metrics_file(validation)}
    with using_language(language):
        manuscript = Manuscript.of(validation)
        summary |= {REPORT: render_validation(manuscript).encode()} | manuscript.files()
        case_folder.write(case_files(manuscript, case_folder.path, anonymized=run.anonymized))
    save_cases(run, validation)
    model_folder.write(with_card(bundle, validation).stored_files() | summary | network_files)
    return Study.of(validation, out, case_folder.path)


def _destinations(run: Run, out: Path) -> tuple[Destination, Destination]:
    cases = run.out / VALIDATION / safe_stem(out.name)
    if cases.resolve().is_relative_to(out.resolve()):
        raise OutputError(
            f"{out} holds the run, and a model must hold no patient's data. Name a new folder."
        )
    names = [*run.bundle.stored_files(), PROVENANCE, COHORT, *SUMMARY_FILES, *MANUSCRIPT_FILES]
    # Files that a user has changed, and models from elsewhere, are refused here.
    destination = Destination(out, "fit", [*names, *baseline.FILES])
    # Not by all its files, since loading a model may have added the frame classifier.
    in_use = all(
        (out / name).is_file() and (out / name).read_bytes() == run.bundle.files[name]
        for name in (NETWORK, DEPTH, CARD)
    )
    if in_use or out.resolve() == SHIPPED.resolve():
        raise OutputError(f"{out} is the model that scored this run. Name a new folder.")
    return destination, Destination(cases, "fit's cases", CASE_FILES)


def _fit(
    run: Run,
    labelled: StudyCohort,
    rules: Rules,
    prior: OutcomeModel | None,
    sensitivity: float,
    seed: int,
) -> tuple[StudyCohort, SiteFit]:
    """Fit on exactly the feature rows that scoring will compute.

    A frame counts only if it knows every feature that has weight, and which ones have weight is
    known only afterwards. In the rare case that this changes a row, fit again.
    """
    names = [feature.name for feature in run.model.features]
    inputs = prior.specification.inputs if prior else [Input(n, weighted=False) for n in names]
    cohort = pooled(run, labelled, inputs, rules, prior)
    for attempt in range(1, _POOLINGS + 1):
        try:
            site = fit_site(
                cases_of(cohort, names),
                outcome=cohort.outcome,
                fitted_on=fitted_on(cohort, from_prior=prior is not None),
                prior=prior,
                sensitivity=sensitivity,
                seed=seed,
            )
        except FittingError as error:
            raise cohort.error(str(error)) from error
        again = pooled(run, labelled, site.model.specification.inputs, rules, prior)
        if attempt == _POOLINGS or _rows(again) == _rows(cohort):
            break
        cohort = again
    return cohort, site


def _rows(cohort: StudyCohort) -> dict[str, object]:
    return {case.lesion.id: case.lesion.features for case in cohort.cases}


def _cautions(run: Run, site: SiteFit) -> list[str]:
    unchecked = N_(
        "It could not be checked whether the network has seen any of these patients: it keeps no "
        "record of its frames."
    )
    return [unchecked] * (PROVENANCE not in run.bundle.files) + [ONLY_RECALIBRATED] * (
        not site.trees
    )


def _methods(
    run: Run, site: SiteFit, prior: OutcomeModel | None, folds: int, sensitivity: float, seed: int
) -> list[str]:
    methods, threshold = [_FITTER], site.model.specification.threshold
    if prior:
        weight = f"{site.prior_weight:.2f}"
        methods.append(Translatable(tr, _ON_PRIOR, weight=weight) if site.trees else _NOT_KEPT)
    methods += [
        Translatable(tr, _FOLDS, folds=folds, seed=seed),
        Translatable(
            tr, _SAVED, threshold=percent(threshold, 1), sensitivity=percent(sensitivity, 1)
        ),
    ]
    shipped = Bundle.load()
    if prior == shipped.depth and run.bundle.checksums[NETWORK] != shipped.checksums[NETWORK]:
        methods.append(
            N_(
                "The prior was made for the shipped network, not for the one that read these "
                "frames."
            )
        )
    return methods

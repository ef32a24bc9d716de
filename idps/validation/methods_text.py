"""The Methods paragraphs of a study, with the versions of the software."""

import platform
from importlib.metadata import version

from idps.base import N_, sentences, tr
from idps.core import OutcomeWording
from idps.validation.metric_text import figure, over_assignments
from idps.validation.metrics import Validation
from idps.validation.translatable import translated
from idps.version import __version__

_LIBRARIES = ("LightGBM", "scikit-learn", "SciPy", "statsmodels", "Matplotlib")
_SOFTWARE = N_(
    "The analysis used idps {idps} with the model {name} {version} (digest {digest}), on Python "
    "{python} with {libraries}."
)
_POOLED = N_(
    "A neural network segmented each image, {features} features were measured, and each lesion's "
    "images were pooled into one row of features."
)
_SEEN = N_(
    "Patients were left out if the model's record shows an image of theirs; one who returns with "
    "only new images cannot be recognised."
)
_DEPTH = N_(
    "SM2-3 is more than 200 µm into the submucosa. High-grade intraepithelial neoplasia counts as "
    "EP. A shallow depth with a positive vertical margin was taken as uncertain."
)
_BLIND = N_(
    "A person chose the images on a page that showed neither prediction nor pathology (images left "
    "out: {images}; lesions grouped: {lesions})."
)
_REGROUPED = N_(
    "A person who could see the predictions regrouped images, and that grouping was followed "
    "(lesions: {count})."
)
_UNDONE = N_("Corrections that a person made were undone (lesions: {count}).")
_TRIMMED = N_(
    "Where a person cut a whole examination down to one lesion, the other images stayed out "
    "(examinations: {count})."
)
_INTERVALS = N_(
    "No value was imputed. Shares have Wilson's 95% intervals and the AUC has Newcombe's, both "
    "widened for patients with several lesions or images. AUCs were compared by DeLong's test and "
    "shares by McNemar's exact test, by patient. All tests are two-sided."
)
_ONE_SCALE = N_(
    "The AUC and the ROC curve put all folds' scores on one scale. The probabilities as they "
    "stand, whose level differs by fold, give an AUC of {auc}."
)
_HELD = N_(
    "Each reader saw the lesions in their own random order, in one round without assistance and in "
    "one with the model's evidence and a prediction that was not fitted on that patient."
)
_READERS = N_(
    "The effect of assistance was estimated by logistic generalised estimating equations, and "
    "agreement between readers by Fleiss' kappa."
)


def methods_text(study: Validation) -> list[str]:
    """Return the paragraphs on the data, the model and the statistics."""
    model, lesions = study.model, [case.lesion for case in study.cohort.cases]
    software = tr(
        _SOFTWARE,
        idps=__version__,
        name=model.name,
        version=model.version,
        digest=model.digest,
        python=platform.python_version(),
        libraries=", ".join(f"{name} {version(name)}" for name in _LIBRARIES),
    )
    data = [software]
    if study.by_image:
        data += [tr(_POOLED, features=len(model.features)), tr(_SEEN)]
    review = study.cohort.review
    if review.blind_frames or review.regrouped_blind:
        data.append(tr(_BLIND, images=review.blind_frames, lesions=review.regrouped_blind))
    if review.regrouped:
        data.append(tr(_REGROUPED, count=review.regrouped))
    if edited := sum(lesion.edited for lesion in lesions):
        data.append(tr(_UNDONE, count=edited))
    if trimmed := sum(lesion.trimmed for lesion in lesions):
        data.append(tr(_TRIMMED, count=trimmed))
    if OutcomeWording.of(model).is_depth:
        data.append(tr(_DEPTH))
    statistics = [tr(_INTERVALS)]
    if study.is_cross_validated:
        statistics.append(tr(_ONE_SCALE, auc=figure(study.predictions.pooled_auc, "auc")))
        statistics.append(over_assignments(study.aucs))
    if study.readers:
        is_held = study.readers.readers[0].seconds is not None
        statistics += map(tr, [_HELD, _READERS] if is_held else [_READERS])
    paragraphs = data, map(translated, [*study.methods, model.fitted_on]), statistics
    return [sentences(*paragraph) for paragraph in paragraphs]

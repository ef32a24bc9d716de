"""The validation report: one page that needs nothing outside itself."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from idps.base import may_hold_name
from idps.core import OutcomeWording
from idps.reports import amount, labelled, render_page
from idps.validation import metric_text
from idps.validation.manuscript import Manuscript
from idps.validation.metrics import Validation
from idps.validation.translatable import translated

_TEMPLATES = Path(__file__).with_name("templates")
_REASONS = 2


@dataclass(frozen=True)
class _Error:
    """A wrong prediction, with the name and value of the features that contributed most to it."""

    lesion: str
    link: str | None
    missed: bool
    pathology: str
    probability: float
    main_features: list[tuple[str, float | None]]


def render_validation(manuscript: Manuscript, folder: Path | None = None) -> str:
    """The page, to be saved in `folder`. Without one, it names no lesion and links to nothing."""
    validation = manuscript.validation
    cohort, model = validation.cohort, validation.model
    has_codes = any(case.lesion.shown_id != case.lesion.real_id for case in cohort.everyone)
    return render_page(
        "validation",
        templates=_TEMPLATES,
        model=replace(model, fitted_on=translated(model.fitted_on)),
        study=validation,
        manuscript=manuscript,
        threshold=OutcomeWording.of(model).threshold,
        named=folder is not None,
        crossed=validation.is_cross_validated,
        declared={feature.name: feature for feature in model.features},
        errors=_errors(validation, folder) if folder else [],
        # An id in the sheet may be a folder's name, so it is hidden as that would be.
        shows_id=lambda id_: id_ and not has_codes and not may_hold_name(id_, id_),
        translated=translated,
        labelled=labelled,
        figures=metric_text,
        amount=amount,
    )


def _errors(validation: Validation, folder: Path) -> list[_Error]:
    """Missed lesions first, and the most confident errors first among each kind."""
    predictions, errors = validation.predictions, []
    assert predictions.calls.probability is not None
    for place, case in enumerate(validation.cohort.cases):
        if predictions.calls.called[place] != (missed := bool(case.finding.positive)):
            shap = predictions.contributions[place] if predictions.contributions else {}
            pushes = {name: -value if missed else value for name, value in shap.items()}
            strongest = sorted(pushes, key=lambda name: -pushes[name])[:_REASONS]
            error = _Error(
                lesion=case.lesion.shown_id,
                link=_link(case.lesion.report, folder),
                missed=missed,
                pathology=case.finding.name,
                probability=float(predictions.calls.probability[place]),
                main_features=[
                    (name, case.lesion.features.get(name))
                    for name in strongest
                    if pushes[name] > 0.005
                ],
            )
            errors.append(error)
    return sorted(errors, key=lambda e: (not e.missed, e.probability * (1 if e.missed else -1)))


def _link(report: Path | None, folder: Path) -> str | None:
    if report is None:
        return None
    try:
        return quote(Path(os.path.relpath(report.resolve(), folder.resolve())).as_posix())
    except ValueError:  # on another drive
        return report.as_uri()

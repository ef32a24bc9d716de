"""A study's tables as text, for the page, the Word file and the workbook alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from fitting.cases import Floats
from fitting.performance import Comparison, Performance
from fitting.readers import Reader
from idps.base import N_, sentences, tr
from idps.core import Feature
from idps.reports import labelled, percent, quantity
from idps.validation.characteristics import NOT_GIVEN, in_order, outcome_classes, shown_label
from idps.validation.inclusion import UNASSESSABLE
from idps.validation.metric_text import HEADLINE, UNDEFINED, estimate_text, figure, p_value
from idps.validation.metric_text import with_interval as _measure
from idps.validation.metrics import Validation

Line = tuple[str, Sequence[str]]
"""A row's label and its cells. A row without cells is a heading."""

THIS_MODEL = N_("This model")
INTERNAL, EXTERNAL = N_("Internal cohort"), N_("External cohort")
READER_MEASURES = ("accuracy", "sensitivity", "specificity")
_EXPERIENCE = {"junior": N_("Junior"), "senior": N_("Senior"), "expert": N_("Expert")}

_COUNTS = {
    "patients": N_("Patients"),
    "tp": N_("True positives"),
    "fn": N_("False negatives"),
    "fp": N_("False positives"),
    "tn": N_("True negatives"),
}
_BY_LESION, _BY_IMAGE = N_("{cohort}, by lesion"), N_("{cohort}, by image")
_MAX_UNWRAPPED = 5  # columns
_PERFORMANCE = N_("Performance for {positive}")
_PREVALENCE = N_("The prevalence in this study is {prevalence}; PPV and NPV hold only at that one.")
_WORST_CASE = N_(
    "If every unassessable lesion is counted as an error, sensitivity is {sensitivity} and "
    "specificity {specificity}."
)
_INTERVALS = N_("Brackets hold 95% intervals, with the patient as the unit.")


@dataclass(frozen=True)
class StudyTable:
    """`name` is short and stable, and names the worksheet."""

    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Line]
    note: str

    def wrapped(self, cell: str) -> str:
        """Return a cell's text for print. In a wide table, its interval goes on a second line."""
        return cell.replace(" (", "\n(") if len(self.header) > _MAX_UNWRAPPED else cell


def study_tables(study: Validation) -> list[StudyTable]:
    """Return the tables that the study has data for."""
    tables = (
        _characteristics(study),
        _performance(study),
        _features_by_class(study),
        _features_alone(study),
        *_other_methods(study),
        _subgroups(study),
        *_readers(study),
    )
    return [table for table in tables if table.rows]


def cohorts(study: Validation) -> dict[str, Mapping[str, Any]]:
    """Return the summary of each cohort that is known, by its title. This study's is last."""
    if study.is_cross_validated:
        return {tr(INTERNAL): study.summary}
    internal = {tr(INTERNAL): study.internal} if study.internal else {}
    return internal | {tr(EXTERNAL): study.summary}


def feature_values(study: Validation) -> dict[Feature, dict[str, Floats]]:
    """Return the known values of each feature in each class of the outcome."""
    classes, found = outcome_classes(study.cohort), {}
    for feature in study.model.features:
        values = np.array([c.lesion.features[feature.name] for c in study.cohort.cases], float)
        if (known := ~np.isnan(values)).any():
            found[feature] = {name: values[own & known] for name, own in classes.items()}
    return found


def feature_label(feature: Feature) -> str:
    unit = quantity(0, feature.unit)[1]
    return f"{tr(feature.label)} ({unit})" if unit else tr(feature.label)


def in_label_unit(values: ArrayLike, feature: Feature) -> Floats:
    return np.multiply(values, 100.0 if feature.unit in ("share", "probability") else 1.0)


def _number(value: float, feature: Feature) -> str:
    shown = float(in_label_unit(value, feature))
    return np.format_float_positional(shown, 3, fractional=False, unique=False, trim="-")


def by_experience(levels: Iterable[str]) -> list[str]:
    """Return the levels that are given, with junior, senior and expert first."""
    given = set(levels) - {""}
    return [level for level in _EXPERIENCE if level in given] + sorted(given - _EXPERIENCE.keys())


def experience_label(level: str) -> str:
    return tr(_EXPERIENCE[level]) if level in _EXPERIENCE else level


def _characteristics(study: Validation) -> StudyTable:
    columns = {
        title: (cohort["by_lesion"], cohort["characteristics"])
        for title, cohort in cohorts(study).items()
    }
    truth, patients = study.cohort.truth, study.cohort.patients
    images = [cohort["by_image"] for cohort in cohorts(study).values()]
    images = [figures and figures["lesions"] for figures in images]
    for name, own in ((study.model.negative, ~truth), (study.model.positive, truth)):
        size = {"lesions": int(own.sum()), "patients": len(set(patients[own]))}
        title = labelled([*cohorts(study)][-1], name)
        columns[title] = size, {item.name: item.summary(own) for item in study.characteristics}
        images.append(study.by_image and int(own[study.predictions.image_lesions].sum()))
    rows: list[Line] = [
        (label, [f"{size[key]:,}" for size, _ in columns.values()])
        for key, label in (("patients", tr("Patients")), ("lesions", tr("Lesions")))
    ]
    if any(images):
        rows.append((tr("Images"), [UNDEFINED if n is None else f"{n:,}" for n in images]))
    for name in dict.fromkeys(name for _, items in columns.values() for name in items):
        rows.append((shown_label(name), ()))
        rows += _levels([(size["lesions"], items.get(name)) for size, items in columns.values()])
    note = tr(
        "Characteristics are counted by lesion. A value that fewer than three patients share is "
        "counted as Other. C01 and V01 are codes for a centre and for a value in the sheet."
    )
    return StudyTable("characteristics", tr("Baseline characteristics"), ["", *columns], rows, note)


def _levels(columns: Sequence[tuple[int, Mapping[str, Any] | None]]) -> Iterator[Line]:
    """Yield one characteristic's rows, from the size and the summary of each column."""

    def share(number: int, size: int) -> str:
        return f"{number:,} ({figure(number / size, 'share')})" if size else "0"

    summaries = [summary or {} for _, summary in columns]
    if any("quartiles" in summary for summary in summaries):
        quartiles = ([f"{v:.4g}" for v in summary.get("quartiles", ())] for summary in summaries)
        yield tr("Median (IQR)"), [*map(_median, quartiles)]
    for level in in_order(level for summary in summaries for level in summary.get("counts", ())):
        cells = [
            share(own["counts"].get(level, 0), size) if own and "counts" in own else UNDEFINED
            for size, own in columns
        ]
        yield shown_label(level), cells
    if any(summary.get("missing") for summary in summaries):
        yield tr(NOT_GIVEN), [share(own["missing"], n) if own else UNDEFINED for n, own in columns]


def _median(quartiles: Sequence[str]) -> str:
    return "{1} ({0}–{2})".format(*quartiles) if quartiles else UNDEFINED


def _performance(study: Validation) -> StudyTable:
    columns = {
        tr(heading, cohort=title): cohort[key]
        for title, cohort in cohorts(study).items()
        for key, heading in (("by_lesion", _BY_LESION), ("by_image", _BY_IMAGE))
        if cohort[key]
    }
    if study.with_corrections:
        columns[tr("By lesion, with the corrections that were not blind")] = asdict(
            study.with_corrections
        )
    rows: list[Line] = [
        *(
            (tr(text), [_measure(c, key) for c in columns.values()])
            for key, text in HEADLINE.items()
        ),
        *((tr(text), [f"{c[key]:,}" for c in columns.values()]) for key, text in _COUNTS.items()),
    ]
    found, notes = study.performance, [tr(_INTERVALS)]
    if tr(INTERNAL) in cohorts(study):
        notes.append(tr("The internal cohort's figures are out of fold."))
    if study.by_image:
        notes.append(tr("By image, each image is predicted alone, at the threshold for lesions."))
    prevalence = percent((found.tp + found.fn) / found.lesions, 1)
    notes.append(tr(_PREVALENCE, prevalence=prevalence))
    lines = [line for line in study.cohort.exclusions if line.step == UNASSESSABLE]
    if lines and found.auc.value is not None:
        positive = sum(line.positive for line in lines)
        negative = sum(line.lesions for line in lines) - positive
        sensitivity = percent(found.tp / (found.tp + found.fn + positive), 1)
        specificity = percent(found.tn / (found.tn + found.fp + negative), 1)
        notes.append(tr(_WORST_CASE, sensitivity=sensitivity, specificity=specificity))
    title = tr(_PERFORMANCE, positive=study.model.positive)
    return StudyTable("performance", title, ["", *columns], rows, sentences(*notes))


def _features_by_class(study: Validation) -> StudyTable:
    rows = []
    for feature, classes in feature_values(study).items():
        present = [values for values in classes.values() if len(values)]
        differ = len(present) > 1 and np.ptp(np.concatenate(present))
        p = float(stats.kruskal(*present).pvalue) if differ else None
        quartiles = (np.percentile(v, [25, 50, 75]) if len(v) else () for v in classes.values())
        cells = [_median([_number(q, feature) for q in own]) for own in quartiles]
        rows.append((feature_label(feature), [*cells, p_value(p)]))
    sizes = (f"{name} (n = {own.sum():,})" for name, own in outcome_classes(study.cohort).items())
    note = tr(
        "Median (IQR) by lesion. p is from the Kruskal-Wallis test, which takes a patient's "
        "lesions as independent. It is not adjusted for the number of features."
    )
    return StudyTable(
        "features", tr("Features by pathology"), [tr("Feature"), *sizes, "p"], rows, note
    )


def _features_alone(study: Validation) -> StudyTable:
    declared, rows = {feature.name: feature for feature in study.model.features}, []
    for alone in study.features:
        feature = declared[alone.name]
        rule = f"{'>' if alone.direction > 0 else '<'} {_number(alone.cut_off, feature)}"
        rows.append((feature_label(feature), [rule, *_measures(alone.performance)]))
    note = tr(
        "Each is judged at cut-offs chosen without the lesion's own patient. The cut-off shown is "
        "from all the lesions."
    )
    header = [tr("Feature"), tr("Positive when"), *_measure_names()]
    return StudyTable("features alone", tr("Each feature alone"), header, rows, note)


def _other_methods(study: Validation) -> Iterator[StudyTable]:
    if not (baselines := study.predictions.baselines):
        return
    methods = {tr(THIS_MODEL): study.performance} | {tr(r.name): r.performance for r in baselines}
    yield StudyTable(
        "methods",
        tr("Other methods"),
        [tr("Method"), *_measure_names()],
        [(name, _measures(figures)) for name, figures in methods.items()],
        tr(
            "All are on the same lesions. The model was fixed beforehand, not picked from this "
            "table."
        ),
    )
    keys = ("auc", *READER_MEASURES)
    yield StudyTable(
        "method differences",
        tr("This model minus each other method"),
        [tr("Method"), *_difference_header(keys)],
        [(tr(baseline.name), _differences(baseline.difference, keys)) for baseline in baselines],
        tr(
            "Shares differ in percentage points. p is from DeLong's test for the AUC, and "
            "otherwise from McNemar's exact test, by patient. It is not adjusted for the number "
            "of comparisons."
        ),
    )


def _subgroups(study: Validation) -> StudyTable:
    rows: list[Line] = []
    for name, groups in study.subgroups.items():
        rows.append((shown_label(name), ()))
        for level in in_order(groups):
            own = groups[level]
            sizes = f"{own.lesions:,}", f"{own.tp + own.fn:,}"
            rows.append((shown_label(level), [*sizes, *_measures(own)]))
    notes = [tr("Numbers are split at their median. These analyses are exploratory.")]
    if study.is_cross_validated and study.centres:
        notes.append(tr("The folds mix the centres, so this does not test the model at a new one."))
    header = [tr("Subgroup"), tr("Lesions"), study.model.positive, *_measure_names()]
    return StudyTable("subgroups", tr("Subgroups"), header, rows, sentences(*notes))


def _readers(study: Validation) -> Iterator[StudyTable]:
    if not (found := study.readers):
        return
    keys = [key for key in HEADLINE if key != "auc"]
    levels = by_experience(group.name for group in found.groups)
    groups = sorted(found.groups, key=lambda group: levels.index(group.name))
    people = {tr(THIS_MODEL): study.performance} | {
        _reader(r): r.performance for r in found.readers
    }
    yield StudyTable(
        "readers",
        tr("The model and the readers"),
        [tr("Reader"), tr("Lesions"), *_measure_names(keys)],
        [(name, [f"{own.lesions:,}", *_measures(own, keys)]) for name, own in people.items()],
        tr(_INTERVALS),
    )
    yield StudyTable(
        "experience",
        tr("Readers by experience"),
        [tr("Group"), tr("Readings"), *_measure_names(keys)],
        [
            (
                _reader(group),
                [f"{group.performance.lesions:,}", *_measures(group.performance, keys)],
            )
            for group in groups
        ],
        tr(_INTERVALS),
    )
    yield StudyTable(
        "confidence and time",
        tr("Readers' confidence and time"),
        [tr("Reader"), tr("Experience"), tr("Mean confidence"), tr("Median seconds")],
        [
            (
                _reader(r),
                [experience_label(r.experience), f"{r.confidence:.1f}", f"{r.seconds:.1f}"],
            )
            for r in (*found.readers, *groups)
            if r.seconds is not None
        ],
        tr("Confidence runs from 1, a guess, to 5, certain. The time is for one lesion."),
    )
    yield StudyTable(
        "reader differences",
        tr("This model minus each reader"),
        [tr("Reader"), *_difference_header(READER_MEASURES)],
        [(_reader(r), _differences(r.difference, READER_MEASURES)) for r in found.readers],
        tr(
            "Differences are on that reader's lesions, in percentage points, with McNemar's exact "
            "test by patient. They hold for these readers, not for readers in general."
        ),
    )
    rows: list[Line] = []
    for effect in found.assistance:
        shares = figure(effect.unassisted, "share"), figure(effect.assisted, "share")
        ratio = estimate_text(effect.odds_ratio, "ratio")
        rows.append((tr(HEADLINE[effect.measure]), [*shares, ratio, p_value(effect.p)]))
    yield StudyTable(
        "assistance",
        tr("Readers with and without idps"),
        ["", tr("Without idps"), tr("With idps"), tr("Odds ratio"), "p"],
        rows,
        tr("From a logistic GEE by patient, on the readers who read both ways."),
    )
    yield StudyTable(
        "agreement",
        tr("Agreement between readers"),
        ["", tr("Readers"), tr("Lesions"), tr("Fleiss' kappa")],
        [
            (
                tr("With idps") if arm.assisted else tr("Without idps"),
                [str(arm.readers), f"{arm.lesions:,}", estimate_text(arm.kappa, "ratio")],
            )
            for arm in found.agreement
        ],
        tr("On the lesions that all these readers read."),
    )


def _reader(reader: Reader) -> str:
    name = experience_label(reader.name)  # A group is named after its level.
    return tr("{reader} with idps", reader=name) if reader.assisted else name


def _measure_names(keys: Iterable[str] = HEADLINE) -> list[str]:
    return [tr(HEADLINE[key]) for key in keys]


def _measures(figures: Performance, keys: Iterable[str] = HEADLINE) -> list[str]:
    return [_measure(figures, key) for key in keys]


def _difference_header(keys: Iterable[str]) -> list[str]:
    return [text for name in _measure_names(keys) for text in (name, "p")]


def _differences(comparison: Comparison, keys: Iterable[str]) -> list[str]:
    cells = []
    for key in keys:
        difference = getattr(comparison, key)
        cells += [estimate_text(difference, key, signed=True), p_value(difference.p)]
    return cells

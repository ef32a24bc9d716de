"""A study's figures. Each is drawn once, for the page, the Word file and the journal."""

import math
from collections.abc import Mapping
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fitting.cases import Floats
from fitting.curves import roc
from fitting.intervals import Estimate, auc
from fitting.performance import Performance
from idps.base import N_, sentences, tr
from idps.baseline import NAME as NETWORK
from idps.reports import labelled
from idps.validation.characteristics import in_order, outcome_classes, shown_label
from idps.validation.flow_chart import flow_chart
from idps.validation.metric_text import HEADLINE, estimate_text, figure
from idps.validation.metrics import Validation
from idps.validation.plotting import (
    BLUE,
    GREEN,
    GREY,
    ONE_COLUMN,
    ORANGE,
    TWO_COLUMNS,
    StudyChart,
    chart_style,
    render,
)
from idps.validation.study_tables import (
    READER_MEASURES,
    by_experience,
    cohorts,
    experience_label,
    feature_label,
    feature_values,
    in_label_unit,
)

_CURVE = "{name}, AUC {auc}"
_BOXES = N_("Boxes show the median and the quartiles, and each dot is a lesion.")
_SHAPES = "^vsP"  # for the levels of experience, unless there are more
_PANELS_ACROSS = 4
_NEAR = 0.04  # Readers' labels closer than this would overlap, and are joined.
_LETTER = 0.022  # of the ROC plot's width


def study_charts(study: Validation) -> list[StudyChart]:
    """Return the figures that the study has data for."""
    drawers = (flow_chart, _roc, _readers, _calibration, _features, _wider, _importance, _subgroups)
    with chart_style():
        return [chart for draw in drawers if (chart := draw(study))]


def _roc(study: Validation) -> StudyChart | None:
    if study.performance.auc.value is None:
        return None
    canvas = Figure((ONE_COLUMN, ONE_COLUMN))
    axes = canvas.subplots()
    _square(axes, tr("1 − specificity"), tr("Sensitivity"))
    curves = [
        (title, cohort["roc"], cohort["by_lesion"]["auc"]["value"])
        for title, cohort in reversed(cohorts(study).items())
    ]
    for baseline in study.predictions.baselines:
        if baseline.name == NETWORK:
            points = vars(roc(study.cohort.truth, baseline.calls.score))
            curves.append((tr(NETWORK), points, baseline.performance.auc.value))
    for (name, points, area), colour in zip(curves, (BLUE, GREEN), strict=False):
        label = _CURVE.format(name=name, auc=figure(area, "auc"))
        axes.plot(points["false_positive_rate"], points["sensitivity"], c=colour, label=label)
    axes.plot(*_point(study.performance) or (), "D", c=BLUE, label=tr("At the threshold"))
    labels: dict[tuple[float, float], list[str]] = {}
    readers = sorted(study.readers.readers if study.readers else (), key=lambda r: r.assisted)
    levels = by_experience(reader.experience for reader in readers)
    legend = dict(zip(levels, _SHAPES, strict=False)) if len(levels) <= len(_SHAPES) else {}
    shapes = {reader.name: legend.get(reader.experience, "o") for reader in readers}
    for assisted, group in groupby(readers, lambda reader: reader.assisted):
        placed = {reader.name: point for reader in group if (point := _point(reader.performance))}
        label, face = (
            (tr("Readers with idps"), ORANGE) if assisted else (tr("Readers alone"), "none")
        )
        axes.plot([], [], "o", c=ORANGE, mfc=face, label=label)
        for name, point in placed.items():
            axes.plot(*point, shapes[name], c=ORANGE, mfc=face)
            near = next((other for other in labels if math.dist(other, point) < _NEAR), point)
            labels.setdefault(near, []).append(f"{name}+" if assisted else name)
    _label_points(axes, {point: " ".join(names) for point, names in labels.items()})
    for level, shape in legend.items():
        axes.plot([], [], shape, c=ORANGE, mfc="none", label=experience_label(level))
    axes.legend(loc="lower right")
    caption = tr(
        "ROC curves by lesion. The AUC in this study is {auc}.",
        auc=estimate_text(study.performance.auc, "auc"),
    )
    if readers:
        caption = sentences(
            caption, tr("Each orange mark is a reader, and + marks a reading with idps.")
        )
    return render(canvas, "roc", tr("Discrimination"), caption)


def _label_points(axes: Axes, labels: Mapping[tuple[float, float], str]) -> None:
    """Write each label below its point, or above if one from the left would run into it."""
    ends: list[tuple[float, float]] = []
    for (x, y), text in sorted(labels.items()):
        if is_free := not any(x < end and abs(y - level) < _NEAR for end, level in ends):
            ends.append((x + _LETTER * len(text), y))
        offset = (4, -7 if is_free else 3)
        axes.annotate(text, (x, y), offset, textcoords="offset points", size=6, in_layout=False)


def _readers(study: Validation) -> StudyChart | None:
    if not (study.readers and study.readers.assistance):
        return None
    names = list(dict.fromkeys(reader.name for reader in study.readers.readers))
    canvas = Figure((TWO_COLUMNS, 0.9 + 0.22 * len(names)))
    for axes, key in zip(canvas.subplots(1, 3, sharey=True), READER_MEASURES, strict=True):
        shares = np.full((2, len(names)), np.nan)
        for reader in study.readers.readers:
            value = getattr(reader.performance, key).value
            shares[int(reader.assisted), names.index(reader.name)] = value
        axes.hlines(names, *shares, GREY, linewidth=0.8)
        axes.plot(shares[0], names, "o", c=BLUE, mfc="white", ms=6, label=tr("Without idps"))
        axes.plot(shares[1], names, "o", c=ORANGE, ms=3.5, label=tr("With idps"))
        axes.axvline(
            getattr(study.performance, key).value or 0, c=GREY, ls=":", label=tr("The model")
        )
        axes.set(xlim=(-0.03, 1.03), ylim=(len(names) - 0.5, -0.5), xlabel=tr(HEADLINE[key]))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    canvas.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    caption = tr("Each line joins one reader's results without and with idps.")
    return render(canvas, "readers", tr("Each reader with and without idps"), caption)


def _calibration(study: Validation) -> StudyChart:
    fit, gain = study.calibration, study.decision_curve
    canvas = Figure((TWO_COLUMNS, 3.1))
    left, right = canvas.subplots(1, 2)
    # With a rare outcome, all the bins lie in a corner of the whole square.
    top = min(1.1 * max(max(b.predicted, b.observed.high or 0) for b in fit.bins), 1)
    _square(left, tr("Predicted probability"), tr("Observed share"), top)
    observed, errors = _with_errors([b.observed for b in fit.bins])
    left.errorbar([b.predicted for b in fit.bins], observed, errors, fmt="o-", c=BLUE, lw=0.8)
    right.plot(gain.thresholds, gain.model, c=BLUE, label=tr("The model"))
    right.plot(gain.thresholds, gain.treat_all, "--", c=GREY, label=tr("Act on every lesion"))
    right.axhline(0, c="black", lw=0.8, label=tr("Act on none"))
    most = 1.1 * max(*gain.model, *gain.treat_all, 0.02)
    right.set(xlim=(0, min(max(0.6, 2 * study.model.threshold), 1)), ylim=(-most / 5, most))
    right.set(xlabel=tr("Threshold probability"), ylabel=tr("Net benefit"))
    right.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    right.legend()
    caption = tr(
        "Left: the calibration slope is {slope}, ideally 1, and the intercept {intercept}, ideally "
        "0. The Brier score is {brier}. Right: the model helps where its curve lies above both "
        "others.",
        slope=estimate_text(fit.slope, "ratio"),
        intercept=estimate_text(fit.intercept, "ratio"),
        brier=estimate_text(fit.brier, "score"),
    )
    return render(canvas, "calibration", tr("Calibration and net benefit"), caption)


def _features(study: Validation) -> StudyChart | None:
    if not (features := feature_values(study)):
        return None
    rows = math.ceil(len(features) / _PANELS_ACROSS)
    canvas = Figure((TWO_COLUMNS, 1.5 * rows), layout="none")  # type: ignore[arg-type]
    # Fixed margins, since laying out this many panels takes longer than drawing them.
    canvas.subplots_adjust(0.07, 0.16 / rows, 0.98, 1 - 0.22 / rows, wspace=0.36, hspace=0.6)
    for place, (feature, classes) in enumerate(features.items(), 1):
        axes = canvas.add_subplot(rows, _PANELS_ACROSS, place)
        _boxes(axes, {name: in_label_unit(values, feature) for name, values in classes.items()})
        axes.set_title(feature_label(feature).replace(" (", "\n("), size=7, y=1)
        axes.tick_params(labelsize=6)
        axes.yaxis.set_major_locator(MaxNLocator(3))
        axes.ticklabel_format(axis="y", style="plain", useOffset=False)
    return render(canvas, "features", tr("Features by pathology"), tr(_BOXES))


def _wider(study: Validation) -> StudyChart | None:
    if (risk := study.predictions.wider) is None or study.model.outcome:
        return None
    canvas = Figure((ONE_COLUMN, 2.6))
    axes = canvas.subplots()
    _boxes(axes, {name: risk[own] for name, own in outcome_classes(study.cohort).items()})
    axes.set(ylim=(-0.02, 1.02), xlabel=tr("Pathology"), ylabel=tr("Probability of MM or deeper"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    truth = np.array([case.finding.wider for case in study.cohort.cases], float)
    known = ~np.isnan(truth)
    area = auc(truth[known] == 1, risk[known], study.cohort.patients[known])
    caption = tr(
        "The AUC for MM or deeper against EP-LPM is {auc}.", auc=estimate_text(area, "auc")
    )
    if study.is_cross_validated:
        caption = sentences(caption, tr("The probabilities are out of fold."))
    return render(
        canvas, "mm-or-deeper", tr("Probability of MM or deeper"), sentences(caption, tr(_BOXES))
    )


def _importance(study: Validation) -> StudyChart | None:
    labels = {feature.name: tr(feature.label) for feature in study.model.features}
    sizes = {labels[f.name]: f.mean_absolute for f in study.importance if f.mean_absolute}
    if not sizes:
        return None
    canvas = Figure((ONE_COLUMN, 0.6 + 0.18 * len(sizes)))
    axes = canvas.subplots()
    axes.bar_label(axes.barh([*sizes], [*sizes.values()], color=BLUE), fmt="%.2f", padding=2)
    axes.set(xlabel=tr("Mean absolute SHAP value"), ylim=(len(sizes) - 0.4, -0.6))
    caption = tr("Global SHAP: each feature's mean absolute contribution, in log-odds.")
    description = "; ".join(f"{label}: {size:.2f}" for label, size in sizes.items())
    return render(canvas, "importance", tr("Feature importance"), caption, description)


def _subgroups(study: Validation) -> StudyChart | None:
    rows = {
        f"{labelled(shown_label(name), shown_label(level))} (n = {own.lesions:,})": own.auc
        for name, groups in study.subgroups.items()
        for level in in_order(groups)
        if (own := groups[level]).auc.value is not None
    }
    if len(rows) < 2:
        return None
    canvas = Figure((TWO_COLUMNS, 0.6 + 0.18 * len(rows)))
    axes = canvas.subplots()
    areas, errors = _with_errors([*rows.values()])
    axes.errorbar(areas, [*rows], xerr=errors, fmt="s", c=BLUE)
    axes.axvline(study.performance.auc.value or 0, c=GREY, ls=":")
    axes.set(xlabel="AUC", xlim=(0, 1.01), ylim=(len(rows) - 0.4, -0.6))
    caption = tr(
        "Bars are 95% intervals, and the dotted line is the whole cohort's AUC. A subgroup with "
        "only one outcome has no AUC."
    )
    return render(canvas, "subgroups", tr("AUC by subgroup"), caption)


def _square(axes: Axes, across: str, up: str, top: float = 1.0) -> None:
    ends = (-0.02 * top, 1.02 * top)
    axes.plot([0, top], [0, top], "--", c=GREY, lw=0.6)
    axes.set(xlim=ends, ylim=ends, xlabel=across, ylabel=up, aspect="equal")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))


def _boxes(axes: Axes, classes: Mapping[str, Floats]) -> None:
    for place, values in enumerate(classes.values()):
        # Sorted, so that no lesion's row of features can be rebuilt from the PDF.
        spread = np.random.default_rng(0).uniform(-0.2, 0.2, len(values))
        axes.plot(place + spread, np.sort(values), ".", c=BLUE, ms=5, alpha=0.6, mew=0)
        if len(values):
            low, middle, high = np.percentile(values, [25, 50, 75])
            xs = place + 0.3 * np.array([1, -1, -1, 1, 1, -1, -1])
            axes.plot(xs, [middle, middle, low, low, high, high, middle], c="black", lw=0.7)
    axes.set_xticks(range(len(classes)), [*classes])


def _point(figures: Performance) -> tuple[float, float] | None:
    sensitivity, specificity = figures.sensitivity.value, figures.specificity.value
    return None if sensitivity is None or specificity is None else (1 - specificity, sensitivity)


def _with_errors(estimates: list[Estimate]) -> tuple[Floats, Floats]:
    values, *ends = np.array([(e.value, e.low, e.high) for e in estimates], float).T
    return values, np.abs(np.array(ends) - values)

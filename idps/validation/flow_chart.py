"""The flow chart of a study: which lesions and images were analysed, and why not the others."""

import textwrap
from itertools import groupby

from matplotlib.figure import Figure

from idps.base import current_language, tr
from idps.reports import labelled, sentence
from idps.validation.characteristics import outcome_classes
from idps.validation.metrics import Validation
from idps.validation.plotting import GREY, ONE_COLUMN, StudyChart, render
from idps.validation.translatable import translated

_LINE, _GAP, _PADDING = 0.145, 0.16, 0.06  # inches
_INDENT = 0.55
_LETTERS, _WIDE_LETTERS = 50, 24  # in a line of English, and of Chinese or Japanese


def flow_boxes(study: Validation) -> list[list[str]]:
    """Return the lines of each box: all the lesions, each step of exclusion, and the study."""
    cohort, found = study.cohort, study.performance
    first = [
        _counted(tr("Lesions"), len(cohort.everyone)),
        _counted(tr("Rows of pathology"), cohort.rows),
    ]
    if cohort.unmatched:
        first.append(_counted(tr("Rows that matched no lesion"), len(cohort.unmatched)))
    boxes = [first]
    for step, group in groupby(cohort.exclusions, lambda line: line.step):
        lines = list(group)
        boxes.append([_counted(tr(step), sum(line.lesions for line in lines))])
        for line in lines:
            positive = (
                f" ({labelled(study.model.positive, f'{line.positive:,}')})"
                if line.positive
                else ""
            )
            boxes[-1].append(_counted(translated(line.reason), line.lesions) + positive)
    last = [
        _counted(tr("Lesions analysed"), found.lesions),
        *(_counted(name, int(own.sum())) for name, own in outcome_classes(cohort).items()),
        _counted(tr("Patients"), found.patients),
    ]
    if study.by_image:
        frames = sum(len(case.lesion.frames) for case in cohort.cases)
        last.append(_counted(tr("Images analysed"), study.by_image.lesions))
        if blind := cohort.review.blind_frames:
            last.append(_counted(tr("Images left out blind to the results"), blind))
        if unused := frames - blind - study.by_image.lesions:
            last.append(_counted(tr("Images rejected, left out or repeated"), unused))
    if regrouped := cohort.review.regrouped_blind:
        last.append(_counted(tr("Lesions grouped blind to the results"), regrouped))
    return [*boxes, last]


def flow_chart(study: Validation) -> StudyChart:
    boxes = flow_boxes(study)
    width = _LETTERS if current_language() == "en" else _WIDE_LETTERS
    wrapped = [
        [part for line in box for part in textwrap.wrap(line, width, subsequent_indent="   ")]
        for box in boxes
    ]
    heights = [len(lines) * _LINE + 2 * _PADDING for lines in wrapped]
    total = sum(heights) + _GAP * (len(boxes) - 1) + 2 * _PADDING
    figure = Figure((ONE_COLUMN, total), layout="none")  # type: ignore[arg-type]
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, ONE_COLUMN), ylim=(total, 0))
    axes.set_axis_off()

    def arrow(start: tuple[float, float], end: tuple[float, float]) -> None:
        shape = {"arrowstyle": "-|>", "color": "black", "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", end, start, arrowprops=shape)

    top, right = _PADDING, ONE_COLUMN - _PADDING
    for place, (lines, height) in enumerate(zip(wrapped, heights, strict=True)):
        is_exclusion = 0 < place < len(boxes) - 1
        left, colour = (_INDENT, GREY) if is_exclusion else (_PADDING, "black")
        corners = [left, right, right, left], [top, top, top + height, top + height]
        axes.fill(*corners, facecolor="white", edgecolor=colour, linewidth=0.8)
        for row, line in enumerate(lines):
            y = top + _PADDING + (row + 0.5) * _LINE
            axes.text(left + _PADDING, y, line, va="center", weight="normal" if row else "bold")
        if is_exclusion:
            arrow((_INDENT / 2, top + height / 2), (left, top + height / 2))
        top += height + _GAP
    arrow((_INDENT / 2, _PADDING + heights[0]), (_INDENT / 2, total - _PADDING - heights[-1]))
    caption = tr("Lesions that left the study are counted at the first step that excluded them.")
    description = "; ".join(line for box in boxes for line in box)
    return render(figure, "flow", tr("Flow of cases"), caption, description)


def _counted(label: str, number: int) -> str:
    return labelled(sentence(label), f"{number:,}")

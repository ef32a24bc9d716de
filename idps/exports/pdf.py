"""Lay out a lesion's report on one or two A4 pages, without a browser."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from reportlab import rl_config
from reportlab.lib.colors import HexColor, white
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Frame, KeepInFrame

from idps.base import LANGUAGES, current_language, sentences, tr, tr_stored
from idps.exports import typesetting as ts
from idps.exports.character_sets import plain
from idps.exports.fonts import LOCK, for_pdf
from idps.exports.typesetting import Bold, PaintedBox, everywhere, grid, note, panel, text
from idps.reports import (
    RESEARCH_ONLY,
    TEXT,
    FeatureLine,
    FeatureTable,
    FrameFigure,
    Gauge,
    LesionSummary,
    ReportContent,
    full_stop,
    glossary,
    labelled,
    legend,
)
from idps.version import __version__

_MARGIN, _FOOT = 36, 48
_WIDTH, _HEIGHT = A4[0] - 2 * _MARGIN, A4[1] - _MARGIN - _FOOT
_GAP, _BARS = 12, 104
_GUTTER = ("RIGHTPADDING", (0, 0), (0, 0), _GAP)
_OTHER_FRAMES = 3
_LISTED = 8  # lines of corrections, or of frames left out
_FOOTER_TITLE = 48  # characters


def render_pdf(report: ReportContent) -> bytes:
    """The same result gives the same bytes. A page that is too full is scaled down, never cut."""
    summary = report.summary
    first = [_masthead(summary), _lead(report)]
    if report.change:
        change = Bold(tr(TEXT["change"])), f" {report.change} {tr(TEXT['not_advice'])}"
        first.append(text(*change, size=8, before=8))
    first += [_basis(summary), *_close_ups(report)]
    rest = _features(report.features, summary) if report.features else []
    rest += [*_other_frames(report), *_lists(report)]
    rest.append(note(glossary(summary.lesion.model), before=12))
    pages = [first, rest] if report.figures else [first + rest]

    buffer = io.BytesIO()
    with LOCK, _binary_streams():
        canvas = Canvas(
            buffer,
            pagesize=A4,
            invariant=True,
            pageCompression=1,
            lang=LANGUAGES[current_language()],
        )
        canvas.setTitle(plain(summary.title))
        canvas.setSubject(plain(sentences(full_stop(summary.words.title), summary.notice)))
        canvas.setAuthor("idps")
        canvas.setCreator(f"idps {__version__}")
        for number, page in enumerate(pages, 1):
            _place(canvas, page, _FOOT, _HEIGHT)
            _place(canvas, [_footer(summary, f"{number} / {len(pages)}")], 16, 26)
            canvas.showPage()
        canvas.save()
    return buffer.getvalue()


@contextmanager
def _binary_streams() -> Iterator[None]:
    """By default ReportLab encodes images as ASCII, a quarter larger and in pure Python."""
    before, rl_config.useA85 = rl_config.useA85, 0
    try:
        yield
    finally:
        rl_config.useA85 = before


def _place(canvas: Canvas, parts: Sequence[Flowable], bottom: float, height: float) -> None:
    frame = Frame(_MARGIN, bottom, _WIDTH, height, 0, 0, 0, 0)
    if not frame.add(KeepInFrame(_WIDTH, height - 1, list(parts), mode="shrink"), canvas):
        raise ValueError("the page does not fit")


def _heading(title: str, explanation: str) -> list[Flowable]:
    return [text(Bold(title), size=11, before=13), note(explanation)]


def _masthead(summary: LesionSummary) -> Flowable:
    name = [note(Bold(summary.words.title)), text(Bold(summary.title), size=15, before=1)]
    words = [
        text(Bold(tr("For research only").upper()), size=7.5),
        note(tr("Preliminary, unverified")),
    ]
    stamp = panel([words], [96], white, everywhere("BOX", 0.6, ts.INK), pad=5)
    return grid([[name, stamp]], [_WIDTH - 96, 96], _GUTTER)


def _footer(summary: LesionSummary, page: str) -> Flowable:
    title = summary.title
    short = title if len(title) <= _FOOTER_TITLE else f"…{title[-_FOOTER_TITLE:]}"
    line = note(" · ".join([short, tr("For research only"), summary.software]))
    return grid([[line, note(page, right=True)]], [_WIDTH - 30, 30])


def _lead(report: ReportContent) -> Flowable:
    if not report.figures:
        return grid([[_prediction(report.summary, _WIDTH)]], [_WIDTH], before=10)
    half = (_WIDTH - _GAP) / 2
    image = _frame(report.figures[0], half)
    if report.summary.lesion.model.modality.has_vessels:
        image.append(PaintedBox(half, 9, _paint_legend, before=3))
    image.append(note(tr(TEXT["patches"]), before=2))
    cells = [_prediction(report.summary, half), image]
    return grid([cells], [half + _GAP, half], _GUTTER, before=10)


def _prediction(summary: LesionSummary, width: float) -> list[Flowable]:
    def aside(line: str, style: str) -> Flowable:
        tone, tint = map(HexColor, ts.TONES[style])
        edge = everywhere("LINEBEFORE", 2, tone, "butt")
        return panel([[text(line, size=8)]], [width], tint, edge, pad=5, before=6)

    parts = [_verdict(summary, width), *(aside(line, "not-excluded") for line in summary.cautions)]
    if summary.correction:
        parts.append(aside(Bold(summary.correction), "no-call"))
    facts = [part for fact in summary.facts for part in (" · ", f"{fact.label} ", Bold(fact.value))]
    parts.append(text(*facts[1:], before=7))
    if rows := [[ts.triangle(item.raises), text(item.text, size=8.2)] for item in summary.reasons]:
        rule = ("LINEABOVE", (0, 0), (-1, 0), 0.4, ts.RULE)
        parts.append(grid(rows, [12, width - 12], everywhere("TOPPADDING", 4), rule, before=5))
    elif summary.call.made:
        parts.append(text(tr(TEXT["no_reason"]), before=5))
    return parts


def _verdict(summary: LesionSummary, width: float) -> Flowable:
    tone, tint = map(HexColor, ts.TONES[summary.call.style])
    parts: list[Flowable] = [text(Bold(summary.headline), size=16, colour=tone)]
    if summary.why_no_call:
        parts.append(text(Bold(summary.why_no_call), size=10, before=6))
    parts.append(text(summary.meaning, before=4))
    if not summary.gauges:
        return panel([parts], [width], tint, everywhere("BOX", 1.2, tone, None, (4, 3)), pad=12)

    def label(gauge: Gauge, size: float) -> Flowable:
        cells = [text(gauge.label), text(Bold(gauge.text), size=size, colour=tone, right=True)]
        return grid([cells], [width - 86, 66], everywhere("VALIGN", "BOTTOM"), before=4)

    main, *others = summary.gauges
    parts += [
        label(main, 19),
        ts.bar(width - 20, main.probability, tone, mark=summary.lesion.model.threshold),
        note(summary.threshold_note, before=4),
    ]
    for gauge in others:
        parts += [label(gauge, 10), ts.bar(width - 20, gauge.probability, ts.SOFT)]
    return panel([parts], [width], tint, everywhere("LINEABOVE", 3, tone, "butt"), pad=10)


def _basis(summary: LesionSummary) -> Flowable:
    terms = {
        tr("What the model was fitted on"): tr_stored(summary.lesion.model.fitted_on),
        tr("For research only"): tr(RESEARCH_ONLY),
        tr("What it assumes"): summary.assumption,
    }
    cells = [
        [text(Bold(name.upper()), size=6.5, colour=ts.SOFT), text(term, size=7.8, before=1)]
        for name, term in terms.items()
    ]
    return panel(cells, [_WIDTH * share for share in (0.46, 0.27, 0.27)], ts.WASH, before=9)


def _frame(figure: FrameFigure, width: float) -> list[Flowable]:
    overlay = figure.overlay
    windows = [(item.letter, item.window) for item in figure.close_ups]
    image = ts.photograph(
        overlay.annotated(), width, overlay.scale_bar(overlay.labels.shape[1]), windows
    )
    notes = [*figure.notes, figure.corrections, tr(TEXT["gone"]) if overlay.source_missing else ""]
    return [image, note(Bold(figure.title), *(f" · {n}" for n in notes if n), before=3)]


def _paint_legend(canvas: Canvas) -> None:
    x = 0.0
    canvas.setLineWidth(0.4)
    canvas.setStrokeColor(ts.SOFT)
    for name, colour in legend().items():
        canvas.setFillColor(HexColor(colour))
        canvas.circle(x + 3.2, 3.6, 3.2, fill=1)
        canvas.setFillColor(ts.INK)
        for face, stretch in for_pdf(name):
            canvas.setFont(face.name, 7.3)
            canvas.drawString(x + 9, 1, stretch)
            x += canvas.stringWidth(stretch)
        x += 18


def _close_ups(report: ReportContent) -> list[Flowable]:
    side = (_WIDTH - _GAP - 4) / 4
    cells: list[Any] = []
    for item in report.close_ups:
        pair = [
            note(tr(TEXT["gone"])) if rgb is None else ts.photograph(rgb, side, item.scale_bar)
            for rgb in (item.plain, item.marked)
        ]
        title = text(Bold(f"{item.letter} · {item.title}"), f" · {item.frame}", size=8, before=3)
        cells.append([grid([pair], [side + 2, side]), title, note(item.sizes)])
    if not cells:
        return []
    rows = [[*cells[at : at + 2], ""][:2] for at in range(0, len(cells), 2)]
    table = grid(rows, [(_WIDTH + _GAP) / 2, (_WIDTH - _GAP) / 2], everywhere("TOPPADDING", 5))
    return [*_heading(report.close_ups_heading, tr(TEXT["close_ups"])), table]


def _other_frames(report: ReportContent) -> Iterator[Flowable]:
    shown, column = report.figures[: 1 + _OTHER_FRAMES], (_WIDTH + _GAP) / _OTHER_FRAMES
    if cells := [_frame(figure, column - _GAP) for figure in shown[1:]]:
        yield from _heading(tr(TEXT["other_frames"]), tr(TEXT["order"]))
        yield grid([cells], [column] * (len(cells) - 1) + [column - _GAP], before=5)
    if unshown := report.unshown_note(len(shown)):
        yield note(unshown, before=5)


def _features(features: FeatureTable, summary: LesionSummary) -> list[Flowable]:
    directions = [
        text(Bold(f"← {summary.words.lowers}"), size=7.3, colour=ts.LOWERS),
        text(Bold(f"{summary.words.raises} →"), size=7.3, colour=ts.RAISES, right=True),
    ]
    head = [note(Bold(tr("Feature"))), note(Bold(tr("Value")), right=True), note(Bold(tr("Unit")))]
    head += [grid([directions], [_BARS / 2] * 2), note(Bold("SHAP"), right=True)]
    widths = [64, 56, _BARS, 42] if summary.call.made else [64, 56]
    table = grid(
        [row[: len(widths) + 1] for row in (head, *map(_feature_row, features.lines))],
        [_WIDTH - sum(widths), *widths],
        everywhere("VALIGN", "MIDDLE"),
        everywhere("TOPPADDING", 2.2),
        everywhere("BOTTOMPADDING", 2.2),
        everywhere("LINEBELOW", 0.4, ts.RULE),
        ("LINEBELOW", (0, 0), (-1, 0), 0.6, ts.INK),
        ("LEFTPADDING", (2, 0), (2, -1), 5),
        before=4,
    )
    total = note(features.total, before=4, right=True)
    return [*_heading(features.title, features.note), table, total]


def _feature_row(line: FeatureLine) -> list[Any]:
    def paint(canvas: Canvas) -> None:
        length = line.bar or 0
        canvas.setFillColor(ts.RAISES if length > 0 else ts.LOWERS)
        canvas.rect(_BARS / 2, 3, _BARS / 2 * length, 7, stroke=0, fill=1)
        canvas.setFillColor(ts.SOFT)
        canvas.rect(_BARS / 2 - 0.15, -6, 0.3, 25, stroke=0, fill=1)

    name = [text(Bold(line.label), size=8), text(line.meaning, size=6.8, colour=ts.SOFT)]
    value = [text(line.value, right=True), *([note(line.was, right=True)] if line.was else [])]
    shap = note(line.shap, right=True) if line.bar is None else text(line.shap, right=True)
    return [name, value, note(line.unit), PaintedBox(_BARS, 13, paint), shap]


def _lists(report: ReportContent) -> Iterator[Flowable]:
    lists = [(tr("Corrections"), tr("What a person changed."), report.summary.corrections)]
    for section in report.left_out:
        rows = [
            sentences(full_stop(labelled(row.frames, row.reason)), row.when) for row in section.rows
        ]
        lists.append((section.title, section.note, rows))
    for title, remark, lines in lists:
        if lines:
            yield from _heading(title, remark)
            yield from (text(line, size=8, before=2) for line in lines[:_LISTED])
        if more := len(lines[_LISTED:]):
            rest = tr("And {count} more, which the HTML report lists.")
            yield note(rest.format(count=f"{more:,}"), before=2)

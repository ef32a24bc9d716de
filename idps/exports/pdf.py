"""A lesion's report on one or two A4 pages, without a browser."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from reportlab import rl_config
from reportlab.lib.colors import HexColor, white
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Frame, KeepInFrame

from idps.exports import pdf_figures as figures
from idps.exports import typesetting as ts
from idps.exports.fonts import LOCK
from idps.exports.lesion_summary import LesionSummary
from idps.exports.typesetting import Bold, everywhere, grid, note, panel, text
from idps.reports import RESEARCH_ONLY, percent, sentence
from idps.version import __version__

_MARGIN, _FOOT = 36, 48
_WIDTH, _HEIGHT = A4[0] - 2 * _MARGIN, A4[1] - _MARGIN - _FOOT
_GAP = 14
_LISTED = 8  # lines of corrections, or of frames left out
_FOOTER_ID = 40  # characters
_GLOSSARY = (
    "EP epithelium · LPM lamina propria · MM muscularis mucosae · SM submucosa · "
    "JES Japan Esophageal Society · "
)


def render_pdf(summary: LesionSummary) -> bytes:
    """The same result gives the same bytes. A page that is too full is scaled down, never cut."""
    content = summary.content
    first = [_masthead(summary), _lead(summary), *_change(summary), _basis(summary)]
    first += figures.close_ups(content, _WIDTH)
    rest = figures.features(content, _WIDTH) if content["pooled"] else []
    rest += [*figures.other_frames(content, _WIDTH), *_lists(summary)]
    if content["has_vessels"]:
        glossary = _GLOSSARY * (not summary.lesion.model.outcome) + "AVA avascular area"
        rest.append(note(glossary, before=12))
    pages = [first, rest] if content["plates"] else [first + rest]

    buffer = io.BytesIO()
    with LOCK, _binary_streams():
        canvas = Canvas(buffer, pagesize=A4, invariant=True, pageCompression=1, lang="en-GB")
        canvas.setTitle(f"Lesion {summary.name}")
        canvas.setSubject(f"{summary.title}. {summary.notice}")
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
    """By default ReportLab spells pictures out in ASCII, a quarter larger and in pure Python."""
    before, rl_config.useA85 = rl_config.useA85, 0
    try:
        yield
    finally:
        rl_config.useA85 = before


def _place(canvas: Canvas, parts: Sequence[Flowable], bottom: float, height: float) -> None:
    frame = Frame(_MARGIN, bottom, _WIDTH, height, 0, 0, 0, 0)
    if not frame.add(KeepInFrame(_WIDTH, height - 1, list(parts), mode="shrink"), canvas):
        raise ValueError("the page does not fit")


def _masthead(summary: LesionSummary) -> Flowable:
    name = [note(Bold(summary.title)), text("Lesion ", Bold(summary.name), size=15, before=1)]
    words = [text(Bold("FOR RESEARCH ONLY"), size=7.5), note("Preliminary, unverified")]
    stamp = panel([words], [96], white, everywhere("BOX", 0.6, ts.INK), pad=5)
    return grid([[name, stamp]], [_WIDTH - 96, 96], ("RIGHTPADDING", (0, 0), (0, 0), _GAP))


def _footer(summary: LesionSummary, page: str) -> Flowable:
    name = summary.name
    short = name if len(name) <= _FOOTER_ID else f"…{name[-_FOOTER_ID:]}"
    said = note(f"Lesion {short} · For research only · {summary.software}")
    return grid([[said, note(page, right=True)]], [_WIDTH - 30, 30])


def _lead(summary: LesionSummary) -> Flowable:
    content = summary.content
    if not content["plates"]:
        return grid([[_call(summary, _WIDTH)]], [_WIDTH], before=10)
    half = (_WIDTH - _GAP) / 2
    picture = figures.frame_figure(content, content["plates"][0], half)
    picture += [figures.legend(content, half)] * content["has_vessels"]
    picture.append(note("Black patches in a frame cover what may be text.", before=2))
    return grid([[_call(summary, half), picture]], [half + _GAP, half], _gutter(), before=10)


def _gutter() -> tuple:
    return ("RIGHTPADDING", (0, 0), (0, 0), _GAP)


def _call(summary: LesionSummary, width: float) -> list[Flowable]:
    content = summary.content
    parts = [_verdict(summary, width)]
    if summary.corrections:
        parts.append(_aside([text(Bold(summary.corrections[0]), size=8)], width, "no-call"))
    called = content["called"]
    parts.append(_facts(summary))
    rows = [
        [ts.triangle(reason.raises), text(finding, size=8.2)]
        for reason, finding in zip(content["reasons"], summary.findings, strict=True)
    ]
    if rows:
        rule = ("LINEABOVE", (0, 0), (-1, 0), 0.4, ts.RULE)
        parts.append(grid(rows, [12, width - 12], everywhere("TOPPADDING", 4), rule, before=5))
    elif called:
        still = "No feature moves the probability far from the model’s starting point."
        parts.append(text(still, before=5))
    return parts + [_aside([text(c, size=8)], width, "not-excluded") for c in summary.cautions]


def _facts(summary: LesionSummary) -> Flowable:
    content = summary.content
    called, counts, used = content["called"], content["counts"], content["usable"]
    facts = {
        f"Worst JES type{' seen' * (not called)}": summary.lesion.jes_type,
        "ME-NBI frames": counts.me_nbi is not None and f"{counts.me_nbi:,} of {counts.total:,}",
        f"Frames {'used' if called else 'assessable'}": f"{used:,} of {counts.total:,}",
        "Spoilt views": counts.spoilt,
        "Could not be read": counts.failed,
    }
    words = [
        part for name, fact in facts.items() if fact for part in (" · ", f"{name} ", Bold(fact))
    ]
    return text(*words[1:], before=7)


def _verdict(summary: LesionSummary, width: float) -> Flowable:
    content, lesion, model = summary.content, summary.lesion, summary.lesion.model
    tone, tint = map(HexColor, ts.TONES[content["call"].style])
    parts: list[Flowable] = [text(Bold(summary.headline), size=16, colour=tone)]
    if not content["called"]:
        if lesion.reason:
            parts.append(text(Bold(f"{sentence(lesion.reason)}."), size=10, before=6))
        parts.append(text(content["gloss"], before=5))
        return panel([parts], [width], tint, everywhere("BOX", 1.2, tone, None, (4, 3)), pad=12)

    inner, positive, decimals = width - 20, content["positive"], content["decimals"]

    def figure(name: str, probability: float, size: float, before: float) -> Flowable:
        number = text(Bold(percent(probability, decimals)), size=size, colour=tone, right=True)
        cells = [text("Probability of ", Bold(name)), number]
        return grid([cells], [inner - 76, 76], everywhere("VALIGN", "BOTTOM"), before=before)

    chance = lesion.probability or 0
    threshold = f"{positive} is called from {percent(model.threshold, decimals)}, at the line"
    parts += [
        text(content["gloss"], before=4),
        figure(positive if model.outcome else f"deep invasion ({positive})", chance, 19, 4),
        ts.bar(inner, chance, tone, mark=model.threshold),
        note(threshold, before=4),
    ]
    if lesion.p_mm_or_deeper is not None and not model.outcome:
        parts.append(figure("MM or deeper", lesion.p_mm_or_deeper, 10, 3))
        parts.append(ts.bar(inner, lesion.p_mm_or_deeper, ts.SOFT))
    return panel([parts], [width], tint, everywhere("LINEABOVE", 3, tone, "butt"), pad=10)


def _aside(parts: list[Flowable], width: float, style: str) -> Flowable:
    tone, tint = map(HexColor, ts.TONES[style])
    edge = everywhere("LINEBEFORE", 2, tone, "butt")
    return panel([parts], [width], tint, edge, pad=5, before=6)


def _change(summary: LesionSummary) -> list[Flowable]:
    change, remark = summary.content["change"], summary.content["change_note"]
    title = Bold("The smallest change that would alter the call. ")
    return [text(title, f"{change} {remark}", size=8, before=8)] if change else []


def _basis(summary: LesionSummary) -> Flowable:
    terms = {
        "WHAT THE MODEL WAS FITTED ON": summary.basis,
        "FOR RESEARCH ONLY": RESEARCH_ONLY,
        "WHAT IT ASSUMES": summary.content["assumption"],
    }
    cells = [
        [text(Bold(name), size=6.5, colour=ts.SOFT), text(said, size=7.8, before=1)]
        for name, said in terms.items()
    ]
    return panel(cells, [_WIDTH * share for share in (0.5, 0.28, 0.22)], ts.WASH, before=9)


def _lists(summary: LesionSummary) -> Iterator[Flowable]:
    lists = [("Corrections", "What a person changed.", list(summary.corrections[1:]))]
    for section in summary.content["left_out"]:
        rows = [
            f"{row.frames}{f' (at {row.when})' if row.when else ''}: {row.reason}."
            for row in section.rows
        ]
        lists.append((section.title, section.note, rows))
    for title, remark, lines in lists:
        if lines:
            yield from figures.heading(title, remark)
            yield from (text(line, size=8, before=2) for line in lines[:_LISTED])
        if more := len(lines[_LISTED:]):
            yield note(f"And {more:,} more, which the HTML report lists.", before=2)

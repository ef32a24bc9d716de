"""One frame of the annotated video, laid out as the page is."""

import numpy as np
from PIL import Image

from idps.base import sentences, tr, tr_stored
from idps.core import ModelInfo
from idps.live.cards import ONE_FRAME, RESEARCH_ONLY, TONES, Card, CardRow, empty_rows
from idps.live.display_state import DisplaySnapshot
from idps.live.field_tracking import Rgb
from idps.live.text_painter import INK, TextPainter

SIZE = WIDTH, HEIGHT = 1600, 900
PANE_PX = 552

_GROUND, _PANEL, _RULE = (9, 12, 17), (20, 26, 34), (39, 48, 59)
_SOFT = (154, 167, 181)
_PUSHES = {1: TONES["deep"], -1: TONES["shallow"]}
_LEFT, _RIGHT, _GAP = 22, WIDTH - 22, 16
_PANES_TOP = 256
_LONG_GLOSS = 160  # bytes, so that an ideograph counts as wider than a letter
_SMALL = 20  # the smallest text: 16 px on a screen of 1280×720
_EVIDENCE_LEFT = _LEFT + PANE_PX + _GAP
_FEATURES_LEFT = _EVIDENCE_LEFT + PANE_PX + _GAP


def draw_scene(scene: DisplaySnapshot, model: ModelInfo, evidence: Rgb | None) -> Rgb:
    """Draw all but the moving image. It seldom changes, so reuse it for `with_image`."""
    image = Image.new("RGB", SIZE, _GROUND)
    pen, card = TextPainter(image), scene.card
    pen.write_line((_LEFT, 36), "idps", 22, bold=True)
    pen.write_line((_LEFT + 76, 36), tr(scene.signal.value), _SMALL, _SOFT)
    pen.write_line((_RIGHT, 36), tr(RESEARCH_ONLY).upper(), _SMALL, bold=True, ending=True)
    _result(pen, scene)
    pen.write_line((_LEFT, _PANES_TOP - 12), tr("Source"), _SMALL, _SOFT)
    _caption(pen, card)
    for left in (_LEFT, _EVIDENCE_LEFT):
        box = (left - 1, _PANES_TOP - 1, left + PANE_PX, _PANES_TOP + PANE_PX)
        pen.rectangle(box, (0, 0, 0), _RULE)
    _features(pen, card.rows if card else empty_rows(model), card)
    name = tr("Model {name} {version}.", name=model.name, version=model.version)
    basis = sentences(name, tr_stored(model.fitted_on), tr(ONE_FRAME))
    pen.write_paragraph((_LEFT, 864), basis, _SMALL, _SOFT, width=_RIGHT - _LEFT, most=2)
    canvas = np.array(image)
    _paste(canvas, evidence, _EVIDENCE_LEFT)
    return canvas


def with_image(canvas: Rgb, rgb: Rgb | None) -> Rgb:
    """A copy of `canvas` with the source's image, of at most `PANE_PX` a side, in its place."""
    canvas = canvas.copy()
    _paste(canvas, rgb, _LEFT)
    return canvas


def _paste(canvas: Rgb, rgb: Rgb | None, left: int) -> None:
    if rgb is not None:
        height, width = rgb.shape[:2]
        x, y = left + (PANE_PX - width) // 2, _PANES_TOP + (PANE_PX - height) // 2
        canvas[y : y + height, x : x + width] = rgb


def _result(pen: TextPainter, scene: DisplaySnapshot) -> None:
    card = scene.card
    heading, sentence = (card.headline, card.meaning) if card else scene.notice
    tone = TONES[card.style] if card else _SOFT
    pen.rectangle((_LEFT, 54, _RIGHT, 210), _PANEL)
    pen.rectangle((_LEFT, 54, _LEFT + 9, 210), tone if card else _RULE)
    right = _RIGHT - 24
    if card and card.probability:
        right -= 330
        pen.write_line(
            (right, 104),
            tr("Probability of {positive}", positive=card.positive),
            20,
            _SOFT,
            width=330,
        )
        pen.write_line((right, 162), card.probability, 54, tone, bold=True)
        pen.write_line((right, 190), card.threshold, _SMALL, _SOFT)
    if card and card.finding:
        right -= 200
        colour = TONES["not-excluded"] if card.finding.caution else INK
        pen.write_line((right, 104), card.finding.name, 20, _SOFT, width=190)
        pen.write_line((right, 162), card.finding.value, 54, colour, bold=True, width=190)
    left = _LEFT + 36
    pen.write_line((left, 124), heading, 54, tone, bold=True, width=right - left - 24)
    top, size, most = (162, 21, 2) if len(sentence.encode()) < _LONG_GLOSS else (152, 19, 3)
    pen.write_paragraph((left, top), sentence, size, INK, width=right - left - 24, most=most)


def _caption(pen: TextPainter, card: Card | None) -> None:
    baseline, right = _PANES_TOP + PANE_PX + 24, _EVIDENCE_LEFT + PANE_PX
    for name, colour in reversed(card.legend if card else ()):
        right -= pen.write_line((right, baseline), name, _SMALL, _SOFT, ending=True) + 16
        pen.rectangle((right, baseline - 11, right + 11, baseline), colour)
        right -= 10
    title, colour = (card.title, INK) if card else (tr("Evidence"), _SOFT)
    pen.write_line((_EVIDENCE_LEFT, _PANES_TOP - 12), title, _SMALL, colour, width=PANE_PX)


def _features(pen: TextPainter, rows: list[CardRow], card: Card | None) -> None:
    baseline = _PANES_TOP - 12
    pen.write_line((_FEATURES_LEFT, baseline), tr("Features"), _SMALL, _SOFT)
    if card and card.probability:
        for x, push, word in ((_RIGHT - 190, 1, tr("raises")), (_RIGHT - 90, -1, tr("lowers"))):
            _arrow(pen, (x, baseline), push)
            pen.write_line((x + 22, baseline), word, _SMALL, _SOFT)
    step = PANE_PX / len(rows)
    for place, row in enumerate(rows):
        top = round(_PANES_TOP + place * step)
        baseline = round(top + step / 2 + 7)
        colour = INK if row.weighted and card else _SOFT
        pen.line((_FEATURES_LEFT, top - 1, _RIGHT, top - 1), _RULE)
        _arrow(pen, (_RIGHT - 15, baseline), row.push)
        number, _, unit = row.value.partition(" ")
        right = _RIGHT - 24
        right -= pen.write_line((right, baseline), unit and f" {unit}", _SMALL, _SOFT, ending=True)
        right -= pen.write_line((right, baseline), number, 20, colour, bold=True, ending=True)
        room = right - _FEATURES_LEFT - 8
        pen.write_line((_FEATURES_LEFT, baseline), row.label, _SMALL, colour, width=room)


def _arrow(pen: TextPainter, at: tuple[int, int], push: int) -> None:
    if push:
        x, y = at
        base, tip = (y, y - 13)[::push]
        pen.polygon([(x, base), (x + 14, base), (x + 7, tip)], _PUSHES[push])

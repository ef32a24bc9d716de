"""A PDF's pictures and its table of features, from the content of the HTML report."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from PIL import Image
from reportlab.lib.colors import HexColor
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable

from idps.exports import typesetting as ts
from idps.exports.typesetting import Bold, PaintedBox, everywhere, grid, note, text
from idps.reports import FeatureRow, Plate, jpeg_uri, percent, plural, quantity, signed

Content = Mapping[str, Any]

LEGEND = {name: name for name in ("A", "B1", "B2", "B3", "AVA")} | {"UNASSESSABLE": "Unassessable"}
GONE = "Overlay only: the picture could not be read again."

_OTHER_FRAMES = 3
_PIXELS_A_POINT = 3.5  # about 250 dots an inch
_GAP = 10
_BARS = 104


def heading(title: str, *explanation: str) -> list[Flowable]:
    return [text(Bold(title), size=11, before=13), note(" ".join(explanation))]


def frame_figure(content: Content, plate: Plate, width: float) -> list[Flowable]:
    frame, several = plate.frame, content["usable"] > 1
    windows = [(c.letter, c.window) for c in content["close_ups"] if c.number == plate.number]
    facts = [f" at {content['times'][plate.number]}" if plate.number in content["times"] else ""]
    if several and plate is content["plates"][0]:
        deciding = content["deciding"] and content["deciding"].number == plate.number
        facts.append("decides the call" if deciding else "most telling")
    if frame.jes_type:
        facts.append(f"worst type {frame.jes_type}")
    if several and content["called"] and frame.probability is not None:
        chance = percent(frame.probability, content["decimals"])
        facts.append(f"{content['positive']} {chance} on its own")
    if frame.corrections:
        facts.append("corrected")
    image = Image.fromarray(plate.annotated())
    image.thumbnail((round(width * _PIXELS_A_POINT), image.height))
    picture = jpeg_uri(np.asarray(image), subsampling=0)
    scale = plate.scale_bar(plate.labels.shape[1])
    caption = Bold(f"Frame {plate.number}"), " · ".join(facts), Bold(f" {GONE}" * plate.gone)
    return [ts.photograph(picture, width, scale=scale, windows=windows), note(*caption, before=3)]


def legend(content: Content, width: float) -> Flowable:
    def paint(canvas: Canvas) -> None:
        x = 0.0
        canvas.setFont("Helvetica", 7.3)
        canvas.setLineWidth(0.4)
        canvas.setStrokeColor(ts.SOFT)
        for label, name in LEGEND.items():
            canvas.setFillColor(HexColor(content["palette"][label]))
            canvas.circle(x + 3.2, 3.6, 3.2, fill=1)
            canvas.setFillColor(ts.INK)
            canvas.drawString(x + 9, 1, name)
            x += canvas.stringWidth(name) + 18

    return PaintedBox(width, 9, paint, before=3)


def close_ups(content: Content, width: float) -> list[Flowable]:
    if not content["close_ups"]:
        return []
    side = (width - _GAP - 4) / 4
    cells: list[Any] = []
    for item in content["close_ups"]:
        picture = partial(ts.photograph, width=side, scale=item.scale_bar)
        pair = [picture(item.plain) if item.plain else note(GONE), picture(item.marked)]
        title = Bold(f"{item.letter} · {item.title}"), f" · frame {item.number}"
        cells.append(
            [grid([pair], [side + 2, side]), text(*title, size=8, before=3), note(item.sizes)]
        )
    rows = [[*cells[at : at + 2], ""][:2] for at in range(0, len(cells), 2)]
    behind = content["called"] and not content["model"].outcome
    return [
        *heading(
            "The vessels behind the call" if behind else "Vessels to look at",
            "The largest findings of each kind, plain and as marked.",
            "The model weighs all the vessels together.",
        ),
        grid(rows, [(width + _GAP) / 2, (width - _GAP) / 2], everywhere("TOPPADDING", 5)),
    ]


def other_frames(content: Content, width: float) -> list[Flowable]:
    plates = content["plates"][1 : 1 + _OTHER_FRAMES]
    parts: list[Flowable] = []
    if plates:
        column = (width + _GAP) / _OTHER_FRAMES
        cells = [frame_figure(content, plate, column - _GAP) for plate in plates]
        widths = [column] * (len(cells) - 1) + [column - _GAP]
        parts += heading("The other frames", "The most telling come first.")
        parts.append(grid([cells], widths, before=5))
    if unshown := content["usable"] - len(content["plates"][: 1 + _OTHER_FRAMES]):
        why = "They count in the result all the same."
        if not content["pooled"]:
            why = "They may be of several lesions or patients."
        parts.append(note(f"Not shown: {plural(unshown, 'scored frame')}. {why}", before=5))
    return parts


def features(content: Content, width: float) -> list[Flowable]:
    lesion, called = content["lesion"], content["called"]
    down, up = ("Lowers", "Raises") if lesion.model.outcome else ("Shallower", "Deeper")
    ways = [
        text(Bold(f"← {down} "), size=7.3, colour=ts.LOWERS),
        text(Bold(f"{up} →"), size=7.3, colour=ts.RAISES, right=True),
    ]
    head = [note(Bold("Feature")), note(Bold("Value"), right=True), note(Bold("Unit"))]
    head += [grid([ways], [_BARS / 2] * 2), note(Bold("SHAP"), right=True)] * called
    widths = [64, 56] + [_BARS, 42] * called
    table = grid(
        [head, *(_feature_row(content, row) for row in content["rows"])],
        [width - sum(widths), *widths],
        everywhere("VALIGN", "MIDDLE"),
        everywhere("TOPPADDING", 2.2),
        everywhere("BOTTOMPADDING", 2.2),
        everywhere("LINEBELOW", 0.4, ts.RULE),
        ("LINEBELOW", (0, 0), (-1, 0), 0.6, ts.INK),
        ("LEFTPADDING", (2, 0), (2, -1), 5),
        before=4,
    )
    parts = heading(
        f"The {len(content['rows'])} features",
        "Pooled over the frames." * (content["usable"] > 1),
        "Sizes are in widths of the field of view." * content["has_vessels"],
        "An avascular area leaves the field, so the AVA sizes may be too low." * content["cut_ava"],
        f"Contributions are exact SHAP values, in log-odds of {content['positive']}."
        if called
        else "With no call, they describe only what could be seen.",
    )
    parts.append(table)
    if called and content["prior"] is not None:
        start = f"log-odds of {signed(lesion.baseline)} ({percent(content['prior'])})"
        added = signed(sum(lesion.contributions.values()))
        total = Bold(percent(lesion.probability, content["decimals"]))
        said = f"The model starts from {start}. The features add {added}, which gives "
        parts.append(note(said, total, ".", before=4, right=True))
    return parts


def _feature_row(content: Content, row: FeatureRow) -> list[Any]:
    def shown(value: float | None) -> tuple[str, str]:
        return ("unknown", "") if value is None else quantity(value, row.feature.unit)

    number, unit = shown(row.value)
    value = [text(number, right=True)]
    if before := content["lesion"].uncorrected:
        old, _ = shown(before.features.get(row.feature.name))
        value += [note(f"was {old}", right=True)] * (old != number)
    name = [
        text(Bold(row.feature.label), size=8),
        text(row.feature.meaning, size=6.8, colour=ts.SOFT),
    ]
    cells: list[Any] = [name, value, note(unit)]
    if not content["called"]:
        return cells
    push = row.contribution or 0

    def paint(canvas: Canvas) -> None:
        canvas.setFillColor(ts.RAISES if push > 0 else ts.LOWERS)
        canvas.rect(_BARS / 2, 3, _BARS / 2 * push / content["longest_bar"], 7, stroke=0, fill=1)
        canvas.setFillColor(ts.SOFT)
        canvas.rect(_BARS / 2 - 0.15, -6, 0.3, 25, stroke=0, fill=1)

    shap = text(signed(push), right=True)
    if row.contribution is None:
        shap = note("unknown" if row.weighted else "no weight", right=True)
    return [*cells, PaintedBox(_BARS, 13, paint), shap]

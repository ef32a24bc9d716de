"""The content of a lesion's report, which the HTML page and the PDF share, and that page."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

from idps.base import N_, pluralize, sentences, tr, using_language, write_atomically
from idps.core import PALETTE, LesionResult
from idps.reports.closeups import CloseUp, close_ups
from idps.reports.contributions import FeatureRow, counted_avas, feature_rows
from idps.reports.counterfactual_text import change_sentence
from idps.reports.frames import LeftOutSection, distinct_scored, frames_to_show, left_out_sections
from idps.reports.numbers import percent, phrases, quantity, signed
from idps.reports.overlays import FrameOverlay, frame_overlay, jpeg_uri
from idps.reports.prediction_text import probability_text
from idps.reports.summary import LesionSummary, lesion_summary
from idps.reports.timeline_chart import Chart, charts, frame_times

TEXT = {
    "change": N_("The smallest change that would alter the call."),
    "not_advice": N_("This shows how the model responds. It is not clinical advice."),
    "no_reason": N_("No feature moves the probability far from the model’s starting point."),
    "patches": N_("Black patches in a frame cover what may be text."),
    "gone": N_("Overlay only: the image could not be read again."),
    "close_ups": N_(
        "The largest findings of each kind, plain and as marked. The model weighs all "
        "the vessels together."
    ),
    "other_frames": N_("The other frames"),
    "order": N_("The most suspicious come first. Frames are numbered in the order of reading."),
}
"""The fixed text of a report, in any format. It is yet to be translated."""

COLOURS = {label.name: f"#{bytes(colour).hex()}" for label, colour in PALETTE.items()}


def legend() -> dict[str, str]:
    """Return the colour of each kind of finding, by its name."""
    colours = {name: COLOURS[name] for name in ("A", "B1", "B2", "B3", "AVA")}
    return colours | {tr("Unassessable"): COLOURS["UNASSESSABLE"]}


@dataclass(frozen=True, kw_only=True, eq=False)
class FrameFigure:
    """A frame with its caption, and the close-ups that were taken from it."""

    overlay: FrameOverlay
    title: str
    notes: list[str]
    corrections: str
    close_ups: list[CloseUp]


@dataclass(frozen=True, kw_only=True)
class FeatureLine:
    """A line of the table of features, as text.

    Attributes:
        was: The value before corrections, if it was another.
        shap: The contribution, or why there is none.
        bar: The contribution as a share of the longest bar, from -1 to 1.
    """

    label: str
    meaning: str
    value: str
    unit: str
    was: str
    shap: str
    bar: float | None


@dataclass(frozen=True, kw_only=True)
class FeatureTable:
    """The pooled features. `total` says how the contributions add up to the probability."""

    title: str
    note: str
    lines: list[FeatureLine]
    total: str


@dataclass(frozen=True, kw_only=True, eq=False)
class ReportContent:
    """Everything that a report shows. Text is plain.

    Attributes:
        change: The smallest change that would alter the prediction, if there is a prediction.
        usable: How many distinct frames were scored.
        features: None if the frames were not pooled. Then there are no `figures` either, since
            they may be of several patients.
    """

    summary: LesionSummary
    change: str | None
    usable: int
    figures: list[FrameFigure]
    close_ups_heading: str
    close_ups: list[CloseUp]
    features: FeatureTable | None
    charts: list[Chart]
    left_out: list[LeftOutSection]

    @property
    def has_all_images(self) -> bool:
        """Whether the source of every figure could be read again."""
        return not any(figure.overlay.source_missing for figure in self.figures)

    def unshown_note(self, shown: int) -> str:
        """Say how many scored frames a page with `shown` figures leaves out, if any."""
        if self.usable <= shown:
            return ""
        count = pluralize(
            "Not shown: {count} scored frame.",
            "Not shown: {count} scored frames.",
            self.usable - shown,
        )
        if self.features:
            return sentences(count, tr("All scored frames count in the result."))
        return sentences(count, tr("The frames may be of several lesions or patients."))


def render_report(lesion: LesionResult) -> str:
    """Render the lesion's report as one self-contained HTML page.

    It holds the lesion's id and the field of view of at most 20 scored frames, and no path, file
    name or tag. A frame that was not scored is never shown: it may be anything.
    """
    from idps.reports.templating import render_page  # Exports need no Jinja, which loads slowly.

    report = report_content(lesion_summary(lesion))
    return render_page(
        "report",
        report=report,
        summary=report.summary,
        model=lesion.model,
        text={name: tr(text) for name, text in TEXT.items()},
        colours=COLOURS,
        jpeg_uri=jpeg_uri,
    )


def save_report(
    lesion: LesionResult, path: str | os.PathLike[str], *, language: str = "en"
) -> None:
    """Write `render_report`'s page to `path`, whole or not at all.

    Raises:
        OutputError: The file cannot be written.
    """
    with using_language(language):
        write_atomically(Path(path), render_report(lesion).encode())


def report_content(summary: LesionSummary) -> ReportContent:
    """Read the lesion's images, and add the figures and tables to its summary."""
    lesion, deciding = summary.lesion, summary.deciding
    usable, times = distinct_scored(lesion.frames), frame_times(lesion)
    pooled = any(value is not None for value in lesion.features.values())
    shown = frames_to_show(usable, deciding.number if deciding else None) if pooled else []
    overlays = [overlay for pair in shown if (overlay := frame_overlay(*pair))]
    found = close_ups(lesion, overlays) if lesion.model.modality.has_vessels else []
    figures: list[FrameFigure] = []
    for overlay in overlays:
        title = tr("Frame {number} at {time}") if overlay.number in times else tr("Frame {number}")
        made = phrases(overlay.frame.corrections)
        figures.append(
            FrameFigure(
                overlay=overlay,
                title=title.format(number=overlay.number, time=times.get(overlay.number)),
                notes=_notes(summary, overlay, several=len(usable) > 1, first=not figures),
                corrections=made and tr("Corrected: {corrections}", corrections=made),
                close_ups=[item for item in found if item.number == overlay.number],
            )
        )
    heading = summary.words.close_ups_heading if summary.call.made else tr("Vessels to look at")
    return ReportContent(
        summary=summary,
        change=change_sentence(lesion, summary.field_widths_um),
        usable=len(usable),
        figures=figures,
        close_ups_heading=heading,
        close_ups=found,
        features=_feature_table(summary, overlays, several=len(usable) > 1) if pooled else None,
        charts=charts(lesion, [overlay.number for overlay in overlays]),
        left_out=left_out_sections(lesion, times),
    )


def _notes(
    summary: LesionSummary, overlay: FrameOverlay, *, several: bool, first: bool
) -> list[str]:
    frame, notes = overlay.frame, []
    if summary.deciding and summary.deciding.number == overlay.number:
        notes.append(tr("decides the call"))
    elif first and several:
        notes.append(tr("most suspicious"))
    if frame.jes_type:
        notes.append(tr("worst type {type}", type=frame.jes_type))
    if several and summary.call.made and frame.probability is not None:
        probability = probability_text(frame.probability, summary.lesion.model)
        text = tr("{positive} {probability} on its own")
        notes.append(text.format(positive=summary.words.positive, probability=probability))
    return notes


def _feature_table(
    summary: LesionSummary, overlays: list[FrameOverlay], *, several: bool
) -> FeatureTable:
    lesion, rows, total = summary.lesion, feature_rows(summary.lesion), ""
    notes = [summary.words.pooling_note] if several else []
    if lesion.model.modality.has_vessels and not summary.field_widths_um:
        notes.append(tr("Sizes are in widths of the field of view."))
    if any(area.cut for overlay in overlays for area in counted_avas(overlay.evidence)[:1]):
        notes.append(tr("An avascular area leaves the field, so the AVA sizes may be too low."))
    if summary.call.made:
        text = tr("Contributions are exact SHAP values, in log-odds of {positive}.")
        notes.append(text.format(positive=summary.words.positive))
    else:
        notes.append(tr("With no call, they describe only what could be seen."))
    if summary.gauges and lesion.baseline is not None:
        total = tr(
            "The model starts from log-odds of {baseline} ({prior}). The features add {sum}, "
            "which gives {probability}.",
            baseline=signed(lesion.baseline),
            prior=percent(1 / (1 + math.exp(-lesion.baseline))),
            sum=signed(sum(lesion.contributions.values())),
            probability=summary.gauges[0].text,
        )
    longest = max(1.0, *(abs(row.contribution or 0) for row in rows))
    return FeatureTable(
        title=pluralize("The {count} feature", "The {count} features", len(rows)),
        note=sentences(*notes),
        lines=[_feature_line(summary, row, longest) for row in rows],
        total=total,
    )


def _feature_line(summary: LesionSummary, row: FeatureRow, longest: float) -> FeatureLine:
    feature, lesion = row.feature, summary.lesion

    def shown(value: float | None) -> tuple[str, str]:
        field_um = summary.field_widths_um.get(feature.name)
        return (tr("unknown"), "") if value is None else quantity(value, feature.unit, field_um)

    value, unit = shown(row.value)
    old, old_unit = shown((lesion.uncorrected or lesion).features.get(feature.name))
    if old_unit != unit:
        old = f"{old} {old_unit}".strip()
    absent = tr("unknown") if row.weighted else tr("no weight")
    return FeatureLine(
        label=tr(feature.label),
        meaning=tr(feature.meaning),
        value=value,
        unit=unit,
        was="" if old == value else tr("was {value}", value=old),
        shap=absent if row.contribution is None else signed(row.contribution),
        bar=None if row.contribution is None else row.contribution / longest,
    )

"""A lesion's result as plain text, which the HTML report and every export share."""

from dataclasses import dataclass
from typing import NamedTuple

from idps.base import sentences, tr, tr_stored
from idps.core import UNNAMED, LesionResult, OutcomeWording, Status
from idps.reports.contributions import ContributionText, field_widths_um, is_trace, reasons
from idps.reports.correction_notes import correction_note, corrections_made
from idps.reports.frames import DecidingFrame, count_frames, deciding_frame, distinct_scored
from idps.reports.numbers import full_stop, labelled, sentence
from idps.reports.prediction_text import (
    RESEARCH_ONLY,
    Call,
    assumption,
    call_of,
    caution,
    headline,
    meaning,
    probability_text,
)
from idps.version import __version__


class Gauge(NamedTuple):
    """A probability, with its label and its text."""

    label: str
    probability: float
    text: str


class Fact(NamedTuple):
    """A label and a value. `missing` marks a count of missing evidence."""

    label: str
    value: str
    missing: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class LesionSummary:
    """A lesion in words. It holds no image. Text that does not apply is empty.

    Attributes:
        title: The lesion's id, as a heading.
        headline, meaning: The prediction in a few words, and its meaning.
        why_no_call: The reason for having no prediction.
        gauges: The main probability, then any other. There are none without a prediction.
        threshold_note: From which probability the prediction is positive.
        facts: The worst JES type and the counts of frames.
        reasons: The strongest findings for the prediction and against it.
        correction: That a person corrected it, and what the model said before.
        corrections: What was changed in each frame.
        deciding: The one frame that decides the prediction, if there is one.
        cautions: Reasons not to rely on the prediction.
        field_widths_um: What converts each size to micrometres, if the scale is known.
        basis, notice, assumption: What must go with the result wherever it is shown.
        software: The versions of idps and of the model.
    """

    lesion: LesionResult
    words: OutcomeWording
    call: Call
    title: str
    headline: str
    meaning: str
    why_no_call: str
    gauges: list[Gauge]
    threshold_note: str
    facts: list[Fact]
    reasons: list[ContributionText]
    correction: str
    corrections: list[str]
    deciding: DecidingFrame | None
    cautions: list[str]
    field_widths_um: dict[str, float]
    basis: str
    notice: str
    assumption: str
    software: str

    @property
    def details(self) -> str:
        """What follows the headline: its meaning, with the probability or why there is none."""
        if not self.gauges:
            return sentences(self.why_no_call, self.meaning)
        probability = tr(
            "Probability of {positive}: {probability}.",
            positive=self.words.positive,
            probability=self.gauges[0].text,
        )
        return sentences(self.meaning, probability)

    @property
    def result(self) -> str:
        """The result in full. A user's own words for an outcome need the title to be understood."""
        result = sentences(full_stop(self.headline), self.details)
        return result if self.words.is_depth else sentences(full_stop(self.words.title), result)

    @property
    def all_corrections(self) -> str:
        return sentences(self.correction, *map(full_stop, self.corrections))

    @property
    def comments(self) -> list[str]:
        return [*self.cautions, *(reason.text for reason in self.reasons)]


def lesion_summary(lesion: LesionResult) -> LesionSummary:
    """Put a lesion's result into words."""
    model, call, words = lesion.model, call_of(lesion), OutcomeWording.of(lesion.model)
    probabilities = {words.probability_label: lesion.probability}
    if words.is_depth:
        probabilities[tr("Probability of MM or deeper")] = lesion.p_mm_or_deeper
    deciding, widths = deciding_frame(lesion), field_widths_um(lesion)
    return LesionSummary(
        lesion=lesion,
        words=words,
        call=call,
        title=tr("Lesion") if lesion.shown_id == UNNAMED else tr("Lesion {id}", id=lesion.shown_id),
        headline=headline(lesion),
        meaning=meaning(lesion),
        why_no_call=full_stop(sentence(tr_stored(lesion.reason)))
        if lesion.reason and not call.made
        else "",
        gauges=[
            Gauge(label, probability, probability_text(probability, model))
            for label, probability in probabilities.items()
            if call.made and probability is not None
        ],
        threshold_note=tr("The threshold is {threshold}", threshold=words.threshold),
        facts=_facts(lesion, call),
        reasons=reasons(lesion, widths),
        correction=correction_note(lesion),
        corrections=corrections_made(lesion),
        deciding=deciding,
        cautions=[text for text in (deciding and deciding.warning, caution(lesion)) if text],
        field_widths_um=widths,
        basis=labelled(tr("What the model was fitted on"), tr_stored(model.fitted_on)),
        notice=sentences(tr("Preliminary and unverified. For research only."), tr(RESEARCH_ONLY)),
        assumption=assumption(model),
        software=tr(
            "idps {release}, model {name} {version} ({digest})",
            release=__version__,
            name=model.name,
            version=model.version,
            digest=model.digest,
        ),
    )


def _facts(lesion: LesionResult, call: Call) -> list[Fact]:
    counts, facts = count_frames(lesion.frames, lesion.model), []

    def of_all(count: int) -> str:
        return tr("{count} of {total}", count=f"{count:,}", total=f"{counts.total:,}")

    if worst := lesion.jes_type:
        if is_trace("B2", lesion) and lesion.features.get("b2_share"):
            worst = tr("{type}, with traces of B2", type=worst)
        facts.append(Fact(tr("Worst JES type") if call.made else tr("Worst JES type seen"), worst))
    if counts.me_nbi is not None:
        facts.append(Fact(tr("ME-NBI frames"), of_all(counts.me_nbi)))
    scored = lesion.count(Status.SCORED)  # With copies, as in the index and in lesions.csv.
    facts.append(Fact(tr("Frames used") if call.made else tr("Frames assessable"), of_all(scored)))
    if copies := scored - len(distinct_scored(lesion.frames)):
        facts.append(Fact(tr("Copies among them"), f"{copies:,}"))
    for label, count in (
        (tr("Spoilt views"), counts.spoilt),
        (tr("Could not be read"), counts.failed),
    ):
        if count:
            facts.append(Fact(label, f"{count:,}", missing=True))
    return facts

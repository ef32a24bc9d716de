"""What every export says of a lesion, as plain text in the words of the HTML report."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from idps.core import LesionResult
from idps.reports import (
    caution,
    correction_notes,
    deciding_frame,
    percent,
    prediction_text,
    reasons,
    report_content,
    sentence,
)
from idps.version import __version__

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def plain(text: str) -> str:
    """With the characters that XML, DICOM or UTF-8 cannot hold spelt out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


@dataclass(frozen=True, kw_only=True, eq=False)
class LesionSummary:
    """A lesion in words.

    Attributes:
        lesion: Its result.
        name: The id that may be handed on.
        title: What the model predicts.
        headline: The call in a few words.
        result: The call in full, with its probability, or why there is none.
        corrections: That a person corrected it and what the model said before, then what changed.
        cautions: What speaks against relying on the call.
        findings: The strongest findings for the call and against it.
        basis: What the model was fitted on.
        notice: That it is unverified, and for research only.
        assumption: What the frames are taken to show.
        software: The versions of idps and of the model.
    """

    lesion: LesionResult
    name: str
    title: str
    headline: str
    result: str
    corrections: tuple[str, ...]
    cautions: tuple[str, ...]
    findings: tuple[str, ...]
    basis: str
    notice: str
    assumption: str
    software: str

    @cached_property
    def content(self) -> dict[str, Any]:
        """All that the HTML report shows. This reads the pictures, so it waits until asked."""
        return report_content(self.lesion)

    @property
    def pictured(self) -> bool:
        """Whether every frame to be shown could be read again."""
        return not any(plate.gone for plate in self.content["plates"])

    def terms(self) -> tuple[str, str]:
        """What must go with the result wherever it is shown."""
        return f"What the model was fitted on: {self.basis}", self.notice

    def paragraphs(self) -> tuple[str, ...]:
        said = (self.result, *self.corrections, *self.cautions, *self.findings)
        return (*said, *self.terms(), self.assumption)


def summarise(lesion: LesionResult, name: str) -> LesionSummary:
    """`name` replaces the lesion's id, which may be a file name."""
    model, headline = lesion.model, prediction_text.headline(lesion)
    positive = prediction_text.named(model.positive, model)
    if prediction_text.call_of(lesion).made:
        chance = percent(lesion.probability or 0, prediction_text.decimals_of(lesion))
        result = f"{headline}. {prediction_text.gloss(lesion)} Probability of {positive}: {chance}."
    else:
        why = f" {sentence(lesion.reason)}." if lesion.reason else ""
        result = f"{headline}.{why} {prediction_text.gloss(lesion)}"
    title = "Oesophageal invasion depth from ME-NBI"
    if model.outcome:
        title = f"Prediction of “{model.outcome}”"
        result = f"{title}. {result}"
    deciding = deciding_frame(lesion)
    return LesionSummary(
        lesion=replace(lesion, lesion=name),
        name=plain(name),
        title=plain(title),
        headline=plain(headline),
        result=plain(result),
        corrections=tuple(map(plain, _corrections(lesion))),
        cautions=tuple(
            plain(said) for said in (deciding and deciding.warning, caution(lesion)) if said
        ),
        findings=tuple(
            plain(f"{reason.finding}, which {reason.effect} the probability of {positive}.")
            for reason in reasons(lesion)
        ),
        basis=plain(model.fitted_on),
        notice=f"Preliminary and unverified. For research only. {prediction_text.RESEARCH_ONLY}",
        assumption=f"It assumes that all the frames show {prediction_text.subject(model)}.",
        software=plain(f"idps {__version__}, model {model.name} {model.version} ({model.digest})"),
    )


def _corrections(lesion: LesionResult) -> list[str]:
    made, before = correction_notes.corrections_made(lesion), correction_notes.before(lesion)
    if not (made or before):
        return []
    effect = ", which changed the call" if correction_notes.call_changed(lesion) else ""
    said = f"Corrected by a person{effect}."
    if before:
        said += f" Before, the model said: {before}."
    return [said, *(f"{line}." for line in made)]

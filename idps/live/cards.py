"""A freeze's result, and its text for both the page and the video."""

from dataclasses import dataclass, field

import cv2

from idps.base import N_, sentences, tr, tr_stored
from idps.core import FrameResult, LesionResult, ModelInfo, OutcomeWording
from idps.inputs import find_field, take_view
from idps.live.evidence_overlay import EvidenceNote, draw_evidence, finding, legend
from idps.live.field_tracking import Rgb
from idps.live.text_painter import Colour
from idps.reports import (
    amount,
    call_of,
    clock,
    field_width_um,
    full_stop,
    headline,
    jpeg_uri,
    meaning,
    probability_text,
    sentence,
)

TONES: dict[str, Colour] = {
    "deep": (255, 138, 101),
    "not-excluded": (255, 202, 87),
    "shallow": (122, 196, 255),
    "no-call": (205, 212, 221),
    "failed": (205, 212, 221),
}
"""The colour of each `Call.style` on a dark ground."""

ONE_FRAME = N_("Each result is from one frozen frame, not the whole lesion.")
RESEARCH_ONLY = N_("For research only. Not a medical device.")

_IMAGE_PX, _THUMBNAIL_PX = 800, 160
_SLIGHT = 0.05  # log-odds


@dataclass(frozen=True, kw_only=True, eq=False)
class Freeze:
    """The result for one freeze.

    Attributes:
        number: Its place among the freezes, from 1.
        time_s: When it began, in the source's time.
        result: The prediction from one frame, `result.frames[0]`, which `score` also takes.
        latency_s: From its first frame until a preliminary result was ready to show.
    """

    number: int
    time_s: float
    result: LesionResult = field(repr=False)
    latency_s: float


@dataclass(frozen=True)
class CardRow:
    """A feature as it is shown. `push` is 1 if it raises the probability, -1 if it lowers it."""

    label: str
    weighted: bool
    value: str = ""
    push: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class Card:
    """All that is shown of one freeze. The images are data URIs, for the page alone."""

    number: int
    time_s: float
    result: LesionResult
    final: bool = True
    image: str = ""
    thumbnail: str = ""

    @property
    def title(self) -> str:
        title = tr("Freeze {number} · {time}", number=self.number, time=clock(self.time_s))
        return title if self.final else tr("{title} · preliminary", title=title)

    @property
    def style(self) -> str:
        return call_of(self.result).style

    @property
    def headline(self) -> str:
        return headline(self.result)

    @property
    def reason(self) -> str | None:
        """Why there is no prediction. The frame's own reason says more than the lesion's."""
        return self.result.frames[0].reason or self.result.reason

    @property
    def meaning(self) -> str:
        """What the prediction means, after the reason for having none and before any caution."""
        why = self.reason and full_stop(sentence(tr_stored(self.reason)))
        caution = self.finding.caution if self.finding else None
        return sentences(why, meaning(self.result), caution)

    @property
    def probability(self) -> str:
        """Empty without a prediction."""
        chance = self.result.probability
        return "" if chance is None else probability_text(chance, self.result.model)

    @property
    def positive(self) -> str:
        return OutcomeWording.of(self.result.model).positive

    @property
    def threshold(self) -> str:
        return tr("threshold {threshold}", threshold=OutcomeWording.of(self.result.model).threshold)

    @property
    def finding(self) -> EvidenceNote | None:
        return finding(self.result)

    @property
    def legend(self) -> tuple[tuple[str, Colour], ...]:
        return legend(self.result.frames[0])

    @property
    def rows(self) -> list[CardRow]:
        """Always in the model's order, so that each feature stays in its place."""
        result, rows, field_um = self.result, [], field_width_um(self.result.frames[0].evidence)
        for feature, row in zip(result.model.features, empty_rows(result.model), strict=True):
            value = result.features.get(feature.name)
            push = result.contributions.get(feature.name, 0.0)
            shown = tr("unknown") if value is None else amount(value, feature.unit, field_um)
            rows.append(
                CardRow(row.label, row.weighted, shown, (push >= _SLIGHT) - (push <= -_SLIGHT))
            )
        return rows


def empty_rows(model: ModelInfo) -> list[CardRow]:
    return [
        CardRow(tr(feature.label), feature.name in model.weighted) for feature in model.features
    ]


def page_images(frame: FrameResult, rgb: Rgb) -> dict[str, str]:
    """A card's `image` and `thumbnail`. The page is not shared, so text is not searched for."""
    field = find_field(rgb)
    if field is None:
        return {}
    image = draw_evidence(frame, take_view(rgb, field, size=_IMAGE_PX))
    zoom = _THUMBNAIL_PX / _IMAGE_PX
    small = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return {"image": jpeg_uri(image, subsampling=0), "thumbnail": jpeg_uri(small)}

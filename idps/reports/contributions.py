"""A lesion's features and contributions, as table rows and as plain sentences."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from ava import Ava
from classifiers import JES_TYPES, JesType
from idps.base import N_, sentences, tr
from idps.core import Evidence, Feature, FrameResult, LesionResult, OutcomeWording, Status
from idps.reports.numbers import amount
from idps.reports.prediction_text import Call, call_of

_MAX_SUPPORTING = 3
_SLIGHT, _CLEAR, _STRONG = 0.05, 0.3, 1.0  # log-odds

# A feature that is missing from these is described by its label.
_FINDINGS = {
    "flatness": N_("Mucosa without nodules makes up {amount} of the surface."),
    "background_color": N_("Brownish mucosa makes up {amount} of that between the vessels."),
    "type_b_share": N_("Type B vessels make up {amount} of the vessel length."),
    "b2_share": N_("Non-loop B2 vessels make up {amount} of the type B length."),
    "b3_share": N_("Thick B3 vessels make up {amount} of the type B length."),
    "diameter": N_("The vessels average {amount} across."),
    "cyclization": N_("Loops make up {amount} of the vessels."),
    "ava_area": N_("The largest avascular area covers {amount}."),
    "ava_major_axis": N_("The longest avascular area spans {amount}."),
    "vessel_density": N_("Vessels cover {amount} of the mucosa."),
    "nonloop_extent": N_("The widest cluster of B2 and B3 vessels spans {amount}."),
}
_TRACES = {
    "b2_share": N_(
        "Traces of B2, too short to set the type, make up {amount} of the type B length."
    ),
    "b3_share": N_(
        "Traces of B3, too short to set the type, make up {amount} of the type B length."
    ),
    "nonloop_extent": N_("Traces of B2, too short to set the type, are spread over {amount}."),
}
_TYPE_OF = {"b2_share": "B2", "b3_share": "B3", "nonloop_extent": "B2"}
_NO_AVA = N_("No avascular area was found among B2 or B3 vessels.")
_FEW_AVAS = N_("Avascular areas are too small and scarce across the frames to count.")
# Features that share a sentence are reported once, with their contributions added.
_ABSENT = {
    "b2_share": N_("No B2 vessels were found."),
    "b3_share": N_("No B3 vessels were found."),
    "ava_area": _NO_AVA,
    "ava_major_axis": _NO_AVA,
    "nonloop_extent": N_("No B2 vessels were found."),
}
# Pooling can bring a small finding in a few frames down to 0, which is not an absence.
_SCARCE = {
    "b2_share": N_("B2 vessels are too scarce across the frames to count."),
    "b3_share": N_("B3 vessels are too scarce across the frames to count."),
    "ava_area": _FEW_AVAS,
    "ava_major_axis": _FEW_AVAS,
    "nonloop_extent": N_("Clusters of B2 and B3 vessels are too small across the frames to count."),
}


@dataclass(frozen=True, kw_only=True)
class FeatureRow:
    """One line of the table of features.

    Attributes:
        feature: Which one.
        value: None if it is unknown.
        weighted: Whether the model uses it.
        contribution: None if it has no weight or the lesion has no prediction.
    """

    feature: Feature
    value: float | None
    weighted: bool
    contribution: float | None


@dataclass(frozen=True)
class ContributionText:
    """A sentence on a finding, and one on what it does to the probability."""

    finding: str
    effect: str
    raises: bool

    @property
    def text(self) -> str:
        return sentences(self.finding, self.effect)


def feature_rows(lesion: LesionResult) -> list[FeatureRow]:
    """List every feature: the largest contributions first, and those without weight last."""
    rows = []
    for feature in lesion.model.features:
        weighted = feature.name in lesion.model.weighted
        rows.append(
            FeatureRow(
                feature=feature,
                value=lesion.features.get(feature.name),
                weighted=weighted,
                contribution=lesion.contributions.get(feature.name) if weighted else None,
            )
        )
    return sorted(rows, key=lambda row: (not row.weighted, -abs(row.contribution or 0)))


def field_widths_um(lesion: LesionResult) -> dict[str, float]:
    """Return the field width that converts each pooled size, if the scale is known.

    Frames may differ in width. Pooling follows the frame in which a size is greatest, and so does
    this.
    """

    @cache
    def width_of(frame: FrameResult) -> float | None:
        # A stored frame knows whether it has a scale without decoding its maps.
        scaled = getattr(frame.load_evidence, "scaled", True)
        return field_width_um(frame.evidence) if scaled else None

    widths, scored = {}, [frame for frame in lesion.frames if frame.status == Status.SCORED]
    for feature in lesion.model.features:
        name = feature.name
        if feature.unit.startswith("field widths") and lesion.features.get(name) is not None:
            sizes = {f: size for f in scored if (size := f.features.get(name)) is not None}
            if not sizes or not (width := width_of(max(sizes, key=sizes.__getitem__))):
                return {}
            widths[name] = width
    return widths


def field_width_um(evidence: Evidence | None) -> float | None:
    return evidence.um_per_px * evidence.field.side if evidence and evidence.um_per_px else None


def counted_avas(evidence: Evidence) -> list[Ava]:
    """Return those that can be a sign of invasion. One that B1 loops ring is not, at any size."""
    return [area for area in evidence.avas if area.ring_type != JesType.B1]


def is_trace(jes_type: str, lesion: LesionResult) -> bool:
    """Whether any vessels of this type are too short, in every frame, to set the JES type."""
    worst = lesion.jes_type
    return worst is not None and JES_TYPES.index(worst) < JES_TYPES.index(jes_type)


def reasons(
    lesion: LesionResult, widths: Mapping[str, float] | None = None
) -> list[ContributionText]:
    """List the strongest findings for the prediction, then the strongest against it.

    `widths` are the lesion's `field_widths_um`, if they are at hand.
    """
    findings: dict[str, float] = {}
    widths = field_widths_um(lesion) if widths is None else widths
    for row in feature_rows(lesion):
        if row.contribution is not None:
            finding = _finding(lesion, row, widths.get(row.feature.name))
            findings[finding] = findings.get(finding, 0) + row.contribution
    positive = OutcomeWording.of(lesion.model).positive
    ranked = [
        ContributionText(finding, _effect(push).format(positive=positive), raises=push > 0)
        for finding, push in sorted(findings.items(), key=lambda item: -abs(item[1]))
        if abs(push) >= _SLIGHT
    ]
    is_positive = call_of(lesion) != Call.SHALLOW
    supporting = [reason for reason in ranked if reason.raises == is_positive]
    opposing = [reason for reason in ranked if reason.raises != is_positive]
    return supporting[:_MAX_SUPPORTING] + opposing[:1]


def _finding(lesion: LesionResult, row: FeatureRow, field_um: float | None) -> str:
    feature, name, value = row.feature, row.feature.name, row.value
    if value is None:
        return tr("{feature}: unknown.", feature=tr(feature.label))
    if value == 0 and name in _ABSENT:
        seen = any(f.features.get(name) for f in lesion.frames if f.status == Status.SCORED)
        return tr((_SCARCE if seen else _ABSENT)[name])
    # Published directions are those of the depth, and say nothing of another outcome.
    is_depth = OutcomeWording.of(lesion.model).is_depth
    is_low = is_depth and (row.contribution or 0) * feature.direction < 0
    if name == "flatness" and is_low and value < 1:
        return tr("{amount} of the surface looks nodular.", amount=amount(1 - value, "share"))
    size = amount(value, feature.unit, field_um)
    # Else "B3 vessels make up 2%. This lowers the probability" reads as if B3 were reassuring.
    unlikely = feature.unit == "probability" and value < 0.5
    if unlikely or (is_low and (feature.unit != "share" or value < 0.5)):
        size = tr("only {amount}", amount=size)
    texts = _TRACES if name in _TYPE_OF and is_trace(_TYPE_OF[name], lesion) else _FINDINGS
    text = tr(texts[name]) if name in texts else tr("{feature} is {amount}.")
    return text.format(feature=tr(feature.label), amount=size)


def _effect(push: float) -> str:
    if push >= _STRONG:
        return tr("This strongly raises the probability of {positive}.")
    if push >= _CLEAR:
        return tr("This raises the probability of {positive}.")
    if push > 0:
        return tr("This slightly raises the probability of {positive}.")
    if push > -_CLEAR:
        return tr("This slightly lowers the probability of {positive}.")
    if push > -_STRONG:
        return tr("This lowers the probability of {positive}.")
    return tr("This strongly lowers the probability of {positive}.")

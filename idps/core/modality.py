"""The kinds of examination that a model can read. `idps.analysis` knows how to measure each."""

from dataclasses import dataclass

from idps.core.features import FEATURES, Feature
from idps.core.gastric_findings import FEATURES as GASTRIC_FEATURES
from idps.core.gastric_findings import FINDINGS

VESSELS, GASTRIC = "vessels", "gastric"


@dataclass(frozen=True, kw_only=True)
class Modality:
    """What a model finds in a frame.

    Attributes:
        features: What it measures.
        has_vessels: Whether it segments vessels and avascular areas and gives JES types. Review,
            zoom and vessel graphs need them. Otherwise it locates one lesion with a box.
        subject: What a lesion's frames must show, if the modality decides that.
        abbreviations: The glossary of the abbreviations in its features' labels.
        alternatives: Groups of features that are probabilities of classes of one finding. Each
            group adds up to at most 1.
    """

    features: tuple[Feature, ...]
    has_vessels: bool
    subject: str | None = None
    abbreviations: str
    alternatives: tuple[tuple[str, ...], ...] = ()


MODALITIES = {
    VESSELS: Modality(features=FEATURES, has_vessels=True, abbreviations="AVA avascular area"),
    GASTRIC: Modality(
        features=GASTRIC_FEATURES,
        has_vessels=False,
        subject="one focal gastric lesion under white light",
        abbreviations="HOG histogram of oriented gradients · LBP local binary patterns",
        alternatives=tuple(
            tuple(feature.name for feature in finding.features)
            for finding in FINDINGS
            if len(finding.features) > 1
        ),
    ),
}
"""By the `kind` that a model's rules state."""

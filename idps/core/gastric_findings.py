"""The seven learned findings and the six computed ones, and the features that they give."""

from dataclasses import dataclass
from itertools import accumulate

from idps.core.features import Feature

PROBABILITY = "probability"


@dataclass(frozen=True)
class Finding:
    """A property of a lesion that the network classifies.

    Attributes:
        name: Its column in a sheet of labels.
        classes: Its values. The first is the reference, and each other has a feature.
        features: The probabilities of those others.
        of_field: Whether it is judged on the whole field, rather than round the lesion.
    """

    name: str
    classes: tuple[str, ...]
    features: tuple[Feature, ...]
    of_field: bool = False


def _probability_of(name: str, label: str, claim: str) -> Feature:
    return Feature(name, label, PROBABILITY, 0, f"The probability that {claim}.")


FINDINGS = (
    Finding(
        "bleeding",
        ("no", "yes"),
        (_probability_of("bleeding", "Spontaneous bleeding", "the lesion bleeds by itself"),),
    ),
    Finding(
        "protrusion",
        ("no", "yes"),
        (_probability_of("protrusion", "Protrusion", "the lesion is raised"),),
    ),
    Finding(
        "depression",
        ("no", "yes"),
        (_probability_of("depression", "Depression", "the lesion is sunken"),),
    ),
    Finding(
        "boundary",
        ("unclear", "clear"),
        (_probability_of("clear_boundary", "Clear boundary", "the lesion has a clear boundary"),),
    ),
    Finding(
        "surface",
        ("smooth", "rough"),
        (_probability_of("rough_surface", "Rough surface", "the lesion’s surface is rough"),),
    ),
    Finding(
        "tone",
        ("unaltered", "red", "pale"),
        (
            _probability_of(
                "red_tone", "Red tone", "the lesion is redder than the mucosa round it"
            ),
            _probability_of(
                "pale_tone", "Pale tone", "the lesion is paler than the mucosa round it"
            ),
        ),
    ),
    Finding(
        "location",
        ("indistinguishable", "upper", "lower"),
        (
            _probability_of(
                "upper_stomach", "Upper or middle stomach", "this is the upper or middle third"
            ),
            _probability_of("lower_stomach", "Lower stomach", "this is the lower third"),
        ),
        of_field=True,
    ),
)

_ENDS = tuple(accumulate((len(finding.features) for finding in FINDINGS), initial=0))
PLANES = {
    f.name: slice(start, stop) for f, start, stop in zip(FINDINGS, _ENDS, _ENDS[1:], strict=False)
}
"""Which of the network's coarse maps belong to each finding: one for each of its features."""

PLANE_COUNT = _ENDS[-1]

COMPUTED = (
    Feature(
        "aspect_ratio", "Aspect ratio", "", 0, "The width of the lesion’s box over its height."
    ),
    Feature(
        "main_color_level",
        "Dominant colour level",
        "share",
        0,
        "The median brightness of the lesion’s ten main colours.",
    ),
    Feature(
        "saturation_entropy",
        "Saturation entropy",
        "bits",
        0,
        "How widely the saturation of the lesion’s colours is spread.",
    ),
    Feature(
        "lbp_entropy",
        "LBP texture",
        "bits",
        0,
        "How varied the lesion’s local binary patterns are.",
    ),
    Feature(
        "hog_coherence",
        "HOG coherence",
        "share",
        0,
        "The share of the gradients in each part of the box that point one way.",
    ),
    Feature("color_mean", "Colour mean", "share", 0, "The lesion’s mean brightness."),
    Feature(
        "color_deviation", "Colour deviation", "share", 0, "How widely its colours are spread."
    ),
    Feature(
        "color_skewness", "Colour skewness", "", 0, "How far its colours trail towards the bright."
    ),
)

FEATURES = (*(feature for finding in FINDINGS for feature in finding.features), *COMPUTED)

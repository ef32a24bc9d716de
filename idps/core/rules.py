"""A model's thresholds: how its networks' maps become vessels, types, features and rejections.

`rules.json` stores them, each group with the `source` of its values. A key that a model does not
state has the default, so a default must never change.
"""

import json
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from typing import Any

from ava import AvaThresholds
from classifiers import (
    Assessment,
    QualityThresholds,
    RejectionReason,
    ShadowThresholds,
    TypingThresholds,
    rejection_reason,
)
from idps.core.features import FeatureParameters
from idps.core.modality import MODALITIES, VESSELS, Modality

BASE_VIEW_SIZE = 576
"""The view size of a model that states none, and the one in which pixel constants are given."""

NEVER_SQUAMOUS = 2.0
"""The `min_squamous` of a model of another organ. No share reaches it."""


@dataclass(frozen=True, kw_only=True)
class MaskThresholds:
    """Which pixels are measured. Sizes are at `BASE_VIEW_SIZE`.

    Attributes:
        dark_level: A pixel is dark if the mean of max(red, green) round it is below this.
        dark_window_px: The width of that mean: that of a B3 vessel, so that one is not dark.
        glare_level: A pixel is glare if its green is at least this.
        max_unassessable: Mucosa is hidden where the network's probability of that is above this.
        min_vessel_px: A smaller vessel is noise.
    """

    dark_level: int = 24
    dark_window_px: int = 15
    glare_level: int = 235
    max_unassessable: float = 0.5
    min_vessel_px: int = 6
    source: str = "This project's own values."


@dataclass(frozen=True, kw_only=True)
class LocatorThresholds:
    """The thresholds of a modality that locates one lesion under white light.

    Attributes:
        min_lesion_probability: Below this, the locator's best box is no lesion.
        second_lesion_probability: From this, a box apart from the best one is another lesion.
        min_lesion_px: Without a locator, a smaller area of the network's map is no lesion.
        second_lesion_share: Another area counts as a lesion from this share of the largest.
        min_seen: The share of the lesion's box that must be free of glare and darkness.
        min_red: Below this median of log(red / green), the light is narrow-band.
        brown_red, brown_blue: So it is if the least red tenth is below the first, and the median of
            log(blue / green) below the second. Blood reddens the rest of such an image.
        brown_spread, brown_level: That holds only if the interquartile range of log(blue / green)
            is below the first, and the median level of red below the second.
        min_sharpness: The contrast of detail over that of coarser detail, at two sizes, since a
            sensor's grain can look like the finest.
        min_contrast: Of the finest detail, in grey levels. Rounding alone gives this much.
    """

    min_lesion_probability: float = 0.2
    second_lesion_probability: float = 0.8
    min_lesion_px: int = 120
    second_lesion_share: float = 0.4
    min_seen: float = 0.5
    min_red: float = 0.2
    brown_red: float = 0.33
    brown_blue: float = -0.17
    brown_spread: float = 0.08
    brown_level: int = 160
    min_sharpness: tuple[float, float] = (0.33, 0.55)
    min_contrast: float = 0.08
    source: str = (
        "This project's own values. Those of colour and sharpness were set on 32 white-light and "
        "32 narrow-band frames of the oesophagus, and those of colour also on 404 of the stomach."
    )


@dataclass(frozen=True)
class Rules:
    """How the network's maps are read.

    Attributes:
        typing: How vessels get their JES types.
        acceptance: Which frames are rejected.
        waived: The names of the `RejectionReason`s in spite of which this model scores a frame.
        zoom: How magnified its images are, unless the user says otherwise.
        kind: The name of its `modality`.
        taught: The findings that it was trained on, if its modality has any. Others are unknown.
        view_size: The longer side of the field of view, in the pixels that the network sees.
        feature_version: Which definitions of the features and of sharpness it was made for.
    """

    typing: TypingThresholds = field(default_factory=TypingThresholds)
    acceptance: QualityThresholds = field(default_factory=QualityThresholds)
    waived: tuple[str, ...] = ()
    zoom: float = 1.0
    kind: str = VESSELS
    taught: tuple[str, ...] = ()
    view_size: int = BASE_VIEW_SIZE
    feature_version: int = 1
    masks: MaskThresholds = field(default_factory=MaskThresholds)
    shadows: ShadowThresholds = field(default_factory=ShadowThresholds)
    avas: AvaThresholds = field(default_factory=AvaThresholds)
    features: FeatureParameters = field(default_factory=FeatureParameters)
    locator: LocatorThresholds = field(default_factory=LocatorThresholds)

    @property
    def modality(self) -> Modality:
        return MODALITIES[self.kind]

    @property
    def view_scale(self) -> float:
        """How many pixels of its view stand for one at `BASE_VIEW_SIZE`."""
        return self.view_size / BASE_VIEW_SIZE

    @property
    def is_for_another_organ(self) -> bool:
        """Whether its network was fine-tuned on something other than ME-NBI of the oesophagus."""
        return self.acceptance.min_squamous == NEVER_SQUAMOUS

    def rejection(self, frame: Assessment, *, reviewed: bool = False) -> RejectionReason | None:
        """Apply `rejection_reason` with these thresholds and waivers."""
        return rejection_reason(frame, self.acceptance, waived=self.waived, reviewed=reviewed)

    def to_json(self) -> str:
        unused = ("locator",) if self.modality.has_vessels else ("shadows", "avas", "features")
        return json.dumps({k: v for k, v in asdict(self).items() if k not in unused}, indent=1)

    @classmethod
    def from_json(cls, text: str) -> "Rules":
        return _from_stored(cls, json.loads(text))


def _from_stored(kind: Any, stored: Any) -> Any:
    if not is_dataclass(kind):
        return tuple(stored) if isinstance(stored, list) else stored
    types = {item.name: item.type for item in fields(kind)}
    return kind(**{name: _from_stored(types[name], value) for name, value in stored.items()})  # type: ignore[operator]

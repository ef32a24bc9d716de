"""The one rule that decides whether a frame is scored."""

from collections.abc import Collection
from dataclasses import dataclass
from math import inf, nan

from classifiers.reasons import RejectionReason


@dataclass(frozen=True, kw_only=True)
class KindProbabilities:
    """The frame classifier's probability of each kind of frame. They add up to 1.

    Attributes:
        usable: ME-NBI of squamous mucosa.
        spoilt: The same, but blurred, dark, glaring, bloody or grey.
        white_light: White light or dye.
        other: Anything else, such as unmagnified NBI, Barrett's or gastric mucosa.
        swapped: ME-NBI with red and blue exchanged.
    """

    usable: float = 0.0
    spoilt: float = 0.0
    white_light: float = 0.0
    other: float = 0.0
    swapped: float = 0.0

    @property
    def magnified(self) -> float:
        """The probability of ME-NBI of squamous mucosa, usable or not."""
        return self.usable + self.spoilt + self.swapped


@dataclass(frozen=True, kw_only=True)
class QualityMetrics:
    """What was measured in a view. Shares are of the field of view, and NaN fails its check.

    Attributes:
        dark: The share that is nearly black.
        glare: The share that is overexposed.
        assessable: The share in which vessels could be seen.
        sharpness: How much of the vessels' contrast is in fine detail.
        squamous: The share of the assessable part that looks like magnified squamous mucosa.
        ipcl_length: The length of the vessels in such mucosa, in field widths.
        red: The median of log(red / green).
        blue: The median of log(blue / green).
        spread: The deviation of log(red / green).
        blue_spread: The interquartile range of log(blue / green).
    """

    dark: float
    glare: float
    assessable: float = nan
    sharpness: float = nan
    squamous: float = nan
    ipcl_length: float = nan
    red: float = nan
    blue: float = nan
    spread: float = nan
    blue_spread: float = nan


@dataclass(frozen=True, kw_only=True)
class QualityThresholds:
    """Which frames a model accepts. Most names are those of `QualityMetrics`.

    Attributes:
        min_magnified: Below this sum of usable, spoilt and swapped, a frame is not ME-NBI.
        surely_magnified, min_spoilt: Below the first for that sum, and the second for spoilt and
            swapped, a frame is ME-NBI only if the segmentation network finds IPCLs in it.
        min_usable: Below this probability of usable, a magnified view is spoilt.
        min_field_px: The least width of the field in the source.
        min_spread: Below this a frame is monochrome, and a shadow cannot be told from a vessel.
        blue_range, max_blue_spread: The colours of narrow-band light, for a frame of unknown kind,
            or one that may be magnified white light.
        max_pink: Bounds `blue` + `red` / 4 once `red` reaches `pink_from_red`. That separates pink
            white light from blood under narrow-band light.
        bloody_red: From this `red`, narrow-band mucosa is covered in blood.
        min_seen_for_negative: The share of a lesion's magnified mucosa that must be assessable
            for a negative prediction.
        max_spoilt_for_negative: The share of its magnified views that may then be spoilt.
    """

    min_magnified: float = 0.2
    surely_magnified: float = 0.85
    min_spoilt: float = 0.2
    min_usable: float = 0.5
    min_field_px: int = 250
    max_dark: float = 0.7
    max_glare: float = 0.4
    min_assessable: float = 0.15
    min_sharpness: float = 0.26
    min_squamous: float = 0.5
    min_ipcl_length: float = 0.7
    blue_range: tuple[float, float] = (-0.45, 0.06)
    max_pink: float = 0.0
    pink_from_red: float = 0.25
    bloody_red: float = 0.5
    min_spread: float = 0.015
    max_blue_spread: float = 0.16
    min_seen_for_negative: float = 0.25
    max_spoilt_for_negative: float = 0.5
    source: str = "This project's own values."


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """What is known of a frame so far. The defaults pass, so the rule can run after each step.

    Attributes:
        field_px: The width of its field of view in the source, times the zoom.
        kinds: From the frame classifier, if the model has one.
        metrics: From its view.
        fault: What a modality with its own quality checks found wrong with it.
        only_type_a: It has no type B vessel, and no AVA that a user drew.
        complete: Every feature that carries weight could be measured.
    """

    field_px: float = inf
    kinds: KindProbabilities | None = None
    metrics: QualityMetrics | None = None
    fault: RejectionReason | None = None
    only_type_a: bool = False
    complete: bool = True


def rejection_reason(
    frame: Assessment,
    thresholds: QualityThresholds,
    *,
    waived: Collection[str] = (),
    reviewed: bool = False,
) -> RejectionReason | None:
    """Return why the frame is not scored, or None if it is.

    Args:
        frame: What is known of it.
        thresholds: The model's.
        waived: The names of the reasons in spite of which the model scores a frame.
        reviewed: A person has said that it shows the lesion, which waives any fault of the image.

    Example:
        >>> frame = Assessment(kinds=KindProbabilities(white_light=0.9, spoilt=0.1))
        >>> rejection_reason(frame, QualityThresholds()).value
        'not_narrow_band'
    """
    fault = frame.fault or _image_fault(frame, thresholds)
    remaining = after_waivers(None if reviewed else fault, waived, only_type_a=frame.only_type_a)
    if not remaining and frame.complete:
        return None
    # A spoilt view with nothing to score stays missing evidence, whoever accepted it.
    if fault and (fault.is_missing_evidence or not reviewed):
        return fault
    return remaining or RejectionReason.OBSCURED


def after_waivers(
    reason: RejectionReason | None, waived: Collection[str], *, only_type_a: bool = False
) -> RejectionReason | None:
    """Return the rejection reason that remains after waivers."""
    reasons = (reason, RejectionReason.ONLY_TYPE_A if only_type_a else None)
    return next((each for each in reasons if each and each.name not in waived), None)


def _image_fault(frame: Assessment, thresholds: QualityThresholds) -> RejectionReason | None:
    kinds, metrics = frame.kinds, frame.metrics
    if not kinds:
        return _quality_fault(frame, thresholds)
    damaged = kinds.spoilt + kinds.swapped
    is_white_light = kinds.white_light >= kinds.other
    other_kind = RejectionReason.NOT_NARROW_BAND if is_white_light else RejectionReason.NO_IPCLS
    if kinds.magnified < thresholds.min_magnified:
        return other_kind
    if kinds.magnified < thresholds.surely_magnified and damaged < thresholds.min_spoilt:
        # If it is ME-NBI and the image is clear, the segmentation network will find IPCLs in it.
        if not metrics:
            return None
        is_clear = (
            metrics.dark <= thresholds.max_dark
            and metrics.glare <= thresholds.max_glare
            and metrics.sharpness >= thresholds.min_sharpness
        )
        if is_clear and not _has_ipcls(metrics, kinds, thresholds):
            return other_kind
    return _quality_fault(frame, thresholds)


def _quality_fault(frame: Assessment, thresholds: QualityThresholds) -> RejectionReason | None:
    kinds, metrics = frame.kinds, frame.metrics
    if frame.field_px < thresholds.min_field_px:
        return RejectionReason.TOO_SMALL
    if metrics and not metrics.dark <= thresholds.max_dark:
        return RejectionReason.DARK
    if metrics and not metrics.glare <= thresholds.max_glare:
        return RejectionReason.GLARE
    if kinds and not kinds.usable >= thresholds.min_usable:
        is_swapped = kinds.swapped > max(kinds.usable, kinds.spoilt)
        return RejectionReason.SWAPPED if is_swapped else RejectionReason.OBSCURED
    return _mucosa_fault(metrics, kinds, thresholds) if metrics else None


def _mucosa_fault(
    metrics: QualityMetrics, kinds: KindProbabilities | None, thresholds: QualityThresholds
) -> RejectionReason | None:
    """Without a frame classifier, colours and IPCLs must also tell what kind of frame it is."""
    has_ipcls = _has_ipcls(metrics, kinds, thresholds)
    may_be_white_light = not kinds or (has_ipcls and kinds.white_light > kinds.usable)
    if may_be_white_light and not _has_narrow_band_colours(metrics, thresholds):
        return RejectionReason.DISCOLOURED if has_ipcls else RejectionReason.NOT_NARROW_BAND
    if not (
        metrics.assessable >= thresholds.min_assessable
        and metrics.sharpness >= thresholds.min_sharpness
        and metrics.spread >= thresholds.min_spread
    ):
        return RejectionReason.OBSCURED
    if has_ipcls:
        return None
    if kinds:
        return RejectionReason.UNCLEAR_IPCLS
    return (
        RejectionReason.OBSCURED
        if metrics.red >= thresholds.bloody_red
        else RejectionReason.NO_IPCLS
    )


def _has_ipcls(
    metrics: QualityMetrics, kinds: KindProbabilities | None, thresholds: QualityThresholds
) -> bool:
    """The less sure the frame classifier is, the surer the segmentation network must be."""
    return (
        metrics.squamous * (kinds.magnified if kinds else 1) >= thresholds.min_squamous
        and metrics.ipcl_length >= thresholds.min_ipcl_length
    )


def _has_narrow_band_colours(metrics: QualityMetrics, thresholds: QualityThresholds) -> bool:
    """Narrow-band processors feed green and blue from one band, so those two stay close."""
    pink = metrics.blue + min(metrics.red, thresholds.bloody_red) / 4
    return (
        thresholds.blue_range[0] <= metrics.blue <= thresholds.blue_range[1]
        and (metrics.red < thresholds.pink_from_red or pink <= thresholds.max_pink)
        and metrics.spread >= thresholds.min_spread
        and metrics.blue_spread <= thresholds.max_blue_spread
    )

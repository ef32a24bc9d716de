"""Whether a frame shows enough to be given a depth."""

from dataclasses import dataclass
from enum import StrEnum

_BLOODY = 0.5  # log(red / green) from which narrow-band mucosa is covered in blood


class Refusal(StrEnum):
    """Why a frame is not scored, in the words that users read. The last six are gastric."""

    BLANK = "blank: no field of view"
    TOO_SMALL = "too small: the field of view has too few pixels to show IPCLs"
    DARK = "too dark"
    GLARE = "filled with glare"
    NOT_NARROW_BAND = "white light or dye, not narrow-band light"
    DISCOLOURED = "white light or blood: IPCLs in colours that narrow-band light does not give"
    OBSCURED = "blurred or obscured: too little mucosa in focus and free of blood"
    NO_IPCLS = "no IPCLs: not magnified squamous mucosa"
    ONLY_TYPE_A = "only type A vessels: no sign of cancer to stage"
    NOT_WHITE_LIGHT = "narrow-band light or dye, not white light"
    BLURRED = "blurred: the mucosa is out of focus"
    LOW_RESOLUTION = "too small: the field of view has too few pixels to show the lesion"
    NO_LESION = "no lesion was found"
    SEVERAL_LESIONS = "more than one lesion in view"
    HIDDEN_LESION = "most of the lesion is hidden by glare or darkness"

    @property
    def hides_evidence(self) -> bool:
        """Whether the frame may be a spoilt view of the lesion, rather than of something else."""
        return self not in (
            *(Refusal.NOT_NARROW_BAND, Refusal.NO_IPCLS, Refusal.ONLY_TYPE_A),
            *(Refusal.NOT_WHITE_LIGHT, Refusal.NO_LESION),
        )


@dataclass(frozen=True, kw_only=True)
class Signs:
    """What was seen in a frame. Shares are of the field of view.

    Attributes:
        dark: The share that is nearly black.
        glare: The share that is burnt out.
        assessable: The share in which vessels could be seen.
        sharpness: How much of the vessels' contrast is in fine detail; about 0.5 in focus.
        squamous: The share of the assessable part that looks like magnified squamous mucosa.
        ipcl_length: The length of the vessels in such mucosa, in field widths.
        red: The median of log(red / green).
        blue: The median of log(blue / green).
        spread: The deviation of log(red / green).
        blue_spread: The interquartile range of log(blue / green).
    """

    dark: float
    glare: float
    assessable: float
    sharpness: float
    squamous: float
    ipcl_length: float
    red: float
    blue: float
    spread: float
    blue_spread: float


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    """Which frames a model accepts. The names are those of `Signs`.

    `max_pink` bounds `blue` + `red` / 4 where the picture is red, which parts pink white light from
    blood under narrow bands. `min_field_px` is the least width of the field in the source, and
    `min_seen_for_negative` the share of a lesion's magnified views that must be assessable before
    it can be called shallow.
    """

    min_field_px: int = 250
    max_dark: float = 0.7
    max_glare: float = 0.4
    min_assessable: float = 0.15
    min_sharpness: float = 0.26
    min_squamous: float = 0.5
    min_ipcl_length: float = 0.7
    blue_range: tuple[float, float] = (-0.45, 0.06)
    max_pink: float = 0.0
    min_spread: float = 0.015
    max_blue_spread: float = 0.16
    min_seen_for_negative: float = 0.25


def refusal(signs: Signs, acceptance: Acceptance) -> Refusal | None:
    """Why the frame is turned away, or None if it shows IPCLs. A sign that is NaN refuses."""
    if not signs.dark <= acceptance.max_dark:
        return Refusal.DARK
    if not signs.glare <= acceptance.max_glare:
        return Refusal.GLARE
    ipcls = (
        signs.squamous >= acceptance.min_squamous
        and signs.ipcl_length >= acceptance.min_ipcl_length
    )
    if not _could_be_narrow_band(signs, acceptance):
        return Refusal.DISCOLOURED if ipcls else Refusal.NOT_NARROW_BAND
    if not (
        signs.assessable >= acceptance.min_assessable
        and signs.sharpness >= acceptance.min_sharpness
    ):
        return Refusal.OBSCURED
    if ipcls:
        return None
    return Refusal.OBSCURED if signs.red >= _BLOODY else Refusal.NO_IPCLS


def _could_be_narrow_band(signs: Signs, acceptance: Acceptance) -> bool:
    """Narrow-band processors feed green and blue from one band, so those two stay close."""
    return (
        acceptance.blue_range[0] <= signs.blue <= acceptance.blue_range[1]
        and (signs.red < 0.25 or signs.blue + min(signs.red, _BLOODY) / 4 <= acceptance.max_pink)
        and signs.spread >= acceptance.min_spread
        and signs.blue_spread <= acceptance.max_blue_spread
    )

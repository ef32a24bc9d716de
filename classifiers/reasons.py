"""Why a frame is not scored."""

from enum import StrEnum


class RejectionReason(StrEnum):
    """Runs store the values and models the names, so neither may change. `message` may."""

    NOT_NARROW_BAND = "not_narrow_band"
    NO_IPCLS = "no_ipcls"
    BLANK = "blank"
    TOO_SMALL = "too_small"
    DARK = "dark"
    GLARE = "glare"
    OBSCURED = "obscured"
    UNCLEAR_IPCLS = "unclear_ipcls"
    SWAPPED = "swapped"
    DISCOLOURED = "discoloured"
    ONLY_TYPE_A = "only_type_a"
    # From models that locate a lesion under white light:
    NOT_WHITE_LIGHT = "not_white_light"
    BLURRED = "blurred"
    LOW_RESOLUTION = "low_resolution"
    NO_LESION = "no_lesion"
    SEVERAL_LESIONS = "several_lesions"
    HIDDEN_LESION = "hidden_lesion"
    # Not from the image:
    LEFT_OUT = "left_out"
    NOT_FOUND = "not_found"
    FAILED = "failed"
    UNKNOWN = "unknown"

    @classmethod
    def of(cls, code: str | None) -> "RejectionReason":
        """The reason with this code, or `UNKNOWN`."""
        return cls(code) if code in _MESSAGES else cls.UNKNOWN

    @property
    def message(self) -> str:
        """The words that users read."""
        return _MESSAGES[self]

    @property
    def is_missing_evidence(self) -> bool:
        """Whether the frame may be a spoilt view of the lesion, rather than of something else."""
        return self not in _NOT_MISSING_EVIDENCE

    @property
    def is_me_nbi(self) -> bool:
        """Whether the frame was taken for magnified narrow-band imaging, usable or not."""
        return self in _ME_NBI


_MESSAGES: dict[str, str] = {
    RejectionReason.NOT_NARROW_BAND: "white light or dye, not narrow-band light",
    RejectionReason.NO_IPCLS: "no IPCLs: not magnified squamous mucosa",
    RejectionReason.BLANK: "blank: no field of view",
    RejectionReason.TOO_SMALL: "too small: the field of view has too few pixels to show IPCLs",
    RejectionReason.DARK: "too dark",
    RejectionReason.GLARE: "filled with glare",
    RejectionReason.OBSCURED: "blurred or obscured: too little mucosa in focus and free of blood",
    RejectionReason.UNCLEAR_IPCLS: "unclear IPCLs: a magnified view, but too few IPCLs are visible",
    RejectionReason.SWAPPED: (
        "red and blue seem to be swapped: idps takes RGB, and OpenCV gives BGR"
    ),
    RejectionReason.DISCOLOURED: (
        "white light or blood: IPCLs in colours that narrow-band light does not give"
    ),
    RejectionReason.ONLY_TYPE_A: "only type A vessels: no sign of cancer to stage",
    RejectionReason.NOT_WHITE_LIGHT: "narrow-band light or dye, not white light",
    RejectionReason.BLURRED: "blurred: the mucosa is out of focus",
    RejectionReason.LOW_RESOLUTION: (
        "too small: the field of view has too few pixels to show the lesion"
    ),
    RejectionReason.NO_LESION: "no lesion was found",
    RejectionReason.SEVERAL_LESIONS: "more than one lesion in view",
    RejectionReason.HIDDEN_LESION: "most of the lesion is hidden by glare or darkness",
    RejectionReason.LEFT_OUT: "left out in review",
    RejectionReason.NOT_FOUND: "the manifest lists it, but it is not among the inputs",
    RejectionReason.FAILED: "the file could not be analysed",
    RejectionReason.UNKNOWN: "rejected for a reason that this release of idps does not know",
}
_NOT_MISSING_EVIDENCE = {
    RejectionReason.NOT_NARROW_BAND,
    RejectionReason.NO_IPCLS,
    RejectionReason.ONLY_TYPE_A,
    RejectionReason.NOT_WHITE_LIGHT,
    RejectionReason.NO_LESION,
    RejectionReason.LEFT_OUT,
}
_ME_NBI = {
    RejectionReason.TOO_SMALL,
    RejectionReason.DARK,
    RejectionReason.GLARE,
    RejectionReason.OBSCURED,
    RejectionReason.UNCLEAR_IPCLS,
    RejectionReason.SWAPPED,
    RejectionReason.DISCOLOURED,
    RejectionReason.ONLY_TYPE_A,
}

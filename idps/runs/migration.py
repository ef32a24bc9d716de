"""Release 0.2.0 stored reasons as sentences. These are its exact words, and never change."""

from classifiers import RejectionReason

_SENTENCES = {
    RejectionReason.BLANK: "blank: no field of view",
    RejectionReason.DARK: "too dark",
    RejectionReason.DISCOLOURED: (
        "white light or blood: IPCLs in colours that narrow-band light does not give"
    ),
    RejectionReason.GLARE: "filled with glare",
    RejectionReason.LEFT_OUT: "left out in review",
    RejectionReason.NO_IPCLS: "no IPCLs: not magnified squamous mucosa",
    RejectionReason.NOT_FOUND: "the manifest lists it, but it is not among the inputs",
    RejectionReason.NOT_NARROW_BAND: "white light or dye, not narrow-band light",
    RejectionReason.OBSCURED: "blurred or obscured: too little mucosa in focus and free of blood",
    RejectionReason.ONLY_TYPE_A: "only type A vessels: no sign of cancer to stage",
    RejectionReason.TOO_SMALL: "too small: the field of view has too few pixels to show IPCLs",
    RejectionReason.BLURRED: "blurred: the mucosa is out of focus",
    RejectionReason.HIDDEN_LESION: "most of the lesion is hidden by glare or darkness",
    RejectionReason.LOW_RESOLUTION: (
        "too small: the field of view has too few pixels to show the lesion"
    ),
    RejectionReason.NO_LESION: "no lesion was found",
    RejectionReason.NOT_WHITE_LIGHT: "narrow-band light or dye, not white light",
    RejectionReason.SEVERAL_LESIONS: "more than one lesion in view",
}
_CODES = {sentence: reason.value for reason, sentence in _SENTENCES.items()}


def code_for_sentence(sentence: str | None) -> str | None:
    """The reason code for a sentence of release 0.2.0, or None if it is not one."""
    return _CODES.get(sentence or "")

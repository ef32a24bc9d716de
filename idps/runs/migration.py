"""Read what release 0.2.0 stored. Its words and digests never change."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from classifiers import RejectionReason
from idps.base import EXPORTS, HEADER, RECORDS, STORE, WRITTEN, Ledger, Written
from idps.errors import OutputError
from idps.runs.entry import Entry
from idps.runs.folder import read_salt, read_stored
from idps.runs.scoring_recipe import fingerprint

SHIPPED_MODEL = "43f1009079619a79"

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


def entries_of(out: Path, stored: dict[str, Any]) -> list[Entry]:
    """Return the files of an index that is stored as JSON."""
    if stored["format"] == 1:
        raise OutputError(
            f"{out} is a run of format 1, which idps no longer reads. Score its images into "
            "a new folder, or first repeat its idps score command with idps 0.2.0."
        )
    entries = (Entry(**entry) for entry in stored["entries"])
    return [replace(e, error=code_for_sentence(e.error) or e.error) for e in entries]


def corrected_frames(out: Path, entries: Sequence[Entry]) -> list[str]:
    """Return the keys of the frames that have a corrected record. 0.2.0 deleted unused ones."""
    hashes = {entry.sha256[:32]: entry.sha256 for entry in entries if entry.sha256}
    parts = (file.name.split("-") for file in (out / RECORDS).glob("*-*-*-*.zip"))
    return [f"{hashes[start]}-{index}" for start, index, *_ in parts if start in hashes]


def unlabelled_exports(out: Path) -> dict[Written, str]:
    """Return the run's exports that have no `shows`, each with the result that it shows."""
    lines = [
        line for line in Ledger(out / EXPORTS, WRITTEN) if line.sha256 and not line.result_label
    ]
    owner = read_stored(out / EXPORTS / HEADER, "job")["job"] if lines else ""
    if fingerprint(read_salt(out), EXPORTS)[:8] not in owner:
        return {}
    file = out / STORE / "exports.json"
    reports = read_stored(file, "reports")["reports"] if file.exists() else {}
    stamps = {each["seed"]: each["stamp"] for versions in reports.values() for each in versions}
    return {line: stamps.get(line.stamp, line.stamp).partition(" ")[0] for line in lines}

"""What can be told of a file without decoding it."""

import hashlib
import io
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from idps.errors import InputError
from idps.inputs.signatures import HEAD_BYTES, sniff

if TYPE_CHECKING:
    from pydicom import Dataset

Kind = Literal["still", "stills", "video", "own", "document"]

OWN_VIDEO = "Made by idps"
VIDEO_SUFFIXES = frozenset(
    f".{suffix}"
    for kind in ("mp4 m4v mov avi mkv webm wmv flv mxf", "mpg mpeg m2v mts m2ts ts vob h264 hevc")
    for suffix in kind.split()
)
# Writers that know no scale put 1 mm, or a screen's 72 or 96 dots to the inch.
_PLAUSIBLE_UM_PER_PX = (0.5, 50.0)


@dataclass(frozen=True, kw_only=True)
class Header:
    """What a file is, and whose.

    Attributes:
        kind: "stills" is multi-frame DICOM without timing, "own" a file that idps made, and
            "document" DICOM of a kind that has no picture, such as a report.
        patient: The DICOM patient's id or, without one, the name and birth date.
        subject: A digest that differs whenever the patient or the study does.
        um_per_px: DICOM's pixel spacing, if it is square and plausible for magnified endoscopy.
    """

    kind: Kind = "still"
    is_dicom: bool = False
    patient: str | None = field(default=None, repr=False)
    subject: str | None = field(default=None, repr=False)
    um_per_px: float | None = field(default=None, repr=False)


def probe(source: "str | os.PathLike[str] | bytes | Dataset") -> Header:
    """Never raises: a file that cannot be made out is a still, and says why when it is read."""
    if isinstance(source, bytes):
        content = sniff(source[:HEAD_BYTES])
        if content == "dicom":
            return _of_dicom(io.BytesIO(source))
        return Header(kind="video" if content == "video" else "still")
    if not isinstance(source, str | os.PathLike):
        return _of_dicom(source)
    path = Path(source)
    try:
        if not path.is_file():  # opening a pipe would hang
            return Header()
        with path.open("rb") as stream:
            head = stream.read(HEAD_BYTES)
            content = sniff(head)
            if content == "dicom":
                return _of_dicom(stream)
    except (OSError, ValueError):
        return Header()
    if content == "video" or (head and not content and path.suffix.lower() in VIDEO_SUFFIXES):
        return _of_video(path)
    return Header()


def _of_video(path: Path) -> Header:
    from idps.inputs.video.reader import open_video

    try:
        with open_video(path) as video:
            return Header(kind="own" if video.comment == OWN_VIDEO else "video")
    except InputError:
        return Header(kind="video")


def _of_dicom(source: "BinaryIO | Dataset") -> Header:
    from idps.inputs.dicom.dataset import open_dicom, positive_numbers, reading_dicom

    try:
        dicom = open_dicom(source)
        with reading_dicom():
            maker, number, issuer, name, born, study = (
                str(dicom.tags.get(keyword) or "").strip(" \0")
                for keyword in (
                    *("Manufacturer", "PatientID", "IssuerOfPatientID"),
                    *("PatientName", "PatientBirthDate", "StudyInstanceUID"),
                )
            )
            spacing = positive_numbers(dicom.tags, "PixelSpacing")
        kind: Kind = "still"
        if maker == "idps":
            kind = "own"
        elif dicom.is_document:
            return Header(kind="document", is_dicom=True)
        elif dicom.lacks_its_pixels:  # Half an identity would part it from its own lesion.
            return Header(is_dicom=True)
        elif dicom.holds_video or dicom.frames > 1:
            kind = "video" if dicom.holds_video or dicom.times() else "stills"
    except InputError:
        return Header(is_dicom=True)
    name = " ".join(name.replace("^", " ").upper().split())
    who = (number, issuer, name, born, study)
    return Header(
        kind=kind,
        is_dicom=True,
        patient=number or (f"{name} {born}".strip() if name else None),
        subject=hashlib.sha256(ascii(who).encode()).hexdigest() if any(who) else None,
        um_per_px=_scale(spacing),
    )


def _scale(spacing_mm: list[float]) -> float | None:
    if len(spacing_mm) != 2 or not math.isclose(*spacing_mm, rel_tol=0.01):
        return None
    low, high = _PLAUSIBLE_UM_PER_PX
    um = round(500 * sum(spacing_mm), 6)
    return um if low <= um <= high else None

"""Identify a file, and the patient of a DICOM file, without decoding its pixels."""

import hashlib
import io
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from idps.errors import InputError
from idps.inputs.formats import HEAD_BYTES, VIDEO_SUFFIXES, is_archive, sniff
from idps.inputs.stills import inspect
from idps.inputs.zip_members import open_file

if TYPE_CHECKING:
    from pydicom import Dataset

Kind = Literal["still", "stills", "video", "own", "document"]

OWN_VIDEO = "Made by idps"
# Writers that know no scale put 1 mm, or a screen's 72 or 96 dots to the inch.
_PLAUSIBLE_UM_PER_PX = (0.5, 50.0)


@dataclass(frozen=True, kw_only=True)
class Header:
    """What a file is, and whose.

    Attributes:
        kind: "stills" is a file of several pages or multi-frame DICOM without timing, "own" a
            file that idps made, and "document" DICOM that has no image, such as a report.
        patient: The DICOM patient's id or, without one, the name and birth date.
        subject: A digest that differs whenever the patient or the study does.
        study_uid, accession, instance_uid: The DICOM tags of those names.
        um_per_px: DICOM's pixel spacing, if it is plausible for magnified endoscopy. Of two
            spacings it is the smaller, which holds once the image is stretched.
        pixel_aspect: A stored pixel's width over its height, in a still or DICOM.
    """

    kind: Kind = "still"
    is_dicom: bool = False
    patient: str | None = field(default=None, repr=False)
    subject: str | None = field(default=None, repr=False)
    study_uid: str | None = field(default=None, repr=False)
    accession: str | None = field(default=None, repr=False)
    instance_uid: str | None = field(default=None, repr=False)
    um_per_px: float | None = field(default=None, repr=False)
    pixel_aspect: float = field(default=1.0, repr=False)


def probe(source: "str | os.PathLike[str] | bytes | Dataset") -> Header:
    """Identify a file. One that cannot be identified is a still, and says why when it is read."""
    if not isinstance(source, str | os.PathLike | bytes):
        return _of_dicom(source)
    try:
        if isinstance(source, bytes):
            return identify_format(io.BytesIO(source), "") or Header()
        with open_file(Path(source)) as stream:
            return identify_format(stream, Path(source).suffix) or Header()
    except (InputError, OSError, ValueError):
        return Header()


def identify_format(stream: BinaryIO, suffix: str) -> Header | None:
    """Identify an open file, or return None if it is in no image or video format."""
    stream.seek(0)
    head = stream.read(HEAD_BYTES)
    content, named_video = sniff(head), suffix.lower() in VIDEO_SUFFIXES
    if content == "dicom":
        return _of_dicom(stream)
    if content == "video" or (content and suffix.lower() in (".mjpeg", ".mjpg")):
        return _of_video(stream, expected=True)
    try:
        found = inspect(stream, head)
    except InputError:
        return Header()
    if found:
        return Header(kind="stills" if found[0] > 1 else "still", pixel_aspect=found[1])
    if content:
        return Header()
    if head and named_video:
        return _of_video(stream, expected=True)
    return _of_video(stream, expected=False) if any(head) and not is_archive(head) else None


def _of_video(stream: BinaryIO, *, expected: bool) -> Header | None:
    """FFmpeg guesses at unknown data, so an unexpected video must also give a frame."""
    from idps.inputs.video.reader import open_stream

    try:
        with open_stream(stream) as video:
            if video.is_still and not expected:
                return Header()
            if not expected:
                next(iter(video))
            return Header(kind="own" if video.comment == OWN_VIDEO else "video")
    except InputError:
        return Header(kind="video") if expected else None


def _of_dicom(source: "BinaryIO | Dataset") -> Header:
    from idps.inputs.dicom.dataset import open_dicom, reading_dicom

    try:
        dicom = open_dicom(source)
        with reading_dicom():
            maker, number, issuer, name, born, study, accession, instance = (
                str(dicom.tags.get(keyword) or "").strip(" \0")
                for keyword in (
                    *("Manufacturer", "PatientID", "IssuerOfPatientID"),
                    *("PatientName", "PatientBirthDate", "StudyInstanceUID"),
                    *("AccessionNumber", "SOPInstanceUID"),
                )
            )
        spacing, aspect = dicom.pixel_spacing(), dicom.pixel_aspect()
        kind: Kind = "still"
        if maker == "idps":
            kind = "own"
        elif dicom.is_document:
            return Header(kind="document", is_dicom=True)
        elif dicom.lacks_its_pixels:  # A cut patient id would separate it from its lesion.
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
        study_uid=study or None,
        accession=accession or None,
        instance_uid=instance or None,
        um_per_px=_scale(spacing),
        pixel_aspect=aspect,
    )


def _scale(spacing_mm: list[float]) -> float | None:
    low, high = _PLAUSIBLE_UM_PER_PX
    um = round(1000 * min(spacing_mm, default=0), 6)
    return um if low <= um <= high else None

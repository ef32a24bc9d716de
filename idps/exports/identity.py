"""Find a lesion's patient, study and source images. A doubtful identity is refused."""

import hashlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from idps.core import LesionResult, Status
from idps.errors import InputError
from idps.exports.patient_study import PatientStudy
from idps.exports.versions import uid_of
from idps.inputs import open_file
from idps.runs import Run

if TYPE_CHECKING:
    from pydicom import Dataset

_REFERENCE = ("SOPClassUID", "SeriesInstanceUID", "SOPInstanceUID")
_LOSSY = "LossyImageCompression"
_LOSSY_JPEG = {_LOSSY: "01", f"{_LOSSY}Method": "ISO_10918_1"}


@dataclass(frozen=True)
class SourceImage:
    """A DICOM file, whether it holds `several` frames, and those that were used, from 1."""

    sop_class: str
    series: str
    instance: str
    several: bool = False
    frames: tuple[int, ...] = ()


@dataclass(frozen=True)
class Identity:
    """A lesion's patient and study, and those of its DICOM files that were used.

    `compression` has the attributes on lossy compression, by keyword, for an image made from them.
    """

    subject: PatientStudy
    images: tuple[SourceImage, ...]
    compression: dict[str, Any]


def identity_of(run: Run, lesion: LesionResult) -> Identity:
    """Read the patient and study from the source DICOM and the manifest, which must agree.

    An anonymized run gets codes, which lead neither to the patient nor to the source images.

    Raises:
        InputError: With the cause, and no detail of the patient.
    """
    tagged, listed, centre, images = PatientStudy(), PatientStudy(), "", {}
    used, compressions = defaultdict(set), []
    for frame in lesion.frames:
        if frame.status == Status.SCORED:
            used[frame.sha256].add(frame.index + 1)
    for entry in run.sources(lesion):
        listed = listed.merged(
            PatientStudy.from_manifest(entry.subject),
            "its rows in the manifest disagree on: {fields}",
        )
        centre = centre or entry.subject.get("centre", "")
        if entry.is_dicom and entry.sha256:
            named, image, compression = _read_tags(Path(entry.file), entry.sha256)
            tagged = tagged.merged(named, "its DICOM files disagree on: {fields}")
            if image and used[entry.sha256]:
                images[image.instance] = replace(image, frames=tuple(sorted(used[entry.sha256])))
            if used[entry.sha256]:
                compressions.append(compression)
        elif used[entry.sha256]:
            compressions.append(_LOSSY_JPEG if _is_jpeg(Path(entry.file)) else {})
    # One lossy source makes the result lossy, and one unknown source makes it unknown.
    order = ["01", None, "00"]
    compression = min(compressions, key=lambda tags: order.index(tags.get(_LOSSY)), default={})
    subject = tagged.merged(listed, "the manifest and the DICOM files disagree on: {fields}")
    _check_enough(subject)
    if listed.patient and not tagged.patient:
        _check_all_listed(run, lesion)
    patient = subject.patient or f"{subject.patient_name} {subject.birth_date}"
    if not subject.study_uid:
        # Without the run's secret, so that one examination is one study whichever run scored it.
        uid = uid_of("study", centre, patient, subject.accession or subject.study_date)
        subject = replace(subject, study_uid=uid)
    if not run.anonymized:
        return Identity(subject, tuple(images.values()), compression)
    code = lesion.patient or run.patient_code(patient)
    uid = uid_of("study", run.salt, code, subject.study_uid)
    return Identity(
        PatientStudy(patient=code, patient_name=f"{code}^", study_uid=uid), (), compression
    )


def _check_enough(subject: PatientStudy) -> None:
    has_patient = subject.patient or (subject.patient_name and subject.birth_date)
    has_study = subject.study_uid or subject.accession or subject.study_date
    if has_patient and has_study:
        return
    if has_patient:
        missing = "no study is known."
    else:
        missing = "no patient is known." if has_study else "no patient or study is known."
    advice = (
        "Score its DICOM files, or score it again with a --manifest that has a patient column "
        "and a study_uid, accession or study_date column"
    )
    raise InputError(f"{missing} {advice}")


def _check_all_listed(run: Run, lesion: LesionResult) -> None:
    """Refuse files that the manifest does not list, since they may be of another patient."""
    unlisted = {entry.file for entry in run.sources(lesion) if not (entry.sheet or entry.subject)}
    for frame in lesion.frames:
        if frame.path in unlisted and not frame.grouped and not frame.is_left_out:
            raise InputError(
                f"the manifest does not list {frame.path}, which may be another patient's. List "
                "it or its folder, or move it away, and score again"
            )


def _read_tags(path: Path, sha256: str) -> tuple[PatientStudy, SourceImage | None, dict[str, Any]]:
    """Read the very file that was scored. One that was damaged even then names nobody."""
    from pydicom import uid

    from idps.inputs.dicom import open_dicom, reading_dicom

    try:
        file = open_file(path)
    except InputError as error:
        raise InputError(f"{path}, which names the patient, cannot be read again") from error
    with file:
        if hashlib.file_digest(file, "sha256").hexdigest() != sha256:  # type: ignore[call-overload]
            raise InputError(f"{path} has changed since it was scored. Score it again")
        with suppress(InputError), reading_dicom():
            dicom = open_dicom(file)
            subject = PatientStudy.from_header(dicom.tags)
            uids = [str(dicom.tags.get(keyword) or "") for keyword in _REFERENCE]
            # Some writers put several frames in a class of one, whose frames cannot be cited.
            single = (uid.VLEndoscopicImageStorage, uid.SecondaryCaptureImageStorage)
            image = SourceImage(
                uids[0], uids[1], uids[2], dicom.frames > 1 and uids[0] not in single
            )
            is_jpeg = dicom.syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
            compression = _compression(dicom.tags, is_lossy=is_jpeg or dicom.holds_video)
            return subject, image if subject.study_uid and all(uids) else None, compression
    return PatientStudy(), None, {}


def _compression(tags: "Dataset", *, is_lossy: bool) -> dict[str, Any]:
    """Return a file's attributes on lossy compression. Its transfer syntax may say `is_lossy`."""
    flag = "01" if is_lossy else tags.get(_LOSSY)
    found = {_LOSSY: flag} if flag in ("00", "01") else {}
    for keyword in (f"{_LOSSY}Ratio", f"{_LOSSY}Method"):
        with suppress(ValueError):  # A malformed ratio is not worth the patient's identity.
            if flag == "01" and (value := tags.get(keyword)):
                found[keyword] = value
    return found


def _is_jpeg(path: Path) -> bool:
    with suppress(InputError, OSError), open_file(path) as file:
        return file.read(2) == b"\xff\xd8"
    return False

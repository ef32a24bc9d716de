"""Whose lesion it is. A report filed under the wrong patient is worse than none."""

import hashlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from idps.core import LesionResult, Status
from idps.errors import InputError
from idps.exports.identifiers import uid_of
from idps.exports.patient_study import PatientStudy
from idps.runs import Run

_REFERENCE = ("SOPClassUID", "SeriesInstanceUID", "SOPInstanceUID")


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
    """A lesion's patient and study, and those of its DICOM files that were used."""

    subject: PatientStudy
    images: tuple[SourceImage, ...] = ()


def identify(run: Run, lesion: LesionResult) -> Identity:
    """Read the patient and study from the source DICOM and the manifest, which must agree.

    An anonymized run gets stand-ins, which lead neither to the patient nor to the source images.

    Raises:
        InputError: With the cause, and no detail of the patient.
    """
    tagged, listed, centre, images = PatientStudy(), PatientStudy(), "", {}
    used = defaultdict(set)
    for frame in lesion.frames:
        if frame.status == Status.SCORED:
            used[frame.sha256].add(frame.index + 1)
    for entry in run.sources(lesion):
        listed = listed.joined(
            PatientStudy.from_manifest(entry.subject), "its rows in the manifest"
        )
        centre = centre or entry.subject.get("centre", "")
        if entry.is_dicom and entry.sha256:
            named, image = _read_tags(Path(entry.file), entry.sha256)
            tagged = tagged.joined(named, "its DICOM files")
            if image and used[entry.sha256]:
                images[image.instance] = replace(image, frames=tuple(sorted(used[entry.sha256])))
    subject = tagged.joined(listed, "the manifest and the DICOM files")
    _check_enough(subject)
    if listed.patient and not tagged.patient:
        _check_all_listed(run, lesion)
    patient = subject.patient or f"{subject.patient_name} {subject.birth_date}"
    if not subject.study_uid:
        # Without the run's secret, so that one examination is one study whichever run scored it.
        uid = uid_of("study", centre, patient, subject.accession or subject.study_date)
        subject = replace(subject, study_uid=uid)
    if not run.anonymized:
        return Identity(subject, tuple(images.values()))
    code = lesion.patient or run.patient_code(patient)
    uid = uid_of("study", run.secret, code, subject.study_uid)
    return Identity(PatientStudy(patient=code, patient_name=f"{code}^", study_uid=uid))


def _check_enough(subject: PatientStudy) -> None:
    missing = {}
    if not (subject.patient or (subject.patient_name and subject.birth_date)):
        missing["patient"] = "a patient column"
    if not (subject.study_uid or subject.accession or subject.study_date):
        missing["study"] = "a study_uid, accession or study_date column"
    if missing:
        raise InputError(
            f"no {' or '.join(missing)} is known. Score its DICOM files, or score it again with "
            f"a --manifest that has {' and '.join(missing.values())}"
        )


def _check_all_listed(run: Run, lesion: LesionResult) -> None:
    """A sheet that lists part of a folder does not say that the rest is the same patient's."""
    unlisted = {entry.file for entry in run.sources(lesion) if not (entry.sheet or entry.subject)}
    for frame in lesion.frames:
        if frame.path in unlisted and not frame.grouped and not frame.is_left_out:
            raise InputError(
                f"the manifest does not list {frame.path}, which may be another patient's. List "
                "it or its folder, or move it away, and score again"
            )


def _read_tags(path: Path, sha256: str) -> tuple[PatientStudy, SourceImage | None]:
    """From the very file that was scored. One that was damaged even then names nobody."""
    from pydicom import uid

    from idps.inputs.dicom import open_dicom, reading_dicom

    single = (uid.VLEndoscopicImageStorage, uid.SecondaryCaptureImageStorage)
    try:
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != sha256:
                raise InputError(f"{path} has changed since it was scored. Score it again")
            with suppress(InputError), reading_dicom():
                dicom = open_dicom(file)
                subject = PatientStudy.from_header(dicom.tags)
                uids = [str(dicom.tags.get(keyword) or "") for keyword in _REFERENCE]
                whole = subject.study_uid and all(uids)
                # Some writers put several frames in a class of one, whose frames cannot be cited.
                several = dicom.frames > 1 and uids[0] not in single
                return subject, SourceImage(uids[0], uids[1], uids[2], several) if whole else None
    except OSError as error:
        raise InputError(
            f"{path}, which names the patient, cannot be read again: {error.strerror}"
        ) from error
    return PatientStudy(), None

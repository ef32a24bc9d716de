"""One file of a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from classifiers import RejectionReason
from idps.core import Settings
from idps.errors import InputError
from idps.inputs import file_hash

NOT_FOUND = RejectionReason.NOT_FOUND.value


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    """One file of a run. The names of the attributes are stored.

    Attributes:
        file: Its absolute path, as it was found.
        place: The same with the links to its folder resolved.
        lesion: The lesion's id.
        origin: The folder or file that the lesion stands for.
        by_file: Whether the lesion is this file alone, so that its id is a file name.
        sha256: The hash of the content that was scored; None if it is yet to be read.
        error: Why it could not be listed, if so: the code `NOT_FOUND`, or an error's text.
        failure: Why it could not be analysed last time.
        kind: Whether it is a still, several "stills" in one file, or a "video".
        every_frame: Whether all of a video's frames are wanted.
        is_dicom: Whether its header can name its patient.
        patient, study, instance: Salted codes, from the manifest or that header.
        study_uid, accession: Those tags, unless the run is anonymized.
        plain_id: Whether its study has the lesion's id without a code after it.
        listed_as: The lesion's id in the manifest, which overrides `lesion`.
        um_per_px, field_width_mm: Its scale in the manifest.
        subject: What the manifest says of the patient and the study.
        sheet: The `Manifest.digest` of the last manifest that listed it.
    """

    file: str
    place: str
    lesion: str
    origin: str
    by_file: bool
    sha256: str | None = None
    error: str | None = None
    failure: str | None = None
    kind: str = "still"
    every_frame: bool = False
    is_dicom: bool = False
    patient: str | None = None
    study: str | None = None
    instance: str | None = None
    study_uid: str | None = field(default=None, repr=False)
    accession: str | None = field(default=None, repr=False)
    plain_id: bool | None = None
    listed_as: str | None = None
    um_per_px: float | None = None
    field_width_mm: float | None = None
    subject: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    sheet: str | None = None

    @property
    def is_multi_frame(self) -> bool:
        """Whether it may hold more than one frame."""
        return self.kind != "still" and not self.error

    @property
    def is_named_after_file(self) -> bool:
        """Whether `lesion` is named after this file."""
        return self.by_file or self.kind == "video"

    @property
    def failure_reason(self) -> str | None:
        """Why it has no result, if that is known."""
        return self.error or self.failure

    @property
    def scale(self) -> Settings | None:
        """Its own scale, which overrides the run's."""
        if self.um_per_px or self.field_width_mm:
            return Settings(um_per_px=self.um_per_px, field_width_mm=self.field_width_mm)
        return None

    def is_intact(self) -> bool:
        """Whether its path still holds what was scored."""
        try:
            return self.sha256 is not None and file_hash(Path(self.file)) == self.sha256
        except InputError:
            return False
